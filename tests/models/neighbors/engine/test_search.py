"""Each search compared with sorting all the distances."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

from scratchlab import KNeighborsClassifier
from scratchlab.models import validation
from scratchlab.models.neighbors.distances import get_metric
from scratchlab.models.neighbors.engine import dense_rows
from scratchlab.models.neighbors.engine.brute_force import BruteForce
from scratchlab.models.neighbors.engine.inverted_index import InvertedIndex
from scratchlab.models.neighbors.engine.kd_tree import KDTree
from scratchlab.models.neighbors.engine.lower_bounds import Sketcher

METRICS = [
    {"metric": "euclidean"},
    {"metric": "cityblock"},
    {"metric": "chebyshev"},
    {"metric": "cosine"},
    {"metric": "hamming"},
    {"metric": "minkowski", "p": 3},
]
TIMESTAMP = 1.7e9


@pytest.fixture(autouse=True)
def search_small_byte_inputs_as_bytes(monkeypatch):
    monkeypatch.setattr(validation, "MAX_WIDENED_VALUE_COUNT", 0)


def fit_model(X, **parameters):
    return KNeighborsClassifier(**parameters).fit(X, np.arange(X.shape[0]) % 3)


def pad_to_sparse(X):
    return sparse.hstack(
        [sparse.csr_array(X), sparse.csr_array((len(X), 3 * X.shape[1] + 16))], format="csr"
    )


# For each search: the conversion of X, the `algorithm`, and the expected type of index.
SEARCHES = {
    "kd_tree": (np.asarray, "kd_tree", KDTree),
    "brute_force": (np.asarray, "brute", BruteForce),
    "inverted_index": (pad_to_sparse, "auto", InvertedIndex),
}


def assert_exact(search, X, queries, k, ties_are_exact=False, **metric):
    convert, algorithm, index_type = SEARCHES[search]
    X, queries = convert(X), convert(queries)
    model = fit_model(X, algorithm=algorithm, leaf_size=8, **metric)
    assert isinstance(model.index_, index_type)
    distances, indices = model.kneighbors(queries, k)
    if sparse.issparse(X):
        X, queries = X.toarray(), queries.toarray()
    all_distances = np.nan_to_num(
        cdist(queries, X, **metric), nan=1.0
    )  # the cosine of a row of zeros
    expected_indices = np.argsort(all_distances, axis=1, kind="stable")[:, :k]
    tolerance = {"rtol": 1e-12, "atol": 1e-14 if metric.get("metric") == "cosine" else 0}
    assert_allclose(
        distances, np.take_along_axis(all_distances, expected_indices, axis=1), **tolerance
    )
    assert_allclose(distances, np.take_along_axis(all_distances, indices, axis=1), **tolerance)
    assert np.diff(np.sort(indices)).all(), "a row was found twice"
    if ties_are_exact:
        assert_array_equal(indices, expected_indices)


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("metric", METRICS, ids=str)
@pytest.mark.parametrize("feature_count", [1, 3, 37])
def test_search_is_exact_on_continuous_rows(search, metric, feature_count):
    rng = np.random.default_rng(feature_count)
    X = rng.normal(size=(800, feature_count)) * (rng.random((800, feature_count)) < 0.7)
    for k, queries in [(1, X[700:]), (7, X[690:]), (700, X[-2:])]:
        assert_exact(search, X[:700], queries, k, **metric)


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("metric", METRICS, ids=str)
@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
def test_equal_distances_go_to_the_earlier_row(search, metric, dtype):
    rng = np.random.default_rng(0)
    X = rng.choice([0, 1, 2, 255], (1500, 3)).astype(dtype)
    queries = rng.choice([0, 1, 3, 255], (80, 3)).astype(dtype)
    for k in (4, 60):
        assert_exact(search, X, queries, k, metric["metric"] != "cosine", **metric)


@pytest.mark.parametrize("search", SEARCHES)
def test_equal_angles_go_to_the_earlier_row(search):
    convert, algorithm, _ = SEARCHES[search]
    X = np.random.default_rng(0).integers(1, 40, (600, 1)) * np.array([[1.0, 2, 3]])
    model = fit_model(convert(X), metric="cosine", algorithm=algorithm)
    distances, indices = model.kneighbors(
        convert(np.array([[3.0, 6, 9], [5, 1, 0], [0, 0, 0]] * 40))
    )
    assert_array_equal(indices, np.tile(np.arange(5), (120, 1)))
    assert_array_equal(distances[[0, 2], 0], [0, 1])


HARD_SCALINGS = {
    "timestamps": lambda X: X + TIMESTAMP,
    "two far groups": lambda X: X + TIMESTAMP * (np.arange(len(X)) % 2)[:, None],
    "tiny": lambda X: X * 1e-60,
    "huge": lambda X: X * 1e100,
    "outliers": lambda X: X * np.where(np.arange(len(X)) % 97 == 1, 1e60, 1)[:, None],
    "mixed scales": lambda X: X * np.logspace(-8, 8, X.shape[1]),
    "near duplicates": lambda X: X[np.arange(len(X)) % 5] + 1e-9 * X,
    "float32": lambda X: (X + 1e6).astype(np.float32),
    "constant": lambda X: X * 0 + 0.1,
}
# float32 compiles each search once more.
SCALING_NAMES = [
    pytest.param(name, marks=pytest.mark.slow if name == "float32" else [])
    for name in HARD_SCALINGS
]


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("kind", SCALING_NAMES)
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_search_is_exact_at_extreme_scales(search, kind, metric):
    X = HARD_SCALINGS[kind](np.random.default_rng(0).normal(size=(1300, 9)))
    assert_exact(search, X[:1200], X[1200:], 5, metric=metric)


@pytest.mark.parametrize("kind", [*SCALING_NAMES, "bytes"])
@pytest.mark.parametrize("metric", [*METRICS, {"metric": "minkowski", "p": 1.5}], ids=str)
def test_float32_bounds_never_exclude_a_neighbor(kind, metric):
    X = np.random.default_rng(0).normal(size=(2600, 7)).round(1)
    X = (X + 5).astype(np.uint8) if kind == "bytes" else HARD_SCALINGS[kind](X)
    model = fit_model(X[:2101], algorithm="brute", **metric)
    actual = model.kneighbors(X[2101:])
    # For a small batch of queries, the distance to every row is computed.
    expected = [model.kneighbors(queries) for queries in np.array_split(X[2101:], 25)]
    assert_array_equal(actual, np.concatenate(expected, axis=1))


@pytest.mark.parametrize("kind", [*SCALING_NAMES, "subnormal differences", "far queries"])
@pytest.mark.parametrize("p", [0.5, 1, 1.5, 2, 3, np.inf, "cosine", "hamming"])
def test_quantized_leaves_never_exclude_a_neighbor(kind, p):
    X = np.random.default_rng(0).normal(size=(2200, 4)).round(1)
    X = X * 1e-310 if kind == "subnormal differences" else HARD_SCALINGS.get(kind, np.asarray)(X)
    X, queries = X[:2000], X[2000:] * (1e12 if kind == "far queries" else 1)
    metric = {"metric": p} if isinstance(p, str) else {"p": p}
    expected = [fit_model(X, algorithm="brute", **metric).kneighbors(queries)]
    for leaf_size in (2, 100):  # the larger leaves exceed LANE_COUNT indices
        tree = fit_model(X, algorithm="kd_tree", leaf_size=leaf_size, **metric)
        assert_array_equal([tree.kneighbors(queries)], expected)


@pytest.mark.parametrize("feature_count", [2, 12])
def test_default_search_agrees_with_brute_force(feature_count):
    X = np.random.default_rng(0).normal(size=(140_000 // feature_count + 2100, feature_count))
    model = fit_model(X[2100:])
    assert model.index_.is_faster_than_brute_force == (feature_count == 2)
    expected = fit_model(X[2100:], algorithm="brute").kneighbors(X[:2100])
    assert_array_equal(model.kneighbors(X[:2100]), expected)
    assert_array_equal(model.kneighbors(X[:3]), np.array(expected)[:, :3])


def generate_low_rank_rows(row_count, feature_count):
    rng = np.random.default_rng(0)
    low_rank = rng.normal(size=(row_count, 6)) @ rng.normal(size=(6, feature_count))
    return low_rank + 0.05 * rng.normal(size=low_rank.shape)


@pytest.mark.parametrize(
    "kind",
    [
        "timestamps",
        "outliers",
        *(
            pytest.param(name, marks=pytest.mark.slow)
            for name in ("two far groups", "near duplicates")
        ),
    ],
)
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_projected_sketches_never_exclude_a_neighbor(kind, metric):
    X = HARD_SCALINGS[kind](generate_low_rank_rows(9000, 128))
    model = fit_model(X[:6000], metric=metric)
    distances, indices = model.kneighbors(X[6000:])
    for start in range(0, 3000, 500):  # a small batch is searched without bounds
        expected = model.kneighbors(X[6000 + start :][:7])
        assert_array_equal(indices[start:][:7], expected[1])
        assert_array_equal(distances[start:][:7], expected[0])


@pytest.mark.parametrize("noise", [0, 1])
def test_principal_components_bound_euclidean_distances(noise):
    X = (
        generate_low_rank_rows(9000, 128)
        if noise
        else generate_low_rank_rows(9000, 6).repeat(22, axis=1)
    )
    sketcher = Sketcher.select(X[:6000], X[6000:], get_metric("euclidean"), 5)
    assert sketcher.directions.shape[1] <= 16
    sketches, offsets = sketcher.compute_sketches(X[:500])
    factor, _ = sketcher.compute_threshold_coefficients()
    bounds = (offsets[:, None] + offsets - sketches @ sketches.T) / factor
    distances = cdist(X[:500], X[:500], "sqeuclidean")
    assert (bounds <= distances).all()
    assert bounds.sum() > 0.99 * distances.sum()


def test_column_groups_bound_manhattan_distances():
    X = generate_low_rank_rows(9000, 6).repeat(22, axis=1) * np.resize([1, -2, 3], 132)
    sketcher = Sketcher.select(X[:6000], X[6000:], get_metric("manhattan"), 5)
    assert sketcher.width == 16
    sketches, offsets = sketcher.compute_sketches(X[:500])
    sketch_distances = cdist(sketches, sketches, "cityblock")
    factor, _ = sketcher.compute_threshold_coefficients()
    bounds = (offsets[:, None] + offsets + sketch_distances) / factor
    distances = cdist(X[:500], X[:500], "cityblock")
    assert (bounds <= distances).all()
    assert bounds.sum() > 0.99 * distances.sum()


@pytest.mark.parametrize("p", [1.0, 2.0])
def test_noise_is_not_projected(p):
    X = np.random.default_rng(0).normal(size=(9000, 128))
    assert Sketcher.select(X[:6000], X[6000:], get_metric("minkowski", p), 5).directions is None


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "hamming"])
def test_kd_tree_visits_few_rows_among_many_duplicates(metric):
    X = np.random.default_rng(0).integers(0, 3, (100_000, 3)).astype(np.float64)
    tree = fit_model(X, metric=metric).index_
    assert tree.estimate_visited_rows() < 50


@pytest.mark.parametrize("search", SEARCHES)
def test_thread_count_does_not_change_the_neighbors(search):
    convert, algorithm, _ = SEARCHES[search]
    X = convert(np.random.default_rng(0).normal(size=(3000, 5)).round(1))
    serial, parallel = (fit_model(X, algorithm=algorithm, n_jobs=n).kneighbors() for n in (1, 3))
    assert_array_equal(serial, parallel)


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("query_count", [3, 150])
def test_search_resumes_exactly_after_each_bounded_call(search, query_count, monkeypatch):
    monkeypatch.setattr(dense_rows, "MAX_CALL_NANOSECONDS", 20_000)
    X = np.random.default_rng(0).integers(0, 9, (1100 + query_count, 5)).astype(float)
    assert_exact(search, X[:1100], X[1100:], 5, ties_are_exact=True)


def test_long_uint8_rows_do_not_overflow():
    X = np.repeat(np.array([[0], [255]], dtype=np.uint8), 40_000, axis=1)
    assert_array_equal(fit_model(X).kneighbors(X[:1], 2)[0], [[0, 255 * 200]])
