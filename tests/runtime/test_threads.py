import os
import threading

import pytest
from joblib import Parallel, delayed
from threadpoolctl import threadpool_info, threadpool_limits

from scratchlab.runtime.threads import (
    get_thread_count,
    parallel_map,
    raise_if_cancelled,
    serial_blas,
)


def get_blas_limits():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.mark.parametrize("user_api", ["blas", "openmp"])
def test_native_thread_limits_apply_unless_n_jobs_is_given(user_api):
    with threadpool_limits(1, user_api):
        assert get_thread_count() == get_thread_count(-1) == 1
        assert get_thread_count(3) == 3


def test_thread_count_is_one_in_each_joblib_worker():
    assert set(Parallel(os.cpu_count())(delayed(get_thread_count)() for _ in range(2))) == {1}


def test_serial_blas_does_not_lower_the_thread_count():
    thread_count, limits = get_thread_count(), get_blas_limits()
    # Where BLAS is built on OpenMP, lowering the BLAS limit also lowers the OpenMP limit.
    with serial_blas(), threadpool_limits(1, "openmp"):
        assert get_thread_count() == thread_count
    assert get_blas_limits() == limits


def test_parallel_map_is_concurrent_ordered_and_not_nested():
    barrier = threading.Barrier(min(2, os.cpu_count()), timeout=30)

    def run_task(number):
        barrier.wait()
        return number, get_thread_count(4)

    assert parallel_map(run_task, range(6), 2) == [(number, 1) for number in range(6)]


def test_parallel_map_propagates_an_exception():
    with pytest.raises(ZeroDivisionError):
        parallel_map(lambda number: 1 / (number - 5), range(9), 2)


@pytest.mark.parametrize("error", [KeyboardInterrupt, ValueError])
@pytest.mark.parametrize("fails_in_main_thread", [True, False])
def test_long_task_is_cancelled_when_another_fails(error, fails_in_main_thread):
    both_started = threading.Barrier(2, timeout=60)
    calling_thread = threading.current_thread()

    def run_task(_):
        both_started.wait()
        if (threading.current_thread() is calling_thread) == fails_in_main_thread:
            raise error
        while True:
            raise_if_cancelled()

    with pytest.raises(error):
        parallel_map(run_task, range(2), n_jobs=2)
    raise_if_cancelled()  # no cancellation outlives the call
