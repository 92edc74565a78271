"""The base class of all classifiers, label encoding and sample weights."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted

from scratchlab.models.explanation import Explanation, Terms
from scratchlab.models.single_row import FeatureNames, get_row_values, validate_row
from scratchlab.runtime.arrays import Matrix
from scratchlab.runtime.state import StateMixin


class Classifier(StateMixin, ClassifierMixin, BaseEstimator):
    """The base class of scratchlab's classifiers.

    It adds `explain`, `predict_along`, `export_state` and `import_state` to scikit-learn's API. A
    subclass defines `fit` and `predict`, and `_compute_terms` if it supports `explain`.

    Examples
    --------
    >>> import numpy as np
    >>> from scratchlab.models.base import Classifier, encode_labels
    >>> class Majority(Classifier):
    ...     def fit(self, X, y):
    ...         self.classes_, codes = encode_labels(np.asarray(y))
    ...         self.majority_ = np.bincount(codes).argmax()
    ...         return self
    ...
    ...     def predict(self, X):
    ...         return self.classes_[[self.majority_] * len(X)]
    >>> Majority().fit([[0], [1], [2]], ["a", "b", "b"]).predict([[5]]).tolist()
    ['b']
    """

    #: The parameters for which `predict_along` shares computation between values.
    shared_parameters: ClassVar[tuple[str, ...]] = ()

    def explain(self, row: Any, feature_names: Sequence[str] | None = None) -> Explanation:
        """Return the calculation behind the prediction for one row.

        Parameters
        ----------
        row : list, array, Series, dict, DataFrame or sparse matrix
            One value per feature. A Series, dict or DataFrame is matched by column name.
        feature_names : sequence of str, optional
            A name for each feature, such as a vectorizer's `get_feature_names_out()`. By default,
            the column names are used, or else "x0", "x1" and so on.

        Returns
        -------
        Explanation
            Its `contributions` have a row per term, and their column sums are the model's scores.

        Examples
        --------
        >>> from scratchlab import DecisionTreeClassifier
        >>> model = DecisionTreeClassifier().fit([[1], [2], [3], [4]], ["no", "yes", "yes", "yes"])
        >>> model.explain([1], feature_names=["size"]).scores.to_dict()
        {'no': 1.0, 'yes': 0.0}
        """
        check_is_fitted(self)
        X, names = validate_row(self, row, feature_names)
        terms = self._compute_terms(X, names)
        if terms.features is not None:
            terms.details = {"value": get_row_values(X)[terms.features], **terms.details}
            if terms.labels is None:
                terms.labels = [names[feature] for feature in terms.features.tolist()]
        if terms.labels is None and terms.rows is not None:
            terms.labels = [f"row {index}" for index in terms.rows.tolist()]
        index = terms.predicted_index
        predictions = self.predict(X) if index is None else self.classes_[[index]]
        derives_probabilities = terms.method != "predict_proba" and hasattr(self, "predict_proba")
        probabilities = self.predict_proba(X)[0] if derives_probabilities else None
        return Explanation(terms, self.classes_, predictions.tolist()[0], probabilities)

    def _compute_terms(self, X: Matrix, feature_names: FeatureNames) -> Terms:
        """Return the terms of the scores of `X`: one row, not yet validated by the model."""
        raise NotImplementedError(f"{type(self).__name__} does not define _compute_terms.")

    def predict_along(
        self, parameter: str, values: Sequence[Any], X: Matrix, y: ArrayLike, X_test: Matrix
    ) -> list[NDArray[Any]]:
        """Return, for each value of `parameter`, the predictions for `X_test` of a fit on `X, y`.

        A subclass overrides this for its `shared_parameters`. `self` is not modified.

        Parameters
        ----------
        parameter : str
            The name of a constructor parameter.
        values : sequence
            The values of `parameter`.
        X : array-like of shape (rows, features)
            The training rows.
        y : array-like of shape (rows,)
            Their labels.
        X_test : array-like of shape (test rows, features)
            The rows to predict.

        Returns
        -------
        list of ndarray of shape (test rows,)
            The predictions for each of `values`.

        Examples
        --------
        >>> from scratchlab import KNeighborsClassifier
        >>> X, y = [[0], [2], [3]], [0, 1, 1]
        >>> KNeighborsClassifier().predict_along("n_neighbors", [1, 3], X, y, [[0]])
        [array([0]), array([1])]
        """
        return [
            clone(self).set_params(**{parameter: value}).fit(X, y).predict(X_test)
            for value in values
        ]


def compute_log(values: Any, **options: Any) -> NDArray[np.float64]:
    """Return `np.log(values, **options)`, without a warning for log 0 = −inf."""
    with np.errstate(divide="ignore"):
        return np.log(values, **options)


def encode_labels(y: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Return the sorted classes, and the index of each row's class.

    Parameters
    ----------
    y : ndarray of shape (rows,)
        The labels.

    Returns
    -------
    classes : ndarray of shape (classes,)
        The distinct labels, sorted.
    codes : ndarray of shape (rows,)
        Indices into `classes`.

    Examples
    --------
    >>> import numpy as np
    >>> from scratchlab.models.base import encode_labels
    >>> classes, codes = encode_labels(np.array(["no", "yes", "no"]))
    >>> classes.tolist(), codes.tolist()
    (['no', 'yes'], [0, 1, 0])
    """
    if y.dtype.kind in "iu" and y.min() >= 0 and y.max() < len(y):
        # Counting small non-negative integers is much faster than sorting them.
        is_present = np.bincount(y.astype(np.intp, copy=False)) > 0
        return np.flatnonzero(is_present).astype(y.dtype), (np.cumsum(is_present) - 1)[y]
    if y.dtype == object and set(map(type, labels := y.tolist())) == {str}:
        # Hashing strings is much faster than sorting them.
        codes = {label: code for code, label in enumerate(sorted(set(labels)))}
        return np.array(list(codes), object), np.fromiter(map(codes.get, labels), np.intp, len(y))
    if y.dtype == object and len({isinstance(label, str) for label in y}) > 1:
        row = next(row for row, label in enumerate(y) if not isinstance(label, str))
        raise ValueError(f"y mixes strings with other values: row {row} has {y[row]!r}.")
    if y.dtype.kind not in "biuU":
        check_classification_targets(y)
    classes = np.unique(y)
    return classes, np.searchsorted(classes, y)


