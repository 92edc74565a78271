"""The results that popular tutorials print."""

from collections.abc import Iterator

import numpy as np
from sklearn.model_selection import train_test_split

from scratchlab.datasets import bundled
from scratchlab.datasets.dataset import Dataset
from scratchlab.features.binarizer import Binarizer
from scratchlab.models.bayes.gaussian import GaussianNB
from scratchlab.models.bayes.multinomial import MultinomialNB
from scratchlab.study.examples.records import (
    Example,
    Value,
    compare_exact,
    compare_rounded,
)

TUTORIAL_SEED = 2020


def compute_binarizer() -> Example:
    rows = [[1, -2, 2, 3, 1, 10], [1, 2, 3, 33, 4, -90], [11, 29, 90, -80, 0, 4]]
    expected = ["0 0 0 0 0 1", "0 0 0 1 1 0", "1 1 1 0 0 1"]
    computed = Binarizer(threshold=3).fit_transform(rows).astype(int)
    return Example(
        title="Binarizer",
        attribution="A tutorial example",
        description="A value becomes 1 if it is strictly greater than the threshold, 3.",
        values=[
            compare_exact("Row " + " ".join(map(str, row)), expected_row, computed_row)
            for row, expected_row, computed_row in zip(rows, expected, computed, strict=True)
        ],
    )


def compute_tutorial_splits() -> Example:
    iris, digits = bundled.iris(), bundled.digits()
    return Example(
        title="Tutorial splits",
        attribution="Expected values computed with scikit-learn 1.9.1",
        description=f"One split each, with seed {TUTORIAL_SEED}. Test sets this small mean "
        "little, which is why the study cross-validates small datasets.",
        values=list(_compute_tutorial_values(iris, digits)),
    )


def _compute_tutorial_values(iris: Dataset, digits: Dataset) -> Iterator[Value]:
    def split_rows(data: Dataset, test_size: float) -> list[np.ndarray]:
        X, y = np.asarray(data.train.inputs, dtype=float), data.train.labels
        return train_test_split(X, y, test_size=test_size, random_state=TUTORIAL_SEED)

    X, X_test, y, y_test = split_rows(iris, 0.2)
    model = GaussianNB().fit(X, y)
    yield compare_exact(
        "Iris, Gaussian: right out of 30", "25", sum(model.predict(X_test) == y_test)
    )
    first = model.predict_log_proba(X_test)[0]
    yield compare_rounded("Its first row: log P(setosa)", "-548.341926", first[0])
    yield compare_rounded("Its first row: log P(versicolor)", "-19.4859188", first[1])

    X, X_test, y, y_test = split_rows(digits, 0.1)
    model = GaussianNB().fit(X, y)
    predicted = model.predict(X_test)
    yield compare_exact("Digits, Gaussian: right out of 180", "150", sum(predicted == y_test))
    yield compare_exact("Its first predictions", "4 3 6 4 8 7 2 8 1 1", predicted[:10])
    yield compare_rounded(
        "Its fourth row: log P(7)", "-11.0780898", model.predict_log_proba(X_test)[3, 7]
    )

    for name, data, expected in (("Iris", iris, "2"), ("Digits", digits, "15")):
        X, X_test, y, y_test = split_rows(data, 0.01)
        correct_count = sum(MultinomialNB().fit(X, y).predict(X_test) == y_test)
        yield compare_exact(
            f"{name}, multinomial: right out of {len(y_test)}", expected, correct_count
        )
