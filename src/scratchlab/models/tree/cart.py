"""CART (Breiman, Friedman, Olshen and Stone, 1984): binary splits, cost-complexity pruning."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import clone
from sklearn.utils import Bunch, check_random_state
from sklearn.utils._param_validation import Interval, RealNotInt, StrOptions

from scratchlab.models.tree import criteria, pruning
from scratchlab.models.tree.base import TreeClassifier
from scratchlab.models.tree.engine.compact_traversal import CompactTrees
from scratchlab.models.tree.engine.compact_trees import ExpandedTree, compress_tree
from scratchlab.models.tree.engine.depth_first.grower import DepthFirstGrower
from scratchlab.models.tree.engine.depth_first.records import GrowthLimits
from scratchlab.models.tree.engine.dtypes import Array
from scratchlab.models.tree.engine.presorted_features import PresortedFeatures
from scratchlab.models.tree.grower import grow_tree
from scratchlab.models.tree.inputs import CATEGORICAL_FEATURES, TrainingSet
from scratchlab.models.tree.structure import Tree
from scratchlab.runtime.arrays import FloatArray, Matrix

MAX_SEED = np.iinfo(np.int32).max
# A tree grows depth-first if its nodes draw few of the features, or if it has many classes.
MIN_FEATURES_PER_DRAW, MAX_PRESORTED_CLASS_COUNT = 3, 24


def score_splits(candidates: Array) -> FloatArray:
    """Return each candidate's impurity decrease, I(S) - |L| / |S| * I(L) - |R| / |S| * I(R)."""
    return candidates["gain"].copy()


