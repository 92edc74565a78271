"""`scratchlab upgrade`: a study's own files, from format 1 to the current format.

Every step is atomic and skips what is done, and dvc.yaml, which declares the format, is replaced
last. An interrupted upgrade therefore continues when it is run again.
"""

import hashlib
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

from scratchlab.errors import InputError
from scratchlab.runtime.files import write_bytes_atomically, write_text_atomically
from scratchlab.study.config.paths import PARAMS_PATH
from scratchlab.study.config.registry import get_registry_key
from scratchlab.study.config.schema import Config, DownloadedSource
from scratchlab.study.stages.prepare import read_dataset
from scratchlab.study.storage.dataset_metadata import DatasetMetadata
from scratchlab.study.workspace.add_dataset import prepare_with_detected_columns
from scratchlab.study.workspace.backup import write_backup
from scratchlab.study.workspace.format_1_selection import FORMAT_1_OPTIONS
from scratchlab.study.workspace.params_file import insert_entries
from scratchlab.study.workspace.pipeline_files import (
    FULL_REPORT_PATH,
    IGNORE_PATTERNS,
    TEMPLATE_DIRECTORY,
    append_missing_lines,
    get_pipeline_paths,
)

# The start of the SHA-256 of each file that `scratchlab init` wrote in format 1.
FORMAT_1_HASHES = {
    "dvc.yaml": "f6075947b9039c64",
    "stages/__init__.py": "af647d5c2f99c2f5",
    "stages/check.py": "5a78aaf0d54de344",
    "stages/download.py": "350240bc20bd503e",
    "stages/examples.py": "754a70bde44bed29",
    "stages/finish.py": "d64f813321ceda86",
    "stages/prepare.py": "ce98640178ae8f30",
    "stages/publish.py": "410717011bd341b0",
    "stages/report.py": "d305f51eedc81026",
    "stages/sweep.py": "44c735078bc57d8c",
    "stages/train.py": "2fa7c71989d11422",
}


def upgrade_study_files(config: Config) -> Iterator[str]:
    """Upgrade the study in the working directory, and yield a message after each change."""
    yield from _preserve_settings(config)
    for name, patterns in IGNORE_PATTERNS.items():
        if added_patterns := append_missing_lines(Path(name), patterns):
            yield f"Added to {name}: {', '.join(added_patterns)}"
    if _run_git("ls-files", FULL_REPORT_PATH).stdout:  # DVC refuses an output that git tracks
        process = _run_git("rm", "--cached", "--force", FULL_REPORT_PATH)
        if process.returncode:
            raise InputError(f"Could not untrack {FULL_REPORT_PATH}: {process.stderr.strip()}")
        yield f"Removed {FULL_REPORT_PATH} from git's index: it shows cell values."
    for path in get_pipeline_paths():
        yield from _replace_with_template(path)


def _preserve_settings(config: Config) -> Iterator[str]:
    """Write format 1's value of each option whose new default would change a dataset's results."""
    entries: dict[tuple[str, ...], dict[str, Any]] = {}
    changes: list[str] = []
    hints: list[str] = []
    for name, options in config.datasets.items():
        if options.source in get_args(DownloadedSource):  # balanced, and no tables
            continue
        try:
            dataset = read_dataset(options.model_copy(update={"case_sensitive": True}))
            metadata = prepare_with_detected_columns(name, dataset, options, config.seed)
        except InputError, OSError:
            keys = FORMAT_1_OPTIONS if options.source == "file" else ["metric"]
            reasons = dict.fromkeys(keys, "its data could not be read to check the new default")
        else:
            reasons = dict(_find_changed_defaults(metadata))
            hints += _describe_new_behaviour(metadata, config)
        for key, reason in reasons.items():
            if key not in options.model_fields_set:
                value = entries.setdefault(("datasets", name), {})[key] = FORMAT_1_OPTIONS[key]
                changes.append(f"{name}: wrote `{key}: {str(value).lower()}`, because {reason}.")
    if entries:
        content = PARAMS_PATH.read_bytes()
        text = insert_entries(content.decode(), entries)
        backup_path = write_backup(PARAMS_PATH, content)
        write_text_atomically(PARAMS_PATH, text)
        yield f"Edited {PARAMS_PATH} to keep your settings. The original is {backup_path}."
    yield from (*changes, *hints)


def _find_changed_defaults(metadata: DatasetMetadata) -> Iterator[tuple[str, str]]:
    if metadata.metric != "accuracy":
        yield "metric", f"the default for imbalanced classes is now {metadata.metric}"
    for values in (metadata.classes, *metadata.categories.values()):
        if len({value.casefold() for value in values}) < len(values):
            yield "case_sensitive", "values that differ only in letter case now merge by default"


def _describe_new_behaviour(metadata: DatasetMetadata, config: Config) -> Iterator[str]:
    name = metadata.name
    for key, column in metadata.model_dump(include={"group_column", "time_column"}).items():
        if column and metadata.source == "file":
            yield (
                f"{name}: `scratchlab add` would now write `{key}: {column}`. Without it, random "
                "splits can overstate the score on new rows. It was not written."
            )
    for column in metadata.get_column_names("date"):
        yield f"{name}: the dates in column {column!r} now give features, unless it is `ignored`."
    for column, categories in metadata.categories.items():
        for value in sorted({"NA", "None"}.intersection(categories)):
            yield f"{name}: {value} in column {column!r} is now a category, and no longer missing."
    models = [model for job in config.jobs.values() if job.dataset == name for model in job.models]
    models += [m for sweep in config.sweeps.values() if sweep.dataset == name for m in sweep.models]
    if "gaussian_nb" in map(get_registry_key, models) and metadata.get_column_names("numeric"):
        yield (
            f"{name}: gaussian_nb now gets standardised columns. For the former behaviour, give "
            "the model `scaling: none`."
        )


def _replace_with_template(path: Path) -> Iterator[str]:
    new_content, message = (TEMPLATE_DIRECTORY / path).read_bytes(), f"Created {path}."
    if path.exists():
        if (content := path.read_bytes()) == new_content:
            return
        message = f"Replaced {path}."
        if hashlib.sha256(content).hexdigest()[:16] != FORMAT_1_HASHES.get(path.as_posix()):
            message += f" You had edited it: your version is {write_backup(path, content)}."
    write_bytes_atomically(path, new_content)
    yield message


def _run_git(*arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["git", *arguments], capture_output=True, text=True)
