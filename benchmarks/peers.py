"""faiss, LightGBM and XGBoost as estimators that do the work of a scikit-learn twin."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from joblib import cpu_count
from sklearn.model_selection import train_test_split
lazy import faiss
lazy import lightgbm
lazy import xgboost

# Constants of scikit-learn's `HistGradientBoostingClassifier`.
MIN_LEAF_HESSIAN = 1e-3
MAX_ROW_COUNT_WITHOUT_EARLY_STOPPING = 10_000


@dataclass
class Peer:
    twin: Any  # the unfitted scikit-learn estimator whose parameters apply


class FaissClassifier(Peer):
    """faiss's exact Euclidean search, and a majority vote."""

    def fit(self, X: Any, y: Any) -> Self:
        self.X, self.y = X, y
        return self

    def predict(self, X: Any) -> Any:
        _, neighbors = faiss.knn(X, self.X, self.twin.n_neighbors)
        votes = self.y[neighbors][..., None] == np.arange(self.y.max() + 1)
        return votes.sum(axis=1).argmax(axis=1)


class LightGBMClassifier(Peer):
    """LightGBM through its native interface, which has the least overhead."""

    def fit(self, X: Any, y: Any) -> Self:
        twin, class_count = self.twin, y.max() + 1
        params = {
            "objective": "multiclass" if class_count > 2 else "binary",
            "num_class": class_count if class_count > 2 else 1,
            "learning_rate": twin.learning_rate,
            "num_leaves": twin.max_leaf_nodes,
            "max_depth": twin.max_depth or -1,
            "max_bin": twin.max_bins,
            "min_data_in_leaf": twin.min_samples_leaf,
            "min_sum_hessian_in_leaf": MIN_LEAF_HESSIAN,
            "lambda_l2": twin.l2_regularization,
            "feature_fraction_bynode": twin.max_features,
            "early_stopping_round": twin.n_iter_no_change,
            "num_threads": cpu_count(),
            "verbosity": -1,
        }
        training_rows, validation_rows = _split_validation_rows(twin, X, y)
        training_set = lightgbm.Dataset(*training_rows)
        validation_sets = [training_set.create_valid(*rows) for rows in validation_rows]
        if not validation_sets:
            del params["early_stopping_round"]
        self.booster = lightgbm.train(params, training_set, twin.max_iter, validation_sets)
        return self

    def predict(self, X: Any) -> Any:
        thread_count = cpu_count() if X.shape[0] > 1 else 1
        return _select_classes(self.booster.predict(X, raw_score=True, num_threads=thread_count))


class XGBoostClassifier(Peer):
    """XGBoost through its native interface. It has no equivalent of `min_samples_leaf`."""

    def fit(self, X: Any, y: Any) -> Self:
        twin, class_count = self.twin, y.max() + 1
        params = {
            "objective": "multi:softprob" if class_count > 2 else "binary:logistic",
            "num_class": class_count if class_count > 2 else 0,
            "learning_rate": twin.learning_rate,
            "grow_policy": "lossguide",
            "max_leaves": twin.max_leaf_nodes,
            "max_depth": twin.max_depth or 0,
            "max_bin": twin.max_bins,
            "min_child_weight": MIN_LEAF_HESSIAN,
            "reg_lambda": twin.l2_regularization,
            "colsample_bynode": twin.max_features,
            "nthread": cpu_count(),
        }
        options = {"max_bin": twin.max_bins, "enable_categorical": True}
        training_rows, validation_rows = _split_validation_rows(twin, X, y)
        training_set = xgboost.QuantileDMatrix(*training_rows, **options)
        validation_sets = [
            (xgboost.QuantileDMatrix(*rows, ref=training_set, **options), "validation")
            for rows in validation_rows
        ]
        self.booster = xgboost.train(
            params,
            training_set,
            twin.max_iter,
            evals=validation_sets,
            early_stopping_rounds=twin.n_iter_no_change if validation_sets else None,
            verbose_eval=False,
        )
        return self

    def predict(self, X: Any) -> Any:
        return _select_classes(self.booster.inplace_predict(X, predict_type="margin"))


def _split_validation_rows(twin: Any, X: Any, y: Any) -> tuple[Any, list[Any]]:
    """Return the training rows, and a list with the validation rows if `twin` stops early."""
    stops_early = twin.early_stopping
    if stops_early == "auto":
        stops_early = len(y) > MAX_ROW_COUNT_WITHOUT_EARLY_STOPPING
    if not stops_early:
        return (X, y), []
    X_train, X_validation, y_train, y_validation = train_test_split(
        X, y, test_size=twin.validation_fraction, stratify=y, random_state=0
    )
    return (X_train, y_train), [(X_validation, y_validation)]


def _select_classes(scores: Any) -> Any:
    return scores.argmax(axis=1) if scores.ndim == 2 else (scores > 0).astype(np.intp)
