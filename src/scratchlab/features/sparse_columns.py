"""Features of a table that was stored as a sparse matrix, and stays one."""

from typing import Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import MaxAbsScaler

from scratchlab.runtime.state import StateMixin


class SparseFeaturizer(StateMixin, TransformerMixin, BaseEstimator):
    """With `scale`, divide each column by its largest magnitude. Centring would fill the zeros."""

    def __init__(self, scale: bool = False) -> None:
        self.scale = scale

    def fit(self, X: sparse.csr_array, y: object = None) -> Self:
        self.scales_ = MaxAbsScaler().fit(X).scale_ if self.scale else np.ones(X.shape[1])
        return self

    def transform(self, X: sparse.csr_array) -> sparse.csr_array:
        # scikit-learn's trees and SVMs take only 32-bit indices.
        indices, row_starts = sparse.safely_cast_index_arrays(X, np.int32)
        return sparse.csr_array((X.data / self.scales_[indices], indices, row_starts), X.shape)
