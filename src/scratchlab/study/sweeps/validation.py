"""Checks that refuse an invalid sweep by key, before any fit."""

import re
from collections import defaultdict
from importlib.util import find_spec
from typing import Any

from scratchlab.errors import InputError
from scratchlab.study.config.class_settings import select_checkable_settings, select_class_keys
from scratchlab.study.config.data_validation import check_settings_against_data
from scratchlab.study.config.estimators import build_estimator, split_settings
from scratchlab.study.config.fields import make_config_error
from scratchlab.study.config.schema import Config
from scratchlab.study.config.sweep_schema import MAX_POINT_COUNT, Range, SweepConfig
from scratchlab.study.config.validation import check_settings
from scratchlab.study.storage.dataset_metadata import DatasetMetadata
from scratchlab.study.storage.scores import has_probabilities
from scratchlab.study.storage.sweep_results import format_params
from scratchlab.study.sweeps.search_space import SearchPoint, count_points, list_points

# For these, 1 is a count and 1.0 is a fraction. For all others they are the same value.
COUNT_OR_FRACTION_PARAMETERS = ("min_df", "max_df", "max_features", "max_samples")
SCHEDULER_ADDRESS = re.compile(r"((tcp|tls)://)?([\w.-]+|\[[\da-fA-F:.]+\]):(?P<port>[0-9]{1,5})")


def check_sweeps(config: Config) -> None:
    if config.cluster is not None:
        _check_cluster(config.cluster, is_used=bool(config.sweeps))
    for name, sweep in config.sweeps.items():
        _check_search_space(f"sweeps.{name}", sweep)
        for point in list_points(sweep, config.seed):
            _check_point(name, config, point)


def check_sweep_against_data(name: str, config: Config, metadata: DatasetMetadata) -> None:
    """Refuse an unknown class label, and a feature option that no point would use."""
    sweep = config.sweeps[name]
    errors_by_option: dict[str, list[InputError | None]] = defaultdict(list)
    for point in list_points(sweep, config.seed):
        point_settings = config.get_sweep_settings(name, point.model) | point.params
        params, feature_options = split_settings(
            point.model, select_checkable_settings(point_settings)
        )
        params |= select_class_keys(point_settings)
        feature_options.pop("train_size", None)
        key = get_section_key(name, point, "class_weight")
        check_settings_against_data(key, point.model, params, metadata)
        for option, value in feature_options.items():
            key, settings = get_section_key(name, point, option), {"features": {option: value}}
            try:
                check_settings_against_data(key, point.model, params | settings, metadata)
                errors_by_option[option].append(None)
            except InputError as error:
                errors_by_option[option].append(error)
    for errors in errors_by_option.values():
        if errors[0] and all(errors):
            raise errors[0]


def get_section_key(name: str, point: SearchPoint, parameter: str) -> str:
    """Return the key of the mapping in params.yaml that sets `parameter` at `point`."""
    return f"sweeps.{name}.{point.grid_key if parameter in point.params else 'params'}"


def _check_cluster(address: str, is_used: bool) -> None:
    match = SCHEDULER_ADDRESS.fullmatch(address)
    if not match or not 0 < int(match["port"]) < 2**16:
        raise make_config_error(
            "cluster", "give the scheduler's host and port, as in tcp://127.0.0.1:8786, or null."
        )
    if is_used and find_spec("distributed") is None:
        raise make_config_error(
            "cluster",
            "a cluster needs Dask: install scratchlab with its `cluster` extra, "
            "or set `cluster: null` to use this machine's cores.",
        )


def _check_search_space(key: str, sweep: SweepConfig) -> None:
    for grid_key, grid in sweep.grids.items():
        for parameter, values in grid.items():
            parameter_key = f"{key}.{grid_key}.{parameter}"
            if parameter in sweep.params:
                problem = "is also fixed under `params`; remove one of the two."
                raise make_config_error(parameter_key, problem)
            if not isinstance(values, Range):
                _check_duplicates(parameter_key, values, parameter in COUNT_OR_FRACTION_PARAMETERS)
            elif not (values.count or sweep.budget):
                problem = "give the range a `count`, or the sweep a `budget` of points to sample."
                raise make_config_error(parameter_key, problem)
    if not sweep.budget and (point_count := count_points(sweep)) > MAX_POINT_COUNT:
        raise make_config_error(
            f"{key}.grid",
            f"has {point_count:,} points, and the limit is {MAX_POINT_COUNT:,}; use fewer values, "
            "or set a `budget` of points to sample.",
        )


def _check_duplicates(key: str, values: list[Any], is_type_significant: bool) -> None:
    seen = set()
    for value in values:
        identity = value if type(value) in (int, float) and not is_type_significant else repr(value)
        if identity in seen:
            raise make_config_error(key, f"lists {value!r} twice.")
        seen.add(identity)


def _check_point(name: str, config: Config, point: SearchPoint) -> None:
    def make_error(parameter: str, problem: str) -> InputError:
        return make_config_error(f"{get_section_key(name, point, parameter)}.{parameter}", problem)

    sweep = config.sweeps[name]
    options = config.datasets[sweep.dataset]
    settings = config.get_sweep_settings(name, point.model) | point.params
    if not _is_train_size(size := settings.pop("train_size", 1.0)):
        problem = f"give a fraction above 0 and up to 1.0, or a count of 2 or more, not {size!r}."
        raise make_error("train_size", problem)
    if "twin" in settings:
        raise make_error("twin", "a sweep runs our implementation only; remove it.")
    grid_key = f"sweeps.{name}.{point.grid_key}"
    try:
        # The whole point is checked, because one value may be valid only beside another.
        check_settings(grid_key, point.model, settings, options)
    except InputError as error:
        detail = str(error).partition(grid_key)[2]
        problem = f"at {format_params({'model': point.model} | point.params)}: "
        problem += detail.partition(": ")[2]
        for word in re.findall(r"[\w-]+", detail):
            if word in settings:
                raise make_error(word, problem) from None
        raise make_config_error(grid_key, problem) from None
    if options.metric != "log_loss" or "class" in settings:  # checked once the class is fitted
        return
    if not has_probabilities(build_estimator(point.model, "scratch", settings, 0)):
        raise make_config_error(
            f"{grid_key}.model"
            if "model" in sweep.grids[point.grid_key]
            else f"sweeps.{name}.model",
            f"{point.model} gives no probabilities, which `metric: log_loss` of the dataset "
            f"{sweep.dataset} needs; sweep another model, or use another metric.",
        )


def _is_train_size(size: Any) -> bool:
    return size >= 2 if type(size) is int else isinstance(size, float) and 0 < size <= 1
