import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.dummy import DummyClassifier

from scratchlab import MultinomialNB, TfidfVectorizer
from scratchlab.errors import InputError
from scratchlab.features.tables import TableFeaturizer
from scratchlab.study.storage.model_file import read_model_file, write_model_file

TABLE = pd.DataFrame({"colour": ["red", None, "blue"], "note": ["aa bb", "bb cc", "cc dd"]})


@pytest.fixture
def fitted():
    columns = {"colour": "categorical", "note": "text"}
    featurizer = TableFeaturizer(columns, vectorizer=TfidfVectorizer(ngram_range=(1, 2)))
    estimator = MultinomialNB(alpha=0.5).fit(featurizer.fit_transform(TABLE), [0, 1, 1])
    return {"featurizer": featurizer, "estimator": estimator}


def compute_log_probabilities(parts):
    return parts["estimator"].predict_log_proba(parts["featurizer"].transform(TABLE))


def test_round_trip_gives_equal_scores_and_equal_bytes(fitted, tmp_path):
    write_model_file(tmp_path / "first.zip", fitted, {})
    loaded = read_model_file(tmp_path / "first.zip")
    assert np.array_equal(compute_log_probabilities(loaded), compute_log_probabilities(fitted))
    write_model_file(tmp_path / "second.zip", fitted, {})
    assert (tmp_path / "first.zip").read_bytes() == (tmp_path / "second.zip").read_bytes()
    with zipfile.ZipFile(tmp_path / "first.zip") as archive:
        assert {entry.date_time[0] for entry in archive.infolist()} == {1980}
        assert b"scratchlab" not in archive.read("model.json")


def test_plain_values_keep_their_types(tmp_path):
    values = {
        "nested": {0: (1, [2.5, None]), "tuple": -np.inf},
        "objects": np.array([["a", 1], [None, 2.0]], dtype=object),
        "strings": np.array(["a", "bc"]),
        "dtype": np.float32,
    }
    matrix = sparse.csr_array(np.eye(2, 3))
    write_model_file(tmp_path / "model.zip", {}, values | {"matrix": matrix})
    loaded = read_model_file(tmp_path / "model.zip")
    assert np.array_equal(loaded.pop("matrix").toarray(), matrix.toarray())
    assert repr(loaded) == repr(values)


def test_unlisted_class_is_not_saved(tmp_path):
    with pytest.raises(TypeError, match="DummyClassifier"):
        write_model_file(tmp_path / "model.zip", {"estimator": DummyClassifier()}, {})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("version", "type_name", "message"),
    [(2, "pathlib:Path", "names the type 'pathlib:Path'"), (3, "knn", "format version 3")],
)
def test_unlisted_type_and_newer_format_are_refused(tmp_path, version, type_name, message):
    content = {"estimator": {"estimator": [type_name, {"dict": []}, None]}}
    with zipfile.ZipFile(tmp_path / "model.zip", "w") as archive:
        archive.writestr("model.json", json.dumps({"format_version": version, "content": content}))
    with pytest.raises(InputError, match=f"model.zip cannot be loaded: .*{message}"):
        read_model_file(tmp_path / "model.zip")


def test_truncated_or_corrupted_file_is_reported_as_damaged(fitted, tmp_path):
    path = tmp_path / "model.zip"
    write_model_file(path, fitted, {})
    content = path.read_bytes()
    for damaged_content in (b"", content[:-100], content[:100] + bytes(50) + content[150:]):
        path.write_bytes(damaged_content)
        with pytest.raises(InputError, match="is missing or damaged: run `dvc repro`"):
            read_model_file(path)
