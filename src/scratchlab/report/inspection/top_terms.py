"""Text: the terms with the largest weights, without the names and addresses of mail senders."""

from collections.abc import Iterator
from itertools import batched

import numpy as np
import pandas as pd

from scratchlab.plotting.top_terms import plot_top_terms
from scratchlab.report import figures
from scratchlab.report.comparison import Comparison
from scratchlab.report.document import Block, Paragraph, Section
from scratchlab.report.fitted_models import FittedModels
from scratchlab.report.inspection.classes import get_class_names, select_largest_classes
from scratchlab.report.redaction import find_sender_terms
from scratchlab.runtime.arrays import BoolArray
from scratchlab.study.storage.predictor import Predictor
from scratchlab.study.storage.prepared_dataset import PreparedDataset

CLASSES_PER_FIGURE, COLUMN_COUNT = 8, 2


def inspect_terms(comparison: Comparison, models: FittedModels) -> Iterator[Section]:
    for entry in comparison.get_entries_with_view("weights")[:1]:
        data, predictor = comparison.data, models.load(entry)
        featurizer, (classes, phrase) = predictor.featurizer, select_largest_classes(data)
        is_name = find_sender_features(data, predictor)
        is_other_column = featurizer.get_source_columns() != find_main_text_column(data)
        terms = featurizer.get_feature_names_out()
        text = (
            f"These terms have the largest weights for {phrase} in {entry.title}. A weight is "
            "relative to the term's mean weight over the classes."
        )
        if is_name.any():
            text += " Terms from the names and addresses of senders are left out."
        blocks: list[Block] = [Paragraph(text)]
        for index, batch in enumerate(batched(classes, CLASSES_PER_FIGURE, strict=False), 1):
            axes = plot_top_terms(
                predictor.estimator,
                terms,
                exclude=is_name | is_other_column,
                classes=batch,
                class_names=get_class_names(data, predictor.estimator),
                column_count=COLUMN_COUNT,
                ax=figures.create_tile_axes(""),
            )
            name = f"{comparison.name}.terms.{index}"
            blocks.append(figures.export_figure(axes, name, "The top terms of each class"))
        yield Section("Top terms", blocks, is_private=comparison.is_private)


def find_main_text_column(data: PreparedDataset) -> str:
    sample = pd.DataFrame(data.inputs).head(1000)
    return max(data.metadata.get_column_names("text"), key=lambda c: sample[c].str.len().sum())


def find_sender_features(data: PreparedDataset, predictor: Predictor) -> BoolArray:
    """Mark the features of a model of text that are terms from senders' names and addresses."""
    column, featurizer = find_main_text_column(data), predictor.featurizer
    texts = pd.DataFrame(data.inputs)[column].dropna().tolist()
    is_in_column = featurizer.get_source_columns() == column
    is_name = np.zeros_like(is_in_column)
    is_name[is_in_column] = find_sender_terms(featurizer.vectorizers_[column], texts)
    return is_name
