import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from scratchlab import CategoricalNB, GaussianNB, MultinomialNB, plot_class_images, plot_images

X, Y = np.eye(6)[[0, 0, 5, 5]] + np.eye(6)[[1, 2, 1, 2]], ["a", "a", "b", "b"]


@pytest.mark.parametrize(
    "model", [MultinomialNB(), MultinomialNB(alpha=0), LogisticRegression(), GaussianNB()], ids=repr
)
def test_a_class_peaks_at_its_own_pixel(model, ax):
    model.fit(X, Y)
    assert plot_class_images(model, (2, 3), classes=["b", "a"], class_names="AB", ax=ax) is ax
    assert [text.get_text() for text in ax.texts] == ["B", "A"]
    second, first = (image.get_array() for image in ax.images)
    assert first.shape == (2, 3) and (first.argmax(), second.argmax()) == (0, 5)
    if isinstance(model, GaussianNB):
        assert np.array_equal(first.ravel(), X[:2].mean(axis=0))
    else:
        assert np.allclose(first, -second)


def test_a_large_colour_image_is_subsampled_and_grey(ax):
    plot_images(np.tile([0, 3, 6], (1, 128 * 128)), ["$^$"], (128, 128, 3), ax=ax)
    assert np.array_equal(ax.images[0].get_array(), np.full((64, 64), 3))
    ax.figure.draw_without_rendering()


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        (GaussianNB(), {}, r"image_shape \(2, 2\) does not hold 6 values"),
        (GaussianNB(), {"classes": ["c"]}, r"one or more of \['a', 'b'\]"),
        (GaussianNB(), {"image_shape": (2, 3), "column_count": 0}, "column_count must be"),
        (CategoricalNB(), {}, "CategoricalNB has no dense coef_"),
    ],
)
def test_bad_input_is_named(model, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        plot_class_images(model.fit(X, Y), **arguments)
