"""The estimator's side of the search: input validation, choice of index, queries and state."""

import warnings
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils.validation import check_is_fitted, check_scalar, column_or_1d

from scratchlab.models import categorical_encoding, validation
from scratchlab.models.base import Classifier
from scratchlab.models.neighbors.distances import (
    HAMMING,
    Metric,
    convert_reduced_distances,
    get_metric,
)
from scratchlab.models.neighbors.engine.brute_force import MIN_QUERIES_TO_SKETCH, BruteForce
from scratchlab.models.neighbors.engine.compilation import Array
from scratchlab.models.neighbors.engine.heap import create_heaps, sort_heaps
from scratchlab.models.neighbors.engine.inverted_index import InvertedIndex
from scratchlab.models.neighbors.engine.kd_tree import KDTree
from scratchlab.runtime.arrays import Matrix
from scratchlab.runtime.state import State
from scratchlab.runtime.threads import parallel_map, split_range

type Index = BruteForce | InvertedIndex | KDTree

MAX_KD_TREE_FEATURES = 16
MAX_MAGNITUDE = 1e150  # its square is finite
MISSING_SENTINEL = 1e200  # replaces NaN under Hamming, and equals no valid value


class NeighborSearch(Classifier):
    """Base of a classifier that searches its training rows. The subclass holds the parameters."""

    def kneighbors(
        self, X: Matrix = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Return the distances to, and indices of, each query's neighbors, nearest first.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (queries, features), optional
            The queries. By default they are the training rows, and no row is its own neighbor.
        n_neighbors : int, optional
            The number k of neighbors. By default it is the estimator's.
        return_distance : bool, default=True
            If False, only the indices are returned.

        Returns
        -------
        distances : ndarray of shape (queries, k)
            The distances under `metric`.
        indices : ndarray of shape (queries, k)
            The neighbors' indices among the training rows.

        Examples
        --------
        >>> from scratchlab import KNeighborsClassifier
        >>> model = KNeighborsClassifier(2).fit([[0], [1], [3]], ["a", "b", "b"])
        >>> model.kneighbors([[2.5]])
        (array([[0.5, 1.5]]), array([[2, 1]]))
        """
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        check_scalar(k, "n_neighbors", Integral, min_val=1)
        if k > (available_count := self.n_samples_fit_ - (X is None)):
            raise ValueError(
                f"n_neighbors = {k}, but there are only {available_count} rows to choose from"
                f" (n_samples_fit = {self.n_samples_fit_})."
            )
        if X is None:
            distances, indices = self._search(self.index_.X, k + 1)
            mask = indices != np.arange(len(indices))[:, None]
            mask[mask.all(axis=1), -1] = False  # earlier duplicates displaced the row itself
            distances, indices = distances[mask].reshape(-1, k), indices[mask].reshape(-1, k)
        else:
            if self.index_.metric.kind == HAMMING:
                categories = self.categories_ or [None] * self.n_features_in_
                X = categorical_encoding.encode_queries(self, X, categories)
            else:
                X = validation.validate_queries(self, X)
            queries = _validate_values(X, self.index_.metric)
            distances, indices = self._search(queries, k)
        return (distances, indices) if return_distance else indices

    def kneighbors_graph(
        self, X: Matrix = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Matrix:
        """Return the result of `kneighbors` as a sparse adjacency matrix.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (queries, features), optional
            The queries. By default they are the training rows, and no row is its own neighbor.
        n_neighbors : int, optional
            The number k of neighbors. By default it is the estimator's.
        mode : {"connectivity", "distance"}, default="connectivity"
            Whether an entry is 1 or the distance.

        Returns
        -------
        csr_matrix of shape (queries, training rows)
            It stores k entries in each row.

        Examples
        --------
        >>> from scratchlab import KNeighborsClassifier
        >>> model = KNeighborsClassifier(2).fit([[0], [1], [3]], ["a", "b", "b"])
        >>> model.kneighbors_graph([[2.5]]).toarray()
        array([[0., 1., 1.]])
        """
        if mode not in ("connectivity", "distance"):
            raise ValueError(f'mode must be "connectivity" or "distance", got {mode!r}.')
        distances, indices = self.kneighbors(X, n_neighbors)
        values = distances.ravel() if mode == "distance" else np.ones(indices.size)
        csr = values, indices.ravel(), np.arange(0, indices.size + 1, indices.shape[1])
        return sparse.csr_matrix(csr, (len(indices), self.n_samples_fit_))

    def export_state(self) -> State:
        # The training rows are stored in place of the search index, which is rebuilt on import.
        state = super().export_state()
        X = state.pop("index_").X
        if self.index_.metric.kind == HAMMING and X.dtype == np.float64:
            values = validation.get_stored_values(X := X.copy())
            values[values == MISSING_SENTINEL] = np.nan
        return state | {"training_rows": X}

    def import_state(self, state: State) -> Self:
        super().import_state(state)
        metric = get_metric(self.effective_metric_, **self.effective_metric_params_)
        self.index_ = self._build_index(self.__dict__.pop("training_rows"), metric)
        return self

    def _validate_training_data(self, X: Matrix, y: ArrayLike) -> tuple[Matrix, Any]:
        """Discard any earlier fit. Return X as numbers, and one array of labels per output."""
        self.__dict__.pop("index_", None)
        self.categories_ = encoded = None
        if self.metric == "hamming":
            X = categorical_encoding.as_dataframe_if_categorical(X)
            if isinstance(X, pd.DataFrame):
                self.categories_ = categorical_encoding.learn_categories(X)
                encoded = categorical_encoding.encode_table(X, self.categories_)
        X, labels = validation.validate_training_data(
            self, X, y, encoded=encoded, multi_output=True
        )
        if sparse.issparse(labels):
            raise ValueError("y is sparse; pass it as a dense array.")
        if labels.ndim == 2 and labels.shape[1] == 1:
            labels = column_or_1d(labels, warn=True)
        label_columns = np.atleast_2d(labels.T)
        return validation.as_numeric_matrix(X, self.n_jobs), label_columns

    def _fit_index(self, X: Matrix, metric: Metric) -> None:
        name = self.metric
        if name == "minkowski":
            name = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}.get(metric.p, name)
        self.effective_metric_, self.n_samples_fit_ = name, X.shape[0]
        self.effective_metric_params_ = {"p": self.p} if name == "minkowski" else {}
        self.index_ = self._build_index(X, metric)
        if self.algorithm == "kd_tree" and isinstance(self.index_, InvertedIndex):
            warnings.warn("X is sparse, so an inverted index replaces the k-d tree.", stacklevel=3)

    def _build_index(self, X: Matrix, metric: Metric) -> Index:
        """Return an inverted index for sparse X, a k-d tree for few features, or brute force."""
        row_count, feature_count = X.shape
        has_few_features = feature_count <= MAX_KD_TREE_FEATURES
        if sparse.issparse(X) and (has_few_features or 3 * X.nnz > row_count * feature_count):
            X = X.toarray()
        X = _validate_values(X, metric)
        if sparse.issparse(X):
            return InvertedIndex.build(X, metric)
        X = np.ascontiguousarray(X, None if X.dtype in validation.COMPILED_DTYPES else np.float64)
        if self.algorithm == "kd_tree":
            return KDTree.build(X, metric, self.leaf_size, self.n_jobs)
        if self.algorithm == "auto" and has_few_features and row_count > 500:
            tree = KDTree.build(X, metric, self.leaf_size, self.n_jobs)
            # Brute force bounds about nine rows in the time that the tree takes to visit one.
            tree.is_faster_than_brute_force = tree.estimate_visited_rows() < 500 + row_count / 9
            return tree
        return BruteForce(X, metric)

    def _search(self, queries: Matrix, k: int) -> tuple[Array, Array]:
        index, metric, query_count = self.index_, self.index_.metric, queries.shape[0]
        is_slow_tree = isinstance(index, KDTree) and not index.is_faster_than_brute_force
        if is_slow_tree and query_count >= 4 * MIN_QUERIES_TO_SKETCH:
            index = BruteForce(index.X, metric)
        distances, indices = create_heaps(query_count, k)
        index.search(queries, distances, indices, self.n_jobs)
        blocks = split_range(query_count, max(1, min(8192, (1 << 20) // k)))
        parallel_map(lambda rows: sort_heaps(distances[rows], indices[rows]), blocks, self.n_jobs)
        if not distances[:, -1].max() < np.inf:
            raise ValueError(f"Distances overflow with p={metric.p}. Scale X down, or lower p.")
        convert_reduced_distances(distances, metric, queries.shape[1])
        return distances, indices

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "index_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.metric == "hamming"
        tags.target_tags.multi_output = tags.classifier_tags.multi_label = True
        return tags


def _validate_values(X: Matrix, metric: Metric) -> Matrix:
    """Return X with finite values only, as uint8 if that is exact and X needs converting anyway."""
    values = validation.get_stored_values(X)
    if X.dtype == np.uint8 or not values.size:
        return X
    min_value, max_value = float(values.min()), float(values.max())
    if not -MAX_MAGNITUDE <= min_value <= max_value <= MAX_MAGNITUDE:
        assert_all_finite(X, allow_nan=metric.kind == HAMMING, input_name="X")
        if (is_too_large := np.abs(values, dtype=np.float64) > MAX_MAGNITUDE).any():
            entry = validation.describe_first_entry(X, is_too_large)
            raise ValueError(f"X has {entry}; the limit is {MAX_MAGNITUDE}.")
        X = X.astype(np.float64)
        np.nan_to_num(validation.get_stored_values(X), copy=False, nan=MISSING_SENTINEL)
        return X
    if min_value < 0 or max_value > 255 or sparse.issparse(X):
        return X
    is_integral = X.dtype.kind != "f" or (metric.kind == HAMMING and np.array_equal(X, np.floor(X)))
    return X.astype(np.uint8) if is_integral else X
