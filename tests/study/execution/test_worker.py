import os
import signal
import time
from contextlib import closing
from functools import partial

import pytest

from scratchlab.errors import InputError
from scratchlab.study.execution.file_watch import watch_paths
from scratchlab.study.execution.worker import (
    Worker,
    WorkerError,
    WorkerTimeoutError,
    call_in_parallel,
    enforce_time_limit,
)


@pytest.fixture(scope="module")
def worker():
    with closing(Worker(time_limit=0.2)) as worker:
        yield worker


def hold_the_gil():
    with enforce_time_limit():
        sum(range(10**18))


def raise_in_timed_block(error):
    with enforce_time_limit():
        raise error


def test_calls_share_one_child_process(worker):
    assert worker.call(os.getpid) == worker.call(os.getpid) != os.getpid()


@pytest.mark.parametrize(
    ("error", "reason"),
    [
        (RuntimeError("two\n lines"), "RuntimeError: two lines"),
        (InputError("alpha must be positive."), "alpha must be positive."),
        (MemoryError(), "ran out of memory."),
    ],
)
def test_an_exception_is_described_and_the_process_is_kept(worker, error, reason):
    process_id = worker.call(os.getpid)
    with pytest.raises(WorkerError) as caught:
        worker.call(raise_in_timed_block, error)
    assert str(caught.value) == reason
    assert worker.call(os.getpid) == process_id


def test_the_time_limit_applies_to_timed_blocks_only(worker):
    with pytest.raises(WorkerError, match="ValueError"):
        worker.call(raise_in_timed_block, ValueError())
    worker.call(time.sleep, 0.4)
    with pytest.raises(WorkerTimeoutError, match=r"time limit of 0\.2 s"):
        worker.call(hold_the_gil)
    assert worker.call(abs, -1) == 1


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        ((signal.raise_signal, signal.SIGKILL), "probable cause: out of memory"),
        ((os._exit, 3), "crashed with exit code 3"),
    ],
)
def test_a_lost_process_is_reported_and_replaced(worker, call, reason):
    with pytest.raises(WorkerError, match=reason):
        worker.call(*call)
    assert worker.call(abs, -1) == 1


def test_a_value_computed_while_an_input_changed_is_not_returned(worker, tmp_path):
    values = []
    with pytest.raises(InputError, match="changed after"), watch_paths([tmp_path]):
        values.append(worker.call((tmp_path / "rows.csv").write_text, "edited"))
    assert not values


def test_parallel_calls_run_although_one_raises(tmp_path):
    calls = [partial(int, "x"), (tmp_path / "first").touch, (tmp_path / "second").touch]
    call_in_parallel(calls, timeout=600)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["first", "second"]
