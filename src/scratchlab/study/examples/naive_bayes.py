"""Bayes' rule, multinomial naive Bayes and smoothing."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from scratchlab.datasets import bundled
from scratchlab.features.text.count_vectorizer import CountVectorizer
from scratchlab.models.bayes.categorical import CategoricalNB
from scratchlab.models.bayes.multinomial import MultinomialNB
from scratchlab.study.examples.records import (
    Example,
    compare_exact,
    compare_rounded,
    tabulate_dataset,
)

MULTINOMIAL_RULE = (
    "A joint probability is the prior times, for each term, (count + alpha) / (the class's total "
    "count + alpha × the vocabulary size). Divide it by the sum over the classes for the posterior."
)


def compute_abusive_posts() -> Example:
    data = bundled.posts()
    vectorizer = CountVectorizer(binary=True, lowercase=False, token_pattern=r"\S+")
    X = vectorizer.fit_transform(data.train.inputs["text"])
    model = MultinomialNB(alpha=1).fit(X, data.train.labels)
    abusive = list(model.classes_).index("abusive")
    expected = {"love my dalmation": "0.07642", "stupid garbage": "0.90606"}
    probabilities = model.predict_proba(vectorizer.transform(list(expected)))[:, abusive]
    counts = (
        pd.Series(data.train.inputs["text"]).str.get_dummies(" ").groupby(data.train.labels).sum()
    )
    post_counts = np.unique(data.train.labels, return_counts=True)[1].tolist()
    steps = [
        s for post in expected for s in _explain_multinomial(counts, post_counts, post.split(), 1)
    ]
    return Example(
        title="Abusive posts",
        attribution=data.attribution,
        description="Multinomial naive Bayes on the set of words in each of six posts, with "
        "alpha 1. The book starts its denominators at 2, not at the vocabulary size, and predicts "
        "the same classes.",
        table=tabulate_dataset(data, "class"),
        steps=[MULTINOMIAL_RULE, *steps],
        values=[
            compare_exact("Words in the vocabulary", "32", X.shape[1]),
            *(
                compare_rounded(f"P(abusive) for “{post}”", expected[post], probability)
                for post, probability in zip(expected, probabilities, strict=True)
            ),
        ],
    )


def compute_bayes_rule() -> Example:
    clothes = pd.DataFrame({"clothes": ["trousers"] * 8 + ["skirt"] * 2})
    y = np.array(["boy"] * 6 + ["girl"] * 4)
    model = CategoricalNB(alpha=0).fit(clothes, y)
    counts = pd.crosstab(y, clothes["clothes"])
    steps = [
        _explain_product(
            f"P({label}, trousers)", [(row.sum(), len(y)), (row["trousers"], row.sum())]
        )
        for label, row in counts.iterrows()
    ]
    return Example(
        title="Bayes' rule",
        attribution="A classroom example",
        description="Six boys, all in trousers, and four girls, two in trousers. No smoothing.",
        table=_tabulate_counts(counts),
        steps=[*steps, "P(boy) given trousers is the first of these divided by their sum."],
        values=[
            compare_rounded("P(boy) given trousers", "0.75", model.predict_proba(clothes[:1])[0, 0])
        ],
    )


def compute_smoothing() -> Example:
    terms = ["mall", "cinema", "Alipay", "cloud"]
    counts, query = [[9, 8, 20, 63], [50, 56, 15, 0]], [[0, 1, 1, 1]]
    table = pd.DataFrame(counts, ["technology", "entertainment"], terms)
    steps = [s for alpha in (0, 1) for s in _explain_multinomial(table, [30, 60], terms[1:], alpha)]
    raw, smooth = (
        MultinomialNB(alpha=alpha, class_prior=[30 / 90, 60 / 90]).fit(counts, [0, 1])
        for alpha in (0, 1)
    )
    raw_joint, joint = (np.exp(model.predict_joint_log_proba(query))[0] for model in (raw, smooth))
    return Example(
        title="Why smooth",
        attribution="A tutorial example",
        description="30 technology and 60 entertainment articles, and the query “cinema Alipay "
        "cloud”. No entertainment article says “cloud”, so without smoothing one word rules the "
        "class out. Tutorials print 0.00456109 for the first figure, which their counts do not "
        "give.",
        table=_tabulate_counts(table),
        steps=[MULTINOMIAL_RULE, *steps],
        values=[
            compare_rounded("Joint probability of technology, alpha 0", "0.00336", raw_joint[0]),
            compare_exact("Joint probability of entertainment, alpha 0", "0.0", raw_joint[1]),
            compare_rounded("Joint probability of technology, alpha 1", "0.0035844", joint[0]),
            compare_rounded("Joint probability of entertainment, alpha 1", "0.0003113", joint[1]),
            compare_rounded("P(technology), alpha 1", "0.92009", smooth.predict_proba(query)[0, 0]),
        ],
    )


def _tabulate_counts(counts: pd.DataFrame) -> list[list[str]]:
    return [["class", *counts.columns], *counts.reset_index().astype(str).to_numpy().tolist()]


def _explain_product(name: str, factors: list[tuple[int, int]]) -> str:
    """Return the product of `factors`, each a numerator and a denominator."""
    fractions = " × ".join(f"{numerator}/{denominator}" for numerator, denominator in factors)
    return f"{name}: {fractions} = {math.prod(a / b for a, b in factors):.5g}."


def _explain_multinomial(
    counts: pd.DataFrame, article_counts: list[int], terms: list[str], alpha: int
) -> Iterator[str]:
    """Yield each class's prior x P(term | class) for `terms`, from `counts` (classes, terms)."""
    for (label, row), article_count in zip(counts.iterrows(), article_counts, strict=True):
        denominator = row.sum() + alpha * len(row)
        factors = [(article_count, sum(article_counts))]
        factors += [(row[term] + alpha, denominator) for term in terms]
        yield _explain_product(f"P({label}, “{' '.join(terms)}”), alpha {alpha}", factors)
