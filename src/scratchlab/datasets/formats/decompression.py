"""A file's bytes, plain or compressed, within limits that keep a small file from filling memory."""

import bz2
import gzip
import lzma
import re
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from scratchlab.errors import InputError

MEGABYTE = 10**6
MAX_FILE_BYTES = 1000 * MEGABYTE
# Real data compresses up to about 20 times, and a decompression bomb 1,000 times.
MAX_COMPRESSION_RATIO = 200
MAX_BYTES_AT_ANY_RATIO = 50 * MEGABYTE
_OPENERS: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytearray:
    with _open_regular_file(path) as file:
        size = path.stat().st_size
        check_size(path, size, size, limit)
        stream, content = _open_decompressed(file), bytearray()
        while chunk := stream.read(MEGABYTE):
            content += chunk
            check_size(path, file.tell(), len(content), limit)
        return content


def read_prefix(path: Path, byte_count: int) -> bytes:
    with _open_regular_file(path) as file:
        return _open_decompressed(file).read(byte_count)


def check_size(source: object, stored_size: int, size: int, limit: int = MAX_FILE_BYTES) -> None:
    if size > limit:
        raise InputError(
            f"{source} holds more than the limit of {limit // MEGABYTE:,} MB: use a sample of it."
        )
    if size > max(MAX_BYTES_AT_ANY_RATIO, MAX_COMPRESSION_RATIO * stored_size):
        raise InputError(
            f"{source} expands to over {MAX_COMPRESSION_RATIO} times its size, as a decompression "
            "bomb does. If you trust it, decompress it or save it as CSV."
        )


def _open_decompressed(file: Any) -> IO[bytes]:
    openers = (opener for signature, opener in _OPENERS.items() if re.match(signature, file.peek()))
    return next(openers, lambda file: file)(file)


@contextmanager
def _open_regular_file(path: Path) -> Iterator[IO[bytes]]:
    with translate_file_errors(path):
        if not stat.S_ISREG(path.stat().st_mode):
            raise InputError(f"{path} is a directory, pipe or device, not a regular file.")
        with path.open("rb") as file:
            yield file


@contextmanager
def translate_file_errors(source: object) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        if reason := getattr(error, "strerror", None):
            raise InputError(f"Cannot read {source} ({reason}): check the path.") from None
        raise InputError(f"{source} is corrupt or truncated ({error}): get a new copy.") from None
