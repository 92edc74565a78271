"""Naive Bayes for measurements: within a class, each feature has a normal distribution."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from scratchlab.models.base import compute_log
from scratchlab.models.bayes import normal
from scratchlab.models.bayes.base import NaiveBayes, estimate_class_prior
from scratchlab.models.bayes.engine.densities import sum_density_terms, sum_zero_row_terms
from scratchlab.models.bayes.engine.moments import compute_class_moments
from scratchlab.models.bayes.validation import NON_NEGATIVE, Batch, validate_priors
from scratchlab.models.explanation import Terms
from scratchlab.models.single_row import FeatureNames, get_row_entries
from scratchlab.runtime.arrays import FloatArray, Matrix
from scratchlab.runtime.state import State
from scratchlab.runtime.threads import N_JOBS


def smooth_variance(variance: FloatArray, max_variance: float, var_smoothing: float) -> float:
    """Add ε = `var_smoothing` · `max_variance` to each σ² in place, and return ε."""
    epsilon = var_smoothing * max_variance
    variance += epsilon
    if epsilon < 1e-300:  # a density needs a positive variance
        variance[variance < 1e-300] = 1e-9 * max_variance if max_variance > 1e-290 else 1.0
    return epsilon


@dataclass(kw_only=True, eq=False, repr=False)
class GaussianNB(NaiveBayes):
    """Gaussian naive Bayes on dense or sparse rows. A missing value is omitted from the product.

    Parameters
    ----------
    priors : array-like of shape (classes,), optional
        The priors P(c), which must sum to 1. By default they are the class fractions.
    var_smoothing : float, default=1e-9
        This fraction of the largest variance of any feature is added to every variance.
    n_jobs : int or None, default=None
        The number of threads. None and -1 mean every core. The results do not depend on it.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The sorted labels.
    class_count_ : ndarray of shape (classes,)
        N_c, the total weight of each class's rows.
    class_prior_ : ndarray of shape (classes,)
        P(c).
    theta_ : ndarray of shape (classes, features)
        μ_cj, the mean of feature j in class c.
    var_ : ndarray of shape (classes, features)
        σ²_cj, its variance, including `epsilon_`.
    epsilon_ : float
        The amount that was added to every variance.
    moments_ : Moments
        The weights, means and sums of squared deviations that `partial_fit` updates.
    n_features_in_ : int
        The number of features in training.
    feature_names_in_ : ndarray of shape (features,)
        The column names, if X was a DataFrame with string labels.

    Examples
    --------
    >>> from scratchlab import GaussianNB
    >>> model = GaussianNB().fit([[1], [3], [5], [7]], ["small", "small", "large", "large"])
    >>> model.theta_.tolist()
    [[6.0], [2.0]]
    >>> model.predict([[3.5]]).tolist()
    ['small']
    """

    priors: ArrayLike | None = None
    var_smoothing: float = 1e-9
    n_jobs: int | None = None

    shared_parameters = ("var_smoothing",)
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "priors": ["array-like", None],
        "var_smoothing": [NON_NEGATIVE],
        "n_jobs": N_JOBS,
    }

    def _update_statistics(self, batch: Batch) -> None:
        moments = compute_class_moments(batch, self.n_jobs)
        if not batch.is_first:
            moments = normal.merge_moments(self.moments_, moments)
        self.moments_: normal.Moments = moments

    def _estimate_parameters(self) -> None:
        if self.priors is None:
            self.class_prior_ = estimate_class_prior(self.class_count_)
        else:
            self.class_prior_ = validate_priors(self.priors, len(self.classes_))
        pooled = normal.pool_moments(self.moments_)
        pooled_variance = normal.compute_variance(pooled)
        self.theta_, self.var_ = self.moments_.mean, normal.compute_variance(self.moments_)
        if (is_unobserved := self.moments_.weight == 0).any():  # use the moments over all classes
            self.theta_ = np.where(is_unobserved, pooled.mean, self.theta_)
            self.var_ = np.where(is_unobserved, pooled_variance, self.var_)
        self.var_[:, pooled.weight == 0] = np.inf  # a feature without any value is no evidence
        self.epsilon_ = smooth_variance(self.var_, float(pooled_variance.max()), self.var_smoothing)
        self._zero_row = sum_zero_row_terms(self.theta_, self.var_)

    def _compute_log_likelihood(self, X: Matrix) -> FloatArray:
        """Return log P(x | c) = −½ Σ_j [log(2π σ²_cj) + (x_j − μ_cj)² / σ²_cj]."""
        sums = sum_density_terms(X, self.theta_, self.var_, self._zero_row, self.n_jobs)
        return np.multiply(sums, -0.5, out=sums)

    def _compute_joint_log_proba(self, X: Matrix) -> FloatArray:
        """Return log P(c) + log P(x | c)."""
        scores = self._compute_log_likelihood(X)
        scores += compute_log(self.class_prior_)
        return scores

    def _compute_terms(self, X: Matrix, feature_names: FeatureNames) -> Terms:
        X = self._validate_queries(X)
        features, x = get_row_entries(X)
        mean, variance = self.theta_[:, features], self.var_[:, features]
        terms = np.where(np.isnan(x), 0.0, normal.compute_log_density(x, mean, variance)).T
        constants = {"(prior)": compute_log(self.class_prior_)}
        if len(features) < self.n_features_in_:  # a sparse or wide row does not list its zeros
            constants["(features that are 0)"] = self._compute_log_likelihood(X)[0] - terms.sum(0)
        return Terms(
            method="predict_joint_log_proba",
            formula="log P(x, class) = log P(class) + Σ log N(value; mean, variance)",
            constants=constants,
            features=features,
            contributions=terms,
            details={"mean": mean.T},
        )

    def _validate_params(self) -> None:
        super()._validate_params()
        if self.priors is not None and abs(validate_priors(self.priors).sum() - 1) > 1e-5:
            raise ValueError(f"The sum of the priors should be 1, got {self.priors}.")

    def export_state(self) -> State:
        return super().export_state() | {"moments": self.moments_._asdict()}

    def import_state(self, state: State) -> Self:
        state = dict(state)
        self.moments_ = normal.Moments(**state.pop("moments"))
        return super().import_state(state)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
