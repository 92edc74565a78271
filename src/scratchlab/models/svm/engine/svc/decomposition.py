"""SMO for two-class problems whose kernel matrix is too large to compute.

Each round runs SMO on a working set, with the other coefficients fixed, and then updates the
residuals of the other active rows. Rows enter in random batches of growing size, so that the
decision function is always a good estimate, and rows far from its margin can be deactivated
("shrinking"). The solver stops only when every row, active or not, meets the optimality condition.
"""

from math import isfinite, isqrt, sqrt
from typing import NamedTuple

import numpy as np

from scratchlab.models.svm.engine.kernel.kernel_matrix import KernelCache, KernelMatrix
from scratchlab.models.svm.engine.kernel.vector_math import MAX_PACKED_INDEX
from scratchlab.models.svm.engine.svc.newton_steps import take_newton_steps
from scratchlab.models.svm.engine.svc.working_set import (
    compute_violations,
    select_working_set,
    split_into_batches,
)
from scratchlab.models.svm.smo import (
    compute_bounds,
    compute_dual_objective,
    compute_intercept,
    run_smo,
)
from scratchlab.runtime.arrays import FloatArray, IndexArray
from scratchlab.runtime.threads import raise_if_cancelled

BATCH_TOLERANCE = 0.3  # until all rows have entered
INNER_TOLERANCE_RATIO = 0.05  # of the gap, while the working set omits active rows
MIN_RELATIVE_TOLERANCE = 1e-11  # `pack_index` changes a residual by 1e-12 of its value
MAX_STEPS_PER_ROW = 2  # in one round
SHRINKING_SLACK_RATIO = 1.1  # of the typical violation
MIN_SHRINKING_FRACTION = 0.2
MIN_SHRINKING_ROW_COUNT = 500  # fewer rows shrink only if SMO is slow to converge on them


class SolverSettings(NamedTuple):
    tol: float
    max_iter: int
    cache_size: float  # in MB
    shrinking: bool
    # The largest norm of a row in the feature space, or infinity if the kernel has no such space.
    max_feature_norm: float

    def compute_block_capacity(self, item_size: int) -> int:
        """Return the largest working set. The cache holds two blocks while it replaces one."""
        entry_count = int(min(self.cache_size, 1e6) * 2**20 / (2 * item_size))
        return min(max(isqrt(entry_count), 4), MAX_PACKED_INDEX + 1)


class Solution(NamedTuple):
    beta: FloatArray
    intercept: float
    objective: float
    step_count: int
    has_converged: bool


class InactiveGroup(NamedTuple):
    """Rows whose residuals are those of an earlier `beta`."""

    rows: IndexArray
    beta: FloatArray
    path_length: float


