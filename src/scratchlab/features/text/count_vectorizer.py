"""The bag of words: how often each term occurs in each document."""

import warnings
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.utils import metadata_routing
from sklearn.utils.validation import check_array

from scratchlab.features.text.base import BaseVectorizer
from scratchlab.features.text.engine.counting import InvertedIndex, count_terms, stack_rows
from scratchlab.features.text.engine.string_array import encode_words
from scratchlab.features.text.engine.vocabulary import Vocabulary, argsort_strings
from scratchlab.runtime.arrays import IndexArray
from scratchlab.runtime.state import State, StateMixin


class CountVectorizer(StateMixin, BaseVectorizer):
    r"""The bag of words: `X[d, t]` is the number of times that term t occurs in document d.

    Columns are sorted by code point. A missing document is an empty row.

    Parameters
    ----------
    input : {"content", "file", "filename"}, default="content"
        Whether a document is a str or bytes, an object with `read`, or a path.
    encoding : str, default="utf-8"
        The encoding of a document that is bytes.
    decode_error : {"strict", "ignore", "replace"}, default="strict"
        The handling of bytes that are invalid in `encoding`.
    strip_accents : {"ascii", "unicode"}, callable or None, default=None
        After NFKD normalization, "ascii" drops non-ASCII characters and "unicode" combining marks.
    lowercase : bool, default=True
        Whether the text is converted to lower case.
    preprocessor : callable, optional
        A function from text to text, which replaces `lowercase` and `strip_accents`.
    tokenizer : callable, optional
        A function from text to words, which replaces `token_pattern`.
    stop_words : "english" or collection of str, optional
        The words to drop.
    token_pattern : str or None, default=r"(?u)\b\w\w+\b"
        A regular expression for a word, with at most one group. The default also keeps combining
        marks in their word, and yields single characters and pairs in scripts such as Chinese.
    ngram_range : tuple of two int, default=(1, 1)
        The minimum and maximum number of words or characters in a term.
    analyzer : {"word", "char", "char_wb"} or callable, default="word"
        Whether a term consists of words, characters, or characters within one padded word. A
        callable maps a document to its terms, and replaces all other steps.
    max_df : float or int, default=1.0
        A term in more than this fraction (float) or number (int) of documents is dropped.
    min_df : float or int, default=1
        A term in fewer than this fraction (float) or number (int) of documents is dropped.
    max_features : int, optional
        The number of most frequent terms to keep. Of equally frequent terms, the first sorted wins.
    vocabulary : mapping or collection of str, optional
        Fixed terms, or a mapping from term to column, in place of those learned in `fit`.
    binary : bool, default=False
        Whether every non-zero count is replaced by 1.
    dtype : dtype, default=np.int64
        The type of the counts.
    n_jobs : int or None, default=None
        The number of threads. None and -1 mean every core. The results do not depend on it.

    Attributes
    ----------
    vocabulary_ : dict
        Each term's column, built on request from `terms_`.
    terms_ : Vocabulary
        The terms as a hash table that compiled code can read.
    fixed_vocabulary_ : bool
        Whether the terms came from the parameter `vocabulary`.

    Examples
    --------
    >>> from scratchlab import CountVectorizer
    >>> vectorizer = CountVectorizer()
    >>> vectorizer.fit_transform(["Red apple", "red, red rose"]).toarray()
    array([[1, 1, 0],
           [0, 2, 1]])
    >>> vectorizer.vocabulary_
    {'apple': 0, 'red': 1, 'rose': 2}
    """

    __metadata_request__fit: ClassVar = {"raw_documents": metadata_routing.UNUSED}
    __metadata_request__transform: ClassVar = {"raw_documents": metadata_routing.UNUSED}

    def fit(self, raw_documents: Iterable[Any], y: Any = None) -> Self:
        """Learn the vocabulary and, for TF-IDF, the inverse document frequencies.

        Parameters
        ----------
        raw_documents : iterable of str, bytes, files or paths
            The documents, as `input` describes them. The iterable is read once.
        y : None
            It is ignored.

        Returns
        -------
        self
            The fitted estimator.

        Examples
        --------
        >>> from scratchlab import CountVectorizer
        >>> vectorizer = CountVectorizer().fit(["red apple", "red rose"])
        >>> len(vectorizer.vocabulary_)
        3
        """
        self.fit_transform(raw_documents)
        return self

    def fit_transform(self, raw_documents: Iterable[Any], y: Any = None) -> Any:
        """Learn the vocabulary, and return the counts from the same pass.

        Parameters
        ----------
        raw_documents : iterable of str, bytes, files or paths
            The documents, as `input` describes them. The iterable is read once.
        y : None
            It is ignored.

        Returns
        -------
        sparse matrix of shape (documents, terms)
            The counts, in CSR format.

        Examples
        --------
        >>> from scratchlab import CountVectorizer
        >>> CountVectorizer().fit_transform(["to be or not to be"]).toarray()
        array([[2, 1, 1, 2]])
        """
        self._validate_params()
        if self.vocabulary is not None:
            self._set_fixed_vocabulary()
            return CountVectorizer.transform(self, raw_documents)  # without a subclass's weights
        analyzer = self._build_batch_analyzer()
        self._check_stop_words(analyzer)
        index = InvertedIndex(raw_documents, analyzer, self.n_jobs)
        term_ids = self._select_terms(index, analyzer.exclude_stop_words(index.vocabulary))
        self.terms_ = Vocabulary(index.vocabulary.terms.take(term_ids))
        self.fixed_vocabulary_ = False
        batches = index.convert_to_rows(term_ids)
        del index  # frees the unpruned vocabulary before the matrix is allocated
        return stack_rows(batches, len(term_ids), np.dtype(self.dtype), self.binary)

    def transform(self, raw_documents: Iterable[Any]) -> Any:
        """Count the terms of the fitted vocabulary. Other terms are ignored.

        Parameters
        ----------
        raw_documents : iterable of str, bytes, files or paths
            The documents, as `input` describes them. The iterable is read once.

        Returns
        -------
        sparse matrix of shape (documents, terms)
            The counts, in CSR format.

        Examples
        --------
        >>> from scratchlab import CountVectorizer
        >>> vectorizer = CountVectorizer().fit(["red apple", "red rose"])
        >>> vectorizer.transform(["a red, red car"]).toarray()
        array([[0, 2, 0]])
        """
        terms = self._get_fitted_terms()
        batches = count_terms(raw_documents, self._build_batch_analyzer(), terms, self.n_jobs)
        return stack_rows(batches, len(terms), np.dtype(self.dtype), self.binary)

    def _select_terms(self, index: InvertedIndex, term_ids: IndexArray) -> IndexArray:
        """Return the `term_ids` that pass `min_df`, `max_df` and `max_features`, sorted by term."""
        if not len(term_ids):
            cause = "The default token_pattern needs words of 2 or more characters."
            if self.stop_words:
                cause = "Every word may be in stop_words, or too short for token_pattern."
            raise ValueError(f"empty vocabulary: the documents have no terms. {cause}")
        min_count, max_count = (
            limit if isinstance(limit, Integral) else limit * index.document_count
            for limit in (self.min_df, self.max_df)
        )
        frequencies = index.compute_frequencies(binary=True)
        term_ids = term_ids[((min_count <= frequencies) & (frequencies <= max_count))[term_ids]]
        if not len(term_ids):
            raise ValueError(
                f"After pruning, no terms remain: none is in at least {min_count:g} (min_df) and "
                f"at most {max_count:g} (max_df) of the {index.document_count} documents."
            )
        term_ids = term_ids[argsort_strings(index.vocabulary.terms.take(term_ids))]
        if self.max_features is None:
            return term_ids
        ranking = np.argsort(-index.compute_frequencies(self.binary)[term_ids], kind="stable")
        return term_ids[np.sort(ranking[: self.max_features])]

    def _set_fixed_vocabulary(self) -> None:
        terms: Any = self.vocabulary
        if isinstance(terms, Mapping):
            terms = sorted(terms, key=terms.__getitem__)
        terms = sorted(terms) if isinstance(terms, set | frozenset) else list(terms)
        is_lowercased = self.lowercase and not self.preprocessor and not callable(self.analyzer)
        if is_lowercased and (text := "".join(terms)) != text.lower():
            message = "Terms of the vocabulary in upper case cannot match while lowercase=True."
            warnings.warn(message, stacklevel=2)
        self.fixed_vocabulary_, self.terms_ = True, Vocabulary(encode_words(terms))

    def _get_fitted_terms(self) -> Vocabulary:
        if not hasattr(self, "terms_"):
            if self.vocabulary is None:
                raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit.")
            self._validate_params()
            self._set_fixed_vocabulary()
        return self.terms_

    @property
    def vocabulary_(self) -> dict[str, int]:
        """Each term's column. Changing this dict does not change the vectorizer."""
        return self.terms_.ids_by_term

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Return the term of each column.

        Parameters
        ----------
        input_features : None
            It is ignored.

        Returns
        -------
        ndarray of shape (terms,)
            The terms, as Python strings.

        Examples
        --------
        >>> from scratchlab import CountVectorizer
        >>> vectorizer = CountVectorizer().fit(["red apple", "red rose"])
        >>> vectorizer.get_feature_names_out().tolist()
        ['apple', 'red', 'rose']
        """
        return np.array(self._get_fitted_terms().terms.decode(), dtype=object)

    def inverse_transform(self, X: Any) -> list[NDArray[np.object_]]:
        """Return, for each row of X, the terms whose entry is not 0.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (documents, terms)
            Counts or weights.

        Returns
        -------
        list of ndarray
            The terms of each document.

        Examples
        --------
        >>> from scratchlab import CountVectorizer
        >>> vectorizer = CountVectorizer().fit(["red apple", "red rose"])
        >>> vectorizer.inverse_transform([[0, 2, 1]])[0].tolist()
        ['red', 'rose']
        """
        names = self.get_feature_names_out()
        nonzero = sparse.csr_array(check_array(X, accept_sparse="csr", copy=True) != 0)
        if nonzero.shape[1] != len(names):
            raise ValueError(f"X has {nonzero.shape[1]} columns, but there are {len(names)} terms.")
        return np.split(names[nonzero.indices], nonzero.indptr[1:-1])

    def export_state(self) -> State:
        state = super().export_state()
        if "terms_" in state:
            state["term_bytes"], state["term_offsets"] = state.pop("terms_").get_arrays()
        return state

    def import_state(self, state: State) -> Self:
        state = dict(state)
        if "term_bytes" in state:
            self.terms_ = Vocabulary.from_arrays(state.pop("term_bytes"), state.pop("term_offsets"))
        return super().import_state(state)
