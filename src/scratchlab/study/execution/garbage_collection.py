"""A garbage collection setting for short processes, which spend much of their time on imports."""

import atexit
import gc

ALLOCATIONS_PER_COLLECTION = 50_000


def reduce_garbage_collection() -> None:
    """Collect cycles less often, and not at exit. Imported libraries are scanned, never freed."""
    gc.set_threshold(ALLOCATIONS_PER_COLLECTION)
    atexit.register(gc.freeze)
