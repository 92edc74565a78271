import numpy as np
import pytest

from scratchlab.study.sweeps.search_space import list_points


@pytest.fixture
def list_params(make_config):
    def list_sweep_params(grid, seed=0, **sweep_keys):
        points = list_points(make_config("iris", "svm", grid, **sweep_keys).sweeps["trial"], seed)
        return [point.params for point in points]

    return list_sweep_params


@pytest.mark.parametrize(
    ("value_range", "expected"),
    [
        ({"linear": [1, 21], "count": 5}, [1, 6, 11, 16, 21]),
        ({"linear": [-0.1, 0.2], "count": 4}, [-0.1, 0.0, 0.1, 0.2]),
        ({"linear": [0, 1.0], "count": 3}, [0.0, 0.5, 1.0]),
        ({"log": [1e-9, 1e-5], "count": 5}, [1e-9, 1e-8, 1e-7, 1e-6, 1e-5]),
        ({"log": [0.1, 1], "count": 3}, [0.1, 0.316, 1.0]),
        ({"log": [1, 10], "count": 8}, [1, 2, 3, 4, 5, 7, 10]),
    ],
)
def test_a_range_gives_these_values_and_types(list_params, value_range, expected):
    assert repr([params["C"] for params in list_params({"C": value_range})]) == repr(expected)


@pytest.mark.parametrize("bounds", [[0.99999, 1.0], [1e-12, 1e9], [10.0, 19.0]])
@pytest.mark.parametrize(("scale", "space"), [("linear", np.linspace), ("log", np.geomspace)])
def test_rounding_moves_a_value_by_little_of_the_spacing(list_params, bounds, scale, space):
    actual = [params["C"] for params in list_params({"C": {scale: bounds, "count": 1000}})]
    expected = space(*bounds, 1000)
    assert (abs(actual - expected) <= 0.01 * np.gradient(expected)).all()


def test_grids_and_models_are_listed_in_order_without_duplicates(make_config):
    grids = [{"C": [1, 2], "tol": [0.1, 0.2]}, {"tol": [0.2], "C": [2, 3]}, {"model": "cart"}]
    sweep = make_config("iris", ["svm", "logistic"], grids).sweeps["trial"]
    pairs = [(1, 0.1), (1, 0.2), (2, 0.1), (2, 0.2)]
    assert sweep.models == ["svm", "logistic", "cart"]
    assert [(p.model, p.params.get("C"), p.params.get("tol")) for p in list_points(sweep, 0)] == [
        *[("svm", *pair) for pair in pairs],
        *[("logistic", *pair) for pair in pairs],
        *[("svm", 3, 0.2), ("logistic", 3, 0.2), ("cart", None, None)],
    ]


def test_sampling_is_seeded_and_a_larger_budget_extends_a_smaller_one(list_params):
    grid = {"C": {"log": [1e-4, 1e4]}, "max_iter": {"linear": [1, 9]}, "loss": ["a", "b"]}
    sample = list_params(grid, budget=400)
    assert len(sample) == 400
    assert list_params(grid, budget=20) == sample[:20] != list_params(grid, seed=1, budget=20)
    quartiles = np.quantile(np.log10([params["C"] for params in sample]), [0, 0.25, 0.5, 0.75, 1])
    np.testing.assert_allclose(quartiles, [-4, -2, 0, 2, 4], atol=0.6)
    assert {params["max_iter"] for params in sample} == set(range(1, 10))


def test_a_budget_is_divided_equally_among_models(make_config):
    grids = [{"C": {"log": [0.1, 9.0]}}, {"model": "knn", "n_neighbors": list(range(1, 9))}]
    points = list_points(make_config("iris", "svm", grids, budget=6).sweeps["trial"], 0)
    assert 2 <= [point.model for point in points].count("knn") <= 3


def test_a_budget_beyond_the_space_gives_each_point_once(list_params):
    assert list_params({"C": [3, 1, 2]}, budget=5) == [{"C": 3}, {"C": 1}, {"C": 2}]
    assert len(list_params({"C": {"linear": [1, 3]}}, budget=50)) == 3


def test_a_huge_space_is_sampled_without_listing_it(list_params):
    assert len(list_params({name: list(range(1000)) for name in "abcdefgh"}, budget=5)) == 5
