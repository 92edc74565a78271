import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from scratchlab.datasets.bundled import digits
from scratchlab.datasets.dataset import Dataset, Rows, to_labels
from scratchlab.errors import InputError
from scratchlab.study.config.data_validation import check_settings_against_data
from scratchlab.study.config.featurizers import build_featurizer
from scratchlab.study.config.model_entry import FeatureKind
from scratchlab.study.config.registry import MODEL_REGISTRY
from scratchlab.study.config.schema import DatasetConfig
from scratchlab.study.evaluation.fitting import build_candidate
from scratchlab.study.storage.model_file import read_model_file, write_model_file
from scratchlab.study.storage.predictor import Predictor
from tests.study.in_process import prepare_in_memory

KINDS = {"size": "numeric", "colour": "categorical", "when": "date", "note": "text"}
TRAIN = pd.DataFrame(
    {
        "size": [1.0, 2.0, np.nan, 9.0, 8.0, 7.0],
        "colour": ["red", "red", "blue", None, "blue", "blue"],
        "when": pd.date_range("2024-01-01", periods=6, unit="us"),
        "note": ["tiny one", "tiny two", None, "huge one", "huge two", "huge three"],
    }
)
NEW = pd.DataFrame(
    {
        "size": [np.nan, 1e6],
        "colour": ["green", None],
        "when": pd.to_datetime(["2030-01-06", None]),
        "note": ["unheard", None],
    }
)


def get_metadata(names):
    dataset = Dataset(
        Rows(TRAIN[names], to_labels(list("aaabbb"))), columns={name: KINDS[name] for name in names}
    )
    return prepare_in_memory(dataset).metadata


def featurize(kind, names):
    return build_featurizer(kind, get_metadata(names), DatasetConfig()).fit_transform(TRAIN[names])


@pytest.mark.parametrize("kind", [FeatureKind.COLUMNS, FeatureKind.CATEGORIES])
def test_categorical_columns_stay_unchanged_for_models_that_take_them(kind):
    assert featurize(kind, ["size", "colour"])["colour"].equals(TRAIN["colour"])


@pytest.mark.parametrize("kind", [FeatureKind.NUMBERS, FeatureKind.SCALED, FeatureKind.COLUMNS])
def test_text_is_never_made_dense(kind):
    assert sparse.issparse(featurize(kind, list(KINDS)))


def test_categories_are_encoded_for_other_libraries_and_the_encoding_is_saved(tmp_path):
    def transform_new_rows(kind):
        featurizer = build_featurizer(kind, get_metadata(["colour"]), DatasetConfig()).fit(TRAIN)
        write_model_file(tmp_path / "model.zip", {"featurizer": featurizer}, {})
        featurizer = read_model_file(tmp_path / "model.zip")["featurizer"]
        return featurizer.transform(pd.DataFrame({"colour": ["red", "green", None]}))

    assert transform_new_rows(FeatureKind.CODES).tolist() == [[1], [0], [0]]  # blue is the mode
    column = transform_new_rows(FeatureKind.TYPED_COLUMNS)["colour"].cat
    assert (list(column.categories), list(column.codes)) == (["blue", "red"], [1, -1, -1])


def test_text_is_not_taken_for_categories():
    with pytest.raises(InputError, match="'note' is text"):
        featurize(FeatureKind.CATEGORIES, list(KINDS))


def test_pixels_are_binarized_at_half_the_maximum_or_at_the_given_threshold():
    data = prepare_in_memory(digits())
    for options, threshold in ((DatasetConfig(), 8), (DatasetConfig(binarize=3), 3)):
        featurizer = build_featurizer(FeatureKind.CATEGORIES, data.metadata, options)
        assert np.array_equal(featurizer.fit_transform(data.inputs), data.inputs > threshold)


def test_model_settings_override_the_datasets_feature_options():
    settings = {
        "max_features": 1,
        "ngram_range": [1, 2],
        "features": {"max_features": 3, "vectorizer": "counts"},
    }
    options = DatasetConfig(text={"lowercase": False, "ngram_range": [1, 1]})
    candidate = build_candidate("cart", "scratch", settings, get_metadata(["note"]), options, 0)
    vectorizer = candidate.featurizer.vectorizer
    assert (candidate.estimator.max_features, type(vectorizer).__name__) == (1, "CountVectorizer")
    assert (vectorizer.max_features, vectorizer.ngram_range, vectorizer.lowercase) == (
        3,
        [1, 2],
        False,
    )


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        (
            "cart",
            {"class_weight": {"c": 2}},
            r"key.class_weight: .*'c', but the classes are \['a', 'b'\]",
        ),
        ("svm", {"min_df": 2}, "key.min_df: is for text"),
        ("id3", {"binarize": 2}, "key.binarize: is for pixels"),
        ("svm", {"bins": 3}, "key.bins: svm does not take binned numbers"),
        ("cart", {"scaling": "robust"}, "key.scaling: cart does not take scaled numbers"),
    ],
)
def test_setting_that_does_not_fit_the_data_is_refused(model, settings, message):
    with pytest.raises(InputError, match=message):
        check_settings_against_data("key", model, settings, get_metadata(["size"]))


@pytest.mark.parametrize(
    ("model", "names"),
    [
        (model, names)
        for model, entry in MODEL_REGISTRY.items()
        for names in (["size", "colour", "when"], list(KINDS))
        if "note" not in names or entry.features != FeatureKind.CATEGORIES
    ],
)
def test_saved_model_predicts_alike_for_unseen_and_missing_values(model, names, tmp_path):
    metadata = get_metadata(names)
    candidate = build_candidate(model, "scratch", {}, metadata, DatasetConfig(), 0)
    candidate.estimator.fit(candidate.featurizer.fit_transform(TRAIN[names]), [0, 0, 0, 1, 1, 1])
    predictor = Predictor(metadata, candidate.featurizer, candidate.estimator, None)
    predictor.save(tmp_path)
    predictions = Predictor.load(tmp_path).predict(NEW[names])
    assert predictions.equals(predictor.predict(NEW[names]))
    upper_case = TRAIN.assign(colour=TRAIN["colour"].str.upper())
    assert predictor.predict(upper_case[names]).equals(predictor.predict(TRAIN[names]))
    assert set(predictions["prediction"]) <= {"a", "b"}
    assert np.isfinite(predictions.iloc[:, 1:]).all(axis=None)
