"""The limits on time and memory that a row of the benchmark has to meet."""

from benchmarks.case import Case
from benchmarks.timing import TWIN, Measurement

MIN_SLOW_PEER_SECONDS = 0.1  # a faster peer mostly validates its input, and only has to be matched
DEFAULT_SPEEDUP = 2
TWIN_SPEEDUPS = {"random_forest": 5, "adaboost": 10}
ENSEMBLES = ("random_forest", "adaboost", "gradient_boosting")
MEMORY_RESOLUTION_MEGABYTES = 2  # a smaller difference depends on the allocator's state


def get_target_speedup(case: Case, peer: str, measurement: Measurement) -> float:
    is_slow = measurement.seconds > MIN_SLOW_PEER_SECONDS
    if peer == TWIN:
        return case.target or (TWIN_SPEEDUPS.get(case.model, DEFAULT_SPEEDUP) if is_slow else 1)
    return min(case.target or DEFAULT_SPEEDUP, DEFAULT_SPEEDUP if is_slow else 1)


def get_memory_limit(case: Case, peers: dict[str, Measurement]) -> tuple[float, float]:
    """Return the peak megabytes of the reference peer, and the limit on ours."""
    fastest = peers[find_fastest_peer(peers)]
    if case.model in (*ENSEMBLES, "kernel_svm"):
        return fastest.megabytes, max(1.5 * fastest.megabytes, 100)
    megabytes = peers.get(TWIN, fastest).megabytes
    return megabytes, megabytes + MEMORY_RESOLUTION_MEGABYTES


def get_max_scaling_ratio(case: Case) -> float:
    """Return the factor by which time and memory may grow with ten times the rows."""
    return 13 if case.model in ENSEMBLES else 12


def find_fastest_peer(peers: dict[str, Measurement]) -> str:
    return min(peers, key=lambda name: peers[name].seconds)
