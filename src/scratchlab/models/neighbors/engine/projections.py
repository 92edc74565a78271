"""Selection of the directions that sketches project on. It affects the speed, never the result."""

from collections.abc import Iterator

import numpy as np
from scipy import linalg
from scipy.spatial.distance import cdist

from scratchlab.models.neighbors.distances import METRICS
from scratchlab.models.neighbors.engine.compilation import Array
from scratchlab.models.neighbors.engine.dense_rows import create_task, search_all_rows
from scratchlab.models.neighbors.engine.heap import create_heaps

SKETCH_WIDTHS = (8, 16, 24, 32, 48, 64, 96, 128)

# Directions (features, width), and the fraction of the sample that their bound does not exclude.
type Proposals = Iterator[tuple[Array, float]]


def select_directions(
    sample: Array, trials: Array, p: float, k: int, X: Array, query_count: int
) -> Array | None:
    """Return the directions that need the fewest multiplications per query, or None for whole rows.

    `sample` and `trials` are centered samples of X and of the queries.
    """
    row_count, feature_count = X.shape
    widths = [width for width in SKETCH_WIDTHS if width <= min(feature_count / 2, len(sample) / 4)]
    if not widths or 8 * k > len(sample):
        return None
    # The k-th best distance shrinks as more rows are visited, so the candidate fraction falls.
    visited_counts = np.linspace(row_count / 64, row_count, 64)
    exponents = np.log(np.maximum(visited_counts / k, 1)) / np.log(len(sample) / k)
    work_per_distance = 1500 + feature_count * (4 if X.dtype == np.uint8 else 16)
    if p == 1:  # an absolute difference takes twice as long as a multiplication
        work_per_distance //= 2

    min_work, best_directions = float(feature_count), None
    generate_proposals = _propose_column_groups if p == 1 else _propose_components
    for directions, candidate_fraction in generate_proposals(sample, trials, k, widths):
        work_per_bound = directions.shape[1] * (1 + 2 * feature_count / query_count)
        work = work_per_bound + np.mean(candidate_fraction**exponents) * work_per_distance
        if work < min_work:
            min_work, best_directions = work, directions
    return best_directions


def _propose_components(sample: Array, trials: Array, k: int, widths: list[int]) -> Proposals:
    squares, trial_squares = (np.einsum("ij,ij->i", rows, rows) for rows in (sample, trials))
    products = trials @ sample.T
    cosines = products / (np.outer(trial_squares**0.5, squares**0.5) + 1e-30)
    # Isotropic rows in d dimensions have a mean squared cosine of 1 / d.
    if np.mean(cosines**2) < 0.5 / widths[-1]:
        return
    offsets = (trial_squares[:, None] + squares) / 2
    thresholds = np.partition(offsets - products, k, axis=1)[:, k, None]
    components = _compute_principal_components(sample, widths[-1])
    projections = trials @ components, sample @ components
    for width in widths:
        a, b = (rows[:, : width - 1] for rows in projections)
        residual_a = np.sqrt(np.maximum(trial_squares - np.einsum("ij,ij->i", a, a), 0))
        residual_b = np.sqrt(np.maximum(squares - np.einsum("ij,ij->i", b, b), 0))
        directions = components[:, :width].copy()
        directions[:, -1] = 0
        bounds = offsets - a @ b.T - np.outer(residual_a, residual_b)
        yield directions, np.mean(bounds <= thresholds)


def _compute_principal_components(sample: Array, count: int) -> Array:
    """Return orthonormal approximations of the first `count` components, by subspace iteration."""
    basis = sample[:: len(sample) // count][:count].T
    for _ in range(2):
        basis64 = linalg.qr((sample.T @ (sample @ basis)).astype(np.float64), mode="economic")[0]
        basis = basis64.astype(np.float32)
    coordinates = (sample @ basis).astype(np.float64)
    rotation = linalg.eigh(coordinates.T @ coordinates, driver="evd")[1][:, ::-1]
    return (basis64 @ rotation).astype(np.float32)


def _propose_column_groups(sample: Array, trials: Array, k: int, widths: list[int]) -> Proposals:
    """Cluster the columns by k-means on their correlations. Each column is in one group, with the
    sign of its correlation."""
    rows, feature_count = sample[:: 1 + len(sample) // 256], sample.shape[1]
    width = max(width for width in widths if width <= max(feature_count // 8, widths[0]))
    norm_sums = np.sqrt(np.einsum("ij,ij->j", rows, rows)).cumsum()
    centers = rows[:, norm_sums.searchsorted(norm_sums[-1] * np.arange(width) / width)]
    for _ in range(3):
        similarity = rows.T @ (centers / (np.linalg.norm(centers, axis=0) + np.float32(1e-20)))
        assignment = np.arange(feature_count), np.abs(similarity).argmax(axis=1)
        groups = np.zeros_like(similarity)
        groups[assignment] = np.sign(similarity[assignment])
        centers = rows @ groups
    distances, indices = create_heaps(len(trials), k + 1)
    search_all_rows(create_task(sample, trials, METRICS["manhattan"], distances, indices))
    yield groups, np.mean(cdist(trials @ groups, sample @ groups, "cityblock") <= distances[:, :1])
