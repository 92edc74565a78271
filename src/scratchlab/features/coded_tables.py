"""Table features for other libraries' models, which do not take categories as plain strings."""

from typing import Any

import numpy as np
import pandas as pd

from scratchlab.features.tables import TableFeaturizer
from scratchlab.runtime.arrays import Matrix

MAX_CATEGORY_COUNT = 255  # the limit of scikit-learn's histogram boosting


class CodedTableFeaturizer(TableFeaturizer):
    """A `TableFeaturizer` that also encodes the categories.

    | `encoding` | Output | A missing or unseen category becomes |
    |---|---|---|
    | "bins" | an array of codes, in sorted order | the most frequent one |
    | "raw" | pandas categories: the `MAX_CATEGORY_COUNT` most frequent | missing |
    """

    def fit_transform(self, X: pd.DataFrame, y: object = None) -> Matrix:
        table = super().fit_transform(X)
        self.levels_: dict[str, list[Any]] = {}
        self.modal_codes_: dict[str, int] = {}
        for name in list(table) if self.encoding == "bins" else self._get_categorical_names():
            counts = table[name].value_counts().sort_index()
            if self.encoding == "raw":
                counts = counts.nlargest(MAX_CATEGORY_COUNT).sort_index()
            self.levels_[name] = counts.index.tolist()
            self.modal_codes_[name] = int(counts.argmax()) if len(counts) else 0
        return self._encode_levels(table)

    def transform(self, X: pd.DataFrame) -> Matrix:
        return self._encode_levels(super().transform(X))

    def _encode_levels(self, table: Any) -> Matrix:
        codes = {
            name: pd.Index(levels).get_indexer(table[name]) for name, levels in self.levels_.items()
        }
        if self.encoding == "bins":
            columns = [np.where(c < 0, self.modal_codes_[name], c) for name, c in codes.items()]
            return np.column_stack(columns).astype(np.float64)
        for name, levels in self.levels_.items():
            table[name] = pd.Categorical.from_codes(codes[name], levels)
        return table
