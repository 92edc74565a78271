"""The tags that say who logged a run, from which commit, and for which DVC experiments."""

import os
import re
import socket
import subprocess

from scratchlab.study.config.paths import REPORT_DIRECTORY, get_study_root
from scratchlab.study.execution.fingerprints import hash_values
from scratchlab.tracking.store import get_study_database

# A run gets PUBLISHER_TAG when it is created, and IDENTITY_TAG when all of it is logged.
PUBLISHER_TAG, IDENTITY_TAG = "scratchlab.publisher", "scratchlab.identity"
PARENT_TAG = "mlflow.parentRunId"
# Files that git tracks and that the pipeline itself rewrites.
PIPELINE_OUTPUTS = ("dvc.lock", str(REPORT_DIRECTORY), "*.gitignore")


def get_publisher_id() -> str:
    """On a shared server, this tells the study's runs from those that another is still logging."""
    if get_study_database():
        return "study"
    return hash_values(socket.gethostname(), get_study_root())[:16]


def get_commit_tags() -> dict[str, str]:
    """Name HEAD as the source only if no tracked file differs from it."""
    commit = _run_git("rev-parse", "--verify", "--quiet", "HEAD")
    if not commit:
        return {}
    exclusions = [f":(exclude){pattern}" for pattern in PIPELINE_OUTPUTS]
    if edited_paths := _run_git("diff", "--name-only", "--relative", "HEAD", "--", *exclusions):
        return {"git_base_commit": commit, "git_edited_files": ", ".join(edited_paths.splitlines())}
    return {"mlflow.source.git.commit": commit}


def get_dvc_experiment_tags() -> dict[str, str]:
    """A tag has one value, so each experiment that shares a run also adds a key of its own."""
    if not (name := os.environ.get("DVC_EXP_NAME")):
        return {}
    key = "dvc_experiment." + re.sub(r"[^\w.-]", "_", name)[:200]
    return {"dvc_experiment": name, key: "true"}


def _run_git(*arguments: str) -> str:
    return subprocess.run(["git", *arguments], capture_output=True, text=True).stdout.strip()
