"""Naive Bayes for nominal features, such as a color or a blood group.

The categories of all columns are concatenated in one table of shape (categories, classes), in which
column j has `n_categories_[j]` consecutive rows.
"""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.utils import Tags
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import _check_sample_weight, check_is_fitted

from scratchlab.models import categorical_encoding
from scratchlab.models.base import compute_log
from scratchlab.models.bayes.discrete import DiscreteNaiveBayes
from scratchlab.models.bayes.engine import category_counts
from scratchlab.models.bayes.engine.category_counts import compute_offsets, sum_lookups
from scratchlab.models.bayes.validation import NON_NEGATIVE, Batch, validate_alpha
from scratchlab.models.explanation import Terms
from scratchlab.models.single_row import FeatureNames, get_row_values
from scratchlab.models.validation import check_columns, widen_if_small
from scratchlab.runtime.arrays import FloatArray, IndexArray, Matrix


def smooth_category_counts(counts: FloatArray, alpha: FloatArray, sizes: IndexArray) -> FloatArray:
    """Return log θ_cjv = log[(n_cjv + α) / (Σ_v n_cjv + α · K_j)], where K_j is `sizes[j]`."""
    sizes, smoothed = sizes[sizes > 0], counts + alpha
    totals = np.add.reduceat(smoothed, compute_offsets(sizes)[:-1], axis=0)
    if not totals.all():  # 0 / 0: all categories are equally likely
        smoothed += np.repeat(totals == 0, sizes, axis=0)
        totals = np.where(totals == 0, sizes[:, None], totals)
    smoothed /= np.repeat(totals, sizes, axis=0)
    return compute_log(smoothed, out=smoothed)


@dataclass(kw_only=True, eq=False, repr=False)
class CategoricalNB(DiscreteNaiveBayes):
    """Naive Bayes on columns of strings, pandas categories or codes 0, 1, 2, ...

    A missing or unseen value is omitted from the product.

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
    min_categories : int or array-like of shape (features,), optional
        A lower limit on each column's number of categories.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The sorted labels.
    class_count_ : ndarray of shape (classes,)
        N_c, the total weight of each class's rows.
    class_log_prior_ : ndarray of shape (classes,)
        log P(c).
    categories_ : list
        Each column's sorted categories, or None for a column of codes.
    n_categories_ : ndarray of shape (features,)
        K_j, the number of categories in column j.
    category_count_ : list of ndarray of shape (classes, K_j)
        n_cjv, the total weight of the rows of class c that have category v in column j.
    feature_log_prob_ : list of ndarray of shape (classes, K_j)
        log θ_cjv, the smoothed log-probability of that category.
    value_count_ : ndarray of shape (Σ_j K_j, classes)
        `category_count_` as one table.
    value_log_prob_ : ndarray of shape (Σ_j K_j, classes)
        `feature_log_prob_` as one table.
    n_features_in_ : int
        The number of features in training.
    feature_names_in_ : ndarray of shape (features,)
        The column names, if X was a DataFrame with string labels.

    Examples
    --------
    >>> from scratchlab import CategoricalNB
    >>> X = [["sun", "calm"], ["sun", "wind"], ["rain", "wind"], ["rain", "calm"]]
    >>> model = CategoricalNB().fit(X, ["yes", "yes", "no", "no"])
    >>> model.predict_proba([["sun", "gale"]])
    array([[0.25, 0.75]])
    """

    min_categories: Any = None

    _statistic_names = ("categories_", "n_categories_", "value_count_")
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **DiscreteNaiveBayes._parameter_constraints,
        "alpha": [NON_NEGATIVE],
        "min_categories": [None, "array-like", Interval(Integral, 1, None, closed="left")],
    }

    def _update_statistics(self, batch: Batch) -> None:
        """Count n_cjv, the weight of the rows of class c that have category v in column j."""
        earlier_counts = [] if batch.is_first else self.category_count_
        self.n_categories_, self.value_count_ = category_counts.count_categories(
            batch, earlier_counts, self.min_categories, self.n_jobs
        )

    def _estimate_parameters(self) -> None:
        self.class_log_prior_ = self._compute_class_log_prior()
        alpha = validate_alpha(self)
        self.value_log_prob_ = smooth_category_counts(self.value_count_, alpha, self.n_categories_)

    def _compute_joint_log_proba(self, X: Matrix) -> FloatArray:
        """Return log P(c) + Σ_j log θ_cjv with v = x_j. Missing and unseen values are omitted."""
        scores = sum_lookups(X, self.value_log_prob_, self.n_categories_, self.n_jobs)
        scores += self.class_log_prior_
        return scores

    def _compute_terms(self, X: Matrix, feature_names: FeatureNames) -> Terms:
        codes = get_row_values(self._validate_queries(X)).astype(np.float64)
        is_known = (codes >= 0) & (codes < self.n_categories_)
        categories = compute_offsets(self.n_categories_)[:-1] + codes
        contributions = np.zeros((len(codes), len(self.classes_)))
        contributions[is_known] = self.value_log_prob_[categories[is_known].astype(np.intp)]
        return Terms(
            method="predict_joint_log_proba",
            formula="log P(x, class) = log P(class) + Σ log P(feature = value | class)",
            constants={"(prior)": self.class_log_prior_},
            features=np.arange(len(codes)),
            contributions=contributions,
        )

    @property
    def category_count_(self) -> list[FloatArray]:
        """For each column j, n_cjv with shape (classes, categories)."""
        return category_counts.split_by_column(self.value_count_, self.n_categories_)

    @property
    def feature_log_prob_(self) -> list[FloatArray]:
        """For each column j, log θ_cjv with shape (classes, categories)."""
        return category_counts.split_by_column(self.value_log_prob_, self.n_categories_)

    def _add_batch(
        self, X: Matrix, y: Any, classes: Any, sample_weight: Any, encoded: Any = None
    ) -> None:
        """Replace the categories in X by their codes, and then count those."""
        X = categorical_encoding.as_dataframe_if_categorical(X)
        earlier_categories: Any = self.categories_ if self.__sklearn_is_fitted__() else None
        categories = earlier_categories
        if earlier_categories and np.ndim(X) == 2:
            check_columns(self, X, reset=False)
        if isinstance(X, pd.DataFrame):
            # A row of weight 0 is equivalent to a dropped row, so its categories are not learned.
            rows = X if sample_weight is None else X[_check_sample_weight(sample_weight, X) > 0]
            categories = categorical_encoding.learn_categories(rows, earlier_categories)
            if earlier_categories:
                self.n_categories_, self.value_count_ = category_counts.reindex_counts(
                    self.category_count_, earlier_categories, categories
                )
        if categories and categorical_encoding.needs_encoding(X, categories):
            encoded = categorical_encoding.encode_table(X, categories)
        super()._add_batch(X, y, classes, sample_weight, encoded)
        self.categories_: list = categories or [None] * self.n_features_in_

    def _validate_queries(self, X: Matrix) -> Matrix:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return widen_if_small(categorical_encoding.encode_queries(self, X, self.categories_))

    def _validate_params(self) -> None:
        super()._validate_params()
        if self.min_categories is not None and np.array(self.min_categories).dtype.kind not in "iu":
            raise ValueError(f"min_categories should have integral type: {self.min_categories}.")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.positive_only = True
        tags.input_tags.allow_nan = True
        return tags
