"""The check stage: validate params.yaml before any work, and write the stages' fingerprints."""

from scratchlab.errors import InputError
from scratchlab.runtime.files import write_text_atomically
from scratchlab.study.config.class_settings import select_checkable_settings
from scratchlab.study.config.paths import get_cache_directory
from scratchlab.study.config.schema import Config
from scratchlab.study.execution.fingerprints import Code, find_reachable_modules, hash_values
from scratchlab.study.execution.stage_client import exit_through_server
from scratchlab.study.execution.stage_inputs import write_fingerprints
lazy from scratchlab.study.config.data_validation import check_settings_against_data
lazy from scratchlab.study.config.validation import check_parameters
lazy from scratchlab.study.execution.worker import Worker
lazy from scratchlab.study.storage.dataset_metadata import DatasetMetadata
lazy from scratchlab.study.sweeps.validation import check_sweep_against_data, check_sweeps


def run_check(config: Config) -> None:
    # Importing every estimator takes seconds, so an unchanged study is not validated again.
    path = get_cache_directory() / "checked"
    code = Code(find_reachable_modules([__name__]))
    state_hash = hash_values(config.model_dump(), code.compute_hash())
    if not path.exists() or path.read_text() != state_hash:
        exit_through_server("check")  # the stages that follow a change need the same imports
        check_parameters(config)
        check_sweeps(config)
        write_text_atomically(path, state_hash)
    write_fingerprints(config)


def check_against_data(worker: Worker, config: Config, dataset: str) -> None:
    """Refuse settings, in any job or sweep on `dataset`, that do not fit its prepared data.

    Train and sweep stages start with this. It runs in their worker, which needs the estimators.
    """
    if error := worker.call(_find_settings_error, config, dataset):
        raise error


def _find_settings_error(config: Config, dataset: str) -> InputError | None:
    metadata = DatasetMetadata.load(dataset)
    try:
        for name, job in config.jobs.items():
            if job.dataset == dataset:
                for model, settings in job.models.items():
                    key = f"jobs.{name}.models.{model}"
                    checkable_settings = select_checkable_settings(settings)
                    check_settings_against_data(key, model, checkable_settings, metadata)
        for name, sweep in config.sweeps.items():
            if sweep.dataset == dataset:
                check_sweep_against_data(name, config, metadata)
    except InputError as error:
        return error
    return None
