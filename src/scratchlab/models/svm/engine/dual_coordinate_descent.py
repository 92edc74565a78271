"""Coordinate descent on one SVM's dual (Hsieh, Chang, Lin, Keerthi and Sundararajan).

The constraint sum(alpha * signs) = 0 has an augmented Lagrangian with the coefficient `rho`, whose
multiplier is the intercept.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from scratchlab.models.linear.engine.dense_products import jit_simd
from scratchlab.models.svm.engine.binary_problem import BinaryProblem
from scratchlab.models.svm.losses import (
    compute_dual_gradient,
    compute_dual_terms,
    update_multiplier,
)
from scratchlab.runtime.arrays import FloatArray
from scratchlab.runtime.intrinsics import prefetch
from scratchlab.runtime.threads import raise_if_cancelled

# Work is counted in stored values read. Ctrl-C takes effect between compiled calls.
MAX_WORK_PER_CALL = 1 << 25
WORK_PER_VISIT = 32  # the cost of visiting a row, besides reading its values
PREFETCH_ENTRY_COUNT = 256
# A row is inactive once its gradient exceeds this fraction of the last pass's largest violation.
SHRINKING_FRACTION = 0.2
FULL_PASS_INTERVAL = 5  # in visits per row; it limits the time spent on a wrong set of active rows
# Over-relaxation: a fit that needs many passes is ill-conditioned, and gains from longer steps.
RELAXATION_PASS_COUNT, RELAXATION = 20, 1.6

STATE_DTYPE = np.dtype(
    [
        ("position", np.int64),  # in the current pass over order[:pass_size]
        ("pass_size", np.int64),
        ("active_count", np.int64),  # order[:active_count] are the rows of the next pass
        ("visit_count", np.int64),
        ("work", np.int64),
        ("random_state", np.int64),
        ("full_pass_visit_count", np.int64),  # `visit_count` after the last full pass
        ("residual", np.float64),  # sum(alpha * signs)
        ("violation", np.float64),  # the largest projected gradient of the current pass
        ("shrinking_threshold", np.float64),
        ("target_violation", np.float64),  # at which the inactive rows are visited again
    ]
)


class DualCoordinateDescent:
    """A solver that starts from zero, and can pause after any row without changing its result."""

    def __init__(self, problem: BinaryProblem) -> None:
        design, costs = problem.design, problem.costs
        self.row_count, self.converged = design.row_count, False
        self.state = np.zeros(1, STATE_DTYPE)
        self.state["pass_size"] = design.row_count
        self.state["shrinking_threshold"] = self.state["target_violation"] = np.inf
        rho = 0.01 * (design.squared_norms.mean() + 1 / costs.mean()) * design.fit_intercept
        self.arguments = (
            *(self.state, np.arange(design.row_count, dtype=np.uint32)),
            *(problem.theta, problem.alpha, problem.signs),
            *(*design.compressed_rows, design.squared_norms),
            *(*compute_dual_terms(costs, problem.is_hinge), rho, problem.tol),
        )
        # The caller may change the solver after each call, so the first calls are short.
        pass_work = design.entry_count + WORK_PER_VISIT * design.row_count
        self.min_work_per_call = max(2 * pass_work, 1 << 18)

    @property
    def work(self) -> int:
        return int(self.state["work"][0])

    @property
    def iteration_count(self) -> int:
        """The number of visits, in passes over all rows."""
        return -(-int(self.state["visit_count"][0]) // self.row_count)

    def advance(self, max_iter: int) -> bool:
        """Run one compiled call. Return whether the solver is unconverged and below `max_iter`."""
        raise_if_cancelled()
        max_visit_count = min(max_iter * self.row_count, 1 << 62)
        max_work = self.work + min(max(self.min_work_per_call, self.work // 8), MAX_WORK_PER_CALL)
        self.converged = _visit_rows(*self.arguments, max_visit_count, max_work)
        return not self.converged and self.state["visit_count"][0] < max_visit_count


@jit_simd(_nrt=False)
def _visit_rows(
    states: NDArray[np.void],
    order: NDArray[np.uint32],
    theta: FloatArray,
    alpha: FloatArray,
    signs: FloatArray,
    values: NDArray[Any],
    columns: NDArray[np.uint32] | None,
    row_offsets: NDArray[np.uint64],
    squared_norms: FloatArray,
    ridge: FloatArray,
    upper_bound: FloatArray,
    rho: float,
    tol: float,
    max_visit_count: int,
    max_work: int,
) -> bool:
    """Update one multiplier per visit. Return whether all projected gradients are below tol / 2."""
    state, row_count = states[0], len(signs)
    while state["visit_count"] < max_visit_count and state["work"] < max_work:
        # A Fisher-Yates shuffle with a fixed seed runs one row ahead, to prefetch that row.
        position = state["position"]
        for target in range(position + (position > 0), min(position + 2, state["pass_size"])):
            state["random_state"] = (state["random_state"] * 1664525 + 1013904223) & 0xFFFFFFFF
            index = target + ((state["random_state"] * (state["pass_size"] - target)) >> 32)
            row = order[index]
            order[index], order[target] = order[target], row
            if columns is not None:  # the hardware prefetches a long dense row by itself
                first_entry = np.int64(row_offsets[row])
                last_entry = min(np.int64(row_offsets[row + 1]), first_entry + PREFETCH_ENTRY_COUNT)
                for entry in range(first_entry, last_entry, 8):
                    prefetch(values, entry)
                    prefetch(columns, entry)

        row = order[position]
        start, stop = row_offsets[row], row_offsets[row + 1]
        score = theta[-1] + rho * state["residual"]
        for entry in range(start, stop):
            score += values[entry] * theta[entry - start if columns is None else columns[entry]]
        gradient = compute_dual_gradient(signs[row], score, ridge[row], alpha[row])
        is_at_bound = ((alpha[row] == 0) & (gradient > 0)) | (
            (alpha[row] == upper_bound[row]) & (gradient < 0)
        )
        # Shrinking: a row far from leaving its bound is inactive until the next full pass.
        if not (is_at_bound & (abs(gradient) > state["shrinking_threshold"])):
            order[position] = order[state["active_count"]]
            order[state["active_count"]] = row
            state["active_count"] += 1
        if not is_at_bound:
            state["violation"] = max(state["violation"], abs(gradient))
            curvature = squared_norms[row] + rho + ridge[row] + 1e-300
            if state["visit_count"] > RELAXATION_PASS_COUNT * row_count:
                curvature *= 1 / RELAXATION
            new_alpha = update_multiplier(alpha[row], gradient, curvature, upper_bound[row])
            delta = signs[row] * (new_alpha - alpha[row])
            alpha[row] = new_alpha
            state["residual"] += delta
            for entry in range(start, stop):
                theta[entry - start if columns is None else columns[entry]] += delta * values[entry]
        state["position"] += 1
        state["visit_count"] += 1
        state["work"] += np.int64(stop - start) + WORK_PER_VISIT
        if state["position"] < state["pass_size"]:
            continue

        theta[-1] += rho * state["residual"]
        violation = max(state["violation"], abs(rho * state["residual"]))
        if state["pass_size"] == row_count:
            if violation <= tol / 2:
                return True
            state["target_violation"] = max(violation / 30, tol / 4)
            state["full_pass_visit_count"] = state["visit_count"]
        is_pass_full = (violation <= state["target_violation"]) | (state["active_count"] == 0)
        recent_visit_count = state["visit_count"] - state["full_pass_visit_count"]
        is_pass_full |= recent_visit_count > FULL_PASS_INTERVAL * row_count
        state["pass_size"] = row_count if is_pass_full else state["active_count"]
        state["shrinking_threshold"], state["violation"] = SHRINKING_FRACTION * violation, 0.0
        state["position"] = state["active_count"] = 0
    return False
