"""Checks of the settings in params.yaml against the estimators that will take them."""

from collections.abc import Iterable
from typing import Any

from pydantic import ValidationError

from scratchlab.study.config.class_settings import Settings, select_checkable_settings
from scratchlab.study.config.estimators import build_estimator, split_settings
from scratchlab.study.config.featurizers import (
    build_vectorizer,
    list_feature_option_names,
    override_feature_options,
)
from scratchlab.study.config.fields import make_config_error, suggest_choice
from scratchlab.study.config.schema import Config, FeatureOptions


def check_parameters(config: Config) -> None:
    """Check the datasets and jobs. `sweeps/` checks the sweeps."""
    for name, dataset in config.datasets.items():
        _check_vectorizer(f"datasets.{name}.text", dataset)
    for name, job in config.jobs.items():
        for model, settings in job.models.items():
            key = f"jobs.{name}.models.{model}"
            check_settings(key, model, settings, config.datasets[job.dataset])
            if "class" not in settings:
                _check_twin(key, model, settings)


def check_settings(key: str, model: str, settings: Settings, options: FeatureOptions) -> None:
    """Check our estimator's parameters, and the feature options that override `options`."""
    if not isinstance(settings.get("features") or {}, dict):
        raise make_config_error(f"{key}.features", "give a mapping, as in {ngram_range: [1, 2]}.")
    settings = select_checkable_settings(settings)
    estimator = build_estimator(model, "scratch", settings, 0)
    _check_values(key, estimator)
    if overrides := split_settings(model, settings)[1]:
        feature_names = list_feature_option_names()
        _check_names(f"{key}.features", settings.get("features") or {}, feature_names)
        _check_names(key, overrides, [*estimator.get_params(), *feature_names])
        try:
            _check_vectorizer(key, override_feature_options(options, overrides))
        except ValidationError as error:
            detail = error.errors()[0]
            problem = f"{detail['msg']}, not {detail['input']!r}."
            raise make_config_error(f"{key}.{detail['loc'][0]}", problem) from None


def _check_vectorizer(key: str, options: FeatureOptions) -> None:
    if options.text:
        default_vectorizer = build_vectorizer(FeatureOptions(vectorizer=options.vectorizer))
        _check_names(key, options.text, default_vectorizer.get_params())
        _check_values(key, build_vectorizer(options))


def _check_twin(key: str, model: str, settings: Settings) -> None:
    overrides = settings.get("twin")
    if overrides is False:
        return
    if not isinstance(overrides, dict | None):
        problem = "give the twin's own parameters, as in {solver: saga}, or false for no twin."
        raise make_config_error(f"{key}.twin", problem)
    parameter_names = build_estimator(model, "sklearn", {}, 0).get_params()
    _check_names(f"{key}.twin", overrides or {}, parameter_names)
    advice = " That is scikit-learn's limit: give it a value of its own under `twin:`."
    _check_values(key, build_estimator(model, "sklearn", settings, 0), advice)


def _check_names(key: str, names: Iterable[str], known_names: Iterable[str]) -> None:
    for name in names:
        if name not in known_names:
            problem = f"unknown parameter; {suggest_choice(name, known_names)}"
            raise make_config_error(f"{key}.{name}", problem)


def _check_values(key: str, estimator: Any, advice: str = "") -> None:
    try:
        if hasattr(estimator, "_parameter_constraints"):
            estimator._validate_params()
    except (TypeError, ValueError) as error:
        raise make_config_error(key, f"{error}{advice}") from None
