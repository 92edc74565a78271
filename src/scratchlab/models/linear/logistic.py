"""Logistic regression, binary and multinomial.

With scores z = x W + b, a row's probabilities are the sigmoid of its one score (two classes) or
the softmax of its scores. For sample weights s, a fit minimises

    ( sum_i s_i * -log P(y_i | x_i)  +  alpha * |W|^2 / 2 ) / sum_i s_i,

whose gradient in W is ( sum_i s_i * x_i * (p_i - y_i) + alpha * W ) / sum_i s_i.
"""

from numbers import Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils._param_validation import Hidden, Interval, Options, StrOptions

from scratchlab.models.linear import losses
from scratchlab.models.linear.base import LinearClassifier
from scratchlab.models.linear.engine.gradient_solvers import run_gradient_descent, run_sgd
from scratchlab.models.linear.engine.objective import Objective, Solution
from scratchlab.models.linear.engine.row_space import run_lbfgs_with_row_space
from scratchlab.models.linear.engine.training_set import TrainingSet, build_training_set
from scratchlab.models.linear.gradient_ascent import run_gradient_ascent
from scratchlab.runtime.arrays import FloatArray, Matrix

# scikit-learn's default for a parameter that it is phasing out. Here it means "not set".
UNSET = Hidden(StrOptions({"deprecated"}))
MAX_HISTORY_BYTES = 64_000_000  # on a large vocabulary, one step's weights take 20 MB


