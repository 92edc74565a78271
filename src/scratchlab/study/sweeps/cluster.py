"""Running a sweep's tasks on a Dask cluster.

The data travels in a worker plugin. The scheduler keeps it and sends it once to each worker, also
to one that joins later, so no worker ever holds the only copy. Dask cannot stop a running task, so
each of a worker's threads fits in a child process, as a local sweep does.
"""

import asyncio
import multiprocessing
import os
import shutil
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from distributed import (
    Client,
    Future,
    KilledWorker,
    Reschedule,
    SchedulerPlugin,
    Security,
    WorkerPlugin,
    get_worker,
    rpc,
)
from distributed.client import FutureCancelledError

from scratchlab.errors import InputError
from scratchlab.study.execution.fingerprints import LIBRARIES
from scratchlab.study.execution.worker import Worker
from scratchlab.study.sweeps.tasks import FoldScore, Task
from scratchlab.study.sweeps.worker_tasks import deserialize_scorer, run_task

CONNECT_TIMEOUT_SECONDS = 5
IDLE_TIMEOUT_SECONDS = 30  # without a worker or a response: enough to restart a killed worker
RETRY_COUNT = 2
MAX_DATA_BYTES = 2 * 10**9  # the data is one message, and the scheduler and every thread keep it
LOCAL_CORES_ADVICE = "set `cluster: null` to use this machine's cores."
SAME_CODE_ADVICE = (
    "install the same scratchlab on every machine, with the same versions of "
    f"{', '.join(LIBRARIES)} and of the packages that your own classes import."
)


def run_tasks_on_cluster(
    address: str,
    scorer: bytes,
    tasks: Sequence[Task],
    hash_code: Callable[[], str],
    time_limit: float,
    study_files: dict[Path, bytes],
) -> Iterator[tuple[Task, list[FoldScore]]]:
    """Yield each task with its scores, in order of completion.

    `study_files` holds the source of the user's own classes, which the workers cannot read.
    """
    if len(scorer) > MAX_DATA_BYTES:
        raise InputError(
            f"the training rows take {len(scorer):,} bytes, and a cluster can be sent "
            f"{MAX_DATA_BYTES:,}: set `train_rows`, or {LOCAL_CORES_ADVICE}"
        )
    name, client = f"scratchlab-{uuid.uuid4().hex}", _connect_client(address)
    try:
        _register_plugins(client, ScoringPlugin(name, scorer, hash_code, time_limit, study_files))
        completed: SimpleQueue[Future] = SimpleQueue()
        task_by_future = {}
        for index, task in enumerate(tasks):
            # In order, so that a worker's next task usually needs the features it already has.
            future = client.submit(
                _score_task, name, *task, key=(name, index), priority=-index, retries=RETRY_COUNT
            )
            future.add_done_callback(completed.put)
            task_by_future[future] = task
        for _ in tasks:
            future = _wait_for_future(client, completed, address)
            if isinstance(outcome := future.result(), InputError):
                raise outcome
            yield task_by_future[future], outcome
    except KilledWorker:
        raise InputError(f"workers of the Dask cluster at {address} died repeatedly.") from None
    except OSError, FutureCancelledError:
        raise InputError(f"lost the connection to the Dask cluster at {address}.") from None
    finally:
        with suppress(TimeoutError):  # a frozen scheduler does not acknowledge the close
            client.close(timeout=CONNECT_TIMEOUT_SECONDS)


