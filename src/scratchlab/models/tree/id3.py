"""ID3 (Quinlan, 1986): one branch per value of the feature with the highest information gain."""

from functools import partial
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils._param_validation import Interval

from scratchlab.models.tree.base import TreeClassifier
from scratchlab.models.tree.criteria import GAIN_TOLERANCE, MULTIWAY, NO_BRANCH, SplitRules
from scratchlab.models.tree.engine.dtypes import Array
from scratchlab.models.tree.grower import grow_tree
from scratchlab.models.tree.inputs import TrainingSet
from scratchlab.runtime.arrays import FloatArray, Matrix


def score_splits(candidates: Array, min_gain: float = 0.0) -> FloatArray:
    """Return each information gain, H(S) - sum_v |S_v| / |S| * H(S_v), or -1 below `min_gain`."""
    gain = candidates["gain"]
    return np.where(gain >= min_gain - GAIN_TOLERANCE, gain, -1.0)


class ID3Classifier(TreeClassifier):
    """A tree that treats every feature as categorical, and "missing" as one more category.

    A row whose value has no branch gets the class fractions of the node where it stops.

    Parameters
    ----------
    min_gain : float, default=0.0
        The textbook's ε: a node is a leaf if its highest information gain, in bits, is below it.
    max_depth : int, optional
        The maximum number of splits between the root and a leaf.
    min_samples_split : int or float, default=2
        The minimum row count of a node that splits, or a fraction of all rows.
    min_samples_leaf : int or float, default=1
        The minimum row count of every branch, or a fraction of all rows.
    class_weight : dict or "balanced", optional
        A weight for each class. "balanced" gives every class the same total weight.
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
        Always empty, because ID3 ignores the order of categories.

    Examples
    --------
    >>> from scratchlab import ID3Classifier
    >>> X = [["sunny", "calm"], ["sunny", "windy"], ["rain", "calm"], ["rain", "windy"]]
    >>> y = ["yes", "yes", "yes", "no"]
    >>> model = ID3Classifier().fit(X, y)
    >>> print(model.rules(["outlook", "wind"]))
    if outlook = rain and wind = calm then yes (1 of 1)
    if outlook = rain and wind = windy then no (1 of 1)
    if outlook = sunny then yes (2 of 2)
    >>> model.candidate_gains(X, y)["gain"].round(3).tolist()
    [0.311, 0.311]
    >>> ID3Classifier(min_gain=0.4).fit(X, y).rules()
    'always yes (3 of 4)'
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **TreeClassifier._parameter_constraints,
        "min_gain": [Interval(Real, 0.0, None, closed="left")],
    }

    def __init__(
        self,
        *,
        min_gain: float = 0.0,
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        class_weight: dict[Any, float] | str | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.min_gain = min_gain
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.class_weight = class_weight
        self.n_jobs = n_jobs

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Grow the tree. ID3 does not prune.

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
        >>> from scratchlab import ID3Classifier
        >>> ID3Classifier().fit([["a"], ["b"], ["c"]], [0, 1, 0]).get_n_leaves()
        3
        """
        training_set = self._validate_training_set(X, y, sample_weight)
        rules = self._build_split_rules(training_set)
        score = partial(score_splits, min_gain=self.min_gain)
        self.tree_ = grow_tree(
            training_set, rules, score, max_depth=self.max_depth, n_jobs=self.n_jobs
        )
        return self

    def _build_split_rules(self, training_set: TrainingSet) -> SplitRules:
        min_split_count, min_leaf_count = self._resolve_size_limits(len(training_set.labels))
        return SplitRules(
            use_entropy=True,
            numeric_split=MULTIWAY,
            categorical_split=MULTIWAY,
            missing_policy=NO_BRANCH,
            min_split_count=min_split_count,
            min_leaf_count=min_leaf_count,
        )
