"""TF-IDF: term counts, with lower weights for terms that occur in many documents."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import DTypeLike, NDArray
from sklearn.exceptions import NotFittedError
from sklearn.utils._param_validation import StrOptions

from scratchlab.features.text.count_vectorizer import CountVectorizer
from scratchlab.features.text.engine.token_patterns import DEFAULT_TOKEN_PATTERN
from scratchlab.features.text.parameters import CONSTRAINTS, require_parameter
from scratchlab.runtime.arrays import FloatArray, IndexArray
from scratchlab.runtime.jit import jit
from scratchlab.runtime.threads import split_range

ENTRIES_PER_BLOCK = 1 << 15


def apply_sublinear_tf(counts: NDArray[Any]) -> None:
    """Replace each count c in `counts` (stored entries,) by 1 + ln c."""
    np.log(counts, out=counts)
    counts += 1


def compute_idf(document_frequencies: FloatArray, document_count: int, smooth: bool) -> FloatArray:
    """Return 1 + ln(n / df), of shape (terms,), for a term in df of the n documents.

    `smooth` adds 1 to n and df, as if one more document held every term. Without it, a term of a
    fixed vocabulary that is in no document counts as in one.
    """
    return 1 + np.log(
        max(document_count + smooth, 1) / np.maximum(document_frequencies + smooth, 1)
    )


@jit(_nrt=False, no_cfunc_wrapper=True)
def normalize_rows(values: NDArray[Any], indptr: IndexArray, is_l2: bool) -> None:
    """Divide each row x of a CSR matrix by sqrt(sum_t x_t^2) if `is_l2`, else by sum_t |x_t|."""
    for row in range(len(indptr) - 1):
        total = np.float64(0)
        for entry in range(indptr[row], indptr[row + 1]):
            total += values[entry] * values[entry] if is_l2 else abs(values[entry])
        norm = np.sqrt(total) if is_l2 else total
        for entry in range(indptr[row], indptr[row + 1]):
            values[entry] /= norm


class TfidfVectorizer(CountVectorizer):
    r"""TF-IDF: `X[d, t] = tf(d, t) * idf(t)`, with each row then scaled to length 1 in `norm`.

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
    dtype : {np.float64, np.float32}, default=np.float64
        The type of the weights.
    norm : {"l2", "l1"} or None, default="l2"
        The norm in which each row is scaled to length 1. None leaves the rows unscaled.
    use_idf : bool, default=True
        If False, idf(t) is 1.
    smooth_idf : bool, default=True
        Whether 1 is added to n and df in idf(t) = 1 + ln(n / df).
    sublinear_tf : bool, default=False
        Whether tf is 1 + ln(count) instead of the count.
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
    idf_ : ndarray of shape (terms,)
        idf(t). It exists only if `use_idf` is True.

    Examples
    --------
    >>> from scratchlab import TfidfVectorizer
    >>> TfidfVectorizer().fit_transform(["red apple", "red rose"]).toarray().round(2)
    array([[0.81, 0.58, 0.  ],
           [0.  , 0.58, 0.81]])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **CONSTRAINTS,
        "norm": [StrOptions({"l1", "l2"}), None],
        "use_idf": ["boolean"],
        "smooth_idf": ["boolean"],
        "sublinear_tf": ["boolean"],
    }

    def __init__(
        self,
        *,
        input: str = "content",
        encoding: str = "utf-8",
        decode_error: str = "strict",
        strip_accents: str | Callable[[str], str] | None = None,
        lowercase: bool = True,
        preprocessor: Callable[[Any], Any] | None = None,
        tokenizer: Callable[[Any], Iterable[str]] | None = None,
        stop_words: str | Collection[str] | None = None,
        token_pattern: str | None = DEFAULT_TOKEN_PATTERN,
        ngram_range: tuple[int, int] = (1, 1),
        analyzer: str | Callable[[Any], Iterable[str]] = "word",
        max_df: float = 1.0,
        min_df: float = 1,
        max_features: int | None = None,
        vocabulary: Mapping[str, int] | Collection[str] | None = None,
        binary: bool = False,
        dtype: DTypeLike = np.float64,
        norm: str | None = "l2",
        use_idf: bool = True,
        smooth_idf: bool = True,
        sublinear_tf: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        arguments = locals()
        super().__init__(**{name: arguments[name] for name in CONSTRAINTS})
        self.norm = norm
        self.use_idf = use_idf
        self.smooth_idf = smooth_idf
        self.sublinear_tf = sublinear_tf

    def _validate_params(self) -> None:
        super()._validate_params()
        is_float = np.dtype(self.dtype) in (np.float32, np.float64)
        require_parameter(self, "dtype", is_float, "be float32 or float64")

    def fit_transform(self, raw_documents: Iterable[Any], y: Any = None) -> Any:
        """Learn the vocabulary and `idf_`, and return the weights from the same pass.

        Parameters
        ----------
        raw_documents : iterable of str, bytes, files or paths
            The documents, as `input` describes them. The iterable is read once.
        y : None
            It is ignored.

        Returns
        -------
        sparse matrix of shape (documents, terms)
            The weights, in CSR format.

        Examples
        --------
        >>> from scratchlab import TfidfVectorizer
        >>> TfidfVectorizer(norm="l1").fit_transform(["red red red rose"]).toarray()
        array([[0.75, 0.25]])
        """
        X = super().fit_transform(raw_documents)
        self.__dict__.pop("idf_", None)  # of an earlier fit
        if self.use_idf:
            document_frequencies = np.zeros(X.shape[1])
            np.add.at(document_frequencies, X.indices, 1.0)
            idf = compute_idf(document_frequencies, X.shape[0], self.smooth_idf)
            self.idf_ = idf.astype(X.dtype, copy=False)
        return self._apply_weights(X)

    def transform(self, raw_documents: Iterable[Any]) -> Any:
        """Return the weights of the fitted terms. Other terms are ignored.

        Parameters
        ----------
        raw_documents : iterable of str, bytes, files or paths
            The documents, as `input` describes them. The iterable is read once.

        Returns
        -------
        sparse matrix of shape (documents, terms)
            The weights, in CSR format.

        Examples
        --------
        >>> from scratchlab import TfidfVectorizer
        >>> TfidfVectorizer().fit(["red rose"]).transform(["a red car"]).toarray()
        array([[1., 0.]])
        """
        if self.use_idf and not hasattr(self, "idf_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit.")
        return self._apply_weights(super().transform(raw_documents))

    def _apply_weights(self, X: Any) -> Any:
        if self.sublinear_tf:
            apply_sublinear_tf(X.data)
        if self.use_idf:
            for entries in split_range(X.nnz, ENTRIES_PER_BLOCK):
                X.data[entries] *= self.idf_.take(X.indices[entries])
        if self.norm is not None:
            normalize_rows(X.data, X.indptr, self.norm == "l2")
        return X
