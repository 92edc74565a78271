"""Conversion of documents to terms, one batch at a time.

Steps that need Python, such as a user's functions, run in order on the calling thread and produce
a batch of arrays. The remaining steps run on those arrays, on any thread.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils._missing import is_pandas_na, is_scalar_nan

from scratchlab.features.text.engine import tokenization
from scratchlab.features.text.engine.string_array import StringArray, encode_strings, encode_words
from scratchlab.features.text.engine.token_patterns import WordRule
from scratchlab.features.text.engine.tokenization import Tokens
from scratchlab.features.text.engine.vocabulary import UNKNOWN, Vocabulary
from scratchlab.runtime.arrays import IndexArray
from scratchlab.runtime.threads import split_range

# In characters. Batches grow with the text read so far, so they use a small fraction of memory.
MIN_BATCH_SIZE, MAX_BATCH_SIZE = 1 << 15, 1 << 19
CHARACTERS_PER_TOKEN = 8
SERIES_BLOCK_SIZE = 512

type Batch = StringArray | Tokens


class Analyzer(NamedTuple):
    extract_text: Callable[[Any], Any]
    tokenizer: WordRule | str | Callable[[Any], Iterable[str]]  # a str is "char" or "char_wb"
    ngram_range: tuple[int, int] = (1, 1)
    stop_words: frozenset[str] = frozenset()

    def iterate_batches(self, documents: Iterable[Any]) -> Iterator[Batch]:
        """Yield at least one batch: of tokens if `tokenizer` is a function, else of texts."""
        extract_text, tokenizer = self.extract_text, self.tokenizer
        normalize_spaces = _SPACE_NORMALIZERS[tokenizer] if isinstance(tokenizer, str) else None
        strings: list[str] = []
        offsets, position, batch_end = [0], 0, MIN_BATCH_SIZE
        for row, document in enumerate(_iterate_documents(documents)):
            if position >= batch_end:
                yield self._encode_batch(strings, offsets)
                strings, offsets = [], [0]
                batch_end = position + min(max(position // 16, MIN_BATCH_SIZE), MAX_BATCH_SIZE)
            is_missing = not isinstance(document, str) and _is_missing(document)
            try:
                if callable(tokenizer):
                    strings += () if is_missing else tokenizer(extract_text(document))
                    position += CHARACTERS_PER_TOKEN * (len(strings) - offsets[-1] + 1)
                    offsets.append(len(strings))
                else:
                    text = "" if is_missing else extract_text(document)
                    if not isinstance(text, str):
                        raise TypeError(f"Expected a str, but got {type(text).__name__}.")
                    strings.append(normalize_spaces(text) if normalize_spaces else text)
                    position += len(text) + 1
            except (TypeError, UnicodeError) as error:
                error.add_note(f"Raised for document {row}, of type {type(document).__name__}.")
                raise
        yield self._encode_batch(strings, offsets)

    def _encode_batch(self, strings: list[str], offsets: list[int]) -> Batch:
        if not callable(self.tokenizer):
            return encode_strings(strings)
        try:
            return Tokens(encode_words(strings), np.array(offsets, np.int64))
        except TypeError as error:
            raise TypeError(f"A tokenizer or analyzer must return strings: {error}") from None

    def find_terms(self, batch: Batch) -> Tokens:
        if isinstance(batch, Tokens):
            words = batch
        elif isinstance(self.tokenizer, WordRule):
            words = tokenization.find_words(batch, self.tokenizer)
        elif self.tokenizer == "char":
            return tokenization.find_character_ngrams(batch, *self.ngram_range)
        else:
            return tokenization.find_padded_word_ngrams(batch, *self.ngram_range)
        if self.stop_words:
            words = words.filter(_build_vocabulary(self.stop_words).find(words.strings) == UNKNOWN)
        return tokenization.find_word_ngrams(words, *self.ngram_range)

    def analyze(self, document: Any) -> list[str]:
        return self.find_terms(next(self.iterate_batches([document]))).strings.decode()

    def exclude_stop_words(self, vocabulary: Vocabulary) -> IndexArray:
        """Return the ids of all other terms. A pair of Chinese characters can form a stop word."""
        is_included = np.ones(len(vocabulary), np.bool_)
        if words := [word for word in self.stop_words if not word.isascii() and " " not in word]:
            term_ids = vocabulary.find(encode_strings(words))
            is_included[term_ids[term_ids != UNKNOWN]] = False
        return is_included.nonzero()[0]


def _iterate_documents(documents: Any) -> Iterable[Any]:
    if isinstance(documents, (str, bytes)) or hasattr(type(documents), "columns"):
        raise ValueError(
            "Iterable over raw text documents expected, such as a list or one column of a "
            f"table, but got a {type(documents).__name__}."
        )
    if hasattr(documents, "iloc") and len(documents) > SERIES_BLOCK_SIZE:
        # pandas converts strings ten times faster in blocks than one at a time.
        blocks = split_range(len(documents), SERIES_BLOCK_SIZE)
        return chain.from_iterable(documents.iloc[rows].tolist() for rows in blocks)
    return documents


@lru_cache(maxsize=8)
def _build_vocabulary(words: frozenset[str]) -> Vocabulary:
    return Vocabulary(encode_strings(list(words)))


def _is_missing(document: Any) -> bool:
    return document is None or is_scalar_nan(document) or is_pandas_na(document)


def _pad_words(text: str) -> str:
    return f" {'  '.join(words)} " if (words := text.split()) else ""


_SPACE_NORMALIZERS: dict[str, Callable[[str], str]] = {
    "char": partial(re.compile(r"\s\s+").sub, " "),
    "char_wb": _pad_words,
}
