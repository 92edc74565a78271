"""Strings stored in three arrays, because creating a `str` costs more than counting it."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scratchlab.runtime.arrays import IndexArray

type ByteArray = NDArray[np.uint8]


class StringArray(NamedTuple):
    """String `i` is the UTF-8 in `buffer[starts[i]:ends[i]]`. Strings may overlap or leave gaps."""

    buffer: ByteArray
    starts: IndexArray
    ends: IndexArray

    def take(self, indices: NDArray[Any] | slice) -> StringArray:
        return StringArray(self.buffer, self.starts[indices], self.ends[indices])

    def decode(self) -> list[str]:
        buffer = self.buffer.tobytes()
        spans = zip(self.starts.tolist(), self.ends.tolist(), strict=True)
        return [buffer[start:end].decode("utf-8", "surrogatepass") for start, end in spans]


def encode_strings(strings: Sequence[str]) -> StringArray:
    """Encode `strings` contiguously, with no gaps."""
    parts = [str.encode(string, "utf-8", "surrogatepass") for string in strings]
    offsets = np.fromiter(accumulate(map(len, parts), initial=0), np.int64, len(parts) + 1)
    return StringArray(np.frombuffer(bytearray().join(parts), np.uint8), offsets[:-1], offsets[1:])


def encode_words(words: Sequence[str]) -> StringArray:
    """Encode `words` in one call, separated by NULs, which is faster for short strings."""
    buffer = np.frombuffer(bytearray("\0".join(words), "utf-8", "surrogatepass"), np.uint8)
    separators = (buffer == 0).nonzero()[0]
    if len(separators) != len(words) - 1:
        return encode_strings(words)
    starts, ends = np.empty(len(words), np.int64), np.empty(len(words), np.int64)
    starts[0], starts[1:] = 0, separators + 1
    ends[:-1], ends[-1] = separators, len(buffer)
    return StringArray(buffer, starts, ends)
