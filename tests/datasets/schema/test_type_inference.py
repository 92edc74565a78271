import numpy as np
import pandas as pd
import pytest

from scratchlab.errors import InputError
from tests.datasets.tables import read_dataset, to_csv

ROW_COUNT = 60
SHUFFLED = np.random.default_rng(0).permutation(ROW_COUNT)


@pytest.fixture
def read_column(write_file):
    def read_with_other_column(values, name="x", rows=ROW_COUNT, **options):
        frame = pd.DataFrame({name: np.resize(np.array(values, dtype=object), rows)})
        frame = frame.assign(other=0.5, label=np.resize(["a", "b"], rows))
        return read_dataset(write_file(to_csv(frame)), **options)

    return read_with_other_column


@pytest.mark.parametrize(
    ("name", "values", "kind", "note"),
    [
        ("x", [0, 1], "numeric", None),
        ("x", ["1", "-", "2.5", "NA"], "numeric", None),
        ("income", SHUFFLED * 997, "numeric", None),
        ("amount_paid", SHUFFLED * 997, "numeric", None),
        ("index", SHUFFLED / 7, "numeric", None),
        ("store_id", ["s1", "s2"], "categorical", None),
        ("zip", ["01234", "90210"], "categorical", None),
        ("school", ["some high school", "a college degree"], "categorical", None),
        ("doors", ["2", "3", "4", "5more"], "categorical", "'5more'"),
        ("town", ["Rome", "rome", "Oslo"], "categorical", "'Rome', 'rome'"),
        ("x", [f"{n**2:05}" for n in SHUFFLED], "numeric", "padding"),
        ("zip", [f"{n**2:05}" for n in SHUFFLED], "ignored", "an id"),
        ("x", ["20240131", "20240201"], "date", None),
        ("x", ["20245131", "20249901"], "numeric", None),
        ("x", ["2024-01-31"] * 30 + ["2024-02-30"], "ignored", "'2024-02-30' is not a date"),
        (
            "x",
            ["please call back about the invoice", "thanks for the quick reply to it"] + [""] * 58,
            "ignored",
            "nearly empty",
        ),
        ("x", [f"nice item {n}" for n in range(ROW_COUNT)], "text", None),
        ("x", [f"这家的菜很好吃{n}" for n in range(ROW_COUNT)], "text", None),
        ("x", SHUFFLED + 1, "ignored", "row number"),
        ("PassengerId", SHUFFLED * 997, "ignored", "an id"),
        ("CUSTOMERID", SHUFFLED * 997, "ignored", "an id"),
        ("ref", [f"{n * 7919:x}z" for n in range(ROW_COUNT)], "ignored", "an id"),
        ("x", ["2024-01-31", "2024-02-01 10:00"], "date", None),
        ("x", ["01/02/2024", "3 Mar 2024"], "ignored", "--date-order"),
        ("x", ["", "NA"], "ignored", "no values"),
    ],
)
def test_kinds(read_column, name, values, kind, note):
    data = read_column(values, name)
    assert data.columns == {name: kind, "other": "numeric"}
    assert (name in data.train.inputs) == (kind != "ignored")
    assert [note in sentence for sentence in data.notes] == ([True] if note else [])


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (["12%", "−3", "1 234.5", "€5", "1e3"], "numeric", [0.12, -3, 1234.5, 5, 1000]),
        (
            ["(4.2)", "$(1,000.5)", "($2)", "(5%)", "1e-2", "4.20-"],
            "numeric",
            [-4.2, -1000.5, -2, -0.05, 0.01, -4.2],
        ),
        (["1", "2", "NA", "None"], "categorical", ["1", "2", None, None]),
        (["1970-01-02", "1970-01-02T12:00"], "numeric", [1, 1.5]),
        (["3.0", "3", "007", "TRUE", "True"], "categorical", ["3", "3", "007", "true", "true"]),
        (["+", "-", "none"], "categorical", ["+", "-", "none"]),
        (["1", "2"], "text", ["1", "2"]),
    ],
)
def test_declared_kinds(read_column, cells, kind, values):
    data = read_column(cells, columns={" X": kind})
    assert (
        data.train.inputs["x"][: len(values)].astype(object).replace(np.nan, None).tolist()
        == values
    )


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([*SHUFFLED[:30] / 4, "about 3"], r"row 32, column 'x': 'about 3' is not a number"),
        ([f"{n / 4} mm" for n in range(ROW_COUNT)], r"row 2, column 'x': '0.0 mm' is not a number"),
        (["1.5", "2.5", "3,5"], r"row 4, column 'x': '3,5' .*--decimal"),
        (["1.5", "inf"], r"row 3, column 'x' is infinite"),
    ],
)
def test_a_typo_among_numbers_is_named(read_column, values, message):
    with pytest.raises(InputError, match=message):
        read_column(values)


def test_declared_columns_must_exist_and_leave_something(read_column):
    with pytest.raises(InputError, match="`columns` names 'y'"):
        read_column([1], columns={"y": "text"})
    with pytest.raises(InputError, match="no column to learn from"):
        read_column([1], columns={"x": "ignored", "other": "ignored"})


def test_limits_on_categories(read_column):
    data = read_column([f"c{n}" for n in range(1001)], rows=5000)
    assert "over 1,000 categories" in data.notes[0]
    with pytest.raises(InputError, match=r"10,001 categories.*x=ignored"):
        read_column(range(10_001), rows=10_001, columns={"x": "categorical"})


def test_parquet_types(write_file):
    frame = pd.DataFrame({"list": [[1]] * 4, "flag": [True, False] * 2, "label": [1.0, 2.0] * 2})
    path = write_file(frame.assign(when=pd.Timestamp("2024-01-01")).to_parquet())
    data = read_dataset(path)
    assert data.columns == {"list": "ignored", "flag": "categorical", "when": "date"}
    assert data.train.labels.tolist() == ["1", "2", "1", "2"]
    with pytest.raises(InputError, match="'list' holds list"):
        read_dataset(path, columns={"list": "text"})


@pytest.mark.parametrize(("multiplier", "kind"), [(7919, "ignored"), (7000, "numeric")])
def test_an_id_column_with_no_header(write_file, multiplier, kind):
    frame = pd.DataFrame({"id": 842_000 + SHUFFLED * multiplier, "x": 0.5, "y": ["a", "b"] * 30})
    assert read_dataset(write_file(to_csv(frame, header=False)), -1).columns["column_0"] == kind
