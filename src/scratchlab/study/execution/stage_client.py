"""Running a stage in the stage server, which imports the libraries once per `dvc repro`.

The server is in `runner/stage_server.py`. It needs `fork`, which is safe with these libraries only
on Linux. Wherever there is no server, a stage runs in its own process, with the same result.
"""

import hashlib
import json
import os
import signal
import socket
import struct
import sys
from contextlib import suppress
lazy import subprocess

from scratchlab.runtime.import_graph import PACKAGE_DIRECTORY
from scratchlab.study.execution.parent_watch import STAGE_VARIABLE, find_lineage, is_started_by_dvc

# These are `always_changed` in dvc.yaml. They start no server, because they often have no work.
ALWAYS_RUN_STAGES = ("check", "publish", "finish")
MAX_MESSAGE_SIZE = 4096
ACCEPTED = b"accepted"


def exit_through_server(stage: str, *names: str, start_server: bool = True) -> None:
    """Run the stage in the server, and exit with its status. Return if no server accepts it."""
    if sys.platform != "linux" or not is_started_by_dvc():
        return
    address = _compute_address()
    if start_server:
        _start_server(address)
    with _create_socket() as connection:
        try:
            connection.connect(address)
            if not is_same_user(connection):
                return
            socket.send_fds(connection, [json.dumps([stage, *names]).encode()], [1, 2])
            if connection.recv(MAX_MESSAGE_SIZE) != ACCEPTED:
                return
        except OSError:
            return
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the stage, which then exits
        exit_code = int(connection.recv(MAX_MESSAGE_SIZE) or -signal.SIGKILL)
    if exit_code < 0:
        sys.exit(f"Error: the stage's process received {signal.Signals(-exit_code).name}.")
    sys.exit(exit_code)


def is_same_user(connection: socket.socket) -> bool:
    """An abstract socket has no file permissions, so each end checks the other's user id."""
    layout = struct.Struct("iII")  # process id, user id, group id
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, layout.size)
    return layout.unpack(credentials)[1] == os.geteuid()


def hash_source_states() -> str:
    """Hash the modification times of the package, so that no stage runs outdated modules."""
    states = sorted((str(p), p.stat().st_mtime_ns) for p in PACKAGE_DIRECTORY.rglob("*.py"))
    return hashlib.sha256(repr(states).encode()).hexdigest()


def _start_server(address: str) -> None:
    """The socket listens before the server starts, so that a request waits for its imports."""
    with _create_socket() as listener, suppress(OSError):  # a running server has the address
        listener.bind(address)
        listener.listen()
        arguments = str(listener.fileno()), str(find_lineage()[-1].pid), hash_source_states()
        subprocess.Popen(
            [sys.executable, "-m", "scratchlab.runner.stage_server", *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            env=_get_shared_environment() | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )


def _create_socket() -> socket.socket:
    return socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)


def _get_shared_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name != STAGE_VARIABLE}


def _compute_address() -> str:
    """Return an abstract address, which leaves no file, from all that a stage would inherit."""
    dvc, environment = find_lineage()[-1], sorted(_get_shared_environment().items())
    key = dvc.pid, dvc.create_time(), sys.path, environment, hash_source_states()
    return f"\0scratchlab-{hashlib.sha256(repr(key).encode()).hexdigest()}"
