"""The compiler options of the distances and the search loops."""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import overload
from numpy.typing import NDArray

from scratchlab.runtime.jit import jit, jit_inline

type Array = NDArray[Any]
type Arrays = tuple[Array, ...]

REORDER_SUMS = {"reassoc", "contract"}  # permits vector instructions

# The time after which a compiled call returns, even on its worst input, so that Ctrl-C is handled.
MAX_CALL_NANOSECONDS = 300_000_000

# Nothing here allocates, and reference counting on shared arrays would stall the threads.
# `fastmath` is always explicit, because a function otherwise inherits it from its first caller.
jit_loop = jit(_nrt=False, fastmath=False, no_cfunc_wrapper=True)
jit_formula = jit_inline(_nrt=False, fastmath=False)
jit_sum = jit_loop(fastmath=REORDER_SUMS, inline="always")  # compiled as part of its caller
# For a function that only compiled code calls: it compiles faster without a Python entry point.
jit_internal = jit_loop(no_cpython_wrapper=True)


def count_trailing_zeros(bits: np.uint64) -> int:
    """Return the index of the lowest set bit. Compiled code uses one processor instruction."""
    return (int(bits) & -int(bits)).bit_length() - 1


overload(count_trailing_zeros)(lambda bits: lambda bits: np.intp(trailing_zeros(bits)))  # type: ignore[call-arg]
