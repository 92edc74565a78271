"""What the random forest and AdaBoost share: CART trees in compact form, and `estimators_`."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import check_random_state

from scratchlab.models.tree.cart import MAX_SEED, DecisionTreeClassifier
from scratchlab.models.tree.engine import compact_trees
from scratchlab.models.tree.engine.compact_traversal import CompactTrees
from scratchlab.models.tree.table_classifier import TableClassifier
from scratchlab.runtime.arrays import Matrix
from scratchlab.runtime.state import State

# The fitted attributes that describe the input, which each tree shares with the ensemble.
INPUT_ATTRIBUTES = (
    *("classes_", "n_classes_", "n_outputs_", "n_features_in_", "feature_names_in_"),
    *("categories_", "is_categorical_", "ordered_features_"),
)


class TreeEnsemble(TableClassifier, ABC):
    """Stores all trees in one set of arrays, and builds `estimators_` from them on first use."""

    shared_parameters = ("n_estimators",)
    _estimators: list[Any] | None

    @property
    def estimators_(self) -> list[Any]:
        """The fitted classifiers. If the list or a tree in it changes, the predictions follow."""
        self._check_fitted()
        if self._estimators is None:
            self._estimators = [self._expand_tree(index) for index in range(len(self._seeds))]
            self._expanded_trees = [estimator.tree_ for estimator in self._estimators]
        return self._estimators

    @estimators_.setter
    def estimators_(self, estimators: list[Any]) -> None:
        self._estimators = estimators

    def export_state(self) -> State:
        state = super().export_state()
        del state["estimator_"]
        return state | {"trees": self._get_trees()._asdict(), "seeds": np.array(self._seeds)}

    def import_state(self, state: State) -> Self:
        state = dict(state)
        self._set_trees(CompactTrees(**state.pop("trees")), state.pop("seeds").tolist())
        self.estimator_ = self._build_template()
        return super().import_state(state)

    @abstractmethod
    def _build_template(self) -> Any:
        """Return an unfitted classifier with the parameters of the ensemble's members."""

    def _draw_seeds(self) -> list[int]:
        """Return a seed per member. A smaller `n_estimators` gives a prefix of the same list."""
        generator = check_random_state(self.random_state)
        return generator.randint(MAX_SEED, size=self.n_estimators).tolist()

    def _fit_largest(self, sizes: Sequence[Any], X: Matrix, y: ArrayLike) -> Self:
        """Return a fitted copy whose `n_estimators` is the largest of `sizes`."""
        model = clone(self)
        for size in sizes:
            model.set_params(n_estimators=size)._validate_params()
        return model.set_params(n_estimators=max(sizes)).fit(X, y)

    def _set_trees(self, trees: CompactTrees, seeds: list[int]) -> None:
        self._trees, self._seeds, self._estimators, self._expanded_trees = trees, seeds, None, []

    def _get_trees(self) -> CompactTrees:
        self._check_fitted()
        if self._estimators is not None:
            trees = [estimator.tree_ for estimator in self._estimators]
            if trees != self._expanded_trees:
                parts = [compact_trees.compress_tree(tree) for tree in trees]
                self._trees, self._expanded_trees = compact_trees.concatenate_trees(parts), trees
                self._seeds = [estimator.random_state for estimator in self._estimators]
        return self._trees

    def _expand_tree(self, index: int) -> DecisionTreeClassifier:
        estimator = copy.copy(self.estimator_)
        shared = {name: value for name, value in vars(self).items() if name in INPUT_ATTRIBUTES}
        vars(estimator).update(shared, random_state=self._seeds[index])
        estimator.max_features_ = estimator._resolve_max_features(self.n_features_in_)
        tree = compact_trees.select_tree(self._trees, index)
        estimator.tree_ = estimator._expand_tree(tree, self.n_classes_)
        return estimator

    def _treats_unknown_as_missing(self) -> bool:
        return self.categorical_features is not None  # as in each tree

    def _discard_fit(self) -> None:
        """Mark the model as not fitted, so that a failed fit leaves no trees on other features."""
        for name in ("_seeds", "_trees", "_estimators", "_expanded_trees"):
            self.__dict__.pop(name, None)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_seeds")

    def __len__(self) -> int:
        return len(self.estimators_)

    def __bool__(self) -> bool:
        return True  # `__len__` would otherwise decide, and it raises before `fit`

    def __getitem__(self, index: int) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)
