"""The kernel support vector machine, with one two-class SVM for each pair of classes.

Each has the decision function f(x) = sum_i beta_i K(x_i, x) + b. The rows with beta_i != 0 are its
support vectors. `kernels` holds K, `smo` finds beta and b, and `one_vs_one` counts the votes.
"""

import warnings
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils._param_validation import Interval, Options, StrOptions
from sklearn.utils.validation import check_array, check_is_fitted

from scratchlab.models.base import Classifier
from scratchlab.models.explanation import Terms
from scratchlab.models.single_row import FeatureNames
from scratchlab.models.svm.engine.kernel.row_encoding import compute_variance
from scratchlab.models.svm.engine.svc.decision_values import build_expansion, map_decision_values
from scratchlab.models.svm.engine.svc.inputs import validate_training_set
from scratchlab.models.svm.engine.svc.pair_training import fit_pairs
from scratchlab.models.svm.engine.svc.value_table import compress_array, decompress_array
from scratchlab.models.svm.kernels import KERNEL_KINDS
from scratchlab.models.svm.one_vs_one import compute_class_scores
from scratchlab.models.validation import as_readonly_array, validate_queries
from scratchlab.runtime.arrays import FloatArray, IndexArray, Matrix
from scratchlab.runtime.state import State
from scratchlab.runtime.threads import N_JOBS, serial_blas


