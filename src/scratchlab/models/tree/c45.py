"""C4.5 (Quinlan, 1993): the highest gain ratio, fractional cases and error-based pruning."""

from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils._param_validation import Interval

from scratchlab.models.tree import criteria, pruning
from scratchlab.models.tree.base import TreeClassifier
from scratchlab.models.tree.criteria import GAIN_TOLERANCE, SplitRules
from scratchlab.models.tree.engine.dtypes import Array
from scratchlab.models.tree.grower import grow_tree
from scratchlab.models.tree.inputs import CATEGORICAL_FEATURES, TrainingSet
from scratchlab.models.tree.structure import Tree
from scratchlab.runtime.arrays import FloatArray, Matrix


def score_splits(candidates: Array) -> FloatArray:
    """Return each candidate's gain ratio, or -1 if its gain is 0 or below the mean at its node."""
    node, gain = candidates["node"], candidates["gain"]
    mean_gain = np.bincount(node, gain)[node] / np.bincount(node)[node]
    is_eligible = (gain > GAIN_TOLERANCE) & (gain >= mean_gain - GAIN_TOLERANCE)
    gain_ratio = criteria.compute_gain_ratio(gain, candidates["split_information"])
    return np.where(is_eligible, gain_ratio, -1.0)


class C45Classifier(TreeClassifier):
    """A tree with a branch per value of a categorical feature, and a threshold on a numeric one.

    A case whose value is missing goes down every branch with a fraction of its weight.

    Parameters
    ----------
    confidence : float or None, default=0.25
        The level of the error estimate. A lower one prunes more, and None does not prune.
    max_depth : int, optional
        The maximum number of splits between the root and a leaf.
    min_samples_split : int or float, default=2
        The minimum weight of a node that splits, or a fraction of the total.
    min_samples_leaf : int or float, default=2
        The minimum weight of at least two branches of a split, or a fraction of the total.
    class_weight : dict or "balanced", optional
        A weight for each class. "balanced" gives every class the same total weight.
    categorical_features : array-like or "from_dtype", optional
        A mask, indices or names of the categorical columns. By default, those of dtype `category`.
        A column of strings is always categorical. An ordered `category` is split by a threshold.
    n_jobs : int, optional
        The number of threads. By default, every available core is used.

    Attributes
    ----------
    tree_ : Tree
        The nodes as arrays. `nodes()` and `rules()` describe them by name.
    classes_ : ndarray of shape (classes,)
        The sorted class labels.
    n_classes_ : int
        The number of classes.
    n_outputs_ : int
        Always 1.
    n_features_in_ : int
        The number of features.
    feature_names_in_ : ndarray of shape (features,)
        The column names, if `X` had string column names.
    feature_importances_ : ndarray of shape (features,)
        Each feature's fraction of the total impurity decrease.
    categories_ : list of ndarray or None
        The categories of each feature, or None for a numeric one.
    is_categorical_ : ndarray of shape (features,) or None
        Whether each feature has categories, or None if none has.
    ordered_features_ : list of int
        The indices of the features whose categories are ordered.

    Examples
    --------
    >>> from scratchlab import C45Classifier
    >>> X, y = [[1], [2], [3], [7], [8], [9], [10], [11]], ["small"] * 3 + ["large"] * 5
    >>> model = C45Classifier().fit(X, y)
    >>> print(model.rules(["length"]))
    if length <= 5 then small (3 of 3)
    if length > 5 then large (5 of 5)
    >>> model.predict_proba([[float("nan")]]).tolist()
    [[0.625, 0.375]]
    """

    shared_parameters = ("max_depth", "confidence")
    _unpruned_parameters = {"confidence": None}
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **TreeClassifier._parameter_constraints,
        "confidence": [Interval(Real, 0, 1, closed="neither"), None],
        "categorical_features": CATEGORICAL_FEATURES,
    }

    def __init__(
        self,
        *,
        confidence: float | None = 0.25,
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 2,
        class_weight: dict[Any, float] | str | None = None,
        categorical_features: ArrayLike | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.confidence = confidence
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.class_weight = class_weight
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Grow the tree, then prune each subtree whose estimated error is no less than a leaf's.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The training rows. NaN or None is a missing value.
        y : array-like of shape (rows,)
            Their labels.
        sample_weight : array-like of shape (rows,), optional
            The weight of each row.

        Examples
        --------
        >>> from scratchlab import C45Classifier
        >>> C45Classifier().fit([["a"], ["a"], ["b"], ["b"]], [0, 0, 0, 1]).rules()
        'always 0 (3 of 4)'
        """
        training_set = self._validate_training_set(X, y, sample_weight)
        rules = self._build_split_rules(training_set)
        tree = grow_tree(
            training_set, rules, score_splits, max_depth=self.max_depth, n_jobs=self.n_jobs
        )
        self.tree_ = self._prune_tree(tree)
        return self

    def _build_split_rules(self, training_set: TrainingSet) -> SplitRules:
        margin = 1 - GAIN_TOLERANCE  # for rounding in sums of weights
        min_split, min_leaf = self._resolve_size_limits(training_set.weights.sum() * margin)
        return SplitRules(
            use_entropy=True,
            numeric_split=criteria.THRESHOLD,
            categorical_split=criteria.MULTIWAY,
            missing_policy=criteria.ALL_BRANCHES,
            min_split_weight=min_split * margin,
            min_leaf_weight=min_leaf * margin,
            allow_small_branches=True,
            keep_all_candidates=True,
        )

    def _prune_tree(self, tree: Tree) -> Tree:
        return pruning.prune_by_estimated_error(tree, self.confidence) if self.confidence else tree

    def _compute_weights(self, labels: Array, sample_weight: ArrayLike | None) -> FloatArray:
        # The size limits count weight, so weights that sum to 1 (boosting) would allow no split.
        weights = super()._compute_weights(labels, sample_weight)
        mean_weight = weights.sum() / (np.count_nonzero(weights) or 1)
        return weights / mean_weight if 0 < mean_weight < 1 else weights
