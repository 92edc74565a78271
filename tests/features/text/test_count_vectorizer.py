import io
import pickle
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction import text as sklearn_text

from scratchlab import CountVectorizer, TfidfVectorizer

PARAMETER_SETS = [
    {},
    {"lowercase": False},
    {"binary": True},
    {"dtype": np.uint8},
    {"dtype": "float32"},
    {"strip_accents": "ascii"},
    {"strip_accents": "unicode"},
    {"strip_accents": str.swapcase},
    {"preprocessor": str.upper},
    {"min_df": 2, "max_df": 0.2},
    {"min_df": 0.05, "max_df": 900},
    {"stop_words": "english"},
    {"stop_words": ["the", "café", "and of"], "ngram_range": (1, 2)},
    {"ngram_range": (1, 3)},
    {"ngram_range": (2, 2)},
    {"ngram_range": (2, 10**9)},
    {"analyzer": "char"},
    {"analyzer": "char", "ngram_range": (2, 4)},
    {"analyzer": "char_wb"},
    {"analyzer": "char_wb", "ngram_range": (1, 4)},
    {"analyzer": "char_wb", "ngram_range": (5, 6)},
    {"analyzer": str.split},
    {"token_pattern": r"\b\w+\b", "ngram_range": (1, 2)},
    {"token_pattern": r"(\w+)'t|\d", "ngram_range": (1, 2)},
    {"token_pattern": r"\w|\S", "ngram_range": (1, 2)},
    {"tokenizer": lambda text: text.split(" "), "token_pattern": None, "ngram_range": (1, 2)},
    {"tokenizer": str.split, "token_pattern": None, "stop_words": ["a", "the"]},
    {"vocabulary": ["the", "absent", "café"]},
    {"vocabulary": {"the", "and", "of the"}, "ngram_range": (1, 2)},
    {"vocabulary": {"the": 1, "and": 2, "of": 0}},
]


def assert_matrices_equal(actual, expected):
    assert (type(actual), actual.shape) == (type(expected), expected.shape)
    assert actual.dtype == expected.dtype
    actual.check_format()
    assert actual.has_canonical_format
    assert actual.nnz == expected.nnz
    assert (actual != expected).nnz == 0


@pytest.mark.filterwarnings("ignore:.*stop_words.*inconsistent")
@pytest.mark.parametrize("count", [12, 750], ids=["one batch", "several"])
@pytest.mark.parametrize("parameters", PARAMETER_SETS, ids=range(len(PARAMETER_SETS)))
def test_matches_twin(parameters, count, make_documents):
    train, test = make_documents(count, count), make_documents(1, count)
    actual, twin = CountVectorizer(**parameters), sklearn_text.CountVectorizer(**parameters)
    assert_matrices_equal(actual.fit_transform(train), twin.fit_transform(train))
    assert_matrices_equal(actual.transform(test), twin.transform(test))
    assert actual.vocabulary_ == twin.vocabulary_
    assert actual.fixed_vocabulary_ == twin.fixed_vocabulary_
    assert actual.get_feature_names_out().tolist() == twin.get_feature_names_out().tolist()
    for document in test[:12]:
        assert actual.build_analyzer()(document) == twin.build_analyzer()(document)


@pytest.mark.parametrize(
    ("parameters", "expected_terms"),
    [
        ({"max_features": 1}, ["zoo"]),
        ({"max_features": 3}, ["ant", "cow", "zoo"]),
        ({"max_features": 1, "binary": True}, ["cow"]),
        ({"max_features": 2, "max_df": 1}, ["ant", "zoo"]),
        ({"max_features": 9}, ["ant", "bee", "cow", "dog", "zoo"]),
    ],
)
def test_max_features_breaks_ties_by_code_point(parameters, expected_terms):
    documents = ["zoo zoo zoo dog cow", "bee cow ant"]
    for order in (documents, documents[::-1]):
        assert list(CountVectorizer(**parameters).fit(order).vocabulary_) == expected_terms


def test_max_features_over_several_batches(make_documents):
    documents = make_documents(0, 2000)
    full = sklearn_text.CountVectorizer()
    totals = full.fit_transform(documents).sum(axis=0).A1
    ranked = sorted(zip(-totals, full.get_feature_names_out(), strict=True))
    expected_terms = CountVectorizer(max_features=500).fit(documents).vocabulary_
    assert list(expected_terms) == sorted(term for _, term in ranked[:500])


@pytest.mark.parametrize("missing", [None, np.nan, np.float32("nan"), pd.NA])
@pytest.mark.parametrize("parameters", [{}, {"analyzer": "char_wb"}, {"analyzer": str.split}])
def test_missing_text_is_an_empty_row(missing, parameters):
    X = TfidfVectorizer(**parameters).fit_transform(["red apple", missing, "pear"])
    assert (X.getnnz(axis=1) > 0).tolist() == [True, False, True]