class SVC(Classifier):
    """A support vector classifier with a kernel, trained by sequential minimal optimisation.

    Parameters
    ----------
    C : float, default=1.0
        The cost of a margin violation, and so the upper bound of each multiplier.
    kernel : {"rbf", "linear", "poly", "sigmoid", "precomputed"} or callable, default="rbf"
        With "precomputed", `X` holds each row's kernel values with the training rows. A callable
        takes two arrays of rows and returns their kernel matrix.
    degree : int, default=3
        The degree of the "poly" kernel.
    gamma : {"scale", "auto"} or float, default="scale"
        The scale of "rbf", "poly" and "sigmoid". "scale" is 1 / (features * X.var()), and "auto"
        is 1 / features.
    coef0 : float, default=0.0
        The constant term of "poly" and "sigmoid".
    shrinking : bool, default=True
        Whether to defer the updates of rows far from the margin. It does not change the optimum.
    probability : False or "deprecated", default="deprecated"
        True is refused. For probabilities, use `CalibratedClassifierCV(SVC(), ensemble=False)`.
    tol : float, default=1e-3
        The largest violation of the optimality condition that remains.
    cache_size : float, default=200
        The limit, in MB, on the kernel values that each thread keeps.
    class_weight : dict or "balanced", default=None
        A factor on `C` for each class. "balanced" is inversely proportional to its row count.
    verbose : bool, default=False
        Whether to print each pair's dual objective and step count.
    max_iter : int, default=-1
        The limit on SMO steps for each pair of classes, or -1 for none.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        Whether `decision_function` has a column per class or per pair of classes.
    break_ties : bool, default=False
        Whether a tied vote goes to the larger sum of decision values, or else to the first class.
    random_state : int, RandomState or None, default=None
        It has no effect, because the fit is deterministic.
    n_jobs : int, default=None
        The number of threads. None and -1 mean every permitted core.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The sorted labels.
    class_weight_ : ndarray of shape (classes,)
        The factor on `C` for each class.
    support_ : ndarray of shape (support vectors,)
        The training rows that are support vectors, ordered by class.
    support_vectors_ : ndarray or sparse matrix of shape (support vectors, features)
        Those rows. It is empty if the kernel is "precomputed".
    n_support_ : ndarray of shape (classes,)
        The number of support vectors of each class.
    dual_coef_ : ndarray or sparse matrix of shape (classes - 1, support vectors)
        Each support vector's beta = y * alpha against each other class, in the order of `classes_`.
    intercept_ : ndarray of shape (pairs,)
        The constant b of each pair's decision function.
    coef_ : ndarray or sparse matrix of shape (pairs, features)
        The weights of each pair, for the "linear" kernel only.
    dual_objective_ : ndarray of shape (pairs,)
        The value of the dual objective that each pair reached.
    gamma_ : float
        The value of `gamma` that was used.
    kernel_dtype_ : {"float32", "float64"}
        The precision of the kernel values. Sums are always in float64.
    n_iter_ : ndarray of shape (pairs,)
        The number of SMO steps for each pair.
    fit_status_ : int
        0 if every pair converged, and 1 if `max_iter` stopped one.
    shape_fit_ : tuple of int
        The shape of the training `X`.
    n_features_in_ : int
        The number of features.
    feature_names_in_ : ndarray of shape (features,)
        The column names, if `X` was a DataFrame.

    Examples
    --------
    >>> from scratchlab import SVC
    >>> model = SVC(kernel="linear").fit([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    >>> model.coef_, model.intercept_
    (array([[0.5, 0.5]]), array([-2.]))
    >>> model.support_vectors_.tolist(), model.dual_coef_.tolist()
    ([[1.0, 1.0], [3.0, 3.0]], [[-0.25, 0.25]])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "C": [Interval(Real, 0, None, closed="right")],
        "kernel": [StrOptions({*KERNEL_KINDS, "precomputed"}), callable],
        "degree": [Interval(Integral, 0, None, closed="left")],
        "gamma": [StrOptions({"scale", "auto"}), Interval(Real, 0, None, closed="left")],
        "coef0": [Interval(Real, None, None, closed="neither")],
        "shrinking": ["boolean"],
        "probability": [StrOptions({"deprecated"}), Options(bool, {False})],
        "tol": [Interval(Real, 0, None, closed="neither")],
        "cache_size": [Interval(Real, 0, None, closed="neither")],
        "class_weight": [StrOptions({"balanced"}), dict, None],
        "verbose": ["verbose"],
        "max_iter": [Interval(Integral, -1, None, closed="left")],
        "decision_function_shape": [StrOptions({"ovr", "ovo"})],
        "break_ties": ["boolean"],
        "random_state": ["random_state"],
        "n_jobs": N_JOBS,
    }

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str | Callable[..., Any] = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = "deprecated",
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: dict[Any, float] | str | None = None,
        verbose: bool = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Solve the dual problem of each pair of classes.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The training rows, or their kernel matrix if `kernel` is "precomputed".
        y : array-like of shape (rows,)
            Their labels.
        sample_weight : array-like of shape (rows,), optional
            A factor on `C` for each row.

        Returns
        -------
        SVC
            This estimator.

        Examples
        --------
        >>> from scratchlab import SVC
        >>> SVC().fit([[0, 0], [1, 1], [0, 1], [1, 0]], [0, 0, 1, 1]).n_support_.tolist()
        [2, 2]
        """
        self._validate_params()
        X, classes, codes, class_weights, weights = validate_training_set(self, X, y, sample_weight)
        gamma = self._compute_gamma(X)
        with serial_blas():
            attributes = fit_pairs(self, X, codes, weights, len(classes), gamma)
        self.classes_, self.class_weight_, self.gamma_ = classes, class_weights, gamma
        self.import_state(attributes)
        if self.fit_status_:
            message = f"SVC did not converge in max_iter={self.max_iter} steps. Rescale X."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def _compute_gamma(self, X: Matrix) -> float:
        if not isinstance(self.gamma, str):
            return float(self.gamma)
        if self.kernel not in ("rbf", "poly", "sigmoid"):
            return 0.0
        if self.gamma == "auto":
            return 1 / X.shape[1]
        variance = compute_variance(X, self.n_jobs)
        return 1 / (X.shape[1] * variance) if variance else 1.0

    def decision_function(self, X: Matrix) -> FloatArray:
        """Return the decision values of the pairs, or the scores of the classes.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The rows to score.

        Returns
        -------
        ndarray of shape (rows,), (rows, pairs) or (rows, classes)
            For two classes, f(x), which is positive for `classes_[1]`. Otherwise "ovo" gives each
            pair's f(x), positive for its first class, and "ovr" gives each class's votes plus a
            term in (-1/3, 1/3) that grows with its decision values.

        Examples
        --------
        >>> from scratchlab import SVC
        >>> SVC(kernel="linear").fit([[0], [2]], [0, 1]).decision_function([[0], [3]])
        array([-1.,  2.])
        """
        return self._map_decision_values(X, self._compute_scores)

    def predict(self, X: Matrix) -> NDArray[Any]:
        """Return the class with the most votes.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The rows to classify.

        Returns
        -------
        ndarray of shape (rows,)
            The predicted labels.

        Examples
        --------
        >>> from scratchlab import SVC
        >>> SVC().fit([[0], [2], [4]], ["a", "b", "c"]).predict([[2.2]]).tolist()
        ['b']
        """
        indices = self._map_decision_values(X, self._select_classes)
        return self.classes_[indices]

    def _map_decision_values(self, X: Matrix, function: Callable[[FloatArray], Any]) -> Any:
        if not hasattr(self, "_expansion"):  # `check_is_fitted` takes as long as one prediction
            check_is_fitted(self, "_expansion")
        if self.kernel == "precomputed":
            check_array(X, accept_sparse=True, input_name="X")  # reports NaN before a wrong shape
        X = validate_queries(self, X)
        return map_decision_values(self._expansion, self.intercept_, X, function, self.n_jobs)

    def _compute_scores(self, decisions: FloatArray) -> FloatArray:
        if len(self.classes_) == 2:
            return decisions[:, 0]
        if self.decision_function_shape == "ovo":
            return decisions
        return compute_class_scores(decisions, len(self.classes_), break_ties=True)

    def _select_classes(self, decisions: FloatArray) -> IndexArray:
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'.")
        if len(self.classes_) == 2:
            return (decisions[:, 0] > 0).astype(np.intp)
        return compute_class_scores(decisions, len(self.classes_), self.break_ties).argmax(axis=1)

    def _compute_terms(self, X: Matrix, feature_names: FeatureNames) -> Terms:
        kernel_values = self._expansion.compute_kernel_values(validate_queries(self, X))[0]
        contributions = self._expansion.beta.multiply(kernel_values).toarray().T
        decisions = self.intercept_ + contributions.sum(axis=0)
        details = {"class": self.classes_.repeat(self.n_support_), "kernel": kernel_values}
        if len(self.classes_) == 2:
            details["coefficient"] = self._expansion.coefficients[0]
        return Terms(
            method="decision_function",
            formula="score = intercept + Σ coefficient × kernel(support vector, row)",
            constants={"(intercept)": self.intercept_},
            contributions=contributions,
            rows=self.support_.astype(np.intp),
            details=details,
            plural_noun="support vectors",
            is_pairwise=len(self.classes_) > 2,
            predicted_index=int(self._select_classes(decisions[None])[0]),
        )

    @property
    def coef_(self) -> Matrix:
        """The weights w = sum_i beta_i x_i of each pair, for the "linear" kernel."""
        if self.kernel != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        weights = self._expansion.weights.T
        return weights.tocsr() if sparse.issparse(weights) else as_readonly_array(weights)

    def export_state(self) -> State:
        """Return the fitted attributes. Repeated values of the support vectors are stored once.

        Returns
        -------
        dict
            Plain data, which `import_state` accepts.

        Examples
        --------
        >>> from scratchlab import SVC
        >>> SVC().fit([[0], [2]], [0, 1]).export_state()["gamma_"]
        1.0
        """
        state = super().export_state()
        if isinstance(state.get("support_vectors_"), np.ndarray):
            state["support_vectors_"] = compress_array(state["support_vectors_"])
        return state

    def import_state(self, state: State) -> Self:
        """Make this estimator, built with the same parameters, equal to the exporting one.

        Parameters
        ----------
        state : dict
            The output of `export_state`.

        Returns
        -------
        SVC
            This estimator.

        Examples
        --------
        >>> from scratchlab import SVC
        >>> SVC().import_state(SVC().fit([[0], [2]], [0, 1]).export_state()).predict([[3]])
        array([1])
        """
        super().import_state(state)
        self.support_vectors_: Matrix = decompress_array(state["support_vectors_"])
        self._expansion: Any = build_expansion(self)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.kernel != "precomputed"
        return tags
