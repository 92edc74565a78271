import numpy as np
import pytest

from scratchlab.features.text.engine.string_array import StringArray, encode_strings
from scratchlab.features.text.engine.vocabulary import UNKNOWN, Vocabulary, argsort_strings


def make_similar_strings(seed, count):
    """Return strings that differ only in their suffix, or in the number of trailing NULs."""
    rng = np.random.default_rng(seed)
    tails = (rng.integers(0, 4, size) for size in rng.integers(0, 7, count))
    return ["x" * rng.integers(12) + "".join("\0aé𐍈"[i] for i in tail) for tail in tails]


def test_ids_match_a_dict_across_resizes():
    vocabulary, expected = Vocabulary(), {}
    for seed, count in enumerate([0, 1, 5, 3000, 2, 3000]):
        strings = make_similar_strings(seed, count)
        actual_ids = vocabulary.find(encode_strings(strings)).tolist()
        assert actual_ids == [expected.get(string, UNKNOWN) for string in strings]
        new_ids = vocabulary.add(encode_strings(strings)).tolist()
        assert new_ids == [expected.setdefault(string, len(expected)) for string in strings]
    assert vocabulary.ids_by_term == expected


@pytest.mark.parametrize("count", [0, 1, 2, 7, 1000])
def test_sort_order_matches_sorted(count):
    strings = make_similar_strings(count, count)
    assert [strings[i] for i in argsort_strings(encode_strings(strings))] == sorted(strings)


def test_rejects_more_terms_than_int32_ids():
    offsets = np.broadcast_to(np.int64(0), 2**31)
    with pytest.raises(ValueError, match="Too many terms"):
        Vocabulary(StringArray(np.zeros(0, np.uint8), offsets, offsets))
