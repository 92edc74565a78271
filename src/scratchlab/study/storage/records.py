"""Records that are stored as one JSON file with a format version."""

import json
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict

from scratchlab.errors import InputError
from scratchlab.runtime.files import write_text_atomically
from scratchlab.study.storage.migrations.records import migrate_record

FORMAT_VERSION = 2


def require_known_format(version: int, path: Path) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, from a newer scratchlab; this one reads up to "
            f"version {FORMAT_VERSION}. Upgrade scratchlab."
        )


class Record(BaseModel):
    model_config = ConfigDict(ser_json_inf_nan="constants")

    format_version: int = FORMAT_VERSION  # of the file that it was read from

    def write(self, path: Path) -> None:
        record = self.model_copy(update={"format_version": FORMAT_VERSION})
        write_text_atomically(path, record.model_dump_json(indent=1) + "\n")

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            document: dict[str, Any] = json.loads(path.read_bytes())
        except FileNotFoundError, ValueError:
            raise InputError(f"{path} is missing or damaged: run `dvc repro`.") from None
        require_known_format(document["format_version"], path)
        if document["format_version"] == 1:
            document = migrate_record(document)
        return cls.model_validate(document)
