"""The validation of the arguments of `fit`, and the limit on a column's categories."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from scratchlab.models.base import compute_sample_weights, encode_labels
from scratchlab.models.tree import inputs
from scratchlab.runtime.arrays import FloatArray, IndexArray, Matrix


@dataclass
class LabelledRows:
    """The validated arguments of `fit`."""

    source: Matrix  # as the user passed it
    X: Matrix
    labels: IndexArray
    weights: FloatArray


def validate_training_rows(
    model: Any, source: Matrix, y: ArrayLike, sample_weight: ArrayLike | None, reset: bool
) -> LabelledRows:
    """Validate the training rows. With `reset`, store their features and classes in `model`."""
    X = inputs.as_canonical_format(inputs.validate_features(model, source, reset=reset), "csr")
    classes, labels = encode_labels(inputs.validate_labels(model, X, y))
    if reset:
        model.classes_ = classes
        model.n_trees_per_iteration_ = len(classes) if len(classes) > 2 else 1
    elif not np.array_equal(classes, model.classes_):
        raise ValueError(
            f"warm_start=True needs the classes {model.classes_.tolist()}, got {classes.tolist()}."
        )
    weights = compute_sample_weights(sample_weight, classes, labels, model.class_weight)
    if not weights.any():
        raise ValueError("Every row has a weight of zero.")
    for feature in list_nominal_features(model) if reset else ():
        if len(model.categories_[feature]) > model.max_bins:
            categories = model.categories_[feature]
            is_kept = _drop_rare_categories(X[:, feature], weights, len(categories), model.max_bins)
            model.categories_[feature] = categories[is_kept]
    return LabelledRows(source, X, labels, weights)


def validate_validation_rows(
    model: Any, source: Matrix, y: ArrayLike | None, sample_weight: ArrayLike | None
) -> LabelledRows | None:
    """Validate `X_val`, `y_val` and `sample_weight_val`, if any of them was passed."""
    if source is None and y is None and sample_weight is None:
        return None
    if source is None or y is None:
        raise ValueError("Validation rows need both X_val and y_val.")
    if not model.early_stopping:
        raise ValueError("X_val and y_val need early_stopping=True or 'auto', got False.")
    X = model._validate_queries(source)
    indices = {label: index for index, label in enumerate(model.classes_.tolist())}
    y_values = inputs.validate_labels(model, X, y).tolist()
    if unknown_labels := set(y_values) - indices.keys():
        raise ValueError(f"y_val has labels that y does not: {sorted(unknown_labels, key=str)}.")
    labels = np.array([indices[label] for label in y_values])
    weights = compute_sample_weights(sample_weight, model.classes_, labels)
    return LabelledRows(source, X, labels, weights)


def list_nominal_features(model: Any) -> list[int]:
    """Return the features that are split into subsets of categories, not at a threshold."""
    indices = model._get_categorical_indices()
    return [index for index in indices if index not in model.ordered_features_]


def _drop_rare_categories(
    codes: FloatArray, weights: FloatArray, category_count: int, max_count: int
) -> IndexArray:
    """Recode in place, with NaN for all but the `max_count` heaviest categories. Return those."""
    indices = np.nan_to_num(codes).astype(np.intp)
    totals = np.bincount(indices, weights, category_count + 1)[1:]
    kept_indices = np.sort(np.argsort(-totals, kind="stable")[:max_count])
    new_codes = np.full(category_count + 1, np.nan)
    new_codes[kept_indices + 1] = np.arange(1, max_count + 1)
    codes[:] = new_codes[indices]
    return kept_indices
