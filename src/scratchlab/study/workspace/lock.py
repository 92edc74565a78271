"""The lock that serialises the commands that change a study."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from scratchlab.errors import InputError
from scratchlab.study.config.paths import get_cache_directory

DVC_STAGE_LOCK_PATH = Path(".dvc/tmp/rwlock")


@contextmanager
def lock_study() -> Iterator[None]:
    """Wait for the lock and hold it. The operating system releases it if the process is killed."""
    lock = FileLock(get_cache_directory() / "study.lock")
    try:
        lock.acquire(timeout=1)
    except Timeout:
        print("Waiting for another scratchlab command to finish.", file=sys.stderr, flush=True)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def require_idle_pipeline() -> None:
    """Refuse to delete or replace files under a running stage."""
    try:
        writers = json.loads(DVC_STAGE_LOCK_PATH.read_bytes()).get("write", {})
    except FileNotFoundError, ValueError:
        return
    for writer in writers.values():
        if psutil.pid_exists(writer["pid"]):
            raise InputError(f"DVC is running in this study (process {writer['pid']}): let it end.")
