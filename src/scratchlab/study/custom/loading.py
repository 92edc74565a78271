"""Importing a user's class, and errors that name the user's own file and line."""

import importlib.util
import inspect
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from pkgutil import resolve_name
from traceback import walk_tb
from typing import Any

from scratchlab.errors import InputError
from scratchlab.study.config.paths import PARAMS_PATH
from scratchlab.study.custom.sources import find_sources

PROBABILITY_METHODS = ("predict_log_proba", "predict_proba")

_imported_sources: dict[str, tuple[Path, bytes]] = {}  # each study file, by its module's name
_display_paths: dict[str, Path] = {}  # from a study file's absolute path to its relative one


def load_class(location: str) -> type:
    """Import "module:Class" from the study in the working directory, or else from a package."""
    _expose_study_files(find_sources([location]).study_files)
    with report_errors(location, "importing it"):
        estimator_class = resolve_name(location)
    if not inspect.isclass(estimator_class):
        raise make_class_error(location, "it is not a class.", estimator_class)
    if not hasattr(estimator_class, "fit"):
        raise make_class_error(location, "it has no method fit(X, y).", estimator_class)
    if not any(hasattr(estimator_class, name) for name in ("predict", *PROBABILITY_METHODS)):
        raise make_class_error(location, "it has no method predict(X).", estimator_class)
    return estimator_class


def list_parameter_names(estimator_class: type) -> list[str]:
    """Return the names in the constructor's signature, without `*args` and `**kwargs`."""
    parameters = inspect.signature(estimator_class).parameters.values()
    return [p.name for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]


@contextmanager
def report_errors(location: str, action: str, definition: Any = None) -> Iterator[None]:
    """Raise what the user's code raises as an `InputError`, at its innermost line in the study.

    If the traceback has no such line, it is that of `definition`, a class or a method. What the
    code prints goes to standard error, because `scratchlab predict` writes CSV to standard output.
    """
    try:
        with redirect_stdout(sys.stderr):
            yield
    except (Exception, SystemExit) as error:
        lines = [(frame.f_code.co_filename, line) for frame, line in walk_tb(error.__traceback__)]
        message = str(error)
        if isinstance(error, SyntaxError):
            lines, message = [*lines, (str(error.filename), error.lineno or 1)], error.msg
        elif isinstance(error, ModuleNotFoundError):
            message += (
                ". Install the package, or put the file in the study's directory "
                "(and `git add` it for a queued experiment)."
            )
        position = _format_position(location, [*_find_definition(definition), *lines])
        raise InputError(
            f"{position}: {location}: {action} raised {type(error).__name__}: {message}"
        ) from error


def make_class_error(location: str, problem: str, definition: Any = None) -> InputError:
    """Return an error at the line of `definition`, which is the class or one of its methods."""
    position = _format_position(location, _find_definition(definition))
    return InputError(f"{position}: {location}: {problem}")


def _expose_study_files(study_files: dict[str, Path]) -> None:
    """Make `import` find these files, even if the process has loaded another study's or older."""
    sources = {name: (path.absolute(), path.read_bytes()) for name, path in study_files.items()}
    if sources.items() <= _imported_sources.items():
        return
    if any(_imported_sources.get(name, source) != source for name, source in sources.items()):
        for name in _imported_sources:
            sys.modules.pop(name, None)
        _imported_sources.clear()
    _imported_sources.update(sources)
    _display_paths.update({str(path.absolute()): path for path in study_files.values()})
    sys.path.insert(0, str(Path.cwd()))
    importlib.invalidate_caches()
    for path in study_files.values():
        # Python validates bytecode by size and time in seconds, which a quick edit leaves equal.
        with suppress(OSError):
            Path(importlib.util.cache_from_source(path)).unlink()


def _find_definition(definition: Any) -> list[tuple[str, int]]:
    with suppress(TypeError, AttributeError, OSError):
        if inspect.isclass(definition):
            return [(inspect.getfile(definition), definition.__firstlineno__)]  # type: ignore[attr-defined]
        code = inspect.unwrap(definition).__code__
        return [(code.co_filename, code.co_firstlineno)]
    return []


def _format_position(location: str, lines: list[tuple[str, int]]) -> str:
    """Return the last of `lines` in a study file, or else the line that names `location`."""
    for file_name, line in reversed(lines):
        if file_name in _display_paths:
            return f"{_display_paths[file_name].as_posix()}:{line}"
    with suppress(OSError):
        for line, text in enumerate(PARAMS_PATH.read_text(encoding="utf-8").splitlines(), start=1):
            if location in text.partition("#")[0]:
                return f"{PARAMS_PATH}:{line}"
    return str(PARAMS_PATH)
