"""The keys of an exported state are part of the stored format."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

from scratchlab import Binarizer, CountVectorizer, TfidfVectorizer

DOCUMENTS = ["red apple", "naïve apple 很好", None]
COUNT_KEYS = {"term_bytes", "term_offsets", "fixed_vocabulary_"}


@pytest.mark.parametrize(
    ("vectorizer", "expected_keys"),
    [
        (CountVectorizer(), COUNT_KEYS),
        (CountVectorizer(vocabulary=["red", "apple"]), COUNT_KEYS),
        (TfidfVectorizer(), COUNT_KEYS | {"idf_"}),
        (TfidfVectorizer(use_idf=False), COUNT_KEYS),
    ],
)
def test_exported_state_restores_a_vectorizer(vectorizer, expected_keys):
    expected = vectorizer.fit_transform(DOCUMENTS)
    state = vectorizer.export_state()
    restored = clone(vectorizer).import_state(state)
    assert state.keys() == expected_keys
    assert all(isinstance(value, np.ndarray | bool) for value in state.values())
    assert restored.vocabulary_ == vectorizer.vocabulary_
    assert_array_equal(restored.transform(DOCUMENTS).toarray(), expected.toarray())


def test_exported_state_restores_a_binarizer():
    state = Binarizer().fit(pd.DataFrame({"width": [1], "height": [0]})).export_state()
    assert state.keys() == {"n_features_in_", "feature_names_in_"}
    assert Binarizer().import_state(state).get_feature_names_out().tolist() == ["width", "height"]
