import numpy as np
import pandas as pd
import pytest

from scratchlab.datasets.own import read_own
from scratchlab.study.config.schema import DatasetConfig
from scratchlab.study.workspace.add_dataset import prepare_with_detected_columns

ROW_COUNT = 480
ROWS = np.arange(ROW_COUNT)
ENTITIES = ROWS // 8
DAYS = pd.date_range("2021-01-13", periods=ROW_COUNT)
SHUFFLED = np.random.default_rng(1).permutation(ROW_COUNT)


def detect_columns(path, target, **options):
    options = DatasetConfig(path=str(path), target=target, **options)
    metadata = prepare_with_detected_columns("data", read_own(options), options, 0)
    return metadata.group_column, metadata.time_column


def write_table(directory, columns, rows_are_alike=False, order=ROWS):
    random = np.random.default_rng(0)
    latent = random.normal(size=(ROW_COUNT, 3))[ENTITIES if rows_are_alike else ROWS]
    table = pd.DataFrame(latent + random.normal(0, 0.1, latent.shape), columns=list("abc"))
    table.assign(**columns, y=latent[:, 0] > 0).iloc[order].to_csv(
        directory / "table.csv", index=False
    )
    return directory / "table.csv"


@pytest.mark.parametrize("order", [ROWS, SHUFFLED], ids=["sorted", "shuffled"])
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("patient", [f"P{entity:03}" for entity in ENTITIES]),
        ("subject_id", ENTITIES),
        ("CustomerID", ENTITIES * 37 + 1000),
        ("userid", ENTITIES),
        ("Teilnehmer", ENTITIES),
        ("v1", [f"{entity * 2654435761 % 2**32:x}" for entity in ENTITIES]),
    ],
)
def test_repeated_entity_is_a_group(name, values, order, tmp_path):
    assert detect_columns(write_table(tmp_path, {name: values}, True, order), "y") == (name, None)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("city", [f"city {entity}" for entity in ENTITIES]),
        ("city_id", ENTITIES),
        ("colour", [f"colour {entity}" for entity in ENTITIES]),
        ("age", 20 + ENTITIES),
        ("customer_age", 20 + ENTITIES),
        ("patient_id", ROWS),
        ("day_of_month", ROWS % 28),
        ("birth_date", DAYS[SHUFFLED]),
        ("year", 2000 + ROWS // 200),
        ("hour", ROWS % 24),
    ],
)
def test_ordinary_column_is_neither_group_nor_time(name, values, tmp_path):
    assert detect_columns(write_table(tmp_path, {name: values}), "y") == (None, None)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("when", DAYS),
        ("ordered", DAYS[::-1].strftime("%d/%m/%Y")),
        ("ordered", DAYS[SHUFFLED].strftime("%b %d, %Y")),
        ("day", ROWS // 4),
        ("t", ROWS),
        ("timestamp", 1_700_000_000 + SHUFFLED * 3600),
    ],
)
def test_column_that_orders_rows_is_the_time(name, values, tmp_path):
    assert detect_columns(write_table(tmp_path, {name: values}), "y") == (None, name)


def test_dates_that_only_follow_the_class_order_are_no_time_and_no_feature(tmp_path):
    pd.DataFrame({"when": DAYS, "x": SHUFFLED / 7, "y": ROWS >= 400}).to_csv(
        tmp_path / "t.csv", index=False
    )
    options = DatasetConfig(path=str(tmp_path / "t.csv"), target="y")
    metadata = prepare_with_detected_columns("data", read_own(options), options, 0)
    assert (metadata.time_column, metadata.columns["when"]) == (None, "ignored")


def test_both_are_found_and_either_can_be_cleared(tmp_path):
    path = write_table(tmp_path, {"patient": ENTITIES, "visit_date": DAYS[SHUFFLED]}, True)
    assert detect_columns(path, "y") == ("patient", "visit_date")
    assert detect_columns(path, "y", group_column="") == (None, "visit_date")
    assert detect_columns(path, "y", time_column="") == ("patient", None)


@pytest.mark.parametrize(
    ("file_name", "target", "expected"),
    [
        ("tables/wages_panel.csv.gz", "union", ("person", None)),
        ("tables/flights.csv.gz", "late", (None, "scheduled")),
        ("tables/diamonds.csv.gz", "cut", (None, None)),
        ("tables/hpc_jobs.csv.gz", "class", (None, None)),
        ("tables/lending_club.csv.gz", "Class", (None, None)),
        ("tables/telco_churn.csv.gz", "churn", (None, None)),
        ("penguins.csv", "species", (None, None)),
    ],
)
def test_real_tables(file_name, target, expected, samples):
    assert detect_columns(samples / file_name, target) == expected
