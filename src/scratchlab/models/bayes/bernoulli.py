"""Naive Bayes for features that are either present or absent.

If n_cj of the N_c rows of class c have feature j, then p_cj = (n_cj + α) / (N_c + 2α), and

    log P(x | c) = Σ_j [x_j · log p_cj + (1 − x_j) · log(1 − p_cj)]
                 = Σ_j log(1 − p_cj) + Σ_j x_j · log(p_cj / (1 − p_cj))

The second form starts from an empty row, and so visits only the features that are present.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from scipy.special import log_expit

from scratchlab.models.base import compute_log
from scratchlab.models.bayes.base import weight_logarithms
from scratchlab.models.bayes.discrete import DiscreteNaiveBayes
from scratchlab.models.bayes.engine import feature_counts
from scratchlab.models.bayes.engine.compilation import jit_loop
from scratchlab.models.bayes.validation import NON_NEGATIVE, Batch, validate_alpha
from scratchlab.models.explanation import Terms
from scratchlab.models.single_row import FeatureNames, get_row_entries
from scratchlab.models.validation import as_readonly_array
from scratchlab.runtime.arrays import FloatArray, Matrix
from scratchlab.runtime.threads import parallel_map


@jit_loop
def estimate_odds(n: FloatArray, N: FloatArray, alpha: FloatArray, out: FloatArray) -> None:
    """Write p / (1 − p) = (n + α) / (N − n + α) to `out`. n and `out` are (features, classes)."""
    for j in range(n.shape[0]):
        for c in range(n.shape[1]):  # `max`, because sums of weights can round past N
            out[j, c] = (n[j, c] + alpha[c]) / (max(N[c] - n[j, c], 0.0) + alpha[c])


@jit_loop
def estimate_absence(n: FloatArray, N: FloatArray, alpha: FloatArray, out: FloatArray) -> None:
    """Write 1 − p = (N − n + α) / (N + 2α) to `out`. n and `out` are (features, classes)."""
    for j in range(n.shape[0]):
        for c in range(n.shape[1]):
            out[j, c] = (max(N[c] - n[j, c], 0.0) + alpha[c]) / (N[c] + 2 * alpha[c])


@dataclass(kw_only=True, eq=False, repr=False)
class BernoulliNB(DiscreteNaiveBayes):
    """Naive Bayes for features that are present or absent. An absent feature is evidence too.

    Parameters
    ----------
    alpha : float, default=1.0
        The non-negative amount that is added to every count.
    force_alpha : bool, default=True
        If False, `alpha` is raised to at least 1e-10.
    fit_prior : bool, default=True
        Whether the priors are the class fractions, or else uniform.
    class_prior : array-like of shape (classes,), optional
        The priors P(c), which override `fit_prior`.
    n_jobs : int or None, default=None
        The number of threads. None and -1 mean every core. The results do not depend on it.
    binarize : float or None, default=0.0
        A value above this non-negative threshold is present. With None, X must lie in [0, 1].

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The sorted labels.
    class_count_ : ndarray of shape (classes,)
        N_c, the total weight of each class's rows.
    class_log_prior_ : ndarray of shape (classes,)
        log P(c).
    feature_count_ : ndarray of shape (classes, features)
        n_cj, the total weight of the rows of class c that have feature j.
    feature_log_prob_ : ndarray of shape (classes, features)
        log p_cj, the smoothed log-probability that feature j is present in class c.
    feature_log_odds_ : ndarray of shape (classes, features)
        log(p_cj / (1 − p_cj)).
    empty_row_log_prob_ : ndarray of shape (classes,)
        Σ_j log(1 − p_cj), over the features with p_cj < 1.
    n_required_features_ : ndarray of shape (classes,)
        The number of features with p_cj = 1, which needs `alpha=0`.
    n_features_in_ : int
        The number of features in training.
    feature_names_in_ : ndarray of shape (features,)
        The column names, if X was a DataFrame with string labels.

    Examples
    --------
    >>> from scratchlab import BernoulliNB
    >>> model = BernoulliNB().fit([[3, 0], [0, 1]], ["sport", "trade"])
    >>> model.predict_proba([[1, 0]])
    array([[0.8, 0.2]])
    """

    binarize: float | None = 0.0

    _statistic_names = ("feature_count_",)
    _used_counts = None  # in a sweep, n_cj of the features that the queries use
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **DiscreteNaiveBayes._parameter_constraints,
        "alpha": [NON_NEGATIVE],
        "binarize": [None, NON_NEGATIVE],
    }

    def _get_input_rule(self) -> feature_counts.InputRule:
        if self.binarize is None:
            return feature_counts.InputRule(0.0, 1.0, "With binarize=None, X must lie in [0, 1]")
        return feature_counts.InputRule(threshold=self.binarize)

    def _update_statistics(self, batch: Batch) -> None:
        counts, _ = feature_counts.sum_by_class(batch, self._get_input_rule(), self.n_jobs)
        if not batch.is_first:
            counts += self.feature_count_
        self.feature_count_: FloatArray = counts

    def _estimate_parameters(self) -> None:
        self.class_log_prior_ = self._compute_class_log_prior()
        N, alpha = self.class_count_, validate_alpha(self)
        alpha = np.where(N + alpha > 0, alpha, 1.0)  # for 0 / 0, any alpha gives p = 1/2
        counts = as_readonly_array(self.feature_count_.T)
        used_counts = counts if self._used_counts is None else self._used_counts
        log_odds = np.empty(used_counts.shape)

        def fill_log_odds(features: slice) -> None:
            estimate_odds(used_counts[features], N, alpha, log_odds[features])
            compute_log(log_odds[features], out=log_odds[features])

        def sum_log_absence(features: slice) -> FloatArray:
            absence = np.empty(counts[features].shape)
            estimate_absence(counts[features], N, alpha, absence)
            return feature_counts.sum_logarithms(absence)

        parallel_map(fill_log_odds, feature_counts.split_features(log_odds.T), self.n_jobs)
        self.feature_log_odds_ = log_odds.T
        sums = parallel_map(sum_log_absence, feature_counts.split_features(counts.T), self.n_jobs)
        self.empty_row_log_prob_, self.n_required_features_ = np.sum(sums, axis=0)

    def _compute_joint_log_proba(self, X: Matrix) -> FloatArray:
        """Return log P(c) + Σ_j log(1 − p_cj) + Σ_j x_j · log(p_cj / (1 − p_cj))."""

        def multiply(table: FloatArray) -> FloatArray:
            return feature_counts.multiply_by_table(X, table, self._get_input_rule(), self.n_jobs)

        if self.n_required_features_.any():
            # Without smoothing p_cj can be 1, and then a row that lacks feature j is impossible.
            is_required = np.isposinf(self.feature_log_odds_)
            scores = multiply(np.where(is_required, 0.0, self.feature_log_odds_))
            scores[multiply(is_required.astype(np.float64)) < self.n_required_features_] = -np.inf
        else:
            scores = multiply(self.feature_log_odds_)
        scores += self.class_log_prior_ + self.empty_row_log_prob_
        return scores

    def _compute_terms(self, X: Matrix, feature_names: FeatureNames) -> Terms:
        X = self._validate_queries(X)
        features, x = get_row_entries(X)
        if self.binarize is not None:
            *_, threshold = self._get_input_rule().get_limits(X)
            x = (x > threshold).astype(np.float64)
        log_odds = self.feature_log_odds_[:, features].T
        log_presence, log_absence = log_expit(log_odds), log_expit(-log_odds)
        terms = weight_logarithms(x, log_presence) + weight_logarithms(1 - x, log_absence)
        constants = {"(prior)": self.class_log_prior_}
        if len(features) < self.n_features_in_:  # a sparse or wide row does not list its zeros
            is_required = np.isposinf(log_odds)
            constants["(absent features)"] = np.where(
                is_required.sum(axis=0) < self.n_required_features_,
                -np.inf,
                self.empty_row_log_prob_ - log_absence.sum(axis=0, where=~is_required),
            )
        return Terms(
            method="predict_joint_log_proba",
            formula="log P(x, class) = log P(class) + Σ log P(feature present or absent | class)",
            constants=constants,
            features=features,
            contributions=terms,
        )

    @property
    def feature_log_prob_(self) -> FloatArray:
        """log p_cj, the log-probability that feature j is present in class c."""
        return log_expit(self.feature_log_odds_)

    def _drop_unused_features(self, X: Matrix) -> Matrix:
        if sparse.issparse(X):
            used_features, X = feature_counts.select_used_features(X)
            self._used_counts = as_readonly_array(self.feature_count_.T.take(used_features, axis=0))
        return X
