from itertools import product

import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction import text as sklearn_text
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from scratchlab import TfidfVectorizer

FLAG_NAMES = ["use_idf", "smooth_idf", "sublinear_tf", "binary"]


@pytest.mark.parametrize("norm", ["l1", "l2", None])
@pytest.mark.parametrize("flags", list(product([True, False], repeat=len(FLAG_NAMES))))
def test_matches_twin(norm, flags, make_documents):
    parameters = dict(zip(FLAG_NAMES, flags, strict=True), norm=norm)
    train, test = make_documents(0, 60), make_documents(1, 20)
    actual, twin = TfidfVectorizer(**parameters), sklearn_text.TfidfVectorizer(**parameters)
    assert abs(actual.fit_transform(train) - twin.fit_transform(train)).max() < 1e-12
    assert abs(actual.transform(test) - twin.transform(test)).max() < 1e-12
    np.testing.assert_allclose(getattr(actual, "idf_", 0), getattr(twin, "idf_", 0), rtol=1e-14)


def test_float32_matches_twin(make_documents):
    documents = make_documents(0, 60)
    X = TfidfVectorizer(dtype=np.float32).fit_transform(documents)
    assert X.dtype == np.float32
    assert abs(X - sklearn_text.TfidfVectorizer().fit_transform(documents)).max() < 1e-6


def test_fixed_term_in_no_document_has_a_finite_idf():
    vectorizer = TfidfVectorizer(vocabulary=["red", "pear"], smooth_idf=False).fit(["red", "sky"])
    np.testing.assert_allclose(vectorizer.transform(["red pear"]).toarray(), [[0.5**0.5] * 2])


def test_rebuilt_from_vocabulary_and_idf(make_documents):
    documents = make_documents(0, 20)
    fitted = TfidfVectorizer().fit(documents)
    rebuilt = TfidfVectorizer(vocabulary=fitted.vocabulary_)
    rebuilt.idf_ = fitted.idf_
    assert (rebuilt.transform(documents) != fitted.transform(documents)).nnz == 0


def test_in_a_column_transformer_a_grid_search_and_skops():
    reviews = pd.Series(["good food", "bad food", "good", "bad", None, "很差"] * 2, dtype="str")
    table, y = pd.DataFrame({"review": reviews}), [1, 0] * 6
    columns = ColumnTransformer([("text", TfidfVectorizer(), "review")])
    grid = {"columntransformer__text__max_features": [1, None]}
    search = GridSearchCV(make_pipeline(columns, MultinomialNB(fit_prior=False)), grid, cv=2)
    model = search.fit(table, y).best_estimator_
    names = ["bad", "food", "good", "差", "很", "很差"]
    assert model[0].get_feature_names_out().tolist() == [f"text__{name}" for name in names]
    saved = skops.io.dumps(model)
    loaded = skops.io.loads(saved, trusted=skops.io.get_untrusted_types(data=saved))
    assert np.array_equal(loaded.predict_proba(table), model.predict_proba(table))


@pytest.mark.slow
def test_newsgroups(newsgroups):
    train, labels, test, _ = newsgroups
    actual, twin = TfidfVectorizer(), sklearn_text.TfidfVectorizer()
    X = actual.fit_transform(train)
    assert (X.shape, X.nnz) == ((11_314, 130_107), 1_787_565)
    assert abs(X - twin.fit_transform(train)).max() < 1e-12
    assert actual.vocabulary_ == twin.vocabulary_

    # rec.autos/102994
    [post] = [
        row
        for row in np.flatnonzero(labels == "rec.autos")
        if train[row].startswith("From: lerxst@") and "Bricklin" in train[row]
    ]
    weights = {
        86580: 0.131571187142410,
        128420: 0.042784990792831,
        35983: 0.037704485636199,
        35187: 0.093539305983171,
        66098: 0.097855157083145,
    }
    assert {column: X[post, column] for column in weights} == pytest.approx(weights, abs=1e-14)

    saved = skops.io.dumps(actual)
    assert len(saved) < 4_000_000
    loaded = skops.io.loads(saved, trusted=skops.io.get_untrusted_types(data=saved))
    assert abs(loaded.transform(test) - twin.transform(test)).max() < 1e-12


@pytest.mark.parametrize("model", [LogisticRegression(), LinearSVC()])
def test_chinese_reviews_with_the_defaults(model, samples):
    table = pd.read_csv(samples / "waimai_10k.csv")
    train, test = train_test_split(table, test_size=0.2, stratify=table.label, random_state=2020)
    pipeline = make_pipeline(TfidfVectorizer(), model).fit(train.review, train.label)
    assert pipeline.score(test.review, test.label) >= 0.88
