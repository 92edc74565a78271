"""Inner products of compressed sparse rows with a packed block of other rows.

For panels, `starts` (rows, chunks + 1) holds the offset at which each chunk of a row's columns
begins. The part of a panel that one chunk reads fits in L1, which makes products 1.5 times as fast.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from scratchlab.runtime.arrays import FloatArray, IndexArray
from scratchlab.runtime.jit import jit

PANEL_BYTES = 256  # eight AVX2 registers
ROW_BLOCK_SIZE = 256  # these rows and one panel fit in L2


@jit(_nrt=False)
def compress_rows(
    X: Any, origin: FloatArray, limits: IndexArray, starts: Any, columns: Any, values: Any
) -> None:
    """Store the non-zero entries of `X - origin`. `starts` has its first and last column filled."""
    for row in range(X.shape[0]):
        entry, stop = starts[row, 0], starts[row, -1]
        for chunk in range(len(limits) - 1):
            starts[row, chunk] = entry
            for column in range(np.uintp(limits[chunk]), np.uintp(limits[chunk + 1])):
                if entry == stop:
                    break
                # The next entry overwrites a zero, which is faster than a branch.
                value = X[row, column] - origin[column]
                columns[np.uintp(entry)], values[np.uintp(entry)] = column, value
                entry += value != 0


@jit(_nrt=False)
def pack_panels(starts: Any, columns: Any, values: Any, rows: IndexArray, panels: Any) -> None:
    """Write `rows`, transposed, to `panels` (panels, features, rows per panel)."""
    panel_width = panels.shape[2]
    for index in range(len(rows)):
        panel, lane = panels[index // panel_width], np.uintp(index % panel_width)
        for entry in range(np.uintp(starts[rows[index], 0]), np.uintp(starts[rows[index], -1])):
            panel[columns[entry], lane] = values[entry]


@jit(_nrt=False)
def multiply_by_panels(
    starts: Any, columns: Any, values: Any, rows: IndexArray, panels: Any, products: Any
) -> None:
    """Add to `products` the inner products of `rows` with the rows that `pack_panels` packed."""
    for first in range(0, len(rows), ROW_BLOCK_SIZE):
        for index in range(len(panels)):
            panel, offset = panels[index], index * panels.shape[2]
            for chunk in range(starts.shape[1] - 1):
                for i in range(first, min(first + ROW_BLOCK_SIZE, len(rows))):
                    row = np.uintp(rows[i])
                    start, stop = starts[row, chunk], starts[row, chunk + 1]
                    _add_rows(panel, columns, values, products[i], start, stop, offset)


def _add_rows(
    panel: Any, columns: Any, values: Any, sums: Any, start: int, stop: int, offset: int
) -> None:
    sums[offset : offset + panel.shape[1]] += values[start:stop] @ panel[columns[start:stop]]


def _generate_add_rows(
    _: Any, panel: Any, columns: Any, values: Any, sums: Any, start: Any, stop: Any, offset: Any
) -> Any:
    """Return `_add_rows` on LLVM's vector type, which keeps the sums in registers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        panel_data, column_data, value_data, sum_data = (
            context.make_array(signature.args[k])(context, builder, arguments[k]).data
            for k in range(4)
        )
        lane_count = PANEL_BYTES * 8 // panel.dtype.bitwidth
        vector = ir.VectorType(context.get_value_type(panel.dtype), lane_count)
        zeros, first_lane = vector(None), ir.VectorType(ir.IntType(32), lane_count)(None)
        panel_rows = builder.bitcast(panel_data, vector.as_pointer())
        target = builder.bitcast(builder.gep(sum_data, [arguments[6]]), vector.as_pointer())
        total = cgutils.alloca_once_value(builder, builder.load(target, align=4))
        with cgutils.for_range(builder, arguments[5], start=arguments[4]) as loop:
            column = builder.load(builder.gep(column_data, [loop.index]))
            value = builder.load(builder.gep(value_data, [loop.index]))
            factors = builder.insert_element(zeros, value, ir.IntType(32)(0))
            factors = builder.shuffle_vector(factors, zeros, first_lane)
            address = builder.gep(panel_rows, [builder.zext(column, cgutils.intp_t)])
            term = builder.fmul(builder.load(address, align=4), factors, flags=["contract"])
            builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
        builder.store(builder.load(total), target, align=4)

    return types.void(panel, columns, values, sums, start, stop, offset), generate


if not numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
    _add_rows = intrinsic(_generate_add_rows)  # type: ignore[assignment]


@jit(fastmath={"contract"}, _nrt=False)
def multiply_by_postings(
    starts: Any,
    columns: Any,
    values: Any,
    rows: IndexArray,
    posting_starts: Any,
    posting_rows: Any,
    posting_values: Any,
    slots: Any,
    common_values: Any,
    products: Any,
) -> None:
    """Add to `products` the inner products of `rows` with the rows of a CSC matrix.

    The entries of columns that have a slot are copied to `common_values` instead.
    """
    for i in range(len(rows)):
        totals = products[i]
        for entry in range(np.uintp(starts[rows[i]]), np.uintp(starts[rows[i] + 1])):
            column, value = columns[entry], values[entry]
            slot = np.intp(slots[np.uintp(column)])
            if slot > 0:
                common_values[i, slot - 1] = value
                continue
            start, stop = posting_starts[np.uintp(column)], posting_starts[np.uintp(column + 1)]
            for posting in range(np.uintp(start), np.uintp(stop)):
                totals[np.uintp(posting_rows[posting])] += value * posting_values[posting]
