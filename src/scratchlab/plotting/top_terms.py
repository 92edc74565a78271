"""The terms with the largest weights for each class."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline

from scratchlab.plotting.class_weights import (
    compute_class_weights,
    get_final_estimator,
    select_classes,
)
from scratchlab.plotting.labels import truncate_to_width
from scratchlab.plotting.tiles import create_tile_axes, draw_tile_titles

BAR_COLOR = "#4477aa59"  # translucent, so that a term is legible on it in a light or a dark theme
WEIGHT_LETTER_COUNT = 6  # the space in a line that its weight takes


def plot_top_terms(
    model: Any,
    feature_names: ArrayLike | None = None,
    *,
    term_count: int = 8,
    exclude: ArrayLike | None = None,
    classes: ArrayLike | None = None,
    class_names: Sequence[str] | None = None,
    column_count: int = 4,
    ax: Axes | None = None,
) -> Axes:
    """Draw, for each class, the terms that favour it most.

    A term's weight is its `coef_` or `feature_log_prob_` minus the mean over the classes. Only
    positive weights are drawn, and each bar is relative to the largest weight of its class.

    Parameters
    ----------
    model : fitted classifier or Pipeline
        A linear model, or multinomial, Bernoulli or complement naive Bayes.
    feature_names : array-like of shape (features,), optional
        The terms, such as a vectorizer's `get_feature_names_out()`. By default, those of a
        pipeline's earlier steps, or the model's `feature_names_in_`.
    term_count : int, default=8
        The largest number of terms for a class.
    exclude : array-like of bool of shape (features,), optional
        True for each term to leave out.
    classes : array-like, optional
        The labels of the classes to draw. By default, all of `model.classes_`.
    class_names : sequence of str, optional
        A title for each of `model.classes_`. By default, its label.
    column_count : int, default=4
        The number of classes in a row.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes, with a list of terms and weights for each class.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from scratchlab import CountVectorizer, MultinomialNB, plot_top_terms
    >>> model = make_pipeline(CountVectorizer(), MultinomialNB())
    >>> model = model.fit(["free prize, free", "lunch at noon, lunch"], ["spam", "ham"])
    >>> [text.get_text() for text in plot_top_terms(model, term_count=1).texts]
    ['ham', 'spam', 'lunch', '0.49', 'free', '0.61']
    """
    estimator = get_final_estimator(model)
    indices, titles = select_classes(estimator, classes, class_names)
    weights = compute_class_weights(estimator)[indices]
    terms = _get_feature_names(model, feature_names)
    is_excluded = np.zeros(weights.shape[1], bool) if exclude is None else np.asarray(exclude)
    if terms.shape != weights.shape[1:]:
        raise ValueError(f"Got {terms.size} feature_names for {weights.shape[1]} features.")
    if is_excluded.shape != terms.shape or is_excluded.dtype != bool:
        raise ValueError(f"exclude must hold one bool for each of the {len(terms)} features.")
    if term_count < 1:
        raise ValueError(f"term_count must be at least 1, got {term_count}.")
    if ax is None:
        column_count = min(column_count, len(titles))
        ax = create_tile_axes(len(titles), column_count, 2.1, 0.19 * term_count)
    grid = draw_tile_titles(ax, titles, column_count, term_count)

    bars, max_width = [], max(grid.letter_count - WEIGHT_LETTER_COUNT, 4)
    for class_weights, (left, top) in zip(weights, grid.corners, strict=True):
        features = np.flatnonzero((class_weights > 0) & ~is_excluded)
        features = features[np.argsort(-class_weights[features], kind="stable")[:term_count]]
        for rank, feature in enumerate(features):
            y, weight = top + (rank + 0.5) * grid.line_height, class_weights[feature]
            right, half_height = left + weight / class_weights[features[0]], 0.45 * grid.line_height
            y_top, y_bottom = y - half_height, y + half_height
            bars.append([(left, y_top), (right, y_top), (right, y_bottom), (left, y_bottom)])
            term = truncate_to_width(terms[feature], max_width)
            ax.text(left + 0.02, y, term, va="center", parse_math=False)
            ax.text(
                left + 0.98,
                y,
                format(weight, ".2f" if 0.1 <= weight < 100 else ".2g"),
                va="center",
                ha="right",
            )
    ax.add_collection(PolyCollection(bars, facecolors=BAR_COLOR, linewidths=0), autolim=False)
    return ax


def _get_feature_names(model: Any, feature_names: ArrayLike | None) -> Any:
    if feature_names is not None:
        return np.asarray(feature_names, dtype=object)
    if isinstance(model, Pipeline) and len(model) > 1:
        return model[:-1].get_feature_names_out()
    if not hasattr(model, "feature_names_in_"):
        raise ValueError(
            "The model has no feature names. Pass feature_names=vectorizer.get_feature_names_out()."
        )
    return model.feature_names_in_
