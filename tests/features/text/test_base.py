import threading

import pytest
from sklearn.feature_extraction import text as sklearn_text

from scratchlab import CountVectorizer


def override_analyzer(base):
    class Stemming(base):
        def build_analyzer(self):
            analyze = super().build_analyzer()
            return lambda document: (term[:3] for term in analyze(document))

    return Stemming


def override_tokenizer(base):
    class Reversing(base):
        def build_tokenizer(self):
            tokenize = super().build_tokenizer()
            return lambda text: tokenize(text)[::-1]

    return Reversing


def override_preprocessor(base):
    class Doubling(base):
        def build_preprocessor(self):
            preprocess = super().build_preprocessor()
            return lambda text: preprocess(text) * 2

    return Doubling


@pytest.mark.parametrize("subclass", [override_analyzer, override_tokenizer, override_preprocessor])
def test_a_subclass_can_replace_a_step(subclass, make_documents):
    documents = make_documents(0, 30)
    actual = subclass(CountVectorizer)(ngram_range=(1, 2)).fit(documents)
    twin = subclass(sklearn_text.CountVectorizer)(ngram_range=(1, 2)).fit(documents)
    assert actual.vocabulary_ == twin.vocabulary_
    assert (actual.transform(documents) != twin.transform(documents)).nnz == 0


def test_custom_tokenizer_runs_once_per_document_in_order_on_the_calling_thread(make_documents):
    documents, calls = make_documents(0, 3000), []

    def tokenize(text):
        calls.append((text, threading.get_ident()))
        return text.split()

    CountVectorizer(tokenizer=tokenize, lowercase=False, n_jobs=2).fit(documents)
    assert calls == [(text, threading.get_ident()) for text in documents]


def test_pretokenized_documents():
    vectorizer = CountVectorizer(tokenizer=list, lowercase=False, ngram_range=(1, 2))
    terms = vectorizer.fit([["New York", "pie"]]).vocabulary_
    assert list(terms) == ["New York", "New York pie", "pie"]
