"""Bytes to text."""

import codecs
import re

import chardet

from scratchlab.datasets.options import format_option
from scratchlab.errors import InputError

UNICODE_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# Those in common use. With rarer candidates, chardet misreads text that has few accents.
LEGACY_ENCODINGS = (
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "koi8-r"),
    *("cp932", "euc_jp", "gb18030", "big5hkscs", "cp949"),
)


def detect_encoding(content: bytes | bytearray, source: str, expected: str | None = None) -> str:
    """Return the encoding of `content`. If `expected` is a legacy one, no other is considered."""
    legacy = [expected] if expected in LEGACY_ENCODINGS else LEGACY_ENCODINGS
    # chardet's statistics cover only the start, so a long ASCII prefix is left out.
    ascii_prefix = re.match(rb"(?:[\t-~]{10000})*+", content)
    sample = content[ascii_prefix.end() if ascii_prefix else 0 :]
    result = chardet.detect(
        sample,
        max_bytes=len(sample) + 1,
        include_encodings=[*UNICODE_ENCODINGS, *legacy],
        no_match_encoding=None,
    )
    if result["encoding"]:
        return codecs.lookup(result["encoding"]).name
    if result["mime_type"] not in (None, "text/plain", "application/octet-stream"):
        raise InputError(f"{source} has the unsupported format {result['mime_type']}: export CSV.")
    raise InputError(
        f"{source} is in an unsupported binary format, or not text in a common encoding: export "
        f"CSV in UTF-8, or set {format_option('encoding', 'NAME')}."
    )


def decode_text(content: bytes | bytearray, source: str, encoding: str) -> str:
    try:
        # Files that were concatenated have a byte order mark at each joint.
        return content.decode(encoding).replace("\ufeff", "")
    except UnicodeError as error:
        line_number = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(
            f"{source}, line {line_number}, is not {encoding} text: save the file as UTF-8, or set "
            f"{format_option('encoding', 'NAME')}."
        ) from None


def describe_guess(encoding: str, text: str) -> list[str]:
    """Return a note that shows a decoded value, unless `encoding` is certain."""
    character = encoding in LEGACY_ENCODINGS and re.search(r"[^\0-\x7f]", text)
    if not character:
        return []
    context = text[max(0, character.start() - 20) : character.end() + 20]
    value = next(cell for cell in re.split(r'[,;|"\t\r\n]', context) if not cell.isascii())
    return [
        f"The encoding was guessed as {encoding}, which gives {value!r}. If that is wrong, set "
        f"{format_option('encoding', 'NAME')}."
    ]
