"""The input handling that trees and their ensembles share: categories, missing values, weights."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from scratchlab.models.base import Classifier, compute_sample_weights, encode_labels
from scratchlab.models.tree import inputs
from scratchlab.models.tree.engine.dtypes import Array
from scratchlab.models.tree.inputs import TrainingSet
from scratchlab.runtime.arrays import FloatArray, Matrix
from scratchlab.runtime.state import State


class TableClassifier(Classifier):
    """A classifier of arrays, sparse matrices and DataFrames with categorical columns."""

    ordered_features_: list[int]

    def export_state(self) -> State:
        self._check_fitted()
        state = super().export_state()
        del state["categories_"], state["is_categorical_"]
        state["categorical_indices"] = indices = self._get_categorical_indices()
        state["categories"] = [self.categories_[index] for index in indices]
        return state

    def import_state(self, state: State) -> Self:
        state = {"ordered_features_": [], **state}  # older saved models lack it
        categories = zip(state.pop("categorical_indices"), state.pop("categories"), strict=True)
        super().import_state(state)._set_categories(dict(categories))
        return self

    def _treats_unknown_as_missing(self) -> bool:
        return False

    def _compute_weights(self, labels: Array, sample_weight: ArrayLike | None) -> FloatArray:
        return compute_sample_weights(sample_weight, self.classes_, labels, self.class_weight)

    def _encode_training_rows(self, X: Matrix, y: ArrayLike) -> tuple[Matrix, Array]:
        """Store the features, categories and classes. Return `X` as numbers, and class indices."""
        X = inputs.validate_features(self, X, reset=True)
        self.classes_, labels = encode_labels(inputs.validate_labels(self, X, y))
        self.n_classes_, self.n_outputs_ = len(self.classes_), 1
        return X, labels

    def _build_training_set(self, X: Matrix, labels: Array, weights: FloatArray) -> TrainingSet:
        category_counts = np.zeros(X.shape[1], np.int32)
        for index in self._get_categorical_indices():
            category_counts[index] = len(self.categories_[index])
        category_counts[self.ordered_features_] = 0  # their codes are split by a threshold
        return TrainingSet(X, labels, weights, self.n_classes_, category_counts)

    def _validate_queries(self, X: Matrix) -> Matrix:
        return inputs.as_canonical_format(inputs.validate_features(self, X, reset=False), "csr")

    def _set_categories(self, categories: dict[int, Array]) -> None:
        self.categories_: list[Any] = [None] * self.n_features_in_
        mask = np.zeros(self.n_features_in_, bool)
        for index, values in categories.items():
            self.categories_[index], mask[index] = values, True
        self.is_categorical_ = mask if categories else None

    def _get_categorical_indices(self) -> list[int]:
        return [] if self.is_categorical_ is None else self.is_categorical_.nonzero()[0].tolist()

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call `fit` first.")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags
