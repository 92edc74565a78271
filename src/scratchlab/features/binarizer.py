"""Thresholding of numbers to 0 or 1."""

from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import validate_data

from scratchlab.runtime.jit import jit
from scratchlab.runtime.state import StateMixin
from scratchlab.runtime.threads import N_JOBS, parallel_map, split_range

VALUES_PER_TASK = 1 << 21


class Binarizer(StateMixin, OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Map a value to 1 if it is strictly greater than `threshold`, and else to 0.

    It is stateless, so `transform` needs no `fit`.

    Parameters
    ----------
    threshold : float, default=0.0
        For sparse input it must not be negative.
    copy : bool, default=True
        If False, `transform` overwrites its input where it can.
    n_jobs : int or None, default=None
        The number of threads. None and -1 mean every core. The results do not depend on it.

    Attributes
    ----------
    n_features_in_ : int
        The number of features in training.
    feature_names_in_ : ndarray of shape (features,)
        The column names, if X was a DataFrame with string labels.

    Examples
    --------
    >>> from scratchlab import Binarizer
    >>> Binarizer(threshold=127).fit_transform([[0, 127, 128]])
    array([[0, 0, 1]])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "threshold": [Interval(Real, -np.inf, np.inf, closed="both")],
        "copy": ["boolean"],
        "n_jobs": N_JOBS,
    }

    def __init__(
        self, *, threshold: float = 0.0, copy: bool = True, n_jobs: int | None = None
    ) -> None:
        self.threshold = threshold
        self.copy = copy
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Validate the parameters and X, and record the number and names of the features.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            Finite numbers.
        y : None
            It is ignored.

        Returns
        -------
        self
            The fitted estimator.

        Examples
        --------
        >>> from scratchlab import Binarizer
        >>> Binarizer().fit([[1, 2, 3]]).n_features_in_
        3
        """
        self._validate_params()
        validate_data(self, X, accept_sparse=["csr", "csc"])
        return self

    def transform(self, X: Any, copy: bool | None = None) -> Any:
        """Return 1 where X exceeds `threshold`, and 0 elsewhere.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            Finite numbers.
        copy : bool, optional
            It overrides the parameter `copy` for this call.

        Returns
        -------
        ndarray or sparse matrix of shape (rows, features)
            It has the dtype of X.

        Examples
        --------
        >>> from scratchlab import Binarizer
        >>> Binarizer().transform([[-1.5, 0.0, 0.5]])
        array([[0., 0., 1.]])
        """
        self._validate_params()
        copy = self.copy if copy is None else copy
        X = validate_data(
            self, X, accept_sparse=["csr", "csc"], force_writeable=not copy, reset=False
        )
        if sparse.issparse(X):
            return self._binarize_sparse(X, copy)
        binary = np.empty_like(X) if copy else X
        parallel_map(
            lambda rows: np.greater(X[rows], self.threshold, out=binary[rows]),
            split_range(len(X), 1 + VALUES_PER_TASK // X.shape[1]),
            self.n_jobs,
        )
        return binary

    def _binarize_sparse(self, X: Any, copy: bool) -> Any:
        if self.threshold < 0:
            raise ValueError(
                f"threshold={self.threshold} would turn every zero of a sparse matrix into 1. "
                "Pass a dense array, or a threshold of 0 or more."
            )
        binary = type(X)(X) if copy else X  # shares X's arrays, which are replaced below
        if not binary.has_canonical_format and _has_duplicate_entries(
            X.indptr, X.indices, np.zeros(max(X.shape), X.indptr.dtype)
        ):
            X = X.copy()
            X.sum_duplicates()  # duplicate entries are compared as their sum
        entries = np.flatnonzero(X.data[: X.nnz] > self.threshold)
        binary.data, binary.indices = np.ones(len(entries), X.dtype), X.indices.take(entries)
        binary.indptr = entries.searchsorted(X.indptr).astype(X.indptr.dtype)
        return binary

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


@jit(_nrt=False, no_cfunc_wrapper=True)
def _has_duplicate_entries(indptr: np.ndarray, indices: np.ndarray, last_seen: np.ndarray) -> bool:
    """SciPy detects duplicates only by sorting, which takes longer than binarizing."""
    for row in range(1, len(indptr)):  # of CSC, the columns
        for entry in range(indptr[row - 1], indptr[row]):
            if last_seen[indices[entry]] == row:
                return True
            last_seen[indices[entry]] = row
    return False
