"""The k training rows nearest to a query x vote on its class.

    P(c | x) = Σ_i w_i · [y_i = c] / Σ_i w_i        over the k nearest rows i

`kneighbors` returns those rows: the first k after sorting by a distance from `distances.py`.
Distances, weights and neighbor indices are (queries, k). Votes are (queries, classes).
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils._param_validation import Interval, StrOptions

from scratchlab.models.base import compute_log, encode_labels
from scratchlab.models.explanation import Terms
from scratchlab.models.neighbors.distances import METRICS, get_metric
from scratchlab.models.neighbors.engine.compilation import Array
from scratchlab.models.neighbors.engine.search import NeighborSearch
from scratchlab.models.single_row import FeatureNames
from scratchlab.runtime.arrays import Matrix
from scratchlab.runtime.threads import N_JOBS, parallel_map, split_range


def compute_inverse_distance_weights(distances: Array) -> Array:
    """Return w_i = 1 / d_i. If a query has neighbors at distance 0, only those have weight."""
    with np.errstate(divide="ignore"):
        return np.where(distances[:, :1] == 0, distances == 0, 1 / distances)


def count_votes(neighbor_classes: Array, weights: Array, class_count: int) -> Array:
    """Return Σ_i w_i · [y_i = c] for each query and class c."""
    query_count = len(neighbor_classes)
    flat_indices = neighbor_classes + class_count * np.arange(query_count)[:, None]
    votes = np.bincount(flat_indices.ravel(), weights.ravel(), query_count * class_count)
    return votes.reshape(query_count, class_count)


def select_class(votes: Array, neighbor_classes: Array, tie_break: str) -> Array:
    """Return argmax_c of each query's votes. A tie goes to the lowest or the nearest class."""
    if tie_break == "lowest_label":
        return votes.argmax(axis=1)
    nearest_winner = np.take_along_axis(votes, neighbor_classes, axis=1).argmax(axis=1)
    return neighbor_classes[np.arange(len(votes)), nearest_winner]


