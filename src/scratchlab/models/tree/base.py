"""The scikit-learn interface that the three tree classifiers share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import fields
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils._param_validation import Interval, RealNotInt, StrOptions

from scratchlab.models.base import compute_log, compute_sample_weights
from scratchlab.models.explanation import Terms
from scratchlab.models.single_row import FeatureNames
from scratchlab.models.tree import candidates, export, inputs, pruning
from scratchlab.models.tree.criteria import SplitRules
from scratchlab.models.tree.engine.dtypes import Array
from scratchlab.models.tree.inputs import TrainingSet
from scratchlab.models.tree.path_terms import compute_path_terms
from scratchlab.models.tree.structure import LEAF, Tree
from scratchlab.models.tree.table_classifier import TableClassifier
from scratchlab.runtime.arrays import FloatArray, Matrix
from scratchlab.runtime.state import State
from scratchlab.runtime.threads import N_JOBS


class TreeClassifier(TableClassifier, ABC):
    """The base class of ID3, C4.5 and CART, each of which defines `fit`."""

    tree_: Tree

    shared_parameters: ClassVar[tuple[str, ...]] = ("max_depth",)
    _unpruned_parameters: ClassVar[dict[str, Any]] = {}
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "max_depth": [Interval(Integral, 1, None, closed="left"), None],
        "min_samples_split": [
            Interval(Integral, 2, None, closed="left"),
            Interval(RealNotInt, 0.0, 1.0, closed="right"),
        ],
        "min_samples_leaf": [
            Interval(Integral, 1, None, closed="left"),
            Interval(RealNotInt, 0.0, 1.0, closed="neither"),
        ],
        "class_weight": [dict, StrOptions({"balanced"}), None],
        "n_jobs": N_JOBS,
    }

    def predict_proba(self, X: Matrix) -> FloatArray:
        """Return the class fractions of the training rows in each row's leaf.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The rows.

        Examples
        --------
        >>> from scratchlab import DecisionTreeClassifier
        >>> model = DecisionTreeClassifier().fit([[1], [2], [2]], [0, 0, 1])
        >>> model.predict_proba([[2]])
        array([[0.5, 0.5]])
        """
        return self._get_tree().predict_proba(self._validate_queries(X))

    def predict_log_proba(self, X: Matrix) -> FloatArray:
        """Return the logarithm of `predict_proba`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The rows.

        Examples
        --------
        >>> from scratchlab import DecisionTreeClassifier
        >>> model = DecisionTreeClassifier().fit([[1], [2], [2]], [0, 0, 1])
        >>> model.predict_log_proba([[1]]).tolist()
        [[0.0, -inf]]
        """
        return compute_log(self.predict_proba(X))

    def predict(self, X: Matrix) -> Array:
        """Return the class with the most training weight in each row's leaf.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The rows.

        Examples
        --------
        >>> from scratchlab import DecisionTreeClassifier
        >>> model = DecisionTreeClassifier().fit([[1], [2], [2]], [0, 0, 1])
        >>> model.predict([[1]])
        array([0])
        """
        class_indices = self.predict_proba(X).argmax(axis=1)
        return self.classes_[class_indices]

    def predict_along(
        self, parameter: str, values: Sequence[Any], X: Matrix, y: ArrayLike, X_test: Matrix
    ) -> list[Array]:
        # One tree is grown, and then truncated or pruned for each of `values`.
        if not self._can_share_growth(parameter) or not len(values):
            return super().predict_along(parameter, values, X, y, X_test)
        variants = [clone(self).set_params(**{parameter: value}) for value in values]
        for variant in variants:
            variant._validate_params()
        deepest = max(variants, key=lambda variant: variant.max_depth or math.inf)
        model = clone(deepest).set_params(**self._unpruned_parameters).fit(X, y)
        rows, depth = model._validate_queries(X_test), model.tree_.depth
        trees = (
            variant._prune_tree(model.tree_.collapse_nodes(depth >= (variant.max_depth or np.inf)))
            for variant in variants
        )
        return [model.classes_[tree.predict_proba(rows).argmax(axis=1)] for tree in trees]

    def prune(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Apply reduced-error pruning in place.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            Rows that the tree was not fitted on.
        y : array-like of shape (rows,)
            Their labels.
        sample_weight : array-like of shape (rows,), optional
            The weight of each row.

        Examples
        --------
        >>> from scratchlab import DecisionTreeClassifier
        >>> model = DecisionTreeClassifier().fit([[1], [2], [2]], [0, 0, 1])
        >>> model.prune([[2]], [0]).get_n_leaves()
        1
        """
        validation_set = self._validate_labelled_rows(X, y, sample_weight)
        self.tree_ = pruning.prune_by_validation_error(self.tree_, *validation_set)
        return self

    def apply(self, X: Matrix) -> Array:
        """Return the index of the node where each row, or its largest fraction, stops.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The rows.

        Examples
        --------
        >>> from scratchlab import DecisionTreeClassifier
        >>> model = DecisionTreeClassifier().fit([[1], [2], [2]], [0, 0, 1])
        >>> model.apply([[1], [2]]).tolist()
        [1, 2]
        """
        batches = self._get_tree().find_terminal_nodes(self._validate_queries(X))
        node_indices = []
        for rows, nodes, fractions in batches:
            row_offsets = np.flatnonzero(np.diff(rows, prepend=-1))
            node_indices.append(nodes[np.lexsort((-fractions, rows))[row_offsets]])
        return np.concatenate(node_indices)

    def decision_path(self, X: Matrix) -> Matrix:
        """Return a sparse (rows, nodes) indicator of the path from the root to `apply(X)`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The rows.

        Examples
        --------
        >>> from scratchlab import DecisionTreeClassifier
        >>> model = DecisionTreeClassifier().fit([[1], [2], [2]], [0, 0, 1])
        >>> model.decision_path([[2]]).toarray()
        array([[1, 0, 1]])
        """
        return self._get_tree().build_path_matrix(self.apply(X))

    def get_depth(self) -> int:
        """Return the number of splits on the longest path from the root to a leaf.

        Examples
        --------
        >>> from scratchlab import DecisionTreeClassifier
        >>> model = DecisionTreeClassifier().fit([[1], [2], [2]], [0, 0, 1])
        >>> model.get_depth()
        1
        """
        return self._get_tree().max_depth

    def get_n_leaves(self) -> int:
        """Return the number of leaves.

        Examples
        --------
        >>> from scratchlab import DecisionTreeClassifier
        >>> model = DecisionTreeClassifier().fit([[1], [2], [2]], [0, 0, 1])
        >>> model.get_n_leaves()
        2
        """
        return self._get_tree().n_leaves

    @property
    def feature_importances_(self) -> FloatArray:
        """Each feature's fraction of the total impurity decrease."""
        tree = self._get_tree()
        is_split = tree.feature != LEAF
        features, decreases = tree.feature[is_split], tree.impurity_decrease[is_split]
        importances = np.bincount(features, decreases, self.n_features_in_)
        return importances / (importances.sum() or 1.0)

    def nodes(self, feature_names: Sequence[str] | None = None) -> list[export.Node]:
        """Return the nodes in breadth-first order.

        Parameters
        ----------
        feature_names : sequence of str, optional
            A name for each feature. By default, the column names, or else "x0", "x1" and so on.

        Examples
        --------
        >>> from scratchlab import DecisionTreeClassifier
        >>> model = DecisionTreeClassifier().fit([[1], [2], [2]], [0, 0, 1])
        >>> [node.condition for node in model.nodes()]
        ['', '<= 1.5', '> 1.5']
        """
        tree, names = self._get_tree(), FeatureNames(self, feature_names)
        return export.list_nodes(tree, names, self.categories_, self.classes_)

    def rules(self, feature_names: Sequence[str] | None = None) -> str:
        """Return one if-then rule per leaf.

        Parameters
        ----------
        feature_names : sequence of str, optional
            A name for each feature. By default, the column names, or else "x0", "x1" and so on.

        Examples
        --------
        >>> from scratchlab import DecisionTreeClassifier
        >>> model = DecisionTreeClassifier().fit([[1], [2], [2]], [0, 0, 1])
        >>> print(model.rules(["size"]))
        if size <= 1.5 then 0 (1 of 1)
        if size > 1.5 then 0 (1 of 2)
        """
        return export.format_rules(self.nodes(feature_names))

    def candidate_gains(
        self, X: Matrix, y: ArrayLike, node: int = 0, sample_weight: ArrayLike | None = None
    ) -> pd.DataFrame:
        """Return the best split of each feature on the rows of `X` that reach `node`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The training rows reproduce the choices of `fit`.
        y : array-like of shape (rows,)
            Their labels.
        node : int, default=0
            An index into `nodes()`.
        sample_weight : array-like of shape (rows,), optional
            The weight of each row.

        Returns
        -------
        DataFrame
            A row per feature with `gain` and `gain_ratio`, which are NaN if it has no split. If a
            feature has a threshold, `threshold` is the highest value that goes left.

        Examples
        --------
        >>> from scratchlab import DecisionTreeClassifier
        >>> model = DecisionTreeClassifier().fit([[1], [2], [2]], [0, 0, 1])
        >>> model.candidate_gains([[1], [2], [2]], [0, 0, 1]).round(3)
             gain  gain_ratio  threshold
        x0  0.111       0.121        1.5
        """
        X, labels, weights = self._validate_labelled_rows(X, y, sample_weight)
        if not 0 <= node < self.tree_.node_count:
            raise ValueError(f"node must be from 0 to {self.tree_.node_count - 1}, got {node}.")
        rules = self._build_split_rules(self._build_training_set(X, labels, weights))
        weights = weights * candidates.compute_node_fractions(self.tree_, X, node)
        scores = np.full((3, self.n_features_in_), np.nan)
        if weights.any():
            node_set = self._build_training_set(X, labels, weights)
            scores = candidates.score_features(node_set, rules, self.n_jobs)
        thresholds = scores[2].tolist()
        for index in self.ordered_features_:
            if np.isfinite(thresholds[index]):
                thresholds[index] = self.categories_[index][int(thresholds[index]) - 1]
        names = FeatureNames(self)
        table = pd.DataFrame(
            {"gain": scores[0], "gain_ratio": scores[1], "threshold": thresholds},
            [names[index] for index in range(self.n_features_in_)],
        )
        return table.drop(columns="threshold") if np.isnan(scores[2]).all() else table

    def _compute_terms(self, X: Matrix, feature_names: FeatureNames) -> Terms:
        X = self._validate_queries(X)
        return compute_path_terms(self.tree_, X, feature_names, self.categories_)

    def export_state(self) -> State:
        state = super().export_state()
        tree = state.pop("tree_")
        return state | {"tree": {field.name: getattr(tree, field.name) for field in fields(tree)}}

    def import_state(self, state: State) -> Self:
        state = dict(state)
        self.tree_ = Tree(**state.pop("tree"))
        return super().import_state(state)

    @abstractmethod
    def _build_split_rules(self, training_set: TrainingSet) -> SplitRules:
        """Return the splits that this algorithm considers."""

    def _prune_tree(self, tree: Tree) -> Tree:
        return tree

    def _can_share_growth(self, parameter: str) -> bool:
        return parameter in self.shared_parameters

    def _resolve_size_limits(self, total_size: float) -> tuple[int, int]:
        """Return `min_samples_split` and `min_samples_leaf`, with fractions of `total_size`."""
        min_split, min_leaf = (
            int(limit) if isinstance(limit, Integral) else math.ceil(limit * total_size)
            for limit in (self.min_samples_split, self.min_samples_leaf)
        )
        return max(min_split, 2 * min_leaf), min_leaf

    def _validate_training_set(
        self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> TrainingSet:
        self._validate_params()
        if hasattr(self, "tree_"):  # a failed fit must not leave old splits on new features
            del self.tree_
        X, labels = self._encode_training_rows(X, y)
        return self._build_training_set(X, labels, self._compute_weights(labels, sample_weight))

    def _validate_labelled_rows(
        self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> tuple[Matrix, Array, FloatArray]:
        """Return rows, class indices and weights. A row of an unknown class has weight 0."""
        self._get_tree()
        X = self._validate_queries(X)
        indices = {label: index for index, label in enumerate(self.classes_.tolist())}
        y = inputs.validate_labels(self, X, y)
        labels = np.array([indices.get(label, -1) for label in y.tolist()])
        if (labels < 0).all():
            raise ValueError(f"y has none of the tree's classes, {self.classes_.tolist()}.")
        weights = compute_sample_weights(sample_weight, self.classes_, labels) * (labels >= 0)
        labels = np.maximum(labels, 0)
        return X, labels, self._compute_weights(labels, weights)

    def _get_tree(self) -> Tree:
        self._check_fitted()
        return self.tree_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "tree_")
