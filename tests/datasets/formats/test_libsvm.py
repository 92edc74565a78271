import pandas as pd
import pytest

from scratchlab.datasets.inference_input import conform_inputs
from scratchlab.errors import InputError
from tests.datasets.tables import read_dataset, read_inputs

CONTENT = "# A comment\n" + "+1 qid:1 1:0.5 3:2 # a remark\n-1 qid:1 2:1e1\n" * 2


def test_test_rows_and_new_rows_get_the_training_width(write_file):
    data = read_dataset(write_file(CONTENT), None, test_path=write_file("-1.0 1:7\n", "test"))
    assert data.train.labels.tolist() == ["1", "-1"] * 2
    assert (data.test.labels.tolist(), data.test.inputs.toarray().tolist()) == (["-1"], [[7, 0, 0]])
    inputs = read_inputs(data, write_file("2:1 9:5\n0 3:4\n", "new"))
    assert inputs.toarray().tolist() == [[0, 1, 0], [0, 0, 4]]
    frame = pd.DataFrame(inputs.toarray(), columns=list(data.columns))
    assert (conform_inputs(frame, data.columns, data.file_layout, {}) != inputs).nnz == 0


def test_indices_can_start_at_zero(write_file):
    data = read_dataset(write_file("1 0:5\n2 1:6\n" * 2), None)
    assert list(data.columns) == ["feature_0", "feature_1"]
    assert read_inputs(data, write_file("1:6\n", "new")).toarray().tolist() == [[0, 6]]


def test_a_column_can_be_ignored_but_not_retyped(write_file):
    data = read_dataset(write_file(CONTENT), None, columns={"feature_2": "ignored"})
    assert data.train.inputs.toarray()[0].tolist() == [0.5, 2]
    with pytest.raises(InputError, match="needs numeric columns"):
        read_dataset(write_file(CONTENT), None, columns={"feature_2": "text"})


def test_a_training_row_needs_a_label(write_file):
    with pytest.raises(InputError, match="row 5, has no label"):
        read_dataset(write_file(CONTENT + "1:1\n"), None)
