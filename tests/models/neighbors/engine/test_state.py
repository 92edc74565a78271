"""Export and import of the fitted state."""

import numpy as np
import pytest
import skops.io
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone

from scratchlab import KNeighborsClassifier

METRICS = ["euclidean", "cityblock", "chebyshev", "cosine", "hamming", "minkowski"]


def export_and_import(model):
    # Apart from the trusted types, skops loads only plain data.
    state = skops.io.loads(skops.io.dumps(model.export_state()), trusted=[sparse.csr_array])
    return clone(model).import_state(state)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("algorithm", ["brute", "kd_tree", "sparse"])
def test_imported_model_finds_the_same_neighbors(algorithm, metric):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 20)).round(1) * (rng.random((200, 20)) < 0.2)
    if metric == "hamming":
        X[::7, 3] = np.nan
    if algorithm == "sparse":
        X, algorithm = sparse.csr_array(X), "auto"
    model = KNeighborsClassifier(algorithm=algorithm, metric=metric, p=1.5)
    imported = export_and_import(model.fit(X, np.arange(200) % 3))
    assert type(imported.index_) is type(model.index_)
    assert_array_equal(imported.kneighbors(X), model.kneighbors(X))
    assert_array_equal(imported.predict_proba(X), model.predict_proba(X))


def test_state_has_fixed_keys_and_compact_rows():
    state = KNeighborsClassifier().fit(np.eye(6, dtype=int), np.arange(6)).export_state()
    assert state["training_rows"].dtype == np.uint8
    assert set(state) == {
        "training_rows",
        "label_codes_",
        "classes_",
        "outputs_2d_",
        "categories_",
        "n_features_in_",
        "n_samples_fit_",
        "effective_metric_",
        "effective_metric_params_",
    }


def test_import_restores_categories_and_several_outputs():
    X, y = [["red", "S"], ["blue", None], ["red", "L"]], [[0, 5], [1, 6], [2, 5]]
    imported = export_and_import(KNeighborsClassifier(1, metric="hamming").fit(X, y))
    assert imported.predict(X).tolist() == y
