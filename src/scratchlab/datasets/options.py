"""The options that name a file and resolve its ambiguities.

The study's configuration extends this module, so it imports nothing heavy.
"""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from scratchlab.errors import InputError

ColumnKind = Literal["numeric", "categorical", "text", "date", "ignored"]
DateOrder = Literal["dmy", "mdy", "ymd"]


class FileOptions(BaseModel):
    """The keys of a dataset in params.yaml that say how to read it.

    Each item of `FileOptions.model_fields` describes one parameter.

    Examples
    --------
    >>> from scratchlab.datasets.options import FileOptions
    >>> FileOptions(path="visits.txt", target="outcome", separator="tab").separator == chr(9)
    True
    """

    model_config = ConfigDict(extra="forbid")

    path: str | None = Field(
        default=None,
        description="A table, a LIBSVM or IDX file, or a directory per class of texts.",
    )
    target: int | str | None = Field(
        default=None,
        description="The column of labels: its name, or its index (0 first, -1 last).",
    )
    test_path: str | None = Field(default=None, description="A separate test file or directory.")
    labels_path: str | None = Field(
        default=None, description="The labels of an IDX file of images, if not found by their name."
    )
    test_labels_path: str | None = Field(default=None, description="The same for the test images.")
    columns: dict[str, ColumnKind] = Field(
        default_factory=dict,
        description="Columns that are numeric, categorical, text, date or ignored.",
    )
    case_sensitive: bool = Field(
        default=False, description="Whether labels and categories that differ in case are distinct."
    )
    encoding: str | None = Field(
        default=None, description="The text encoding, such as cp1252 or gb18030."
    )
    separator: str | None = Field(
        default=None, description="The character between cells, or the word tab or space."
    )
    decimal: Literal[".", ","] | None = Field(
        default=None, description="The decimal mark in numbers."
    )
    date_order: DateOrder | None = Field(
        default=None, description="The order of day, month and year in dates such as 01/02/2024."
    )
    header: bool | None = Field(default=None, description="Whether a row names the columns.")
    skip_rows: int | None = Field(
        default=None, ge=0, le=10_000, description="How many lines to skip at the start."
    )
    sheet: str | None = Field(
        default=None, coerce_numbers_to_str=True, description="The name of the sheet in a workbook."
    )

    @field_validator("encoding")
    @classmethod
    def _validate_encoding(cls, encoding: str | None) -> str | None:
        try:
            "".encode(encoding or "utf-8")
        except LookupError:
            raise ValueError("use an encoding such as utf-8, cp1252 or gb18030") from None
        return encoding

    @field_validator("separator")
    @classmethod
    def _validate_separator(cls, separator: str | None) -> str | None:
        if separator is None:
            return None
        separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(separator, separator)
        if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
            raise ValueError("use one character such as ; or |, or the word tab or space")
        return separator


def get_path(options: FileOptions) -> Path:
    if not options.path:
        raise InputError("No file is named: add `path:` to the dataset in params.yaml.")
    return Path(options.path).expanduser()


def format_option(key: str, value: object) -> str:
    """Return an option as messages spell it, for the command line and for params.yaml."""
    flag = key.replace("_", "-")
    if isinstance(value, bool):
        return f"--{'' if value else 'no-'}{flag} (`{key}: {str(value).lower()}` in params.yaml)"
    return f"--{flag} {value} (`{key}:` in params.yaml)"


def format_kind_option(name: str, kind: ColumnKind) -> str:
    return f"--column {f'{name}={kind}'!r} (`columns:` in params.yaml)"
