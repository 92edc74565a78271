"""The members of a zip archive. Nothing is written to disk."""

import io
import zipfile

from scratchlab.datasets.formats.decoding import detect_encoding
from scratchlab.datasets.formats.decompression import MAX_FILE_BYTES, check_size
from scratchlab.datasets.formats.xlsx import MAX_WORKBOOK_BYTES
from scratchlab.errors import InputError

_UTF8_NAME_FLAG = 0x800


def read_members(content: bytes | bytearray, source: str) -> dict[str, bytes]:
    """Return the contents of each file by its path."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = archive.infolist()
            limit = (
                MAX_WORKBOOK_BYTES if "xl/workbook.xml" in archive.namelist() else MAX_FILE_BYTES
            )
        check_size(source, len(content), sum(member.file_size for member in members), limit)
        # Windows and macOS write names in their own encoding, and do not say which.
        names = [
            member.orig_filename for member in members if not member.flag_bits & _UTF8_NAME_FLAG
        ]
        encoding = detect_encoding("\n".join(names).encode("cp437"), source)
        with zipfile.ZipFile(io.BytesIO(content), metadata_encoding=encoding) as archive:
            return {
                # With a size, `read` stops there even if the member's header understates it.
                member.filename.replace("\\", "/"): archive.open(member).read(member.file_size + 1)
                for member in archive.infolist()
                if not member.is_dir()
            }
    except InputError:
        raise
    except Exception as error:  # each decompressor raises exceptions of its own
        raise InputError(
            f"{source} is a corrupt, truncated or encrypted zip archive or xlsx workbook "
            f"({type(error).__name__})."
        ) from None
