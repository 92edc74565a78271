"""A model's scores as a table that can be joined to the user's file."""

import numpy as np
import pandas as pd

from scratchlab.study.storage.dataset_metadata import DatasetMetadata
from scratchlab.study.storage.prepared_dataset import load_row_sources
from scratchlab.study.storage.scores import Scores


def build_score_table(scores: Scores, dataset: str) -> pd.DataFrame:
    """Return row, source_row, the id columns, fold, true_label, prediction and each class."""
    metadata = DatasetMetadata.load(dataset)
    labels = np.array(metadata.classes, dtype=object)
    columns = {
        "row": scores.row,
        "fold": scores.fold,
        "true_label": labels[scores.y_true],
        "prediction": labels[scores.y_pred],
    }
    values = pd.DataFrame(scores.values, columns=metadata.classes)
    table = pd.concat([pd.DataFrame(columns), values], axis=1)
    if metadata.format_version > 1:  # format 1 did not record where a row came from
        sources = load_row_sources(dataset).iloc[scores.row]
        for index, (name, column) in enumerate(sources.items(), start=1):
            table.insert(index, f"{name}_input" if name in table else name, column.array, True)
    return table
