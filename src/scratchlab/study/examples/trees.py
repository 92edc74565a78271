"""Information gain and gain ratio, on the loan table and on 14 days of weather."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.stats import entropy

from scratchlab.datasets import bundled
from scratchlab.datasets.dataset import Dataset
from scratchlab.models.tree.c45 import C45Classifier
from scratchlab.models.tree.id3 import ID3Classifier
from scratchlab.study.examples.records import (
    Example,
    compare_exact,
    compare_rounded,
    tabulate_dataset,
)


def compute_loan_tree() -> Example:
    data = bundled.loan()
    X, y = data.train.inputs, data.train.labels
    tree = ID3Classifier().fit(X, y)
    gains = tree.candidate_gains(X, y)["gain"]
    expected = {"age": "0.083", "job": "0.324", "house": "0.420", "credit": "0.363"}
    splits = [node.column for node in tree.nodes() if node.column]
    return Example(
        title="The loan table",
        attribution=data.attribution,
        description="ID3 on 15 loan applications. Entropy and gains are in bits.",
        table=tabulate_dataset(data, "granted"),
        steps=[
            *_explain_gains(data, with_ratio=False),
            "ID3 splits on the column with the largest gain, and repeats this in each branch that "
            "still has both classes.",
        ],
        values=[
            compare_rounded("Entropy", "0.971", tree.tree_.impurity[0]),
            *(
                compare_rounded(f"Gain of {name}", gain, gains[name])
                for name, gain in expected.items()
            ),
            compare_exact("Splits, from the root", "house job", splits),
        ],
    )


def compute_tennis_gains() -> Example:
    data = bundled.tennis()
    X, y = data.train.inputs, data.train.labels
    tree = C45Classifier().fit(X, y)
    candidates = tree.candidate_gains(X, y)
    values = [compare_rounded("Entropy", "0.9403", tree.tree_.impurity[0])]
    for name, gain, ratio in [
        ("outlook", "0.2467", "0.1564"),
        ("humidity", "0.1518", "0.1518"),
        ("wind", "0.0481", "0.0488"),
        ("temperature", "0.0292", "0.0188"),
    ]:
        values.append(compare_rounded(f"Gain of {name}", gain, candidates.at[name, "gain"]))
        values.append(
            compare_rounded(f"Gain ratio of {name}", ratio, candidates.at[name, "gain_ratio"])
        )
    return Example(
        title="Play tennis",
        attribution=data.attribution,
        description="The candidates for the root of C4.5's tree, on 14 days of weather.",
        table=tabulate_dataset(data, "play"),
        steps=list(_explain_gains(data, with_ratio=True)),
        values=values,
    )


def _explain_gains(data: Dataset, with_ratio: bool) -> Iterator[str]:
    """Yield the calculation of each column's information gain at the root."""
    X, y = pd.DataFrame(data.train.inputs), data.train.labels
    classes, class_counts = np.unique(y, return_counts=True)
    root_entropy = entropy(class_counts, base=2)
    terms = " ".join(f"− {n}/{len(y)} × log₂({n}/{len(y)})" for n in class_counts)
    yield (
        f"H(m, n) is the entropy of m rows of the class “{classes[0]}” and n rows of the class "
        f"“{classes[1]}”. At the root, H{tuple(class_counts.tolist())} = {terms} = "
        f"{root_entropy:.4f}."
    )
    for name in X:
        counts = pd.crosstab(X[name], y)
        sizes = counts.sum(axis=1)
        gain = root_entropy - sizes @ entropy(counts, base=2, axis=1) / len(y)
        terms = " ".join(f"− {a + b}/{len(y)} × H({a}, {b})" for a, b in counts.to_numpy())
        step = (
            f"Gain of {name} ({', '.join(counts.index)}): {root_entropy:.4f} {terms} = {gain:.4f}."
        )
        if with_ratio:
            split_information = entropy(sizes, base=2)
            step += (
                f" The branch sizes {tuple(sizes)} have an entropy of {split_information:.4f}, so "
                f"the gain ratio is {gain:.4f} / {split_information:.4f} = "
                f"{gain / split_information:.4f}."
            )
        yield step
