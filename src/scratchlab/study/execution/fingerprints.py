"""Hashes of values, of files, and of the code that a stage runs.

A stage runs the modules that its own module reaches through imports and through references of the
form "scratchlab.MODULE:NAME". The model registry refers to every model, so a job or a sweep counts
only the entries of its own models. A user's class adds its files in the study, the versions of the
packages that they import, and the modules of ours that they reach.
"""

import ast
import hashlib
import json
import re
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any
lazy from importlib.metadata import version

from scratchlab.runtime.import_graph import find_imported_modules, get_module_path
from scratchlab.study.config import registry
from scratchlab.study.config.paths import FINGERPRINT_DIRECTORY
from scratchlab.study.custom.sources import find_sources

LIBRARIES = ("numpy", "scipy", "numba", "pandas", "scikit-learn")
MODULE_REFERENCE = re.compile(r'"(scratchlab[\w.]+):\w+"')
ESTIMATOR_MODULE = re.compile(r"scratchlab\.(models|features)\.")
TEXT_SOURCES = ("file", "newsgroups", "posts")
FEATURIZERS_MODULE = "scratchlab.study.config.featurizers"  # its references are the vectorizers
CHECK_MODULE = "scratchlab.study.stages.check"  # it can refuse settings, but changes no result


@dataclass(frozen=True)
class Code:
    """The modules that a stage runs and, if it does not read them all, its registry entries."""

    module_names: list[str]
    model_keys: list[str] | None = None
    study_files: list[Path] = field(default_factory=list)  # these two are for users' classes
    package_versions: dict[str, str] = field(default_factory=dict)

    def compute_hash(self) -> str:
        hashes = {name: hash_path(get_module_path(name)) for name in self.module_names}
        entries = {key: asdict(registry.MODEL_REGISTRY[key]) for key in self.model_keys or []}
        if self.model_keys is not None and registry.__name__ in hashes:
            hashes[registry.__name__] = _hash_registry_functions()
        hashes |= {path.as_posix(): hash_path(path) for path in self.study_files}
        return hash_values(hashes, entries, get_library_versions() | self.package_versions)


def find_stage_code(
    stage: str, models: Iterable[str] = (), source: str = "", classes: Iterable[str] = ()
) -> Code:
    """Return the code of `study/stages/STAGE.py`, run with `models` on a dataset from `source`."""
    model_keys = sorted({*map(registry.get_registry_key, models)} & {*registry.MODEL_REGISTRY})
    estimators = [registry.MODEL_REGISTRY[key].estimator for key in model_keys]
    roots = [f"scratchlab.study.stages.{stage}", *(name.partition(":")[0] for name in estimators)]
    sources = find_sources(classes)
    roots += _find_library_modules(sources.installed_modules)
    import_only_modules = [registry.__name__]
    if source not in TEXT_SOURCES:
        import_only_modules.append(FEATURIZERS_MODULE)
    module_names = find_reachable_modules(roots, import_only_modules)
    return Code(module_names, model_keys, [*sources.study_files.values()], sources.find_versions())


def find_reachable_modules(
    roots: Iterable[str], import_only_modules: Collection[str] = ()
) -> list[str]:
    """Return `roots` and all that they reach. References in `import_only_modules` do not count."""
    reached, pending = set(), {name for name in roots if name.startswith("scratchlab.")}
    while pending:
        reached.add(name := pending.pop())
        successors = set(find_imported_modules(name))
        if name not in import_only_modules:
            successors |= _find_referenced_modules(name)
        pending |= successors - reached - {CHECK_MODULE}
    return sorted(reached)


def hash_job_code(models: Iterable[str], source: str, classes: Iterable[str] = ()) -> str:
    return find_stage_code("train", models, source, classes).compute_hash()


def hash_sweep_code(models: Iterable[str], source: str, classes: Iterable[str] = ()) -> str:
    return find_stage_code("sweep", models, source, classes).compute_hash()


def hash_selection_code() -> str:
    """Hash the code of model selection. The candidates' fingerprints cover that of the models."""
    return find_stage_code("select").compute_hash()


def hash_values(*values: Any) -> str:
    # Twice, because keys of mixed types sort only once the first pass has made them all strings.
    text = json.dumps(json.loads(json.dumps(values, default=_encode_value)), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()


def hash_path(path: Path) -> str:
    """Hash the content of a file, or the names and contents of a directory's files."""
    if path.is_dir():
        return hash_values([(child.name, hash_path(child)) for child in list_directory(path)])
    status = path.stat()
    return _hash_file(path.absolute(), status.st_size, status.st_mtime_ns)


def list_directory(directory: Path) -> list[Path]:
    """Return the entries other than bytecode and the hidden files of editors and file managers."""
    return sorted(
        path for path in directory.iterdir() if not path.name.startswith((".", "__pycache__"))
    )


@cache
def get_library_versions() -> dict[str, str]:
    return {name: version(name) for name in LIBRARIES}


def get_fingerprint_path(stage: str, *names: str) -> Path:
    return FINGERPRINT_DIRECTORY / f"{Path(stage, *names)}.json"


def read_retry_token(stage: str, *names: str) -> str:
    """Return the token that the stage's results must record."""
    return json.loads(get_fingerprint_path(stage, *names).read_bytes())["retry_token"]


def _find_library_modules(imported_names: set[str]) -> list[str]:
    """Return our modules among `imported_names`. The package itself stands for every estimator."""
    names = [name for name in imported_names if name.startswith("scratchlab.")]
    if "scratchlab" in imported_names:
        names += filter(ESTIMATOR_MODULE.match, find_imported_modules("scratchlab"))
    return [name for name in names if get_module_path(name).exists()]


def _encode_value(value: object) -> object:
    # The iteration order of a set of strings differs between processes.
    return sorted(map(str, value)) if isinstance(value, set | frozenset) else str(value)


@cache
def _hash_file(path: Path, size: int, modification_time: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def _find_referenced_modules(module_name: str) -> set[str]:
    names = MODULE_REFERENCE.findall(get_module_path(module_name).read_text(encoding="utf-8"))
    return {name for name in names if get_module_path(name).exists()}


@cache
def _hash_registry_functions() -> str:
    statements = ast.parse(get_module_path(registry.__name__).read_bytes()).body
    return hash_values([ast.unparse(s) for s in statements if isinstance(s, ast.FunctionDef)])
