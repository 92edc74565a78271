"""The memory and threads with which the trees of each boosting iteration are grown."""

import math
from itertools import chain
from typing import Any

import numpy as np

from scratchlab.models.ensemble.boosting import grower, losses
from scratchlab.models.ensemble.boosting.binning import BIN_COUNT, BinnedColumn
from scratchlab.models.ensemble.boosting.engine import panels, task_queue
from scratchlab.models.ensemble.boosting.engine.fixed_point import select_scale
from scratchlab.models.ensemble.boosting.engine.histograms import ROWS_PER_TILE
from scratchlab.models.ensemble.boosting.engine.row_passes import count_row_tasks
from scratchlab.models.ensemble.boosting.engine.split_search import LANE_COUNT
from scratchlab.models.ensemble.boosting.engine.workspace import (
    NODE,
    NONE,
    SPLIT,
    STATE,
    ColumnRules,
    Rows,
    Rules,
    Scratch,
    Workspace,
)
from scratchlab.models.ensemble.boosting.structure import CATEGORY_BYTES, Trees
from scratchlab.runtime.threads import (
    get_thread_count,
    parallel_map,
    raise_if_cancelled,
    split_range,
)

# Work is counted in additions to a histogram, of about a nanosecond each.
MIN_PARALLEL_WORK = 400_000  # per iteration
MAX_WORK_PER_CALL = 50_000_000  # Ctrl-C takes effect between compiled calls
WORK_PER_CELL = 2  # to search one node
SCORES_PER_LOSS_TASK = 1 << 16
MAX_SLOT_COUNT = 256
MIN_SLOT_BYTES = 48 << 20  # for all threads' stored histograms


