"""Checks of params.yaml that need the prepared dataset. They run before any fit."""

from scratchlab.study.config.class_settings import Settings
from scratchlab.study.config.estimators import get_feature_kind, index_class_weights, split_settings
from scratchlab.study.config.fields import make_config_error
from scratchlab.study.config.model_entry import CATEGORICAL_KINDS, COLUMN_KINDS, FeatureKind
from scratchlab.study.storage.dataset_metadata import DatasetMetadata


def check_settings_against_data(
    key: str, model: str, settings: Settings, metadata: DatasetMetadata
) -> None:
    """Refuse an unknown class label, and a feature option that would change nothing."""
    if isinstance(settings.get("class_weight"), dict):
        try:
            index_class_weights(settings["class_weight"], metadata.classes)
        except ValueError as error:
            raise make_config_error(f"{key}.class_weight", str(error)) from None
    kind = get_feature_kind(model, "scratch", settings)
    for name in split_settings(model, settings)[1]:
        if problem := _explain_if_unused(name, model, kind, metadata):
            raise make_config_error(f"{key}.{name}", f"{problem}; remove it.")


def _explain_if_unused(name: str, model: str, kind: FeatureKind, metadata: DatasetMetadata) -> str:
    has_text = bool(metadata.get_column_names("text"))
    if name == "binarize":
        if not metadata.image_shape:
            return f"is for pixels, and {metadata.name} has none"
        return "" if kind in CATEGORICAL_KINDS else f"{model} does not take binarised pixels"
    if name not in ("scaling", "bins"):
        return "" if has_text else f"is for text, and {metadata.name} has none"
    if not metadata.get_column_names("numeric"):
        return f"is for numeric columns, and {metadata.name} has none"
    if name == "bins":
        return "" if kind in CATEGORICAL_KINDS else f"{model} does not take binned numbers"
    is_unscaled = kind in CATEGORICAL_KINDS or (kind in COLUMN_KINDS and not has_text)
    return f"{model} does not take scaled numbers" if is_unscaled else ""
