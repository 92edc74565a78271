import numpy as np
import pandas as pd
import pytest

from scratchlab.datasets.bundled import digits, iris
from scratchlab.datasets.dataset import Dataset, build_corpus
from scratchlab.errors import InputError
from scratchlab.study.config.schema import DatasetConfig
from scratchlab.study.evaluation.splits import make_folds
from scratchlab.study.stages.prepare import prepare_dataset, read_dataset
from scratchlab.study.storage.prepared_dataset import PreparedDataset, load_row_sources
from tests.study.in_process import make_table, prepare_in_memory

TEXT = {"text": "text"}


def test_split_is_stratified_and_follows_the_seed():
    data = prepare_in_memory(iris(), test_size=0.2)
    assert np.bincount(data.labels[data.test]).tolist() == [10, 10, 10]
    assert data.inputs.equals(prepare_in_memory(iris(), test_size=0.2).inputs)
    assert not data.inputs.equals(prepare_in_memory(iris(), seed=1, test_size=0.2).inputs)
    assert data.metadata.cross_validated


def test_row_limits_keep_the_classes_in_proportion():
    data = prepare_in_memory(digits(), train_rows=100, test_rows=50)
    assert np.bincount(data.labels[data.train]).tolist() == [10] * 10
    assert np.bincount(data.labels[data.test]).tolist() == [5] * 10
    assert not data.metadata.cross_validated


def test_official_split_is_kept_and_its_duplicates_are_counted():
    train, test = (
        build_corpus(["a b", "c d"], ["9", "10"]),
        build_corpus(["A  b", "e"], ["9", "10"]),
    )
    data = prepare_in_memory(Dataset(train, test, TEXT))
    assert data.inputs["text"].tolist() == ["a b", "c d", "A  b", "e"]
    assert data.metadata.classes == ["9", "10"]
    assert data.labels.tolist() == [0, 1, 0, 1]
    assert data.metadata.duplicate_test_row_count == 1


@pytest.mark.parametrize("seed", range(5))
def test_duplicates_of_a_document_are_never_separated(seed):
    random = np.random.default_rng(seed)
    numbers = random.integers(0, 60, 300)
    texts = [f"post {n}" if random.random() < 0.5 else f" POST  {n}" for n in numbers]
    labels = (numbers % 3 + (random.random(300) < 0.1)) % 3  # some duplicates disagree
    data = prepare_in_memory(Dataset(build_corpus(texts, labels.tolist()), columns=TEXT), seed)
    documents = data.inputs["text"].str.split().str[1].to_numpy()
    for train, test in [(data.train, data.test), *make_folds(data.structure, 5, seed, repeats=2)]:
        assert len(train) + len(test) == 300
        assert not set(documents[train]) & set(documents[test])


def test_test_file_may_spell_a_category_in_another_case():
    dataset = make_table(list("xyxy"), sex=["Male", "Female"] * 2, gene=["Aa", "aa", "AA", "aa"])
    dataset.test = make_table(
        list("xyy"), sex=["MALE", "other", None], gene=["aA", "aa", "AA"]
    ).train
    data = prepare_in_memory(dataset)
    assert data.inputs["sex"][4:].fillna("-").tolist() == ["Male", "other", "-"]
    assert data.inputs["gene"][4:].tolist() == ["aA", "aa", "AA"]


def test_class_that_cannot_be_split_is_named():
    rows = build_corpus(["a", "b", "same", "same"], ["x", "x", "y", "y"])
    with pytest.raises(InputError, match=r"class 'y' has fewer than 2 distinct rows.*Add rows"):
        prepare_in_memory(Dataset(rows, columns=TEXT))


@pytest.mark.parametrize("noise_column_count", [1, 250])
def test_leaking_columns_are_named(noise_column_count):
    random, row_count = np.random.default_rng(0), 2000 if noise_column_count == 1 else 400
    y = (random.random(row_count) < 0.1).astype(int)
    dataset = make_table(
        y,
        **{f"noise{index}": random.normal(size=row_count) for index in range(noise_column_count)},
        useful=y + random.normal(size=row_count) / 2,
        serial=[f"n{n}" for n in range(row_count)],
        shop=[f"s{n}" for n in random.integers(0, 500, row_count)],
        refund=np.where(y, random.normal(size=row_count), np.nan),
        code=[
            f"c{2 * n + label}"
            for n, label in zip(random.integers(0, 4, row_count), y, strict=True)
        ],
    )
    assert prepare_in_memory(dataset).metadata.leaking_columns == ["refund", "code"]
    assert prepare_in_memory(iris()).metadata.leaking_columns == []


def test_source_rows_and_ids_lead_back_to_the_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = np.arange(60)
    table = pd.DataFrame({"id": 500 + rows, "ward": rows // 3, "size": rows / 7, "y": rows % 2})
    table.assign(y=table["y"].astype("str").mask(rows == 4)).to_csv("table.csv", index=False)
    options = DatasetConfig(path="table.csv", target="y", group_column="ward")
    prepare_dataset("data", read_dataset(options), options, 0).save()
    data, sources = PreparedDataset.load("data"), load_row_sources("data")
    expected = table.iloc[sources["source_row"]]
    assert np.allclose(data.inputs, expected[["size"]])
    assert np.array_equal(sources[["id", "ward"]].astype(float), expected[["id", "ward"]])
    assert not set(sources["ward"][data.train]) & set(sources["ward"][data.test])


def test_positive_label_defaults_to_the_minority_class():
    dataset = make_table(["ill"] * 5 + ["well"] * 20, age=np.arange(25.0))
    metadata = prepare_in_memory(dataset).metadata
    assert (metadata.metric, metadata.positive_label) == ("balanced_accuracy", "ill")
    metadata = prepare_in_memory(dataset, metric="f1", positive_label="Well").metadata
    assert (metadata.metric, metadata.positive_label) == ("f1", "well")


@pytest.mark.parametrize(
    ("class_count", "options", "message"),
    [
        (2, {"group_column": "wrd"}, "datasets.data.group_column: 'wrd' is no column.*age, ward"),
        (2, {"time_column": "y"}, "datasets.data.time_column: 'y' is no column.*age, ward"),
        (2, {"time_column": "ward"}, "time_column: 'ward' holds neither.*use one of age, or null"),
        (2, {"positive_label": "7"}, "positive_label: '7' is no class; use one of 0, 1"),
        (3, {"positive_label": "1"}, "positive_label: is for 2 classes, and there are 3"),
        (3, {"metric": "f1"}, "metric: f1 is for 2 classes.*balanced_accuracy, macro_f1, roc_auc"),
    ],
)
def test_bad_option_names_the_key_and_the_allowed_values(class_count, options, message):
    dataset = make_table(np.arange(24) % class_count, age=np.arange(24.0), ward=list("abcd") * 6)
    with pytest.raises(InputError, match=message):
        prepare_in_memory(dataset, **options)
