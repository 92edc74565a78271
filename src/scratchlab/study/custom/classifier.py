"""The adapter through which the study runs a user's class, and checks all that it returns."""

import math
from collections.abc import Callable
from copy import deepcopy
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if

from scratchlab.errors import InputError
from scratchlab.runtime.arrays import FloatArray, Matrix
from scratchlab.runtime.state import State
from scratchlab.study.config.class_scores import select_per_class_scores
from scratchlab.study.custom.loading import (
    PROBABILITY_METHODS,
    list_parameter_names,
    load_class,
    make_class_error,
    report_errors,
)
from scratchlab.study.custom.pickling import dump_estimator, load_estimator

MAX_DENSE_CELL_COUNT = 2**25  # 256 MiB
PROBABILITY_SUM_TOLERANCE = 1e-3
AGREEMENT_CHECK_ROW_COUNT = 100


class CustomClassifier(ClassifierMixin, BaseEstimator):
    """The class at `location`, built with `params`. It needs no base class and no `get_params`.

    `estimator_` is the user's fitted object. Its labels are 0, 1, ...: indices into `classes_`.
    """

    def __init__(self, location: str, params: dict[str, Any], seed: int = 0) -> None:
        self.location = location
        self.params = params
        self.seed = seed

    def fit(self, X: Matrix, y: NDArray[Any]) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        params = deepcopy(self.params)
        if isinstance(weights := params.get("class_weight"), dict):
            params["class_weight"] = {i: weights.get(c, 1.0) for i, c in enumerate(self.classes_)}
        self.estimator_ = self._instantiate(params)
        is_small = math.prod(X.shape) <= MAX_DENSE_CELL_COUNT
        self.takes_dense_ = is_small and not _declares_sparse_input(self.estimator_)
        self._call("fit", X, codes)
        self._unchecked_rows: Any = X[:: math.ceil(X.shape[0] / AGREEMENT_CHECK_ROW_COUNT)].copy()
        return self

    def predict(self, X: Matrix) -> NDArray[Any]:
        if not hasattr(self.estimator_, "predict"):
            return self.classes_[self.predict_log_proba(X).argmax(axis=1)]
        codes = self._compute_array("predict", X, (X.shape[0],))
        is_valid = np.isin(codes, np.arange(len(self.classes_)))
        if not is_valid.all():
            problem = f"returned {codes[~is_valid][0]:g}, which is not a label that fit was given."
            raise self._make_error("predict", problem)
        return self.classes_[codes.astype(np.intp)]

    def _has_probabilities(self) -> bool:
        return any(hasattr(self.estimator_, name) for name in PROBABILITY_METHODS)

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: Matrix) -> FloatArray:
        method = next(name for name in PROBABILITY_METHODS if hasattr(self.estimator_, name))
        values = self._compute_array(method, X, (X.shape[0], len(self.classes_)))
        with np.errstate(all="ignore"):
            values = np.log(values) if method == "predict_proba" else values
            sums = np.exp(special.logsumexp(values, axis=1))
        if not (abs(sums - 1) <= PROBABILITY_SUM_TOLERANCE).all():
            problem = "returned probabilities that are negative, or do not sum to 1 in each row."
            raise self._make_error(method, problem)
        self._check_agreement(method, self.predict_log_proba)
        return self._sort_columns(values)

    @available_if(_has_probabilities)
    def predict_proba(self, X: Matrix) -> FloatArray:
        return np.exp(self.predict_log_proba(X))

    def decision_function(self, X: Matrix) -> FloatArray:
        """Return a score per class. Without the method, it is 1 for the predicted class, else 0."""
        if not hasattr(self.estimator_, "decision_function"):
            return (self.predict(X)[:, None] == self.classes_).astype(np.float64)
        shapes: list[tuple[int, ...]] = [(X.shape[0], len(self.classes_))]
        if len(self.classes_) == 2:
            shapes.append((X.shape[0],))
        values = self._compute_array("decision_function", X, *shapes)
        self._check_agreement("decision_function", self.decision_function)
        return self._sort_columns(np.c_[-values, values] if values.ndim == 1 else values)

    def get_estimator_params(self) -> dict[str, Any]:
        """Return `params` and, if the class has `get_params`, its defaults."""
        estimator = self._instantiate(deepcopy(self.params))
        with report_errors(self.location, "get_params", type(estimator)):
            return getattr(estimator, "get_params", dict)() | self.params

    def export_state(self) -> State:
        content = np.frombuffer(dump_estimator(self.estimator_, self.location), np.uint8)
        return {"classes_": self.classes_, "takes_dense_": self.takes_dense_, "pickle": content}

    def import_state(self, state: State) -> Self:
        load_class(self.location)
        self.classes_, self.takes_dense_ = state["classes_"], state["takes_dense_"]
        self.estimator_ = load_estimator(state["pickle"].tobytes(), self.location)
        self._unchecked_rows = None
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _instantiate(self, params: dict[str, Any]) -> Any:
        estimator_class = load_class(self.location)
        if "random_state" in list_parameter_names(estimator_class):
            params = {"random_state": self.seed} | params
        with report_errors(self.location, "the constructor", estimator_class):
            return estimator_class(**params)

    def _call(self, method_name: str, X: Matrix, *arguments: Any) -> Any:
        # Always a copy: other models get the same matrix, and the method may change it in place.
        X = X.toarray() if sparse.issparse(X) and self.takes_dense_ else X.copy()
        estimator = self.estimator_
        if method_name == "decision_function":
            estimator = select_per_class_scores(estimator)
        method = getattr(estimator, method_name)
        with report_errors(self.location, method_name, method):
            return method(X, *arguments)

    def _compute_array(self, method_name: str, X: Matrix, *shapes: tuple[int, ...]) -> FloatArray:
        output = self._call(method_name, X)
        try:
            values = np.asarray(output, dtype=np.float64)
        except TypeError, ValueError:
            raise self._make_error(method_name, "must return an array of numbers.") from None
        if values.shape not in shapes:
            actual = "None" if output is None else f"an array of shape {values.shape}"
            problem = f"returned {actual}, but the expected shape is {shapes[0]}."
            raise self._make_error(method_name, problem)
        if np.isnan(values).any():
            raise self._make_error(method_name, "returned NaN.")
        return values

    def _sort_columns(self, values: FloatArray) -> FloatArray:
        """The columns follow the estimator's own `classes_`, which need not be sorted."""
        column_classes = getattr(self.estimator_, "classes_", None)
        if column_classes is None or np.shape(column_classes) != values.shape[1:]:
            return values
        return values[:, np.argsort(column_classes)]

    def _check_agreement(self, method_name: str, compute_scores: Callable[[Matrix], Any]) -> None:
        """Refuse scores that contradict `predict`, such as distances or those of three pairs.

        The leaderboard uses `predict`, and selection the scores. This runs once after each fit.
        """
        X, self._unchecked_rows = self._unchecked_rows, None
        if X is None or not hasattr(self.estimator_, "predict"):
            return
        codes, values = np.searchsorted(self.classes_, self.predict(X)), compute_scores(X)
        is_highest = values[np.arange(len(codes)), codes] == values.max(axis=1)
        if np.mean([is_highest[codes == code].mean() for code in np.unique(codes)]) < 0.5:
            problem = "must return a score per class, the highest for the class that predict gives."
            raise self._make_error(method_name, problem)

    def _make_error(self, method_name: str, problem: str) -> InputError:
        method = getattr(self.estimator_, method_name)
        return make_class_error(self.location, f"{method_name} {problem}", method)


def _declares_sparse_input(estimator: Any) -> bool:
    return isinstance(estimator, BaseEstimator) and get_tags(estimator).input_tags.sparse
