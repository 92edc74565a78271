"""The base class of the linear classifiers: fitting, scoring and prediction."""

import warnings
from collections.abc import Sequence
from copy import deepcopy
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils._param_validation import Interval, Options, StrOptions
from sklearn.utils.validation import check_is_fitted

from scratchlab.models.base import Classifier
from scratchlab.models.explanation import Terms
from scratchlab.models.linear.engine.objective import Solution
from scratchlab.models.linear.engine.products import multiply_in_blocks
from scratchlab.models.linear.engine.training_set import TrainingSet, build_training_set
from scratchlab.models.single_row import FeatureNames, get_row_entries
from scratchlab.models.validation import validate_queries
from scratchlab.runtime.arrays import FloatArray, Matrix
from scratchlab.runtime.threads import N_JOBS, serial_blas


class LinearClassifier(Classifier):
    """Scores are `X @ coef_.T + intercept_`: one for two classes, otherwise one per class."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "tol": [Interval(Real, 0, None, closed="left")],
        "max_iter": [Interval(Integral, 0, None, closed="left")],
        "fit_intercept": ["boolean"],
        "class_weight": [dict, StrOptions({"balanced"}), None],
        "random_state": ["random_state"],
        "verbose": [Options(Integral, {0})],
        "n_jobs": N_JOBS,
    }

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn `coef_` and `intercept_`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The training rows.
        y : array-like of shape (rows,)
            Their labels.
        sample_weight : array-like of shape (rows,), optional
            A factor on each row's loss. A weight of 2 equals a repeated row, and 0 a removed row.

        Returns
        -------
        self
            The fitted model.

        Examples
        --------
        >>> from scratchlab import LinearSVC
        >>> LinearSVC(loss="hinge").fit([[1], [5]], ["no", "yes"]).coef_.round(3)
        array([[0.5]])
        """
        self._validate_params()
        with serial_blas():
            training_set = self._build_training_set(X, y, sample_weight)
            self._store_solution(self._minimize_objective(training_set), training_set)
        if not self.converged_:
            warnings.warn(self._build_convergence_warning(), stacklevel=2)
        return self

    def _build_training_set(
        self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> TrainingSet:
        return build_training_set(self, X, y, sample_weight, is_raw=False)

    def _minimize_objective(self, training_set: TrainingSet) -> Solution:
        raise NotImplementedError

    def _store_solution(self, solution: Solution, training_set: TrainingSet) -> None:
        self.coef_, self.intercept_ = training_set.design.convert_to_coefficients(solution.theta)
        self.n_iter_: Any = solution.iteration_count
        self.converged_ = bool(solution.converged)

    def _build_convergence_warning(self, context: str = "") -> Any:
        return ConvergenceWarning(
            f"{type(self).__name__}{context} did not converge in {np.max(self.n_iter_)} "
            f"iterations. {self._get_convergence_advice()}"
        )

    def _get_convergence_advice(self) -> str:
        return "Increase max_iter or tol, or strengthen the penalty."

    def decision_function(self, X: Matrix) -> FloatArray:
        """Return the scores, `X @ coef_.T + intercept_`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The rows to score.

        Returns
        -------
        ndarray of shape (rows, classes) or (rows,)
            Two classes have one score, which is positive for `classes_[1]`.

        Examples
        --------
        >>> from scratchlab import LinearSVC
        >>> model = LinearSVC(loss="hinge").fit([[1], [5]], ["no", "yes"])
        >>> model.decision_function([[1], [7]]).round(3)
        array([-1.,  2.])
        """
        if not hasattr(self, "coef_"):  # check_is_fitted alone takes longer than scoring a row
            check_is_fitted(self, "coef_")
        X = validate_queries(self, X)
        scores = multiply_in_blocks(X, self.coef_.T, self.n_jobs)
        scores += self.intercept_
        if not np.isfinite(scores).all():  # NaN or infinity in a row reaches its scores
            assert_all_finite(X, input_name="X")
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Matrix) -> NDArray[Any]:
        """Return the class with the highest score.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The rows to classify.

        Returns
        -------
        ndarray of shape (rows,)
            An element of `classes_` for each row.

        Examples
        --------
        >>> from scratchlab import LogisticRegression
        >>> LogisticRegression().fit([[1], [5]], ["no", "yes"]).predict([[2], [4]]).tolist()
        ['no', 'yes']
        """
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(1)]

    def _compute_terms(self, X: Matrix, feature_names: FeatureNames) -> Terms:
        features, values = get_row_entries(validate_queries(self, X))
        weights = self.coef_[:, features].T
        return Terms(
            method="decision_function",
            formula="score = intercept + Σ weight × value",
            constants={"(intercept)": self.intercept_},
            features=features,
            contributions=weights * values[:, None],
            details={"weight": weights},
        )

    def predict_along(
        self, parameter: str, values: Sequence[Any], X: Matrix, y: ArrayLike, X_test: Matrix
    ) -> list[NDArray[Any]]:
        """Return exactly what separate fits predict, for each value of one parameter.

        For the `shared_parameters`, the training set is validated and prepared once. Each
        unconverged fit issues a `ConvergenceWarning` whose `parameter_value` is its value.

        Parameters
        ----------
        parameter : str
            The name of a constructor parameter.
        values : sequence
            The values of `parameter`.
        X : array-like or sparse matrix of shape (rows, features)
            The training rows.
        y : array-like of shape (rows,)
            Their labels.
        X_test : array-like or sparse matrix of shape (test rows, features)
            The rows to predict.

        Returns
        -------
        list of ndarray of shape (test rows,)
            The predictions for each of `values`.

        Examples
        --------
        >>> from scratchlab import LogisticRegression
        >>> X, y = [[0], [2], [3]], [0, 1, 1]
        >>> LogisticRegression().predict_along("C", [0.01, 100], X, y, [[0]])
        [array([1]), array([0])]
        """
        template, training_set, predictions = clone(self), None, []
        for value in values:
            template.set_params(**{parameter: value})._validate_params()
            with serial_blas():
                if training_set is None or parameter not in self.shared_parameters:
                    training_set = template._build_training_set(X, y, None)
                model = deepcopy(template)  # no fit sees another's weights or random state
                model._store_solution(model._minimize_objective(training_set), training_set)
            if not model.converged_:
                warning = model._build_convergence_warning(f" with {parameter}={value!r}")
                warning.parameter_value = value
                warnings.warn(warning, stacklevel=2)
            predictions.append(model.predict(X_test))
        return predictions

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
