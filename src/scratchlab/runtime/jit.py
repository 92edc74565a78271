"""Decorators that compile a function over arrays with Numba.

With `NUMBA_DISABLE_JIT=1` they return the plain Python function, which a debugger can step through.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numba
from numba.extending import is_jitted

from scratchlab.runtime.compile_cache import CompileCache


def jit(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile `function` on first use for its argument types, and cache the result on disk.

    The compiled function releases the GIL, and divides by zero as NumPy does. `options` go to
    `numba.njit`.
    """
    if function is None:
        return partial(jit, **options)
    dispatcher = numba.njit(function, nogil=True, error_model="numpy", **options)
    if is_jitted(dispatcher):
        # Numba raises this if neither `__pycache__` nor the user's cache directory is writable.
        with suppress(RuntimeError):
            dispatcher._cache = CompileCache(function)  # type: ignore[attr-defined]
    return dispatcher


# For a formula: LLVM copies it into each compiled caller, so that the call costs nothing.
jit_inline = jit(forceinline=True, no_cfunc_wrapper=True)
