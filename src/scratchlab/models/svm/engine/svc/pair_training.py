"""The kernel matrix of a training set, and the solution of every pair of classes on it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from scratchlab.models.svm.engine.kernel.kernel_matrix import KernelMatrix
from scratchlab.models.svm.engine.kernel.precision import compute_max_feature_norm, select_dtype
from scratchlab.models.svm.engine.kernel.row_encoding import select_encoding
from scratchlab.models.svm.engine.kernel.row_layouts import GramRows
from scratchlab.models.svm.engine.svc.decision_values import LinearExpansion, call_kernel
from scratchlab.models.svm.engine.svc.decomposition import (
    DecompositionSolver,
    Solution,
    SolverSettings,
)
from scratchlab.models.svm.engine.svc.pair_results import PairResults
from scratchlab.models.svm.engine.svc.small_pairs import SmallPairSolver
from scratchlab.models.svm.kernels import KERNEL_KINDS, Kernel
from scratchlab.models.svm.one_vs_one import list_class_pairs
from scratchlab.runtime.arrays import FloatArray, IndexArray, Matrix
from scratchlab.runtime.state import State
from scratchlab.runtime.threads import get_thread_count, parallel_map

MIN_SPLIT_ROW_COUNT = 12_000


def fit_pairs(
    model: Any, X: Matrix, codes: IndexArray, weights: FloatArray, class_count: int, gamma: float
) -> State:
    """Return the fitted attributes of the SVC `model`."""
    costs = np.multiply(weights, model.C, where=weights > 0, out=np.zeros(len(weights)))
    if model.kernel == "precomputed" or callable(model.kernel):
        values = call_kernel(model.kernel, X, X) if callable(model.kernel) else X
        rows = GramRows(np.require(values, np.float64, ["C", "W"]))
        matrix, max_feature_norm = KernelMatrix(rows, Kernel(), model.n_jobs), np.inf
    else:
        kernel = Kernel(KERNEL_KINDS[model.kernel], gamma, model.coef0, int(model.degree))
        encoding, sizes = select_encoding(X, kernel, model.n_jobs)
        dtype = select_dtype(kernel, sizes.squared_norms, costs, class_count, model.tol)
        matrix = KernelMatrix(encoding.encode_rows(X, sizes, dtype), kernel, model.n_jobs)
        max_feature_norm = compute_max_feature_norm(kernel, sizes.squared_norms)
    limits = float(model.tol), int(model.max_iter), model.cache_size, model.shrinking
    settings = SolverSettings(*limits, max_feature_norm)
    results = solve_pairs(matrix, codes, costs, class_count, settings)
    is_float32 = matrix.dtype == np.float32
    del matrix  # frees the copy of X before the support vectors are copied
    intercepts, objectives, step_counts = results.summaries.T.copy()
    if model.verbose:
        for pair, (_, objective, steps) in zip(
            list_class_pairs(class_count).tolist(), results.summaries, strict=True
        ):
            print(f"Class indices {pair}: dual objective {objective:.6g} after {steps:.0f} steps")

    support = np.flatnonzero(results.coefficients.any(axis=0))
    support = support[codes[support].argsort(kind="stable")]
    coefficients = results.coefficients.take(support, axis=1)
    class_sizes = np.bincount(codes[support], minlength=class_count)
    vectors = np.empty((0, 0)) if model.kernel == "precomputed" else X[support]
    vectors = vectors.astype(np.float64, copy=False)
    if model.kernel == "linear" and encoding.origin.any():  # the solver saw X - origin
        intercepts -= encoding.origin @ LinearExpansion(vectors, coefficients, class_sizes).weights
    if class_count == 2:  # scikit-learn's two-class score is positive for the second class
        coefficients, intercepts = -coefficients, -intercepts
    return {
        "support_": support.astype(np.int32),
        "support_vectors_": vectors,
        "n_support_": class_sizes.astype(np.int32),
        "dual_coef_": sparse.csr_array(coefficients) if sparse.issparse(X) else coefficients,
        "intercept_": intercepts,
        "dual_objective_": objectives,
        "n_iter_": step_counts.astype(np.int64),
        "fit_status_": int(not results.has_converged),
        "kernel_dtype_": "float32" if is_float32 else "float64",
        "shape_fit_": X.shape,
    }


def solve_pairs(
    matrix: KernelMatrix,
    codes: IndexArray,
    costs: FloatArray,
    class_count: int,
    settings: SolverSettings,
) -> PairResults:
    """Solve each pair of classes on its rows with a positive cost."""
    class_rows = [np.flatnonzero((codes == code) & (costs > 0)) for code in range(class_count)]
    results = PairResults(class_count, len(codes))
    small_solver = SmallPairSolver(matrix, class_rows, costs, settings, results)

    def solve_large_pair(first: int, second: int) -> None:
        rows = np.concatenate([class_rows[first], class_rows[second]])
        signs = np.where(codes[rows] == first, 1.0, -1.0)
        if len(class_rows[first]) and len(class_rows[second]):
            solution = DecompositionSolver(matrix, rows, signs, costs[rows], settings).solve()
        else:  # a class without weight loses every vote
            intercept = 1.0 if len(class_rows[first]) else -1.0
            solution = Solution(np.zeros(len(rows)), intercept, 0.0, 0, True)
        results.store_solution(first, second, rows, signs, solution)

    sizes, pairs = small_solver.class_sizes, list_class_pairs(class_count)
    is_small = (sizes > 0) & (sizes <= small_solver.max_class_size)
    large_pairs = pairs[~is_small[pairs].all(axis=1)].tolist()
    large_pairs.sort(key=lambda pair: -sizes[pair].sum())
    tasks: list[Callable[[], None]] = [partial(solve_large_pair, *pair) for pair in large_pairs]
    # With few large pairs, threads are better balanced within each pair.
    if len(tasks) < 2 * get_thread_count(matrix.n_jobs) and len(codes) >= MIN_SPLIT_ROW_COUNT:
        while tasks:
            tasks.pop()()
    parallel_map(lambda task: task(), [*tasks, *small_solver.list_tasks()], matrix.n_jobs)
    return results
