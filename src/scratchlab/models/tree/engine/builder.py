"""The state of a growing tree: the frontier, the presorted features and the finished levels."""

from collections.abc import Callable

import numpy as np

from scratchlab.models.tree import criteria
from scratchlab.models.tree.engine import dtypes
from scratchlab.models.tree.engine.dtypes import SPLIT, Array, Level, concatenate_records
from scratchlab.models.tree.engine.frontier import Frontier, Partition
from scratchlab.models.tree.engine.multiway_splits import find_multiway_splits
from scratchlab.models.tree.engine.presorted_features import PresortedFeatures, sample_segments
from scratchlab.models.tree.engine.subset_splits import find_subset_splits
from scratchlab.models.tree.engine.threshold_splits import find_threshold_splits
from scratchlab.models.tree.inputs import TrainingSet, as_canonical_format
from scratchlab.models.tree.structure import LEAF, MISSING_POLICIES, Tree

# With more features than this, they are shuffled once per tree and not once per level.
MAX_RESHUFFLED_FEATURE_COUNT = 1024
_POLICY_NAMES = {policy: name for name, policy in MISSING_POLICIES.items()}


class TreeBuilder:
    """Builds one tree a level at a time, so that depth needs no recursion."""

    def __init__(
        self,
        data: TrainingSet,
        rules: criteria.SplitRules,
        n_jobs: int | None,
        features: PresortedFeatures | None = None,
    ) -> None:
        self.data, self.rules, self.depth = data, rules, 0
        self.frontier = Frontier(data.labels, data.weights, data.class_count, rules)
        self.features = features or PresortedFeatures(as_canonical_format(data.X, "csc"), n_jobs)
        self.root_weight = self.frontier.nodes["weight"][0]
        self.kinds = np.where(data.category_counts, rules.categorical_split, rules.numeric_split)
        self.distinct_kinds: list[int] = np.bincount(self.kinds).nonzero()[0].tolist()
        self.feature_ranks = np.empty(0, np.int64)
        self.pending_partition: Partition | None = None
        # One array per level.
        self.nodes, self.class_weights = [self.frontier.nodes], [self.frontier.class_weights]
        self.splits: list[Array] = []
        self.references = [np.empty(0, dtypes.VALUE_REFERENCE)]

    def find_candidates(self, sampling: tuple[int, np.random.RandomState] | None = None) -> Array:
        """Return a SPLIT per splittable node and feature, except some that cannot be selected.

        With `sampling`, the sample size doubles for each node at which it yields no candidate.
        """
        if self.pending_partition:
            self.features.apply_partition(self.pending_partition)
            self.pending_partition = None
        if not sampling:
            return self._search_blocks(lambda segments: segments)
        (sample_size, generator), feature_count = sampling, len(self.kinds)
        # Each node takes a cyclic range of the shuffled features, from a random offset.
        if len(self.feature_ranks) <= MAX_RESHUFFLED_FEATURE_COUNT:
            self.feature_ranks = generator.permutation(feature_count)
        is_pending = self.frontier.nodes["is_splittable"].copy()
        ranks, offsets = self.feature_ranks, generator.randint(feature_count, size=len(is_pending))

        def draw_sample(segments: Array) -> Array:
            sample = np.empty_like(segments)
            count = sample_segments(segments, ranks, offsets, is_pending, sample_size, sample)
            return sample[:count]

        candidates = []
        while True:
            candidates.append(self._search_blocks(draw_sample))
            is_pending[candidates[-1]["node"]] = False
            if sample_size >= feature_count or not is_pending.any():
                return concatenate_records(candidates)
            sample_size *= 2

    def _search_blocks(self, filter_segments: Callable[[Array], Array]) -> Array:
        frontier = self.frontier
        level = Level(self.features.entries, frontier.cases, frontier.nodes, frontier.local_weights)

        def search_block(block: int) -> Array:
            segments = subset = filter_segments(self.features.segments[block])
            splits, count = np.empty(len(segments), SPLIT), 0
            for kind in self.distinct_kinds:
                if len(self.distinct_kinds) > 1:
                    subset = segments.compress(self.kinds[segments["feature"]] == kind)
                count += self._search_segments(kind, subset, level, splits[count:])
            return splits[:count]

        return concatenate_records(self.features.map_blocks(search_block) or [np.empty(0, SPLIT)])

    def _search_segments(self, kind: int, segments: Array, level: Level, splits: Array) -> int:
        width = max(self.data.class_count, 3)
        if kind == criteria.THRESHOLD:
            return find_threshold_splits(segments, level, self.rules, np.empty((4, width)), splits)
        if kind == criteria.MULTIWAY:
            scratch = np.empty((5, max(width, len(level.cases) + 1)))
            return find_multiway_splits(segments, level, self.rules, scratch, splits)
        count = self.data.category_counts[segments["feature"]].max(initial=0) + 1
        scratch, buffer = np.empty((count + 3, width)), np.empty(count, dtypes.CATEGORY)
        return find_subset_splits(segments, level, self.rules, scratch, buffer, splits)

    def apply_splits(self, splits: Array) -> None:
        """Replace the frontier by its children. The features are partitioned only when needed."""
        self.pending_partition, references = self.frontier.advance(splits, self.features.entries)
        self.depth += 1
        self.splits.append(splits)
        self.references.append(references)
        self.nodes.append(self.frontier.nodes)
        self.class_weights.append(self.frontier.class_weights)

    def build_tree(self) -> Tree:
        """Look up the values of all splits, and return the tree that ends at the frontier."""
        del self.features, self.pending_partition  # lowers the peak memory
        splits = concatenate_records([*self.splits, np.zeros(len(self.frontier.nodes), SPLIT)])
        nodes, references = concatenate_records(self.nodes), concatenate_records(self.references)
        value_nodes = np.arange(len(splits)).repeat(splits["value_count"])
        rows, values = references["row"], np.zeros(len(references))
        if len(rows):
            cells = self.data.X[np.maximum(rows, 0), splits["feature"][value_nodes]]
            np.copyto(values, np.ravel(cells), where=rows != dtypes.ZERO_ROW)

        is_bound = splits["kind"][value_nodes] == criteria.THRESHOLD
        threshold, (lower, upper) = np.full(len(splits), np.nan), values[is_bound].reshape(-1, 2).T
        threshold[value_nodes[is_bound][::2]] = criteria.compute_thresholds(lower, upper)
        is_listed, is_split = ~is_bound & ~np.isnan(values), splits["branch_count"] > 0
        return Tree(
            child_offsets=np.concatenate([[1], splits["branch_count"]]).cumsum(),
            feature=np.where(is_split, splits["feature"], np.int64(LEAF)),
            threshold=threshold,
            missing_branch=np.where(is_split, splits["missing_branch"], criteria.NO_BRANCH),
            value_offsets=value_nodes[is_listed].searchsorted(np.arange(len(splits) + 1)),
            split_values=values[is_listed],
            value_branch=references["branch"][is_listed],
            gain=splits["gain"].copy(),
            class_weights=np.vstack(self.class_weights),
            weighted_n_node_samples=nodes["weight"].copy(),
            n_node_samples=nodes["stop"] - nodes["start"],
            criterion="entropy" if self.rules.use_entropy else "gini",
            missing_policy=_POLICY_NAMES[self.rules.missing_policy],
        )
