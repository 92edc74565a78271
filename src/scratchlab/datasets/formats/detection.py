"""Choosing a file's reader. The contents decide the format, not the file name."""

import re
from pathlib import Path

from scratchlab.datasets.dataset import Rows
from scratchlab.datasets.formats.arff import ARFF_SIGNATURE, read_arff
from scratchlab.datasets.formats.decoding import decode_text, describe_guess, detect_encoding
from scratchlab.datasets.formats.decompression import read_bytes
from scratchlab.datasets.formats.delimited import read_delimited
from scratchlab.datasets.formats.json_lines import JSON_SIGNATURE, read_json_lines
from scratchlab.datasets.formats.libsvm import is_libsvm, read_libsvm
from scratchlab.datasets.formats.parquet import read_parquet
from scratchlab.datasets.formats.text_directory import Files, is_hidden, read_directory
from scratchlab.datasets.formats.xlsx import read_xlsx
from scratchlab.datasets.formats.zip_archive import read_members
from scratchlab.datasets.options import FileOptions
from scratchlab.datasets.raw_table import RawTable, TableHints
from scratchlab.errors import InputError

type Contents = RawTable | Rows | Files  # a table, LIBSVM rows, or text files

_UNSUPPORTED_FORMATS = {
    rb"\xd0\xcf\x11\xe0": "an xls or password-protected Excel file",
    rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)[\s>]": "HTML or XML",
    rb"\$FL[23]|<stata_dta>|MATLAB \d|RD[XA]\d|X\n\0\0|HEADER RECORD\*": (
        "an SPSS, Stata, MATLAB, R or SAS file"
    ),
}
_DOCUMENTATION = re.compile(r"(?i)(^|/)((readme|licen[cs]e)[^/]*|index)$|\.(names|md|pdf)$")


def read_contents(path: Path, options: FileOptions, hints: TableHints) -> Contents:
    if path.is_dir():
        return read_directory(path)
    contents = _parse_bytes(read_bytes(path), str(path), options, hints)
    if isinstance(contents, RawTable) and not len(contents):
        raise InputError(f"{path} has a header but no rows: add the rows, or check the export.")
    return contents


def _parse_bytes(
    content: bytes | bytearray, source: str, options: FileOptions, hints: TableHints, depth: int = 0
) -> Contents:
    for signature, description in _UNSUPPORTED_FORMATS.items():
        if re.match(signature, content):
            raise InputError(f"{source} is {description}, an unsupported format: export CSV.")
    if content.startswith(b"PAR1"):
        return read_parquet(content, source)
    if content.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        files = read_members(content, source)
        if "xl/workbook.xml" in files:
            return read_xlsx(files, source, options, hints)
        if depth or files.keys() & {"[Content_Types].xml", "mimetype"}:
            raise InputError(
                f"{source} is a nested archive or an office document other than xlsx, an "
                "unsupported format: export CSV."
            )
        files = {path: files[path] for path in files if not any(map(is_hidden, path.split("/")))}
        if len(paths := [path for path in files if not _DOCUMENTATION.search(path)]) == 1:
            return _parse_bytes(files[paths[0]], f"{source}/{paths[0]}", options, hints, depth=1)
        # Compressing a directory adds its own name to every path.
        while len({path.partition("/")[0] for path in files}) == 1 and any(
            path.count("/") > 1 for path in files
        ):
            files = {path.partition("/")[2]: content for path, content in files.items()}
        return files
    encoding = options.encoding or detect_encoding(content, source, hints.encoding)
    text = decode_text(content, source, encoding)
    del content
    if ARFF_SIGNATURE.match(text):
        table = read_arff(text, source)
    elif not options.separator and JSON_SIGNATURE.match(text):
        table = read_json_lines(text, source)
    elif not options.separator and is_libsvm(text):
        return read_libsvm(text, source)
    else:
        table = read_delimited(text, source, options, hints)
    table.encoding = encoding
    table.notes[:0] = [] if options.encoding else describe_guess(encoding, text)
    return table
