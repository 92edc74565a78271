"""The API, the invariants and invalid input, for all three algorithms."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import skops.io
from scipy import sparse
from sklearn.datasets import load_digits, load_iris
from sklearn.ensemble import AdaBoostClassifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer
from sklearn.utils.estimator_checks import parametrize_with_checks

from scratchlab import C45Classifier, DecisionTreeClassifier, ID3Classifier


@pytest.fixture(params=[DecisionTreeClassifier, ID3Classifier, C45Classifier])
def model(request):
    return request.param()


@pytest.fixture(scope="module")
def digits():
    X, y = load_digits(return_X_y=True)
    return X[:300], y[:300]


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "colour": rng.choice(["red", "green", "蓝", None], 200),
            "size": pd.array(rng.choice([1, 2, 3, 5, None], 200), dtype="Int64"),
            "grade": pd.Categorical(rng.choice([10, 20, 30], 200)),
            "sold": rng.random(200) < 0.5,
        }
    )
    probability = 0.1 + 0.5 * (X["colour"] == "red") + 0.35 * (X["grade"] == 20)
    return X, np.where(rng.random(200) < probability, "yes", "no")


@parametrize_with_checks([DecisionTreeClassifier(), ID3Classifier(), C45Classifier()])
def test_scikit_learn_estimator_checks(estimator, check):
    check(estimator)


def test_integer_weights_equal_repeated_rows(model, table):
    X, y = table
    counts = np.arange(len(y)) % 4
    weighted = model.fit(X, y, counts).predict_proba(X)
    repeated = model.fit(X.loc[X.index.repeat(counts)], y.repeat(counts)).predict_proba(X)
    np.testing.assert_allclose(weighted, repeated, atol=1e-12)
    np.testing.assert_allclose(weighted.sum(axis=1), 1)


@pytest.mark.parametrize("scale", [1 / 300, 1e-200])
def test_uniform_weights_do_not_change_the_tree(model, digits, scale):
    X, y = digits
    expected = model.fit(X, y).tree_.feature
    np.testing.assert_array_equal(model.fit(X, y, np.full(300, scale)).tree_.feature, expected)


def test_class_weights_are_row_weights(model, table):
    X, y = table
    expected = model.fit(X, y, np.where(y == "yes", 3, 1)).rules()
    assert model.set_params(class_weight={"yes": 3}).fit(X, y).rules() == expected


@pytest.mark.parametrize("shift", [-8, -100, 1.7e9])
def test_shifting_columns_changes_no_prediction(model, digits, shift):
    X, y = digits
    expected = model.fit(X[:200], y[:200]).predict_proba(X)
    np.testing.assert_allclose(
        model.fit(X[:200] + shift, y[:200]).predict_proba(X + shift), expected
    )


def as_readonly(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def as_noncanonical_csr(X):
    """Every cell stored twice, zeros too, with the columns in reverse."""
    columns = np.tile(np.arange(X.shape[1])[::-1], 2 * len(X))
    halves = np.tile(X[:, ::-1] / 2, 2).ravel()
    return sparse.csr_matrix((halves, columns, np.arange(len(X) + 1) * 2 * X.shape[1]))


@pytest.mark.parametrize(
    "convert",
    [
        *[lambda X, t=t: X.astype(t) for t in ("u1", "i1", "i8", "f2", "f4", ">f8", object)],
        *[np.asfortranarray, np.ndarray.tolist, pd.DataFrame, as_readonly, as_noncanonical_csr],
        *[sparse.csc_array, sparse.lil_matrix, lambda X: sparse.csr_array(X.astype("u1"))],
    ],
)
def test_every_input_type_gives_the_same_tree(model, digits, convert):
    X, y = digits
    rules, expected = model.fit(X, y).rules(), model.predict_proba(X)
    converted = convert(X)
    before = pickle.dumps(converted.data if convert is as_noncanonical_csr else converted)
    assert model.fit(converted, y).rules() == rules
    np.testing.assert_array_equal(model.predict_proba(converted), expected)
    assert sparse.issparse(converted) or pickle.dumps(converted) == before
    assert convert is not as_noncanonical_csr or pickle.dumps(converted.data) == before


def test_categories_are_matched_by_value_for_any_dtype(model, table):
    X, y = table
    expected = model.fit(X, y).predict_proba(X)
    colour = pd.Categorical(X["colour"], ["蓝", "pink", "red", "green"])
    for queries in (X.assign(colour=colour), X.astype({"grade": float}), X.astype(object)):
        np.testing.assert_array_equal(model.predict_proba(queries), expected)
    np.testing.assert_array_equal(model.predict_proba(X[7:8]), expected[7:8])


def test_lists_may_mix_strings_numbers_and_missing_values(model):
    X, y = [["a", 1.5], ["b", np.nan], ["a", 10], [None, 10]] * 5, [0, 1, 0, 1] * 5
    assert model.fit(X, y).is_categorical_.tolist() == [True, False]
    assert model.predict([["a", 1.5], ["b", None]]).tolist() == [0, 1]


def test_pickle_and_exported_state_restore_the_model(model, table):
    X, y = table
    expected = model.fit(X, y).predict_proba(X)
    # Without trusted types, skops loads only plain data.
    state = skops.io.loads(skops.io.dumps(model.export_state()))
    for copy in (type(model)().import_state(state), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.predict_proba(X), expected)
        assert copy.rules() == model.rules()
        assert copy.is_categorical_.tolist() == [True, False, True, False]
    assert set(state["tree"]) == {
        *("child_offsets", "feature", "threshold", "missing_branch", "value_offsets", "gain"),
        *("split_values", "value_branch", "class_weights", "criterion", "missing_policy"),
        *("weighted_n_node_samples", "n_node_samples"),
    }


def test_works_in_pipeline_grid_search_and_adaboost(model, digits):
    X, y = digits
    grid = {f"{type(model).__name__.lower()}__max_depth": [1, 6]}
    search = GridSearchCV(make_pipeline(Binarizer(threshold=7), model), grid, cv=3).fit(X, y)
    assert list(search.best_params_.values()) == [6]
    boosted = AdaBoostClassifier(model.set_params(max_depth=2), n_estimators=10).fit(X, y)
    assert boosted.score(X, y) > model.fit(X, y).score(X, y)


def test_fit_and_predict_are_thread_safe(model, digits):
    X, y = digits
    expected = model.fit(X, y).predict_proba(X)

    def fit_and_predict(_):
        return model.predict_proba(X), type(model)().fit(X, y).predict_proba(X)

    with ThreadPoolExecutor(4) as pool:
        assert (np.array(list(pool.map(fit_and_predict, range(8)))) == expected).all()


@pytest.mark.parametrize("X", [np.zeros((4, 2)), np.full((4, 2), np.nan), sparse.csr_array((4, 2))])
def test_constant_features_give_a_single_leaf(model, X):
    model.fit(X, [0, 1, 1, 1])
    np.testing.assert_array_equal(model.predict_proba(X), [[0.25, 0.75]] * 4)
    np.testing.assert_array_equal(model.feature_importances_, [0, 0])
    assert model.candidate_gains(X, [0, 1, 1, 1]).isna().all(axis=None)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (np.empty((0, 2)), [], "0 sample"),
        (pd.DataFrame({"a": pd.Series([], dtype=str)}), [], "0 sample"),
        ([[1], [2]], [0], "inconsistent numbers"),
        ([[1], [np.inf]], [0, 1], "infinity"),
        (sparse.csr_array([[np.nan], [-np.inf]]), [0, 1], "infinity"),
        (pd.DataFrame({"a": ["x", "y"], "b": [1, np.inf]}), [0, 1], "infinity"),
        (
            pd.DataFrame({"when": pd.to_datetime(["2020", "2021"])}),
            [0, 1],
            "'when' has dtype datetime",
        ),
        ([[1], [2]], [0.5, 1.5], "continuous"),
        ([[1], [2]], [0, np.nan], "NaN"),
        ([[1], [2]], [[0, 1], [1, 0]], "1d array"),
        (["a", "b"], [0, 1], "2D array"),
    ],
)
def test_invalid_training_data_raises(model, X, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)


def test_invalid_calls_raise(model, table):
    X, y = table
    for call in (model.rules, model.get_depth, lambda: model.prune(X, y)):
        with pytest.raises(NotFittedError):
            call()
    model.fit(X, y)
    for call, message in [
        (lambda: model.predict(X[X.columns[::-1]]), "same order"),
        (lambda: model.predict(X.assign(size="big")), "'size' was numeric"),
        (lambda: model.candidate_gains(X, y, node=-1), "node must be"),
        (lambda: model.rules(["one"]), "1 feature_names for 4"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(ValueError, match="inconsistent"):
        model.fit([[1]], y)
    with pytest.raises(NotFittedError):
        model.predict([[1]])


def test_nodes_describe_the_splits():
    X, y = load_iris(return_X_y=True, as_frame=True)
    root, left, right = DecisionTreeClassifier(max_depth=1).fit(X, y).nodes()
    assert (root.column, root.children, root.condition) == ("petal length (cm)", (1, 2), "")
    assert (left.condition, left.column, left.children, left.depth) == ("<= 2.45", None, (), 1)
    assert (right.condition, right.prediction) == ("> 2.45", 1)
    assert right.class_weights.tolist() == [0, 50, 50]
    assert root.gain == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("model", "values", "conditions"),
    [
        (DecisionTreeClassifier, [1, np.nan, 2, 3], ["<= 1.5 or missing", "> 1.5"]),
        (DecisionTreeClassifier, [0, 1, np.nan, np.nan], ["is not missing", "is missing"]),
        (DecisionTreeClassifier, ["a", "c", "b", None], ["in {a, c}", "= b or missing"]),
        (ID3Classifier, [0, -1, np.nan, 2.5], ["= -1", "= 0", "= 2.5", "is missing"]),
    ],
)
def test_node_conditions(model, values, conditions):
    nodes = model().fit(pd.DataFrame({"x": values}), [0, 0, 1, 1]).nodes()
    assert [node.condition for node in nodes[1:]] == conditions
