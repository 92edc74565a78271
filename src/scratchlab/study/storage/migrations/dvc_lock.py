"""What dvc.lock and DVC's cache record about the last `dvc repro` of a study of format 1."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from scratchlab.runtime.files import write_bytes_atomically

LOCK_PATH, DVC_CACHE_DIRECTORY = Path("dvc.lock"), Path(".dvc/cache/files/md5")
STAMP_DIRECTORY = Path("build/stamps")


def read_locked_stages() -> dict[str, Any]:
    return YAML(typ="safe").load(LOCK_PATH)["stages"] if LOCK_PATH.exists() else {}


def get_locked_hashes(stage: dict[str, Any]) -> dict[str, str]:
    """Return the MD5 of each of the stage's dependencies and outputs, by path."""
    return {item["path"]: item["md5"] for key in ("deps", "outs") for item in stage.get(key, [])}


def get_cache_path(md5: str) -> Path:
    return DVC_CACHE_DIRECTORY / md5[:2] / md5[2:]


def restore_stamps() -> None:
    """Put back the check stage's output, which DVC deletes before it runs that stage."""
    with suppress(KeyError, FileNotFoundError):
        md5 = get_locked_hashes(read_locked_stages()["check"])[STAMP_DIRECTORY.as_posix()]
        for item in json.loads(get_cache_path(md5).read_bytes()):
            content = get_cache_path(item["md5"]).read_bytes()
            write_bytes_atomically(STAMP_DIRECTORY / item["relpath"], content)
