"""The classes that a figure has room for."""

from typing import Any

import numpy as np

from scratchlab.report.confusions import MAX_CLASS_COUNT
from scratchlab.study.storage.prepared_dataset import PreparedDataset


def select_largest_classes(data: PreparedDataset) -> tuple[list[int], str]:
    """Return as many classes of the training rows as a figure can show, and a phrase for them."""
    classes, counts = np.unique(data.labels[data.train], return_counts=True)
    largest = np.sort(classes[np.argsort(-counts, kind="stable")[:MAX_CLASS_COUNT]]).tolist()
    is_complete = len(largest) == len(classes)
    return largest, "each class" if is_complete else f"each of the {len(largest)} largest classes"


def get_class_names(data: PreparedDataset, estimator: Any) -> list[str]:
    """Return the label of each of `estimator.classes_`, which are indices."""
    return [data.metadata.classes[index] for index in estimator.classes_]
