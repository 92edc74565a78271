"""Lazy imports for a short command. scikit-learn's base classes alone import most of SciPy."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

LAZY_IMPORTERS = ("sklearn", "scratchlab")


@contextmanager
def import_lazily() -> Iterator[None]:
    """In the block, defer each module-level import of `LAZY_IMPORTERS` until its name is used."""
    mode, import_filter = sys.get_lazy_imports(), sys.get_lazy_imports_filter()
    sys.set_lazy_imports_filter(lambda importer, *_: str(importer).startswith(LAZY_IMPORTERS))
    sys.set_lazy_imports("all")
    try:
        yield
    finally:
        sys.set_lazy_imports(mode)
        sys.set_lazy_imports_filter(import_filter)
