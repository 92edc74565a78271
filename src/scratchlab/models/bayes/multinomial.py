"""Naive Bayes for counts, such as those of the words in a document."""

from scratchlab.models.bayes.base import weight_logarithms
from scratchlab.models.bayes.discrete import WordCountNaiveBayes
from scratchlab.models.bayes.engine.feature_counts import multiply_by_table
from scratchlab.models.explanation import Terms
from scratchlab.models.single_row import FeatureNames, get_row_entries
from scratchlab.runtime.arrays import FloatArray, Matrix


class MultinomialNB(WordCountNaiveBayes):
    """Naive Bayes for word counts or TF-IDF: each class draws words from its own distribution.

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
    feature_log_prob_ : ndarray of shape (classes, features)
        log θ_cj, the smoothed log-probability of word j in class c.
    n_features_in_ : int
        The number of features in training.
    feature_names_in_ : ndarray of shape (features,)
        The column names, if X was a DataFrame with string labels.

    Examples
    --------
    >>> from scratchlab import MultinomialNB
    >>> model = MultinomialNB().fit([[2, 0], [0, 2]], ["sport", "trade"])
    >>> model.predict_proba([[2, 1]])
    array([[0.75, 0.25]])
    >>> model.explain([2, 1], feature_names=["goal", "price"]).contributions.round(2)
             sport  trade
    term
    (prior)  -0.69  -0.69
    goal     -0.58  -2.77
    price    -1.39  -0.29
    """

    def _estimate_parameters(self) -> None:
        """Set θ_cj = (n_cj + α_j) / Σ_j (n_cj + α_j), where n_cj counts word j in class c."""
        self.class_log_prior_ = self._compute_class_log_prior()
        self.feature_log_prob_ = self._estimate_log_proba(self.total_count_)

    def _compute_joint_log_proba(self, X: Matrix) -> FloatArray:
        """Return log P(c) + Σ_j x_j · log θ_cj."""
        scores = multiply_by_table(X, self.feature_log_prob_, self._get_input_rule(), self.n_jobs)
        scores += self.class_log_prior_
        return scores

    def _compute_terms(self, X: Matrix, feature_names: FeatureNames) -> Terms:
        features, values = get_row_entries(self._validate_queries(X))
        return Terms(
            method="predict_joint_log_proba",
            formula="log P(x, class) = log P(class) + Σ value × log P(feature | class)",
            constants={"(prior)": self.class_log_prior_},
            features=features,
            contributions=weight_logarithms(values, self.feature_log_prob_[:, features].T),
        )
