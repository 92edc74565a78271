"""AdaBoost with three stumps on ten points."""

from collections.abc import Iterator

import numpy as np

from scratchlab.models.ensemble.adaboost import AdaBoostClassifier
from scratchlab.runtime.arrays import FloatArray, IndexArray
from scratchlab.study.examples.records import Example, compare_exact, compare_rounded

# For each round: the stump's threshold, its weighted error and its weight.
EXPECTED_ROUNDS = [
    ("2.5", "0.3000", "0.4236"),
    ("8.5", "0.2143", "0.6496"),
    ("5.5", "0.1818", "0.7520"),
]


def compute_ten_points() -> Example:
    x, y = np.arange(10.0), np.array([1, 1, 1, -1, -1, -1, 1, 1, 1, -1])
    model = AdaBoostClassifier(n_estimators=len(EXPECTED_ROUNDS)).fit(x[:, None], y)
    values = []
    for index, (threshold, error, weight) in enumerate(EXPECTED_ROUNDS):
        stump, prefix = model.estimators_[index], f"Round {index + 1}:"
        values += [
            compare_rounded(f"{prefix} threshold", threshold, stump.tree_.threshold[0]),
            compare_rounded(f"{prefix} weighted error", error, model.estimator_errors_[index]),
            compare_rounded(f"{prefix} weight", weight, model.estimator_weights_[index] / 2),
        ]
    values.append(compare_exact("Errors of the vote", "0", sum(model.predict(x[:, None]) != y)))
    return Example(
        title="AdaBoost on ten points",
        attribution="Li Hang, Statistical Learning Methods, example 8.1",
        description="Three stumps vote. A weight here is the book's, which is half of SAMME's "
        "estimator_weights_. The book rounds at each step, and so prints 0.1820 and 0.7514 in the "
        "last round.",
        table=[["x", *(f"{value:g}" for value in x)], ["y", *(f"{label:+}" for label in y)]],
        steps=list(_explain_rounds(x, y)),
        values=values,
    )


def _explain_rounds(x: FloatArray, y: IndexArray) -> Iterator[str]:
    yield (
        "Each row starts with the weight 0.1. A round takes the stump with the least weighted "
        "error e, and gives it the weight a = ½ ln((1 − e) / e). It multiplies the weights of "
        "that stump's errors by exp(a) and the others by exp(−a), and scales them to sum to 1."
    )
    weights = np.full(len(x), 1 / len(x))
    stumps = [(threshold, sign) for threshold in (x[1:] + x[:-1]) / 2 for sign in (1, -1)]
    is_wrong = np.array([np.where(x < threshold, sign, -sign) != y for threshold, sign in stumps])
    for number in range(1, len(EXPECTED_ROUNDS) + 1):
        best = np.argmin(np.round(is_wrong @ weights, 12))
        (threshold, sign), errors = stumps[best], is_wrong[best]
        error = weights[errors].sum()
        stump_weight = np.log((1 - error) / error) / 2
        yield (
            f"Round {number}: the stump that predicts {sign:+} below {threshold} is wrong at x = "
            f"{', '.join(f'{value:g}' for value in x[errors])}, so e = "
            f"{' + '.join(f'{weight:.4f}' for weight in weights[errors])} = {error:.4f} and "
            f"a = {stump_weight:.4f}."
        )
        weights = weights * np.exp(np.where(errors, stump_weight, -stump_weight))
        weights /= weights.sum()
