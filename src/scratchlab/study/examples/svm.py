"""The maximum-margin line of three points."""

from collections.abc import Iterator

import numpy as np

from scratchlab.models.svm.svc import SVC
from scratchlab.runtime.arrays import FloatArray, IndexArray
from scratchlab.study.examples.records import Example, compare_rounded

HARD_MARGIN_C = 1e6  # so large that no dual variable reaches it


def compute_maximum_margin() -> Example:
    X, y = np.array([[3.0, 3], [4, 3], [1, 1]]), np.array([1, 1, -1])
    model = SVC(kernel="linear", C=HARD_MARGIN_C).fit(X, y)
    dual_variables = np.zeros(len(y))
    dual_variables[model.support_] = np.abs(model.dual_coef_[0])
    return Example(
        title="Maximum margin",
        attribution="Li Hang, Statistical Learning Methods, examples 7.1 and 7.2",
        description="An SVM with the linear kernel and a hard margin, on three points.",
        table=[["point", "x", "y"]]
        + [[str(index + 1), _format_vector(X[index]), f"{y[index]:+}"] for index in range(len(y))],
        steps=list(_explain_margin(X, y)),
        values=[
            compare_rounded("w₁", "0.500", model.coef_[0, 0]),
            compare_rounded("w₂", "0.500", model.coef_[0, 1]),
            compare_rounded("b", "-2.000", model.intercept_[0]),
            *(
                compare_rounded(
                    f"Dual variable of point {index + 1}", expected, dual_variables[index]
                )
                for index, expected in enumerate(["0.250", "0.000", "0.250"])
            ),
        ],
    )


def _explain_margin(X: FloatArray, y: IndexArray) -> Iterator[str]:
    difference = X[0] - X[2]
    squared_distance = difference @ difference
    alpha = 2 / squared_distance
    weights = alpha * difference
    intercept = 1 - weights @ X[0]
    yield (
        "Points 1 and 3 are the closest pair from different classes, so take them as the support "
        "vectors. The constraint Σ αᵢyᵢ = 0 gives them the same dual variable α."
    )
    yield (
        f"The dual objective is then 2α − ½α²‖x₁ − x₃‖² = 2α − {squared_distance / 2:g}α², which "
        f"is largest at α = {alpha:g}."
    )
    yield (
        f"w = α(x₁ − x₃) = {alpha:g} × {_format_vector(difference)} = {_format_vector(weights)}, "
        f"and b = 1 − w·x₁ = {intercept:g}."
    )
    margins = ", ".join(f"{margin:g}" for margin in y * (X @ weights + intercept))
    yield f"The margins y(w·x + b) are {margins}. None is below 1, so this is the optimum."


def _format_vector(vector: FloatArray) -> str:
    return f"({', '.join(f'{value:g}' for value in vector)})"
