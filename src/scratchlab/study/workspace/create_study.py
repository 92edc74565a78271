"""`scratchlab init`: a new study directory, from the repository's own pipeline."""

import shutil
import subprocess
from pathlib import Path

from scratchlab.errors import InputError
from scratchlab.study.config.paths import OWN_DIRECTORY, PARAMS_PATH
from scratchlab.study.workspace.pipeline_files import (
    IGNORE_PATTERNS,
    TEMPLATE_DIRECTORY,
    append_missing_lines,
    get_pipeline_paths,
)

DVC_CONFIG_PATH = Path(".dvc/config")
DVC_CONFIG = "[core]\n    analytics = false\n    check_update = false\n"
# DVC would delete a user's file at one of these paths before it writes there.
RESERVED_PATHS = ["dvc.lock", "build", "data/raw", "data/prepared", "results", "reports", "stages"]


def create_study(directory: Path, offline: bool) -> None:
    sources = {path: TEMPLATE_DIRECTORY / path for path in get_pipeline_paths()}
    sources[PARAMS_PATH] = TEMPLATE_DIRECTORY / ("params.offline.yaml" if offline else PARAMS_PATH)
    for path in [PARAMS_PATH, *sources, *map(Path, RESERVED_PATHS)]:
        if (directory / path).exists(follow_symlinks=False):
            raise InputError(
                f"{directory / path} exists, and is left as it is: choose a new directory."
            )
    if not shutil.which("git"):
        raise InputError("DVC needs git, which is not installed.")

    (directory / "stages").mkdir(parents=True)
    for path, source in sources.items():
        shutil.copyfile(source, directory / path)
    ignore_patterns: dict[str, list[str]] = IGNORE_PATTERNS | {f"{OWN_DIRECTORY}/.gitignore": []}
    for name, patterns in ignore_patterns.items():
        append_missing_lines(directory / name, patterns)
    if not (directory / DVC_CONFIG_PATH).exists():
        (directory / DVC_CONFIG_PATH).write_text(DVC_CONFIG)
    if not (directory / ".git").exists():
        _create_repository(directory, [*map(str, [*sources, DVC_CONFIG_PATH]), *ignore_patterns])


def _create_repository(directory: Path, paths: list[str]) -> None:
    """`dvc exp run` needs a commit. It has only our files, so it needs no git identity."""
    settings = ["user.name=scratchlab", "user.email=scratchlab@localhost", "commit.gpgsign=false"]
    git = ["git", *(argument for setting in settings for argument in ("-c", setting))]
    for command in (["init"], ["add", "--force", *paths], ["commit", "-m", "Start the study"]):
        subprocess.run([*git, *command], cwd=directory, check=True, capture_output=True)
