"""The kernel functions. K(x, z) is the inner product of x and z in a feature space.

Each takes the inner product x . z or the squared distance |x - z|^2, which the engine obtains for
a whole block of rows from one matrix product.
"""

from typing import Any, NamedTuple

from numba.extending import register_jitable
from numpy.typing import NDArray

from scratchlab.models.svm.engine.kernel.vector_math import VECTOR_FLAGS, compute_exp, compute_tanh
from scratchlab.runtime.jit import jit

LINEAR, POLYNOMIAL, RBF, SIGMOID = range(4)
KERNEL_KINDS = {"linear": LINEAR, "poly": POLYNOMIAL, "rbf": RBF, "sigmoid": SIGMOID}

# A formula is plain Python, which Numba compiles into the loops that call it.
jit_formula = register_jitable(forceinline=True, fastmath={"contract"}, _nrt=False)
jit_loop = jit(fastmath=VECTOR_FLAGS, no_cfunc_wrapper=True, _nrt=False)


class Kernel(NamedTuple):
    """A kernel function with its parameters. The linear kernel is x . z itself."""

    kind: int = LINEAR
    gamma: float = 1.0
    coef0: float = 0.0
    degree: int = 1


@jit_formula
def compute_polynomial_kernel(product: float, gamma: float, coef0: float, degree: int) -> float:
    """Return (gamma x . z + coef0)^degree."""
    return (gamma * product + coef0) ** degree


@jit_formula
def compute_rbf_kernel(squared_distance: float, gamma: float) -> float:
    """Return exp(-gamma |x - z|^2)."""
    return compute_exp(-gamma * squared_distance)


@jit_formula
def compute_sigmoid_kernel(product: float, gamma: float, coef0: float) -> float:
    """Return tanh(gamma x . z + coef0)."""
    return compute_tanh(gamma * product + coef0)


@jit_formula
def compute_squared_distance(product: float, squared_norm: float, other_norm: float) -> float:
    """Return |x - z|^2 = |x|^2 + |z|^2 - 2 x . z."""
    return squared_norm + other_norm - (product + product)


def apply_kernel(
    kernel: Kernel, block: NDArray[Any], row_norms: NDArray[Any], column_norms: NDArray[Any]
) -> None:
    """Replace each x_i . z_j in `block` by K(x_i, z_j), given each |x_i|^2 and |z_j|^2."""
    gamma, coef0 = block.dtype.type(kernel.gamma), block.dtype.type(kernel.coef0)
    if kernel.kind == RBF:
        _apply_rbf_kernel(block, row_norms, column_norms, gamma)
    elif kernel.kind == POLYNOMIAL:
        _apply_polynomial_kernel(block.reshape(-1), gamma, coef0, kernel.degree)
    elif kernel.kind == SIGMOID:
        _apply_sigmoid_kernel(block.reshape(-1), gamma, coef0)


@jit_loop
def _apply_rbf_kernel(block: Any, row_norms: Any, column_norms: Any, gamma: float) -> None:
    for i in range(len(row_norms)):
        row, row_norm = block[i], row_norms[i]
        for j in range(len(column_norms)):
            squared_distance = compute_squared_distance(row[j], row_norm, column_norms[j])
            row[j] = compute_rbf_kernel(squared_distance, gamma)


@jit_loop
def _apply_polynomial_kernel(values: Any, gamma: float, coef0: float, degree: int) -> None:
    if degree == 3:  # only a constant power is vectorised
        for i in range(len(values)):
            values[i] = compute_polynomial_kernel(values[i], gamma, coef0, 3)
    elif degree == 2:
        for i in range(len(values)):
            values[i] = compute_polynomial_kernel(values[i], gamma, coef0, 2)
    else:
        for i in range(len(values)):
            values[i] = compute_polynomial_kernel(values[i], gamma, coef0, degree)


@jit_loop
def _apply_sigmoid_kernel(values: Any, gamma: float, coef0: float) -> None:
    for i in range(len(values)):
        values[i] = compute_sigmoid_kernel(values[i], gamma, coef0)
