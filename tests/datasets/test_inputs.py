"""Each file in `inputs/` stands for a kind of file that users bring."""

from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from scipy.sparse import csr_array

from scratchlab.datasets.inference_input import conform_inputs
from scratchlab.datasets.schema.category_normalization import (
    get_known_categories,
    normalize_categories,
)
from tests.datasets.tables import read_dataset, read_inputs

DIRECTORY = Path(__file__).with_name("inputs")
KEEP_DROP = {"keep", "drop"}
# The classes, the number of rows, and the first row of inputs.
EXPECTED = {
    "russian.csv": ({"хороший", "плохой"}, 60, {"city": "Казань", "x": 0.76}),
    "japanese.csv": ({"良い", "悪い"}, 60, {"city": "なごや", "x": 0.36}),
    "letter-case.csv": ({"NO", "yes"}, 60, {"x": 0.1257302210933933, "city": "OSLO"}),
    "na-is-a-region.csv": (KEEP_DROP, 60, {"zone": "NA", "cover": "None", "x": 7.04}),
    "one-remark.csv": (KEEP_DROP, 60, {"x": 7.04}),
    "mixed-scales.csv": ({"ok", "late"}, 300, {"income": 105685, "ratio": 0.294}),
    "zip-codes.csv": (KEEP_DROP, 120, {"zip": "04567", "x": 7.04}),
    "pair.data": (KEEP_DROP, 60, {"column_0": 7.04, "column_1": 7.36}),
    "r-write-table.txt": (KEEP_DROP, 60, {"len": 7.04, "wid": 7.36}),
    "savetxt.txt": ({"0", "1"}, 60, {"len": 7.04, "wid": 7.36}),
    "parts.arff": (KEEP_DROP, 60, {"len": 7.04, "finish": "shiny"}),
    "notes.jsonl": (KEEP_DROP, 60, {"text": "a short note number 0 on meeting things"}),
    "three-headers.tab": (KEEP_DROP, 60, {"len": 7.04, "wid": 7.36}),
    "repeated-header.csv": (KEEP_DROP, 60, {"colour": "b", "shape": "z"}),
    "accounting.csv": (KEEP_DROP, 60, {"len": -0.43, "amount": -5.68}),
}


@pytest.mark.parametrize("name", EXPECTED)
def test_training_rows_and_new_rows(name):
    classes, row_count, first_row = EXPECTED[name]
    data = read_dataset(DIRECTORY / name, -1)
    inputs = data.train.inputs
    assert (set(data.train.labels), len(inputs)) == (classes, row_count)
    assert inputs.iloc[0].to_dict() == first_row
    new_inputs = read_inputs(data, DIRECTORY / name)
    pd.testing.assert_frame_equal(
        normalize_categories(new_inputs, get_known_categories(data)), inputs
    )


@pytest.mark.parametrize("name", [name for name in EXPECTED if name.endswith(".csv")])
@pytest.mark.parametrize("pandas_options", [{}, {"dtype": "str", "keep_default_na": False}])
def test_a_served_model_gets_the_same_rows(name, pandas_options):
    data = read_dataset(DIRECTORY / name, -1)
    frame = pd.read_csv(DIRECTORY / name, encoding=data.file_layout["encoding"], **pandas_options)
    frame = frame[frame.iloc[:, 0] != frame.columns[0]].reset_index(drop=True)
    inputs = conform_inputs(frame, data.columns, data.file_layout, get_known_categories(data))
    expected = data.train.inputs
    if name == "na-is-a-region.csv" and not pandas_options:
        # This column has empty cells too, and pandas has made the two indistinguishable.
        expected["cover"] = expected["cover"].mask(expected["cover"] == "None")
    pd.testing.assert_frame_equal(inputs, expected)


@pytest.mark.parametrize(
    ("name", "encoding"), [("russian.csv", "cp1251"), ("japanese.csv", "cp932")]
)
def test_a_guessed_encoding_is_recorded_and_shown(name, encoding):
    data = read_dataset(DIRECTORY / name)
    assert (data.file_layout["encoding"], data.file_layout["is_encoding_guessed"]) == (
        encoding,
        True,
    )
    assert repr(data.train.inputs["city"][0]) in data.notes[0]
    assert not read_dataset(DIRECTORY / name, encoding=encoding).file_layout["is_encoding_guessed"]


def test_letter_case_is_merged_unless_declared_significant():
    data = read_dataset(DIRECTORY / "letter-case.csv", "y")
    assert Counter(data.train.labels) == {"NO": 37, "yes": 23}
    assert data.train.inputs["city"].nunique() == 2
    data = read_dataset(DIRECTORY / "letter-case.csv", "y", case_sensitive=True)
    assert (len(set(data.train.labels)), data.train.inputs["city"].nunique()) == (5, 4)


def test_a_test_file_with_full_stops_after_its_labels():
    data = read_dataset(DIRECTORY / "pair.data", -1, test_path=str(DIRECTORY / "pair.test"))
    assert Counter(data.test.labels) == {"keep": 10, "drop": 10}
    assert data.test.inputs.iloc[0].tolist() == [7.36, 7.04]


@pytest.mark.parametrize(
    ("name", "first_row"), [("dense", [1, 4.25, 1]), ("sparse", [7.04, 0, 7.36])]
)
def test_libsvm_stays_sparse(name, first_row):
    data = read_dataset(DIRECTORY / f"{name}.libsvm.txt", 0)
    assert isinstance(data.train.inputs, csr_array)
    assert data.train.inputs.shape == (60, 3)
    assert data.train.inputs.toarray()[0].tolist() == first_row
    assert list(data.columns.values()) == ["numeric"] * 3
    assert set(data.train.labels) == {"0", "1"}


@pytest.mark.parametrize("name", ["savetxt.txt", "r-write-table.txt", "three-headers.tab"])
def test_the_target_can_be_named(name):
    assert list(read_dataset(DIRECTORY / name, "kind").train.inputs) == ["len", "wid"]
