import pandas as pd
import pytest

from scratchlab.datasets.schema.category_normalization import normalize_categories


@pytest.mark.parametrize(
    ("value", "known", "expected"),
    [
        ("MALE", ["Female", "Male"], "Male"),
        ("4567", ["04567", "12345"], "04567"),
        ("1.5", ["1.50"], "1.50"),
        ("Aa", ["AA", "aa"], "Aa"),
        ("aa", ["AA", "aa"], "aa"),
        ("7", ["07", "007"], "7"),
        ("9007199254740993", ["9007199254740992"], "9007199254740993"),
    ],
)
def test_a_value_takes_the_only_spelling_that_it_resembles(value, known, expected):
    inputs = pd.DataFrame({"x": [value, None]}, dtype="str")
    assert normalize_categories(inputs, {"x": known})["x"].fillna("").tolist() == [expected, ""]
    assert inputs["x"][0] == value
