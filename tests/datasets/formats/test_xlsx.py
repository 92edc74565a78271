import io
import zipfile

import openpyxl
import pytest

from scratchlab.errors import InputError
from tests.datasets.small_files import encode_zip
from tests.datasets.tables import read_dataset


def encode_rows(rows, **cells):
    workbook, buffer = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        workbook.active.append(row)
    for reference, value in cells.items():
        workbook.active[reference] = value
    workbook.save(buffer)
    return buffer.getvalue()


def replace_in_parts(content, old, new):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return encode_zip(
            {name: archive.read(name).replace(old, new) for name in archive.namelist()}
        )


def test_escaped_carriage_returns_make_no_extra_classes(write_file):
    content = encode_rows([["x", "label"], [1, "yes"], [2, "yesCR"], [3, "no"], [4, "noCR"]])
    data = read_dataset(write_file(replace_in_parts(content, b"CR<", b"_x000D_<")))
    assert data.train.labels.tolist() == ["yes", "yes", "no", "no"]


def test_a_distant_cell_is_refused_before_the_sheet_is_allocated(write_file):
    with pytest.raises(InputError, match="column XFD and row 1,048,576"):
        read_dataset(write_file(encode_rows([["x", "label"]], XFD1048576=1)))


def test_shared_strings_count_at_their_expanded_size(write_file):
    content = encode_rows([["long"] * 10] * 300)
    with pytest.raises(InputError, match="bomb"):
        read_dataset(write_file(replace_in_parts(content, b">long<", b">%s<" % (b"x" * 32_000))))


def test_an_empty_workbook(write_file):
    with pytest.raises(InputError, match="has no rows"):
        read_dataset(write_file(encode_rows([])))
