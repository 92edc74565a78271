"""exp and log as polynomials, accurate to about 1e-15. Unlike the C library's, they vectorise."""

import math

import numpy as np

from scratchlab.runtime.intrinsics import view_as_float, view_as_integer
from scratchlab.runtime.jit import jit

_EXP_COEFFICIENTS = np.array([1 / math.factorial(power) for power in range(12, -1, -1)])
_LOG_COEFFICIENTS = np.array([2 / power for power in range(19, 0, -2)])
_LOG_2 = math.log(2)
# Adding this rounds a float to an integer, which the low bits of the sum then hold.
_ROUNDING_OFFSET = 1.5 * 2**52
_ROUNDING_BITS = view_as_integer(_ROUNDING_OFFSET)
_SQRT_HALF_BITS = view_as_integer(math.sqrt(0.5))

_jit_polynomial = jit(forceinline=True, no_cfunc_wrapper=True, fastmath={"contract"})


@_jit_polynomial
def compute_exp(x: float) -> float:
    """Return exp(max(x, -700)) for x < 700, as 2^k exp(x - k log 2)."""
    x = x if x > -700.0 else -700.0
    rounded = x * (1 / _LOG_2) + _ROUNDING_OFFSET
    remainder = x - (rounded - _ROUNDING_OFFSET) * _LOG_2
    series = 0.0
    for index in range(len(_EXP_COEFFICIENTS)):
        series = series * remainder + _EXP_COEFFICIENTS[index]
    exponent = view_as_integer(rounded) - _ROUNDING_BITS
    return series * view_as_float((exponent + 1023) << 52)


@_jit_polynomial
def compute_log(x: float) -> float:
    """Return log x for x >= 1, as k log 2 + 2 artanh((m - 1) / (m + 1)), where x = 2^k m."""
    bits = view_as_integer(x)
    exponent = (bits - _SQRT_HALF_BITS) >> 52
    mantissa = view_as_float(bits - (exponent << 52))
    ratio = (mantissa - 1) / (mantissa + 1)
    series = 0.0
    for index in range(len(_LOG_COEFFICIENTS)):
        series = series * (ratio * ratio) + _LOG_COEFFICIENTS[index]
    power = view_as_float(exponent + _ROUNDING_BITS) - _ROUNDING_OFFSET
    return power * _LOG_2 + ratio * series
