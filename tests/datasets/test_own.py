import gzip
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from scratchlab.errors import InputError
from tests.datasets.small_files import encode_idx
from tests.datasets.tables import (
    CLEAN,
    INPUTS,
    assert_clean,
    read_dataset,
    read_inputs,
    to_csv,
)

IMAGES = np.arange(24, dtype=np.uint8).reshape(4, 3, 2)
LABELS = np.array([0, 1, 0, 1], dtype=np.uint8)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "target", "counts", "kinds"),
    [
        ("penguins.csv", "species", [152, 124, 68], {"numeric": 4, "categorical": 2}),
        ("mushrooms.csv", "type", [4208, 3916], {"categorical": 22}),
        ("sms_spam.csv", "type", [4827, 747], {"text": 1}),
        ("waimai_10k.csv", "label", [7987, 4000], {"text": 1}),
        ("lenses.txt", -1, [15, 5, 4], {"categorical": 4}),
        ("datingTestSet.txt", -1, [342, 331, 327], {"numeric": 3}),
    ],
)
def test_samples(samples, name, target, counts, kinds):
    data = read_dataset(samples / name, target)
    assert sorted(Counter(data.train.labels).values(), reverse=True) == counts
    assert Counter(data.columns.values()) == kinds
    pd.testing.assert_frame_equal(read_inputs(data, samples / name), data.train.inputs)


def test_unlabelled_rows_are_counted_and_left_out(write_file):
    data = read_dataset(write_file(to_csv() + "about 3,2,Rome,x,\n1,2,Rome,x, \n"))
    assert_clean(data.train)
    assert "2 rows with no label" in data.notes[0]
    assert "'NA', 'None' is kept" in data.notes[1]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["a"] * 4, "single class 'a'"),
        (["a", "a", "b", "b", "Total"], r"row 6: a class of one row.*'Total'"),
        (np.arange(50).repeat(2) / 7, "continuous"),
        (np.arange(30) ** 2, "continuous"),
        ([f"c{n // 2}" for n in range(2002)], "1,001 classes"),
        (["", ""], "no rows with a label"),
    ],
)
def test_targets_that_cannot_be_learnt(write_file, labels, message):
    with pytest.raises(InputError, match=message):
        read_dataset(write_file(to_csv(pd.DataFrame({"x": 1, "label": labels}))))


@pytest.mark.parametrize("labels", [np.arange(100).repeat(3), [0.5, 1.5] * 2])
def test_numbers_can_be_classes(write_file, labels):
    data = read_dataset(write_file(to_csv(pd.DataFrame({"x": 1, "label": labels}))))
    assert data.train.labels.tolist() == [str(label) for label in labels]


@pytest.mark.parametrize("target", [None, "lable", 5, -6])
def test_a_wrong_target_lists_the_columns(write_file, target):
    with pytest.raises(InputError, match=r"'remark', 'label'.*--target"):
        read_dataset(write_file(to_csv()), target)


def test_a_test_file_is_read_like_the_training_file(write_file):
    train = write_file(to_csv())
    other_dialect = to_csv(CLEAN.iloc[:, ::-1].rename(columns=str.upper), sep=";", decimal=",")
    assert_clean(read_dataset(train, test_path=write_file(other_dialect, "test.csv")).test)
    data = read_dataset(train, test_path=write_file(to_csv() + "1,2,Rome,x,new\n", "test.csv"))
    assert "'new'" in data.notes[-1]
    with pytest.raises(InputError, match="lacks the column 'label'"):
        read_dataset(train, test_path=write_file(to_csv(INPUTS), "test.csv"))
    with pytest.raises(InputError, match="spell the classes identically"):
        read_dataset(train, test_path=write_file(to_csv(CLEAN.assign(label="other")), "test.csv"))


