"""Token patterns compiled to a table with the class of every code point."""

import re
import sys
import unicodedata
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from scratchlab.features.text.engine.string_array import ByteArray
from scratchlab.runtime.arrays import BoolArray

DEFAULT_TOKEN_PATTERN = r"(?u)\b\w\w+\b"

# The character classes.
SEPARATOR = 0
LETTER = 1  # a run of at least `min_length` is a word
MARK = 2  # combines with the preceding character
UNSPACED = 3  # a word by itself
EXCLUDED = 4  # a run of letters adjacent to one is not a word

# Scripts that put no space between words.
UNSPACED_RANGES = [
    (0x0E00, 0x0EFF),  # Thai, Lao
    (0x1000, 0x109F),  # Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x3005, 0x312F),  # iteration marks, kana, Bopomofo
    (0x31A0, 0x9FFF),  # Han
    (0xF900, 0xFAFF),  # Han compatibility forms
    (0xFF66, 0xFF9F),  # half-width katakana
]

# A token pattern that repeats one class of characters, such as \b\w+\b, \S+ or [a-z]{3,}.
REPEATED_CLASS = re.compile(
    r"""(?:\(\?u\))? (?P<boundary>\\b)?
    (?P<letter> \\[wSd] | \[\^?(?:\\.|[^]\\^[])(?:\\.|[^]\\[])*\] ) (?P<copies>(?P=letter)*)
    (?: \+ | \{(?P<min_count>[1-9][0-9]*),\} ) (?(boundary)\\b)""",
    re.VERBOSE,
)


class WordRule(NamedTuple):
    character_classes: ByteArray  # indexed by code point
    min_length: int


@cache
def build_default_rule() -> WordRule:
    """Return the rule whose letters are what `\\w` matches, digits and `_` included."""
    classes = np.full(sys.maxunicode + 1, SEPARATOR, np.uint8)
    first_planes = classes[:0x20000]
    categories = np.fromiter(map(unicodedata.category, map(chr, range(len(first_planes)))), "S2")
    first_planes[np.isin(categories.astype("S1"), [b"L", b"N"])] = LETTER
    first_planes[np.isin(categories, [b"Mn", b"Mc"])] = MARK
    classes[ord("_")] = LETTER
    classes[0xFE00:0xFE10] = SEPARATOR  # variation selectors choose a glyph, mostly an emoji's
    for first, last in UNSPACED_RANGES:
        script = classes[first : last + 1]
        script[script == LETTER] = UNSPACED
    classes[0x20000:0x40000] = UNSPACED  # two planes reserved for Han
    return WordRule(classes, 2)


@lru_cache(maxsize=16)
def compile_token_pattern(pattern: str) -> WordRule | None:
    """Return the default rule, or the exact equivalent of `re.findall(pattern, ...)`, or None."""
    if pattern == DEFAULT_TOKEN_PATTERN:
        return build_default_rule()
    if not (match := REPEATED_CLASS.fullmatch(pattern)):
        return None
    code_points = np.arange(sys.maxunicode + 1, dtype="<u4")
    all_characters = str(code_points.data, "utf-32-le", "surrogatepass")

    def match_characters(character_set: str) -> BoolArray:
        is_member = np.zeros(len(code_points), np.bool_)
        for run in re.finditer(f"{character_set}+", all_characters):
            is_member[run.start() : run.end()] = True
        return is_member

    classes = np.full(len(code_points), SEPARATOR, np.uint8)
    is_letter = match_characters(match["letter"])
    if match["boundary"]:  # a token must then be a complete run of \w
        is_word_character = match_characters(r"\w")
        if (is_letter & ~is_word_character).any():
            return None
        classes[is_word_character] = EXCLUDED
    classes[is_letter] = LETTER
    copy_count = len(match["copies"]) // len(match["letter"])
    return WordRule(classes, copy_count + int(match["min_count"] or 1))