class DecisionTreeClassifier(TreeClassifier):
    """A binary tree: a threshold on a numeric feature, two subsets of a categorical one's values.

    Missing values join the side that gives the higher gain.

    Parameters
    ----------
    criterion : {"gini", "entropy", "log_loss"}, default="gini"
        The impurity. "log_loss" is another name for "entropy".
    splitter : {"best"}, default="best"
        scikit-learn's "random" is not supported.
    max_depth : int, optional
        The maximum number of splits between the root and a leaf.
    min_samples_split : int or float, default=2
        The minimum row count of a node that splits, or a fraction of all rows.
    min_samples_leaf : int or float, default=1
        The minimum row count of a leaf, or a fraction of all rows.
    min_weight_fraction_leaf : float, default=0.0
        The minimum weight of a leaf, as a fraction of the total.
    max_features : int, float, "sqrt" or "log2", optional
        The number or fraction of features that each node draws at random. By default, all.
    random_state : int or RandomState, optional
        The seed for `max_features`. Ties between splits do not depend on it.
    max_leaf_nodes : int, optional
        The maximum number of leaves. The splits with the highest impurity decrease come first.
    min_impurity_decrease : float, default=0.0
        The minimum of a split's gain times its node's fraction of the total weight.
    class_weight : dict or "balanced", optional
        A weight for each class. "balanced" gives every class the same total weight.
    ccp_alpha : float, default=0.0
        The cost of a leaf in cost-complexity pruning. A higher one prunes more.
    monotonic_cst : None
        Monotonic constraints are not supported.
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
    max_features_ : int
        The number of features that each node draws.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from scratchlab import DecisionTreeClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = DecisionTreeClassifier(max_depth=2).fit(X, y)
    >>> print(model.rules())
    if x2 <= 2.45 then 0 (50 of 50)
    if x2 > 2.45 and x3 <= 1.75 then 1 (49 of 54)
    if x2 > 2.45 and x3 > 1.75 then 2 (45 of 46)
    >>> model.predict([[6.0, 3.0, 4.5, 1.5]]).tolist()
    [1]
    """

    shared_parameters = ("max_depth", "ccp_alpha")
    _unpruned_parameters = {"ccp_alpha": 0.0}
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **TreeClassifier._parameter_constraints,
        "criterion": [StrOptions({"gini", "entropy", "log_loss"})],
        "splitter": [StrOptions({"best"})],
        "min_weight_fraction_leaf": [Interval(Real, 0.0, 0.5, closed="both")],
        "max_features": [
            Interval(Integral, 1, None, closed="left"),
            Interval(RealNotInt, 0.0, 1.0, closed="right"),
            StrOptions({"sqrt", "log2"}),
            None,
        ],
        "random_state": ["random_state"],
        "max_leaf_nodes": [Interval(Integral, 2, None, closed="left"), None],
        "min_impurity_decrease": [Interval(Real, 0.0, None, closed="left")],
        "ccp_alpha": [Interval(Real, 0.0, None, closed="left")],
        "monotonic_cst": [None],
        "categorical_features": CATEGORICAL_FEATURES,
    }

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: int | np.random.RandomState | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: dict[Any, float] | str | None = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: None = None,
        categorical_features: ArrayLike | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.criterion = criterion
        self.splitter = splitter
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.random_state = random_state
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.class_weight = class_weight
        self.ccp_alpha = ccp_alpha
        self.monotonic_cst = monotonic_cst
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Grow the tree, then prune it to minimise leaf impurity + `ccp_alpha` * leaf count.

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
        >>> from scratchlab import DecisionTreeClassifier
        >>> DecisionTreeClassifier(ccp_alpha=0.6).fit([[1], [2]], [0, 1]).get_n_leaves()
        1
        """
        training_set = self._validate_training_set(X, y, sample_weight)
        self.max_features_ = self._resolve_max_features(self.n_features_in_)
        if self._prefers_depth_first(training_set):
            tree = self._build_tree_grower(training_set, self.n_jobs)(
                training_set.weights, self._draw_seed()
            )
            self.tree_ = self._expand_tree(tree, self.n_classes_)
        else:
            self.tree_ = self._grow_breadth_first(training_set, self.n_jobs)
        return self

    def _grow_breadth_first(
        self,
        training_set: TrainingSet,
        n_jobs: int | None,
        features: PresortedFeatures | None = None,
    ) -> Tree:
        feature_count, feature_sampling = training_set.X.shape[1], None
        if (sample_size := self._resolve_max_features(feature_count)) < feature_count:
            feature_sampling = sample_size, check_random_state(self.random_state)
        tree = grow_tree(
            training_set,
            self._build_split_rules(training_set),
            score_splits,
            max_depth=self.max_depth,
            n_jobs=n_jobs,
            min_impurity_decrease=self.min_impurity_decrease,
            max_leaf_nodes=self.max_leaf_nodes,
            feature_sampling=feature_sampling,
            features=features,
        )
        return self._prune_tree(tree)

    def _build_split_rules(self, training_set: TrainingSet) -> criteria.SplitRules:
        min_split_count, min_leaf_count = self._resolve_size_limits(len(training_set.labels))
        min_leaf_weight = float(self.min_weight_fraction_leaf * training_set.weights.sum())
        min_leaf_weight *= 1 - criteria.GAIN_TOLERANCE  # for rounding in sums of weights
        return criteria.SplitRules(
            use_entropy=self.criterion != "gini",
            numeric_split=criteria.THRESHOLD,
            categorical_split=criteria.SUBSET,
            missing_policy=criteria.HEAVIER_BRANCH,
            min_split_count=min_split_count,
            min_split_weight=2 * min_leaf_weight,
            min_leaf_count=min_leaf_count,
            min_leaf_weight=min_leaf_weight,
        )

    def _resolve_max_features(self, feature_count: int) -> int:
        limit = self.max_features
        if limit is None:
            return feature_count
        if isinstance(limit, str):
            return max(1, int((math.sqrt if limit == "sqrt" else math.log2)(feature_count)))
        return max(1, int(limit if isinstance(limit, Integral) else limit * feature_count))

    def _draw_seed(self) -> int:
        """Return an integer `random_state` itself, so that a forest's tree can be fitted again."""
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        is_random = self.max_features_ < self.n_features_in_
        return check_random_state(self.random_state).randint(MAX_SEED) if is_random else 0

    def _prefers_depth_first(self, training_set: TrainingSet) -> bool:
        """Return whether sorting at each node is faster than keeping every feature sorted."""
        has_many_classes = self.n_classes_ > MAX_PRESORTED_CLASS_COUNT
        has_small_samples = self.max_features_ * MIN_FEATURES_PER_DRAW <= self.n_features_in_
        return has_small_samples or (has_many_classes and not sparse.issparse(training_set.X))

    def _build_tree_grower(
        self, training_set: TrainingSet, n_jobs: int | None
    ) -> Callable[[FloatArray, int], CompactTrees]:
        """Return a function that grows and prunes a tree for given row weights and a seed."""
        limits = GrowthLimits(
            max_features=self._resolve_max_features(training_set.X.shape[1]),
            max_depth=int(self.max_depth or -1),
            max_node_count=2 * int(self.max_leaf_nodes) - 1 if self.max_leaf_nodes else 0,
            min_impurity_decrease=float(self.min_impurity_decrease),
        )
        rules = self._build_split_rules(training_set)
        grower = DepthFirstGrower(training_set, rules, limits, n_jobs)

        def grow_pruned_tree(weights: FloatArray, seed: int) -> CompactTrees:
            tree = self._expand_tree(grower.grow_tree(weights, seed), training_set.class_count)
            return compress_tree(self._prune_tree(tree))

        return grow_pruned_tree if self.ccp_alpha else grower.grow_tree

    def _expand_tree(self, tree: CompactTrees, class_count: int) -> Tree:
        return ExpandedTree(tree, class_count, use_entropy=self.criterion != "gini")

    def _prune_tree(self, tree: Tree) -> Tree:
        return pruning.prune_by_cost_complexity(tree, self.ccp_alpha) if self.ccp_alpha else tree

    def cost_complexity_pruning_path(
        self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Bunch:
        """Return the `ccp_alphas` at which the tree shrinks, and its leaf `impurities` at each.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The training rows.
        y : array-like of shape (rows,)
            Their labels.
        sample_weight : array-like of shape (rows,), optional
            The weight of each row.

        Examples
        --------
        >>> from scratchlab import DecisionTreeClassifier
        >>> DecisionTreeClassifier().cost_complexity_pruning_path([[1], [2]], [0, 1]).ccp_alphas
        array([0. , 0.5])
        """
        tree = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight).tree_
        alphas, impurities = pruning.compute_pruning_path(tree)
        return Bunch(ccp_alphas=alphas, impurities=impurities)

    def _can_share_growth(self, parameter: str) -> bool:
        # Under `max_leaf_nodes`, a lower `max_depth` moves leaves to other subtrees.
        moves_leaves = parameter == "max_depth" and self.max_leaf_nodes is not None
        # It also changes which features the later nodes draw.
        moves_draws = parameter == "max_depth" and self.max_features is not None
        return super()._can_share_growth(parameter) and not (moves_leaves or moves_draws)

    def _treats_unknown_as_missing(self) -> bool:
        return self.categorical_features is not None  # scikit-learn defines the parameter so
