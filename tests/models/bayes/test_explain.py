import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

from scratchlab import BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, MultinomialNB


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "model",
    [
        *(MultinomialNB(alpha=0), ComplementNB(alpha=0), ComplementNB(norm=True), GaussianNB()),
        *(BernoulliNB(alpha=0), BernoulliNB(binarize=1), CategoricalNB(alpha=0)),
    ],
    ids=repr,
)
def test_terms_sum_to_the_scores_with_impossible_values_and_an_empty_class(model, container):
    rng = np.random.default_rng(0)
    X, queries = rng.poisson(0.7, (9, 6)).astype(float), rng.poisson(0.7, (20, 6)).astype(float)
    model.partial_fit(container(X), np.arange(9) % 3, classes=range(4))
    queries = container(np.vstack([X, queries]))
    for row, expected in enumerate(model.predict_joint_log_proba(queries)):
        np.testing.assert_allclose(model.explain(queries[[row]]).scores, expected, atol=1e-12)


def test_gaussian_term_is_the_log_density_and_zero_for_a_missing_value():
    model = GaussianNB(var_smoothing=0).fit([[1, 0], [3, 1], [4, 5], [8, 7]], [0, 0, 1, 1])
    terms = model.explain([2.5, np.nan]).contributions
    np.testing.assert_allclose(terms.loc["x0"], stats.norm.logpdf(2.5, [2, 6], [1, 2]))
    assert terms.loc["x1"].tolist() == [0, 0]


def test_categorical_terms_show_the_categories_and_omit_an_unseen_one():
    days = pd.DataFrame({"sky": ["sun", "sun", "rain", "rain"], "wind": ["low", "high"] * 2})
    model = CategoricalNB().fit(days, ["yes", "yes", "no", "no"])
    explanation = model.explain({"wind": "gale", "sky": "sun"})
    assert explanation.details["value"].tolist()[1:] == ["sun", "gale"]
    np.testing.assert_allclose(np.exp(explanation.contributions), [[0.5] * 2, [0.25, 0.75], [1, 1]])


def test_bernoulli_sums_the_absent_features_of_a_sparse_row():
    model = BernoulliNB().fit([[1, 0, 0], [0, 1, 1]], [0, 1])
    terms = model.explain(sparse.csr_array([[1.0, 0, 0]])).contributions
    np.testing.assert_allclose(np.exp(terms.loc["(absent features)"]), [4 / 9, 1 / 9])
    np.testing.assert_allclose(np.exp(terms.loc["x0"]), [2 / 3, 1 / 3])


@pytest.mark.parametrize("model", [MultinomialNB(), ComplementNB(), CategoricalNB()], ids=repr)
def test_negative_value_is_rejected(model):
    with pytest.raises(ValueError, match="Negative values"):
        model.fit([[1, 0], [0, 1]], [0, 1]).explain([-1, 0])


def test_gaussian_sums_the_zeros_of_a_sparse_row():
    model = GaussianNB(var_smoothing=0).fit([[1, 0], [3, 2], [4, 3], [8, 7]], [0, 0, 1, 1])
    terms = model.explain(sparse.csr_array([[2.5, 0]])).contributions
    assert terms.index.tolist() == ["(prior)", "(features that are 0)", "x0"]
    np.testing.assert_allclose(terms.iloc[1], stats.norm.logpdf(0, [1, 5], [1, 2]))
