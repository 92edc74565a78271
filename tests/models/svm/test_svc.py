import pickle
from itertools import combinations

import numpy as np
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.datasets import load_breast_cancer, load_iris, make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from scratchlab import SVC, read_idx

IRIS = load_iris(return_X_y=True)


def make_table(row_count, class_count=2, feature_count=8):
    return make_classification(
        row_count,
        feature_count,
        n_informative=5,
        n_classes=class_count,
        flip_y=0.03,
        random_state=0,
    )


def make_sparse_table(row_count, feature_count, density, class_count=2):
    X = sparse.random_array((row_count, feature_count), density=density, format="csr", rng=0)
    scores = X @ np.random.default_rng(0).normal(size=(feature_count, class_count))
    return X, (scores - scores.mean(axis=0)).argmax(axis=1)


def densify(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def compute_objective(model, gamma):
    """Return the dual objective of a two-class model, from its fitted attributes alone."""
    beta = densify(model.dual_coef_)[0]
    params = {"gamma": gamma, "degree": model.degree, "coef0": model.coef0}
    K = pairwise_kernels(model.support_vectors_, metric=model.kernel, filter_params=True, **params)
    return np.abs(beta).sum() - beta @ K @ beta / 2


def assert_optimal(model, X, y, costs):
    """Check the KKT conditions of a two-class model on every training row."""
    signs, alpha = 2.0 * y - 1, np.zeros(len(y))
    alpha[model.support_] = densify(model.dual_coef_)[0] * signs[model.support_]
    margins = signs * model.decision_function(X)
    assert (alpha >= 0).all() and (alpha <= costs).all()
    assert abs(alpha @ signs) < 1e-9 * alpha.sum()
    assert margins[alpha < costs].min() > 1 - 1.1 * model.tol
    assert margins[alpha > 0].max() < 1 + 1.1 * model.tol


def test_three_point_example_of_li_hang():
    model = SVC(kernel="linear", C=np.inf).fit([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    alpha = np.zeros(3)
    alpha[model.support_] = np.abs(model.dual_coef_[0])
    assert alpha == pytest.approx([0.25, 0, 0.25])
    assert model.coef_[0] == pytest.approx([0.5, 0.5])
    assert model.intercept_ == pytest.approx([-2])
    assert model.dual_objective_ == pytest.approx([0.25])


@pytest.mark.parametrize("params", [{}, {"kernel": "precomputed"}])
def test_estimator_checks_pass(params):
    # As in scikit-learn, gamma="scale" ignores the weights, and these checks need tol < 1e-7.
    reason = "checked with a fixed gamma and a small tol"
    names = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    check_estimator(
        SVC(**params), expected_failed_checks=dict.fromkeys(names, reason), on_skip=None
    )


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_weights_equal_repeated_rows(convert):
    X, y = make_table(90, 3)
    counts = np.random.default_rng(0).integers(4, size=len(y))
    weighted = SVC(gamma=0.1, tol=1e-10).fit(convert(X), y, counts)
    repeated = SVC(gamma=0.1, tol=1e-10).fit(convert(X.repeat(counts, axis=0)), y.repeat(counts))
    assert weighted.decision_function(X) == pytest.approx(repeated.decision_function(X), abs=1e-8)
    assert counts[weighted.support_].all()


@pytest.mark.parametrize("class_count", [2, 4])
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"kernel": "linear", "C": 0.3},
        {"kernel": "poly", "coef0": 1.0},
        {"kernel": "poly", "degree": 2, "gamma": "auto"},
        {"kernel": "poly", "degree": 5, "coef0": 0.5},
        {"kernel": "sigmoid", "gamma": 0.005, "coef0": -0.5},
        {"class_weight": "balanced", "break_ties": True},
        {"class_weight": {0: 3.0}, "decision_function_shape": "ovo"},
    ],
)
def test_fitted_attributes_equal_the_twins(params, class_count):
    X, y = make_table(160, class_count)
    weights = np.random.default_rng(0).uniform(0.5, 2, 100)
    actual, expected = (
        cls(tol=1e-9, **params).fit(X[:100], y[:100], weights) for cls in (SVC, svm.SVC)
    )
    for name in ("classes_", "support_", "support_vectors_", "n_support_", "shape_fit_"):
        np.testing.assert_array_equal(getattr(actual, name), getattr(expected, name), strict=True)
    for name in ("dual_coef_", "intercept_", "class_weight_", "coef_"):
        assert hasattr(actual, name) == hasattr(expected, name)
        assert getattr(actual, name, 0) == pytest.approx(getattr(expected, name, 0), abs=2e-3)
    assert actual.decision_function(X) == pytest.approx(expected.decision_function(X), abs=1e-3)
    assert np.array_equal(actual.predict(X), expected.predict(X))


