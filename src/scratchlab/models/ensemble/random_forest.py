"""The random forest (Breiman, 2001): the mean of CART trees that are made to differ.

Each tree grows on a bootstrap sample of the rows, and each of its nodes searches a random sample of
the features. The rows that a tree did not draw are its out-of-bag rows, and test it.
"""

import warnings
from collections.abc import Callable, Sequence
from itertools import pairwise
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils._param_validation import Interval, RealNotInt, StrOptions

from scratchlab.models.base import compute_log, compute_sample_weights, encode_labels
from scratchlab.models.ensemble.bootstrap import (
    RowSampler,
    compute_sample_size,
    predict_out_of_bag,
    score_out_of_bag,
)
from scratchlab.models.ensemble.feature_terms import divide_class_fractions
from scratchlab.models.ensemble.tree_ensemble import TreeEnsemble
from scratchlab.models.explanation import Terms
from scratchlab.models.single_row import FeatureNames
from scratchlab.models.tree import inputs
from scratchlab.models.tree.cart import DecisionTreeClassifier
from scratchlab.models.tree.engine import compact_trees
from scratchlab.models.tree.engine.compact_traversal import CompactTrees, add_class_fractions
from scratchlab.models.tree.engine.compact_trees import map_leaves, sum_class_fractions
from scratchlab.models.tree.engine.dtypes import Array
from scratchlab.runtime.arrays import FloatArray, IndexArray, Matrix
from scratchlab.runtime.state import State
from scratchlab.runtime.threads import parallel_map

# On fewer rows, a tree is mostly Python calls, for which threads would contend.
MIN_THREADED_ROW_COUNT = 400
MAX_SUBSET_CATEGORY_COUNT = 32
_TREE_CONSTRAINTS = {
    name: constraint
    for name, constraint in DecisionTreeClassifier._parameter_constraints.items()
    if name not in ("splitter", "class_weight")
}


