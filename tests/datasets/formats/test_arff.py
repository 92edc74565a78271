import pandas as pd
import pytest

from scratchlab.errors import InputError
from tests.datasets.small_files import generate_corrupt_copies
from tests.datasets.tables import read_dataset

CONTENT = """% A comment
@RELATION\tparts
@ATTRIBUTE 'real size'\tREAL [0, 9]
@ATTRIBUTE grade {1, 2}
@ATTRIBUTE day DATE "yyyy-MM-dd"
@ATTRIBUTE note STRING
@ATTRIBUTE label {non, 'très bien'}
@DATA
1.5, 2, 2024-01-31, 'it\\'s a note of six words', non
?, 1, ?, "and this is one more note", 'très bien'
% A sparse row leaves out zeros and first categories.
{2 2024-02-01, 3 'the third note has six words'}
{0 4, 2 ?, 3 ?, 4 'très bien'}
"""


def test_every_attribute_type_in_dense_and_sparse_rows(write_file):
    data = read_dataset(write_file(CONTENT.replace("\n", "\r\n")))
    inputs = data.train.inputs
    assert list(data.columns.values()) == ["numeric", "categorical", "date", "text"]
    assert inputs.iloc[0].tolist() == [
        1.5,
        "2",
        pd.Timestamp("2024-01-31"),
        "it's a note of six words",
    ]
    assert inputs["real size"].fillna(-1).tolist() == [1.5, -1, 0, 4]
    assert inputs["grade"].tolist() == ["2", "1", "1", "1"]
    assert data.train.labels.tolist() == ["non", "très bien"] * 2


@pytest.mark.slow
def test_a_corrupt_file_gives_a_one_line_error_or_complete_rows(write_file):
    for content in generate_corrupt_copies(CONTENT.encode(), 40):
        try:
            rows = read_dataset(write_file(content)).train
            assert len(rows.inputs) == len(rows.labels)
        except InputError as error:
            assert "\n" not in str(error)