@pytest.mark.parametrize(
    ("data", "params", "dtype"),
    [
        (make_table(3000), {}, "float32"),
        (make_table(3000), {"shrinking": False}, "float32"),
        (make_table(2000), {"kernel": "poly", "coef0": 1.0, "C": 0.2}, "float32"),
        (make_table(2000), {"kernel": "linear", "C": 0.05}, "float64"),
        (make_table(1500), {"C": 300.0, "gamma": 0.5}, "float64"),
        (make_table(1000), {"gamma": 2.0, "cache_size": 0.5}, "float32"),
        (make_sparse_table(1650, 2000, 0.002), {}, "float32"),
        (make_sparse_table(1650, 2000, 0.002), {"kernel": "linear"}, "float64"),
        (make_sparse_table(1000, 270, 0.2), {}, "float32"),
        (make_table(400), {"C": 30.0, "gamma": 0.02}, "float64"),
    ],
)
def test_decomposition_reaches_the_objective_of_libsvm(data, params, dtype):
    X, y = data
    actual, expected = SVC(**params).fit(X, y), svm.SVC(**params).fit(X, y)
    objective = compute_objective(actual, actual.gamma_)
    assert actual.kernel_dtype_ == dtype
    assert_optimal(actual, X, y, actual.C)
    assert objective > compute_objective(expected, actual.gamma_) * (1 - 1e-6)
    assert actual.dual_objective_ == pytest.approx([objective], rel=1e-5)


def test_unscaled_columns_converge_in_few_steps():
    X, y = load_breast_cancer(return_X_y=True)
    model = SVC(kernel="linear", max_iter=200_000).fit(X, y)  # libsvm takes millions of steps
    assert model.fit_status_ == 0
    assert_optimal(model, X, y, model.C)


@pytest.mark.parametrize("seed", range(6))
def test_optimality_holds_with_random_weights_and_duplicate_rows(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(2500, 1 + seed)).round(1)
    y = (X[:, 0] + random.normal(0, 0.4, len(X)) > seed / 3).astype(int)
    weights = random.choice([0, 0.1, 1, 5], len(y))
    model = SVC(kernel="sigmoid" if seed == 5 else "rbf").fit(X, y, weights)
    assert_optimal(model, X, y, weights)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("shape", [(120, 600, 0.02), (120, 10, 0.6)])
def test_sparse_and_dense_inputs_give_the_same_model(kernel, shape):
    X, y = make_sparse_table(*shape, class_count=3)
    params = {"kernel": kernel, "tol": 1e-10, "decision_function_shape": "ovo"}
    actual, expected = SVC(**params).fit(X, y), SVC(**params).fit(X.toarray(), y)
    assert sparse.issparse(actual.support_vectors_) and sparse.issparse(actual.dual_coef_)
    scores = expected.decision_function(X.toarray())
    for model, queries in [(actual, X), (actual, X.toarray()), (expected, X)]:
        assert model.decision_function(queries) == pytest.approx(scores, abs=1e-7)


