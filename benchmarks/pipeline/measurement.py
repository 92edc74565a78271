"""The time, memory and disk use of a command."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

import psutil

MEMORY_INTERVAL_SECONDS = 0.5


@dataclass
class CommandRun:
    seconds: float
    output: str
    is_finished: bool  # or else it was stopped at its timeout
    peak_bytes: int


def run_command(
    *command: str | Path, timeout: float = float("inf"), measures_memory: bool = False, **env: str
) -> CommandRun:
    """Run `command` with this environment's programs and the variables `env`."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    start_time, peak_bytes = time.perf_counter(), 0
    with TemporaryFile("w+") as log:
        process = subprocess.Popen(
            command, stdout=log, stderr=log, env=os.environ | env | {"PATH": path}, process_group=0
        )
        exit_code, sample_time = None, start_time
        try:
            while exit_code is None and time.perf_counter() - start_time < timeout:
                time.sleep(0.01)
                if measures_memory and time.perf_counter() > sample_time:
                    peak_bytes = max(peak_bytes, _measure_group_memory(process.pid))
                    sample_time += MEMORY_INTERVAL_SECONDS
                exit_code = process.poll()
            seconds = time.perf_counter() - start_time
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        log.seek(0)
        output = log.read()
    if exit_code:
        raise RuntimeError(f"{command} exited with code {exit_code}:\n{output[-3000:]}")
    return CommandRun(seconds, output, exit_code == 0, peak_bytes)


def measure_disk_use(*directories: str) -> int:
    """Return the allocated bytes. As for `du`, hard links to one file count once."""
    statuses = (path.lstat() for name in directories for path in Path(name).rglob("*"))
    return sum({status.st_ino: status.st_blocks * 512 for status in statuses}.values())


def _measure_group_memory(group_id: int) -> int:
    """Return the proportional set size, in which a page that processes share counts once."""
    total_bytes = 0
    for process in psutil.process_iter():
        with suppress(psutil.Error, ProcessLookupError):
            if os.getpgid(process.pid) == group_id:
                memory = process.memory_full_info()
                total_bytes += getattr(memory, "pss", memory.rss)
    return total_bytes
