"""From a model's features back to the columns, words or pixels that the featurizer read."""

import re
from bisect import bisect_right
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from scratchlab.datasets.dataset import Inputs
from scratchlab.features.pixels import PixelFeaturizer
from scratchlab.features.tables import TableFeaturizer
from scratchlab.models.single_row import get_row_values
from scratchlab.models.text_table import format_cell
from scratchlab.study.storage.predictor import Predictor

_THRESHOLD_TEST = re.compile(r" (<=|>) (\S+)")


@dataclass
class FeatureSource:
    """One feature of one row, in the user's terms."""

    group: str  # the column, word or pixel whose features are summed
    name: str  # differs from `group` for a part of a date
    value: Any  # as in the user's file
    # The feature is (value - offset) / scale.
    offset: float = 0
    scale: float = 1
    # For a one-hot, binned or binarized feature: what its value says of the row, such as " ≠ red".
    condition: str | None = None

    def format_test(self, condition: str) -> str:
        """Return a tree's test of this feature, such as " <= 0.5", in the user's units."""
        if self.condition is not None:
            return self.name + self.condition
        if match := _THRESHOLD_TEST.match(condition):
            threshold = self.offset + self.scale * float(match[2])
            digit_count = 4 + max(len(f"{abs(threshold):.0f}"), 2)
            condition = f" {match[1]} {threshold:.{digit_count}g}{condition[match.end() :]}"
        return self.name + condition


class FeatureSources:
    """Traces each feature of a `Predictor` to its source."""

    def __init__(self, predictor: Predictor) -> None:
        self.metadata, self.featurizer = predictor.metadata, predictor.featurizer
        if isinstance(self.featurizer, TableFeaturizer):
            self.names = self.featurizer.get_feature_names_out()
            self.columns = self.featurizer.get_source_columns()
        else:
            columns = self.metadata.columns
            self.columns = np.array([n for n in columns if columns[n] != "ignored"], dtype=object)

    def get_group(self, feature: int) -> str:
        """Return the name of the column, word or pixel from which `feature` is made."""
        if shape := self.metadata.image_shape:
            indices = np.unravel_index(feature, shape)
            return f"pixel ({', '.join(str(index + 1) for index in indices)})"
        column = self.columns[feature]
        if self.metadata.columns[column] != "text":
            return str(column)
        word = f"“{self.names[feature]}”"
        return word if len(self.featurizer.columns) == 1 else f"{word} in {column}"

    def trace(self, features: list[int], row: Inputs, encoded_row: Any) -> list[FeatureSource]:
        """Return the source of each of `features`. `encoded_row` is the model's input for `row`."""
        encoded_values = get_row_values(encoded_row)
        values = row.iloc[0].to_dict() if isinstance(row, pd.DataFrame) else get_row_values(row)
        sources = []
        for feature in features:
            group, encoded_value = self.get_group(feature), encoded_values[feature]
            if isinstance(self.featurizer, TableFeaturizer):
                source = FeatureSource(group, group, values[self.columns[feature]])
                sources.append(self._trace_column(source, feature, encoded_value))
            elif isinstance(self.featurizer, PixelFeaturizer):
                source = FeatureSource(group, group, values[feature])
                sources.append(self._trace_pixel(source, encoded_value))
            else:
                scale = self.featurizer.scales_[feature]
                sources.append(FeatureSource(group, group, values[feature], scale=scale))
        return sources

    def _trace_pixel(self, source: FeatureSource, encoded_value: Any) -> FeatureSource:
        if self.featurizer.mode != "binary":
            return replace(source, scale=self.featurizer.max_value_)
        operator = ">" if encoded_value else "<="
        return replace(source, condition=f" {operator} {self.featurizer.get_threshold():g}")

    def _trace_column(
        self, source: FeatureSource, feature: int, encoded_value: Any
    ) -> FeatureSource:
        featurizer, column, name = self.featurizer, self.columns[feature], self.names[feature]
        kind, is_missing = featurizer.columns[column], pd.isna(source.value)
        if kind == "text":
            return replace(source, value=encoded_value)
        if kind == "numeric":
            if featurizer.encoding == "raw":
                return source
            number = featurizer.medians_[feature] if is_missing else source.value
            if is_missing:
                source.value = f"missing (median {format_cell(number)})"
            source.offset, source.scale = featurizer.offsets_[feature], featurizer.scales_[feature]
            if featurizer.encoding == "bins":
                edges = [-np.inf, *featurizer.bin_edges_[feature], np.inf]
                low, high = map(format_cell, edges[bisect_right(edges, number) - 1 :][:2])
                source.condition = f" in [{low}, {high})"
            return source

        if kind == "date" and not is_missing:
            source.value = f"{source.value:%a %Y-%m-%d %H:%M}".removesuffix(" 00:00")
        elif not is_missing and source.value not in self.metadata.categories[column]:
            source.value = f"{source.value} (unseen)"
        if featurizer.encoding != "one-hot":
            return replace(source, name=name)
        date_part, _, category = name.removeprefix(column).partition("=")
        condition = f" {'=' if encoded_value else '≠'} {category}"
        return replace(source, name=column + date_part, condition=condition)
