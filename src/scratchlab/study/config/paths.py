"""The locations of a study's files. Paths are relative to its directory, as in dvc.yaml."""

import os
from pathlib import Path

from scratchlab.errors import InputError

PARAMS_PATH = Path("params.yaml")
RAW_DIRECTORY = Path("data/raw")
OWN_DIRECTORY = Path("data/own")
PREPARED_DIRECTORY = Path("data/prepared")
FINGERPRINT_DIRECTORY = Path("build/fingerprints")
SELECTED_DIRECTORY = Path("build/selected")
RUN_IDS_PATH = Path("build/runs.json")
JOBS_DIRECTORY = Path("results/jobs")
SWEEPS_DIRECTORY = Path("results/sweeps")
EXAMPLES_PATH = Path("results/examples.json")
REPORT_DIRECTORY = Path("reports")


def get_study_root() -> Path:
    """Return the study's directory, also inside the temporary copy of `dvc exp run --temp`."""
    return Path(os.environ.get("DVC_ROOT", ".")).resolve()


def get_cache_directory() -> Path:
    """Return the directory of the files that only save time, and are safe to delete."""
    directory = get_study_root() / ".scratchlab"
    directory.mkdir(exist_ok=True)
    return directory


def enter_study() -> None:
    """Change to the study that contains the working directory."""
    working_directory = Path.cwd()
    for directory in (working_directory, *working_directory.parents):
        if (directory / PARAMS_PATH).is_file() and (directory / "dvc.yaml").is_file():
            os.chdir(directory)
            return
    raise InputError(
        f"{working_directory} is not in a study: cd into one, or run `scratchlab init DIR`."
    )
