"""Grids of images, and a model's parameters for each class as an image."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from scratchlab.plotting.class_weights import (
    compute_class_weights,
    get_final_estimator,
    select_classes,
)
from scratchlab.plotting.tiles import create_tile_axes, draw_tile_titles

MAX_IMAGE_SIZE = 64  # pixels along one side; a larger image is subsampled
MIN_ASPECT_RATIO = 0.2
WEIGHT_LIMIT_QUANTILE = 0.995  # a few extreme weights would otherwise make the others invisible


def plot_class_images(
    model: Any,
    image_shape: Sequence[int] | None = None,
    *,
    classes: ArrayLike | None = None,
    class_names: Sequence[str] | None = None,
    column_count: int = 5,
    ax: Axes | None = None,
) -> Axes:
    """Draw what a model learned about each class as an image.

    Gaussian naive Bayes shows its class means in grey. A model with `coef_` or `feature_log_prob_`
    shows each weight minus its mean over the classes: red favours the class, and blue opposes it.

    Parameters
    ----------
    model : fitted classifier or Pipeline
        A model with one feature per pixel.
    image_shape : sequence of int, optional
        (height, width) or (height, width, channels). By default, the images are square.
    classes : array-like, optional
        The labels of the classes to draw. By default, all of `model.classes_`.
    class_names : sequence of str, optional
        A title for each of `model.classes_`. By default, its label.
    column_count : int, default=5
        The number of images in a row.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes, with one image per class.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from scratchlab import MultinomialNB, plot_class_images
    >>> model = MultinomialNB().fit(*load_digits(return_X_y=True))
    >>> len(plot_class_images(model).images)
    10
    """
    estimator = get_final_estimator(model)
    indices, titles = select_classes(estimator, classes, class_names)
    options: dict[str, Any] = {"column_count": column_count, "ax": ax}
    if hasattr(estimator, "theta_"):
        return plot_images(estimator.theta_[indices], titles, image_shape, **options)
    weights = compute_class_weights(estimator)[indices]
    limit = np.quantile(np.abs(weights), WEIGHT_LIMIT_QUANTILE) or np.abs(weights).max() or 1
    options |= {"cmap": "RdBu_r", "vmin": -limit, "vmax": limit}
    return plot_images(weights, titles, image_shape, **options)


def plot_images(
    images: ArrayLike,
    titles: Sequence[str],
    image_shape: Sequence[int] | None = None,
    *,
    column_count: int = 5,
    cmap: str = "gray_r",
    vmin: float | None = None,
    vmax: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw rows of pixels as a grid of titled images. Colour channels are averaged.

    Parameters
    ----------
    images : array-like of shape (images, pixels)
        One flat image per row, such as rows of `X`.
    titles : sequence of str
        A title for each image. A line that is wider than its image is shortened.
    image_shape : sequence of int, optional
        (height, width) or (height, width, channels). By default, the images are square.
    column_count : int, default=5
        The number of images in a row.
    cmap : str, default="gray_r"
        The name of a Matplotlib colormap.
    vmin, vmax : float, optional
        The values at the ends of `cmap`. By default, each image's own minimum and maximum.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes, with one image per row of `images`.

    Examples
    --------
    >>> from scratchlab import plot_images
    >>> ax = plot_images([[0, 1, 1, 0], [1, 1, 0, 0]], ["diagonal", "top"])
    >>> [text.get_text() for text in ax.texts]
    ['diagonal', 'top']
    """
    pixels = np.asarray(images)
    if pixels.ndim != 2 or len(pixels) != len(titles) or not pixels.size:
        raise ValueError(
            f"images must have one non-empty row for each of the {len(titles)} titles, got shape "
            f"{pixels.shape}."
        )
    shape = (math.isqrt(pixels.shape[1]),) * 2 if image_shape is None else tuple(image_shape)
    if math.prod(shape) != pixels.shape[1]:
        raise ValueError(
            f"image_shape {shape} does not hold {pixels.shape[1]} values. Pass (height, width) or "
            "(height, width, channels)."
        )
    height, width = shape[:2] if len(shape) > 1 else (1, shape[0])
    size = max(height, width)
    step = math.ceil(size / MAX_IMAGE_SIZE)
    if ax is None:
        column_count = min(column_count, len(titles))
        ax = create_tile_axes(len(titles), column_count, 1.1, 1.1)
    grid = draw_tile_titles(ax, [str(title) for title in titles], column_count)
    for image, (left, top) in zip(pixels, grid.corners, strict=True):
        ax.imshow(
            image.reshape(height, width, -1)[::step, ::step].mean(axis=2),
            extent=(left, left + width / size, top + max(height / size, MIN_ASPECT_RATIO), top),
            origin="upper",
            interpolation="none",
            cmap=cmap,
            vmin=vmin,
            vmax=vmax,
        )
    return ax
