"""The CART trees of AdaBoost's rounds, which share one prepared training set."""

from collections.abc import Callable
from dataclasses import replace

from scratchlab.models.base import compute_sample_weights
from scratchlab.models.tree.cart import MAX_PRESORTED_CLASS_COUNT, DecisionTreeClassifier
from scratchlab.models.tree.engine import compact_trees
from scratchlab.models.tree.engine.compact_traversal import CompactTrees
from scratchlab.models.tree.engine.dtypes import Array
from scratchlab.models.tree.engine.presorted_features import PresortedFeatures
from scratchlab.models.tree.inputs import TrainingSet, as_canonical_format
from scratchlab.runtime.arrays import FloatArray, IndexArray

# On fewer stored values, the Python calls of the breadth-first engine cost more than sorting.
MIN_PRESORTED_SIZE = 200_000


def build_tree_fitter(
    template: DecisionTreeClassifier, data: TrainingSet, classes: Array, n_jobs: int | None
) -> Callable[[FloatArray, int], tuple[CompactTrees, IndexArray]]:
    """Return a function from positive weights and a seed to a tree and its training predictions."""
    rows = compact_trees.as_rows(as_canonical_format(data.X, "csr"))
    is_plain = template.max_features is None and template.class_weight is None
    is_large = data.X.size >= MIN_PRESORTED_SIZE and data.class_count <= MAX_PRESORTED_CLASS_COUNT
    if template.max_depth == 1 and is_plain and is_large:
        # A stump never partitions the sorted features, so one sort serves every round.
        features = PresortedFeatures(as_canonical_format(data.X, "csc"), n_jobs)

        def grow_tree(weights: FloatArray, _seed: int, /) -> CompactTrees:
            tree = template._grow_breadth_first(replace(data, weights=weights), n_jobs, features)
            return compact_trees.compress_tree(tree)
    else:
        grow_tree = template._build_tree_grower(data, n_jobs)

    def fit_tree(weights: FloatArray, seed: int) -> tuple[CompactTrees, IndexArray]:
        if template.class_weight is not None:
            weights = compute_sample_weights(weights, classes, data.labels, template.class_weight)
        tree = grow_tree(weights, seed)
        return tree, compact_trees.predict_classes(tree, rows, n_jobs)

    return fit_tree
