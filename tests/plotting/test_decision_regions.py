import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from scratchlab import GaussianNB, plot_decision_regions

X = pd.DataFrame(
    {"$a^$": [0.0, 1, 9, 10, 0, 1], "b": [1e9, 1e9 + 1, 1e9, 1e9 + 1, 1e9 + 9, 1e9 + 8]}
)
Y = ["left", "left", "_right", "_right", "$top^$", "$top^$"]


@pytest.mark.parametrize("inputs", [X, X.to_numpy()], ids=["DataFrame", "array"])
def test_each_marker_lies_in_the_region_of_its_colour(inputs, ax):
    model = make_pipeline(StandardScaler(), GaussianNB()).fit(inputs, Y)
    assert plot_decision_regions(model, inputs, Y, resolution=50, ax=ax) is ax
    [image] = ax.images
    left, right, bottom, top = image.get_extent()
    assert image.origin == "lower" and (left, right) == (-0.5, 10.5)
    assert [len(line.get_xydata()) for line in ax.lines] == [2, 2, 2]
    for line in ax.lines:
        cells = 50 * (line.get_xydata() - (left, bottom)) / (right - left, top - bottom)
        for column, row in cells.astype(int):
            assert image.get_array()[row, column, :3].tolist() == list(to_rgb(line.get_color()))
    assert [text.get_text() for text in ax.get_legend().get_texts()] == sorted(set(Y))
    ax.figure.draw_without_rendering()  # as mathtext, these labels would raise


def test_many_classes_and_a_constant_column_are_drawn(ax):
    points, labels = np.column_stack([np.arange(12), np.full(12, 7)]), np.arange(12)
    plot_decision_regions(GaussianNB().fit(points, labels), points, resolution=40, ax=ax)
    assert len(np.unique(ax.images[0].get_array().reshape(-1, 4), axis=0)) == 12
    assert ax.get_ylim() == (6.5, 7.5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": X.assign(c=1)}, r"two columns, got shape \(6, 3\)"),
        ({"X": X.assign(b="red")}, "two numeric columns"),
        ({"X": X.assign(b=np.nan)}, "at least one value"),
        ({"y": ["other"] * 6}, "y must hold one of"),
        ({"class_names": ["one"]}, "1 class_names for 3 classes"),
        ({"resolution": 0}, "resolution must be"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        plot_decision_regions(GaussianNB().fit(X, Y), **{"X": X} | arguments)


def test_an_unfitted_model_is_refused():
    with pytest.raises(NotFittedError):
        plot_decision_regions(GaussianNB(), X)
