"""The compiled ranking of long columns against `np.unique`."""

import numpy as np
from numpy.testing import assert_array_equal

from scratchlab.models.tree.engine.depth_first.ranks import MIN_COMPILED_SIZE, rank_columns


def test_ranks_match_numpy_unique():
    rng = np.random.default_rng(0)
    normal = rng.normal(size=MIN_COMPILED_SIZE // 4)
    is_replaced = rng.random(len(normal)) < 0.3
    special_values = rng.choice([0.0, -0.0, np.nan, -np.nan, 5e-324], len(normal))
    columns = np.array(
        [
            normal,
            np.where(is_replaced, special_values, normal),
            np.where(is_replaced, special_values, normal.round(1)),  # few distinct values
            1 + 1e-6 * normal,  # some differ only in the bits that the row replaces
            1e15 + (1e3 * normal).round(),  # all do
            np.full(len(normal), np.nan),
        ]
    )
    expected = [np.unique(column, return_inverse=True)[1] for column in columns]
    assert_array_equal(rank_columns(columns), expected)
