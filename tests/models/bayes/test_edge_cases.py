"""Inputs on which direct formulas lose digits or divide by zero, and invalid inputs."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.stats import norm
from sklearn import naive_bayes
from sklearn.exceptions import DataConversionWarning, NotFittedError
from sklearn.preprocessing import OrdinalEncoder

from scratchlab import BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, MultinomialNB

MODEL_CLASSES = [GaussianNB, MultinomialNB, ComplementNB, BernoulliNB, CategoricalNB]
Y = [0, 0, 1, 1]
TIMESTAMP = 1.7e9
dense_and_sparse = pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
pytestmark = pytest.mark.filterwarnings("error")


def as_column(values):
    return np.array(values, dtype=np.float64)[:, None]


@dense_and_sparse
def test_float32_keeps_its_variance(convert):
    X = np.tile(1e6 + as_column([0, 2, 4, 6]), (1000, 2)).astype(np.float32)
    model = GaussianNB().fit(convert(X), np.tile(Y, 1000))
    assert_array_equal(model.theta_, 1e6 + np.array([[1, 1], [5, 5]]))
    assert_allclose(model.var_, 1, rtol=1e-8)


@dense_and_sparse
@pytest.mark.parametrize("row_count", [40, 5000])
def test_gaussian_is_invariant_to_column_offsets(convert, row_count):
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 4, (row_count, 3)).astype(float), np.arange(row_count) % 2
    weights, shifted = rng.random(row_count), convert(X + np.array([TIMESTAMP, 0, -1e6]))
    unshifted_model, shifted_model = (
        GaussianNB().fit(X, y, weights),
        GaussianNB().fit(shifted, y, weights),
    )
    assert_allclose(shifted_model.var_, unshifted_model.var_, rtol=1e-9)
    assert_allclose(
        shifted_model.predict_proba(shifted), unshifted_model.predict_proba(X), atol=1e-6
    )


@dense_and_sparse
@pytest.mark.parametrize("value", [7, 0.1, 0, TIMESTAMP])
@pytest.mark.parametrize("var_smoothing", [0, 1e-9])
def test_zero_variance_gives_the_priors(convert, value, var_smoothing):
    model = GaussianNB(var_smoothing=var_smoothing).fit(
        convert(as_column([value] * 4)), [0, 1, 1, 1]
    )
    assert_allclose(model.predict_proba(convert(as_column([value, value + 1]))), [[0.25, 0.75]] * 2)


def test_gaussian_partial_fit_of_single_rows_equals_fit():
    X, model = as_column([1, 1, 2, 2]), GaussianNB()
    for row, label in zip(X, Y, strict=True):
        assert_allclose(model.partial_fit([row], [label], [0, 1]).predict_proba(X).sum(axis=1), 1)
    expected_model = GaussianNB().fit(X, Y)
    assert_array_equal(model.var_, expected_model.var_)
    assert_array_equal(model.predict_log_proba(X), expected_model.predict_log_proba(X))


@dense_and_sparse
def test_gaussian_omits_missing_values(convert):
    rng = np.random.default_rng(0)
    X, y = rng.normal([0, 50, 0], size=(200, 3)), np.arange(200) % 2
    X[rng.random(200) < 0.5, 2] = 0
    X[rng.random(X.shape) < 0.3] = np.nan
    model = GaussianNB(var_smoothing=0).fit(convert(X), y)
    for c in (0, 1):
        densities = norm.logpdf(X, np.nanmean(X[y == c], axis=0), np.nanstd(X[y == c], axis=0))
        expected = np.log(0.5) + np.nansum(densities, axis=1)
        assert_allclose(model.predict_joint_log_proba(convert(X))[:, c], expected)


@dense_and_sparse
def test_feature_unobserved_in_a_class_does_not_affect_the_posterior(convert):
    X = np.array([[1, 3, 5, 7], [np.nan] * 4, [np.nan, np.nan, 8, 9]]).T
    actual = GaussianNB().fit(convert(X), Y).predict_proba(convert(np.array([[4.5, 100, 20]])))
    assert_allclose(actual, GaussianNB().fit(X[:, :1], Y).predict_proba([[4.5]]))


@dense_and_sparse
def test_zero_counts_give_finite_probabilities(convert):
    model = MultinomialNB(alpha=0).fit(convert(np.array([[2, 0], [1, 1]])), [0, 1])
    assert_allclose(model.predict_proba(convert(np.eye(2))), [[2 / 3, 1 / 3], [0, 1]])


@dense_and_sparse
@pytest.mark.parametrize(
    "model",
    [MultinomialNB(), BernoulliNB(), CategoricalNB(), ComplementNB(), ComplementNB(norm=True)],
    ids=repr,
)
def test_alpha_zero_equals_the_limit_of_small_alpha(convert, model):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X, queries = (convert(rng.binomial(2, 0.25, (rows, 4))) for rows in (6, 30))
        y = np.arange(6) % 3
        unsmoothed = model.set_params(alpha=0).fit(X, y).predict_proba(queries)
        assert_allclose(unsmoothed.sum(axis=1), 1)
        if not getattr(model, "norm", False):  # its limit is reached only logarithmically
            expected = model.set_params(alpha=1e-14).fit(X, y).predict_proba(queries)
            assert_allclose(unsmoothed, expected, atol=1e-6)


def test_force_alpha_false_raises_a_tiny_alpha():
    with pytest.warns(UserWarning, match="alpha too small"):
        model = MultinomialNB(alpha=0, force_alpha=False).fit([[1, 0]], [0])
    assert_allclose(np.exp(model.feature_log_prob_), [[1, 1e-10]])


def test_complement_warns_that_it_ignores_priors():
    with pytest.warns(UserWarning, match="class_prior"):
        ComplementNB(class_prior=[0.1, 0.9]).fit(np.eye(4), Y)


@dense_and_sparse
def test_binarize_matches_the_twin(convert):
    X = np.array([[0, 0.25], [1, 0.1], [1, 1], [0.5, 0]], dtype=np.float32)
    for binarize in (None, 0.1):
        twin = naive_bayes.BernoulliNB(binarize=binarize).fit(X, Y)
        estimator = BernoulliNB(binarize=binarize).fit(convert(X), Y)
        assert_allclose(estimator.predict_proba(convert(X)), twin.predict_proba(X))
    with pytest.raises(ValueError, match=r"\[0, 1\].* 2.0 at row 1, column 0"):
        BernoulliNB(binarize=None).fit(convert(2 * X), Y)


def test_unseen_and_missing_codes_are_omitted():
    model = CategoricalNB().fit([[0, 0], [0, 1], [1, 0], [1, 1]], Y)
    assert_allclose(model.predict_proba([[1, 2], [1, np.nan], [1, 1e18]]), [[0.25, 0.75]] * 3)
    with_missing = CategoricalNB().fit([[0, np.nan], [np.nan, np.nan], [1, np.nan], [1, np.nan]], Y)
    assert_allclose(np.exp(with_missing.feature_log_prob_[0]), [[2 / 3, 1 / 3], [1 / 4, 3 / 4]])


CATEGORICAL_TABLE = pd.DataFrame(
    {
        "color": ["red", "red", "blue", None, "green", "blue"],
        "size": [None, "S", "L", "L", "S", "M"],
        "doors": [2, 0, 1, 1, 2, 0],
    }
)
LABELS = np.array([0, 0, 1, 1, 0, 1])


@pytest.mark.parametrize(
    "convert",
    [
        lambda table: table,
        lambda table: table.astype("category"),
        lambda table: table.astype(object),
        lambda table: table.convert_dtypes(),
        lambda table: table.to_numpy(),
        lambda table: table.to_numpy().tolist(),
    ],
)
def test_categorical_columns_equal_their_ordinal_codes(convert):
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan).fit(
        CATEGORICAL_TABLE
    )
    queries = pd.DataFrame({"color": ["mauve", "red"], "size": ["S", None], "doors": [1, 9]})
    expected = (
        CategoricalNB()
        .fit(encoder.transform(CATEGORICAL_TABLE), LABELS)
        .predict_proba(encoder.transform(queries))
    )
    model = CategoricalNB().fit(convert(CATEGORICAL_TABLE), LABELS)
    assert_allclose(model.predict_proba(convert(queries)), expected)
    assert model.categories_[0].tolist() == ["blue", "green", "red"]


def test_any_batch_may_add_categories():
    model = CategoricalNB()
    for row in range(len(CATEGORICAL_TABLE)):
        batch = pd.DataFrame(
            CATEGORICAL_TABLE.iloc[[row]].to_dict("list")
        )  # an empty column turns numeric
        model.partial_fit(batch, LABELS[[row]], [0, 1])
    expected_model = CategoricalNB().fit(CATEGORICAL_TABLE, LABELS)
    assert_array_equal(np.hstack(model.category_count_), np.hstack(expected_model.category_count_))
    assert_allclose(
        model.predict_proba(CATEGORICAL_TABLE), expected_model.predict_proba(CATEGORICAL_TABLE)
    )
    with pytest.raises(ValueError, match="Column 2 held codes"):
        model.partial_fit(CATEGORICAL_TABLE.astype(str), LABELS)


def test_row_of_weight_zero_adds_no_category():
    weighted = CategoricalNB().fit(CATEGORICAL_TABLE, LABELS, sample_weight=[1, 1, 1, 1, 0, 1])
    dropped = CategoricalNB().fit(CATEGORICAL_TABLE.drop(4), np.delete(LABELS, 4))
    assert_allclose(
        weighted.predict_proba(CATEGORICAL_TABLE), dropped.predict_proba(CATEGORICAL_TABLE)
    )


def test_changed_categorical_columns_are_rejected():
    model = CategoricalNB().fit(CATEGORICAL_TABLE, LABELS)
    for changed_table in (CATEGORICAL_TABLE.iloc[:, :2], CATEGORICAL_TABLE.iloc[:, ::-1]):
        with pytest.raises(ValueError, match="feature names should match"):
            model.predict(changed_table)
        with pytest.raises(ValueError, match="feature names should match"):
            model.partial_fit(changed_table, LABELS)


def test_mushrooms_match_the_twin_on_codes(samples):
    table = pd.read_csv(samples / "mushrooms.csv")
    y, codes = table.pop("type"), OrdinalEncoder().fit_transform(table)
    expected = naive_bayes.CategoricalNB().fit(codes, y).predict_log_proba(codes)
    assert_allclose(CategoricalNB().fit(table, y).predict_log_proba(table), expected, 1e-9, 1e-9)


def test_large_codes_are_rejected_and_fractions_warn():
    with pytest.raises(ValueError, match="Column 0 has codes up to 1700000000"):
        CategoricalNB().fit(as_column([0, 1, 2, TIMESTAMP]), Y)
    with pytest.warns(DataConversionWarning, match="fractions"):
        assert CategoricalNB().fit(as_column([0, 0.5, 1, 1.5]), Y).n_categories_ == [2]


@dense_and_sparse
@pytest.mark.parametrize("model", [MultinomialNB, ComplementNB, CategoricalNB])
def test_error_names_the_row_and_column_of_a_negative_value(convert, model):
    X = np.ones((4, 3))
    fitted_model = model().fit(X, Y)
    X[2, 1] = -5
    for call in (lambda: model().fit(convert(X), Y), lambda: fitted_model.predict(convert(X))):
        with pytest.raises(ValueError, match=r"Negative.* -5.0 at row 2, column 1"):
            call()


@dense_and_sparse
@pytest.mark.parametrize("model", MODEL_CLASSES)
@pytest.mark.parametrize("value", [np.inf, -np.inf])
def test_rejected_batch_leaves_the_model_unchanged(convert, model, value):
    X, X_invalid = np.eye(4), np.eye(4)
    X_invalid[3, 0] = value
    fitted_model = model().fit(X, Y)
    expected = fitted_model.predict_proba(X)
    with pytest.raises(ValueError, match="infinity"):
        fitted_model.partial_fit(convert(X_invalid), Y)
    with pytest.raises(ValueError, match="infinity"):
        fitted_model.predict(convert(X_invalid))
    with pytest.raises(ValueError, match=r"labels \[2\]"):
        fitted_model.partial_fit(X, [0, 1, 2, 2])
    assert_array_equal(fitted_model.predict_proba(X), expected)
    with pytest.raises(ValueError, match="infinity"):
        fitted_model.fit(convert(X_invalid[:, :2]), Y)
    with pytest.raises(NotFittedError):
        fitted_model.predict(X[:, :2])


def test_overflow_is_rejected():
    with pytest.raises(ValueError, match="overflow"):
        GaussianNB().fit(as_column([0, 1, 2, 1e200]), Y)
    with pytest.raises(ValueError, match=r"Row 1 .* overflow"):
        GaussianNB().fit(as_column([0, 1, 2, 3]), Y).predict(as_column([0, 1e200]))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (GaussianNB(priors=[0.5, 0.6]), "sum of the priors"),
        (GaussianNB(priors=[-1, 2]), "non-negative"),
        (MultinomialNB(alpha=[1, -1]), "alpha"),
        (MultinomialNB(class_prior=[0, 0]), "not all zero"),
        (CategoricalNB(min_categories=[1.5]), "min_categories"),
        (BernoulliNB(n_jobs=0), "n_jobs"),
    ],
)
def test_invalid_parameters_are_rejected_without_data(model, message):
    with pytest.raises(ValueError, match=message):
        model._validate_params()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (GaussianNB(priors=[1]), "Number of priors"),
        (BernoulliNB(class_prior=[1]), "Number of priors"),
        (MultinomialNB(alpha=[1, 1]), "4 features"),
        (CategoricalNB(min_categories=[1, 1]), "min_categories"),
    ],
)
def test_parameter_shapes_must_match_the_data(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(np.eye(4), Y)


def test_batches_need_the_same_classes():
    with pytest.raises(ValueError, match="first call"):
        GaussianNB().partial_fit(np.eye(4), Y)
    with pytest.raises(ValueError, match="not the same"):
        GaussianNB().fit(np.eye(4), Y).partial_fit(np.eye(4), Y, classes=[0, 1, 2])