class RandomForestClassifier(TreeEnsemble):
    """The mean class fractions of CART trees, each grown on random rows and features.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    criterion : {"gini", "entropy", "log_loss"}, default="gini"
        The impurity. "log_loss" is another name for "entropy".
    max_depth : int, optional
        The maximum depth of each tree.
    min_samples_split : int or float, default=2
        The minimum number of distinct rows in a node that splits, or a fraction of all rows.
    min_samples_leaf : int or float, default=1
        The minimum number of distinct rows in a leaf, or a fraction of all rows.
    min_weight_fraction_leaf : float, default=0.0
        The minimum weight of a leaf, as a fraction of its tree's weight.
    max_features : int, float, "sqrt", "log2" or None, default="sqrt"
        The number or fraction of features that each node draws. None is all of them.
    max_leaf_nodes : int, optional
        The maximum number of leaves in each tree, which then grows best-first.
    min_impurity_decrease : float, default=0.0
        The minimum of a split's gain times its node's fraction of the tree's weight.
    bootstrap : bool, default=True
        Whether each tree gets a bootstrap sample, in place of all rows.
    oob_score : bool or callable, default=False
        Whether to score the out-of-bag predictions. A callable replaces the accuracy, and receives
        the true and the predicted indices into `classes_`.
    n_jobs : int, optional
        The number of threads, which does not affect the model. By default, every available core.
    random_state : int or RandomState, optional
        The seed for the samples of rows and features.
    verbose : int, default=0
        If positive, `fit` prints a line per tree.
    warm_start : bool, default=False
        Whether `fit` keeps the existing trees, and adds to them up to `n_estimators`.
    class_weight : dict, "balanced" or "balanced_subsample", optional
        A weight for each class. "balanced" gives every class the same total weight, and
        "balanced_subsample" does so within each bootstrap sample.
    ccp_alpha : float, default=0.0
        The cost of a leaf in the cost-complexity pruning of each tree.
    max_samples : int or float, optional
        The size of a bootstrap sample, or its fraction of the total weight. By default, the number
        of rows.
    monotonic_cst : None
        Monotonic constraints are not supported.
    categorical_features : array-like or "from_dtype", optional
        A mask, indices or names of the categorical columns, as in `DecisionTreeClassifier`.
        With None, a column of more than 32 categories is split by a threshold in sorted order.

    Attributes
    ----------
    estimator_ : DecisionTreeClassifier
        An unfitted tree with the parameters of the forest's trees.
    estimators_ : list of DecisionTreeClassifier
        The trees.
    estimators_samples_ : list of ndarray
        The indices of the rows that each tree drew.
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
        The mean over the trees of each feature's fraction of the impurity decrease.
    categories_ : list of ndarray or None
        The categories of each feature, or None for a numeric one.
    is_categorical_ : ndarray of shape (features,) or None
        Whether each feature has categories, or None if none has.
    ordered_features_ : list of int
        The indices of the features whose categories are ordered.
    oob_decision_function_ : ndarray of shape (rows, classes)
        With `oob_score`, each training row's probabilities from the trees that did not draw it.
    oob_score_ : float
        With `oob_score`, the score of those predictions.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from scratchlab import RandomForestClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = RandomForestClassifier(oob_score=True, random_state=0).fit(X, y)
    >>> model.predict([[6.0, 3.0, 4.5, 1.5]]).tolist(), round(model.oob_score_, 1) >= 0.9
    ([1], True)
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **_TREE_CONSTRAINTS,
        "n_estimators": [Interval(Integral, 1, None, closed="left")],
        "bootstrap": ["boolean"],
        "oob_score": ["boolean", callable],
        "verbose": ["verbose"],
        "warm_start": ["boolean"],
        "class_weight": [dict, StrOptions({"balanced", "balanced_subsample"}), None],
        "max_samples": [
            Interval(Integral, 1, None, closed="left"),
            Interval(RealNotInt, 0.0, None, closed="neither"),
            None,
        ],
    }

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: bool | Callable[[IndexArray, IndexArray], float] = False,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: dict[Any, float] | str | None = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: None = None,
        categorical_features: ArrayLike | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.bootstrap = bootstrap
        self.oob_score = oob_score
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.warm_start = warm_start
        self.class_weight = class_weight
        self.ccp_alpha = ccp_alpha
        self.max_samples = max_samples
        self.monotonic_cst = monotonic_cst
        self.categorical_features = categorical_features

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Grow each tree on its own bootstrap sample.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The training rows. NaN or None is a missing value.
        y : array-like of shape (rows,)
            Their labels.
        sample_weight : array-like of shape (rows,), optional
            The weight of each row. With `bootstrap`, it sets the probability of drawing the row.

        Examples
        --------
        >>> from scratchlab import RandomForestClassifier
        >>> model = RandomForestClassifier(4, random_state=0).fit([[1], [2], [3]], [0, 1, 1])
        >>> len(model.estimators_)
        4
        """
        X, labels, trees, seeds = self._start_fit(X, y)
        self._sampler = sampler = self._build_sampler(labels, sample_weight)
        self.estimator_ = self._build_template()
        weights = (
            np.ones(len(labels)) if self.bootstrap or sampler.weights is None else sampler.weights
        )
        training_set = self._build_training_set(X, labels, weights)
        grow_tree = self.estimator_._build_tree_grower(training_set, self.n_jobs)

        def grow_random_tree(index: int) -> CompactTrees:
            if self.verbose:
                print(f"Growing tree {index + 1} of {self.n_estimators}.")
            if not self.bootstrap:
                return grow_tree(training_set.weights, seeds[index])
            weights = sampler.count_draws(seeds[index])  # a row drawn twice has a weight of 2
            if self.class_weight == "balanced_subsample":
                weights = compute_sample_weights(weights, self.classes_, labels, "balanced")
            return grow_tree(weights, seeds[index])

        new_indices = range(len(seeds), self.n_estimators)
        seeds = seeds + self._draw_seeds()[len(seeds) :]
        n_jobs = self.n_jobs if len(labels) >= MIN_THREADED_ROW_COUNT or self.n_jobs else 1
        trees += parallel_map(grow_random_tree, new_indices, n_jobs)
        grow_tree = None  # frees the coded features before the trees are copied
        self._set_trees(compact_trees.concatenate_trees(trees), seeds)
        if self.oob_score:
            self.oob_decision_function_ = probabilities = predict_out_of_bag(
                self._trees, seeds, sampler, X, self.n_classes_, self.n_jobs
            )
            self.oob_score_ = score_out_of_bag(probabilities, labels, self.oob_score)
        return self

    def predict_proba(self, X: Matrix) -> FloatArray:
        """Return the mean over the trees of the class fractions in each row's leaf.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The rows.

        Examples
        --------
        >>> from scratchlab import RandomForestClassifier
        >>> model = RandomForestClassifier(4, random_state=0).fit([[1], [2], [3]], [0, 1, 1])
        >>> model.predict_proba([[1]])
        array([[0.75, 0.25]])
        """
        return self._map_probabilities(lambda probabilities: probabilities, X)

    def predict_log_proba(self, X: Matrix) -> FloatArray:
        """Return the logarithm of `predict_proba`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The rows.

        Examples
        --------
        >>> from scratchlab import RandomForestClassifier
        >>> model = RandomForestClassifier(4, random_state=0).fit([[1], [2], [3]], [0, 1, 1])
        >>> model.predict_log_proba([[1]]).round(2)
        array([[-0.29, -1.39]])
        """
        return compute_log(self.predict_proba(X))

    def predict(self, X: Matrix) -> Array:
        """Return the class with the highest mean probability.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The rows.

        Examples
        --------
        >>> from scratchlab import RandomForestClassifier
        >>> model = RandomForestClassifier(4, random_state=0).fit([[1], [2], [3]], [0, 1, 1])
        >>> model.predict([[1], [3]])
        array([0, 1])
        """
        class_indices = self._map_probabilities(lambda block: block.argmax(axis=1), X)
        return self.classes_[class_indices]

    def predict_along(
        self, parameter: str, values: Sequence[Any], X: Matrix, y: ArrayLike, X_test: Matrix
    ) -> list[Array]:
        if parameter != "n_estimators" or not len(values):
            return super().predict_along(parameter, values, X, y, X_test)
        # A smaller forest is the first trees of the largest.
        model = self._fit_largest(values, X, y)
        trees, counts = model._get_trees(), sorted(set(values))

        def predict_block(leaves: Array, _rows: slice) -> Array:
            sums, predictions = np.zeros((leaves.shape[1], model.n_classes_)), []
            for start, stop in pairwise([0, *counts]):
                add_class_fractions(trees, leaves[start:stop], sums)
                predictions.append((sums / stop).argmax(axis=1))
            return np.column_stack(predictions)

        indices = map_leaves(predict_block, trees, model._validate_queries(X_test), self.n_jobs)
        return [model.classes_[indices[:, counts.index(value)]] for value in values]

    def apply(self, X: Matrix) -> Array:
        """Return the index of each row's leaf in each tree, with shape (rows, trees).

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The rows.

        Examples
        --------
        >>> from scratchlab import RandomForestClassifier
        >>> model = RandomForestClassifier(4, random_state=0).fit([[1], [2], [3]], [0, 1, 1])
        >>> model.apply([[1]])
        array([[1, 1, 0, 1]])
        """
        trees, X = self._get_trees(), self._validate_queries(X)
        return map_leaves(lambda leaves, _: leaves.T - trees.roots[:-1], trees, X, self.n_jobs)

    def decision_path(self, X: Matrix) -> tuple[Matrix, Array]:
        """Return a sparse (rows, nodes) indicator of all paths, and each tree's range of nodes.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The rows.

        Examples
        --------
        >>> from scratchlab import RandomForestClassifier
        >>> model = RandomForestClassifier(4, random_state=0).fit([[1], [2], [3]], [0, 1, 1])
        >>> model.decision_path([[1]])[1]
        array([ 0,  3,  6,  7, 10])
        """
        trees = zip(self.estimators_, self.apply(X).T, strict=True)
        paths = [estimator.tree_.build_path_matrix(leaves) for estimator, leaves in trees]
        return sparse.hstack(paths, format="csr"), self._get_trees().roots.copy()

    @property
    def feature_importances_(self) -> FloatArray:
        """The mean over the trees of each feature's fraction of the impurity decrease."""
        trees = self._get_trees()
        importances = sum(
            compact_trees.compute_importances(trees, self.n_features_in_), np.zeros(())
        )
        return importances / (np.sum(importances) or 1.0)

    @property
    def estimators_samples_(self) -> list[IndexArray]:
        """The indices of the rows that each tree drew."""
        self._get_trees()
        return [self._sampler.draw_rows(seed) for seed in self._seeds]

    def export_state(self) -> State:
        return super().export_state() | {"sampler": vars(self._sampler).copy()}

    def import_state(self, state: State) -> Self:
        state = dict(state)
        self._sampler = RowSampler(**state.pop("sampler"))
        return super().import_state(state)

    def _compute_terms(self, X: Matrix, feature_names: FeatureNames) -> Terms:
        trees, X = self._get_trees(), self._validate_queries(X)
        root_fractions, features, terms = divide_class_fractions(trees, X, self.n_classes_)
        return Terms(
            method="predict_proba",
            formula="probability = the roots' class fraction + Σ its mean change by each feature",
            constants={"(root)": root_fractions},
            features=features,
            contributions=terms,
        )

    def _map_probabilities(self, function: Callable[[FloatArray], Array], X: Matrix) -> Array:
        trees = self._get_trees()

        def process_block(leaves: Array, _rows: slice) -> Array:
            return function(sum_class_fractions(trees, leaves, self.n_classes_) / len(leaves))

        return map_leaves(process_block, trees, self._validate_queries(X), self.n_jobs)

    def _build_template(self) -> DecisionTreeClassifier:
        names = _TREE_CONSTRAINTS.keys() - {"random_state", "n_jobs"}
        return DecisionTreeClassifier(**{name: getattr(self, name) for name in names})

    def _build_sampler(self, labels: IndexArray, sample_weight: ArrayLike | None) -> RowSampler:
        class_weight = self.class_weight
        if class_weight == "balanced_subsample":
            class_weight = None if self.bootstrap else "balanced"
        weights = compute_sample_weights(sample_weight, self.classes_, labels, class_weight)
        if not weights.any():
            raise ValueError("Every row has a weight of zero.")
        size = compute_sample_size(self.max_samples, len(labels), weights.sum())
        is_weighted = sample_weight is not None or class_weight is not None
        return RowSampler(
            len(labels), size if self.bootstrap else None, weights.copy() if is_weighted else None
        )

    def _order_large_categories(self) -> None:
        """Split a column of many categories by thresholds, because its best subset fits noise."""
        self.ordered_features_ = [
            index
            for index in self._get_categorical_indices()
            if index in self.ordered_features_
            or len(self.categories_[index]) > MAX_SUBSET_CATEGORY_COUNT
        ]

    def _start_fit(self, X: Matrix, y: ArrayLike) -> tuple[Matrix, Array, list[Any], list[int]]:
        """Return the encoded rows and labels, and the trees and seeds that a warm start keeps."""
        self._validate_params()
        if not self.bootstrap and (self.oob_score or self.max_samples is not None):
            raise ValueError("oob_score and max_samples require bootstrap=True.")
        for name in ("oob_score_", "oob_decision_function_"):
            self.__dict__.pop(name, None)
        if not (self.warm_start and self.__sklearn_is_fitted__()):
            self._discard_fit()
            X, labels = self._encode_training_rows(X, y)
            if self.categorical_features is None:
                self._order_large_categories()
            return X, labels, [], []
        trees, tree_count = self._get_trees(), len(self._seeds)
        if self.n_estimators < tree_count:
            raise ValueError(
                f"With warm_start=True, n_estimators={self.n_estimators} must be at least the "
                f"number of existing trees, {tree_count}."
            )
        if self.is_categorical_ is not None:
            raise ValueError("warm_start=True is not supported with categorical features.")
        X = inputs.validate_features(self, X, reset=False)
        classes, labels = encode_labels(inputs.validate_labels(self, X, y))
        if not np.array_equal(classes, self.classes_):
            raise ValueError(
                f"With warm_start=True, y must have the classes {self.classes_.tolist()}, "
                f"got {classes.tolist()}."
            )
        if self.n_estimators == tree_count:
            warnings.warn(
                "With warm_start=True, a higher n_estimators is needed to add trees.", stacklevel=3
            )
        return X, labels, [trees], self._seeds