class DecompositionSolver:
    """The two-class problem on the rows `indices` of `matrix`."""

    def __init__(
        self,
        matrix: KernelMatrix,
        indices: IndexArray,
        signs: FloatArray,
        costs: FloatArray,
        settings: SolverSettings,
    ) -> None:
        self.matrix, self.indices, self.signs, self.settings = matrix, indices, signs, settings
        self.lower, self.upper = compute_bounds(signs, costs)
        self.beta, self.residuals = np.zeros(len(signs)), signs.copy()
        self.active = np.arange(0)
        self.inactive_groups: list[InactiveGroup] = []
        self.cache = KernelCache(matrix, indices)
        self.capacity = settings.compute_block_capacity(matrix.dtype.itemsize)
        self.random = np.random.default_rng(0)
        self.objective, self.step_count = 0.0, 0
        self.path_length = 0.0  # the distance that w = sum_i beta_i phi(x_i) has moved

    def solve(self) -> Solution:
        """Return the optimum, starting from beta = 0."""
        *first_batches, last_batch = split_into_batches(self.signs, self.random)
        for batch in first_batches:
            self._add_rows(batch)
            self._optimize_active_rows(max(BATCH_TOLERANCE, self.settings.tol))
        self._add_rows(last_batch)
        return self._optimize_all_rows()

    def resume(self, beta: FloatArray, residuals: FloatArray, step_count: int) -> Solution:
        """Return the optimum, starting from the result of `run_smo` on all rows."""
        self.beta, self.residuals, self.step_count = beta, residuals, step_count
        self.objective = compute_dual_objective(beta, self.signs, residuals)
        self.active = np.arange(len(beta))
        return self._optimize_all_rows(is_slow=True)

    def _optimize_all_rows(self, is_slow: bool = False) -> Solution:
        while True:
            has_converged = self._optimize_active_rows(self.settings.tol, is_slow)
            intercept, *limits = compute_intercept(*self._gather_state(self.active))
            if not (has_converged and self._reactivate_rows(*limits)):
                return Solution(
                    self.beta, intercept, self.objective, self.step_count, has_converged
                )

    def _optimize_active_rows(self, tol: float, is_slow: bool = False) -> bool:
        """Run rounds until the active rows meet `tol`. Return False if `max_iter` prevents it."""
        while True:
            raise_if_cancelled()
            state = self._gather_state(self.active)
            intercept, lower_limit, upper_limit = compute_intercept(*state)
            gap = lower_limit - upper_limit
            if not isfinite(gap + self.objective):
                raise ValueError("The dual coefficients are not finite. Rescale X or reduce C.")
            inner_tol = max(tol, MIN_RELATIVE_TOLERANCE * max(1, abs(intercept)))
            if gap <= inner_tol or self.step_count == self.settings.max_iter:
                return gap <= inner_tol
            working_set = self.active
            if is_slow or len(self.active) > min(MIN_SHRINKING_ROW_COUNT, self.capacity):
                violations, typical_violation = compute_violations(*state, intercept)
                violations = self._deactivate_rows(violations, typical_violation)
                positions = select_working_set(
                    violations, typical_violation, self.capacity, self.random
                )
                working_set = self.active[positions]
            if len(working_set) < len(self.active):
                inner_tol = max(inner_tol, INNER_TOLERANCE_RATIO * gap)
            is_slow = not self._optimize_working_set(working_set, 0.9 * inner_tol)

    def _optimize_working_set(self, working_set: IndexArray, tol: float) -> bool:
        """Run one round, and return whether SMO reached `tol`."""
        is_selected = np.zeros(len(self.beta), bool)
        is_selected[working_set] = True
        rows, block = self.cache.load_block(is_selected)
        beta, residuals, lower, upper = self._gather_state(rows)
        max_iter = MAX_STEPS_PER_ROW * max(len(rows), 1000)
        if self.settings.max_iter >= 0:
            max_iter = min(max_iter, self.settings.max_iter - self.step_count)
        step_count = run_smo(block, beta, residuals, lower, upper, tol, max_iter)
        self.step_count += step_count
        if step_count == max_iter and self.step_count != self.settings.max_iter:
            take_newton_steps(block, beta, residuals, lower, upper)

        # As a function of the change in beta, D has its usual form with the old residuals as y.
        change, old_residuals = beta - self.beta[rows], self.residuals[rows]
        self.objective += compute_dual_objective(change, old_residuals, residuals)
        self.path_length += sqrt(abs(change @ (old_residuals - residuals)))
        self.beta[rows], self.residuals[rows] = beta, residuals
        self._update_residuals(self.active[~is_selected[self.active]], rows, change)
        return step_count < max_iter

    def _gather_state(
        self, rows: IndexArray
    ) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
        return self.beta[rows], self.residuals[rows], self.lower[rows], self.upper[rows]

    def _update_residuals(self, rows: IndexArray, columns: IndexArray, change: FloatArray) -> None:
        if len(rows) and len(changed := np.flatnonzero(change)):
            indices = self.indices[rows], self.indices[columns[changed]]
            self.residuals[rows] -= self.matrix.multiply(*indices, change[changed])

    def _deactivate_rows(self, violations: FloatArray, typical_violation: float) -> FloatArray:
        """Deactivate the rows with much slack, and return the `violations` of the others."""
        is_kept = violations.max(axis=0) >= -SHRINKING_SLACK_RATIO * typical_violation
        if not self.settings.shrinking or is_kept.mean() > 1 - MIN_SHRINKING_FRACTION:
            return violations
        group = InactiveGroup(self.active[~is_kept], self.beta.copy(), self.path_length)
        self.inactive_groups.append(group)
        self.active = self.active[is_kept]
        return violations.compress(is_kept, axis=1)

    def _add_rows(self, rows: IndexArray) -> None:
        """Activate the new `rows` and all inactive rows."""
        self._activate_rows(rows, np.zeros(len(self.beta)))
        while self.inactive_groups:
            group = self.inactive_groups.pop()
            self._activate_rows(group.rows, group.beta)

    def _activate_rows(self, rows: IndexArray, old_beta: FloatArray) -> None:
        change = self.beta - old_beta
        if np.count_nonzero(change) > np.count_nonzero(self.beta):
            self.residuals[rows], change = self.signs[rows], self.beta
        self._update_residuals(rows, np.arange(len(change)), change)
        self.active = np.concatenate([self.active, rows])

    def _reactivate_rows(self, lower_limit: float, upper_limit: float) -> bool:
        """Activate inactive rows that might violate the limits, and return whether there are any.

        By Cauchy-Schwarz, a residual has changed by at most |phi(x)| times the distance that w has
        moved, so a row with more slack than that needs no update. The latest groups are closest to
        the margin. They come first, so that the large early groups are usually updated only once.
        """
        active_count = len(self.active)
        for index, group in reversed(list(enumerate(self.inactive_groups))):
            beta, residuals, _, upper = self._gather_state(group.rows)
            slack = np.where(beta < upper, lower_limit - residuals, residuals - upper_limit)
            max_change = (self.path_length - group.path_length) * self.settings.max_feature_norm
            is_safe = slack >= max_change
            if is_safe.mean() < 0.2:
                self._activate_rows(self.inactive_groups.pop(index).rows, group.beta)
            elif not is_safe.all():
                self._activate_rows(group.rows[~is_safe], group.beta)
                self.inactive_groups[index] = group._replace(rows=group.rows[is_safe])
            if len(self.active) - active_count > max(len(self.beta) / 10, MIN_SHRINKING_ROW_COUNT):
                break
        return len(self.active) > active_count
