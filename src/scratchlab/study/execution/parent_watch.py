"""Ending a stage when DVC ends, so that it cannot overwrite the results of the next run."""

import os
import threading
import time
from contextlib import suppress
from functools import cache
from itertools import pairwise

import psutil

POLL_SECONDS = 0.1
STAGE_VARIABLE = "DVC_STAGE"  # DVC sets it for each command


def is_started_by_dvc() -> bool:
    return STAGE_VARIABLE in os.environ


def exit_with_dvc() -> None:
    """Exit this process as soon as the DVC process that started it has ended."""
    if is_started_by_dvc():
        threading.Thread(target=_wait_and_exit, daemon=True).start()


def exit_with_process(pid: int) -> None:
    """Exit this process as soon as the process `pid`, which need not be an ancestor, has ended."""

    def wait_and_exit() -> None:
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(POLL_SECONDS)
        os._exit(0)

    threading.Thread(target=wait_and_exit, daemon=True).start()


@cache
def find_lineage() -> list[psutil.Process]:
    """Return this process and its ancestors, of which the last is DVC."""
    lineage = [psutil.Process(), psutil.Process(os.getppid())]
    # DVC runs `SHELL -c COMMAND`, and some shells stay alive as the command's parent.
    if any(word.startswith("python -m stages.") for word in lineage[-1].cmdline()):
        lineage.append(psutil.Process(lineage[-1].ppid()))
    return lineage


def _wait_and_exit() -> None:
    with suppress(psutil.Error):
        lineage = find_lineage()
        # DVC shares its process group with a stage. A process that adopted an orphan does not.
        is_orphan = os.name == "posix" and os.getpgid(lineage[-1].pid) != os.getpgid(0)
        while not is_orphan:
            time.sleep(POLL_SECONDS)
            is_orphan = any(
                child.ppid() != parent.pid or not parent.is_running()
                for child, parent in pairwise(lineage)
            )
    os._exit(1)
