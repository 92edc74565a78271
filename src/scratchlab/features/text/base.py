"""The vectorizers' parameters, and the steps that they select: decode, preprocess, tokenize."""

import re
import unicodedata
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import DTypeLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
lazy from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from scratchlab.features.text.engine.analyzer import Analyzer
from scratchlab.features.text.engine.token_patterns import (
    DEFAULT_TOKEN_PATTERN,
    build_default_rule,
    compile_token_pattern,
)
from scratchlab.features.text.parameters import CONSTRAINTS, check_parameters


class BaseVectorizer(BaseEstimator):
    """Each `build_` method returns one step as a function, and a subclass may override it."""

    _parameter_constraints: ClassVar[dict[str, Any]] = CONSTRAINTS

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
        dtype: DTypeLike = np.int64,
        n_jobs: int | None = None,
    ) -> None:
        self.input = input
        self.encoding = encoding
        self.decode_error = decode_error
        self.strip_accents = strip_accents
        self.lowercase = lowercase
        self.preprocessor = preprocessor
        self.tokenizer = tokenizer
        self.stop_words = stop_words
        self.token_pattern: Any = token_pattern
        self.ngram_range = ngram_range
        self.analyzer = analyzer
        self.max_df = max_df
        self.min_df = min_df
        self.max_features = max_features
        self.vocabulary = vocabulary
        self.binary = binary
        self.dtype = dtype
        self.n_jobs = n_jobs

    def _validate_params(self) -> None:
        super()._validate_params()
        check_parameters(self)

    def decode(self, doc: Any) -> Any:
        """Read one document as `input` describes it, and decode it if it is bytes.

        Parameters
        ----------
        doc : str, bytes, file or path
            The document.

        Returns
        -------
        str
            Its text.

        Examples
        --------
        >>> from scratchlab import CountVectorizer
        >>> CountVectorizer(encoding="latin-1").decode("café".encode("latin-1"))
        'café'
        """
        if self.input == "filename":
            doc = Path(doc).read_bytes()
        elif self.input == "file":
            doc = doc.read()
        return doc.decode(self.encoding, self.decode_error) if isinstance(doc, bytes) else doc

    def build_preprocessor(self) -> Callable[[Any], Any]:
        """Return the step that applies `lowercase` and `strip_accents`, or else `preprocessor`.

        Returns
        -------
        callable
            A function from text to text.

        Examples
        --------
        >>> from scratchlab import CountVectorizer
        >>> CountVectorizer(strip_accents="unicode").build_preprocessor()("Café")
        'cafe'
        """
        if self.preprocessor is not None:
            return self.preprocessor
        lower = str.lower if self.lowercase else _identity
        if self.strip_accents is None:
            return lower
        strip = self.strip_accents
        strip = strip if callable(strip) else _ACCENT_STRIPPERS[strip]
        return lambda text: strip(lower(text))

    def build_tokenizer(self) -> Callable[[Any], Iterable[str]]:
        """Return the step that applies `token_pattern`, or else `tokenizer`.

        Returns
        -------
        callable
            A function from text to its words.

        Examples
        --------
        >>> from scratchlab import CountVectorizer
        >>> CountVectorizer().build_tokenizer()("A red, red rose")
        ['red', 'red', 'rose']
        """
        if self.tokenizer is not None:
            return self.tokenizer
        if self.token_pattern == DEFAULT_TOKEN_PATTERN:
            return Analyzer(_identity, build_default_rule()).analyze
        return re.compile(self.token_pattern).findall

    def get_stop_words(self) -> frozenset[str] | None:
        """Return the words that `stop_words` selects.

        Returns
        -------
        frozenset of str, or None
            It is None if `stop_words` is None.

        Examples
        --------
        >>> from scratchlab import CountVectorizer
        >>> "the" in CountVectorizer(stop_words="english").get_stop_words()
        True
        """
        if isinstance(self.stop_words, str):
            return ENGLISH_STOP_WORDS
        return None if self.stop_words is None else frozenset(self.stop_words)

    def build_analyzer(self) -> Callable[[Any], list[str]]:
        """Return all the steps combined: decoding, preprocessing, tokenization and n-grams.

        Returns
        -------
        callable
            A function from one document to its terms.

        Examples
        --------
        >>> from scratchlab import CountVectorizer
        >>> CountVectorizer(ngram_range=(1, 2)).build_analyzer()("Red rose")
        ['red', 'rose', 'red rose']
        """
        return self._combine_steps().analyze

    def _build_batch_analyzer(self) -> Analyzer:
        if type(self).build_analyzer is BaseVectorizer.build_analyzer:
            return self._combine_steps()
        return Analyzer(_identity, self.build_analyzer())

    def _combine_steps(self) -> Analyzer:
        if callable(self.analyzer):
            return Analyzer(self.decode, self.analyzer)
        decode, preprocess = self.decode, self.build_preprocessor()
        ngram_range = int(self.ngram_range[0]), int(self.ngram_range[1])

        def extract_text(document: Any) -> Any:
            return preprocess(decode(document))

        if self.analyzer != "word":
            return Analyzer(extract_text, self.analyzer, ngram_range)
        is_builtin = type(self).build_tokenizer is BaseVectorizer.build_tokenizer
        rule = is_builtin and self.tokenizer is None and compile_token_pattern(self.token_pattern)
        stop_words = frozenset(self.get_stop_words() or ())
        return Analyzer(extract_text, rule or self.build_tokenizer(), ngram_range, stop_words)

    def _check_stop_words(self, analyzer: Analyzer) -> None:
        """Warn of stop words that cannot match, such as "The" if text is lowercased."""
        stop_words = analyzer.stop_words
        # The English list suits the built-in steps, and a user's step may reject a single word.
        if not stop_words or self.stop_words == "english" or self.tokenizer or self.preprocessor:
            return
        analyze = Analyzer(self.build_preprocessor(), analyzer.tokenizer).analyze
        unmatched_words = stop_words.difference(analyze(" ".join(stop_words)))
        if tokens := set(analyze(" ".join(unmatched_words))) - stop_words:
            warnings.warn(
                "Some stop_words cannot match, being inconsistent with the preprocessing: they "
                f"are tokenized as {sorted(tokens)!r:.200}, which are not stop words.",
                stacklevel=2,
            )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags


def _identity(text: Any) -> Any:
    return text


def _strip_accents_unicode(text: str) -> str:
    return text if text.isascii() else _NON_ASCII_RUN.sub(_remove_combining_marks, text)


def _remove_combining_marks(match: re.Match[str]) -> str:
    decomposed = unicodedata.normalize("NFKD", match[0])
    return "".join(character for character in decomposed if not unicodedata.combining(character))


def _strip_accents_ascii(text: str) -> str:
    return unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()


_NON_ASCII_RUN = re.compile(r"[^\x00-\x7f]+")
_ACCENT_STRIPPERS = {"unicode": _strip_accents_unicode, "ascii": _strip_accents_ascii}