class LogisticRegression(LinearClassifier):
    """Logistic regression with an L2 penalty, for two or more classes.

    Parameters
    ----------
    penalty : {"l2", None}, default="deprecated"
        None is the same as `alpha=0`. As in scikit-learn, "deprecated" means "not set".
    alpha : float, default=1.0
        The strength of the L2 penalty. 0 means no penalty.
    C : float, default="deprecated"
        `1 / alpha`. Set at most one of `C` and `alpha`.
    l1_ratio : {0, None}, default=0.0
        The L1 fraction of the penalty. No other value is supported.
    dual : {False}, default="deprecated"
        The dual formulation is not supported.
    tol : float, default=1e-4
        A fit has converged when a Newton step predicts a decrease of at most `tol ** 2` of the
        objective. With a numeric `learning_rate`, it has converged when no component of the
        objective's gradient exceeds `tol`.
    fit_intercept : bool, default=True
        Whether each score has an intercept, which is not penalised.
    intercept_scaling : {1}, default="deprecated"
        No other value is supported.
    class_weight : dict or "balanced", optional
        A factor on the loss of each class's rows. "balanced" gives all classes the same total.
    random_state : int or RandomState, optional
        The seed of the row order in "stochastic_gradient_ascent".
    solver : {"auto", "lbfgs", "gradient_ascent", "stochastic_gradient_ascent"}, default="auto"
        "auto" selects "lbfgs". All solvers have the same optimum.
    learning_rate : float or "auto", default="auto"
        A number needs `solver="gradient_ascent"`, and selects the textbook's update on the raw
        columns: `w += learning_rate * (X.T @ (y - p) - alpha * w)`. A rate that diverges raises
        `ValueError`. With "auto", the solver adapts the rate, on standardised columns.
    max_iter : int, default=100
        The maximum number of iterations.
    verbose : {0}, default=0
        No other value is supported.
    warm_start : bool, default=False
        Whether `fit` starts from `coef_` and `intercept_`, instead of zeros.
    n_jobs : int, optional
        The number of threads, all cores by default. The result does not depend on it.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The sorted labels.
    coef_ : ndarray of shape (outputs, features)
        The weights. There is one output for two classes, and otherwise one per class.
    intercept_ : ndarray of shape (outputs,)
        The intercepts.
    n_iter_ : ndarray of shape (1,)
        The number of iterations.
    converged_ : bool
        Whether the fit met `tol`.
    solver_ : str
        The solver that was used.
    loss_history_ : ndarray of shape (iterations + 1,)
        The objective at the start and after each iteration.
    coef_history_ : ndarray of shape (iterations + 1, outputs, features)
        With "gradient_ascent", `coef_` at the start and after each step. Recording stops at 64 MB.
    intercept_history_ : ndarray of shape (iterations + 1, outputs)
        With "gradient_ascent", `intercept_` at the same steps.
    n_features_in_ : int
        The number of features.
    feature_names_in_ : ndarray of shape (features,)
        The column names, if `X` had string names.

    Examples
    --------
    >>> from scratchlab import LogisticRegression
    >>> X, y = [[1], [2], [4], [5]], [0, 0, 1, 1]
    >>> LogisticRegression().fit(X, y).predict([[0], [6]])
    array([0, 1])

    Zero weights give p = 0.5, so the first step is 0.1 * (-0.5 - 1 + 2 + 2.5):

    >>> model = LogisticRegression(solver="gradient_ascent", learning_rate=0.1, max_iter=1000)
    >>> model.fit(X, y).coef_history_[:2, 0, 0].round(3)
    array([0. , 0.3])
    """

    shared_parameters = ("alpha", "C")
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **LinearClassifier._parameter_constraints,
        "penalty": [StrOptions({"l2"}), None, UNSET],
        "alpha": [Interval(Real, 0, None, closed="left")],
        "C": [Interval(Real, 0, None, closed="right"), UNSET],
        "l1_ratio": [Options(Real, {0}), None],
        "dual": [Options(bool, {False}), UNSET],
        "intercept_scaling": [Options(Real, {1}), UNSET],
        "solver": [StrOptions({"auto", "lbfgs", "gradient_ascent", "stochastic_gradient_ascent"})],
        "learning_rate": [Interval(Real, 0, None, closed="neither"), StrOptions({"auto"})],
        "warm_start": ["boolean"],
    }

    def __init__(
        self,
        penalty: str | None = "deprecated",
        *,
        alpha: float = 1.0,
        C: float | str = "deprecated",
        l1_ratio: float | None = 0.0,
        dual: bool | str = "deprecated",
        tol: float = 1e-4,
        fit_intercept: bool = True,
        intercept_scaling: float | str = "deprecated",
        class_weight: dict[Any, float] | str | None = None,
        random_state: Any = None,
        solver: str = "auto",
        learning_rate: float | str = "auto",
        max_iter: int = 100,
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.penalty = penalty
        self.alpha = alpha
        self.C = C
        self.l1_ratio = l1_ratio
        self.dual = dual
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.random_state = random_state
        self.solver = solver
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.verbose = verbose
        self.warm_start = warm_start
        self.n_jobs = n_jobs

    def _validate_params(self) -> None:
        super()._validate_params()
        if self.alpha != 1 and self.C != "deprecated":
            raise ValueError(
                f"Set either alpha or C = 1 / alpha, not both. Got alpha={self.alpha}, C={self.C}."
            )
        if self.alpha not in (0, 1) and self.penalty is None:
            raise ValueError(f"penalty=None means alpha=0. Got alpha={self.alpha}.")
        if self.learning_rate != "auto" and self.solver != "gradient_ascent":
            raise ValueError(
                f"learning_rate={self.learning_rate} needs solver='gradient_ascent'. "
                f"Got solver={self.solver!r}."
            )

    def _build_training_set(
        self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> TrainingSet:
        return build_training_set(self, X, y, sample_weight, is_raw=self.learning_rate != "auto")

    def _minimize_objective(self, training_set: TrainingSet) -> Solution:
        is_binary = len(self.classes_) == 2
        loss = losses.compute_binary_log_loss if is_binary else losses.compute_multinomial_log_loss
        objective = Objective(training_set, loss, self._get_inverse_alpha())
        theta, tol, max_iter = self._get_initial_theta(training_set), self.tol, self.max_iter
        self.solver_ = "lbfgs" if self.solver == "auto" else self.solver
        if self.solver_ == "lbfgs":
            return run_lbfgs_with_row_space(objective, theta, tol, max_iter)
        if self.solver_ == "stochastic_gradient_ascent":
            return run_sgd(objective, theta, tol, max_iter, self.random_state)
        step_bytes = 8 * training_set.output_count * (self.n_features_in_ + 1)
        limits = tol, max_iter, max(2, MAX_HISTORY_BYTES // step_bytes)
        if isinstance(self.learning_rate, str):
            return run_gradient_descent(objective, theta, *limits)
        return run_gradient_ascent(objective, theta, self.learning_rate, *limits)

    def _get_inverse_alpha(self) -> float:
        """Return C = 1 / alpha, from whichever of `alpha`, `C` and `penalty` is set."""
        if self.penalty is None or self.alpha == 0:
            return np.inf
        return 1 / self.alpha if isinstance(self.C, str) else self.C

    def _get_initial_theta(self, training_set: TrainingSet) -> FloatArray:
        if not (self.warm_start and hasattr(self, "coef_")):
            return np.zeros(training_set.theta_shape)
        if self.coef_.shape != (training_set.output_count, self.n_features_in_):
            raise ValueError("warm_start=True needs the previous fit's feature and class counts.")
        return training_set.design.convert_to_theta(self.coef_, self.intercept_)

    def _store_solution(self, solution: Solution, training_set: TrainingSet) -> None:
        super()._store_solution(solution, training_set)
        self.n_iter_ = np.array([solution.iteration_count], dtype=np.int32)
        self.loss_history_ = np.array(solution.loss_history)
        if solution.theta_history:
            steps = map(training_set.design.convert_to_coefficients, solution.theta_history)
            self.coef_history_, self.intercept_history_ = map(np.array, zip(*steps, strict=True))
        elif hasattr(self, "coef_history_"):  # from a fit with another solver
            del self.coef_history_, self.intercept_history_

    def _get_convergence_advice(self) -> str:
        if self.learning_rate == "auto":
            return super()._get_convergence_advice()
        if (np.diff(self.loss_history_) > 1e-12).any():
            return f"A step increased the objective, so reduce learning_rate={self.learning_rate}."
        return f"Increase max_iter, tol or learning_rate={self.learning_rate}."

    def predict_log_proba(self, X: Matrix) -> FloatArray:
        """Return log-probabilities, which are finite even where a probability rounds to 0.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The rows to score.

        Returns
        -------
        ndarray of shape (rows, classes)
            The columns are in the order of `classes_`.

        Examples
        --------
        >>> from scratchlab import LogisticRegression
        >>> LogisticRegression().fit([[1], [5]], [0, 1]).predict_log_proba([[3]]).round(3)
        array([[-0.693, -0.693]])
        """
        scores = self.decision_function(X)
        if scores.ndim == 2:
            return losses.compute_softmax(scores.T)[1].T
        scores = scores[:, None]  # the log-odds of the second class
        return losses.compute_log_sigmoid(scores * [-1, 1], losses.compute_odds(scores))

    def predict_proba(self, X: Matrix) -> FloatArray:
        """Return the probability of each class.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The rows to score.

        Returns
        -------
        ndarray of shape (rows, classes)
            The columns are in the order of `classes_`, and each row sums to 1.

        Examples
        --------
        >>> from scratchlab import LogisticRegression
        >>> LogisticRegression().fit([[1], [5]], [0, 1]).predict_proba([[3]]).round(3)
        array([[0.5, 0.5]])
        """
        scores = self.decision_function(X)
        if scores.ndim == 2:
            return losses.compute_softmax(scores.T)[0].T
        odds = losses.compute_odds(scores)
        return np.column_stack([losses.compute_sigmoid(z, odds) for z in (-scores, scores)])
