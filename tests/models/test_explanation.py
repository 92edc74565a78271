"""`explain` on every public classifier: the sums, the forms of a row, and the printed table."""

import html
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import has_fit_parameter

import scratchlab
from scratchlab import ID3Classifier, KNeighborsClassifier, MultinomialNB

CLASSES = [getattr(scratchlab, name) for name in scratchlab.__all__ if name[0].isupper()]
CLASSIFIERS = [cls() for cls in CLASSES if is_classifier(cls())]
# Settings that change the terms, tried on each classifier that has all of their parameters.
VARIANTS = [
    {"alpha": 0.0, "fit_prior": False},  # probabilities of zero
    {"norm": True},
    {"binarize": 1.5},
    {"weights": "distance"},
    {"n_neighbors": 2},  # tied votes
    {"fit_intercept": False},
    {"class_weight": "balanced"},
    {"kernel": "poly"},
    {"max_depth": 2},
]
# For speed, and so that boosting splits 60 rows.
SMALL_SIZES = {"n_estimators": 6, "min_samples_leaf": 2, "random_state": 0}
CATEGORICAL_MODELS = {"ID3Classifier", "C45Classifier", "DecisionTreeClassifier", "CategoricalNB"}
CATEGORICAL_MODELS |= {"RandomForestClassifier", "AdaBoostClassifier"}
CATEGORICAL_MODELS |= {"HistGradientBoostingClassifier"}


def list_cases():
    for default_model in CLASSIFIERS:
        name, parameters = type(default_model).__name__, default_model.get_params()
        sizes = {key: value for key, value in SMALL_SIZES.items() if key in parameters}
        sizes |= {"max_iter": 6} if name == "HistGradientBoostingClassifier" else {}
        sizes |= {"decision_function_shape": "ovo"} if name == "SVC" else {}
        model, tags = clone(default_model).set_params(**sizes), default_model.__sklearn_tags__()
        is_supported = {
            "dense": True,
            "sparse": tags.input_tags.sparse,
            "missing": tags.input_tags.allow_nan,
            "categories": name in CATEGORICAL_MODELS,
            "weights": has_fit_parameter(model, "sample_weight"),
        }
        for kind in filter(is_supported.get, is_supported):
            yield pytest.param(model, kind, id=f"{name}-{kind}")
        for variant in VARIANTS:
            if variant.keys() <= parameters.keys():
                variant_model = clone(model).set_params(**variant)
                yield pytest.param(variant_model, "dense", id=f"{name}-{next(iter(variant))}")
    yield pytest.param(KNeighborsClassifier(metric="hamming"), "categories", id="kNN-categories")


def make_table(kind, class_count, seed):
    """Return 70 rows of counts. Some features are always zero in some classes."""
    random = np.random.default_rng(seed)
    y = np.arange(70) % class_count
    X = random.poisson(random.choice([0, 0.5, 2], (class_count, 6))[y]).astype(float)
    X[60:] = random.poisson(1, (10, 6))  # the queries have values that no class explains
    X[-1] = 0
    if kind == "missing":
        X[random.random(X.shape) < 0.25] = np.nan
    elif kind == "categories":
        X = pd.DataFrame(X, columns=list("abcdef"))
        X["a"] = [f"level {count:g}" for count in X["a"][:-2]] + ["unseen", None]
        X["b"] = pd.Categorical(X["b"], ordered=True)
    return sparse.csr_array(X) if kind == "sparse" else X, np.array(list("vwxyz"))[y]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(("model", "kind"), list(list_cases()))
def test_terms_sum_to_the_scores_of_the_model(model, kind):
    for seed, class_count in enumerate([2, 3, 5]):
        X, y = make_table(kind, class_count, seed)
        weights = np.random.default_rng(seed).choice([0, 0.5, 3], 60)
        fitted = clone(model).fit(X[:60], y[:60], *[weights] * (kind == "weights"))
        for index in 0, 60, 68, 69:
            row = X[index : index + 1]
            explanation = fitted.explain(row)
            expected = np.ravel(getattr(fitted, explanation.terms.method)(row))
            actual = explanation.contributions.to_numpy().sum(axis=0)  # pandas would skip NaN
            np.testing.assert_allclose(actual, expected, 1e-9, 1e-9, equal_nan=False, strict=True)
            assert explanation.prediction == fitted.predict(row)[0]
            assert f"Prediction: {explanation.prediction}" in repr(explanation)
        assert explanation.details.index.equals(explanation.contributions.index)
        grouped = explanation.group_terms(list("ggghhh"))
        np.testing.assert_allclose(grouped.scores, expected, 1e-9, 1e-9)


