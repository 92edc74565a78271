"""What holds for every public estimator."""

import inspect
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.utils._testing import set_random_state
from sklearn.utils.discovery import all_estimators

import scratchlab

CLASSES = {name: getattr(scratchlab, name) for name in scratchlab.__all__ if name[0].isupper()}
TWINS = {name: twin for name, twin in all_estimators() if name in CLASSES}
CLASSIFIERS = [cls() for cls in CLASSES.values() if is_classifier(cls())]
PREDICT_WITHOUT_JIT = """
import pickle, sys, numba
assert numba.config.DISABLE_JIT
cases = pickle.load(sys.stdin.buffer)
predictions = [model.fit(X[::2], y[::2]).predict(X[1::2]) for model, X, y in cases]
pickle.dump(predictions, sys.stdout.buffer)
"""


def test_only_id3_and_c45_lack_a_twin():
    assert CLASSES.keys() - TWINS.keys() == {"ID3Classifier", "C45Classifier"}


@pytest.mark.parametrize("name", TWINS)
def test_constructor_has_every_parameter_and_default_of_the_twin(name):
    actual, expected = (inspect.signature(cls).parameters for cls in (CLASSES[name], TWINS[name]))
    for parameter in expected.values():
        assert (actual[parameter.name].default, actual[parameter.name].kind) == (
            parameter.default,
            parameter.kind,
        )


def test_classifiers_predict_the_same_without_compilation():
    random = np.random.default_rng(0)
    y = random.integers(3, size=120)
    X = random.poisson(1 + 2 * np.eye(3, 5)[y]).astype(float)
    models = [clone(model) for model in CLASSIFIERS]
    for model in models:
        set_random_state(model, 0)
    cases = [(model, X, labels) for model in models for labels in (y, y % 2)]
    cases += [
        (model, sparse.csr_array(X), y)
        for model in models
        if model.__sklearn_tags__().input_tags.sparse
    ]
    output = subprocess.check_output(
        [sys.executable, "-c", PREDICT_WITHOUT_JIT],
        input=pickle.dumps(cases),
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
    )
    for (model, X, y), actual in zip(cases, pickle.loads(output), strict=True):
        assert np.array_equal(actual, clone(model).fit(X[::2], y[::2]).predict(X[1::2])), model
