"""The distance formulas compared with SciPy's."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from scratchlab.models.neighbors.distances import (
    COSINE,
    add_term,
    compute_reduced_distance,
    convert_reduced_distances,
    get_metric,
)
from scratchlab.models.validation import as_readonly_array


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in ("euclidean", "cityblock", "chebyshev", "cosine", "hamming")),
        *(("minkowski", {"p": p}) for p in (0.5, 1.5, 3)),
    ],
)
def test_whole_row_and_incremental_formulas_match_scipy(name, options):
    a, b = as_readonly_array(np.random.default_rng(0).integers(-3, 4, (2, 25)) / 2)
    metric = get_metric(name, **options)
    distances = np.array([compute_reduced_distance(a, b, metric, 0.0)])
    if metric.kind != COSINE:
        total = 0.0
        for difference in a - b:
            total = add_term(total, difference, metric)
        assert total == pytest.approx(distances[0])
    convert_reduced_distances(distances, metric, len(a))
    assert distances == pytest.approx(cdist([a], [b], name, **options)[0])
