"""Gradients and hessians as integers, whose sums are exact.

Subtracting one histogram from another then loses nothing, and no result depends on the order of
the additions. The hessian's integer also counts the rows, in its low `count_bits` bits.

A float converts by the addition of an offset 1.5 · 2^e: the sum's last place is the unit, and its
low bits are the integer. Unlike a conversion instruction, that vectorises on every processor.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from scratchlab.runtime.intrinsics import view_as_float, view_as_integer
from scratchlab.runtime.jit import jit_inline

MAX_SUM_BITS = 50


class Scale(NamedTuple):
    gradient_offset: float
    hessian_offset: float
    count_bits: int


def select_scale(max_sum: float, row_count: int) -> Scale:
    """Return the finest scale for `row_count` rows whose |G| and H cannot exceed `max_sum`."""
    count_bits, exponent = row_count.bit_length(), math.frexp(max_sum)[1] + 52
    gradient_offset = math.ldexp(1.5, exponent - MAX_SUM_BITS)
    hessian_offset = math.ldexp(1.5, exponent - min(MAX_SUM_BITS, 62 - count_bits))
    return Scale(gradient_offset, hessian_offset, count_bits)


@jit_inline
def encode_pair(gradient: float, hessian: float, scale: Scale) -> tuple[int, int]:
    """Return one row's gradient, and its hessian with a count of 1."""
    gradient_offset, hessian_offset, count_bits = scale
    return (
        view_as_integer(gradient + gradient_offset) - view_as_integer(gradient_offset),
        (view_as_integer(hessian + hessian_offset) - view_as_integer(hessian_offset)) << count_bits
        | 1,
    )


@jit_inline
def decode_pair(gradient: int, hessian: int, scale: Scale) -> tuple[float, float]:
    """Return the G and H of a sum of encoded pairs."""
    gradient_offset, hessian_offset, count_bits = scale
    units: Any = np.int64(np.uint64(hessian) >> np.uint64(count_bits))  # AVX2 has no signed shift
    return (
        view_as_float(gradient + view_as_integer(gradient_offset)) - gradient_offset,
        view_as_float(units + view_as_integer(hessian_offset)) - hessian_offset,
    )
