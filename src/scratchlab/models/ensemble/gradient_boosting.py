"""Gradient boosting: a sum of small regression trees, each a Newton step on the log loss.

    F_0 = the constant scores with the lowest loss                         boosting/losses.py
    for m = 1, 2, ..., and for each class:
        g_i, h_i = the derivatives of the loss at F_(m-1)(x_i)             boosting/losses.py
        grow a tree whose splits maximise G_L² / H_L + G_R² / H_R          boosting/grower.py
        give each leaf the value -G / H                                    boosting/splits.py
        F_m = F_(m-1) + learning_rate · that tree

Features are first reduced to at most 255 bins (`boosting/binning.py`), so that one pass over a
node's rows sums g and h for all its candidate splits.
"""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, RealNotInt, StrOptions

from scratchlab.models.ensemble.boosting import training, validation
from scratchlab.models.ensemble.boosting.early_stopping import AUTO_ROW_COUNT, has_stopped_improving
from scratchlab.models.ensemble.boosting.fitted_model import BoostedTreesClassifier
from scratchlab.models.tree.inputs import CATEGORICAL_FEATURES
from scratchlab.runtime.arrays import Matrix
from scratchlab.runtime.threads import N_JOBS, serial_blas

_POSITIVE_INTEGER = Interval(Integral, 1, None, closed="left")


