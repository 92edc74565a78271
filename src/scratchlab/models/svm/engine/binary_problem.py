"""One class against the rest, and the variables that the solvers update."""

from typing import NamedTuple

from scratchlab.models.linear.engine.design_matrix import DesignMatrix
from scratchlab.runtime.arrays import FloatArray


class BinaryProblem(NamedTuple):
    """The solvers update `theta` and `alpha` in place, so that one can continue another's work."""

    design: DesignMatrix
    signs: FloatArray  # (rows,): +1 on the class, else -1
    costs: FloatArray  # (rows,): C times the sample weights
    is_hinge: bool
    tol: float
    theta: FloatArray  # (columns + 1,): the weights, then the intercept
    alpha: FloatArray  # (rows,): the dual's multipliers

    @property
    def precision(self) -> float:
        """The fraction of the objective by which a converged solution may miss the optimum."""
        return max(self.tol**2, 1e-13)
