"""The files and packages that a user's class consists of, found without running any of them."""

import ast
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.util import resolve_name
from itertools import accumulate
from pathlib import Path
lazy from importlib.metadata import PackageNotFoundError, packages_distributions, version


@dataclass(frozen=True)
class Sources:
    study_files: dict[str, Path]  # by module name, relative to the study's directory
    installed_modules: set[str]  # all other imported names, except the standard library's

    @property
    def installed_packages(self) -> set[str]:
        return set(map(get_package_name, self.installed_modules))

    def find_versions(self) -> dict[str, str]:
        """Return the version of each installed distribution but scratchlab, by its name."""
        packages = sorted(self.installed_packages - {"scratchlab"})
        return dict(item for package in packages for item in _find_distributions(package))


def find_sources(locations: Iterable[str]) -> Sources:
    """Follow the import statements from the module of each "module:Class" through the study."""
    study_files: dict[str, Path] = {}
    visited: set[str] = set()
    pending = [location.partition(":")[0] for location in locations]
    while pending:
        # Importing "a.b" also runs "a".
        for name in accumulate(pending.pop().split("."), "{}.{}".format):
            if name not in visited and (path := _find_study_file(name)):
                study_files[name] = path
                pending += _list_imports(name, path)
            visited.add(name)
    excluded = {*map(get_package_name, study_files), *sys.stdlib_module_names}
    return Sources(
        dict(sorted(study_files.items())),
        {name for name in visited if get_package_name(name) not in excluded},
    )


def get_package_name(module_name: str) -> str:
    return module_name.partition(".")[0]


def _find_study_file(module_name: str) -> Path | None:
    stem = Path(*module_name.split("."))
    return next(filter(Path.is_file, [stem / "__init__.py", Path(f"{stem}.py")]), None)


def _list_imports(module_name: str, path: Path) -> Iterator[str]:
    """Yield each name that may be a module which `path` imports, inside a function too."""
    package = module_name if path.name == "__init__.py" else module_name.rpartition(".")[0]
    with suppress(SyntaxError, ImportError):  # importing the file reports these, with their line
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                parent = resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{parent}.{alias.name}" for alias in node.names)


@cache
def _find_distributions(package: str) -> list[tuple[str, str]]:
    name = "scikit-learn" if package == "sklearn" else package
    try:
        return [(name, version(name))]
    except PackageNotFoundError:  # the general lookup reads every distribution's list of files
        return [(name, version(name)) for name in packages_distributions().get(package, [])]
