"""A saved model as a scikit-learn Pipeline: raw rows in, labels out.

It is apart from `Predictor` so that training does not depend on the code that reads files.
"""

from copy import copy
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.pipeline import Pipeline

from scratchlab.datasets.inference_input import conform_inputs
from scratchlab.study.storage.dataset_metadata import DatasetMetadata
from scratchlab.study.storage.predictor import Predictor


class InputConformer(TransformerMixin, BaseEstimator):
    """Match, order and type the input's columns as in training. It has nothing to fit."""

    def __init__(self, metadata: DatasetMetadata) -> None:
        self.metadata = metadata

    def fit(self, X: Any, y: object = None) -> Self:
        return self

    def transform(self, X: Any) -> Any:
        metadata, frame, names = self.metadata, _convert_to_frame(X), self.get_feature_names_out()
        if list(frame.columns) == list(range(len(names))):  # unnamed, so in training order
            frame = frame.set_axis(names, axis="columns")
        file_layout = metadata.file_layout
        if metadata.image_shape:
            file_layout = {"image_shape": metadata.image_shape}
        return conform_inputs(frame, metadata.columns, file_layout, metadata.categories)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[Any]:
        columns = self.metadata.columns
        return np.array([name for name in columns if columns[name] != "ignored"], dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return True


def build_pipeline(predictor: Predictor) -> Pipeline:
    """Return the steps "input", "features" and "classifier", with no calibration."""
    labels = np.array(predictor.metadata.classes, dtype=object)
    classifier = copy(predictor.estimator)
    classifier.classes_ = labels[classifier.classes_]
    if isinstance(weights := getattr(classifier, "class_weight", None), dict):
        classifier.class_weight = {labels[index]: weight for index, weight in weights.items()}
    if isinstance(weights := getattr(classifier, "params", {}).get("class_weight"), dict):
        weights = {labels[index]: weight for index, weight in weights.items()}
        classifier.params = classifier.params | {"class_weight": weights}  # a user's own class
    return Pipeline(
        [
            ("input", InputConformer(predictor.metadata)),
            ("features", predictor.featurizer),
            ("classifier", classifier),
        ]
    )


def _convert_to_frame(rows: Any) -> pd.DataFrame:
    """Convert a frame, an array, a list of rows, a dict of columns, or one row."""
    match rows:
        case pd.DataFrame() | pd.Series():
            return pd.DataFrame(rows)
        case str():
            return pd.DataFrame([rows])
        case dict() if all(np.ndim(value) == 0 for value in rows.values()):
            return pd.DataFrame([{name: np.asarray(value).item() for name, value in rows.items()}])
        case np.ndarray() if rows.ndim > 2:  # images with two axes each
            return pd.DataFrame(rows.reshape(len(rows), -1))
        case np.ndarray() if rows.dtype == object:  # JSON records
            return pd.DataFrame(rows.tolist())
    return pd.DataFrame.sparse.from_spmatrix(rows) if sparse.issparse(rows) else pd.DataFrame(rows)
