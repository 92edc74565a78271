"""Batch and stochastic gradient descent, which step as if the columns were standardised."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from scratchlab.models.linear.engine.dense_products import jit_simd
from scratchlab.models.linear.engine.objective import Objective, Solution
from scratchlab.models.linear.engine.preconditioners import DiagonalPreconditioner
from scratchlab.models.linear.engine.products import replace_values
from scratchlab.models.linear.losses import apply_row_softmax, take_stochastic_step
from scratchlab.runtime.arrays import FloatArray, IndexArray
from scratchlab.runtime.threads import split_range

MAX_WORK_PER_CALL = 1 << 25  # in weight updates; Ctrl-C takes effect between compiled calls


def run_gradient_descent(
    objective: Objective, theta: FloatArray, tol: float, max_iter: int, max_history_length: int
) -> Solution:
    """Step along the gradient of all rows in each iteration."""
    standardizer = _build_standardizer(objective)
    current = objective.evaluate(theta)
    history, theta_history, learning_rate = [current.value], [theta], 1.0
    while True:
        direction = standardizer.solve(current.gradient)
        converged = current.has_converged(direction, tol)
        if converged or len(history) > max_iter:
            break
        trial, length = objective.search_line(current, learning_rate * direction)
        if not length:
            break
        change = trial.gradient - current.gradient
        if (curvature := np.vdot(trial.theta - current.theta, change)) > 0:  # Barzilai-Borwein
            learning_rate = float(curvature / np.vdot(change, standardizer.solve(change)))
        current = trial
        history.append(current.value)
        if len(theta_history) < max_history_length:
            theta_history.append(current.theta)
    return Solution(current.theta, len(history) - 1, converged, history, theta_history)


def run_sgd(
    objective: Objective, theta: FloatArray, tol: float, max_iter: int, random_state: Any
) -> Solution:
    """Step along the log loss's gradient of each row, in a new random order in each iteration."""
    design, class_indices, sample_weights, *_ = objective.training_set
    standardizer, rng = _build_standardizer(objective), check_random_state(random_state)
    means, densities = standardizer.means[:, 0], np.ones(design.column_count)
    variances = standardizer.diagonal[:, 0] / standardizer.total_curvatures[0]
    if design.is_sparse:  # a step updates only a row's stored columns, so they are not centred
        means, variances = np.zeros_like(means), variances + means**2
        is_stored = replace_values(design.X, np.ones(design.entry_count))
        densities = is_stored.T @ sample_weights / objective.total_weight
    # A column's penalty is divided among the rows that store a value in it.
    penalties = objective.penalty_strength / np.maximum(densities, 1e-300)
    weights = sample_weights * (design.row_count / objective.total_weight)
    column_terms = np.array([means, 1 / variances, penalties])
    arguments = *design.compressed_rows, *column_terms, class_indices, weights
    row_work = (design.entry_count // design.row_count + 16) * (theta.shape[1] + 4)
    blocks = split_range(design.row_count, 1 + MAX_WORK_PER_CALL // row_work)
    current = objective.evaluate(theta)
    history, learning_rate = [current.value], 1 / np.sqrt(1 + design.entry_count)
    while True:
        converged = current.has_converged(standardizer.solve(current.gradient), tol)
        if converged or len(history) > max_iter:
            return Solution(current.theta, len(history) - 1, converged, history)
        theta, order = current.theta.copy(), rng.permutation(design.row_count)
        theta[-1] += means @ theta[:-1]
        for block in blocks:
            _visit_rows(*arguments, order[block], learning_rate, design.fit_intercept, theta)
        theta[-1] -= means @ theta[:-1]
        current = objective.evaluate(theta)
        learning_rate *= 1.1 if current.value < history[-1] else 0.6
        history.append(current.value)


def _build_standardizer(objective: Objective) -> DiagonalPreconditioner:
    objective.evaluate(np.zeros(objective.training_set.theta_shape))  # equal curvature in all rows
    return DiagonalPreconditioner(objective, objective.curvatures[:1], objective.penalty_strength)


@jit_simd
def _visit_rows(
    values: NDArray[Any],
    columns: NDArray[np.uint32] | None,
    row_offsets: NDArray[np.uint64],
    means: FloatArray,
    inverse_variances: FloatArray,
    penalties: FloatArray,
    class_indices: IndexArray,
    sample_weights: FloatArray,
    order: IndexArray,
    learning_rate: float,
    fit_intercept: bool,
    theta: FloatArray,
) -> None:
    """Update `theta` in place, once for each row in `order`."""
    output_count = theta.shape[1]
    outputs = np.empty(output_count)  # one row's scores, then probabilities, then scaled errors
    for row in order:
        start, stop, squared_norm = row_offsets[row], row_offsets[row + 1], 1.0
        for k in range(output_count):
            outputs[k] = theta[-1, k]
        for entry in range(start, stop):
            column = entry - start if columns is None else columns[entry]
            x = values[entry] - means[column]
            squared_norm += inverse_variances[column] * x * x
            for k in range(output_count):
                outputs[k] += x * theta[column, k]
        apply_row_softmax(outputs)
        # The bound prevents an outlier or a row of large weight from overshooting.
        rate = min(learning_rate * sample_weights[row], 4 / squared_norm)
        for k in range(output_count):
            outputs[k] = rate * ((class_indices[row] == k + (output_count == 1)) - outputs[k])
            theta[-1, k] += outputs[k] * fit_intercept
        for entry in range(start, stop):
            column = entry - start if columns is None else columns[entry]
            x = inverse_variances[column] * (values[entry] - means[column])
            shrinkage = 1 / (1 + rate * inverse_variances[column] * penalties[column])
            for k in range(output_count):
                theta[column, k] = take_stochastic_step(theta[column, k], outputs[k], x, shrinkage)
