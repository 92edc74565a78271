"""Decorators for the compiled functions of boosting, none of which allocates an array."""

from scratchlab.runtime.jit import jit

# Without Numba's reference counting (`_nrt`), threads that share an array do not contend for its
# counter, and compilation is faster.
jit_entry_point = jit(_nrt=False, no_cfunc_wrapper=True)
# This has no wrapper for calls from Python, which would take longer to compile than the function.
jit_internal = jit(_nrt=False, no_cfunc_wrapper=True, no_cpython_wrapper=True)
# Numba compiles a function once more for each level of callers, unless it is expanded into them.
jit_expanded = jit(inline="always")
