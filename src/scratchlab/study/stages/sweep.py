"""The sweep stage. Fits run in a child process, which the time limit can kill."""

import time

from scratchlab.errors import InputError
from scratchlab.study.config.class_settings import select_class_keys
from scratchlab.study.config.registry import is_custom_model
from scratchlab.study.config.schema import Config
from scratchlab.study.execution.fingerprints import (
    get_library_versions,
    hash_sweep_code,
    hash_values,
    read_retry_token,
)
from scratchlab.study.execution.progress import open_worker
from scratchlab.study.execution.worker import WorkerError
from scratchlab.study.stages.check import check_against_data
from scratchlab.study.storage.dataset_metadata import DatasetMetadata
from scratchlab.study.storage.sweep_results import SweepResult, format_params
from scratchlab.study.sweeps.search import search_points


def run_sweep(name: str, config: Config) -> None:
    result, start = plan_sweep(name, config), time.perf_counter()
    with open_worker(result.name, config.sweeps[name].time_limit or config.time_limit) as worker:
        check_against_data(worker, config, result.dataset)
        try:
            result = search_points(result, config, worker)
        except (InputError, WorkerError) as error:
            result.status, result.reason = "failed", str(error)
    result.seconds = time.perf_counter() - start
    result.save()
    print(summarize_sweep(result), flush=True)


def plan_sweep(name: str, config: Config) -> SweepResult:
    """Return a `SweepResult` with no measurements."""
    sweep = config.sweeps[name]
    metadata, options = DatasetMetadata.load(sweep.dataset), config.datasets[sweep.dataset]
    settings = sweep.model_dump(exclude={"time_limit"}, exclude_none=True)
    # The order of a grid's keys is an input, because it breaks ties.
    key_orders = [list(grid) for grid in sweep.grids.values()]
    inputs = (name, metadata.model_dump(), options.model_dump(), settings, key_orders, config.seed)
    class_settings = {
        model: select_class_keys(config.get_sweep_settings(name, model))
        for model in filter(is_custom_model, sweep.models)
    }
    code_hash = hash_sweep_code(sweep.models, options.source, config.list_sweep_classes(name))
    return SweepResult(
        sweep=name,
        dataset=sweep.dataset,
        models=sweep.models,
        fingerprint=hash_values(inputs, class_settings, code_hash),
        data_hash=metadata.data_hash,
        retry_token=read_retry_token("sweep", name),
        metric=metadata.metric,
        settings=settings,
        params=sweep.params,
        class_settings=class_settings,
        seed=config.seed,
        dataset_options=options.model_dump(),
        versions=get_library_versions(),
    )


def summarize_sweep(result: SweepResult) -> str:
    if result.status == "failed":
        return f"{result.name}: FAILED: {result.reason}"
    best, metric, points = result.best_point, result.metric, result.points
    lines = [
        f"best {format_params(result.get_coordinates(best)) or best.model}, cross-validated "
        f"{metric} {best.score:.4f}, test {metric} {result.test_metrics[metric]:.4f}, "
        f"{result.seconds:.3g} s" + ("" if result.converged else ", did not converge")
    ]
    if unconverged_count := sum(not point.converged for point in points):
        lines.append(f"{unconverged_count} of {len(points)} points did not converge")
    if failed := [point for point in points if point.status == "failed"]:
        label = format_params(result.get_coordinates(failed[0]))
        lines.append(
            f"{len(failed)} of {len(points)} points failed, first {label} in {failed[0].reason}"
        )
    return "\n".join(f"{result.name}: {line}" for line in lines)
