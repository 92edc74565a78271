"""`kill -9` and Ctrl-C at seeded times. SCRATCHLAB_KILLS=10 tries ten studies, at every point."""

import os
import random
import signal
import time

import pytest

from tests.pipeline.harness import TIMEOUT_SECONDS, wait_until

pytestmark = pytest.mark.slow

# In the pipeline's order: a stage, a file to wait for in it, and the longest delay in seconds.
ALL_POINTS = [
    ("check", "", 1.5),
    ("download", "", 0.3),
    ("prepare", "", 1.2),
    ("train", "", 2.5),
    ("sweep", "", 2.5),
    ("examples", "", 1.5),
    ("select", "", 2.0),
    ("publish", ".scratchlab/new-mlflow.db", 1.0),
    ("publish", "mlartifacts", 1.0),
    ("report", "", 3.0),
    ("finish", "", 2.0),
]
STUDY_COUNT = int(os.environ.get("SCRATCHLAB_KILLS", 1))
POINTS = [
    point for point in ALL_POINTS if STUDY_COUNT > 1 or point[0] in ("train", "publish", "report")
]


def interrupt_repro(study, stage, path, delay, signal_number):
    with study.start_repro() as (dvc, read_output):

        def has_reached_the_point():
            has_started = f"Running stage '{stage}" in read_output()
            return (has_started and (study / path).exists()) or dvc.poll() == 0

        wait_until(has_reached_the_point, dvc)
        time.sleep(delay)
        if dvc.poll() is None:
            os.killpg(dvc.pid, signal_number)
        dvc.wait(TIMEOUT_SECONDS)
    # The documented remedy for a kill at the instant when DVC rewrites this file.
    if (study / "dvc.lock").exists() and not (study / "dvc.lock").read_text():
        (study / "dvc.lock").unlink()


@pytest.mark.parametrize("seed", range(STUDY_COUNT))
def test_an_interrupted_study_ends_with_the_same_bytes(seed, new_study, assert_recovery):
    new_study.environment["OMP_NUM_THREADS"] = "1"  # the thread count must not change a result
    generator = random.Random(seed)
    for index, (stage, path, max_delay) in enumerate(POINTS):
        signal_number = signal.SIGINT if (seed + index) % 3 == 0 else signal.SIGKILL
        interrupt_repro(new_study, stage, path, generator.uniform(0, max_delay), signal_number)
    assert_recovery(new_study)
