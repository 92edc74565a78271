"""The class that a model predicts at each point of a plane."""

from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from numpy.typing import ArrayLike
lazy from matplotlib import pyplot

from scratchlab.plotting.class_weights import get_final_estimator, select_classes
from scratchlab.plotting.labels import shorten
from scratchlab.runtime.arrays import FloatArray

# Paul Tol's scheme for colour-blind readers. Each class also has its own marker.
CLASS_COLORS = ("#4477aa", "#ee6677", "#ccbb44", "#228833", "#66ccee", "#aa3377", "#999999")
CLASS_MARKERS = "os^vDPX"
MARGIN = 0.05  # on each side, as a fraction of a column's range
REGION_OPACITY = 0.3


def plot_decision_regions(
    model: Any,
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    class_names: Sequence[str] | None = None,
    resolution: int = 200,
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Colour each point of the plane by the class that a model predicts there.

    Parameters
    ----------
    model : fitted classifier or Pipeline
        Any model that was fitted on two numeric columns.
    X : array-like or DataFrame of shape (rows, 2)
        The rows whose range the plot covers. The first column is on the x axis.
    y : array-like of shape (rows,), optional
        The labels. With them, each row that has no missing value is drawn as a marker.
    class_names : sequence of str, optional
        A legend entry for each of `model.classes_`. By default, its label.
    resolution : int, default=200
        The number of predictions along each axis.
    legend : bool, default=True
        Whether to add a legend of the classes.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes, with one image and one line of markers per class.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from scratchlab import GaussianNB, plot_decision_regions
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> X = X[["petal length (cm)", "petal width (cm)"]]
    >>> plot_decision_regions(GaussianNB().fit(X, y), X, y).get_xlabel()
    'petal length (cm)'
    """
    estimator = get_final_estimator(model)
    _, names = select_classes(estimator, None, class_names)
    points, classes = _validate_points(X), pd.Index(estimator.classes_)
    class_indices = np.full(len(points), -1) if y is None else classes.get_indexer(np.ravel(y))
    if y is not None and (len(class_indices) != len(points) or class_indices.min() < 0):
        raise ValueError(f"y must hold one of {classes.tolist()} for each of {len(points)} rows.")
    if resolution < 2:
        raise ValueError(f"resolution must be at least 2, got {resolution}.")

    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    margins = np.where(high > low, MARGIN * (high - low), np.maximum(MARGIN * np.abs(low), 0.5))
    low, high = low - margins, high + margins
    steps = (np.arange(resolution) + 0.5) / resolution
    grid: Any = low + (high - low) * np.dstack(np.meshgrid(steps, steps)).reshape(-1, 2)
    column_names = getattr(model, "feature_names_in_", None)
    if isinstance(X, pd.DataFrame) and (column_names is not None or model is not estimator):
        grid = pd.DataFrame(grid, columns=X.columns)
    elif column_names is not None:
        grid = pd.DataFrame(grid, columns=column_names)
    regions = classes.get_indexer(model.predict(grid)).reshape(resolution, resolution)

    ax = ax or pyplot.subplots(layout="constrained")[1]
    colors = _list_class_colors(len(classes))
    ax.imshow(
        to_rgba_array(colors, REGION_OPACITY)[regions],
        extent=(low[0], high[0], low[1], high[1]),
        origin="lower",
        aspect="auto",
        interpolation="none",
    )
    lines = []
    for index, name in enumerate(names):
        marker = CLASS_MARKERS[index % len(CLASS_MARKERS)]
        positions = np.unique(points[class_indices == index], axis=0)
        lines += ax.plot(*positions.T, marker, color=colors[index], markeredgewidth=0, label=name)
    if isinstance(X, pd.DataFrame):
        ax.set_xlabel(shorten(X.columns[0]), parse_math=False)
        ax.set_ylabel(shorten(X.columns[1]), parse_math=False)
    if legend:
        for text in ax.legend(lines, names).get_texts():
            text.set_parse_math(False)
    return ax


def _validate_points(X: ArrayLike) -> FloatArray:
    if np.ndim(X) != 2 or np.shape(X)[1] != 2:
        raise ValueError(f"X must have two columns, got shape {np.shape(X)}. Fit the model on two.")
    try:
        points = pd.DataFrame(X).to_numpy(np.float64, na_value=np.nan)
    except ValueError as error:
        raise ValueError(f"X must have two numeric columns: {error}") from None
    if np.isinf(points).any() or np.isnan(points).all(axis=0).any():
        raise ValueError("Each column of X needs at least one value, and none can be infinite.")
    return points


def _list_class_colors(class_count: int) -> FloatArray:
    if class_count <= len(CLASS_COLORS):
        return to_rgba_array(CLASS_COLORS[:class_count])
    return matplotlib.colormaps["turbo"](np.linspace(0, 1, class_count))