@pytest.mark.parametrize("model", CLASSIFIERS, ids=lambda model: type(model).__name__)
def test_unfitted_model_is_refused(model):
    with pytest.raises(NotFittedError):
        model.explain([1, 2])


COUNTS = pd.DataFrame({"goal": [3, 0], "price": [1, 2]})


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("X", [COUNTS, COUNTS.to_numpy()], ids=["named", "unnamed"])
@pytest.mark.parametrize(
    "row",
    [
        [3, 1],
        ((3, 1),),
        np.array([3, 1], np.uint8),
        np.array([[3.0, 1.0]]),
        {"price": 1, "goal": 3},
        COUNTS.iloc[0],
        COUNTS[:1],
        sparse.csr_matrix([[3, 1]]),
        sparse.csr_array([[3, 1]])[0],
    ],
    ids=lambda row: type(row).__name__,
)
def test_every_form_of_a_row_gives_the_same_terms(X, row):
    model = MultinomialNB().fit(X, [0, 1])
    actual = model.explain(row, feature_names=COUNTS.columns).contributions
    assert actual.index.tolist() == ["(prior)", "goal", "price"]
    assert actual[0].tolist() == pytest.approx(np.log([1 / 2, (4 / 6) ** 3, 2 / 6]))


def test_names_come_from_the_model_or_the_row():
    named, unnamed = (MultinomialNB().fit(X, [0, 1]) for X in (COUNTS, COUNTS.to_numpy()))
    for explanation in named.explain(COUNTS.iloc[0, ::-1]), unnamed.explain(COUNTS.iloc[0]):
        assert explanation.details["value"][1:].to_dict() == {"goal": 3, "price": 1}
    assert unnamed.explain({1: 1, 0: 3}).details["value"][1:].to_dict() == {"x0": 3, "x1": 1}


def test_list_of_strings_and_numbers_keeps_its_numbers():
    model = ID3Classifier().fit([["a", 1], ["a", 2]], [0, 1])
    assert model.explain(["a", 2]).contributions.index[1] == "x1 = 2"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([COUNTS], r"one row, but row has shape \(2, 2\)"),
        ([[1, 2, 3]], "row has 3 values, but MultinomialNB was fitted on 2"),
        ([{"goal": 1, "prize": 2}], r"Missing: \['price'\]. Unknown: \['prize'\]"),
        (["a goal"], "vectorizer"),
        ([None], "got NoneType"),
        ([[1, 2], ["goal"]], "1 feature_names for 2 features"),
        ([[1, -2]], "Negative values"),
    ],
)
def test_invalid_row_gets_a_clear_error(arguments, message):
    with pytest.raises(ValueError, match=message):
        MultinomialNB().fit(COUNTS, [0, 1]).explain(*arguments)


def test_table_lists_the_largest_terms_and_sums_the_rest():
    random = np.random.default_rng(0)
    X = random.poisson(3, (6, 40))
    explanation = MultinomialNB().fit(X, list("abcdef")).explain(X[4])
    header, prior, *terms, others, total, probability = explanation.format_table()
    shown_classes = explanation.scores.nlargest(3).index.tolist()
    assert header[-3:] == shown_classes and shown_classes[0] == explanation.prediction
    contributions = explanation.contributions[shown_classes][1:]
    spreads = contributions.max(axis=1) - contributions.min(axis=1)
    assert [row[0] for row in terms] == spreads.nlargest(10).index.tolist()
    assert (others[0], probability[0]) == ("(30 other features)", "probability")
    cells = np.array([row[-3:] for row in (prior, *terms, others)], float)
    assert cells.sum(axis=0) == pytest.approx(np.array(total[-3:], float), abs=1e-3)
    assert len(explanation.format_table(None)) == 44
    assert repr(pickle.loads(pickle.dumps(explanation))) == repr(explanation)


def test_groups_sum_their_features():
    explanation = MultinomialNB().fit([[1, 2, 0], [0, 1, 3]], [0, 1]).explain([1, 1, 2])
    grouped = explanation.group_terms(["text", "size", "text"], {"size": "3 cm"})
    expected = explanation.contributions.loc[["x0", "x2"]].sum()
    assert grouped.contributions.loc["text"].tolist() == pytest.approx(expected.tolist())
    assert grouped.details.loc["size", "value"] == "3 cm"


def test_names_and_values_stay_text():
    name, value, label = "<script>", "\x1b[2J\n<b>", "<img src=x>"
    model = ID3Classifier().fit(pd.DataFrame({name: [value, "other"]}), [label, "b"])
    explanation = model.explain([value])
    page = explanation._repr_html_()
    assert all(text not in page and html.escape(text) in page for text in (name, "<b>", label))
    assert r"<script> = \x1b[2J\n<b>" in repr(explanation) and "\x1b" not in repr(explanation)
