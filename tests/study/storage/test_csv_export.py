import csv

import numpy as np
import pandas as pd

from scratchlab.study.storage.csv_export import write_csv


def test_formulas_stay_text_and_everything_else_stays_as_written(tmp_path):
    formulas = ["=1+1", "@SUM(A1)", "+cmd|x", "-2+3", "\t=1", " =1"]
    plain = ["-1", "+1", "-0.5", "-", "007", "NA", "a=b", "好,\n评"]
    write_csv(pd.DataFrame({"=name": formulas + plain, "number": -1.5}), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="", encoding="utf-8") as file:
        heading, *rows = csv.reader(file)
    assert heading == ["'=name", "number"]
    assert [row[0] for row in rows] == [f"'{cell}" for cell in formulas] + plain
    assert {row[1] for row in rows} == {"-1.5"}


def test_every_value_is_read_back_with_its_type(tmp_path):
    generator = np.random.default_rng(0)
    floats = [*generator.normal(size=60_000) * 10.0 ** generator.integers(-300, 300, 60_000)]
    table = pd.DataFrame({"float": [*floats, np.nan, -np.inf], "integral, float": -1.0})
    table["integer"] = np.arange(len(table)) * 2**40
    table["text"] = generator.choice(['say "a"', "a\rb", "plain", None], len(table))
    table["flag"] = table.index % 2 == 0
    write_csv(table, tmp_path / "out.csv")
    actual = pd.read_csv(tmp_path / "out.csv")
    pd.testing.assert_frame_equal(actual, table, check_exact=True)