def compute_sample_weights(
    sample_weight: ArrayLike | None,
    classes: NDArray[Any],
    codes: NDArray[np.intp],
    class_weight: dict[Any, float] | str | None = None,
) -> NDArray[np.float64]:
    """Return each row's `sample_weight` times its `class_weight`. `codes` are the class indices.

    The result can be the caller's `sample_weight` array, so it must not be modified.
    """
    if sample_weight is None:
        weights = np.ones(len(codes))
    else:
        weights = _check_sample_weight(
            sample_weight, codes, dtype=np.float64, ensure_non_negative=True
        )
    if class_weight is None:
        return weights
    if isinstance(class_weight, str):  # "balanced": every class gets the same total weight
        totals = np.bincount(codes, weights, len(classes))
        factors = totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, np.inf)
    else:
        labels = classes.tolist()
        unknown_labels = [label for label in class_weight if label not in labels]
        if unknown_labels and any(label not in class_weight for label in labels):
            raise ValueError(
                f"class_weight has the keys {unknown_labels}, but the classes are {labels}."
            )
        factors = np.array([class_weight.get(label, 1.0) for label in labels], dtype=np.float64)
        if not (np.isfinite(factors) & (factors >= 0)).all():
            raise ValueError(f"class_weight must be finite and non-negative, got {class_weight}.")
    return weights * factors[codes]
