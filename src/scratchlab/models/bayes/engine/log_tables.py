"""Tables of smoothed log-probabilities, with logarithms taken only of distinct counts.

Most words occur in few classes, and for one word all the other classes have the same count.
"""

import numpy as np

from scratchlab.models.bayes.engine.compilation import jit_loop
from scratchlab.models.bayes.engine.feature_counts import split_features
from scratchlab.models.bayes.smoothing import compute_smoothed_log_proba
from scratchlab.models.validation import as_readonly_array
from scratchlab.runtime.arrays import FloatArray, IndexArray
from scratchlab.runtime.threads import parallel_map


def smooth_counts(
    counts: FloatArray,
    all_counts: FloatArray | None,
    alpha: FloatArray,
    totals: FloatArray,
    n_jobs: int | None,
) -> FloatArray:
    """Return log θ (classes, features) of `counts`, or else of `all_counts` − `counts`."""
    n, log_totals = as_readonly_array(counts.T), np.log(totals)
    n_all = as_readonly_array(np.empty(0) if all_counts is None else all_counts)
    alpha, table = np.full(len(n), alpha), np.empty(n.shape)

    def smooth_block(features: slice) -> None:
        block = n[features], n_all[features], alpha[features]
        with np.errstate(divide="ignore"):  # log 0 = −inf, also without compilation
            _fill_table(block, log_totals, np.empty(len(totals), np.uintp), table[features])

    parallel_map(smooth_block, split_features(counts), n_jobs)
    return table.T


@jit_loop
def _fill_table(block: tuple, log_totals: FloatArray, classes: IndexArray, out: FloatArray) -> None:
    """Fill `out` (features, classes). `classes` is a buffer for those in which a word occurs."""
    n, n_all, alpha = block
    is_complement = len(n_all) > 0
    for j in range(n.shape[0]):
        numerator = compute_smoothed_log_proba(n_all[j] if is_complement else 0.0, alpha[j], 0.0)
        class_count = 0
        for c in range(n.shape[1]):
            out[j, c] = numerator - log_totals[c]
            classes[class_count] = c
            class_count += n[j, c] != 0
        for i in range(class_count):
            c = classes[i]
            count = n_all[j] - n[j, c] if is_complement else n[j, c]
            out[j, c] = compute_smoothed_log_proba(count, alpha[j], log_totals[c])