def test_a_directory_per_class(write_file, tmp_path):
    write_file("Très bon café, merci\r\n".encode("cp1252"), "train/007/1.txt")
    write_file("deep".encode("utf-16"), "train/007/more/2")
    write_file("", "train/NA/1.txt")
    write_file("这部电影很好看".encode("gb18030"), "train/NA/2.txt")
    write_file(b"\0\1", "train/NA/.DS_Store")
    write_file("about", "train/README")
    write_file("new", "test/NA/1.txt")
    data = read_dataset(tmp_path / "train", None, test_path=str(tmp_path / "test"))
    texts = ["Très bon café, merci", "deep", "", "这部电影很好看"]
    assert data.train.inputs["text"].tolist() == texts
    assert data.train.labels.tolist() == ["007", "007", "NA", "NA"]
    assert data.test.labels.tolist() == ["NA"]
    assert data.train.source_rows.tolist() == ["007/1.txt", "007/more/2", "NA/1.txt", "NA/2.txt"]
    assert "'README'" in data.notes[-1]
    assert read_inputs(data, tmp_path / "train" / "NA")["text"].tolist() == texts[2:]
    assert read_inputs(data, write_file("text\nhello\n"))["text"].tolist() == ["hello"]
    with pytest.raises(InputError, match="a split, not classes"):
        read_dataset(tmp_path)
    with pytest.raises(InputError, match="no subdirectories"):
        read_dataset(tmp_path / "train" / "NA")


def test_idx_pairs(write_file):
    train = write_file(gzip.compress(encode_idx(IMAGES)), "train-images-idx3-ubyte.gz")
    with pytest.raises(InputError, match="--labels-path"):
        read_dataset(train, None)
    labels = write_file(encode_idx(LABELS), "train-labels-idx1-ubyte")
    test = write_file(encode_idx(IMAGES[::-1]), "other")
    data = read_dataset(train, None, test_path=test, test_labels_path=labels)
    assert (data.image_shape, data.train.labels.tolist()) == ((3, 2), ["0", "1", "0", "1"])
    np.testing.assert_array_equal(data.test.inputs, data.train.inputs[::-1])
    np.testing.assert_array_equal(read_inputs(data, test), data.test.inputs)
    assert read_dataset(test, None, labels_path=labels).train.inputs.shape == (4, 6)
    with pytest.raises(InputError, match=r"resize them to \(3, 2\)"):
        read_inputs(data, write_file(encode_idx(IMAGES[:, :2]), "small"))
    with pytest.raises(InputError, match="not an IDX file"):
        read_inputs(data, write_file("x\n1\n"))


def test_rows_keep_their_source_index_and_ignored_cells(write_file):
    frame = pd.DataFrame({"id": [f"{n:03}" for n in range(30)], "patient": ["P1", "P2", ""] * 10})
    frame = frame.assign(x=0.5, label=["a", "", "b"] * 10)
    path = write_file(to_csv(frame))
    data = read_dataset(path, columns={"id": "ignored", "patient": "ignored"}, test_path=path)
    assert data.id_columns == ["id"]
    for rows in data.train, data.test:
        assert rows.source_rows[:3].tolist() == [0, 2, 3]
        assert rows.ignored_cells[:2].fillna("-").to_numpy().tolist() == [
            ["000", "P1"],
            ["002", "-"],
        ]


def test_repeated_entity_ids_stay_available(write_file):
    patients = [f"P{n // 8:04}" for n in range(1600)]
    frame = pd.DataFrame({"patient_id": patients, "x": 0.5, "label": ["a", "b"] * 800})
    data = read_dataset(write_file(to_csv(frame)))
    assert data.train.ignored_cells["patient_id"].tolist() == patients


@pytest.mark.parametrize("spelling", ["{}.", "{}.000000", "+{}", "{}e0"])
def test_test_labels_take_the_training_spelling(write_file, spelling):
    test_path = write_file("x,label\n" + f"1,{spelling.format(2)}\n", "test.csv")
    data = read_dataset(write_file("x,label\n" + "1,1\n2,2\n" * 2), test_path=test_path)
    assert data.test.labels.tolist() == ["2"]


@pytest.mark.slow
def test_a_table_of_60_000_columns(write_file):
    values = np.random.default_rng(0).integers(0, 9999, (60, 60_000)) / 8
    lines = [",".join([*(f"gene{n}" for n in range(60_000)), "label"])]
    lines += [",".join([*map(str, row.tolist()), "ab"[n % 2]]) for n, row in enumerate(values)]
    np.testing.assert_array_equal(read_dataset(write_file("\n".join(lines))).train.inputs, values)
