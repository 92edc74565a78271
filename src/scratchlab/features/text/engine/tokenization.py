"""Words, characters and their n-grams, as spans of a UTF-8 buffer."""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from scratchlab.features.text.engine.string_array import ByteArray, StringArray
from scratchlab.features.text.engine.token_patterns import (
    EXCLUDED,
    LETTER,
    MARK,
    SEPARATOR,
    UNSPACED,
    WordRule,
)
from scratchlab.runtime.arrays import BoolArray, IndexArray
from scratchlab.runtime.jit import jit


class Tokens(NamedTuple):
    """Document `d` has the strings from index `offsets[d]` up to `offsets[d + 1]`."""

    strings: StringArray
    offsets: IndexArray
    has_unspaced: bool = False  # whether some are of a script without spaces between words

    def filter(self, mask: BoolArray) -> Tokens:
        indices = mask.nonzero()[0]
        offsets = indices.searchsorted(self.offsets)
        return Tokens(self.strings.take(indices), offsets, self.has_unspaced)


def find_words(documents: StringArray, rule: WordRule) -> Tokens:
    # A word takes at least two bytes, counting the separator after it or its document's end.
    spans = np.empty((2, (len(documents.buffer) + len(documents.starts)) // 2), np.int64)
    offsets = np.zeros(len(documents.starts) + 1, np.int64)
    count, has_unspaced = _scan_words(documents, *rule, spans, offsets)
    words = StringArray(documents.buffer, spans[0, :count], spans[1, :count])
    return Tokens(words, offsets, has_unspaced)


@jit(_nrt=False, no_cfunc_wrapper=True)
def _scan_words(
    documents: StringArray,
    classes: ByteArray,
    min_length: int,
    spans: IndexArray,
    offsets: IndexArray,
) -> tuple[int, bool]:
    buffer, starts, ends = documents
    count, has_unspaced = 0, False
    for document in range(len(starts)):
        position, stop = starts[document], ends[document]
        start, length, run_class = position, 0, SEPARATOR
        while position <= stop:
            next_class, width = SEPARATOR, 1
            if position < stop:
                code = np.int64(buffer[uint64(position)])
                if code >= 0x80:  # UTF-8: the first byte says how many follow, with six bits each
                    width = 2 if code < 0xE0 else 3 if code < 0xF0 else 4
                    code &= 0x7F >> width
                    for continuation in range(position + 1, position + width):
                        code = code << 6 | np.int64(buffer[continuation] & 0x3F)
                next_class = classes[uint64(code)]
            if (next_class == run_class and next_class != UNSPACED) or next_class == MARK:
                length += 1
            elif next_class == EXCLUDED or (run_class == EXCLUDED and next_class == LETTER):
                run_class = EXCLUDED
            else:
                if run_class == UNSPACED or (run_class == LETTER and length >= min_length):
                    spans[0, count], spans[1, count] = start, position
                    count += 1
                    has_unspaced |= run_class == UNSPACED
                start, length, run_class = position, 1, next_class
            position += width
        offsets[document + 1] = count
    return count, has_unspaced


def find_word_ngrams(words: Tokens, min_n: int, max_n: int) -> Tokens:
    """Return word n-grams. If `max_n` is 1, also pairs of words with no space, as in Chinese."""
    if max_n == 1:
        return _find_ngrams(words, 1, 2, adjacent_only=True) if words.has_unspaced else words
    source, starts, ends = words.strings
    joined = StringArray(np.empty(len(source) + len(starts), np.uint8), starts.copy(), ends.copy())
    _join_words(source, joined, words.has_unspaced)
    return _find_ngrams(Tokens(joined, words.offsets), min_n, max_n)


@jit(_nrt=False, no_cfunc_wrapper=True)
def _join_words(source: ByteArray, words: StringArray, has_unspaced: bool) -> None:
    """Copy words from `source`, one space apart unless adjacent, so that an n-gram is one span."""
    buffer, starts, ends = words
    size, previous_end = 0, 0
    for word in range(len(starts)):
        start, end = starts[word], ends[word]
        if not (has_unspaced and start == previous_end):
            buffer[size] = 0x20
            size += 1
        starts[word] = size
        for position in range(start, end):
            buffer[uint64(size)] = source[uint64(position)]
            size += 1
        ends[word], previous_end = size, end


def _find_characters(documents: StringArray) -> Tokens:
    """Return every character of `documents`, which must be contiguous."""
    is_start = np.empty(len(documents.buffer) + 1, np.bool_)
    is_start[:-1], is_start[-1] = documents.buffer & 0xC0 != 0x80, True  # no continuation byte
    starts = is_start.nonzero()[0]
    offsets = np.zeros(len(documents.ends) + 1, np.int64)
    offsets[1:] = starts.searchsorted(documents.ends)
    return Tokens(StringArray(documents.buffer, starts[:-1], starts[1:]), offsets)


def find_character_ngrams(documents: StringArray, min_n: int, max_n: int) -> Tokens:
    characters = _find_characters(documents)
    return characters if max_n == 1 else _find_ngrams(characters, min_n, max_n)


def find_padded_word_ngrams(documents: StringArray, min_n: int, max_n: int) -> Tokens:
    """Return character n-grams within words, each of which has a space at both ends."""
    characters, document_offsets, _ = _find_characters(documents)
    is_space = characters.buffer[characters.starts] == ord(" ")
    is_word_start = np.ones(len(is_space) + 1, np.bool_)
    is_word_start[1:-1] = is_space[:-1] & is_space[1:]
    word_offsets = is_word_start.nonzero()[0]
    ngrams = _find_ngrams(Tokens(characters, word_offsets), min_n, max_n, keep_short=True)
    return Tokens(ngrams.strings, ngrams.offsets[word_offsets.searchsorted(document_offsets)])


def _find_ngrams(
    tokens: Tokens, min_n: int, max_n: int, adjacent_only: bool = False, keep_short: bool = False
) -> Tokens:
    """Return spans of `min_n` to `max_n` tokens. `keep_short` keeps a shorter group as one span."""
    size_count = max_n - min_n + 1
    if size_count > 4:  # allocate nothing for n-grams longer than every group
        size_count = min(size_count, np.diff(tokens.offsets).max(initial=0))
    buffer, starts, ends = tokens.strings
    spans = np.empty((2, len(starts) * size_count), np.int64)
    offsets, rule = np.zeros(len(tokens.offsets), int), (min_n, max_n, adjacent_only, keep_short)
    count = _scan_ngrams((starts, ends, tokens.offsets), rule, spans, offsets)
    return Tokens(StringArray(buffer, spans[0, :count], spans[1, :count]), offsets)


@jit(_nrt=False, no_cfunc_wrapper=True)
def _scan_ngrams(
    tokens: tuple[IndexArray, IndexArray, IndexArray],
    rule: tuple[int, int, bool, bool],
    spans: IndexArray,
    offsets: IndexArray,
) -> int:
    (starts, ends, token_offsets), (min_n, max_n, adjacent_only, keep_short) = tokens, rule
    count = 0
    for group in range(len(token_offsets) - 1):
        start, stop = token_offsets[group], token_offsets[group + 1]
        min_size = min(min_n, stop - start) if keep_short else min_n
        for size in range(min_size, min(max_n, stop - start) + 1):
            for first in range(start, stop - size + 1):
                last = first + size - 1
                if adjacent_only and size > 1 and ends[first] != starts[last]:
                    continue
                spans[0, count], spans[1, count] = starts[first], ends[last]
                count += 1
        offsets[group + 1] = count
    return count
