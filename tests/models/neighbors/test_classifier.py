"""Votes, the scikit-learn interface, and published figures."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import neighbors
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from scratchlab import KNeighborsClassifier, read_idx

TIMESTAMP = 1.7e9


def generate_data(row_count=200, feature_count=4, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(row_count + 50, feature_count))
    return X[50:], rng.choice(["b", "a", "c"], row_count), X[:50]


@pytest.mark.parametrize("metric", ["minkowski", "hamming"])
def test_estimator_checks(metric):
    # Hamming cannot learn the continuous data on which these checks require a high score.
    checks = ["check_classifiers_train", "check_classifiers_classes"]
    expected = dict.fromkeys(checks, "continuous data") if metric == "hamming" else None
    check_estimator(
        KNeighborsClassifier(metric=metric), expected_failed_checks=expected, on_skip=None
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"n_neighbors": 4},
        {"n_neighbors": 200, "weights": "distance"},
        {"weights": None, "p": 1},
        {"weights": lambda distances: np.exp(-distances), "p": 1.5},
        {"p": np.inf, "algorithm": "kd_tree", "leaf_size": 1},
        {"metric": "cosine", "weights": "distance"},
        {"metric": "l1", "algorithm": "brute"},
        {"metric": "l2", "n_jobs": -1},
    ],
    ids=lambda options: " ".join(options),
)
def test_every_option_matches_the_twin(options):
    X, y, queries = generate_data()
    estimator = KNeighborsClassifier(**options).fit(X, y)
    twin = neighbors.KNeighborsClassifier(**options).fit(X, y)
    assert_array_equal(estimator.predict(queries), twin.predict(queries))
    assert_allclose(estimator.predict_proba(queries), twin.predict_proba(queries))
    assert_allclose(np.exp(estimator.predict_log_proba(queries)), twin.predict_proba(queries))
    assert_allclose(estimator.kneighbors(queries), twin.kneighbors(queries))
    assert_allclose(estimator.kneighbors(n_neighbors=3), twin.kneighbors(n_neighbors=3))
    assert estimator.effective_metric_ == twin.effective_metric_
    for mode in ("connectivity", "distance"):
        graphs = (
            model.kneighbors_graph(queries, mode=mode).toarray() for model in (estimator, twin)
        )
        assert_allclose(*graphs)


CONVERTERS = [
    lambda X: X.astype(np.uint8),
    lambda X: X.astype(np.int64),
    lambda X: X.astype(np.float32),
    np.asfortranarray,
    np.ndarray.tolist,
    pd.DataFrame,
    sparse.csr_matrix,
    lambda X: sparse.coo_array(X.astype(np.uint8)),
]


@pytest.mark.parametrize("convert", CONVERTERS)
# With 3 features, each pair of dtypes compiles the k-d tree again.
@pytest.mark.parametrize("feature_count", [pytest.param(3, marks=pytest.mark.slow), 40])
def test_input_type_does_not_change_the_neighbors(convert, feature_count):
    X, y, queries = generate_data(600, feature_count)
    X, queries = (np.maximum(part * 40 - 30, 0).round() for part in (X, queries))
    X.flags.writeable = queries.flags.writeable = False
    expected = KNeighborsClassifier().fit(X, y).kneighbors(queries)
    for training_rows, query_rows in [
        (convert(X), convert(queries)),
        (convert(X), queries),
        (X, convert(queries)),
    ]:
        assert_array_equal(
            KNeighborsClassifier().fit(training_rows, y).kneighbors(query_rows), expected
        )


def test_sparse_rows_may_have_unsorted_or_duplicate_entries():
    X = sparse.csr_array(([1.0, 2, 3, 4], [30, 2, 30, 7], [0, 3, 4]), shape=(2, 40))
    distances, _ = KNeighborsClassifier(2).fit(X, [0, 1]).kneighbors(X)
    assert_array_equal(distances, [[0, 6], [0, 6]])
    assert X.indices.tolist() == [30, 2, 30, 7]
    with pytest.warns(UserWarning, match="k-d tree"):
        KNeighborsClassifier(algorithm="kd_tree").fit(X, [0, 1])


def test_large_offsets_and_uint8_give_exact_distances():
    model = KNeighborsClassifier(1).fit(TIMESTAMP + np.array([[0], [10]]), [0, 1])
    queries = TIMESTAMP + np.array([[1], [4], [6], [9]])
    assert model.predict(queries).tolist() == [0, 0, 1, 1]
    assert model.kneighbors(queries, 2)[0][-1].tolist() == [1, 9]
    model.fit(np.array([[12], [26]], dtype=np.uint8), [0, 1])
    assert model.kneighbors(np.array([[10]], dtype=np.uint8), 2)[0].tolist() == [[2, 16]]
    assert model.kneighbors([[-0.5]], 2)[0].tolist() == [[12.5, 26.5]]


def test_tie_break_selects_the_class():
    X, y = [[0], [1], [2], [3], [4]], ["z", "c", "b", "b", "c"]
    assert KNeighborsClassifier().fit(X, y).predict([[0]]) == "b"
    assert KNeighborsClassifier(tie_break="nearest").fit(X, y).predict([[0]]) == "c"


def test_only_exact_matches_vote_when_there_are_any():
    model = KNeighborsClassifier(4, weights="distance").fit([[0], [0], [1e-9], [1]], [0, 1, 2, 2])
    assert model.predict_proba([[0]]).tolist() == [[0.5, 0.5, 0]]
    assert model.predict_log_proba([[0]])[0, 2] == -np.inf


def test_duplicated_row_is_not_its_own_neighbor():
    model = KNeighborsClassifier(2).fit(np.ones((4, 1)), [0, 0, 1, 1])
    assert model.kneighbors(return_distance=False).tolist() == [[1, 2], [0, 2], [0, 1], [0, 1]]


def test_several_outputs_match_the_twin():
    X, y, queries = generate_data()
    outputs = np.column_stack([X[:, 0] > 0, np.searchsorted(["a", "b", "c"], y)])
    estimator, twin = (
        KNeighborsClassifier().fit(X, outputs),
        neighbors.KNeighborsClassifier().fit(X, outputs),
    )
    assert_array_equal(estimator.predict(queries), twin.predict(queries))
    assert_allclose(
        np.exp(np.hstack(estimator.predict_log_proba(queries))),
        np.hstack(twin.predict_proba(queries)),
    )


@pytest.mark.parametrize(
    "convert",
    [lambda table: table, lambda table: table.astype("category"), lambda table: table.to_numpy()],
)
def test_hamming_accepts_categorical_columns(convert):
    table = pd.DataFrame({"color": ["red", "blue", None], "doors": [2, np.nan, 4.5]})
    queries = pd.DataFrame({"color": ["blue", "mauve", None], "doors": [np.nan, 2, 3]})
    model = KNeighborsClassifier(3, metric="hamming").fit(convert(table), [0, 1, 2])
    distances, indices = model.kneighbors(convert(queries))
    assert indices.tolist() == [[1, 0, 2], [0, 1, 2], [2, 0, 1]]
    assert distances.tolist() == [[0, 1, 1], [0.5, 1, 1], [0.5, 1, 1]]
    assert model.kneighbors(n_neighbors=1)[0].tolist() == [[1], [1], [1]]


def test_hamming_classifies_mushrooms(samples):
    table = pd.read_csv(samples / "mushrooms.csv", na_values="?")
    y = table.pop("type")
    model = KNeighborsClassifier(1, metric="hamming").fit(table[::2], y[::2])
    assert model.score(table[1::2], y[1::2]) == 1


@pytest.mark.parametrize("seed", range(40))
def test_predict_along_equals_separate_fits(seed):
    rng = np.random.default_rng(seed)
    row_count, feature_count = rng.choice([30, 600]), rng.choice([3, 20])
    # Small integers give many equal distances, exact matches and tied votes.
    X = rng.binomial(3, 0.1, (row_count + 30, feature_count)).astype(np.float64)
    X = sparse.csr_array(X) if rng.random() < 0.4 else X
    X, queries = X[:row_count], X[row_count:]
    y = rng.integers(0, 4, (row_count, 2) if seed % 5 == 0 else row_count)
    model = KNeighborsClassifier(
        metric=str(rng.choice(["minkowski", "cosine", "hamming", "chebyshev"])),
        p=rng.choice([1, 1.5, 2]),
        weights=["uniform", "distance", lambda d: 1 + d.max(axis=1, keepdims=True) - d][seed % 3],
        tie_break=str(rng.choice(["lowest_label", "nearest"])),
    )
    assert model.shared_parameters == ("n_neighbors",)
    k_values = rng.integers(1, 31, rng.integers(1, 5)).tolist()
    for parameter, values in [("n_neighbors", k_values), ("p", [1, 2])]:
        actual = model.predict_along(parameter, values, X, y, queries)
        models = [clone(model).set_params(**{parameter: value}) for value in values]
        assert_array_equal(
            actual, [separate_model.fit(X, y).predict(queries) for separate_model in models]
        )
    assert not hasattr(model, "classes_")


@pytest.mark.parametrize("kind", ["kd_tree", "brute", "sparse", "categorical"])
def test_pickled_and_concurrently_used_models_agree(kind):
    X, y, _ = generate_data(600, 3 if kind == "kd_tree" else 20)
    X = {"sparse": sparse.csr_array(X * (X > 1)), "categorical": X.round().astype(str)}.get(kind, X)
    model = KNeighborsClassifier(metric="hamming" if kind == "categorical" else "l2").fit(X, y)
    models = [pickle.loads(pickle.dumps(model)), model, model]
    with ThreadPoolExecutor(3) as pool:
        for actual in pool.map(lambda thread_model: thread_model.kneighbors(X), models):
            assert_array_equal(actual, model.kneighbors(X))


def test_grid_search_matches_the_twin():
    X, y, _ = generate_data()
    grid = {"kneighborsclassifier__n_neighbors": [1, 4, 9]}
    estimator, twin = (
        GridSearchCV(make_pipeline(StandardScaler(), model()), grid).fit(X, y).cv_results_
        for model in (KNeighborsClassifier, neighbors.KNeighborsClassifier)
    )
    assert_array_equal(estimator["mean_test_score"], twin["mean_test_score"])


@pytest.mark.parametrize(
    ("options", "query", "message"),
    [
        ({"n_neighbors": 5}, 0, "n_neighbors = 5, but there are only 4 rows"),
        ({"metric": "mahalanobis"}, 0, "'metric' parameter"),
        ({"metric_params": {"w": [1]}}, 0, "'metric_params' parameter"),
        ({"algorithm": "ball_tree"}, 0, "'algorithm' parameter"),
        ({"weights": np.zeros_like}, 0, "positive weight for each query"),
        ({"p": 400}, 1000, "overflow"),
        ({}, np.nan, "NaN"),
        ({"metric": "hamming"}, np.inf, "infinity"),
        ({}, 1e200, "row 0, column 0; the limit"),
    ],
)
def test_invalid_input_is_rejected(options, query, message):
    model = KNeighborsClassifier(**{"n_neighbors": 2, **options})
    with pytest.raises(ValueError, match=message):
        model.fit([[0], [1], [2], [3]], [0, 0, 1, 1]).predict([[query]])


@pytest.mark.parametrize(
    ("row_count", "options", "accuracy"),
    [
        (1000, {"n_neighbors": 3}, 0.814),
        (1000, {"n_neighbors": 3, "tie_break": "nearest"}, 0.822),
        pytest.param(None, {"n_neighbors": 3}, 0.9705, marks=pytest.mark.slow),
        pytest.param(
            None, {"n_neighbors": 3, "tie_break": "nearest"}, 0.9717, marks=pytest.mark.slow
        ),
        pytest.param(None, {"n_neighbors": 1}, 0.9691, marks=pytest.mark.slow),
    ],
)
def test_mnist(mnist, row_count, options, accuracy):
    X, y, X_test, y_test = (part[:row_count] for part in mnist)
    assert KNeighborsClassifier(**options).fit(X, y).score(X_test, y_test) == accuracy


@pytest.mark.slow
def test_fashion_mnist(mirror):
    def read_part(part):
        images = read_idx(mirror / "fashion-mnist" / f"{part}-images-idx3-ubyte.gz")
        labels = read_idx(mirror / "fashion-mnist" / f"{part}-labels-idx1-ubyte.gz")
        return images.reshape(len(images), -1), labels

    assert KNeighborsClassifier(3).fit(*read_part("train")).score(*read_part("t10k")) == 0.8541


@pytest.mark.slow
def test_newsgroups(newsgroups_tfidf):
    X, y, X_test, y_test = newsgroups_tfidf
    assert KNeighborsClassifier(3).fit(X, y).score(X_test, y_test) == pytest.approx(
        0.6579, abs=5e-5
    )


def test_explanation_lists_the_neighbors_and_follows_the_tie_break():
    model = KNeighborsClassifier(2, tie_break="nearest").fit([[3], [1], [0]], ["a", "a", "b"])
    explanation = model.explain([0.25])
    assert explanation.prediction == "b"
    assert explanation.details["distance"].to_dict() == {"row 2": 0.25, "row 1": 0.75}
    weighted = model.set_params(weights="distance").explain([0.25])
    np.testing.assert_allclose(weighted.contributions, [[0, 0.75], [0.25, 0]])


def test_explanation_rejects_several_outputs():
    with pytest.raises(ValueError, match="y had 2 columns"):
        KNeighborsClassifier(1).fit([[0], [1]], [[0, 1], [1, 0]]).explain([0])
