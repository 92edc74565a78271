"""Hashes of source code that follow the package's imports.

The compile cache and the pipeline's stages both use them, so an edit invalidates exactly the code
that can reach it.
"""

import hashlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

lazy import grimp

PACKAGE_DIRECTORY = Path(__file__).parents[1]


def find_dependencies(module_names: Iterable[str]) -> list[str]:
    """Return `module_names` and every module of this package that they import, at any depth."""
    graph = _build_graph()
    roots = graph.modules.intersection(module_names)
    return sorted(roots.union(*map(graph.find_upstream_modules, roots)))


def hash_modules(module_names: Iterable[str]) -> str:
    """Return a SHA-256 hash of the source of `find_dependencies(module_names)`."""
    hashes = [(name, _hash_module(name)) for name in find_dependencies(module_names)]
    return hashlib.sha256(repr(hashes).encode()).hexdigest()


def find_imported_modules(module_name: str) -> set[str]:
    """Return the modules of this package that `module_name` imports directly."""
    return _build_graph().find_modules_directly_imported_by(module_name)


def get_module_path(module_name: str) -> Path:
    path = PACKAGE_DIRECTORY.joinpath(*module_name.split(".")[1:])
    return path / "__init__.py" if (path / "__init__.py").exists() else path.with_suffix(".py")


@cache
def _build_graph() -> grimp.ImportGraph:
    return grimp.build_graph("scratchlab", exclude_type_checking_imports=True, cache_dir=None)


@cache
def _hash_module(module_name: str) -> str:
    return hashlib.sha256(get_module_path(module_name).read_bytes()).hexdigest()
