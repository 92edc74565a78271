"""From a model's key and its settings in params.yaml to an estimator, or to its twin."""

from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Any

from scratchlab.study.config.class_settings import CLASS_KEYS, Settings, get_twin_settings
from scratchlab.study.config.model_entry import FeatureKind, Implementation
from scratchlab.study.config.registry import get_model_entry
lazy from scratchlab.study.config.featurizers import list_feature_option_names
lazy from scratchlab.study.custom.classifier import CustomClassifier
lazy from scratchlab.study.custom.loading import list_parameter_names, load_class

# These name our input columns, which the twin does not get if it takes other features.
COLUMN_PARAMETERS = {"categorical_features"}


def split_settings(model: str, settings: Settings) -> tuple[Settings, Settings]:
    """Return the estimator's parameters, and the feature options.

    A name that both know belongs to the estimator, unless it stands under `features:`.
    """
    names = settings.keys() - {"twin", "features"}
    if "class" in settings:
        # A constructor may take **kwargs, so it gets every name that is not a feature option.
        names -= {*CLASS_KEYS}
        if option_names := names & {*list_feature_option_names()}:
            option_names -= {*list_parameter_names(load_class(settings["class"]))}
    else:
        option_names = names - {*resolve_name(get_model_entry(model).estimator)().get_params()}
    params = {name: value for name, value in settings.items() if name in names - option_names}
    feature_options = {name: value for name, value in settings.items() if name in option_names}
    return params, feature_options | (settings.get("features") or {})


def build_estimator(
    model: str,
    implementation: Implementation,
    settings: Settings,
    seed: int,
    classes: Sequence[str] = (),
) -> Any:
    """Return an unfitted estimator. The twin gets our parameters, then those under `twin:`."""
    entry, is_twin = get_model_entry(model), implementation == "sklearn"
    if is_twin:
        params = _translate_for_twin(model, settings)[0]
        params |= entry.twin_params | get_twin_settings(settings)
    else:
        params = split_settings(model, settings)[0]
    if isinstance(params.get("class_weight"), dict) and classes:
        params["class_weight"] = index_class_weights(params["class_weight"], classes)
    if "class" in settings:
        return CustomClassifier(params.pop("class", settings["class"]), params, seed)
    estimator = resolve_name(entry.twin if is_twin else entry.estimator)()
    if "random_state" in estimator.get_params():
        params = {"random_state": seed} | params
    return estimator.set_params(**params)


def find_unmatched_parameters(model: str, settings: Settings) -> list[str]:
    """Return the names of our parameters in `settings` that the twin cannot be given."""
    return _translate_for_twin(model, settings)[1]


def get_feature_kind(model: str, implementation: Implementation, settings: Settings) -> FeatureKind:
    entry = get_model_entry(model)
    if "class" in settings:
        return FeatureKind(settings.get("feature_kind", entry.features))
    if settings.get("metric") == "hamming":  # it counts unequal values, so scaling does not apply
        return FeatureKind.CATEGORIES if implementation == "scratch" else FeatureKind.CODES
    if implementation == "sklearn" and entry.twin_features:
        return entry.twin_features
    return entry.features


def index_class_weights(weights: dict[Any, float], classes: Sequence[str]) -> dict[int, float]:
    """Key `weights` by class index. params.yaml names classes by label."""
    for label in map(str, weights):
        if label not in classes:
            raise ValueError(f"class_weight names {label!r}, but the classes are {list(classes)}.")
    return {classes.index(str(label)): weight for label, weight in weights.items()}


def _translate_for_twin(model: str, settings: Settings) -> tuple[Settings, list[str]]:
    entry, params = get_model_entry(model), split_settings(model, settings)[0]
    if "class" in settings:
        twin_names = set(list_parameter_names(load_class(get_twin_settings(settings)["class"])))
    else:
        twin_names = set(resolve_name(entry.twin)().get_params())
    if entry.twin_features:
        twin_names -= COLUMN_PARAMETERS
    twin_params = {name: value for name, value in params.items() if name in twin_names}
    unmatched_names = [name for name in params if name not in twin_names]
    for name, value, equivalent in entry.twin_equivalents:
        if name in unmatched_names and params[name] == value:
            unmatched_names.remove(name)
            twin_params |= equivalent
    return twin_params, unmatched_names
