"""The compiler options of the naive Bayes loops."""

from scratchlab.runtime.jit import jit

# The loops allocate nothing, and compile faster without reference counting or a C entry point.
jit_loop = jit(_nrt=False, no_cfunc_wrapper=True)
