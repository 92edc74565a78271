"""Products of a dense matrix with a few outputs.

BLAS copies its operands into a packed layout, which takes longer than the arithmetic when there are
few outputs. These loops read `X` in place, in tiles of four rows and two outputs: eight sums or
factors that stay in vector registers. A tile at the edge repeats the last row or output.
"""

from typing import Any

from numpy.typing import NDArray

from scratchlab.runtime.jit import jit

# For loops of dot products: sums may be reordered into SIMD lanes, and infinity stays valid.
jit_simd = jit(fastmath={"reassoc", "contract"}, no_cfunc_wrapper=True)


@jit_simd(_nrt=False)
def set_scores(X: NDArray[Any], weights: NDArray[Any], scores: NDArray[Any]) -> None:
    """Set `scores` (outputs, rows) to `weights @ X.T`. `weights` is (outputs, columns)."""
    last_row, last_output, zero = len(X) - 1, len(weights) - 1, X.dtype.type(0)
    for a in range(0, len(X), 4):
        b, c, d = min(a + 1, last_row), min(a + 2, last_row), min(a + 3, last_row)
        for k in range(0, len(weights), 2):
            m = min(k + 1, last_output)
            ak = bk = ck = dk = am = bm = cm = dm = zero
            for j in range(X.shape[1]):
                xa, xb, xc, xd = X[a, j], X[b, j], X[c, j], X[d, j]
                wk, wm = weights[k, j], weights[m, j]
                ak, bk, ck, dk = ak + xa * wk, bk + xb * wk, ck + xc * wk, dk + xd * wk
                am, bm, cm, dm = am + xa * wm, bm + xb * wm, cm + xc * wm, dm + xd * wm
            scores[k, a], scores[k, b], scores[k, c], scores[k, d] = ak, bk, ck, dk
            scores[m, a], scores[m, b], scores[m, c], scores[m, d] = am, bm, cm, dm


@jit_simd(_nrt=False)
def add_weighted_rows(
    X: NDArray[Any], factors: NDArray[Any], sums: NDArray[Any], is_squared: bool
) -> None:
    """Add `factors @ X`, or with `is_squared` `factors @ X**2`, to `sums` (outputs, columns).

    `factors` is (outputs, rows), padded with zeros to a whole number of tiles.
    """
    last_row = len(X) - 1
    for a in range(0, len(X), 4):
        b, c, d = min(a + 1, last_row), min(a + 2, last_row), min(a + 3, last_row)
        for k in range(0, len(sums), 2):
            first, second, first_sums, second_sums = (
                factors[k],
                factors[k + 1],
                sums[k],
                sums[k + 1],
            )
            ak, bk, ck, dk = first[a], first[a + 1], first[a + 2], first[a + 3]
            am, bm, cm, dm = second[a], second[a + 1], second[a + 2], second[a + 3]
            for j in range(X.shape[1]):
                xa, xb, xc, xd = X[a, j], X[b, j], X[c, j], X[d, j]
                if is_squared:
                    xa, xb, xc, xd = xa * xa, xb * xb, xc * xc, xd * xd
                first_sums[j] += ak * xa + bk * xb + ck * xc + dk * xd
                second_sums[j] += am * xa + bm * xb + cm * xc + dm * xd
