"""`scratchlab remove`: a dataset's entries in params.yaml and dvc.lock, and its files."""

import json
import shutil
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ruamel.yaml import YAML

from scratchlab.runtime.files import replace_atomically, write_text_atomically
from scratchlab.study.config.paths import (
    JOBS_DIRECTORY,
    OWN_DIRECTORY,
    PARAMS_PATH,
    PREPARED_DIRECTORY,
    SELECTED_DIRECTORY,
    SWEEPS_DIRECTORY,
    get_cache_directory,
)
from scratchlab.study.config.schema import Config
from scratchlab.study.storage.migrations.dvc_lock import LOCK_PATH
from scratchlab.study.storage.results import RESULT_FILE
from scratchlab.study.workspace.params_file import delete_entry

STAGE_OF_SECTION = {"datasets": "prepare", "jobs": "train", "sweeps": "sweep"}


@dataclass
class Removal:
    entries: list[tuple[str, str]]  # a section of params.yaml, and a name in it
    paths: list[Path]
    params_text: str  # without `entries`

    def apply(self) -> None:
        """Edit params.yaml last, so that an interrupted removal can be run again."""
        for path in self.paths:
            if path.suffix == ".dvc":
                _untrack_copy(path)
            if path.is_dir(follow_symlinks=False):
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)
        _delete_locked_stages([f"{STAGE_OF_SECTION[key]}@{name}" for key, name in self.entries])
        write_text_atomically(PARAMS_PATH, self.params_text)


def plan_removal(config: Config, dataset: str) -> Removal:
    """Return what belongs to `dataset`, and change nothing."""
    jobs = [name for name, job in config.jobs.items() if job.dataset == dataset]
    sweeps = [name for name, sweep in config.sweeps.items() if sweep.dataset == dataset]
    entries = [("datasets", dataset), *(("jobs", name) for name in jobs)]
    entries += [("sweeps", name) for name in sweeps]
    params_text = PARAMS_PATH.read_text(encoding="utf-8")
    for section, name in reversed(entries):  # an alias comes after its anchor
        params_text = delete_entry(params_text, section, name)

    paths = {PREPARED_DIRECTORY / dataset, SELECTED_DIRECTORY / dataset}
    paths |= {JOBS_DIRECTORY / name for name in jobs} | {SWEEPS_DIRECTORY / name for name in sweeps}
    # Results of jobs and sweeps that are no longer in params.yaml, and those cached for a retry.
    cache_directory = get_cache_directory().relative_to(Path.cwd(), walk_up=True) / "results"
    for parent in (JOBS_DIRECTORY, SWEEPS_DIRECTORY, cache_directory):
        paths |= {path for path in parent.glob("*") if _read_dataset_name(path) == dataset}
    shared_copies = _find_copies(config, config.datasets.keys() - {dataset})
    for directory in _find_copies(config, {dataset}) - shared_copies:
        paths |= {directory, Path(f"{directory}.dvc")}
    return Removal(entries, sorted(path for path in paths if path.exists()), params_text)


def _find_copies(config: Config, datasets: set[str]) -> set[Path]:
    """Return the directories that `scratchlab add` made and `datasets` read from."""
    paths = [
        Path(path).resolve()
        for dataset in datasets
        for key, path in config.datasets[dataset]
        if key.endswith("path") and path
    ]
    directories = (path.with_suffix("") for path in OWN_DIRECTORY.glob("*.dvc"))
    return {
        directory
        for directory in directories
        # A file that the user put there and tracked may be the only copy.
        if not directory.is_file() and any(directory.resolve() in path.parents for path in paths)
    }


def _read_dataset_name(directory: Path) -> str | None:
    with suppress(StopIteration, ValueError):
        return json.loads(next(directory.rglob(RESULT_FILE)).read_bytes()).get("dataset")
    return None


def _untrack_copy(dvc_file: Path) -> None:
    ignore_path = dvc_file.with_name(".gitignore")
    lines = ignore_path.read_text(encoding="utf-8").splitlines() if ignore_path.exists() else []
    text = "".join(f"{line}\n" for line in lines if line != f"/{dvc_file.stem}")
    write_text_atomically(ignore_path, text)
    command = ["git", "rm", "--cached", "--force", "--ignore-unmatch", str(dvc_file)]
    subprocess.run(command, capture_output=True)


def _delete_locked_stages(stages: list[str]) -> None:
    """DVC keeps the entry of a stage that no longer exists."""
    if LOCK_PATH.exists():
        yaml = YAML()
        document = yaml.load(LOCK_PATH)
        for stage in stages:
            document["stages"].pop(stage, None)
        with replace_atomically(LOCK_PATH) as temporary_path:
            yaml.dump(document, temporary_path)
