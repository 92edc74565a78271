"""Naive Bayes for counts that estimates each class from the rows of all the other classes."""

import warnings
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from scratchlab.models.bayes.base import weight_logarithms
from scratchlab.models.bayes.discrete import WordCountNaiveBayes
from scratchlab.models.bayes.engine.feature_counts import multiply_by_table
from scratchlab.models.bayes.validation import Batch
from scratchlab.models.explanation import Terms
from scratchlab.models.single_row import FeatureNames, get_row_entries
from scratchlab.runtime.arrays import FloatArray, Matrix
from scratchlab.runtime.state import State


@dataclass(kw_only=True, eq=False, repr=False)
class ComplementNB(WordCountNaiveBayes):
    """Predicts the class whose complement fits a document worst (Rennie et al., 2003).

    Every complement has many rows, so small classes are not at a disadvantage. As in scikit-learn,
    the priors do not enter the scores.

    Parameters
    ----------
    alpha : float or array-like of shape (features,), default=1.0
        The non-negative amount that is added to every count.
    force_alpha : bool, default=True
        If False, `alpha` is raised to at least 1e-10.
    fit_prior : bool, default=True
        Whether the priors are the class fractions, or else uniform.
    class_prior : array-like of shape (classes,), optional
        The priors P(c), which override `fit_prior`.
    n_jobs : int or None, default=None
        The number of threads. None and -1 mean every core. The results do not depend on it.
    norm : bool, default=False
        Whether each class's weights are scaled to sum to 1.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The sorted labels.
    class_count_ : ndarray of shape (classes,)
        N_c, the total weight of each class's rows.
    class_log_prior_ : ndarray of shape (classes,)
        log P(c).
    feature_count_ : ndarray of shape (classes, features)
        n_cj, the weighted sum of feature j over the rows of class c.
    total_count_ : ndarray of shape (classes,)
        Σ_j n_cj.
    feature_all_ : ndarray of shape (features,)
        Σ_c n_cj.
    feature_log_prob_ : ndarray of shape (classes, features)
        The weights w_cj = −log θ_cj, where θ is estimated from all classes except c.
    n_features_in_ : int
        The number of features in training.
    feature_names_in_ : ndarray of shape (features,)
        The column names, if X was a DataFrame with string labels.

    Examples
    --------
    >>> from scratchlab import ComplementNB
    >>> model = ComplementNB().fit([[2, 0], [0, 2], [1, 3]], ["sport", "trade", "trade"])
    >>> model.predict([[2, 1]]).tolist()
    ['sport']
    """

    norm: bool = False

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **WordCountNaiveBayes._parameter_constraints,
        "norm": ["boolean"],
    }

    def _update_statistics(self, batch: Batch) -> None:
        if self.class_prior is not None and len(batch.classes) > 1:
            warnings.warn("class_prior does not enter ComplementNB's scores.", stacklevel=2)
        super()._update_statistics(batch)
        self.feature_all_: FloatArray = np.einsum("cj->j", self.feature_count_)

    def _estimate_parameters(self) -> None:
        """Set w_cj = −log θ_cj, where θ_cj smooths word j's count in all classes except c."""
        self.class_log_prior_ = self._compute_class_log_prior()
        totals = self.total_count_.sum() - self.total_count_
        weights = self._estimate_log_proba(totals, self.feature_all_)
        np.negative(weights, out=weights)
        if self.norm and self.n_features_in_ > 1:  # a single feature has weight 0
            with np.errstate(invalid="ignore"):
                weights /= np.einsum("cj->c", weights)[:, None]
        self.feature_log_prob_ = weights

    def _compute_joint_log_proba(self, X: Matrix) -> FloatArray:
        """Return Σ_j x_j · w_cj."""
        scores = multiply_by_table(X, self.feature_log_prob_, self._get_input_rule(), self.n_jobs)
        scores[:, self.class_count_ == 0] = -np.inf
        return scores + self.class_log_prior_ if len(self.classes_) == 1 else scores

    def _compute_terms(self, X: Matrix, feature_names: FeatureNames) -> Terms:
        features, values = get_row_entries(self._validate_queries(X))
        prior = self.class_log_prior_ if len(self.classes_) == 1 else 0.0
        weight = "normalized weight" if self.norm else "−log P(feature | other classes)"
        return Terms(
            method="predict_joint_log_proba",
            formula=f"score = Σ value × {weight}; the prior is not used",
            constants={"(prior)": np.where(self.class_count_ == 0, -np.inf, prior)},
            features=features,
            contributions=weight_logarithms(values, self.feature_log_prob_[:, features].T),
        )

    def _drop_unused_features(self, X: Matrix) -> Matrix:
        if not self.norm:  # the norm sums over every word
            X = super()._drop_unused_features(X)
            self.feature_all_ = self.feature_all_[self._used_features]
        return X

    def import_state(self, state: State) -> Self:
        self.feature_all_ = np.einsum("cj->j", state["feature_count_"])
        return super().import_state(state)
