"""Finished scores on disk, so that an interrupted or extended sweep computes only the others.

Each task adds one small file, named after the hash of its bytes. A file that a kill or a full disk
truncated no longer matches its name and is ignored, and two sweeps that write the same name write
the same bytes. So there is nothing to lock or repair.
"""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from scratchlab.study.sweeps.tasks import FoldScore

type ScoreKey = tuple[str, int]  # a point's hash, and a fold


def read_cached_scores(directory: Path) -> dict[ScoreKey, FoldScore]:
    """`directory` and a score's key must together cover all that determines the score."""
    scores: dict[ScoreKey, FoldScore] = {}
    for path in sorted(directory.glob("*.json")):
        content = path.read_bytes()
        if path.name == _get_file_name(content):
            scores |= {tuple(key): FoldScore(*fields) for key, fields in json.loads(content)}
    return scores


def cache_scores(directory: Path, scores: Mapping[ScoreKey, FoldScore]) -> None:
    """Failures are not cached: a time limit or a lack of memory need not recur."""
    if entries := [entry for entry in scores.items() if not entry[1].failure]:
        content = json.dumps(entries).encode()
        with suppress(OSError):  # the file only saves time, so the sweep continues without it
            directory.mkdir(parents=True, exist_ok=True)
            (directory / _get_file_name(content)).write_bytes(content)


def _get_file_name(content: bytes) -> str:
    return f"{hashlib.sha256(content).hexdigest()[:32]}.json"
