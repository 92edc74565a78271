"""Storing artifacts. In the study's own store, equal files are hard links to one copy."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from scratchlab.tracking.store import get_study_database

DATA_PATH = Path("data/predictor")  # in the directory of a logged model


def get_local_path(uri: str) -> Path | None:
    """Return the directory of an artifact URI, if it is on this machine."""
    if uri.startswith("file:"):
        return Path.from_uri(uri)
    return Path(uri) if uri.startswith("/") else None


def store_directory(source: Path, uri: str, upload: Callable[[str], None]) -> None:
    """Put the files of `source` at `uri`. Any store but the study's own gets them by `upload`."""
    if get_study_database() and (destination := get_local_path(uri)):
        link_directory(source, destination)
    else:
        upload(str(source))


def link_directory(source: Path, destination: Path, *ignored_patterns: str) -> None:
    """Links are safe, because DVC and the stages replace a file and never write into one."""
    ignore = shutil.ignore_patterns(*ignored_patterns)
    for directory, _, file_names in source.walk():
        target_directory = destination / directory.relative_to(source)
        target_directory.mkdir(parents=True, exist_ok=True)
        for name in set(file_names) - ignore(directory, file_names):
            _link_file(f"{directory}/{name}", f"{target_directory}/{name}")


def _link_file(source: str, destination: str) -> None:
    try:
        os.link(source, destination)
    except OSError:  # another file system, or one without hard links
        shutil.copyfile(source, destination)
