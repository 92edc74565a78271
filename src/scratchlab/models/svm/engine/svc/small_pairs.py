"""SMO on the whole kernel matrix, for pairs of small classes.

Classes are joined into groups of a few hundred rows. The block of a group with itself is computed
once for all its pairs, and one compiled call solves every pair between two groups.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scratchlab.models.svm.engine.kernel.block_copies import copy_block, copy_transposed
from scratchlab.models.svm.engine.kernel.kernel_matrix import KernelMatrix
from scratchlab.models.svm.engine.kernel.row_layouts import GramRows
from scratchlab.models.svm.engine.svc.decomposition import (
    MIN_RELATIVE_TOLERANCE,
    DecompositionSolver,
    SolverSettings,
)
from scratchlab.models.svm.engine.svc.pair_results import PairResults
from scratchlab.models.svm.kernels import Kernel
from scratchlab.models.svm.one_vs_one import get_coefficient_row, get_pair_index
from scratchlab.models.svm.smo import (
    compute_bounds,
    compute_dual_objective,
    compute_intercept,
    run_smo,
)
from scratchlab.runtime.arrays import FloatArray, IndexArray
from scratchlab.runtime.jit import jit

MAX_GROUP_ROW_COUNT = 768


class ClassGroup(NamedTuple):
    classes: list[int]
    rows: IndexArray  # class by class


class SmallPairSolver:
    """The pairs of those classes that have at most `max_class_size` rows."""

    def __init__(
        self,
        matrix: KernelMatrix,
        class_rows: list[IndexArray],
        costs: FloatArray,
        settings: SolverSettings,
        results: PairResults,
    ) -> None:
        self.matrix, self.costs, self.settings, self.results = matrix, costs, settings, results
        capacity = settings.compute_block_capacity(matrix.dtype.itemsize)
        self.max_class_size = min(MAX_GROUP_ROW_COUNT, capacity // 3)
        self.spans = np.zeros((len(class_rows), 2), np.intp)  # each class's range in its group
        self.class_sizes = np.array([len(rows) for rows in class_rows])
        members: list[list[int]] = []
        row_count = self.max_class_size
        for code, rows in enumerate(class_rows):
            if 0 < len(rows) <= self.max_class_size:
                if row_count + len(rows) > self.max_class_size:
                    members.append([])
                    row_count = 0
                members[-1].append(code)
                self.spans[code] = row_count, (row_count := row_count + len(rows))
        self.groups = [
            ClassGroup(codes, np.concatenate([class_rows[code] for code in codes]))
            for codes in members
        ]
        self.cached_block_count = (capacity // self.max_class_size) ** 2

    def list_tasks(self) -> list[Callable[[], None]]:
        """Return independent tasks that together store the solution of every pair."""
        load_own_block = lru_cache(self.cached_block_count)(self._compute_own_block)
        return [
            partial(self._solve_groups, first, second, load_own_block)
            for first, second in combinations_with_replacement(range(len(self.groups)), 2)
            if first < second or len(self.groups[first].classes) > 1
        ]

    def _compute_own_block(self, group: int) -> NDArray[Any]:
        rows = self.groups[group].rows
        block = np.empty((len(rows), len(rows)), self.matrix.dtype)
        self.matrix.fill_block(block, rows)
        return block

    def _solve_groups(self, first: int, second: int, load_own_block: Callable[[int], Any]) -> None:
        (first_classes, first_rows), (second_classes, second_rows) = (
            self.groups[first],
            self.groups[second],
        )
        pairs = np.array([(a, b) for a in first_classes for b in second_classes if a < b])
        own_blocks = load_own_block(first), load_own_block(second)
        cross_block = own_blocks[0]
        if first < second:
            cross_block = self.matrix.compute_block(first_rows, second_rows)
        size = self.class_sizes[pairs].sum(axis=1).max()
        block = np.empty((size, size), self.matrix.dtype)
        rows, vectors = np.empty(size, np.intp), np.empty((5, size))
        inputs = self.spans, first_rows, second_rows, *own_blocks, cross_block, self.costs
        limits = max(self.settings.tol, MIN_RELATIVE_TOLERANCE), self.settings.max_iter
        while len(pairs):
            outputs = block, rows, vectors, self.results.coefficients, self.results.summaries
            index, size, step_count = _solve_pairs(pairs, *inputs, *limits, *outputs)
            if index < len(pairs):  # SMO is slow on this pair, so continue with shrinking
                signs, beta, residuals = vectors[:3, :size]
                matrix = KernelMatrix(GramRows(block), Kernel(), 1)
                problem = matrix, np.arange(size), signs, self.costs[rows[:size]], self.settings
                solution = DecompositionSolver(*problem).resume(beta, residuals, step_count)
                a, b = pairs[index]
                self.results.store_solution(a, b, rows[:size], signs, solution)
            pairs = pairs[index + 1 :]


@jit(_nrt=False)
def _solve_pairs(
    pairs: IndexArray,
    spans: IndexArray,
    first_rows: IndexArray,
    second_rows: IndexArray,
    first_block: Any,
    second_block: Any,
    cross_block: Any,
    costs: FloatArray,
    tol: float,
    max_iter: int,
    block: Any,
    rows: IndexArray,
    vectors: FloatArray,
    coefficients: FloatArray,
    summaries: FloatArray,
) -> tuple[int, int, int]:
    """Store solutions up to the first pair that needs many steps. Return its index, size, steps."""
    origin = np.intp(0)
    for index in range(len(pairs)):
        a, b = pairs[index, 0], pairs[index, 1]
        a_start, b_start = spans[a, 0], spans[b, 0]
        a_size, b_size = spans[a, 1] - a_start, spans[b, 1] - b_start
        size = a_size + b_size
        copy_block(first_block, a_start, a_start, a_size, a_size, block, origin, origin)
        copy_block(second_block, b_start, b_start, b_size, b_size, block, a_size, a_size)
        copy_block(cross_block, a_start, b_start, a_size, b_size, block, origin, a_size)
        copy_transposed(cross_block, a_start, b_start, a_size, b_size, block, a_size, origin)

        signs, beta, residuals = vectors[0][:size], vectors[1][:size], vectors[2][:size]
        lower, upper = vectors[3][:size], vectors[4][:size]
        for i in range(size):
            rows[i] = first_rows[a_start + i] if i < a_size else second_rows[b_start + i - a_size]
            beta[i], signs[i] = 0.0, 1.0 if i < a_size else -1.0
            residuals[i] = signs[i]
            lower[i], upper[i] = compute_bounds(signs[i], costs[rows[i]])
        step_limit = 3 * size + 300
        step_limit = max_iter if 0 <= max_iter < step_limit else step_limit
        step_count = run_smo(block, beta, residuals, lower, upper, tol, step_limit)
        objective = compute_dual_objective(beta, signs, residuals)
        if step_count == step_limit or not abs(objective) < np.inf:
            return index, size, step_count

        for i in range(size):
            row = get_coefficient_row(a, b) if i < a_size else get_coefficient_row(b, a)
            coefficients[row, rows[i]] = beta[i]
        summary = summaries[get_pair_index(a, b, len(spans))]
        summary[0] = compute_intercept(beta, residuals, lower, upper)[0]
        summary[1], summary[2] = objective, step_count
    return len(pairs), 0, 0
