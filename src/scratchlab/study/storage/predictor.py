"""A trained model with its features and calibration: raw rows in, labels and probabilities out."""

from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from scratchlab.datasets.dataset import Inputs
from scratchlab.datasets.schema.category_normalization import normalize_categories
from scratchlab.runtime.arrays import Matrix
from scratchlab.study.config.schema import load_config
from scratchlab.study.evaluation.calibration import Calibration
from scratchlab.study.storage.dataset_metadata import METADATA_FILE, DatasetMetadata
from scratchlab.study.storage.migrations.model import read_format_1_model
from scratchlab.study.storage.model_file import MODEL_FILE, read_model_file, write_model_file
from scratchlab.study.storage.scores import compute_class_scores, has_probabilities


@dataclass
class ConfiguredClasses:
    """The classes that params.yaml names for `dataset`. Only a `class:` model makes it read."""

    dataset: str

    def __contains__(self, location: object) -> bool:
        return location in load_config().list_dataset_classes(self.dataset)


@dataclass
class Predictor:
    metadata: DatasetMetadata
    featurizer: Any
    estimator: Any  # its classes are indices into `metadata.classes`
    calibration: Calibration | None  # None in a model of format 1

    def transform(self, inputs: Inputs) -> Matrix:
        """Return the estimator's features for raw rows."""
        return self.featurizer.transform(normalize_categories(inputs, self.metadata.categories))

    def predict(self, inputs: Inputs) -> pd.DataFrame:
        """Return the column `prediction`, then `probability_LABEL` for each class."""
        classes, X = self.metadata.classes, self.transform(inputs)
        values, prefix = compute_class_scores(self.estimator, X, len(classes)), "probability"
        if self.calibration:
            values = self.calibration.compute_log_probabilities(values)
            y_pred, values = self.calibration.decide(values), np.exp(values)
        elif has_probabilities(self.estimator):
            y_pred, values = self.estimator.predict(X), np.exp(values)
        else:
            y_pred, prefix = self.estimator.predict(X), "score"
        predictions = pd.DataFrame(values, columns=[f"{prefix}_{label}" for label in classes])
        predictions.insert(0, "prediction", np.array(classes, dtype=object)[y_pred])
        return predictions

    def save(self, directory: Path) -> None:
        self.metadata.write(directory / METADATA_FILE)
        write_model_file(
            directory / MODEL_FILE,
            {"featurizer": self.featurizer, "estimator": self.estimator},
            {"calibration": self.calibration and self.calibration.model_dump()},
        )

    @classmethod
    def load(cls, directory: Path, trusted_classes: Container[str] | None = None) -> Self:
        """By default, the users' classes to trust are those in the working directory's study."""
        metadata = DatasetMetadata.read(directory / METADATA_FILE)
        if metadata.format_version == 1:
            return cls(metadata, *read_format_1_model(directory, metadata), None)
        if trusted_classes is None:
            trusted_classes = ConfiguredClasses(metadata.name)
        parts = read_model_file(directory / MODEL_FILE, trusted_classes)
        calibration = parts["calibration"] and Calibration(**parts["calibration"])
        return cls(metadata, parts["featurizer"], parts["estimator"], calibration)
