"""Distribution of work over cores.

Compiled functions are serial and release the GIL; Python threads run them on blocks of the data.
Numba's `parallel=True` compiles several times slower, and is not safe under both threads and forks.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import cache
from numbers import Integral
from typing import Any

import numba
import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that the controller finds it)
from joblib import cpu_count
from sklearn.utils._param_validation import Interval
from threadpoolctl import ThreadpoolController

# The constraint on an estimator's `n_jobs`: None, or any integer except 0.
N_JOBS = [
    None,
    Interval(Integral, 1, None, closed="left"),
    Interval(Integral, None, -1, closed="right"),
]


class _ProcessState:
    """The state that the threads of one process share."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.pool = ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="scratchlab")
        self.local = threading.local()
        self.lock = threading.Lock()
        self.serial_blas_depth = 0
        # Saved by `serial_blas`, which also lowers OpenMP's limit where BLAS is built on OpenMP.
        self.saved_blas_limits: list[int] = []
        self.saved_thread_limit = 1


_state = _ProcessState()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_state.reset)


@cache
def _get_native_pools(user_api: str) -> list[Any]:
    return ThreadpoolController().select(user_api=user_api).lib_controllers


@cache
def _get_core_count() -> int:
    return min(cpu_count(), numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


def _get_thread_limit() -> int:
    pools = (*_get_native_pools("blas"), *_get_native_pools("openmp"))
    return min([_get_core_count(), *(pool.num_threads for pool in pools)])


def get_thread_count(n_jobs: int | None = None) -> int:
    """Return the number of threads for `n_jobs`. None and -1 mean every permitted core.

    The limits are CPU affinity and quotas, `NUMBA_NUM_THREADS`, and any limit on BLAS or OpenMP:
    `OMP_NUM_THREADS` and similar variables, `threadpool_limits`, and joblib's workers.
    """
    if getattr(_state.local, "cancellation", None) is not None:
        return 1
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    with _state.lock:
        limit = _state.saved_thread_limit if _state.serial_blas_depth else _get_thread_limit()
    return max(1, limit + 1 + (n_jobs or -1))


@contextmanager
def serial_blas() -> Iterator[None]:
    """Limit BLAS to one thread: it then leaves the cores to us, and rounds alike on any number."""
    pools = _get_native_pools("blas")
    with _state.lock:
        if not _state.serial_blas_depth:
            _state.saved_thread_limit = _get_thread_limit()
            _state.saved_blas_limits = [pool.num_threads for pool in pools]
            for pool in pools:
                pool.set_num_threads(1)
        _state.serial_blas_depth += 1
    try:
        yield
    finally:
        with _state.lock:
            _state.serial_blas_depth -= 1
            if not _state.serial_blas_depth:
                for pool, limit in zip(pools, _state.saved_blas_limits, strict=True):
                    pool.set_num_threads(limit)


def parallel_map[Task, Result](
    function: Callable[[Task], Result], tasks: Sequence[Task], n_jobs: int | None = None
) -> list[Result]:
    """Return `[function(task) for task in tasks]`. Each idle thread takes the next task."""
    thread_count = min(get_thread_count(n_jobs), len(tasks)) if len(tasks) > 1 else 1
    if thread_count == 1:
        return [function(task) for task in tasks]

    results: list[Any] = [None] * len(tasks)
    pending_indices = list(reversed(range(len(tasks))))
    cancellation = threading.Event()

    def run_pending_tasks() -> None:
        _state.local.cancellation = cancellation
        try:
            with suppress(CancelledError):
                while not cancellation.is_set():
                    try:
                        index = pending_indices.pop()
                    except IndexError:
                        return
                    results[index] = function(tasks[index])
        except BaseException:
            cancellation.set()  # after an error or Ctrl-C, the other threads stop too
            raise
        finally:
            _state.local.cancellation = None

    with serial_blas():
        futures = [_state.pool.submit(run_pending_tasks) for _ in range(thread_count - 1)]
        try:
            run_pending_tasks()
            for future in futures:
                if not future.cancel():
                    future.result()
        except BaseException:
            cancellation.set()
            wait([future for future in futures if not future.cancel()])
            raise
    return results


def raise_if_cancelled() -> None:
    """End the current task of `parallel_map` if another has failed or Ctrl-C was pressed.

    Only the main thread receives `KeyboardInterrupt`, so a long task calls this between its steps.
    """
    cancellation = getattr(_state.local, "cancellation", None)
    if cancellation is not None and cancellation.is_set():
        raise CancelledError


def split_range(length: int, block_size: int) -> list[slice]:
    """Split `range(length)` into slices. Their sizes, and so sums, ignore the core count."""
    return [slice(start, min(start + block_size, length)) for start in range(0, length, block_size)]
