"""Features of a table with numeric, categorical, date and text columns.

scikit-learn's transformers estimate the statistics. Only those numbers are kept, so that a saved
model holds none of its objects.
"""

from collections.abc import Iterator
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.preprocessing import KBinsDiscretizer, MinMaxScaler, RobustScaler, StandardScaler

from scratchlab.features.dates import extract_date_part, select_date_parts
from scratchlab.runtime.arrays import FloatArray, Matrix
from scratchlab.runtime.state import State, StateMixin

# Each scaler, with the attributes that hold its offset and its scale.
SCALERS = {
    "standard": (StandardScaler, "mean_", "scale_"),
    "minmax": (MinMaxScaler, "data_min_", "data_range_"),
    "robust": (RobustScaler, "center_", "scale_"),
}
# One-hot features are sparse below this fraction of non-zero values.
MAX_SPARSE_DENSITY = 0.15


class TableFeaturizer(StateMixin, TransformerMixin, BaseEstimator):
    """Turn a DataFrame into a model's input. `columns` maps each column's name to its kind.

    | `encoding` | Numeric columns | Categorical columns | Output |
    |---|---|---|---|
    | "raw" | unchanged | unchanged | a DataFrame, or an array if all are numeric |
    | "bins" | imputed, then in `bin_count` quantile bins | unchanged | a DataFrame |
    | "one-hot" | imputed, then scaled by `scaling` | one-hot | a matrix, sparse if it has text |

    Missing numbers become the training median. A date becomes categorical columns such as
    "ordered (weekday)". Each text column, under "one-hot" only, gets its own clone of `vectorizer`.
    """

    def __init__(
        self,
        columns: dict[str, Any],
        encoding: Literal["raw", "bins", "one-hot"] = "one-hot",
        scaling: str = "none",
        bin_count: int = 5,
        vectorizer: Any = None,
        time_column: str | None = None,
    ) -> None:
        self.columns = columns
        self.encoding = encoding
        self.scaling = scaling
        self.bin_count = bin_count
        self.vectorizer = vectorizer
        self.time_column = time_column

    def fit(self, X: pd.DataFrame, y: object = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: pd.DataFrame, y: object = None) -> Matrix:
        self.date_parts_ = {
            name: select_date_parts(X[name], name == self.time_column)
            for name in self._get_names("date")
        }
        self.vectorizers_ = {name: clone(self.vectorizer) for name in self._get_names("text")}
        X = self._add_date_parts(X)
        if self.encoding != "raw":
            self._fit_numeric_columns(X)
        if self.encoding == "one-hot":
            # Sorted. A missing value is a category too, the last one, if training rows have it.
            self.categories_ = {
                name: sorted(X[name].dropna().unique()) + [None] * bool(X[name].isna().any())
                for name in self._get_categorical_names()
            }
        return self._encode(X, [v.fit_transform(X[name]) for name, v in self.vectorizers_.items()])

    def transform(self, X: pd.DataFrame) -> Matrix:
        X = self._add_date_parts(X)
        return self._encode(X, [v.transform(X[name]) for name, v in self.vectorizers_.items()])

    def get_feature_names_out(self, input_features: object = None) -> NDArray[Any]:
        """Return a name for each output column: "size", "colour=red", or a text's term."""
        names = self._get_names("numeric")
        if self.encoding == "raw":
            names = self._get_names("numeric", "categorical") + self._get_date_part_names()
        elif self.encoding == "bins":
            names += self._get_categorical_names()
        else:
            for name, categories in self.categories_.items():
                names += [f"{name}={'(missing)' if c is None else c}" for c in categories]
            for vectorizer in self.vectorizers_.values():
                names += list(vectorizer.get_feature_names_out())
        return np.array(names, dtype=object)

    def get_source_columns(self) -> NDArray[Any]:
        """Return, for each output column, the name of the input column that it is made from."""
        dates = {output_name: name for output_name, name, _ in self._iterate_date_parts()}
        if self.encoding == "one-hot":
            widths = dict.fromkeys(self._get_names("numeric"), 1)
            widths |= {name: len(categories) for name, categories in self.categories_.items()}
            widths |= {name: v.transform([""]).shape[1] for name, v in self.vectorizers_.items()}
        else:
            widths = dict.fromkeys(self.get_feature_names_out(), 1)
        sources = np.array([dates.get(name, name) for name in widths], dtype=object)
        return np.repeat(sources, list(widths.values()))

    def export_state(self) -> State:
        states = {name: vectorizer.export_state() for name, vectorizer in self.vectorizers_.items()}
        return super().export_state() | {"vectorizers_": states}

    def import_state(self, state: State) -> Self:
        vectorizers = {
            name: clone(self.vectorizer).import_state(vectorizer_state)
            for name, vectorizer_state in state["vectorizers_"].items()
        }
        return super().import_state(state | {"vectorizers_": vectorizers})

    def _get_names(self, *kinds: str) -> list[str]:
        return [name for name, kind in self.columns.items() if kind in kinds]

    def _iterate_date_parts(self) -> Iterator[tuple[str, str, str]]:
        for name, parts in self.date_parts_.items():
            for part in parts:
                yield f"{name} ({part})", name, part

    def _get_date_part_names(self) -> list[str]:
        return [output_name for output_name, _, _ in self._iterate_date_parts()]

    def _get_categorical_names(self) -> list[str]:
        return self._get_names("categorical") + self._get_date_part_names()

    def _add_date_parts(self, X: pd.DataFrame) -> pd.DataFrame:
        parts = {
            output_name: extract_date_part(X[name], part)
            for output_name, name, part in self._iterate_date_parts()
        }
        return X.assign(**parts) if parts else X

    def _get_numbers(self, X: pd.DataFrame) -> FloatArray:
        return X[self._get_names("numeric")].to_numpy(dtype=np.float64)

    def _fit_numeric_columns(self, X: pd.DataFrame) -> None:
        numbers = self._get_numbers(X)
        self.medians_ = pd.DataFrame(numbers).median().fillna(0).to_numpy(dtype=np.float64)
        numbers = np.where(np.isnan(numbers), self.medians_, numbers)
        self.offsets_, self.scales_ = np.zeros(numbers.shape[1]), np.ones(numbers.shape[1])
        self.bin_edges_: list[FloatArray] = []
        if numbers.size and self.encoding == "bins":
            discretizer = KBinsDiscretizer(self.bin_count, encode="ordinal", subsample=None)
            self.bin_edges_ = [edges[1:-1] for edges in discretizer.fit(numbers).bin_edges_]
        elif numbers.size and self.scaling != "none":
            scaler_class, offset_name, scale_name = SCALERS[self.scaling]
            scaler = scaler_class().fit(numbers)
            self.offsets_, scales = getattr(scaler, offset_name), getattr(scaler, scale_name)
            self.scales_ = np.where(scales > 0, scales, 1.0)

    def _encode(self, X: pd.DataFrame, text_blocks: list[Matrix]) -> Matrix:
        categorical_names = self._get_categorical_names()
        if self.encoding == "raw":
            return X[self.get_feature_names_out()] if categorical_names else self._get_numbers(X)
        numbers = self._get_numbers(X)
        numbers = np.where(np.isnan(numbers), self.medians_, numbers)
        if self.encoding == "bins":
            for index, edges in enumerate(self.bin_edges_):
                numbers[:, index] = np.searchsorted(edges, numbers[:, index], side="right")
            bins = pd.DataFrame(numbers, index=X.index, columns=self._get_names("numeric"))
            return pd.concat([bins, X[categorical_names]], axis=1)
        numbers -= self.offsets_
        numbers /= self.scales_
        blocks = [_encode_one_hot(X[name], values) for name, values in self.categories_.items()]
        non_zero_count = numbers.shape[1] + len(blocks)
        feature_count = numbers.shape[1] + sum(block.shape[1] for block in blocks)
        if text_blocks or non_zero_count < MAX_SPARSE_DENSITY * feature_count:
            blocks = [sparse.csr_array(numbers), *blocks, *text_blocks]
            return sparse.csr_array(sparse.hstack(blocks, format="csr"))
        return np.hstack([numbers, *(block.toarray() for block in blocks)]) if blocks else numbers


def _encode_one_hot(column: pd.Series, categories: list[Any]) -> sparse.csr_array:
    """Return (rows, categories). The row of an unseen category is all zeros."""
    codes, distinct_values = pd.factorize(column)
    index_of = {category: index for index, category in enumerate(categories)}
    # A missing value has the code -1, which selects the last item.
    indices = np.array([index_of.get(value, -1) for value in (*distinct_values, None)], np.int32)
    indices = indices[codes]
    is_known = indices >= 0
    row_starts = np.concatenate([[0], np.cumsum(is_known)]).astype(np.int32)
    return sparse.csr_array(
        (np.ones(row_starts[-1]), indices[is_known], row_starts), (len(column), len(categories))
    )
