"""Forms of exp, tanh and argmax that LLVM vectorises. A call to libm or a branch prevents that."""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload, register_jitable

# These let LLVM reorder sums and maxima. Infinity stays valid, because C can be infinite.
VECTOR_FLAGS = {"nnan", "nsz", "reassoc", "contract"}
MAX_PACKED_INDEX = (1 << 12) - 1
_INLINE_OPTIONS: Any = {
    "forceinline": True,
    "fastmath": {"contract", "nnan"},
    "error_model": "numpy",
}


def compute_exp(x: Any) -> Any:
    """Return e^x for x <= 0, in the precision of x."""
    return np.exp(np.minimum(x, 0))


def compute_tanh(x: Any) -> Any:
    """Return tanh(x), in the precision of x."""
    return np.tanh(x)


@overload(compute_exp, jit_options=_INLINE_OPTIONS)
def _overload_exp(x: Any) -> Any:
    # e^x = 2^n e^f, where n = round(x / ln 2) and |f| <= 0.35, so a short Taylor series suffices.
    is_single = x == types.float32
    real: Any = np.float32 if is_single else np.float64
    term_count, minimum = (8, real(-87)) if is_single else (13, real(-700))
    series = tuple(real(1 / math.factorial(k)) for k in reversed(range(term_count)))
    zero, log_2, inverse_log_2 = real(0), real(math.log(2)), real(1 / math.log(2))

    def compute(x: Any) -> Any:
        x = x if x < zero else zero
        n = np.rint(x * inverse_log_2)
        fraction, total = x - n * log_2, zero
        for coefficient in series:
            total = total * fraction + coefficient
        if is_single:  # 2^n is the float whose exponent field holds n plus the bias
            power = np.int32((n + real(127)) * real(1 << 23)).view(np.float32)
        else:
            power = np.int64(np.float64(n + (2.0**52 + 1023)).view(np.int64) << 52).view(np.float64)
        return real(total * power) if x > minimum else zero

    return compute


@overload(compute_tanh, jit_options=_INLINE_OPTIONS)
def _overload_tanh(x: Any) -> Any:
    one = np.float32(1) if x == types.float32 else 1.0

    def compute(x: Any) -> Any:
        decay = compute_exp(-abs(x + x))
        return math.copysign((one - decay) / (one + decay), x)

    return compute


@register_jitable(forceinline=True, _nrt=False)
def pack_index(value: float, index: int) -> float:
    """Return `value` with `index` in its lowest bits, so that a maximum also yields the argmax."""
    bits = np.float64(value).view(np.int64) & ~MAX_PACKED_INDEX
    return np.int64(bits | index).view(np.float64)


@register_jitable(forceinline=True, _nrt=False)
def unpack_index(packed_value: float) -> int:
    """Return the index that `pack_index` stored."""
    return np.float64(packed_value).view(np.int64) & MAX_PACKED_INDEX  # type: ignore[return-value]
