"""The trained model that `scratchlab predict` uses, provided that it is still current."""

from pathlib import Path

from scratchlab.errors import InputError
from scratchlab.study.config.fields import suggest_choice
from scratchlab.study.config.schema import Config
from scratchlab.study.execution.dataset_inputs import (
    hash_class_files,
    hash_dataset_files,
    hash_dataset_settings,
)
from scratchlab.study.storage.results import load_results
from scratchlab.study.storage.selection import Selection
from scratchlab.study.workspace.format_1_selection import select_format_1_model


def find_model(config: Config, dataset: str, model: str | None = None) -> tuple[Path, str]:
    """Return the directory and a description of the job's `model`, or of the selected model."""
    if dataset not in config.datasets:
        raise InputError(
            f"No dataset is called {dataset}; {suggest_choice(dataset, config.datasets)}"
        )
    if old_result := select_format_1_model(config, dataset, model):
        accuracy = f"cross-validated accuracy {old_result.validation_accuracy:.4f}"
        return old_result.directory, f"{old_result.model} ({accuracy}), without calibration"
    selection = Selection.load(dataset)
    _require_current(selection, config)
    if model is None:
        if selection.status != "finished":
            raise InputError(
                f"No model is selected for {dataset}: {selection.reason}. Run `dvc repro`."
            )
        return selection.directory, selection.describe()

    results = {r.model: r for r in load_results(config, dataset) if not r.is_twin}
    if model not in results:
        raise InputError(f"No job trains {model} on {dataset}; {suggest_choice(model, results)}")
    result = results[model]
    if result.status != "finished":
        raise InputError(f"{model} was not trained on {dataset}: {result.reason}")
    if selection.status == "finished" and result.fingerprint not in {
        c.fingerprint for c in selection.candidates
    }:
        raise InputError(f"{model} was last trained with other settings or data: run `dvc repro`.")
    return (
        result.directory,
        f"{model}, as its job trained it; the expected score is not for this model",
    )


def _require_current(selection: Selection, config: Config) -> None:
    dataset = selection.dataset
    if selection.settings_hash != hash_dataset_settings(config, dataset):
        raise InputError(
            f"The parameters of {dataset} have changed since training: run `dvc repro`."
        )
    file_hashes = hash_dataset_files(config.datasets[dataset]) | hash_class_files(config, dataset)
    for path, file_hash in file_hashes.items():
        if selection.file_hashes.get(path) != file_hash:
            raise InputError(f"{path} has changed since training: run `dvc repro`.")
