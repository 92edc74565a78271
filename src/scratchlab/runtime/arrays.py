"""Type aliases for arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type FloatArray = NDArray[np.float64]
type IndexArray = NDArray[np.intp]
type BoolArray = NDArray[np.bool_]
# An array, a list of rows, a DataFrame or a SciPy sparse matrix, of shape (rows, features).
type Matrix = Any
