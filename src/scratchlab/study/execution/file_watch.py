"""Detection of files that are written while a stage runs.

Modification times are compared, because an edit that is undone before the stage ends leaves the
same content, though the stage may have read the edited one.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from scratchlab.errors import InputError
from scratchlab.study.execution.fingerprints import list_directory

type FileStates = dict[Path, tuple[int, int]]  # each file's size and modification time

_watched_states: dict[Path, FileStates] = {}


@contextmanager
def watch_paths(paths: Iterable[Path]) -> Iterator[None]:
    """Raise `InputError` after the block if a file at or below one of `paths` changed in it."""
    _watched_states.update({path: _read_states(path) for path in paths})
    try:
        yield
        require_unchanged_paths()
    finally:
        _watched_states.clear()


def require_unchanged_paths() -> None:
    """Inside `watch_paths`, raise `InputError` now if a watched file has changed."""
    for path, states in _watched_states.items():
        if _read_states(path) != states:
            raise make_change_error(path)


def make_change_error(subject: object) -> InputError:
    return InputError(
        f"{subject} changed after `dvc repro` started, so the stage is not recorded as done. "
        "Run `dvc repro` again."
    )


def _read_states(path: Path) -> FileStates:
    states: FileStates = {}
    with suppress(FileNotFoundError):
        if path.is_dir():
            for child in list_directory(path):
                states |= _read_states(child)
        else:
            status = path.stat()
            states[path] = status.st_size, status.st_mtime_ns
    return states
