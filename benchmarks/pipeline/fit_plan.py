"""The fits that our side of a finished study made, as scikit-learn pipelines and row splits."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    Binarizer,
    FunctionTransformer,
    KBinsDiscretizer,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
)
from sklearn.utils import get_tags

from scratchlab.study.config.class_settings import Settings
from scratchlab.study.config.estimators import build_estimator, get_feature_kind
from scratchlab.study.config.model_entry import CATEGORICAL_KINDS, FeatureKind
from scratchlab.study.config.schema import Config, load_config
from scratchlab.study.evaluation.fitting import make_scoring_splits, make_validation_splits
from scratchlab.study.evaluation.splits import Split, make_folds, sample_rows
from scratchlab.study.storage.prepared_dataset import PreparedDataset
from scratchlab.study.storage.results import load_results
from scratchlab.study.storage.selection import Selection
from scratchlab.study.storage.sweep_results import load_sweeps


def write_fit_plan(path: Path) -> None:
    """Write, for each dataset of the study in the working directory, its rows and its fits."""
    config, plan = load_config(), []
    for dataset, options in config.datasets.items():
        data = PreparedDataset.load(dataset)
        splits = make_scoring_splits(data, options, config.seed)
        validation_splits = make_validation_splits(data, options, config.seed)
        pipelines = [
            pipeline
            for result in load_results(config, dataset)
            if not result.is_twin
            and (pipeline := _build_pipeline(result.model, result.settings, data))
        ]
        evaluations = [(pipeline, splits) for pipeline in pipelines]
        if not data.metadata.cross_validated:
            evaluations += [(pipeline, validation_splits) for pipeline in pipelines]
        evaluations += _list_sweep_evaluations(config, data)
        X = data.inputs.astype(np.float32) if data.metadata.image_shape else data.inputs
        final_models = pipelines if data.metadata.trains_on_all_rows else []
        plan.append((X, data.labels, evaluations, final_models))
    joblib.dump(plan, path)


def write_selected_twin(dataset: str, path: Path) -> None:
    """Fit and save the twin of the dataset's selected model."""
    best, data = Selection.load(dataset).best, PreparedDataset.load(dataset)
    pipeline = _build_pipeline(best.model, best.settings, data)
    assert pipeline
    joblib.dump(pipeline.fit(data.inputs, data.labels), path)


def _list_sweep_evaluations(
    config: Config, data: PreparedDataset
) -> Iterator[tuple[Pipeline, list[Split]]]:
    def sample_training_rows(split: Split, fraction: float) -> Split:
        row_count = round(fraction * len(split[0]))
        return split[0][sample_rows(data.labels[split[0]], row_count, config.seed)], split[1]

    for sweep in load_sweeps(config):
        if sweep.dataset != data.metadata.name:
            continue
        fold_count = config.sweeps[sweep.sweep].folds
        folds = make_folds(data.structure.take(data.train), fold_count, config.seed)
        point_splits = [(point, folds) for point in sweep.points]
        for point, splits in [*point_splits, (sweep.best_point, [(data.train, data.test)])]:
            settings = sweep.params | point.params
            fraction = settings.pop("train_size", 1.0)
            if pipeline := _build_pipeline(point.model, settings, data):
                yield pipeline, [sample_training_rows(split, fraction) for split in splits]


def _build_pipeline(model: str, settings: Settings, data: PreparedDataset) -> Pipeline | None:
    """Return None if the twin cannot take the dataset's sparse features."""
    metadata, settings = data.metadata, settings | {"twin": settings.get("twin") or {}}
    twin = build_estimator(model, "sklearn", settings, 0)
    kind = get_feature_kind(model, "sklearn", settings)
    numeric, text = metadata.get_column_names("numeric"), metadata.get_column_names("text")
    categorical = metadata.get_column_names("categorical")
    if text and not get_tags(twin).input_tags.sparse:
        return None
    if metadata.image_shape:
        max_pixel = data.inputs.max()
        if kind in CATEGORICAL_KINDS:
            return make_pipeline(Binarizer(threshold=max_pixel / 2), twin)
        scaler = FunctionTransformer(partial(np.multiply, np.float32(1 / max_pixel)))
        return make_pipeline(scaler, twin) if kind == FeatureKind.SCALED else make_pipeline(twin)
    steps: list[Any] = [SimpleImputer(strategy="median")]
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    if kind in CATEGORICAL_KINDS:
        steps.append(KBinsDiscretizer(encode="ordinal"))
        encoder = OrdinalEncoder(categories=[metadata.categories[name] for name in categorical])
    elif kind in (FeatureKind.SCALED, FeatureKind.STANDARDIZED):
        steps.append(StandardScaler())
    transformers: list[Any] = [(make_pipeline(*steps), numeric), (encoder, categorical)]
    transformers += [(TfidfVectorizer(), name) for name in text]
    return make_pipeline(make_column_transformer(*transformers), twin)
