import warnings
from pkgutil import resolve_name
from random import Random

import numpy as np
import pytest
from scipy import sparse
from sklearn import naive_bayes
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.preprocessing import FunctionTransformer

from scratchlab import DecisionTreeClassifier, MultinomialNB
from scratchlab.errors import InputError
from scratchlab.study.config.registry import MODEL_REGISTRY
from scratchlab.study.evaluation.metrics import Metric
from scratchlab.study.sweeps.scoring import Scorer, SweepCandidate, score_grid
from scratchlab.study.sweeps.search_space import expand_grid

X, y = (array[:300] for array in load_digits(return_X_y=True))
X = X.astype(np.uint8)
SPLITS = list(StratifiedKFold(2, shuffle=True, random_state=0).split(X, y))
ESTIMATOR_TYPES = {key: resolve_name(entry.estimator) for key, entry in MODEL_REGISTRY.items()}
SHARED_VALUES = {
    "n_neighbors": [1, 2, 4, 9, 30],
    "max_depth": [1, 2, 3, 6, None],
    "ccp_alpha": [0.0, 0.005, 0.02, 0.05, 0.5],
    "confidence": [0.01, 0.1, 0.25, 0.4, 0.5],
    "var_smoothing": [1e-9, 1e-3, 0.1, 1.0, 10.0],
    "alpha": [0.01, 0.1, 1.0, 30.0, 1000.0],
    "n_estimators": [1, 2, 3, 5, 8],
    "max_iter": [1, 2, 3, 5, 8],
    "C": [1e-5, 0.001, 0.1, 1.0, 10.0],
}
# Each model is drawn with the values that it has a parameter for.
OTHER_VALUES = {
    "max_iter": [2, 12],
    "weights": ["uniform", "distance"],
    "max_features": [None, 5],
    "max_leaf_nodes": [None, 9],
    "binarize": [2, 8],
    "min_categories": [17],
    "random_state": [0],
}


def make_scorer(estimator, grid):
    candidates = []
    for params in expand_grid(grid):
        train_size = params.pop("train_size", 1.0)
        point_estimator = clone(estimator).set_params(**params)
        candidates.append(SweepCandidate(point_estimator, FunctionTransformer(), train_size))
    return Scorer(X, y, candidates, SPLITS, Metric("accuracy"))


def fit_separately(estimator, fold):
    train, test = SPLITS[fold]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        score = clone(estimator).fit(X[train], y[train]).score(X[test], y[test])
    return score, ConvergenceWarning not in {warning.category for warning in caught}


@pytest.mark.parametrize(
    ("model", "parameter"),
    [(key, name) for key, value in ESTIMATOR_TYPES.items() for name in value.shared_parameters],
)
def test_a_point_scores_and_converges_as_a_separate_fit_in_any_grid(model, parameter):
    random, estimator = Random(f"{model} {parameter}"), ESTIMATOR_TYPES[model]()
    other_axes = {name: OTHER_VALUES[name] for name in OTHER_VALUES if hasattr(estimator, name)}
    if model == "gradient_boosting":  # it takes only a fraction
        other_axes["max_features"] = [1.0, 0.5]
    for size in (3, 5):
        grid = other_axes | {parameter: random.sample(SHARED_VALUES[parameter], size)}
        scorer = make_scorer(estimator, grid)
        for task in scorer.plan_tasks():
            assert len(task.point_indices) == size
            for index, actual in zip(task.point_indices, scorer.score_task(task), strict=True):
                expected = fit_separately(scorer.candidates[index].estimator, task.fold)
                assert (actual.score, actual.converged) == expected


@pytest.mark.parametrize("estimator", [MultinomialNB(), naive_bayes.MultinomialNB()])
def test_sparse_rows_and_string_labels_score_as_in_scikit_learn(estimator):
    grid, rows, labels = {"alpha": [0.01, 1, 300]}, sparse.csr_array(X.astype(float)), y.astype(str)
    expected = [
        cross_val_score(naive_bayes.MultinomialNB(**params), rows, labels, cv=SPLITS)
        for params in expand_grid(grid)
    ]
    np.testing.assert_array_equal(score_grid(rows, labels, estimator, grid, SPLITS), expected)


def test_score_grid_names_a_failing_point_and_warns_of_an_unconverged_one():
    with pytest.raises(InputError, match="fold 1 at alpha=-1: "):
        score_grid(X, y, MultinomialNB(), {"alpha": [-1]}, SPLITS)
    with pytest.warns(ConvergenceWarning):
        score_grid(X, y, ESTIMATOR_TYPES["logistic"](), {"max_iter": [1]}, SPLITS)


def test_points_share_along_the_parameter_with_most_values():
    grid = {"max_depth": [1, 2], "ccp_alpha": [0.0, 0.1, 0.2]}
    tasks = make_scorer(DecisionTreeClassifier(), grid).plan_tasks()
    assert tasks == [(0, [0, 1, 2]), (0, [3, 4, 5]), (1, [0, 1, 2]), (1, [3, 4, 5])]


def test_tasks_on_equal_features_are_adjacent():
    grid = {"criterion": ["gini", "entropy"], "train_size": [0.5, 1.0]}
    tasks = make_scorer(DecisionTreeClassifier(), grid).plan_tasks()
    assert tasks[:4] == [(0, [0]), (0, [2]), (0, [1]), (0, [3])]
