"""`export_text`, and the validation that all three formats share."""

import inspect

import numpy as np
import pytest
from sklearn import tree as reference
from sklearn.exceptions import NotFittedError

import scratchlab
from scratchlab import C45Classifier, DecisionTreeClassifier, export_text
from scratchlab.datasets import bundled

FUNCTION_NAMES = ["export_text", "export_graphviz", "plot_tree"]


@pytest.mark.parametrize("name", FUNCTION_NAMES)
def test_parameters_and_defaults_are_those_of_scikit_learn(name):
    actual, expected = (
        [(p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()]
        for function in (getattr(scratchlab, name), getattr(reference, name))
    )
    assert actual == expected


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_depth": 0},
        {"max_depth": 2, "spacing": 1, "decimals": 1, "show_weights": True},
        {"feature_names": ["size"], "class_names": ["a", "b", "c"]},
    ],
)
def test_text_of_a_numeric_tree_equals_that_of_scikit_learn(options):
    X, y = np.arange(1.0, 28).reshape(-1, 1), np.repeat([0, 1, 2, 1, 0], [11, 7, 5, 3, 1])
    expected = reference.export_text(reference.DecisionTreeClassifier().fit(X, y), **options)
    assert export_text(DecisionTreeClassifier().fit(X, y), **options) == expected


def test_multiway_and_subset_splits_use_column_names():
    days = bundled.tennis().train
    assert export_text(C45Classifier().fit(days.inputs, days.labels), max_depth=0).splitlines() == [
        "|--- outlook = overcast",
        "|   |--- class: yes",
        "|--- outlook = rain",
        "|   |--- truncated branch of depth 2",
        "|--- outlook = sunny",
        "|   |--- truncated branch of depth 2",
    ]
    model = DecisionTreeClassifier().fit(days.inputs, days.labels)
    assert "|--- outlook in {rain, sunny}\n" in export_text(model)


def test_tiny_threshold_and_missing_branch_are_shown():
    model = DecisionTreeClassifier().fit([[1e-8], [3e-8], [np.nan]], [0, 1, 1])
    assert "|--- feature_0 >  2e-08 or missing\n" in export_text(model)


@pytest.mark.parametrize("name", FUNCTION_NAMES)
def test_invalid_arguments_are_named(name):
    function, X, y = getattr(scratchlab, name), [[0], [1]], [0, 1]
    model = DecisionTreeClassifier().fit(X, y)
    with pytest.raises(NotFittedError):
        function(DecisionTreeClassifier())
    with pytest.raises(TypeError, match="one scratchlab tree, got sklearn"):
        function(reference.DecisionTreeClassifier().fit(X, y))
    for options in {"feature_names": ["a", "b"]}, {"class_names": ["a"]}, {"max_depth": -1}:
        with pytest.raises(ValueError, match=next(iter(options))):
            function(model, **options)
