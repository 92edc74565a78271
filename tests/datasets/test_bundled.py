from collections import Counter

import numpy as np
import pytest

from scratchlab.datasets.bundled import BUNDLED, digits


@pytest.mark.parametrize(
    ("name", "shape", "label", "count"),
    [
        ("iris", (150, 4), "setosa", 50),
        ("digits", (1797, 64), "3", 183),
        ("loan", (15, 4), "yes", 9),
        ("tennis", (14, 4), "yes", 9),
        ("posts", (6, 1), "abusive", 3),
    ],
)
def test_shapes_and_labels(name, shape, label, count):
    data = BUNDLED[name]()
    assert data.train.inputs.shape == shape
    assert Counter(data.train.labels)[label] == count
    assert {type(label) for label in data.train.labels} == {str}
    assert data.image_shape or list(data.columns) == list(data.train.inputs)
    assert data.attribution


def test_digits_are_small_images():
    data = digits()
    assert (data.image_shape, data.train.inputs.dtype) == ((8, 8), np.uint8)
