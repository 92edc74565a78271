"""Progress bars with the time left, for the stages that can take long."""

import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

from tqdm import tqdm

from scratchlab.study.execution.worker import Worker

DELAY_SECONDS = 2  # a stage that ends sooner shows no bar
TERMINAL_INTERVAL_SECONDS, LOG_INTERVAL_SECONDS = 0.5, 30

tqdm.set_lock(threading.RLock())  # its default is a semaphore, which a killed process leaks


def show_progress(items: Iterable[Any] | None, name: str, unit: str, **options: Any) -> tqdm:
    """Return a bar over `items`, on standard error. `options` go to `tqdm`."""
    interval = TERMINAL_INTERVAL_SECONDS if sys.stderr.isatty() else LOG_INTERVAL_SECONDS
    defaults = {"delay": DELAY_SECONDS, "mininterval": interval, "miniters": 0, "leave": False}
    return tqdm(items, name, unit=unit, smoothing=0, **defaults | options)


@contextmanager
def open_worker(name: str, time_limit: float) -> Iterator[Worker]:
    """Yield a stage's worker. After a long stage, print how its time was spent."""
    start_time = time.monotonic()
    with closing(Worker(time_limit)) as worker:
        yield worker
    if (seconds := time.monotonic() - start_time) > DELAY_SECONDS:
        fit_seconds = worker.clock.total_seconds
        text = f"{name} took {seconds:.1f} s: {fit_seconds:.1f} s in fits and predictions"
        print(text, file=sys.stderr)


def track_worker[Item](
    worker: Worker, items: Sequence[Item], name: str, unit: str
) -> Iterator[Item]:
    """Yield `items` under a bar whose estimate is also updated during each call of `worker`."""
    with show_progress(None, name, unit, total=len(items)) as progress:
        worker.on_poll = partial(progress.update, 0)
        for item in items:
            yield item
            progress.update()


def print_line(text: str) -> None:
    """Print on standard output, in place of a terminal's bar, which its next update redraws."""
    if sys.stderr.isatty():
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)
    print(text, flush=True)
