"""Features of images."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin

from scratchlab.features.binarizer import Binarizer
from scratchlab.runtime.state import StateMixin


class PixelFeaturizer(StateMixin, TransformerMixin, BaseEstimator):
    """Pixels unchanged ("raw"), divided by the largest training value ("scaled"), or "binary".

    A binary pixel is 1 above `threshold`, which defaults to half the largest training value.
    """

    def __init__(
        self, mode: Literal["raw", "scaled", "binary"] = "raw", threshold: float | None = None
    ) -> None:
        self.mode = mode
        self.threshold = threshold

    def fit(self, X: NDArray[Any], y: object = None) -> Self:
        self.max_value_ = 1.0 if self.mode == "raw" else max(float(X.max()), -float(X.min())) or 1.0
        return self

    def transform(self, X: NDArray[Any]) -> NDArray[Any]:
        if self.mode == "raw":
            return X
        if self.mode == "scaled":
            return np.divide(X, self.max_value_, dtype=np.float32)
        binarizer = Binarizer(threshold=self.get_threshold())
        return binarizer.fit_transform(X).astype(np.uint8, copy=False)

    def get_threshold(self) -> float:
        return self.max_value_ / 2 if self.threshold is None else self.threshold
