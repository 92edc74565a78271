"""The stage server: it imports every library once, and forks a process for each stage.

It never runs a stage itself, so stages still share nothing but files. It ends with the DVC process
for which `study/execution/stage_client.py` started it.
"""

import gc
import json
import multiprocessing
import os
import signal
import socket
import sys
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import wait

lazy from numba.core.registry import cpu_target

from scratchlab.runner.stage_execution import STAGE_FUNCTIONS, execute_stage
from scratchlab.study.config.registry import MODEL_REGISTRY
from scratchlab.study.execution import stage_client, worker
from scratchlab.study.execution.fingerprints import find_reachable_modules, get_library_versions
from scratchlab.study.execution.garbage_collection import reduce_garbage_collection
from scratchlab.study.execution.parent_watch import exit_with_process
from scratchlab.tracking.store import configure_client

IDLE_TIMEOUT_SECONDS = 60  # DVC's Python API can run in a process that lives much longer
# Lazy imports that nearly every study needs.
LIBRARY_MODULES = ("pyarrow.parquet", "mlflow.store.tracking.sqlalchemy_store")
CLUSTER_MODULE = "scratchlab.study.sweeps.cluster"  # it imports Dask, which is optional


def serve_stages(listener: socket.socket, dvc_pid: int, source_hash: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # end at once, also in the middle of an import
    exit_with_process(dvc_pid)
    _import_modules()
    if stage_client.hash_source_states() != source_hash:
        return
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # from here on, the running stage handles it
    while wait([listener], IDLE_TIMEOUT_SECONDS):
        with listener.accept()[0] as connection, suppress(OSError):
            if stage_client.is_same_user(connection):
                _serve_request(connection, listener)


def _import_modules() -> None:
    gc.disable()
    configure_client()
    stage_modules = [name.partition(":")[0] for name in STAGE_FUNCTIONS.values()]
    twin_modules = [entry.twin.partition(":")[0] for entry in MODEL_REGISTRY.values()]
    for name in (*find_reachable_modules(stage_modules), *twin_modules, *LIBRARY_MODULES):
        if name != CLUSTER_MODULE:
            import_module(name)
    cpu_target.target_context.refresh()  # Numba's own imports, before its first compiled call
    get_library_versions()
    gc.freeze()  # so that no collection in a stage scans, and thereby copies, these objects
    gc.enable()


def _serve_request(connection: socket.socket, listener: socket.socket) -> None:
    message, streams, *_ = socket.recv_fds(connection, stage_client.MAX_MESSAGE_SIZE, 2)
    connection.send(stage_client.ACCEPTED)
    arguments = json.loads(message), streams, [connection, listener]
    process = multiprocessing.get_context("fork").Process(target=_run_in_child, args=arguments)
    process.start()
    for stream in streams:
        os.close(stream)
    if connection in wait([connection, process.sentinel]):  # the client has been killed
        process.kill()
    process.join()
    connection.send(str(process.exitcode).encode())


def _run_in_child(address: list[str], streams: list[int], sockets: list[socket.socket]) -> None:
    for inherited_socket in sockets:
        inherited_socket.close()
    for descriptor, stream in enumerate(streams, start=1):
        os.dup2(stream, descriptor)
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    signal.signal(signal.SIGINT, signal.default_int_handler)
    reduce_garbage_collection()
    worker.exit_with_parent()
    worker.fork_workers()
    execute_stage(*address)


if __name__ == "__main__":
    serve_stages(socket.socket(fileno=int(sys.argv[1])), int(sys.argv[2]), sys.argv[3])
