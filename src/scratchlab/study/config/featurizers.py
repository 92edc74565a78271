"""From the feature options in params.yaml to an unfitted transformer of a dataset's rows."""

from pkgutil import resolve_name
from typing import Any

from scratchlab.errors import InputError
from scratchlab.features.coded_tables import CodedTableFeaturizer
from scratchlab.features.pixels import PixelFeaturizer
from scratchlab.features.sparse_columns import SparseFeaturizer
from scratchlab.features.tables import TableFeaturizer
from scratchlab.study.config.model_entry import CATEGORICAL_KINDS, COLUMN_KINDS, FeatureKind
from scratchlab.study.config.schema import FeatureOptions
from scratchlab.study.storage.dataset_metadata import DatasetMetadata

# Named, not imported, so that only the stages that vectorise text depend on this code.
VECTORIZERS = {
    "tfidf": "scratchlab.features.text.tfidf:TfidfVectorizer",
    "counts": "scratchlab.features.text.count_vectorizer:CountVectorizer",
}


def override_feature_options(options: FeatureOptions, overrides: dict[str, Any]) -> FeatureOptions:
    """Apply a model's `overrides`. A name that is no feature option is a vectorizer parameter."""
    values = {name: getattr(options, name) for name in FeatureOptions.model_fields}
    for name, value in overrides.items():
        if name == "text" and isinstance(value, dict):
            values["text"] = values["text"] | value
        elif name in values:
            values[name] = value
        else:
            values["text"] = values["text"] | {name: value}
    return FeatureOptions(**values)


def build_vectorizer(options: FeatureOptions) -> Any:
    return resolve_name(VECTORIZERS[options.vectorizer])(**options.text)


def list_feature_option_names() -> list[str]:
    return [*FeatureOptions.model_fields, *build_vectorizer(FeatureOptions()).get_params()]


def build_featurizer(kind: FeatureKind, metadata: DatasetMetadata, options: FeatureOptions) -> Any:
    if metadata.image_shape:
        if kind in CATEGORICAL_KINDS:
            return PixelFeaturizer("binary", options.binarize)
        return PixelFeaturizer("scaled" if kind == FeatureKind.SCALED else "raw")
    scaling = options.scaling
    if scaling == "auto":
        scaling = "standard" if kind in (FeatureKind.SCALED, FeatureKind.STANDARDIZED) else "none"
    if metadata.is_sparse:
        return SparseFeaturizer(scale=scaling != "none")

    columns = {name: kind for name, kind in metadata.columns.items() if kind != "ignored"}
    text_columns = metadata.get_column_names("text")
    is_coded = kind in (FeatureKind.CODES, FeatureKind.TYPED_COLUMNS) and not text_columns
    featurizer_class = CodedTableFeaturizer if is_coded else TableFeaturizer
    featurizer = featurizer_class(columns, time_column=metadata.time_column)
    if kind in CATEGORICAL_KINDS:
        if text_columns:
            raise InputError(
                f"this model takes categories, and {text_columns[0]!r} is text: "
                "use another model, or mark the column `ignored`."
            )
        return featurizer.set_params(encoding="bins", bin_count=options.bins)
    if text_columns:
        return featurizer.set_params(scaling=scaling, vectorizer=build_vectorizer(options))
    if kind in COLUMN_KINDS:
        return featurizer.set_params(encoding="raw")
    return featurizer.set_params(scaling=scaling)
