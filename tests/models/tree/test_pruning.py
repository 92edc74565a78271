import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import make_classification

from scratchlab import C45Classifier, DecisionTreeClassifier, ID3Classifier

MODELS = [DecisionTreeClassifier, ID3Classifier, C45Classifier]


def make_noisy_data(missing=0.0):
    X, y = make_classification(900, 6, n_informative=4, n_classes=3, flip_y=0.25, random_state=0)
    X = X.round()
    X[np.random.default_rng(0).random(X.shape) < missing] = np.nan
    return X[:600], y[:600], X[600:], y[600:]


def test_c45_prunes_the_subtree_of_quinlans_voting_example():
    # Pure leaves of 6, 9 and 1 cases have 3.27 estimated errors; a single leaf has about 2.5.
    X, y = pd.DataFrame({"spending": ["n"] * 6 + ["y"] * 9 + ["u"]}), ["dem"] * 15 + ["rep"]
    assert C45Classifier(confidence=None).fit(X, y).get_n_leaves() == 3
    assert C45Classifier().fit(X, y).rules() == "always dem (15 of 16)"


def test_c45_prunes_more_at_a_lower_confidence():
    X, y, X_test, y_test = make_noisy_data()
    fits = [C45Classifier(confidence=level).fit(X, y) for level in (None, 0.25, 0.001)]
    assert fits[0].get_n_leaves() > fits[1].get_n_leaves() > fits[2].get_n_leaves() > 1
    assert fits[1].score(X_test, y_test) > fits[0].score(X_test, y_test)


@pytest.mark.parametrize("model", MODELS)
def test_further_pruning_after_reduced_error_pruning_lowers_accuracy(model):
    X, y, X_validation, y_validation = make_noisy_data()
    fitted = model().fit(X, y)
    leaf_count, accuracy = fitted.get_n_leaves(), fitted.score(X_validation, y_validation)
    pruned, pruned_accuracy = (
        fitted.prune(X_validation, y_validation).tree_,
        fitted.score(X_validation, y_validation),
    )
    assert 1 < pruned.n_leaves < leaf_count
    assert pruned_accuracy >= accuracy
    for node in np.flatnonzero(pruned.feature >= 0):
        fitted.tree_ = pruned.collapse_nodes(np.arange(pruned.node_count) == node)
        assert fitted.score(X_validation, y_validation) < pruned_accuracy


@pytest.mark.parametrize("model", MODELS)
def test_validation_weights_equal_repeated_rows_and_unknown_classes_are_ignored(model):
    X, y, X_validation, y_validation = make_noisy_data(missing=0.05)
    counts = np.arange(len(y_validation)) % 3
    weighted = model().fit(X, y).prune(X_validation, y_validation, counts)
    rows, labels = X_validation.repeat(counts, axis=0), y_validation.repeat(counts)
    repeated = model().fit(X, y).prune(np.vstack([rows, X]), np.append(labels, np.full(len(X), 9)))
    assert weighted.rules() == repeated.rules()
    with pytest.raises(ValueError, match="none of the tree's classes"):
        weighted.prune(X_validation, y_validation.astype(str))


@pytest.mark.parametrize(
    ("model", "parameter", "values"),
    [
        *[(model(), "max_depth", [3, 1, None, 2, 6, 99]) for model in MODELS],
        (DecisionTreeClassifier(ccp_alpha=0.004), "max_depth", [1, 3, 5, 8]),
        (DecisionTreeClassifier(max_leaf_nodes=12), "max_depth", [2, 4, 9]),
        (DecisionTreeClassifier(max_features=2, random_state=0), "max_depth", [2, 4, 9]),
        (DecisionTreeClassifier(), "ccp_alpha", [0.01, 0, 0.002, 0.004, 1]),
        (DecisionTreeClassifier(max_leaf_nodes=30, max_depth=6), "ccp_alpha", [0, 0.004, 0.01]),
        (C45Classifier(), "confidence", [None, 0.5, 0.25, 0.01]),
        (ID3Classifier(), "min_samples_split", [2, 50]),
    ],
    ids=str,
)
def test_predict_along_equals_separate_fits(model, parameter, values):
    X, y, X_test, _ = make_noisy_data(missing=0.05)
    separate = [clone(model).set_params(**{parameter: v}).fit(X, y).predict(X_test) for v in values]
    np.testing.assert_array_equal(model.predict_along(parameter, values, X, y, X_test), separate)
    assert not hasattr(model, "classes_")


def test_predict_along_rejects_an_invalid_value():
    X, y, X_test, _ = make_noisy_data()
    with pytest.raises(ValueError, match="max_depth"):
        DecisionTreeClassifier().predict_along("max_depth", [3, 0], X, y, X_test)
