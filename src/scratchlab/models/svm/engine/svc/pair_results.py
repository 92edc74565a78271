"""The solutions of all pairs of classes, in arrays that threads fill independently."""

import numpy as np

from scratchlab.models.svm.engine.svc.decomposition import Solution
from scratchlab.models.svm.one_vs_one import get_coefficient_row, get_pair_index
from scratchlab.runtime.arrays import FloatArray, IndexArray


class PairResults:
    """`coefficients` is `dual_coef_` with a column for every training row."""

    def __init__(self, class_count: int, row_count: int) -> None:
        self.class_count = class_count
        self.coefficients = np.zeros((class_count - 1, row_count))
        # The intercept, dual objective and step count of each pair.
        self.summaries = np.zeros((class_count * (class_count - 1) // 2, 3))
        self.has_converged = True

    def store_solution(
        self, first: int, second: int, rows: IndexArray, signs: FloatArray, solution: Solution
    ) -> None:
        """Store the `solution` for the classes `first` and `second`, on the training `rows`."""
        targets = get_coefficient_row(first, second), get_coefficient_row(second, first)
        self.coefficients[np.where(signs > 0, *targets), rows] = solution.beta
        summary = solution.intercept, solution.objective, solution.step_count
        self.summaries[get_pair_index(first, second, self.class_count)] = summary
        if not solution.has_converged:
            self.has_converged = False
