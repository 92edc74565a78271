"""A hash table from terms to ids that compiled code can use, and the sort order of terms."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from scratchlab.features.text.engine.string_array import ByteArray, StringArray
from scratchlab.runtime.arrays import IndexArray
from scratchlab.runtime.jit import jit
from scratchlab.runtime.threads import split_range

type Int32Array = NDArray[np.int32]
# Hash slots, each a term's id plus 1 or else 0; the terms' UTF-8; each term's offset in that.
type HashTable = tuple[Int32Array, ByteArray, IndexArray]
# The arrays of a `StringArray`. Numba dispatches on a plain tuple faster.
type Spans = tuple[ByteArray, IndexArray, IndexArray]

UNKNOWN = -1
MAX_STRINGS_PER_CALL = 1 << 20  # Ctrl-C is handled only between compiled calls
_EMPTY_TABLE = np.zeros(1, np.int32), np.zeros(0, np.uint8), np.zeros(1, np.int64)


class Vocabulary:
    """Distinct terms, with ids from 0 in the order of insertion."""

    def __init__(self, terms: StringArray | None = None) -> None:
        self._size, self._table = 0, _EMPTY_TABLE
        if terms is not None:
            self.add(terms)

    def __len__(self) -> int:
        return self._size

    def get_arrays(self) -> tuple[ByteArray, IndexArray]:
        """Return `buffer` and `offsets`: term i is `buffer[offsets[i]:offsets[i + 1]]`."""
        _, buffer, offsets = self._table
        return buffer[: offsets[self._size]], offsets[: self._size + 1]

    @classmethod
    def from_arrays(cls, buffer: ByteArray, offsets: IndexArray) -> Vocabulary:
        offsets = np.array(offsets)  # a copy, since the arguments may be read-only memory maps
        return cls(StringArray(np.array(buffer), offsets[:-1], offsets[1:]))

    def __getstate__(self) -> dict[str, Any]:
        """Save only the terms, because hashing them again is faster than reading the slots."""
        return dict(zip(("buffer", "offsets"), self.get_arrays(), strict=True))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(vars(self.from_arrays(**state)))

    @property
    def terms(self) -> StringArray:
        _, buffer, offsets = self._table
        return StringArray(buffer, offsets[: self._size], offsets[1 : self._size + 1])

    @cached_property
    def ids_by_term(self) -> dict[str, int]:
        return dict(zip(self.terms.decode(), range(self._size), strict=True))

    def find(self, strings: StringArray) -> Int32Array:
        """Return each string's id, or UNKNOWN."""
        return self._get_ids(strings, insert=False)

    def _get_ids(self, strings: StringArray, insert: bool) -> Int32Array:
        term_ids = np.empty(len(strings.starts), np.int32)
        for block in split_range(len(term_ids), MAX_STRINGS_PER_CALL):
            spans = strings.buffer, strings.starts[block], strings.ends[block]
            self._size = _look_up(spans, self._table, self._size, insert, term_ids[block])
        return term_ids

    def add(self, strings: StringArray) -> Int32Array:
        """Return each string's id, which is the next unused one if the string is new."""
        _, buffer, offsets = self._table
        term_count = self._size + len(strings.starts)
        if term_count >= 2**31:
            raise ValueError(f"Too many terms: {term_count:,} reaches the limit of 2**31.")
        byte_count = offsets.item(self._size) + _sum_lengths(strings.starts, strings.ends)
        if term_count >= len(offsets) or byte_count > len(buffer):
            growth = 2 if self._size else 1  # doubling keeps the cost of many additions linear
            self._reserve(growth * term_count, growth * byte_count)
        return self._get_ids(strings, insert=True)

    def _reserve(self, term_count: int, byte_count: int) -> None:
        old_terms = self.terms if self._size else None
        slots = np.zeros(1 << (term_count + term_count // 2).bit_length(), np.int32)
        self._table = slots, np.empty(byte_count, np.uint8), np.zeros(term_count + 1, np.int64)
        self._size = 0
        if old_terms is not None:
            self._get_ids(old_terms, insert=True)


@jit(_nrt=False, no_cfunc_wrapper=True)
def _sum_lengths(starts: IndexArray, ends: IndexArray) -> int:
    total = 0
    for index in range(len(starts)):
        total += ends[index] - starts[index]
    return total


@jit(_nrt=False, no_cfunc_wrapper=True)
def _read_uint64(buffer: ByteArray, position: uint64, length: uint64) -> uint64:
    """Return the first eight of `length` bytes as a big-endian integer, padded with zeros.

    Indices are unsigned here and below, so that compiled code omits its test for negative ones.
    """
    value = uint64(0)
    if length > 0 and position + uint64(8) <= uint64(len(buffer)):
        for offset in range(8):  # compiles to a single load
            value = value << uint64(8) | uint64(buffer[position + uint64(offset)])
        padding_bits = uint64(8) * (uint64(8) - min(length, uint64(8)))
        return value >> padding_bits << padding_bits
    for offset in range(min(int(length), 8)):
        value |= uint64(buffer[position + uint64(offset)]) << uint64(56 - 8 * offset)
    return value


@jit(_nrt=False, no_cfunc_wrapper=True)
def _look_up(
    strings: Spans, table: HashTable, size: int, insert: bool, term_ids: Int32Array
) -> int:
    """Fill `term_ids` by linear probing, comparing all bytes. Return the table's new `size`."""
    (buffer, starts, ends), (slots, term_buffer, term_offsets) = strings, table
    mask = uint64(len(slots) - 1)
    for index in range(len(starts)):
        start, length = uint64(starts[index]), uint64(ends[index] - starts[index])
        digest, offset = length, uint64(0)
        while offset < length:
            digest ^= _read_uint64(buffer, start + offset, length - offset)
            # In plain Python, the `*` operator would warn of this intended overflow.
            digest = np.multiply(digest ^ digest >> uint64(32), uint64(0x9E3779B97F4A7C15))
            offset += uint64(8)
        slot = (digest >> uint64(32)) * (mask + uint64(1)) >> uint64(32)  # high bits mix best
        while True:
            term_id = slots[slot] - 1
            if term_id == UNKNOWN:
                break
            term_start = uint64(term_offsets[term_id])
            if uint64(term_offsets[term_id + 1]) - term_start == length:
                offset = uint64(0)
                while offset < length:
                    chunk = _read_uint64(buffer, start + offset, length - offset)
                    if chunk != _read_uint64(term_buffer, term_start + offset, length - offset):
                        break
                    offset += uint64(8)
                if offset >= length:
                    break
            slot = (slot + uint64(1)) & mask
        if term_id == UNKNOWN and insert:
            term_id, term_start = size, uint64(term_offsets[size])
            size += 1
            slots[slot], term_offsets[size] = size, term_start + length
            for byte in range(length):
                term_buffer[term_start + byte] = buffer[start + byte]
        term_ids[index] = term_id
    return size


def argsort_strings(strings: StringArray) -> IndexArray:
    """Return the order of Python's `sorted`, by code point, which is also UTF-8's byte order."""
    spans, count = strings[:], len(strings.starts)
    runs = np.empty(count, np.uint64), np.arange(count)
    merged = np.empty_like(runs[0]), np.empty_like(runs[1])
    _read_prefixes(spans, runs[0])
    for level in range(max(count - 1, 0).bit_length()):
        _merge_runs(spans, 1 << level, runs, merged)
        runs, merged = merged, runs
    return runs[1]


@jit(_nrt=False, no_cfunc_wrapper=True)
def _read_prefixes(strings: Spans, prefixes: NDArray[np.uint64]) -> None:
    buffer, starts, ends = strings
    for index in range(len(starts)):
        length = uint64(ends[index] - starts[index])
        prefixes[index] = _read_uint64(buffer, uint64(starts[index]), length)


@jit(_nrt=False, no_cfunc_wrapper=True)
def _merge_runs(strings: Spans, width: int, runs: tuple, merged: tuple) -> None:
    """Merge pairs of sorted runs of `width` strings. Each string is its index and its first eight
    bytes, which decide most comparisons."""
    (buffer, starts, ends), (prefixes, order) = strings, runs
    merged_prefixes, merged_order = merged
    for start in range(0, len(order), 2 * width):
        middle, stop = min(start + width, len(order)), min(start + 2 * width, len(order))
        left, right = start, middle
        for index in range(start, stop):
            if left == middle or right == stop:
                take_left = right == stop
            elif prefixes[left] != prefixes[right]:
                take_left = prefixes[left] < prefixes[right]
            else:
                a, a_end = starts[order[left]], ends[order[left]]
                b, b_end = starts[order[right]], ends[order[right]]
                while a < a_end and b < b_end and buffer[a] == buffer[b]:
                    a, b = a + 1, b + 1
                take_left = a == a_end or (b < b_end and buffer[a] < buffer[b])
            source = left if take_left else right
            merged_prefixes[index], merged_order[index] = prefixes[source], order[source]
            left += take_left
            right += not take_left
