"""A worker process for fits, because only killing a process stops a fit in compiled code."""

import math
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, wait
from contextlib import contextmanager, suppress
from ctypes import Structure, c_double
from multiprocessing.process import BaseProcess
from typing import Any

from scratchlab.errors import InputError
from scratchlab.study.execution.file_watch import require_unchanged_paths
from scratchlab.study.execution.garbage_collection import reduce_garbage_collection

POLL_SECONDS = 0.05


class _Clock(Structure):
    """The blocks under `enforce_time_limit`. A worker process shares this with its parent."""

    _fields_ = [("block_start_time", c_double), ("total_seconds", c_double)]


_clock = _Clock(math.inf, 0)
_start_method = "spawn"


class WorkerError(Exception):
    """The call timed out, ran out of memory, crashed or raised. The message says which."""


class WorkerTimeoutError(WorkerError):
    """A block under `enforce_time_limit` exceeded the worker's `time_limit`."""


class Worker:
    """Runs calls one at a time in one child process, which it replaces after a kill or a crash."""

    def __init__(self, time_limit: float) -> None:
        self.time_limit = time_limit
        self.on_poll: Callable[[], object] | None = None  # called repeatedly while a call runs
        self.clock = multiprocessing.RawValue(_Clock)
        self._executor: ProcessPoolExecutor | None = None

    def call[Value](self, function: Callable[..., Value], *arguments: Any) -> Value:
        """Return `function(*arguments)`. The function and the arguments must be picklable."""
        try:
            executor = self._executor or self._start()
            value = self._wait_for(executor.submit(_call_in_child, function, arguments))
        except BrokenExecutor:
            self.close()
            raise WorkerError(_describe_exit(self._process.exitcode)) from None
        require_unchanged_paths()  # so that no cache stores a value computed from edited inputs
        return value

    def close(self) -> None:
        executor, self._executor = self._executor, None
        if executor:
            self._process.kill()
            executor.shutdown()

    def _start(self) -> ProcessPoolExecutor:
        self.clock.block_start_time = math.inf
        executor = ProcessPoolExecutor(1, _get_context(), _initialize_child, (self.clock,))
        executor.submit(int)  # starts the process
        # The executor has no public way to its process, whose exit code tells a kill from a crash.
        self._process: BaseProcess = next(iter(executor._processes.values()))
        self._executor = executor
        return executor

    def _wait_for[Value](self, future: Future[Value]) -> Value:
        while not wait([future], POLL_SECONDS).done:
            if self.on_poll:
                self.on_poll()
            if time.monotonic() - self.clock.block_start_time > self.time_limit:
                self.close()
                raise WorkerTimeoutError(f"stopped at the time limit of {self.time_limit:g} s")
        return future.result()


def call_in_parallel(calls: Sequence[Callable[[], object]], timeout: float) -> None:
    """Run `calls` for their side effects, on a process per core. Errors are ignored."""
    process_count = min(len(calls), os.process_cpu_count() or 1)
    clock = multiprocessing.RawValue(_Clock)  # not read: `timeout` bounds all the calls
    executor = ProcessPoolExecutor(process_count, _get_context(), _initialize_child, (clock,))
    try:
        with suppress(BrokenExecutor):
            wait([executor.submit(_call_in_child, call, ()) for call in calls], timeout)
    finally:
        executor.kill_workers()


def fork_workers() -> None:
    """Let workers inherit this process's imports. It must not have fitted a model."""
    global _start_method
    _start_method = "fork"


def exit_with_parent() -> None:
    """Exit this child of `multiprocessing` as soon as its parent has ended."""

    def wait_and_exit() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    threading.Thread(target=wait_and_exit, daemon=True).start()


@contextmanager
def enforce_time_limit() -> Iterator[None]:
    """In a worker process, hold the block to the time limit. Elsewhere, run it with no limit."""
    _clock.block_start_time = start_time = time.monotonic()
    try:
        yield
    finally:
        _clock.block_start_time = math.inf
        _clock.total_seconds += time.monotonic() - start_time


def _get_context() -> Any:
    # A fork would copy the locks that the threads of a Dask client hold.
    return multiprocessing.get_context("spawn" if "distributed" in sys.modules else _start_method)


def _initialize_child(clock: _Clock) -> None:
    global _clock
    _clock = clock
    reduce_garbage_collection()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent, which kills the child
    exit_with_parent()


def _call_in_child[Value](function: Callable[..., Value], arguments: tuple[Any, ...]) -> Value:
    try:
        return function(*arguments)
    except Exception as error:  # as text, because unpickling an exception imports its library
        raise WorkerError(_describe_exception(error)) from None


def _describe_exception(error: Exception) -> str:
    message = " ".join(str(error).split())
    if isinstance(error, MemoryError):
        return f"ran out of memory. {message}".strip()
    is_described = isinstance(error, InputError | WorkerError)
    return message if is_described else f"{type(error).__name__}: {message}"


def _describe_exit(exit_code: int | None) -> str:
    if exit_code == -9:
        return "the worker process received SIGKILL (exit code -9); probable cause: out of memory"
    return f"the worker process crashed with exit code {exit_code}"
