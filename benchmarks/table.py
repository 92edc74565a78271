"""Measurements as rows of a Markdown table."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import log_softmax
from sklearn.utils.class_weight import compute_sample_weight

from benchmarks.case import Case, Workload
from benchmarks.data import load_data
from benchmarks.targets import (
    MEMORY_RESOLUTION_MEGABYTES,
    find_fastest_peer,
    get_max_scaling_ratio,
    get_memory_limit,
    get_target_speedup,
)
from benchmarks.timing import SCRATCH, TWIN, Measurement
from scratchlab.study.config.registry import MODEL_REGISTRY

COMPARISON_COLUMNS = [
    *("Ours", "scikit-learn", "Ratio", "Target", "Other peers"),
    *("Peak MB, ours / peer", "Outputs"),
]
SCALING_COLUMNS = ["Time for a tenth", "Time for all", "Time ratio", "Memory ratio"]
HEADLINE_COLUMNS = ["Model", "Data", "Ours", "Speed-up over scikit-learn", "Over the fastest peer"]
OBJECTIVE_TOLERANCE = 1e-8  # the default `tol`, squared
ACCURACY_TOLERANCE = 0.02  # for trees, which break tied splits differently
MIN_ACCURACY_DIFFERENCE = 0.0005  # a smaller one is printed as zero


def format_heading(workload: Workload, include_peers: bool) -> str:
    columns = COMPARISON_COLUMNS if include_peers else ["Ours", "Peak MB"]
    columns = ["Model", "Data", *(SCALING_COLUMNS if workload == "ten times the rows" else columns)]
    return _format_columns(columns)


def format_row(case: Case, measurements: dict[str, Measurement]) -> str:
    peers = dict(measurements)
    scratch = peers.pop(SCRATCH)
    if case.workload == "ten times the rows":
        cells = _format_scaling(case, scratch, peers["subset"])
    elif peers:
        cells = _format_comparison(case, scratch, peers)
    else:
        cells = [_format_duration(scratch.seconds), f"{scratch.megabytes:.0f}"]
    return _format_cells([case.name, case.data, *cells])


def format_headlines(headlines: list[tuple[Case, dict[str, float]]]) -> str:
    """Return a table with a row for each case, given the seconds of each contender."""
    lines = [_format_columns(HEADLINE_COLUMNS)]
    for case, seconds in headlines:
        ratios = {name: seconds[name] / seconds[SCRATCH] for name in seconds if name != SCRATCH}
        fastest_peer = min(ratios, key=ratios.__getitem__)
        cells = [
            _format_duration(seconds[SCRATCH]),
            f"{ratios[TWIN]:.1f}x" if TWIN in ratios else "",
            f"{ratios[fastest_peer]:.1f}x ({fastest_peer})",
        ]
        lines.append(_format_cells([case.name, case.data, *cells]))
    return "\n".join(lines)


def _format_columns(columns: list[str]) -> str:
    return f"{_format_cells(columns)}\n{'|---' * len(columns)}|"


def _format_cells(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _format_comparison(
    case: Case, scratch: Measurement, peers: dict[str, Measurement]
) -> list[str]:
    twin_cells, peer_cells = ["", "", ""], []
    for name, peer in peers.items():
        ratio, target = peer.seconds / scratch.seconds, get_target_speedup(case, name, peer)
        duration, speedup = _format_duration(peer.seconds), f"{ratio:.3g}x"
        if name == TWIN:
            twin_cells = [duration, _mark_miss(speedup, ratio >= target), f"{target:g}x"]
            continue
        peer_cells.append(_mark_miss(f"{name} {speedup}", ratio >= target))
        accuracy, own_accuracy = (_compute_accuracy(case, m.output[0]) for m in (peer, scratch))
        if abs(accuracy - own_accuracy) >= MIN_ACCURACY_DIFFERENCE:
            peer_cells[-1] += f" (accuracy {accuracy:.3f}, ours {own_accuracy:.3f})"
    peer_megabytes, max_megabytes = get_memory_limit(case, peers)
    memory = f"{scratch.megabytes:.0f} / {peer_megabytes:.0f}"
    reference = peers.get(TWIN) or peers[find_fastest_peer(peers)]
    outputs = _compare_outputs(case, scratch.output[0], reference.output[0])
    if TWIN in peers:
        outputs += _compare_objectives(case, scratch.output[1], reference.output[1])
    return [
        _format_duration(scratch.seconds),
        *twin_cells,
        ", ".join(peer_cells),
        # The twin's sweep runs in other processes.
        "" if case.grid else _mark_miss(memory, not scratch.megabytes > max_megabytes),
        f"{outputs}; {case.note}" if case.note else outputs,
    ]


def _format_scaling(case: Case, full: Measurement, subset: Measurement) -> list[str]:
    memory_ratio = full.megabytes / max(subset.megabytes, MEMORY_RESOLUTION_MEGABYTES)
    ratios, max_ratio = (full.seconds / subset.seconds, memory_ratio), get_max_scaling_ratio(case)
    cells = [_mark_miss(f"{ratio:.1f}x", not ratio > max_ratio) for ratio in ratios]
    return [_format_duration(subset.seconds), _format_duration(full.seconds), *cells]


def _compute_accuracy(case: Case, predictions: Any) -> float:
    return float(np.mean(predictions == load_data(case.data)[3][: len(predictions)]))


def _compare_outputs(case: Case, actual: Any, expected: Any) -> str:
    if actual.shape != expected.shape:
        return _mark_miss(f"shapes {actual.shape} and {expected.shape}", False)
    if sparse.issparse(actual) or actual.ndim == 2 or case.workload == "sweep":
        difference = float(abs(actual - expected).max())
        tolerance = ACCURACY_TOLERANCE if case.grid else 1e-12
        return _mark_miss(f"within {difference:.1g}", difference <= tolerance)
    if np.array_equal(actual, expected):
        return "same"
    accuracy_gain = _compute_accuracy(case, actual) - _compute_accuracy(case, expected)
    return _mark_miss(
        f"{np.mean(actual == expected):.2%} same, accuracy {accuracy_gain:+.3f}",
        MODEL_REGISTRY[case.model].twin_is_approximate or accuracy_gain >= -ACCURACY_TOLERANCE,
    )


def _compare_objectives(case: Case, *models: Any) -> str:
    if case.model not in ("logistic", "svm") or case.workload != "fit + predict":
        return ""
    actual, expected = (_compute_objective(model, *load_data(case.data)[:2]) for model in models)
    is_met = actual <= expected * (1 + OBJECTIVE_TOLERANCE)
    return "; " + _mark_miss(f"objective {actual / expected - 1:+.0e}", is_met)


def _compute_objective(model: Any, X: Any, y: Any) -> float:
    """Return the summed loss plus the penalty on the weights, in float64."""
    weights = model.coef_.astype(np.float64)
    scores = X @ weights.T + model.intercept_
    if len(weights) == 1:
        scores = np.hstack([0 * scores, scores])
    is_label = y[:, None] == model.classes_
    if hasattr(model, "predict_proba"):
        losses = -log_softmax(scores, axis=1)[is_label]
    else:
        slack = np.maximum(1 - np.where(is_label, scores, -scores), 0)[:, -len(weights) :]
        losses = (slack if model.loss == "hinge" else slack**2).sum(axis=1)
    alpha = model.alpha if model.C == "deprecated" else 1 / model.C
    return losses @ compute_sample_weight(model.class_weight, y) + alpha * (weights**2).sum() / 2


def _format_duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.1 else f"{seconds * 1000:.3g} ms"


def _mark_miss(text: str, is_met: bool) -> str:
    return text if is_met else f"**{text} (missed)**"
