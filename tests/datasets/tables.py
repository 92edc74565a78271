"""A small clean table, and ways to read and compare it."""

import numpy as np
import pandas as pd

from scratchlab.datasets.inference_input import read_new_rows
from scratchlab.datasets.options import FileOptions
from scratchlab.datasets.own import read_own

_random = np.random.default_rng(0)
ROW_COUNT = 40
CLEAN = pd.DataFrame(
    {
        "body_mass": _random.normal(1500, 400, ROW_COUNT).round(2),
        "legs": _random.integers(2, 9, ROW_COUNT).astype(float),
        "home_town": _random.choice(["Köln", "São Paulo", "Zürich"], ROW_COUNT),
        "remark": [f'Visit {n}, she said; "très bien" for a café' for n in range(ROW_COUNT)],
        "label": np.resize(["NA", "None", "007"], ROW_COUNT),
    }
)
CLEAN.loc[3, "body_mass"] = CLEAN.loc[5, "home_town"] = CLEAN.loc[7, "remark"] = np.nan
INPUTS = CLEAN.drop(columns="label")
KINDS = {"body_mass": "numeric", "legs": "numeric", "home_town": "categorical", "remark": "text"}


def to_csv(frame=CLEAN, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n"} | options)


def read_dataset(path, target="label", **options):
    return read_own(FileOptions(path=str(path), target=target, **options))


def read_inputs(dataset, path, **options):
    options = FileOptions(path=str(path), **options)
    return read_new_rows(options, dataset.columns, dataset.file_layout)[0]


def assert_clean(rows):
    """Assert the values of CLEAN, whatever the column names."""
    pd.testing.assert_frame_equal(rows.inputs.set_axis(list(INPUTS), axis=1), INPUTS)
    assert rows.labels.tolist() == CLEAN["label"].tolist()