class HistGradientBoostingClassifier(BoostedTreesClassifier):
    """Gradient-boosted trees on binned features, with missing values and categories.

    Parameters
    ----------
    loss : {"log_loss"}, default="log_loss"
        The loss to minimise.
    learning_rate : float, default=0.1
        The factor on each leaf's value.
    max_iter : int, default=100
        The most iterations. Each adds one tree for two classes, and otherwise one per class.
    max_leaf_nodes : int or None, default=31
        The most leaves of a tree.
    max_depth : int or None, default=None
        The most splits from a root to a leaf.
    min_samples_leaf : int, default=20
        The fewest rows in a leaf, whatever their weights.
    l2_regularization : float, default=0.0
        The λ in a leaf's value -G / (H + λ).
    max_features : float, default=1.0
        The fraction of the features that is drawn at random for each split.
    max_bins : int, default=255
        The most bins of a feature, from 2 to 255. Missing values have one more.
    categorical_features : array-like, "from_dtype" or None, default="from_dtype"
        The categorical columns, as indices, names or a mask. "from_dtype" and None select pandas
        categories. A column of strings is always categorical.
    monotonic_cst : array-like or dict, default=None
        For each feature, 1 if the score may only rise with it, -1 if it may only fall, or 0. It
        needs two classes.
    interaction_cst : {"pairwise", "no_interactions"} or sequence of sets of int, default=None
        The groups of features that may share a path. Unlisted features form one more group.
    warm_start : bool, default=False
        Whether `fit` adds iterations to the fitted model.
    early_stopping : "auto" or bool, default="auto"
        Whether to stop when the score stops improving. "auto" does so for more than 10,000 rows,
        or with `X_val`.
    scoring : str, callable or None, default="loss"
        The score for early stopping: minus the loss, a scikit-learn scorer, or None for accuracy.
    validation_fraction : float, int or None, default=0.1
        The fraction or number of rows held out for early stopping. None scores the training rows.
    n_iter_no_change : int, default=10
        The number of iterations without an improvement that ends the fit.
    tol : float, default=1e-7
        The smallest increase of the score that is an improvement.
    verbose : int, default=0
        1 prints a summary, and 2 also prints each iteration's scores.
    random_state : int, RandomState or None, default=None
        The seed for the validation rows, `max_features`, and the quantiles of over 200,000 rows.
    class_weight : dict, "balanced" or None, default=None
        A factor on the weights of each class's rows.
    n_jobs : int or None, default=None
        The number of threads. None uses every core. It does not affect the model.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The sorted class labels.
    do_early_stopping_ : bool
        Whether early stopping was on.
    n_iter_ : int
        The number of iterations that were run.
    n_trees_per_iteration_ : int
        1 for two classes, and otherwise the number of classes.
    initial_scores_ : ndarray of shape (n_trees_per_iteration_,)
        The scores before the first tree.
    train_score_ : ndarray of shape (n_iter_ + 1,)
        The training score before the first iteration and after each. Empty without early stopping.
    validation_score_ : ndarray of shape (n_iter_ + 1,)
        The same for the validation rows. Empty without those.
    is_categorical_ : ndarray of shape (features,) or None
        Whether each feature is categorical, or None if none is.
    categories_ : list
        Each feature's categories, or None. Of a nominal feature, the `max_bins` most frequent are
        kept, and any other value is treated as missing.
    ordered_features_ : list of int
        The ordered pandas categories, which are split at thresholds.
    n_features_in_ : int
        The number of features.
    feature_names_in_ : ndarray of shape (features,)
        The column names, if `X` had any.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from scratchlab import HistGradientBoostingClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> HistGradientBoostingClassifier().fit(X, y).score(X, y)
    1.0
    """

    shared_parameters: ClassVar[tuple[str, ...]] = ("max_iter",)
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "loss": [StrOptions({"log_loss"})],
        "learning_rate": [Interval(Real, 0, None, closed="neither")],
        "max_iter": [_POSITIVE_INTEGER],
        "max_leaf_nodes": [Interval(Integral, 2, None, closed="left"), None],
        "max_depth": [_POSITIVE_INTEGER, None],
        "min_samples_leaf": [_POSITIVE_INTEGER],
        "l2_regularization": [Interval(Real, 0, None, closed="left")],
        "max_features": [Interval(RealNotInt, 0, 1, closed="right")],
        "max_bins": [Interval(Integral, 2, 255, closed="both")],
        "categorical_features": CATEGORICAL_FEATURES,
        "monotonic_cst": ["array-like", dict, None],
        "interaction_cst": [list, tuple, StrOptions({"pairwise", "no_interactions"}), None],
        "warm_start": ["boolean"],
        "early_stopping": [StrOptions({"auto"}), "boolean"],
        "scoring": [str, callable, None],
        "validation_fraction": [
            Interval(RealNotInt, 0, 1, closed="neither"),
            _POSITIVE_INTEGER,
            None,
        ],
        "n_iter_no_change": [_POSITIVE_INTEGER],
        "tol": [Interval(Real, 0, None, closed="left")],
        "verbose": ["verbose"],
        "random_state": ["random_state"],
        "class_weight": [dict, StrOptions({"balanced"}), None],
        "n_jobs": N_JOBS,
    }

    def __init__(
        self,
        loss: str = "log_loss",
        *,
        learning_rate: float = 0.1,
        max_iter: int = 100,
        max_leaf_nodes: int | None = 31,
        max_depth: int | None = None,
        min_samples_leaf: int = 20,
        l2_regularization: float = 0.0,
        max_features: float = 1.0,
        max_bins: int = 255,
        categorical_features: Any = "from_dtype",
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        warm_start: bool = False,
        early_stopping: str | bool = "auto",
        scoring: Any = "loss",
        validation_fraction: float | None = 0.1,
        n_iter_no_change: int = 10,
        tol: float = 1e-7,
        verbose: int = 0,
        random_state: Any = None,
        class_weight: dict[Any, float] | str | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.loss, self.learning_rate, self.max_iter = loss, learning_rate, max_iter
        self.max_leaf_nodes, self.max_depth = max_leaf_nodes, max_depth
        self.min_samples_leaf, self.l2_regularization = min_samples_leaf, l2_regularization
        self.max_features, self.max_bins = max_features, max_bins
        self.categorical_features, self.class_weight = categorical_features, class_weight
        self.monotonic_cst, self.interaction_cst = monotonic_cst, interaction_cst
        self.warm_start, self.early_stopping, self.scoring = warm_start, early_stopping, scoring
        self.validation_fraction, self.n_iter_no_change = validation_fraction, n_iter_no_change
        self.tol, self.verbose, self.random_state, self.n_jobs = tol, verbose, random_state, n_jobs

    def fit(
        self,
        X: Matrix,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: Matrix = None,
        y_val: ArrayLike | None = None,
        sample_weight_val: ArrayLike | None = None,
    ) -> Self:
        """Add trees until `max_iter` iterations have run, or the score stops improving.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (rows, features)
            The training rows. NaN marks a missing value.
        y : array-like of shape (rows,)
            Their labels.
        sample_weight : array-like of shape (rows,), optional
            Their weights. A row with a weight of 0 is ignored.
        X_val : array-like of shape (validation rows, features), optional
            The rows for early stopping, in place of `validation_fraction`.
        y_val : array-like of shape (validation rows,), optional
            Their labels.
        sample_weight_val : array-like of shape (validation rows,), optional
            Their weights.

        Returns
        -------
        self
            The fitted model.

        Examples
        --------
        >>> from scratchlab import HistGradientBoostingClassifier
        >>> model = HistGradientBoostingClassifier(min_samples_leaf=1, n_iter_no_change=3)
        >>> model.fit([[1], [2]], [0, 1], X_val=[[1], [2]], y_val=[1, 0]).n_iter_
        3
        """
        self._validate_params()
        is_new = not self.warm_start or self._trees is None
        if is_new:
            self._trees = None  # a failed fit must not leave old trees on new features
            self._seed = int(check_random_state(self.random_state).randint(2**31 - 1))
            self.train_score_, self.validation_score_ = np.empty(0), np.empty(0)
        elif self.max_iter < self.n_iter_:
            raise ValueError(
                f"warm_start=True needs max_iter >= n_iter_={self.n_iter_}, got {self.max_iter}."
            )
        rows = validation.validate_training_rows(self, X, y, sample_weight, reset=is_new)
        validation_rows = validation.validate_validation_rows(self, X_val, y_val, sample_weight_val)
        self.do_early_stopping_ = bool(self.early_stopping) and (
            self.early_stopping != "auto" or len(rows.labels) > AUTO_ROW_COUNT or X_val is not None
        )
        first_iteration = 0 if is_new else self.n_iter_
        run = training.Training(self, rows, validation_rows)
        with serial_blas():  # otherwise each parallel step would set and restore the limit
            run.evaluate(first_iteration)
            for iteration in range(first_iteration, self.max_iter):
                run.add_trees(iteration)
                scores = run.evaluate(iteration + 1)
                if has_stopped_improving(scores, self.n_iter_no_change, self.tol):
                    break
        run.store_results()
        return self

    def predict_along(
        self, parameter: str, values: Sequence[Any], X: Matrix, y: ArrayLike, X_test: Matrix
    ) -> list[NDArray[Any]]:
        if parameter not in self.shared_parameters or not len(values):
            return super().predict_along(parameter, values, X, y, X_test)
        for value in values:
            clone(self).set_params(max_iter=value)._validate_params()
        model = clone(self).set_params(max_iter=max(values)).fit(X, y)
        counts = [min(value, model.n_iter_) for value in values]
        stages = enumerate(model.staged_predict(X_test), 1)
        predictions = {count: labels for count, labels in stages if count in counts}
        return [predictions[count] for count in counts]

    def get_metadata_routing(self) -> Any:
        """Return the metadata requests, in which the validation rows are automatic.

        Returns
        -------
        MetadataRequest
            What a `Pipeline` passes on to `fit`.

        Examples
        --------
        >>> from scratchlab import HistGradientBoostingClassifier
        >>> "X_val" in HistGradientBoostingClassifier().get_metadata_routing().fit.requests
        True
        """
        requests = super().get_metadata_routing()
        requests.fit.add_auto_request("X_val", "y_val", "sample_weight_val")
        return requests
