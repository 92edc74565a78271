"""Additive smoothing of word counts: θ_cj = (n_cj + α_j) / T_c, where T_c = Σ_j (n_cj + α_j)."""

import numpy as np

from scratchlab.runtime.jit import jit_inline


@jit_inline
def compute_smoothed_log_proba(n: float, alpha: float, log_total: float) -> float:
    """Return log θ_cj = log(n_cj + α_j) − log T_c."""
    return np.log(n + alpha) - log_total
