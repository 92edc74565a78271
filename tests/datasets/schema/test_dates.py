import pandas as pd
import pytest

from scratchlab.datasets.schema.dates import parse_dates, resembles_date
from scratchlab.errors import InputError
from tests.datasets.tables import read_dataset, read_inputs


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("2024-01-31T10:00:01.5+02:00", "2024-01-31 10:00:01.5"),
        ("2024-01-31 10:00:00Z", "2024-01-31 10:00"),
        ("9999-12-31", "9999-12-31"),
        ("2024/1/2", "2024-01-02"),
        ("20240102", "2024-01-02"),
        ("2024年1月2日", "2024-01-02"),
        ("31.01.2024 00:30", "2024-01-31 00:30"),
        ("1/31/24 12:05 AM", "2024-01-31 00:05"),
        ("March 3rd, 2024 at 1:05 pm", "2024-03-03 13:05"),
        ("3-Sept-24", "2024-09-03"),
        ("Wed Jan 31 11:19:58 CET 2024", "2024-01-31 11:19:58"),
        ("Dec-2011", "2011-12-01"),
    ],
)
def test_unambiguous_spellings(cell, expected):
    dates = parse_dates(pd.Series([cell, None, "N/A", "2000-01-01"], index=[5, 6, 7, 8]))
    assert resembles_date(cell)
    assert dates.dtype == "datetime64[us]"
    assert dates.tolist() == [pd.Timestamp(expected), pd.NaT, pd.NaT, pd.Timestamp("2000-01-01")]
    assert dates.index.tolist() == [5, 6, 7, 8]


@pytest.mark.parametrize(
    "cells",
    [["01/02/2024"], ["24/01/31", "24/02/01"], ["13/01/2024", "01/13/2024"], ["1"], [""], []],
)
def test_ambiguous_dates_and_other_values_give_none(cells):
    assert parse_dates(pd.Series(cells, dtype="str")) is None


def test_an_ambiguous_order_is_not_guessed(write_file):
    path = write_file("day,x,label\n" + "01/02/2024,1,a\n03/04/2024,2,b\n" * 2)
    data = read_dataset(path)
    assert data.columns["day"] == "ignored"
    assert "ambiguous. Set it with --date-order dmy or mdy" in data.notes[0]
    with pytest.raises(InputError, match="--date-order"):
        read_dataset(path, columns={"day": "date"})
    assert read_dataset(path, date_order="mdy").train.inputs["day"][0] == pd.Timestamp("2024-01-02")


def test_new_rows_keep_the_training_order(write_file):
    data = read_dataset(write_file("day,label\n" + "01/02/2024,a\n13/04/2024,b\n" * 2))
    inputs = read_inputs(data, write_file("day\n03/04/2025\n2025-01-02\n", "new.csv"))
    assert inputs["day"].tolist() == [pd.Timestamp("2025-04-03"), pd.Timestamp("2025-01-02")]
    with pytest.raises(InputError, match=r"row 2.*'04/13/2025' is not a date in the order dmy"):
        read_inputs(data, write_file("day\n04/13/2025\n", "new.csv"))