class TreeBuilder:
    """Grows trees on `columns`, and keeps `rows.scores` up to date.

    Each thread takes the next tree of the iteration. When none is left, it joins the others' trees.
    The per-feature arrays of the rules are converted to the order of the columns.
    """

    def __init__(
        self,
        columns: list[BinnedColumn],
        rows: Rows,
        rules: Rules,
        column_rules: ColumnRules | None,
        seed: int,
        n_jobs: int | None,
    ) -> None:
        self.rows, self.seed = rows, seed
        output_count, row_count = rows.scores.shape
        columns = panels.order_columns(columns, row_count)
        entry_count = sum(len(column.bins) for column in columns)
        cell_count = sum(len(column.thresholds) + 2 for column in columns)
        search_work = WORK_PER_CELL * cell_count * min(rules.max_leaf_count, 31)
        is_parallel = output_count * (2 * entry_count + search_work) >= MIN_PARALLEL_WORK
        self.thread_count = get_thread_count(n_jobs) if is_parallel else 1
        workspace_count = min(self.thread_count, output_count)
        self.panels = panels.build_panels(columns, row_count, self.thread_count)
        self.thresholds = np.concatenate(
            [np.concatenate([[np.nan], column.thresholds, [np.inf]]) for column in columns]
        )  # the upper bound of each cell's bin
        del columns

        features = self.panels.features
        if column_rules is not None:
            groups = column_rules.interaction_groups.take(features, axis=1) & (features >= 0)
            column_rules = column_rules._replace(interaction_groups=groups)
        self.column_rules = column_rules
        self.rules = rules._replace(
            monotonic_signs=rules.monotonic_signs[features],
            min_stored_row_count=row_count * cell_count // max(entry_count, 1),
        )
        slot_count = max(MIN_SLOT_BYTES, entry_count) // workspace_count // (16 * cell_count)
        slot_count = min(max(slot_count, 1), rules.max_leaf_count, MAX_SLOT_COUNT)
        self.workspaces = [self._allocate_workspace(slot_count) for _ in range(workspace_count)]
        panel_cell_count = np.diff(self.panels.cell_offsets[self.panels.column_offsets]).max()
        self.scratches = [_allocate_scratch(panel_cell_count) for _ in range(self.thread_count)]
        task_work = (entry_count + 2 * WORK_PER_CELL * cell_count) / len(self.panels.column_offsets)
        self.max_task_count = math.ceil(MAX_WORK_PER_CALL / max(task_work, row_count, 1000))

        block_size = max(256, SCORES_PER_LOSS_TASK // output_count)
        self.loss_blocks = [
            (slice(first + block.start, first + block.stop), is_validation)
            for is_validation, (first, stop) in enumerate(
                [(0, rows.training_count), (rows.training_count, row_count)]
            )
            for block in split_range(stop - first, block_size)
        ]
        self.loss_thread_count = self.thread_count if row_count > block_size else 1
        self.training_loss = math.nan

    def compute_losses(self) -> tuple[float, float]:
        """Return the weighted sums of the training and validation losses at the current scores."""
        rows, sums = self.rows, [0.0, 0.0]

        def compute_block_loss(task: tuple[slice, int]) -> float:
            block = task[0]
            arrays = rows.outputs[block], rows.weights[block], rows.log_normalizers[block]
            totals = np.empty(block.stop - block.start)
            return losses.compute_log_loss(rows.scores, block.start, *arrays, totals)

        block_losses = parallel_map(compute_block_loss, self.loss_blocks, self.loss_thread_count)
        for (_, is_validation), loss in zip(self.loss_blocks, block_losses, strict=True):
            sums[is_validation] += loss
        self.training_loss = sums[0]
        return sums[0], sums[1]

    def grow_trees(self, iteration: int) -> list[tuple[bytes, ...]]:
        """Add one tree per output to the scores, after `compute_losses`. Return their records."""
        output_count, row_count = self.rows.scores.shape
        # No row's |gradient| or hessian exceeds its loss or its weight, whose mean is 1.
        count = self.rows.training_count
        scale = select_scale(min(self.training_loss + 1e-9 * count, 1.001 * count), count)
        row_task_count = count_row_tasks(row_count)
        records: list[Any] = [None] * output_count
        pending_outputs = iter(range(len(self.workspaces), output_count))  # shared by the threads

        def start_tree(tree: Workspace, output: int) -> None:
            tree.state["output"] = output
            tree.state["seed"] = hash((self.seed, iteration, output)) & 0xFFFFFFFF
            task_queue.publish_tasks(tree.queue, grower.DERIVATIVES, row_task_count)

        def finish_tree(tree: Workspace, scratch: Scratch) -> None:
            arguments = self.panels, self.rows, self.rules, scale, self.column_rules
            while not grower.grow_tree(tree, scratch, *arguments, self.max_task_count):
                raise_if_cancelled()

        def run_thread(thread: int) -> None:
            scratch = self.scratches[thread]
            if thread < len(self.workspaces):
                tree = self.workspaces[thread]
                arrays = tree.nodes, tree.splits, tree.left_categories
                for output in chain([thread], pending_outputs):
                    if output != thread:
                        start_tree(tree, output)
                    finish_tree(tree, scratch)
                    node_count = tree.state["node_count"][0]
                    records[output] = [array[:node_count].tobytes() for array in arrays]
                    raise_if_cancelled()
            for offset in range(1, len(self.workspaces) + (thread >= len(self.workspaces))):
                finish_tree(self.workspaces[(thread + offset) % len(self.workspaces)], scratch)

        for output, tree in enumerate(self.workspaces):
            start_tree(tree, output)
        parallel_map(run_thread, range(self.thread_count), self.thread_count)
        return records

    def convert_records(self, records: list[tuple[bytes, ...]]) -> Trees:
        """Return the trees of `grow_trees` in terms of the original features and values."""
        node_bytes, split_bytes, category_bytes = (
            [record[part] for record in records] for part in range(3)
        )
        nodes = np.frombuffer(b"".join(node_bytes), NODE)
        splits = np.frombuffer(b"".join(split_bytes), SPLIT)
        is_split = nodes["left_child"] != NONE
        columns = np.where(is_split, splits["column"], 0)
        is_categorical = is_split & self.panels.is_categorical[columns]
        cells = self.panels.cell_offsets[columns] + splits["last_left_bin"]
        left_categories = np.frombuffer(b"".join(category_bytes), np.uint8)
        return Trees(
            node_counts=np.array([len(tree) for tree in node_bytes], np.intp) // NODE.itemsize,
            left_child=nodes["left_child"].astype(np.int32),
            feature=np.where(is_split, self.panels.features[columns], NONE).astype(np.int32),
            threshold=self.thresholds[cells * (is_split & ~is_categorical)],
            missing_goes_left=splits["missing_goes_left"] & is_split,
            left_categories=left_categories.reshape(-1, CATEGORY_BYTES)[is_categorical.nonzero()],
            value=self.rules.learning_rate * nodes["value"],
            gain=np.where(is_split, splits["gain"], 0.0).astype(np.float32),
            row_count=nodes["row_count"].astype(np.uint32),
        )

    def _allocate_workspace(self, slot_count: int) -> Workspace:
        node_count, row_count = 2 * self.rules.max_leaf_count - 1, len(self.rows.weights)
        panel_count = len(self.panels.column_offsets) - 1
        category_bytes = CATEGORY_BYTES if self.panels.is_categorical.any() else 0
        return Workspace(
            queue=np.zeros(task_queue.QUEUE_SIZE, np.int64),
            state=np.zeros(1, STATE),
            nodes=np.zeros(node_count, NODE),
            splits=np.zeros(node_count, SPLIT),
            left_categories=np.zeros((node_count, category_bytes), np.uint8),
            open_leaves=np.zeros(self.rules.max_leaf_count, np.int64),
            children=np.zeros(2, np.int64),
            is_searched=np.zeros(2, bool),
            is_allowed=np.array([self.panels.features >= 0] * 2),
            candidates=np.zeros((2, panel_count), SPLIT),
            candidate_categories=np.zeros((2, panel_count, category_bytes), np.uint8),
            rows=np.empty((2, row_count), np.uint32),
            pairs=np.empty(2 * self.rows.training_count, np.int64),
            totals=np.zeros(2, np.int64),
            histograms=np.empty(
                (slot_count, 2 * self.panels.cell_offsets[-1] + LANE_COUNT), np.int64
            ),
            slot_owners=np.zeros(slot_count, np.int64),
            goes_left=np.zeros(BIN_COUNT, np.uint8),
            sparse_bins=np.empty(row_count, np.uint8),
        )


def _allocate_scratch(cell_count: int) -> Scratch:
    return Scratch(
        tile_words=np.empty(ROWS_PER_TILE * panels.MAX_WORDS_PER_PANEL, np.uint32),
        tile_pairs=np.empty(2 * ROWS_PER_TILE, np.int64),
        bin_pairs=np.empty(2 * cell_count, np.int64),
        histogram=np.empty(2 * cell_count + LANE_COUNT, np.int64),
        scores=np.empty(BIN_COUNT),
        keys=np.empty(BIN_COUNT),
        categories=np.zeros((2, BIN_COUNT), np.int64),
        category_sums=np.empty((2, BIN_COUNT), np.int64),
    )
