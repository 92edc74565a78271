"""The copies that `scratchlab upgrade` keeps of what it replaces."""

from itertools import count
from pathlib import Path

from scratchlab.runtime.files import write_bytes_atomically, write_text_atomically

BACKUP_DIRECTORY = Path("upgrade-backup")


def get_backup_path(path: Path) -> Path:
    """Return where the copy of `path`, relative to the study, belongs. Git and DVC ignore it."""
    for name in (".gitignore", ".dvcignore"):
        write_text_atomically(BACKUP_DIRECTORY / name, "*\n")
    return BACKUP_DIRECTORY / path


def write_backup(path: Path, content: bytes) -> Path:
    """Keep `content` as a copy of `path`. It gets a number if a different copy exists."""
    first_path = backup_path = get_backup_path(path)
    numbers = count(2)
    while backup_path.exists() and backup_path.read_bytes() != content:
        backup_path = Path(f"{first_path}.{next(numbers)}")
    write_bytes_atomically(backup_path, content)
    return backup_path
