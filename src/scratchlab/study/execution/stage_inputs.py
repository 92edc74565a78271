"""Fingerprint files, which show DVC what it cannot see: installed code, users' files and failures.

The check stage writes one for each stage, and DVC reruns a stage when that file changes. So an edit
or an upgrade of the library has the same effect in a checkout as in an installed wheel.

DVC records a stage's parameters and dependencies as they are when the stage ends. A stage therefore
runs inside `require_stable_inputs`, and fails if they are not those that it started from.
"""

import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from scratchlab.errors import InputError
from scratchlab.runtime.files import write_text_atomically
from scratchlab.runtime.import_graph import PACKAGE_DIRECTORY, get_module_path
from scratchlab.study.config.class_settings import list_classes
from scratchlab.study.config.fields import make_config_error
from scratchlab.study.config.paths import (
    JOBS_DIRECTORY,
    PARAMS_PATH,
    PREPARED_DIRECTORY,
    RAW_DIRECTORY,
    SELECTED_DIRECTORY,
    SWEEPS_DIRECTORY,
)
from scratchlab.study.config.schema import Config, load_config
from scratchlab.study.execution.dataset_inputs import get_dataset_paths, hash_dataset_settings
from scratchlab.study.execution.file_watch import make_change_error, watch_paths
from scratchlab.study.execution.fingerprints import (
    Code,
    find_reachable_modules,
    find_stage_code,
    get_fingerprint_path,
    hash_path,
    hash_values,
)


@dataclass(frozen=True)
class StageInputs:
    code: Code
    parameters: Any = None
    files: list[Path] = field(default_factory=list)  # those that dvc.yaml cannot name
    upstream_outputs: list[Path] = field(default_factory=list)  # DVC hashes these itself
    record_pattern: str = ""  # matches the stage's output records, which say whether it failed

    def compute_fingerprint(self) -> dict[str, Any]:
        return {
            "code": self.code.compute_hash(),
            "parameters": hash_values(self.parameters),
            "files": hash_values([hash_path(path) for path in self.files]),
        }


def get_stage_inputs(config: Config, stage: str, name: str = "") -> StageInputs:
    """Return what `stage` reads. `name` is its dataset, job or sweep."""
    datasets = {key: options.model_dump() for key, options in config.datasets.items()}
    results = [JOBS_DIRECTORY, SWEEPS_DIRECTORY]
    match stage:
        case "download":
            sources = {options.source for options in config.datasets.values()}
            return StageInputs(find_stage_code(stage), sources)
        case "prepare":
            files = _require_dataset_files(config, name)
            parameters: Any = config.seed, datasets[name]
            return StageInputs(find_stage_code(stage), parameters, files, [RAW_DIRECTORY])
        case "train":
            job = config.jobs[name]
            classes = list_classes(job.models.values())
            return StageInputs(
                find_stage_code(stage, job.models, config.datasets[job.dataset].source, classes),
                (config.seeds, datasets[job.dataset], job.model_dump()),
                upstream_outputs=[PREPARED_DIRECTORY / job.dataset],
                record_pattern=f"{JOBS_DIRECTORY / name}/*/result.json",
            )
        case "sweep":
            sweep, classes = config.sweeps[name], config.list_sweep_classes(name)
            settings = [config.get_sweep_settings(name, model) for model in sweep.models]
            return StageInputs(
                find_stage_code(
                    stage, sweep.models, config.datasets[sweep.dataset].source, classes
                ),
                # As text, because the order of a grid's keys breaks ties.
                (config.seeds, datasets[sweep.dataset], repr(sweep.model_dump()), settings),
                upstream_outputs=[PREPARED_DIRECTORY / sweep.dataset],
                record_pattern=f"{SWEEPS_DIRECTORY / name}/result.json",
            )
        case "select":
            return StageInputs(
                find_stage_code(stage),
                {key: hash_dataset_settings(config, key) for key in datasets},
                [path for key in datasets for path in _require_dataset_files(config, key)],
                [PREPARED_DIRECTORY, *results],
                record_pattern=f"{SELECTED_DIRECTORY}/*/selection.json",
            )
        case "report":
            return StageInputs(
                Code(find_reachable_modules(["scratchlab.runner.report"])),
                # As text, because the report follows the order of params.yaml.
                repr(config.model_dump(exclude={"cluster", "time_limit"})),
                [PACKAGE_DIRECTORY / "report" / "templates"],
                [PREPARED_DIRECTORY, SELECTED_DIRECTORY, *results],
            )
        case _:
            return StageInputs(find_stage_code(stage))


def list_stages(config: Config) -> list[tuple[str, ...]]:
    """Return each stage that has a fingerprint file, with its dataset, job or sweep."""
    return [
        ("download",),
        *(("prepare", name) for name in config.datasets),
        *(("train", name) for name in config.jobs),
        *(("sweep", name) for name in config.sweeps),
        ("examples",),
        ("select",),
        ("report",),
    ]


def write_fingerprints(config: Config) -> None:
    for address in list_stages(config):
        inputs = get_stage_inputs(config, *address)
        fingerprint = inputs.compute_fingerprint()
        if inputs.record_pattern:
            fingerprint["retry_token"] = _choose_retry_token(inputs.record_pattern)
        write_text_atomically(get_fingerprint_path(*address), json.dumps(fingerprint) + "\n")


@contextmanager
def require_stable_inputs(config: Config, *address: str) -> Iterator[None]:
    """Raise `InputError` if an input changes between the check stage and the end of the block."""
    inputs = _get_current_inputs(config, address)
    module_paths = map(get_module_path, inputs.code.module_names)
    with watch_paths(
        [*module_paths, *inputs.code.study_files, *inputs.files, *inputs.upstream_outputs]
    ):
        checked = json.loads(get_fingerprint_path(*address).read_bytes())
        for part, value in inputs.compute_fingerprint().items():
            if value != checked[part]:
                raise make_change_error(f"This stage's {part}")
        yield
    # By value, so that a comment or another stage's parameters can be edited during a long stage.
    parameters = _get_current_inputs(load_config(), address).parameters
    if hash_values(parameters) != checked["parameters"]:
        raise make_change_error(PARAMS_PATH)


def _get_current_inputs(config: Config, address: tuple[str, ...]) -> StageInputs:
    if address not in list_stages(config):
        raise InputError(f"{PARAMS_PATH} no longer has {address[-1]}. Run `dvc repro` again.")
    return get_stage_inputs(config, *address)


def _choose_retry_token(record_pattern: str) -> str:
    """Return the recorded token or, after a failure, a new one, so that DVC reruns the stage."""
    try:
        records = [json.loads(path.read_bytes()) for path in sorted(Path().glob(record_pattern))]
    except ValueError:  # DVC detects the damaged output, and restores or reruns the stage
        return ""
    if any(record.get("status") == "failed" for record in records):
        return uuid.uuid4().hex
    return records[0].get("retry_token", "") if records else ""


def _require_dataset_files(config: Config, dataset: str) -> list[Path]:
    paths = get_dataset_paths(config.datasets[dataset])
    for option, path in paths.items():
        if not Path(path).exists():
            problem = f"{path} is missing; correct the path or run `dvc pull`."
            raise make_config_error(f"datasets.{dataset}.{option}", problem)
    return list(map(Path, paths.values()))
