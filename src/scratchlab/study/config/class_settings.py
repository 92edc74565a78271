"""The keys with which params.yaml names a user's own class and its twin."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from scratchlab.study.config.fields import suggest_choice
from scratchlab.study.config.model_entry import FeatureKind
from scratchlab.study.config.registry import MODEL_REGISTRY, get_registry_key, is_custom_model

type Settings = dict[str, Any]
type Problems = Iterator[tuple[str, str]]  # a key of params.yaml, and what is wrong with it

CLASS_KEYS = ("class", "feature_kind")  # a sweep inherits these from the job's model
CLASS_LOCATION = re.compile(r"\w+(\.\w+)*(?<!\.py):\w+(\.\w+)*")


def get_twin_settings(settings: Settings) -> Settings:
    """Return what stands under `twin:`, where a string is short for `{class: ...}`."""
    twin = settings.get("twin") or {}
    return {"class": twin} if isinstance(twin, str) else twin


def has_twin(settings: Settings) -> bool:
    if "class" in settings:
        return "class" in get_twin_settings(settings)
    return settings.get("twin") is not False


def list_classes(models_settings: Iterable[Settings], include_twins: bool = True) -> list[str]:
    """Return each distinct "module:Class" that the settings name."""
    locations = set()
    for settings in models_settings:
        if "class" in settings:
            locations.add(settings["class"])
            if include_twins and has_twin(settings):
                locations.add(get_twin_settings(settings)["class"])
    return sorted(locations)


def select_class_keys(settings: Settings) -> Settings:
    return {name: settings[name] for name in CLASS_KEYS if name in settings}


def select_checkable_settings(settings: Settings) -> Settings:
    """Drop the keys that only a user's class can check, so that validation never imports it."""
    if "class" not in settings:
        return settings
    names = (*CLASS_KEYS, "features", "class_weight")
    return {name: value for name, value in settings.items() if name in names}


def find_model_problems(key: str, model: str, settings: Settings) -> Problems:
    """Check that `model` is either ours, or another key whose `settings` name a class."""
    if "class" not in settings:
        if is_custom_model(model):
            advice = suggest_choice(model, MODEL_REGISTRY)
            yield key, f'unknown model {model}; {advice} Your own needs class: "module:Class".'
        return
    if not is_custom_model(model):
        name = get_registry_key(model)
        yield key, f"{name} is a built-in model; give your class another key, such as my_{name}."
    yield from _find_invalid_location(f"{key}.class", settings["class"])
    if (kind := settings.get("feature_kind", FeatureKind.SCALED)) not in list(FeatureKind):
        yield f"{key}.feature_kind", f"unknown kind {kind}; {suggest_choice(kind, FeatureKind)}"
    if twin := settings.get("twin"):
        yield from _find_invalid_location(
            f"{key}.twin", twin.get("class") if isinstance(twin, dict) else twin
        )


def _find_invalid_location(key: str, location: object) -> Problems:
    if not (isinstance(location, str) and CLASS_LOCATION.fullmatch(location)):
        yield key, f'name a class as "module:Class", without ".py", not {location!r}.'
