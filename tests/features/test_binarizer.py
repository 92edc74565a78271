import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import preprocessing
from sklearn.utils.estimator_checks import parametrize_with_checks

from scratchlab import Binarizer


@parametrize_with_checks([Binarizer()])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_worked_example_is_strictly_greater():
    X = [[1, -2, 2, 3, 1, 10], [1, 2, 3, 33, 4, -90], [11, 29, 90, -80, 0, 4]]
    expected = [[0, 0, 0, 0, 0, 1], [0, 0, 0, 1, 1, 0], [1, 1, 1, 0, 0, 1]]
    assert Binarizer(threshold=3).transform(X).tolist() == expected


@pytest.mark.parametrize("threshold", [0, 0.5, 127, 127.5, 300])
@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float32, np.float64])
@pytest.mark.parametrize(
    "container",
    [np.array, np.asfortranarray, sparse.csr_array, sparse.csc_matrix, sparse.coo_array],
)
def test_matches_twin_and_does_not_modify_input(container, dtype, threshold):
    values = np.random.default_rng(0).choice([0, 0, 1, 127, 128, 255], (20, 7)).astype(dtype)
    X = container(values)
    actual = Binarizer(threshold=threshold).fit_transform(X)
    twin = preprocessing.Binarizer(threshold=threshold).fit_transform(X)
    assert (type(actual), actual.dtype) == (type(twin), twin.dtype)
    assert (actual != twin).sum() == 0
    assert (container(values) != X).sum() == 0


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_read_only_input_of_several_tasks(n_jobs):
    X = np.random.default_rng(0).integers(0, 256, (6000, 784), np.uint8)
    X.flags.writeable = False
    assert np.array_equal(Binarizer(threshold=127, n_jobs=n_jobs).transform(X), X > 127)


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_copy_false_overwrites(container):
    X = container([[1.0, 5.0]])
    assert Binarizer(threshold=2, copy=False).transform(X) is X
    assert (container([[0.0, 1.0]]) != X).sum() == 0


@pytest.mark.parametrize(("columns", "expected"), [([1, 0, 1], [0, 1, 0]), ([2, 0, 1], [0, 0, 0])])
def test_duplicate_entries_are_summed(columns, expected):
    X = sparse.csr_array(([2.0, 1.0, 2.0], columns, [0, 3]), shape=(1, 3))
    assert Binarizer(threshold=3).transform(X).toarray().tolist() == [expected]
    assert (X.indices.tolist(), X.data.tolist()) == (columns, [2, 1, 2])


def test_dataframe_keeps_its_names():
    binary = Binarizer().set_output(transform="pandas").fit_transform(pd.DataFrame({"a": [0, 2]}))
    assert binary.to_dict("list") == {"a": [0, 1]}


@pytest.mark.parametrize(
    ("threshold", "X", "message"),
    [
        (-1, sparse.csr_array([[1.0]]), "every zero of a sparse matrix"),
        (np.nan, [[1.0]], "threshold"),
        (0, [[np.nan]], "NaN"),
    ],
)
def test_bad_input(threshold, X, message):
    with pytest.raises(ValueError, match=message):
        Binarizer(threshold=threshold).transform(X)
