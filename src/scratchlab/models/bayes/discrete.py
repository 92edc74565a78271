"""What the models that count occurrences share: the priors, and additive smoothing by `alpha`."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import Tags

from scratchlab.models.base import compute_log
from scratchlab.models.bayes.base import NaiveBayes, estimate_class_prior
from scratchlab.models.bayes.engine import feature_counts
from scratchlab.models.bayes.engine.log_tables import smooth_counts
from scratchlab.models.bayes.validation import NON_NEGATIVE, Batch, validate_alpha, validate_priors
from scratchlab.runtime.arrays import FloatArray, IndexArray, Matrix
from scratchlab.runtime.threads import N_JOBS


@dataclass(kw_only=True, eq=False, repr=False)
class DiscreteNaiveBayes(NaiveBayes):
    """Base of the models that add `alpha` to each count."""

    alpha: Any = 1.0
    force_alpha: bool = True
    fit_prior: bool = True
    class_prior: ArrayLike | None = None
    n_jobs: int | None = None

    shared_parameters = ("alpha",)
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "alpha": [NON_NEGATIVE, "array-like"],
        "force_alpha": ["boolean"],
        "fit_prior": ["boolean"],
        "class_prior": ["array-like", None],
        "n_jobs": N_JOBS,
    }

    def _validate_params(self) -> None:
        super()._validate_params()
        alpha = np.asarray(self.alpha, dtype=np.float64)
        if not (np.isfinite(alpha) & (alpha >= 0)).all():
            raise ValueError(f"alpha must be finite and non-negative, got {self.alpha}.")
        if self.class_prior is not None:
            validate_priors(self.class_prior)

    def _compute_class_log_prior(self) -> FloatArray:
        if self.class_prior is not None:
            return compute_log(validate_priors(self.class_prior, len(self.classes_)))
        counts = self.class_count_ if self.fit_prior else self.class_count_ > 0
        return compute_log(estimate_class_prior(counts))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags


class WordCountNaiveBayes(DiscreteNaiveBayes):
    """Base of the models that sum each feature, such as a word's count, over each class."""

    _statistic_names = ("feature_count_", "total_count_")  # n_cj, and Σ_j n_cj
    _used_features: IndexArray | slice = slice(None)

    def _get_input_rule(self) -> feature_counts.InputRule:
        message = f"Negative values in data passed to {type(self).__name__}"
        return feature_counts.InputRule(min_value=0.0, error_message=message)

    def _update_statistics(self, batch: Batch) -> None:
        counts, totals = feature_counts.sum_by_class(batch, self._get_input_rule(), self.n_jobs)
        if not batch.is_first:
            counts += self.feature_count_
            totals += self.total_count_
        if not np.isfinite(totals.sum()):
            raise ValueError("The values of X are so large that their sum overflows.")
        self.feature_count_: FloatArray = counts
        self.total_count_: FloatArray = totals

    def _estimate_log_proba(
        self, totals: FloatArray, all_counts: FloatArray | None = None
    ) -> FloatArray:
        """Return log θ. With `all_counts`, Σ_c n_cj, it is that of each class's complement."""
        alpha = validate_alpha(self)
        totals = totals + (alpha.sum() if alpha.ndim else alpha * self.n_features_in_)
        is_empty = totals == 0
        totals[is_empty] = 1
        alpha = alpha[self._used_features] if alpha.ndim else alpha
        table = smooth_counts(self.feature_count_, all_counts, alpha, totals, self.n_jobs)
        table[is_empty] = -np.log(self.n_features_in_)  # 0 / 0: all words are equally likely
        return table

    def _drop_unused_features(self, X: Matrix) -> Matrix:
        if sparse.issparse(X):
            self._used_features, X = feature_counts.select_used_features(X)
            self.feature_count_ = self.feature_count_.T.take(self._used_features, axis=0).T
        return X

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags
