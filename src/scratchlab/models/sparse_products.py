"""Products of a CSR matrix X with a dense table of few columns, such as weights by class.

They are faster than SciPy's because they are compiled for the host's vector instructions.
`starts`, `columns` and `values` are X as `as_sparse_rows` returns it.
"""

import numpy as np

from scratchlab.runtime.arrays import FloatArray, IndexArray
from scratchlab.runtime.intrinsics import prefetch
from scratchlab.runtime.jit import jit

PREFETCH_DISTANCE = 16  # in stored values


@jit(_nrt=False)
def add_product(
    starts: IndexArray, columns: IndexArray, values: FloatArray, table: FloatArray, out: FloatArray
) -> None:
    """Add X @ table to `out`. `table` is (features, k) and `out` is (rows, k)."""
    width = table.shape[1]
    is_large = width >= 8 and table.size > 1 << 17  # beyond the L2 cache, with whole lines in use
    for row in range(len(starts) - 1):
        entry, stop, total = starts[row], starts[row + 1], out[row]
        while entry + 4 <= stop:  # unrolled, so that four cache misses overlap
            if is_large:
                first_later = entry + PREFETCH_DISTANCE
                for later in range(first_later, min(first_later + 4, len(columns))):
                    first = columns[later] * width
                    prefetch(table, first)
                    prefetch(table, first + width // 2)
                    prefetch(table, first + width - 1)
            next_values, next_columns = values[entry:], columns[entry:]
            a, b, c, d = next_values[0], next_values[1], next_values[2], next_values[3]
            w, x = table[np.uintp(next_columns[0])], table[np.uintp(next_columns[1])]
            y, z = table[np.uintp(next_columns[2])], table[np.uintp(next_columns[3])]
            for k in range(len(total)):
                total[k] += (a * w[k] + b * x[k]) + (c * y[k] + d * z[k])
            entry += 4
        for remaining_entry in range(entry, stop):
            a, w = values[remaining_entry], table[np.uintp(columns[remaining_entry])]
            for k in range(len(total)):
                total[k] += a * w[k]


@jit(_nrt=False)
def add_transposed_product(
    starts: IndexArray,
    columns: IndexArray,
    values: FloatArray,
    row_coefficients: FloatArray,
    table: FloatArray,
) -> None:
    """Add X.T @ row_coefficients to `table`. `row_coefficients` is (rows, k)."""
    for row in range(len(starts) - 1):
        coefficients = row_coefficients[row]
        for entry in range(np.uintp(starts[row]), np.uintp(starts[row + 1])):
            value, total = values[entry], table[np.uintp(columns[entry])]
            for k in range(len(coefficients)):
                total[k] += value * coefficients[k]
