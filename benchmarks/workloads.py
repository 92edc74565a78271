"""The timed calls. The intelex worker runs them too, so they do not import scratchlab."""

from collections.abc import Callable
from typing import Any


def prepare_workload(
    build_estimator: Callable[[], Any], data: Any, is_one_row: bool
) -> Callable[[], tuple[Any, Any]]:
    """Return a function that returns the output for the test rows, and the fitted estimator.

    It fits a new estimator, unless `is_one_row`: then it only predicts the first test row.
    """
    X_train, y_train, X_test = data[:3]

    def fit() -> tuple[Callable[[Any], Any], Any]:
        estimator = build_estimator()
        if hasattr(estimator, "predict"):
            return estimator.fit(X_train, y_train).predict, estimator
        estimator.fit_transform(X_train)
        return estimator.transform, estimator

    def fit_and_predict() -> tuple[Any, Any]:
        predict, estimator = fit()
        return predict(X_test), estimator

    if not is_one_row:
        return fit_and_predict
    (predict, estimator), row = fit(), X_test[:1]
    return lambda: (predict(row), estimator)
