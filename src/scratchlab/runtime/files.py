"""Atomic file replacement: a kill or a full disk leaves the old content or the new, never a mix."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replace_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write, and rename it to `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        yield temporary_path
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def write_bytes_atomically(path: Path, content: bytes) -> None:
    with replace_atomically(path) as temporary_path:
        temporary_path.write_bytes(content)


def write_text_atomically(path: Path, text: str) -> None:
    write_bytes_atomically(path, text.encode())
