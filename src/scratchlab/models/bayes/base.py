"""Bayes' rule, and the steps that all five models share.

    P(c | x)  ∝  P(c) · Π_j P(x_j | c)

All of it is computed with logarithms, because the product underflows within a few hundred features.
Tables are (classes, features), and scores are (rows, classes).
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from scratchlab.models.base import Classifier
from scratchlab.models.bayes.validation import Batch, validate_batch, validate_classes
from scratchlab.models.validation import split_rows, validate_queries, widen_if_small
from scratchlab.runtime.arrays import FloatArray, Matrix
from scratchlab.runtime.state import State
from scratchlab.runtime.threads import parallel_map


def estimate_class_prior(class_count: NDArray[Any]) -> FloatArray:
    """Return P(c) = N_c / Σ_c N_c, where N_c is the total weight of the rows of class c."""
    return class_count / class_count.sum()


def weight_logarithms(weights: FloatArray, logarithms: FloatArray) -> FloatArray:
    """Return weight_j · logarithm_jc, with shape (features, classes) and 0 · ∞ = 0."""
    return weights[:, None] * np.where(weights[:, None] == 0, 0.0, logarithms)


def normalize_log_proba(scores: FloatArray) -> None:
    """Replace log P(x, c) by log P(c | x) = log P(x, c) − log Σ_c P(x, c), in place."""
    by_class = np.ascontiguousarray(scores.T)  # NumPy is slow along short rows
    by_class -= by_class.max(axis=0)  # so that the exponentials do not all underflow
    by_class -= np.log(np.exp(by_class).sum(axis=0))
    scores[:] = by_class.T


class NaiveBayes(Classifier, ABC):
    """Base of the naive Bayes models. Its one shared parameter is the model's smoothing."""

    _statistic_names: ClassVar[tuple[str, ...]] = ()  # the attributes to export

    @abstractmethod
    def _update_statistics(self, batch: Batch) -> None:
        """Add the rows of `batch` to the sufficient statistics, such as counts."""

    @abstractmethod
    def _estimate_parameters(self) -> None:
        """Estimate P(c) and each P(x_j | c) from the statistics, with smoothing."""

    @abstractmethod
    def _compute_joint_log_proba(self, X: Matrix) -> FloatArray:
        """Return log P(c) + Σ_j log P(x_j | c) for validated rows."""

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model, discarding any earlier fit.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The training rows.
        y : array-like of shape (rows,)
            Their labels.
        sample_weight : array-like of shape (rows,), optional
            Non-negative weights. A weight of 2 is equivalent to repeating the row.

        Returns
        -------
        self
            The fitted estimator.

        Examples
        --------
        >>> from scratchlab import MultinomialNB
        >>> model = MultinomialNB().fit([[2, 0], [0, 2]], ["a", "b"])
        >>> model.class_count_
        array([1., 1.])
        """
        self.__dict__.pop("classes_", None)
        return self._fit_batch(X, y, None, sample_weight)

    def partial_fit(
        self, X: Matrix, y: ArrayLike, classes: Any = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Update the model with one batch of rows. A rejected batch leaves it unchanged.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The training rows.
        y : array-like of shape (rows,)
            Their labels.
        classes : array-like of shape (classes,), optional
            The labels of all batches. The first call requires it.
        sample_weight : array-like of shape (rows,), optional
            Non-negative weights. A weight of 2 is equivalent to repeating the row.

        Returns
        -------
        self
            The fitted estimator.

        Examples
        --------
        >>> from scratchlab import MultinomialNB
        >>> model = MultinomialNB().partial_fit([[2, 0]], ["a"], classes=["a", "b"])
        >>> model.partial_fit([[0, 2]], ["b"]).class_count_
        array([1., 1.])
        """
        classes = validate_classes(classes, getattr(self, "classes_", None))
        if self.__sklearn_is_fitted__() and sample_weight is not None and not np.any(sample_weight):
            return self
        return self._fit_batch(X, y, classes, sample_weight)

    def _fit_batch(self, X: Matrix, y: Any, classes: Any, sample_weight: Any) -> Self:
        self._validate_params()
        model = copy.copy(self)  # so that a rejected batch leaves `self` unchanged
        model._add_batch(X, y, classes, sample_weight)
        model._estimate_parameters()
        self.__dict__ = model.__dict__
        return self

    def _add_batch(
        self, X: Matrix, y: Any, classes: Any, sample_weight: Any, encoded: Any = None
    ) -> None:
        batch = validate_batch(self, X, y, classes, sample_weight, encoded)
        self._update_statistics(batch)
        counts: Any = np.bincount(batch.codes, batch.weights, len(batch.classes))
        self.class_count_: FloatArray = counts if batch.is_first else self.class_count_ + counts
        self.classes_ = batch.classes

    def predict(self, X: Matrix) -> NDArray[Any]:
        """Return argmax_c P(x, c) for each row.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (queries, features)
            The rows to classify.

        Returns
        -------
        ndarray of shape (queries,)
            The predicted labels.

        Examples
        --------
        >>> from scratchlab import MultinomialNB
        >>> model = MultinomialNB().fit([[2, 0], [0, 2]], ["a", "b"])
        >>> model.predict([[1, 0]]).tolist()
        ['a']
        """
        class_indices = self._compute_scores(self._validate_queries(X)).argmax(axis=1)
        return self.classes_[class_indices]

    def predict_joint_log_proba(self, X: Matrix) -> FloatArray:
        """Return log P(x, c) for each row and class.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (queries, features)
            The rows to classify.

        Returns
        -------
        ndarray of shape (queries, classes)
            The columns are in the order of `classes_`.

        Examples
        --------
        >>> from scratchlab import MultinomialNB
        >>> model = MultinomialNB().fit([[2, 0], [0, 2]], ["a", "b"])
        >>> model.predict_joint_log_proba([[1, 0]]).round(2)
        array([[-0.98, -2.08]])
        """
        return self._compute_joint_log_proba(self._validate_queries(X))

    def predict_log_proba(self, X: Matrix) -> FloatArray:
        """Return log P(c | x) for each row and class.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (queries, features)
            The rows to classify.

        Returns
        -------
        ndarray of shape (queries, classes)
            The columns are in the order of `classes_`.

        Examples
        --------
        >>> from scratchlab import MultinomialNB
        >>> model = MultinomialNB().fit([[2, 0], [0, 2]], ["a", "b"])
        >>> model.predict_log_proba([[1, 0]]).round(2)
        array([[-0.29, -1.39]])
        """
        scores = self._compute_scores(self._validate_queries(X))
        blocks = split_rows(scores, 1 << 16)
        parallel_map(lambda rows: normalize_log_proba(scores[rows]), blocks, self.n_jobs)
        return scores

    def predict_proba(self, X: Matrix) -> FloatArray:
        """Return P(c | x) for each row and class.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (queries, features)
            The rows to classify.

        Returns
        -------
        ndarray of shape (queries, classes)
            The columns are in the order of `classes_`.

        Examples
        --------
        >>> from scratchlab import MultinomialNB
        >>> model = MultinomialNB().fit([[2, 0], [0, 2]], ["a", "b"])
        >>> model.predict_proba([[1, 0]])
        array([[0.75, 0.25]])
        """
        log_proba = self.predict_log_proba(X)
        return np.exp(log_proba, out=log_proba)

    def _compute_scores(self, X: Matrix) -> FloatArray:
        """Return log P(x, c). Where P(x, c) = 0 for every c, use the limit as smoothing → 0."""
        scores = self._compute_joint_log_proba(X)
        if not np.isfinite(scores).all() and (rows := _find_undefined_rows(scores)).size:
            model = self._copy_with_smoothing(1e-100)
            model._estimate_parameters()
            scores[rows] = model._compute_joint_log_proba(X[rows])
            if (rows := _find_undefined_rows(scores)).size:
                raise ValueError(f"Row {rows[0]} of X is so large that its likelihoods overflow.")
        return scores

    def predict_along(
        self, parameter: str, values: Sequence[Any], X: Matrix, y: ArrayLike, X_test: Matrix
    ) -> list[NDArray[Any]]:
        # The statistics do not depend on the smoothing, so the rows are counted once.
        if parameter not in self.shared_parameters:
            return super().predict_along(parameter, values, X, y, X_test)
        counted_model = clone(self)
        for value in values:
            counted_model._copy_with_smoothing(value)._validate_params()
        counted_model._add_batch(X, y, None, None)
        X_test = counted_model._drop_unused_features(counted_model._validate_queries(X_test))

        def predict_with_smoothing(value: Any) -> NDArray[Any]:
            model = counted_model._copy_with_smoothing(value)
            model._estimate_parameters()
            return model.classes_[model._compute_scores(X_test).argmax(axis=1)]

        return parallel_map(predict_with_smoothing, values, self.n_jobs)

    def _copy_with_smoothing(self, value: Any) -> Self:
        model = copy.copy(self)
        setattr(model, self.shared_parameters[0], value)
        return model

    def _drop_unused_features(self, X: Matrix) -> Matrix:
        """Optionally drop the features that X does not use, from the statistics and from X."""
        return X

    def _validate_queries(self, X: Matrix) -> Matrix:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return widen_if_small(validate_queries(self, X))

    def export_state(self) -> State:
        # The probabilities are not stored, since they follow from the sufficient statistics.
        names = "classes_", "class_count_", "n_features_in_", "feature_names_in_"
        fitted = vars(self)
        return {name: fitted[name] for name in (*names, *self._statistic_names) if name in fitted}

    def import_state(self, state: State) -> Self:
        super().import_state(state)._estimate_parameters()
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _find_undefined_rows(scores: FloatArray) -> NDArray[np.intp]:
    return np.flatnonzero(~np.isfinite(scores.max(axis=1)))