def _connect_client(address: str) -> Client:
    try:
        # Dask's own timeout excludes the handshake, so a port of another service would hang it.
        asyncio.run(asyncio.wait_for(_check_server_type(address), CONNECT_TIMEOUT_SECONDS))
        return Client(address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except Exception as error:
        raise InputError(
            f"cannot reach a Dask scheduler at {address} ({str(error) or 'no response'}): "
            f"start `dask scheduler` there, or {LOCAL_CORES_ADVICE}"
        ) from None


async def _check_server_type(address: str) -> None:
    async with rpc(address, connection_args=Security().get_connection_args("client")) as server:
        if (server_type := (await server.identity())["type"]) != "Scheduler":
            raise ConnectionError(f"that is a {server_type}")


def _register_plugins(client: Client, plugin: ScoringPlugin) -> None:
    try:
        client.register_plugin(CleanupPlugin(plugin.name, client.id))
        client.register_plugin(plugin)
    except OSError:  # a worker died while it was receiving
        client.register_plugin(plugin)
    except Exception as error:  # Dask passes a worker's ImportError on as a plain Exception
        message = f"the Dask cluster cannot load the sweep: {error}; {SAME_CODE_ADVICE}"
        raise InputError(message) from None


def _wait_for_future(client: Client, completed: SimpleQueue[Future], address: str) -> Future:
    last_worker_time = time.monotonic()
    while time.monotonic() - last_worker_time < IDLE_TIMEOUT_SECONDS:
        try:
            return completed.get(timeout=1)
        except Empty:
            if client.status != "running":
                raise ConnectionError from None
            if client.nthreads(callback_timeout=IDLE_TIMEOUT_SECONDS):
                last_worker_time = time.monotonic()
    raise InputError(
        f"the Dask cluster at {address} has had no worker for {IDLE_TIMEOUT_SECONDS} s: "
        f"start one with `dask worker {address}`."
    )


def _score_task(name: str, fold: int, point_indices: list[int]) -> list[FoldScore] | InputError:
    plugin: Any = get_worker().plugins[name]
    return plugin.score_task(Task(fold, point_indices))


class ScoringPlugin(WorkerPlugin):
    """One sweep on one Dask worker: its data, and a child process for each thread."""

    def __init__(
        self,
        name: str,
        scorer: bytes,
        hash_code: Callable[[], str],
        time_limit: float,
        study_files: dict[Path, bytes],
    ) -> None:
        self.name, self.scorer, self.time_limit = name, scorer, time_limit
        self.hash_code, self.expected_code_hash = hash_code, hash_code()
        self.study_files = study_files
        self.child_by_thread: dict[int, Worker] = {}
        self.is_closed = False

    def setup(self, worker: Any) -> None:
        # A nanny makes its worker a daemon, which may have no children. Ours exit with it anyway.
        multiprocessing.current_process().daemon = False
        self.directory = Path(worker.local_directory, self.name).absolute()
        self.directory.mkdir(exist_ok=True)
        for path, content in self.study_files.items():
            (self.directory / path).parent.mkdir(parents=True, exist_ok=True)
            (self.directory / path).write_bytes(content)

    def teardown(self, worker: Any) -> None:
        self.is_closed = True
        for child in list(self.child_by_thread.values()):
            child.close()
        shutil.rmtree(self.directory, ignore_errors=True)

    def score_task(self, task: Task) -> list[FoldScore] | InputError:
        """An error that ends the sweep is returned, because Dask would retry a raised one."""
        if self.is_closed:
            raise Reschedule
        child = self.child_by_thread.setdefault(threading.get_ident(), Worker(self.time_limit))
        try:
            return run_task(child, partial(self._initialize_child, child), task, RETRY_COUNT)
        except InputError as error:
            return error
        finally:
            if self.is_closed:  # while this thread was starting its child
                child.close()

    def _initialize_child(self, child: Worker) -> None:
        if self.is_closed:
            raise Reschedule
        child.call(os.chdir, self.directory)
        # Computed by the child: it runs what is installed now, and this process may be older.
        if child.call(self.hash_code) != self.expected_code_hash:
            raise InputError(
                f"the Dask worker {get_worker().address} has other code than this study, "
                f"so its scores could differ: {SAME_CODE_ADVICE}"
            )
        child.call(deserialize_scorer, self.scorer)


class CleanupPlugin(SchedulerPlugin):
    """Drops a sweep's data and stops its fits when its client disconnects, even by `kill -9`."""

    def __init__(self, name: str, client: str) -> None:
        self.name, self.client = name, client

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self.client:
            scheduler.remove_plugin(self.name)
            if self.name in scheduler.worker_plugins:
                scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, self.name)
