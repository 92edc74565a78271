"""Text files in a directory or zip archive: one row per file, one subdirectory per class."""

import unicodedata
from collections.abc import Iterator
from pathlib import Path

from scratchlab.datasets.dataset import Rows, build_corpus
from scratchlab.datasets.formats.decoding import decode_text, describe_guess, detect_encoding
from scratchlab.datasets.formats.decompression import check_size, read_bytes, translate_file_errors
from scratchlab.datasets.options import format_option
from scratchlab.datasets.raw_table import format_values
from scratchlab.errors import InputError

type Files = dict[str, bytes]  # contents by relative path

_SYSTEM_FILES = {"__MACOSX", "Thumbs.db", "desktop.ini"}


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name in _SYSTEM_FILES


def read_directory(directory: Path) -> Files:
    with translate_file_errors(directory):
        paths = list(_list_files(directory, follow_links=True))
        size = sum(path.stat().st_size for path in paths)
    check_size(directory, size, size)
    files, size = {}, 0
    for path in paths:
        name = path.relative_to(directory).as_posix().encode(errors="surrogateescape")
        files[name.decode(errors="backslashreplace")] = content = bytes(read_bytes(path))
        size += len(content)
        check_size(directory, size, size)
    return files


def _list_files(directory: Path, follow_links: bool = False) -> Iterator[Path]:
    for path in directory.iterdir():
        if path.is_file() and not is_hidden(path.name):
            yield path
        elif path.is_dir() and not is_hidden(path.name) and (follow_links or not path.is_symlink()):
            yield from _list_files(path)


def decode_files(files: Files, source: str, encoding: str | None) -> tuple[Rows, list[str]]:
    """Return a row per file, sorted by path and labelled with its first directory, and notes."""
    paths = sorted(files, key=lambda path: path.split("/"))
    texts, notes = [], {}
    for path in paths:
        file_encoding = encoding or detect_encoding(files[path], f"{source}/{path}")
        text = decode_text(files[path], f"{source}/{path}", file_encoding)
        if not encoding and file_encoding not in notes:
            notes[file_encoding] = describe_guess(file_encoding, text)
        text = text.replace("\r\n", "\n").replace("\r", "\n").strip()
        texts.append(unicodedata.normalize("NFC", text))
    paths = [unicodedata.normalize("NFC", path) for path in paths]
    labels = [path.partition("/")[0] for path in paths]
    return build_corpus(texts, labels, paths), [note for group in notes.values() for note in group]


def read_classes(files: Files, source: str, encoding: str | None) -> tuple[Rows, list[str]]:
    class_files = {path: content for path, content in files.items() if "/" in path}
    if not class_files:
        raise InputError(
            f"{source} has no subdirectories with files, only {format_values(sorted(files))}: "
            "give one table, or put the texts of each class in a directory of their own."
        )
    if {path.partition("/")[0].lower() for path in class_files} >= {"train", "test"}:
        raise InputError(
            f"{source} holds a split, not classes: give its train directory, and its test "
            f"directory with {format_option('test_path', 'DIRECTORY')}."
        )
    rows, notes = decode_files(class_files, source, encoding)
    if skipped := sorted(files.keys() - class_files.keys()):
        notes.append(f"Skipped the files outside the class directories: {format_values(skipped)}.")
    return rows, notes
