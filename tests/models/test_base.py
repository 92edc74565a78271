"""Label encoding and sample weights, which all classifiers share."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.class_weight import compute_sample_weight

import scratchlab
from scratchlab.models.base import Classifier, compute_sample_weights, encode_labels

CLASSIFIERS = [
    member
    for member in (getattr(scratchlab, name) for name in scratchlab.__all__)
    if isinstance(member, type) and issubclass(member, Classifier)
]


@pytest.mark.parametrize("classifier_class", CLASSIFIERS)
def test_error_names_the_row_of_a_missing_label(classifier_class):
    with pytest.raises(ValueError, match="row 1 has None"):
        classifier_class().fit(np.eye(6), ["a", None, "b", "a", "b", "b"])


@pytest.mark.parametrize("labels", [[3, 0, 7], [-1, 5, 900], ["b", "a", "c"], [True, False]])
def test_encode_labels_matches_numpy_unique(labels):
    y = np.random.default_rng(0).choice(labels, 50)
    classes, codes = encode_labels(y)
    expected_classes, expected_codes = np.unique(y, return_inverse=True)
    assert_array_equal(classes, expected_classes, strict=True)
    assert_array_equal(codes, expected_codes)


@pytest.mark.parametrize("class_weight", [None, "balanced", {"a": 3.0}])
def test_class_weights_match_scikit_learn(class_weight):
    y = np.array(list("abbcccc"))
    actual = compute_sample_weights(None, *encode_labels(y), class_weight)
    assert_allclose(actual, compute_sample_weight(class_weight, y))


@pytest.mark.parametrize(
    ("class_weight", "message"), [({"z": 1}, r"keys \['z'\]"), ({"a": -1}, "non-negative")]
)
def test_invalid_class_weight_is_rejected(class_weight, message):
    with pytest.raises(ValueError, match=message):
        compute_sample_weights(None, *encode_labels(np.array(["a", "b"])), class_weight)
