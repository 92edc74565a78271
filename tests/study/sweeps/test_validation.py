import sys
from pathlib import Path

import pytest

from scratchlab.errors import InputError
from scratchlab.study.config.schema import load_config
from scratchlab.study.storage.dataset_metadata import DatasetMetadata
from scratchlab.study.sweeps.validation import check_sweep_against_data, check_sweeps

ROOT = Path(__file__).parents[3]


def check_with_data(config):
    check_sweeps(config)
    check_sweep_against_data("trial", config, DatasetMetadata.load("data"))


@pytest.mark.parametrize("name", ["params.yaml", "params.offline.yaml"])
def test_the_shipped_sweeps_pass(name):
    config = load_config(ROOT / name)
    assert config.sweeps
    check_sweeps(config)


@pytest.mark.parametrize(
    ("dataset", "model", "grid"),
    [
        ("posts", "multinomial_nb", {"min_df": [1, 1.0], "ngram_range": [[1, 1], [1, 2]]}),
        ("posts", "cart", {"vectorizer": ["counts", "tfidf"], "features": [{"max_features": 9}]}),
        ("digits", "categorical_nb", {"binarize": [None, 4, 7.5]}),
        ("digits", "knn", {"metric": ["euclidean", "hamming"], "binarize": [4, 8]}),
        ("iris", "bernoulli_nb", {"binarize": [2, 3]}),  # the model's own, so tables have it too
        ("iris", "cart", {"max_features": [1, 2], "max_depth": [None, 2]}),  # not the vectorizer's
        ("iris", "svm", {"train_size": [0.5, 1.0, 20], "class_weight": [None, {"setosa": 2}]}),
        ("iris", None, [{"model": "knn", "scaling": ["minmax"]}, {"model": "id3", "bins": [3]}]),
    ],
)
def test_valid_grids_pass(make_study, dataset, model, grid):
    check_with_data(make_study(dataset, model, grid))


@pytest.mark.parametrize(
    ("model", "grid", "message"),
    [
        ("knn", {"n_neighbours": [1]}, "n_neighbours: .*unknown.*did you mean n_neighbors"),
        ("knn", {"twin": [{}]}, "twin: a sweep runs our implementation only"),
        ("knn", {"n_neighbors": [3, 0]}, "n_neighbors: at model=knn, n_neighbors=0"),
        ("knn", {"n_neighbors": [3, "five"]}, "n_neighbors: at .*n_neighbors=five"),
        ("knn", {"n_neighbors": {"linear": [1, 2.0], "count": 3}}, "n_neighbors: at .*=1.0"),
        ("svm", {"C": [1, float("nan")]}, "C: at .*C=nan"),
        ("svm", {"C": [1], "min_df": [-1]}, "min_df: at .*C=1, min_df=-1"),
        ("svm", {"ngram_range": [[2, 1]]}, "ngram_range: at"),
        ("svm", {"scaling": ["unit"]}, "scaling: at .*'minmax'"),
        ("svm", {"vectorizer": ["counts"], "sublinear_tf": [True]}, "sublinear_tf: .*unknown"),
        ("id3", {"binarize": ["half"]}, "binarize: .*valid number"),
        ("knn", {"n_neighbors": [3, 5, 3]}, "n_neighbors: lists 3 twice"),
        ("svm", {"C": [1, 1.0]}, "C: lists 1.0 twice"),
        ("svm", {"ngram_range": [[1, 2], [1, 2]]}, r"ngram_range: lists \[1, 2\] twice"),
        ("svm", {"C": []}, "C: give a list of values"),
        ("svm", {"C": 1}, "C: give a list of values"),
        ("svm", {"C": {"low": 1, "high": 2}}, "C: give a list of values, or a range such as"),
        ("svm", {"C": {"count": 2}}, "C: write a range as"),
        ("svm", {"C": {"log": [1, 2], "linear": [1, 2]}}, "C: write a range as"),
        ("svm", {"C": {"log": [0, 1.0], "count": 3}}, "C: give a logarithmic range positive"),
        ("svm", {"C": {"log": [2.0, 1.0], "count": 3}}, "C: give a lower bound, then a higher"),
        ("svm", {"C": {"log": [1, float("inf")], "count": 3}}, "C: give two finite numbers"),
        ("svm", {"C": {"log": [1, float("nan")], "count": 3}}, "C: give two finite numbers"),
        ("svm", {"C": {"log": [1, 2, 3]}}, "C: give two finite numbers"),
        ("svm", {"C": {"linear": [1, 2], "count": 5}}, r"C: integer bounds .* \[1.0, 2.0\]"),
        ("svm", {"C": {"log": [1, 9.0], "count": 10**12}}, r"C\.count: .* 1000"),
        ("svm", {"C": {"log": [1, 9.0]}}, "C: give the range a `count`, or the sweep a `budget`"),
        ("svm", [{"C": [1]}, {"C": [-1]}], r"1\.C: at"),
        ("svm", [{"C": [1]}, {"C": {"log": [1]}}], r"1\.C: give two finite numbers"),
        ("svm", [{"C": [1]}, {"model": "kmn"}], r"1\.model: unknown model kmn; did you mean knn"),
        (["svm", "knn"], {"C": [1]}, "C: at model=knn, C=1: unknown"),
        *(
            ("knn", {"train_size": [size]}, "train_size: give a fraction")
            for size in (0.0, 1.5, 1, -3, True, None, "all", float("nan"))
        ),
    ],
)
def test_an_invalid_grid_is_refused_by_key(make_config, model, grid, message):
    with pytest.raises(InputError, match=rf"sweeps\.trial\.grid\.{message}"):
        check_sweeps(make_config("iris", model, grid))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"params": {"alpha": 1}}, "grid.alpha: is also fixed"),
        ({"params": {"fit_priors": True}}, "params.fit_priors: .*unknown"),
        ({"params": {"fit_prior": "yes"}}, "params.fit_prior: at"),
        ({"budget": 0}, "budget: "),
        ({"budget": 1001}, "budget: .* 1000"),
        ({"model": None}, "model: this key is required"),
        ({"model": []}, "model: give a model's key"),
        ({"grid": []}, "grid: "),
        (
            {"grid": {name: list(range(1000)) for name in "abc"}},
            "grid: has 1,000,000,000 points, and the limit is 1,000",
        ),
        ({"model": "svm", "grid": {"C": [1]}}, "model: svm gives no probabilities"),
    ],
)
def test_other_invalid_keys_are_refused(make_config, keys, message):
    keys = {"model": "multinomial_nb", "grid": {"alpha": [1, 2]}} | keys
    with pytest.raises(InputError, match=rf"sweeps\.trial\.{message}"):
        check_sweeps(make_config({"source": "iris", "metric": "log_loss"}, **keys))


