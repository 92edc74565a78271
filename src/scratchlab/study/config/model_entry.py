"""What the registry records about a model."""

import math
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal

# Our model, its twin, or a user's own class.
type Implementation = Literal["scratch", "sklearn", "custom"]
# What the report can show of a fitted model, and what it then needs from the estimator:
# "tree": `nodes()`; "weights": `coef_` or `feature_log_prob_`; "neighbors": `kneighbors()`;
# "boundary": a fast fit on two numeric columns; "importances": `feature_importances_`;
# "staged_scores": `staged_predict()` and `estimator_errors_`; "staged_loss":
# `staged_predict_proba()`; "support_vectors": `support_` and `dual_coef_`.
type View = Literal[
    "tree",
    "weights",
    "neighbors",
    "boundary",
    "importances",
    "staged_scores",
    "staged_loss",
    "support_vectors",
]


class FeatureKind(StrEnum):
    """The input that a model takes. A text column is always vectorised."""

    NUMBERS = "numbers"  # raw pixels; tables imputed and one-hot encoded
    STANDARDIZED = "standardized"  # raw pixels, which share a scale; tables also standardised
    SCALED = "scaled"  # pixels from 0 to 1; tables as for STANDARDIZED
    COLUMNS = "columns"  # raw pixels; raw tables, with their categorical and missing values
    TYPED_COLUMNS = "typed_columns"  # COLUMNS, with pandas' category dtype
    CATEGORIES = "categories"  # binary pixels; raw categorical columns, and numbers in bins
    CODES = "codes"  # CATEGORIES as integers, with no missing or unseen value


CATEGORICAL_KINDS = (FeatureKind.CATEGORIES, FeatureKind.CODES)
COLUMN_KINDS = (FeatureKind.COLUMNS, FeatureKind.TYPED_COLUMNS)


@dataclass(frozen=True)
class ModelEntry:
    title: str
    # "module:Class". Classes are named, not imported, so that reading params.yaml loads none.
    estimator: str
    twin: str
    features: FeatureKind
    views: tuple[View, ...] = ()

    # `scratchlab add` selects the model if a table has only these kinds of column, and at most
    # `max_row_count` rows and `max_class_count` classes, beyond which it is too slow. It writes
    # `twin: false` for a table of more than `max_twin_cell_count` cells.
    column_kinds: frozenset[str] = frozenset({"numeric", "categorical", "text"})
    max_row_count: float = math.inf
    max_class_count: float = math.inf
    max_twin_cell_count: float = math.inf
    default_grid: dict[str, list[Any]] = field(default_factory=dict)  # the sweep that `add` writes
    one_hot_params: dict[str, Any] = field(default_factory=dict)  # for a table with categories
    row_count_parameter: str = ""  # a parameter that `add` must keep below the number of rows

    twin_fits_each_class: bool = False  # then `max_twin_cell_count` counts every class's cells
    twin_features: FeatureKind | None = None  # where the twin cannot take `features`
    twin_params: dict[str, Any] = field(default_factory=dict)
    # For a parameter that the twin lacks: its name, a value, and the twin's equivalent parameters.
    twin_equivalents: list[tuple[str, Any, dict[str, Any]]] = field(default_factory=list)
    twin_pixel_dtype: str = "float32"  # the dtype on which the twin is fastest and still right
    twin_is_approximate: bool = False  # scikit-learn lacks the model, and `twin` is its closest