def test_text_with_common_words_matches_the_twin():
    rare_words, y = make_sparse_table(150, 6000, 0.002, class_count=3)
    X = sparse.hstack([make_sparse_table(150, 30, 0.4)[0], rare_words], format="csr")
    actual, expected = (cls(tol=1e-9).fit(X, y).decision_function(X) for cls in (SVC, svm.SVC))
    assert actual == pytest.approx(expected, abs=1e-5)


def test_precomputed_and_callable_kernels_equal_the_named_kernel():
    X, y = make_table(200, 3)
    expected = SVC(gamma=1 / 8, tol=1e-10).fit(X[:150], y[:150]).decision_function(X)
    K = rbf_kernel(X, X[:150])
    precomputed = SVC(kernel="precomputed", tol=1e-10).fit(K[:150], y[:150])
    function = SVC(kernel=rbf_kernel, tol=1e-10).fit(X[:150], y[:150])
    assert precomputed.decision_function(K) == pytest.approx(expected, abs=1e-7)
    assert function.decision_function(X) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(("row_count", "class_count"), [(2600, 2), (3000, 4), (1200, 6)])
def test_model_does_not_depend_on_the_thread_count(row_count, class_count):
    X, y = make_table(row_count, class_count)
    first, second = (SVC(n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 3))
    assert np.array_equal(first.dual_coef_, second.dual_coef_)
    assert np.array_equal(first.decision_function(X), second.decision_function(X))


@pytest.mark.parametrize("row_count", [200, 1500])
@pytest.mark.parametrize(
    ("kernel", "scale", "offset"),
    [("rbf", 1, 1.7e9), ("linear", 1, 1.7e9), ("rbf", 1e-25, 0), ("rbf", 1e25, 0)],
)
def test_offset_and_scale_do_not_change_the_model(kernel, scale, offset, row_count):
    X, y = make_table(row_count)
    expected = SVC(kernel=kernel, C=0.1).fit(X, y).decision_function(X)
    X = X * scale + offset
    actual = SVC(kernel=kernel, C=0.1).fit(X, y).decision_function(X)
    assert actual == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_distant_clusters_keep_their_small_distances(convert):
    X, y = make_table(120)
    is_shifted = np.eye(8)[0] * (np.arange(120) % 2)[:, None]
    near, far = (convert(X + offset * is_shifted) for offset in (100, 1.7e9))
    expected, actual = (
        SVC(gamma=0.1, tol=1e-8).fit(X, y).decision_function(X) for X in (near, far)
    )
    assert actual == pytest.approx(expected, abs=1e-5)


def test_query_beyond_the_float32_range_gets_the_intercept():
    model = SVC().fit(*make_table(1200))
    assert model.decision_function(np.full((1, 8), 1e40)) == model.intercept_


def test_standardised_pixels_match_the_twin():
    X, y = make_sparse_table(1100, 256, 0.15)
    X = StandardScaler().fit_transform(X.toarray())
    actual, expected = (cls().fit(X, y).decision_function(X[:50] + 0.1) for cls in (SVC, svm.SVC))
    assert actual == pytest.approx(expected, abs=5e-3)


def test_class_without_weight_is_never_predicted():
    X, y = IRIS
    for label in range(3):
        predictions = SVC(class_weight={label: 0}).fit(X, y).predict(X)
        assert set(predictions) == {0, 1, 2} - {label}


def test_constant_rows_predict_the_majority_class():
    assert SVC().fit([[7]] * 4, [0, 1, 1, 1]).predict([[7]]) == [1]


@pytest.mark.parametrize("max_iter", [0, 5])
def test_max_iter_stops_with_a_warning(max_iter):
    X, y = make_table(100)
    with pytest.warns(ConvergenceWarning, match=f"max_iter={max_iter}"):
        model = SVC(max_iter=max_iter).fit(X, y)
    assert (model.fit_status_, model.n_iter_.tolist()) == (1, [max_iter])
    assert np.isfinite(model.decision_function(X)).all()