@pytest.mark.parametrize(
    ("dataset", "model", "grid", "params", "message"),
    [
        ("iris", "knn", {"min_df": [1]}, {}, "grid.min_df: is for text"),
        ("iris", "knn", {"p": [1]}, {"min_df": 2}, "params.min_df: is for text"),
        ("iris", "knn", {"bins": [3]}, {}, "grid.bins: knn does not take"),
        ("iris", "categorical_nb", {"binarize": [1]}, {}, "grid.binarize: is for pixels"),
        ("digits", "svm", {"binarize": [1]}, {}, "grid.binarize: svm does not take"),
        ("iris", "svm", {"class_weight": [None, {"setoza": 2}]}, {}, "grid.class_weight: .*setoza"),
    ],
)
def test_settings_that_do_not_fit_the_data_are_refused(
    make_study, dataset, model, grid, params, message
):
    with pytest.raises(InputError, match=rf"sweeps\.trial\.{message}"):
        check_with_data(make_study(dataset, model, grid, params=params))


@pytest.mark.parametrize("address", ["tcp://127.0.0.1:8786", "localhost:8786", "tls://[::1]:1"])
def test_well_formed_addresses_pass(make_config, address):
    pytest.importorskip("distributed")
    check_sweeps(make_config("iris", "svm", {"C": [1]}, cluster=address))


@pytest.mark.parametrize(
    "address",
    ["", "localhost", "http://localhost:8787", "localhost:99999", "tcp://me:secret@localhost:1"],
)
def test_a_malformed_address_is_refused_and_not_repeated(make_config, address):
    with pytest.raises(InputError, match="cluster: give the scheduler's host and port") as error:
        check_sweeps(make_config("iris", "svm", {"C": [1]}, cluster=address))
    assert "secret" not in str(error.value)


def test_a_cluster_without_dask_names_the_extra(make_config, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)  # Python's mark for "cannot be imported"
    with pytest.raises(InputError, match="`cluster` extra"):
        check_sweeps(make_config("iris", "svm", {"C": [1]}, cluster="127.0.0.1:8786"))