@dataclass(eq=False, repr=False)
class KNeighborsClassifier(NeighborSearch):
    """Exact k nearest neighbors on dense or sparse rows. At equal distance, the lower index wins.

    Parameters
    ----------
    n_neighbors : int, default=5
        The number k of rows that vote.
    weights : {"uniform", "distance"}, callable or None, default="uniform"
        A neighbor's weight is 1, 1 / distance, or a function of the (queries, k) distances.
    algorithm : {"auto", "kd_tree", "brute"}, default="auto"
        The search method for dense rows. It affects only the speed.
    leaf_size : int, default=30
        A leaf of the k-d tree has up to twice this many rows. It affects only the speed.
    p : float, default=2
        The power of the Minkowski distance, which may be infinite.
    metric : str, default="minkowski"
        "minkowski", "euclidean" or "l2", "manhattan", "cityblock" or "l1", "chebyshev", "cosine" or
        "hamming". Hamming accepts categorical columns, and treats a missing value as a category.
    metric_params : None, default=None
        No supported metric has other parameters than `p`, so any other value raises an error.
    tie_break : {"lowest_label", "nearest"}, default="lowest_label"
        A tied vote goes to the lowest label, or to the tied class that has the nearest row.
    n_jobs : int or None, default=None
        The number of threads. None and -1 mean every core. The results do not depend on it.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,), or a list with one per output
        The sorted labels.
    label_codes_ : ndarray of shape (outputs, rows)
        Each training row's index in `classes_`.
    outputs_2d_ : bool
        Whether y had several columns.
    effective_metric_ : str
        The metric's name, such as "euclidean" for "minkowski" with p=2.
    effective_metric_params_ : dict
        It holds `p` if `effective_metric_` is "minkowski".
    index_ : object
        The search index, which refers to the training rows without copying them.
    categories_ : list or None
        For Hamming on a table, each column's sorted categories, or None for a numeric column.
    n_samples_fit_ : int
        The number of training rows.
    n_features_in_ : int
        The number of features in training.
    feature_names_in_ : ndarray of shape (features,)
        The column names, if X was a DataFrame with string labels.

    Examples
    --------
    >>> from scratchlab import KNeighborsClassifier
    >>> model = KNeighborsClassifier(3).fit([[0], [1], [3], [10]], ["b", "a", "a", "b"])
    >>> model.predict([[0.25]]).tolist()
    ['a']
    >>> model.explain([0.25]).contributions.round(2)
              a     b
    term
    row 0  0.00  0.33
    row 1  0.33  0.00
    row 2  0.33  0.00
    """

    n_neighbors: int = 5
    _: KW_ONLY
    weights: str | Callable[[Array], Array] | None = "uniform"
    algorithm: str = "auto"
    leaf_size: int = 30
    p: float = 2
    metric: str = "minkowski"
    metric_params: None = None
    tie_break: str = "lowest_label"
    n_jobs: int | None = None

    shared_parameters = ("n_neighbors",)
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_neighbors": [Interval(Integral, 1, None, closed="left")],
        "weights": [StrOptions({"uniform", "distance"}), callable, None],
        "algorithm": [StrOptions({"auto", "kd_tree", "brute"})],
        "leaf_size": [Interval(Integral, 1, None, closed="left")],
        "p": [Interval(Real, 0, None, closed="right")],
        "metric": [StrOptions({"minkowski", *METRICS})],
        "metric_params": [None],
        "tie_break": [StrOptions({"lowest_label", "nearest"})],
        "n_jobs": N_JOBS,
    }

    def fit(self, X: Matrix, y: ArrayLike) -> Self:
        """Store the training rows, and build their search index.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The training rows.
        y : array-like of shape (rows,) or (rows, outputs)
            Their labels.

        Returns
        -------
        self
            The fitted estimator.

        Examples
        --------
        >>> from scratchlab import KNeighborsClassifier
        >>> model = KNeighborsClassifier(2).fit([[0], [1], [3]], ["a", "b", "b"])
        >>> model.n_samples_fit_
        3
        """
        self._validate_params()
        X, label_columns = self._validate_training_data(X, y)
        classes, codes = zip(*map(encode_labels, label_columns), strict=True)
        self.outputs_2d_ = len(classes) > 1
        self.classes_: Any = list(classes) if self.outputs_2d_ else classes[0]
        self.label_codes_ = np.array(codes, dtype=np.min_scalar_type(max(map(len, classes))))
        self._fit_index(X, get_metric(self.metric, self.p))
        return self

    def predict(self, X: Matrix) -> Array:
        """Return the class with the most votes for each query.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (queries, features)
            The rows to classify.

        Returns
        -------
        ndarray of shape (queries,) or (queries, outputs)
            The predicted labels.

        Examples
        --------
        >>> from scratchlab import KNeighborsClassifier
        >>> model = KNeighborsClassifier(2).fit([[0], [1], [3]], ["a", "b", "b"])
        >>> model.predict([[2.5]]).tolist()
        ['b']
        """
        return self._predict_from_neighbors(*self.kneighbors(X))

    def predict_proba(self, X: Matrix) -> Any:
        """Return each class's fraction of the votes.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (queries, features)
            The rows to classify.

        Returns
        -------
        ndarray of shape (queries, classes), or a list with one per output
            The probabilities, in the order of `classes_`.

        Examples
        --------
        >>> from scratchlab import KNeighborsClassifier
        >>> model = KNeighborsClassifier(2).fit([[0], [1], [3]], ["a", "b", "b"])
        >>> model.predict_proba([[0.5]])
        array([[0.5, 0.5]])
        """
        distances, indices = self.kneighbors(X)
        weights = self._compute_weights(distances)
        probabilities = []
        for classes, codes in self._iterate_outputs():
            votes = count_votes(codes[indices], weights, len(classes))
            probabilities.append(np.divide(votes, votes.sum(axis=1, keepdims=True), out=votes))
        return probabilities if self.outputs_2d_ else probabilities[0]

    def predict_log_proba(self, X: Matrix) -> Any:
        """Return the logarithm of `predict_proba`, which is −inf for a class without votes.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (queries, features)
            The rows to classify.

        Returns
        -------
        ndarray of shape (queries, classes), or a list with one per output
            The log-probabilities, in the order of `classes_`.

        Examples
        --------
        >>> from scratchlab import KNeighborsClassifier
        >>> model = KNeighborsClassifier(2).fit([[0], [1], [3]], ["a", "b", "b"])
        >>> model.predict_log_proba([[2.5]]).tolist()
        [[-inf, 0.0]]
        """
        proba = self.predict_proba(X)
        return list(map(compute_log, proba)) if self.outputs_2d_ else compute_log(proba)

    def predict_along(
        self, parameter: str, values: Sequence[Any], X: Matrix, y: ArrayLike, X_test: Matrix
    ) -> list[Array]:
        # One search, for the largest k, contains the neighbors for every smaller k.
        if parameter not in self.shared_parameters or not len(values):
            return super().predict_along(parameter, values, X, y, X_test)
        model = clone(self)
        for k in values:
            model.n_neighbors = k
            model._validate_params()
        distances, indices = model.fit(X, y).kneighbors(X_test, max(values))
        return [model._predict_from_neighbors(distances[:, :k], indices[:, :k]) for k in values]

    def _compute_terms(self, X: Matrix, feature_names: FeatureNames) -> Terms:
        if self.outputs_2d_:
            raise ValueError(f"explain needs one output, but y had {len(self.classes_)} columns.")
        distances, indices = self.kneighbors(X)
        weights, codes = self._compute_weights(distances), self.label_codes_[0][indices]
        votes = count_votes(codes, weights, len(self.classes_))
        is_class = np.arange(len(self.classes_)) == codes.T
        return Terms(
            method="predict_proba",
            formula="probability = Σ weight of the class's neighbors / Σ weight of all neighbors",
            contributions=is_class * weights.T / weights.sum(),
            rows=indices[0],
            details={
                "class": self.classes_[codes[0]],
                "distance": distances[0],
                "weight": weights[0],
            },
            plural_noun="neighbors",
            is_ordered=True,
            predicted_index=select_class(votes, codes, self.tie_break)[0],
        )

    def _compute_weights(self, distances: Array) -> Array:
        if self.weights == "distance":
            return compute_inverse_distance_weights(distances)
        if not callable(self.weights):
            return np.broadcast_to(1.0, distances.shape)
        weights = np.asarray(self.weights(distances.copy()), dtype=np.float64)
        is_valid = weights.shape == distances.shape and np.isfinite(weights).all()
        if not (is_valid and (weights >= 0).all() and weights.any(axis=1).all()):
            raise ValueError(
                f"The weights function must return finite, non-negative values of shape"
                f" {distances.shape}, with a positive weight for each query."
            )
        return weights

    def _predict_from_neighbors(self, distances: Array, indices: Array) -> Array:
        weights = self._compute_weights(distances)

        def predict_output(classes: Array, codes: Array) -> Array:
            def predict_block(block: slice) -> Array:
                neighbor_classes = codes[indices[block]]
                votes = count_votes(neighbor_classes, weights[block], len(classes))
                return select_class(votes, neighbor_classes, self.tie_break)

            block_size = max(1, (1 << 17) // max(len(classes), indices.shape[1]))
            blocks = split_range(len(indices), block_size)
            return classes[np.concatenate(parallel_map(predict_block, blocks, self.n_jobs))]

        predictions = [predict_output(*output) for output in self._iterate_outputs()]
        return np.column_stack(predictions) if self.outputs_2d_ else predictions[0]

    def _iterate_outputs(self) -> Iterator[tuple[Array, Array]]:
        classes = self.classes_ if self.outputs_2d_ else [self.classes_]
        return zip(classes, self.label_codes_, strict=True)
