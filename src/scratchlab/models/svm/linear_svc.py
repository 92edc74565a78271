"""The linear support vector machine, one class against the rest.

For each class, with the sign t_i = +1 on its rows and -1 on the others, and sample weights s, a
fit minimises

    |w|^2 / 2  +  C * sum_i s_i * loss(1 - t_i * (x_i . w + b)),

where the loss is the hinge or its square. The intercept b is not penalised. `losses` holds both
losses, and the dual problem with its update rule.
"""

from numbers import Real
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval, Options, StrOptions

from scratchlab.models.linear.base import LinearClassifier
from scratchlab.models.linear.engine.objective import Solution
from scratchlab.models.linear.engine.training_set import TrainingSet
from scratchlab.models.svm.engine.solvers import Problem, solve_problem
from scratchlab.models.svm.losses import encode_signs


class LinearSVC(LinearClassifier):
    """A linear support vector machine, which separates each class from the rest.

    Parameters
    ----------
    penalty : {"l2"}, default="l2"
        No other penalty is supported.
    loss : {"hinge", "squared_hinge"}, default="squared_hinge"
        The loss of a row inside the margin. "hinge" is the textbook's.
    dual : bool or "auto", default="auto"
        True selects coordinate descent on the dual, False a method on the primal, and "auto" the
        fastest for the data. All reach the same optimum. False needs the squared hinge.
    tol : float, default=1e-4
        Coordinate descent stops when every projected gradient is within `tol / 2` of zero. The
        other solvers stop when the predicted decrease is at most `tol ** 2` of the objective.
    C : float, default=1.0
        The cost of a margin violation. A smaller value widens the margin.
    multi_class : {"ovr"}, default="ovr"
        One class against the rest. No other scheme is supported.
    fit_intercept : bool, default=True
        Whether each score has an intercept. Unlike scikit-learn's, it is not penalised.
    intercept_scaling : {1}, default=1
        No other value is supported.
    class_weight : dict or "balanced", optional
        A factor on the loss of each class's rows. "balanced" gives all classes the same total.
    verbose : {0}, default=0
        No other value is supported.
    random_state : int or RandomState, optional
        It has no effect, because no solver is random.
    max_iter : int, default=1000
        The maximum number of primal steps plus dual passes over the rows.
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
    support_ : ndarray of shape (support vectors,)
        The ascending indices of the training rows with a positive multiplier in any output. The
        support vectors are `X[support_]`.
    dual_coef_ : ndarray of shape (outputs, support vectors)
        Each support vector's multiplier times its sign: `coef_` is `dual_coef_ @ X[support_]`.
    n_support_ : ndarray of shape (classes,)
        The number of support vectors in each class.
    n_iter_ : int
        The number of iterations of the slowest output.
    converged_ : bool
        Whether the fit met `tol`.
    n_features_in_ : int
        The number of features.
    feature_names_in_ : ndarray of shape (features,)
        The column names, if `X` had string names.

    Examples
    --------
    >>> from scratchlab import LinearSVC
    >>> model = LinearSVC(loss="hinge").fit([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    >>> model.coef_.round(3), model.intercept_.round(3)
    (array([[0.5, 0.5]]), array([-2.]))
    >>> model.support_.tolist(), model.dual_coef_.round(3)
    ([0, 2], array([[ 0.25, -0.25]]))
    """

    shared_parameters = ("C",)
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **LinearClassifier._parameter_constraints,
        "penalty": [StrOptions({"l2"})],
        "loss": [StrOptions({"hinge", "squared_hinge"})],
        "dual": ["boolean", StrOptions({"auto"})],
        "C": [Interval(Real, 0, None, closed="neither")],
        "multi_class": [StrOptions({"ovr"})],
        "intercept_scaling": [Options(Real, {1})],
    }

    def __init__(
        self,
        penalty: str = "l2",
        loss: str = "squared_hinge",
        *,
        dual: bool | str = "auto",
        tol: float = 1e-4,
        C: float = 1.0,
        multi_class: str = "ovr",
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: dict[Any, float] | str | None = None,
        verbose: int = 0,
        random_state: Any = None,
        max_iter: int = 1000,
        n_jobs: int | None = None,
    ) -> None:
        self.penalty = penalty
        self.loss = loss
        self.dual = dual
        self.tol = tol
        self.C = C
        self.multi_class = multi_class
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    def _validate_params(self) -> None:
        super()._validate_params()
        if self.loss == "hinge" and not self.dual:
            raise ValueError("loss='hinge' is not supported with dual=False. Use dual='auto'.")

    def _minimize_objective(self, training_set: TrainingSet) -> Solution:
        problem = Problem(training_set, self.C, self.loss == "hinge", float(self.tol))
        return solve_problem(problem, self.dual, int(self.max_iter))

    def _store_solution(self, solution: Solution, training_set: TrainingSet) -> None:
        super()._store_solution(solution, training_set)
        assert solution.multipliers is not None
        rows = np.flatnonzero(solution.multipliers.any(axis=0))
        class_indices, original_rows = training_set.class_indices[rows], training_set.original_rows
        self.support_ = (rows if original_rows is None else original_rows[rows]).astype(np.int32)
        self.n_support_ = np.bincount(class_indices, minlength=len(self.classes_)).astype(np.int32)
        self.dual_coef_ = solution.multipliers[:, rows]
        self.dual_coef_ *= encode_signs(class_indices, training_set.output_count)
