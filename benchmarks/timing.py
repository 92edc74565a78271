"""Interleaved measurement of time and peak memory. The intelex worker runs it under Python 3.14."""

import ctypes
import gc
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

SCRATCH, TWIN = "scratchlab", "scikit-learn"
MAX_ROUND_COUNT = 7
MIN_SAMPLE_SECONDS = 0.03  # a faster call is repeated within one sample
# A peer's first call counts as a sample if it is longer than this, since warm-up is then noise.
COLD_SAMPLE_SECONDS = 1


class Sample(NamedTuple):
    seconds: float  # per call
    megabytes: float  # the peak growth of the process


# Takes a number of calls, and returns the last call's output and the sample.
type Sampler = Callable[[int], tuple[Any, Sample]]


@dataclass
class Measurement:
    output: Any
    samples: list[Sample]

    @property
    def seconds(self) -> float:
        return median(sample.seconds for sample in self.samples)

    @property
    def megabytes(self) -> float:
        return median(sample.megabytes for sample in self.samples)


def measure_interleaved(
    samplers: dict[str, Sampler], max_round_count: int = MAX_ROUND_COUNT
) -> dict[str, Measurement]:
    """Warm up each sampler, then run them in rounds, so that a load spike affects all of them."""
    measurements, latest_seconds = {}, {}
    for name, sampler in samplers.items():
        output, sample = sampler(1)
        is_counted = name != SCRATCH and sample.seconds > COLD_SAMPLE_SECONDS
        measurements[name] = Measurement(output, [sample] if is_counted else [])
        latest_seconds[name] = sample.seconds
    for _ in range(max_round_count):
        for name, sampler in samplers.items():
            samples, seconds = measurements[name].samples, latest_seconds[name]
            if len(samples) < min(max_round_count, _get_round_count(seconds)):
                samples.append(sampler(max(1, int(MIN_SAMPLE_SECONDS / seconds)))[1])
                latest_seconds[name] = samples[-1].seconds
    return measurements


def _get_round_count(seconds: float) -> int:
    return 1 if seconds > 4 else 3 if seconds > 0.3 else MAX_ROUND_COUNT


def take_sample(function: Callable[[], Any], call_count: int) -> tuple[Any, Sample]:
    gc.collect(1)
    with suppress(OSError, AttributeError):  # Linux only: return freed memory, and reset the peak
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
    initial_megabytes = _read_peak_megabytes()
    start = time.perf_counter()
    for _ in range(call_count):
        output = function()
    seconds = (time.perf_counter() - start) / call_count
    sample = Sample(seconds, _read_peak_megabytes() - initial_megabytes)
    _wait_for_idle_threads()
    return output, sample


def _wait_for_idle_threads() -> None:
    """BLAS and OpenMP threads spin after a call, on cores that the next sample needs."""
    for _ in range(100):
        start = time.process_time()
        time.sleep(0.005)
        if time.process_time() - start < 0.001:
            return


def _read_peak_megabytes() -> float:
    with suppress(OSError):
        return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024
    return float("nan")