@pytest.mark.parametrize(
    "container",
    [
        iter,
        tuple,
        np.array,
        lambda texts: pd.Series(texts, index=range(len(texts), 0, -1), dtype="str"),
        lambda texts: pd.Series(texts, dtype="category"),
        lambda texts: [text.encode() for text in texts],
    ],
)
def test_any_iterable_of_text(container):
    documents = [f"café {number} no{number % 7}" for number in range(1100)]
    expected = CountVectorizer().fit_transform(documents)
    assert_matrices_equal(CountVectorizer().fit_transform(container(documents)), expected)


def test_files_and_encodings(tmp_path):
    path = tmp_path / "post"
    path.write_bytes("café noir".encode("latin-1"))
    by_name = CountVectorizer(input="filename", encoding="latin-1").fit([path, str(path)])
    assert list(by_name.vocabulary_) == ["café", "noir"]
    ignoring_errors = CountVectorizer(input="file", decode_error="ignore")
    assert list(ignoring_errors.fit([io.BytesIO(path.read_bytes())]).vocabulary_) == ["caf", "noir"]
    with pytest.raises(UnicodeDecodeError, match="document 0"):
        CountVectorizer(input="filename").fit([path])


def test_result_is_independent_of_n_jobs(make_documents):
    documents = make_documents(0, 10_000)
    serial = CountVectorizer(ngram_range=(1, 2), n_jobs=1)
    expected = serial.fit_transform(documents)
    assert_matrices_equal(clone(serial).set_params(n_jobs=3).fit_transform(documents), expected)
    with ThreadPoolExecutor(3) as pool:
        for X in pool.map(serial.set_params(n_jobs=2).transform, [documents] * 3):
            assert_matrices_equal(X, expected)


def test_results_share_no_arrays():
    vectorizer = CountVectorizer().fit(["red apple"])
    first = vectorizer.transform(["red"])
    first.indptr[:], first.indices[:], first.data[:] = 0, 0, 0
    assert vectorizer.transform(["red"]).toarray().tolist() == [[0, 1]]


def test_no_documents_or_no_known_terms():
    vectorizer = TfidfVectorizer().fit(["red apple"])
    assert vectorizer.transform([]).shape == (0, 2)
    assert vectorizer.transform(["", "pear"]).toarray().tolist() == [[0, 0], [0, 0]]


def test_follows_the_sparse_interface_setting():
    with config_context(sparse_interface="sparray"):
        assert isinstance(CountVectorizer().fit_transform(["red"]), sparse.csr_array)


@pytest.mark.parametrize("container", [sparse.csr_array, np.array])
def test_inverse_transform(container):
    vectorizer = CountVectorizer(vocabulary=["red", "apple"])
    rows = vectorizer.inverse_transform(container([[2, 1], [0, 0], [0, 3]]))
    assert [row.tolist() for row in rows] == [["red", "apple"], [], ["apple"]]
    with pytest.raises(ValueError, match="3 columns"):
        vectorizer.inverse_transform(container([[1, 1, 1]]))


def test_pickle_omits_the_vocabulary_dict(tmp_path, make_documents):
    documents = make_documents(0, 50)
    fitted = CountVectorizer().fit(documents)
    saved = pickle.dumps(fitted)
    assert fitted.vocabulary_ == pickle.loads(saved).vocabulary_
    assert pickle.dumps(fitted) == saved
    joblib.dump(fitted, tmp_path / "saved")
    mapped = joblib.load(tmp_path / "saved", mmap_mode="r")
    assert_matrices_equal(mapped.transform(documents), fitted.transform(documents))


@pytest.mark.parametrize("vectorizer", [CountVectorizer(), TfidfVectorizer()])
def test_unfitted(vectorizer):
    assert not hasattr(vectorizer, "vocabulary_")
    with pytest.raises(NotFittedError):
        vectorizer.transform(["red"])
    with pytest.raises(NotFittedError):
        vectorizer.get_feature_names_out()


@pytest.mark.parametrize(
    ("parameters", "documents", "error", "message"),
    [
        ({}, "red apple", ValueError, "got a str"),
        ({}, pd.DataFrame({"text": ["red"]}), ValueError, "one column"),
        ({}, [], ValueError, "empty vocabulary"),
        ({}, ["", None, "a"], ValueError, "2 or more characters"),
        ({"stop_words": "english"}, ["the"], ValueError, "in stop_words"),
        ({"min_df": 2}, ["red", "apple"], ValueError, "no terms remain"),
        ({"min_df": 2, "max_df": 0.5}, ["red", "red"], ValueError, "no terms remain"),
        ({}, ["red", 7], TypeError, "document 1, of type int"),
        ({"lowercase": False}, ["red", ["apple"]], TypeError, "document 1, of type list"),
        ({"analyzer": list}, [[1, 2]], TypeError, "must return strings"),
        ({"dtype": np.int8}, ["red " * 128], ValueError, "128 does not fit"),
    ],
)
def test_bad_input(parameters, documents, error, message):
    with pytest.raises(error, match=message):
        CountVectorizer(**parameters).fit(documents)
