"""Every model compared with scikit-learn's, and the invariants of the estimates."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import naive_bayes
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

from scratchlab import BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, MultinomialNB

MODEL_CLASSES = [GaussianNB, MultinomialNB, ComplementNB, BernoulliNB, CategoricalNB]
DISCRETE_OPTIONS = [{}, {"alpha": 0.03}, {"fit_prior": False}]
PRIORS = [0.2, 0.5, 0.3]
OPTIONS = {
    GaussianNB: [{}, {"var_smoothing": 0.1}, {"var_smoothing": 0}, {"priors": PRIORS}],
    MultinomialNB: [*DISCRETE_OPTIONS, {"class_prior": PRIORS}, {"alpha": np.linspace(0.1, 2, 12)}],
    ComplementNB: [*DISCRETE_OPTIONS, {"norm": True}, {"alpha": np.linspace(0.1, 2, 12)}],
    BernoulliNB: [*DISCRETE_OPTIONS, {"class_prior": PRIORS}, {"binarize": 2}],
    CategoricalNB: [*DISCRETE_OPTIONS, {"min_categories": 9}, {"min_categories": np.arange(12)}],
}
MODELS = [model(**options) for model in MODEL_CLASSES for options in OPTIONS[model]]
FITTED_ATTRIBUTES = [
    "class_count_",
    "class_prior_",
    "class_log_prior_",
    "theta_",
    "var_",
    "epsilon_",
    "feature_count_",
    "feature_all_",
    "feature_log_prob_",
    "category_count_",
    "n_categories_",
]


def duplicate_entries(X):
    halves = sparse.csr_array(X / 2)
    csr = halves.data.repeat(2), halves.indices.repeat(2), halves.indptr * 2
    return sparse.csr_array(csr, shape=X.shape)


def copy_as_readonly(X):
    X = X.copy()
    X.flags.writeable = False
    return X


CONVERTERS = {
    "uint8": lambda X: X.astype(np.uint8),
    "int16": lambda X: X.astype(np.int16),
    "float32": lambda X: X.astype(np.float32),
    "fortran": np.asfortranarray,
    "read-only": copy_as_readonly,
    "list": np.ndarray.tolist,
    "frame": pd.DataFrame,
    "csr": sparse.csr_matrix,
    "csc of integers": lambda X: sparse.csc_array(X.astype(int)),
    "duplicate entries": duplicate_entries,
}


def generate_counts(seed, row_count=90, feature_count=12):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(row_count) % 3)
    X = rng.binomial(5, rng.uniform(0.1, 0.5, (3, feature_count))[y])
    return X.astype(np.float64), y


def create_twin(model):
    parameters = model.get_params()
    del parameters["n_jobs"]
    return getattr(naive_bayes, type(model).__name__)(**parameters)


def assert_same_model(estimator, reference, X, X_reference=None):
    for name in filter(lambda name: hasattr(reference, name), FITTED_ATTRIBUTES):
        actual, expected = getattr(estimator, name), getattr(reference, name)
        if isinstance(expected, list):
            actual, expected = np.hstack(actual), np.hstack(expected)
        assert_allclose(actual, expected, rtol=1e-10, atol=1e-13, err_msg=name)
    X_reference = X if X_reference is None else X_reference
    for method in ("predict_joint_log_proba", "predict_log_proba", "predict_proba"):
        assert_allclose(
            getattr(estimator, method)(X), getattr(reference, method)(X_reference), 1e-9, 1e-9
        )
    assert_array_equal(estimator.predict(X), reference.predict(X_reference))


@pytest.mark.parametrize("model", MODEL_CLASSES)
def test_estimator_checks(model):
    check_estimator(model(), on_skip=None)


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_every_option_matches_the_twin(model, convert):
    for seed, labels in enumerate([[3, -1, 7], ["b", "c", "a"], [2.0, 0.0, 1.0]]):
        X, y = generate_counts(seed)
        y = np.array(labels)[y]
        assert_same_model(
            clone(model).fit(convert(X), y), create_twin(model).fit(X, y), convert(X), X
        )


@pytest.mark.parametrize("model", MODEL_CLASSES)
@pytest.mark.parametrize("convert", CONVERTERS)
def test_every_input_type_matches_the_twin_and_is_not_modified(model, convert, monkeypatch):
    monkeypatch.setattr("scratchlab.models.validation.MAX_WIDENED_VALUE_COUNT", 0)  # keep uint8
    X, y = generate_counts(1)
    X_converted = CONVERTERS[convert](X)
    stored_values = X_converted.data if sparse.issparse(X_converted) else X_converted
    original_values = np.array(stored_values)
    assert_same_model(model().fit(X_converted, y), create_twin(model()).fit(X, y), X_converted, X)
    assert_array_equal(stored_values, original_values)


@pytest.mark.parametrize(
    ("model", "convert"),
    [
        pytest.param(model, convert, marks=[] if model is MultinomialNB else pytest.mark.slow)
        for model, convert in product(MODEL_CLASSES, [np.asarray, sparse.csr_array])
    ],
)
def test_many_blocks_match_the_twin_on_any_number_of_threads(model, convert):
    X, y = generate_counts(2, row_count=24_000, feature_count=100)
    X = X if model is CategoricalNB else X / 7
    serial, parallel = (model(n_jobs=n_jobs).fit(convert(X), y) for n_jobs in (1, 3))
    X_test = convert(X[:4000])
    assert_array_equal(serial.predict_log_proba(X_test), parallel.predict_log_proba(X_test))
    assert_same_model(serial, create_twin(serial).fit(X, y), X_test, X[:4000])


@pytest.mark.parametrize("model", [GaussianNB, MultinomialNB, ComplementNB, BernoulliNB])
def test_wide_sparse_input_matches_the_twin(model):
    X = sparse.random_array((60, 50_000), density=0.004, format="csr", rng=0)
    y = np.arange(60) % 3
    estimator = model(var_smoothing=1e-3) if model is GaussianNB else model()
    assert_same_model(
        estimator.fit(X, y), create_twin(estimator).fit(X.toarray(), y), X, X.toarray()
    )


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_a_weight_repeats_or_drops_its_row(model, convert):
    X, y = generate_counts(3)
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    X[np.argmin(weights)] = 40  # a row of weight 0 has no effect
    repeated = clone(model).fit(convert(X.repeat(weights, axis=0)), y.repeat(weights))
    assert_same_model(clone(model).fit(convert(X), y, sample_weight=weights), repeated, X)


@pytest.mark.parametrize(
    "model", [*(model() for model in MODEL_CLASSES), BernoulliNB(fit_prior=False)]
)
def test_a_class_without_weight_is_never_predicted(model):
    X, y = generate_counts(4)
    probabilities = clone(model).fit(X, y, sample_weight=y != 1).predict_proba(X)
    assert not probabilities[:, 1].any()
    assert_allclose(probabilities[:, ::2], model.fit(X[y != 1], y[y != 1]).predict_proba(X))


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_batches_give_the_same_model_as_fit(model, convert):
    X, y = generate_counts(5)
    weights = np.random.default_rng(0).uniform(0.1, 3, len(y))
    weights[30] = 0  # a whole batch without weight
    batched = clone(model)
    for rows in np.split(np.arange(len(y)), [1, 2, 4, 30, 31]):
        batched.partial_fit(convert(X[rows]), y[rows], [2, 0, 1], weights[rows])
    assert_same_model(batched, clone(model).fit(X, y, weights), X)


@pytest.mark.parametrize("model", [*MODELS, BernoulliNB(binarize=1)], ids=repr)
def test_predict_along_equals_separate_fits(model):
    (parameter,) = model.shared_parameters
    rng = np.random.default_rng(0)
    for convert, convert_test in product([np.asarray, sparse.csr_array], repeat=2):
        # Few rows give zero counts and tied scores. The queries leave some features unused.
        X, y = generate_counts(rng.integers(1000), row_count=rng.choice([4, 9, 90]))
        X_test = convert_test(generate_counts(rng.integers(1000))[0] * (rng.random(12) < 0.6))
        values = [0, model.get_params()[parameter], 10 ** rng.uniform(-12, 0), rng.uniform(1, 50)]
        values = [values[index] for index in rng.integers(0, 4, rng.integers(1, 5))]
        predictions = model.predict_along(parameter, values, convert(X), y, X_test)
        for value, actual in zip(values, predictions, strict=True):
            separate_model = clone(model).set_params(**{parameter: value}).fit(convert(X), y)
            assert_array_equal(actual, separate_model.predict(X_test))
    assert not hasattr(model, "n_features_in_")


def test_other_parameters_are_swept_by_separate_fits():
    X, y = generate_counts(8)
    _, actual = BernoulliNB().predict_along("binarize", [0, 2], X, y, X)
    assert_array_equal(actual, BernoulliNB(binarize=2).fit(X, y).predict(X))


@pytest.mark.parametrize("model", MODEL_CLASSES)
def test_pickled_and_concurrently_used_models_agree(model):
    X, y = generate_counts(9)
    X = pd.DataFrame(X).astype(str) if model is CategoricalNB else X
    estimator = model().fit(X, y)
    models = [pickle.loads(pickle.dumps(estimator)), estimator, estimator]
    with ThreadPoolExecutor(3) as pool:
        for actual in pool.map(lambda thread_model: thread_model.predict_log_proba(X), models):
            assert_array_equal(actual, estimator.predict_log_proba(X))