def test_tol_below_the_rounding_error_terminates():
    assert SVC(tol=1e-300).fit(*IRIS).fit_status_ == 0


def test_verbose_prints_a_line_per_pair(capsys):
    SVC(verbose=True).fit(*IRIS)
    assert capsys.readouterr().out.count("dual objective") == 3


@pytest.mark.parametrize(
    ("params", "X", "y", "message"),
    [
        ({"probability": True}, [[0], [1]], [0, 1], "'probability' parameter"),
        ({}, [[0], [1]], [1, 1], "at least 2 classes"),
        ({}, [[0], [np.nan]], [0, 1], "nan at row 1, column 0"),
        ({"gamma": 1}, sparse.csr_array([[0], [np.inf]]), [0, 1], "inf at row 1, column 0"),
        ({}, [[0], [1e200]], [0, 1], "overflows"),
        ({"kernel": "poly", "gamma": 1, "degree": 90}, [[0], [1e3]], [0, 1], "overflow"),
        ({"kernel": "precomputed"}, [[0], [1]], [0, 1], "square"),
        ({"kernel": lambda X, Z: X}, [[0], [1]], [0, 1], r"shape \(2, 1\)"),
    ],
)
def test_invalid_input_is_refused(params, X, y, message):
    with pytest.raises(ValueError, match=message):
        SVC(**params).fit(X, y)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", rbf_kernel])
@pytest.mark.parametrize(("row_count", "class_count"), [(80, 2), (1000, 4)])
def test_explanation_sums_to_the_pairwise_decision_values(kernel, row_count, class_count):
    X, y = make_table(row_count, class_count)
    model = SVC(kernel=kernel, C=0.1, decision_function_shape="ovo").fit(X, y)
    explanation = model.explain(X[3])
    assert explanation.contributions.shape == (len(model.support_) + 1, len(model.intercept_))
    expected = model.decision_function(X[3:4]).ravel()
    assert explanation.contributions.sum().to_numpy() == pytest.approx(expected, abs=1e-10)
    assert explanation.prediction == model.predict(X[3:4])[0]
    pairs = np.array(list(combinations(range(class_count), 2)))
    is_outside_pair = (y[model.support_, None, None] != pairs).all(axis=2)
    assert not explanation.contributions.to_numpy()[1:][is_outside_pair].any()


def test_state_stores_pixels_in_one_byte_each_without_loss():
    random = np.random.default_rng(0)
    X, y = random.integers(256, size=(300, 100)) / 255, random.integers(3, size=300)
    model = SVC().fit(X, y)
    state = model.export_state()
    restored = SVC().import_state(state)
    assert len(pickle.dumps(state)) < 1.5 * X.size
    assert np.array_equal(restored.support_vectors_, X[model.support_])
    assert np.array_equal(restored.decision_function(X), model.decision_function(X))


@pytest.mark.slow
@pytest.mark.parametrize(("name", "expected"), [("fashion-mnist", 0.897), ("mnist", 0.973)])
def test_accuracy_in_the_fashion_mnist_paper(mirror, name, expected):
    """Table 3 of Xiao, Rasul and Vollgraf (2017): the RBF kernel with C=10, standardised pixels."""

    def read_part(part):
        images = read_idx(mirror / name / f"{part}-images-idx3-ubyte.gz")
        labels = read_idx(mirror / name / f"{part}-labels-idx1-ubyte.gz")
        return images.reshape(len(images), -1).astype(np.float32), labels

    (X, y), (X_test, y_test) = read_part("train"), read_part("t10k")
    scaler = StandardScaler(copy=False).fit(X)
    model = SVC(C=10).fit(scaler.transform(X), y)
    accuracy = model.score(scaler.transform(X_test), y_test)
    assert accuracy == pytest.approx(expected, abs=0.002)
