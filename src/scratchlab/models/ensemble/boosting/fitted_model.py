"""What a fitted boosted model does besides predicting: explain, show its trees, save its state."""

from numbers import Integral
from typing import Any, Self, cast

from scratchlab.models.ensemble.boosting.base import ScoreClassifier
from scratchlab.models.ensemble.boosting.export import BoostedTree
from scratchlab.models.ensemble.boosting.structure import Trees
from scratchlab.models.explanation import Terms
from scratchlab.models.single_row import FeatureNames
from scratchlab.models.tree.table_classifier import TableClassifier
from scratchlab.runtime.arrays import FloatArray, Matrix
from scratchlab.runtime.state import State


class BoostedTreesClassifier(ScoreClassifier, TableClassifier):
    """A classifier whose scores are `initial_scores_` plus the values of regression trees."""

    n_jobs: int | None
    _trees: Trees | None = None

    @property
    def n_iter_(self) -> int:
        """The number of iterations that were run."""
        return len(self._get_trees().node_counts) // self.n_trees_per_iteration_

    def get_tree(self, iteration: int, class_index: int = 0) -> BoostedTree:
        """Return one tree, for `plot_tree`, `export_text` or `export_graphviz`.

        Parameters
        ----------
        iteration : int
            From 0 to `n_iter_ - 1`.
        class_index : int, default=0
            The index of the tree's class in `classes_`. Two classes share one tree, with index 0.

        Returns
        -------
        BoostedTree
            Its `nodes()` have a `score`, which already includes the learning rate.

        Examples
        --------
        >>> from scratchlab import HistGradientBoostingClassifier
        >>> model = HistGradientBoostingClassifier(max_iter=2, min_samples_leaf=1)
        >>> model = model.fit([[1], [2], [3], [4]], ["no", "no", "yes", "yes"])
        >>> [(node.condition, node.score) for node in model.get_tree(0).nodes()[1:]]
        [('<= 2.5', -0.2), ('> 2.5 or missing', 0.2)]
        """
        limits = {"iteration": self.n_iter_, "class_index": self.n_trees_per_iteration_}
        for (name, limit), value in zip(limits.items(), (iteration, class_index), strict=True):
            if not (isinstance(value, Integral) and 0 <= int(value) < limit):
                raise ValueError(f"{name} must be an integer from 0 to {limit - 1}, got {value!r}.")
        index = iteration * self.n_trees_per_iteration_ + class_index
        return BoostedTree(self, self._get_trees(), index)

    def export_state(self) -> State:
        trees, state = self._get_trees(), super().export_state()
        return state | {"trees": trees.get_arrays(), "seed": self._seed}

    def import_state(self, state: State) -> Self:
        state = dict(state)
        self._trees, self._seed = Trees(**state.pop("trees")), state.pop("seed")
        return super().import_state(state)

    def _compute_scores(self, X: Matrix) -> FloatArray:
        trees = self._get_trees()
        return trees.compute_scores(self._validate_queries(X), self.initial_scores_, self.n_jobs)

    def _iterate_scores(self, X: Matrix) -> Any:
        trees = self._get_trees()
        return trees.iterate_scores(self._validate_queries(X), self.initial_scores_, self.n_jobs)

    def _compute_terms(self, X: Matrix, feature_names: FeatureNames) -> Terms:
        features, contributions = self._get_trees().compute_contributions(
            self._validate_queries(X), self.n_trees_per_iteration_
        )
        return Terms(
            method="decision_function",
            formula="score = initial score + Σ change of value at each split on the trees' paths",
            constants={"(initial score)": self.initial_scores_},
            features=features,
            contributions=contributions,
        )

    def _treats_unknown_as_missing(self) -> bool:
        return True

    def _get_trees(self) -> Trees:
        self._check_fitted()
        return cast(Trees, self._trees)

    def __sklearn_is_fitted__(self) -> bool:
        return self._trees is not None
