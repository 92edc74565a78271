import re
import sys

import numpy as np
import pytest

from scratchlab import CountVectorizer, TfidfVectorizer
from scratchlab.features.text.engine.token_patterns import (
    LETTER,
    UNSPACED,
    build_default_rule,
    compile_token_pattern,
)


def analyze_text(text, **parameters):
    return CountVectorizer(**parameters).build_analyzer()(text)


def test_letters_match_regular_expression_word_characters():
    all_characters = "".join(map(chr, range(sys.maxunicode + 1)))
    expected = [ord(letter) for letter in re.findall(r"\w", all_characters)]
    classes = build_default_rule().character_classes
    actual = np.flatnonzero((classes == LETTER) | (classes == UNSPACED))
    assert np.isin(expected, actual).all()
    assert (np.setdiff1d(actual, expected) >= 0x20000).all()  # Han that is yet to be assigned


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("किताब पानी है", "किताब पानी है"),
        ("nai\u0308ve cafe\u0301", "nai\u0308ve cafe\u0301"),
        ("كَتَبَ שָׁלוֹם", "كَتَبَ שָׁלוֹם"),
        ("\u0301\u0301ab \u0301c", "ab"),
        ("1\ufe0f\u20e3 ok\ufe0f", "ok"),
        ("한국어 단어", "한국어 단어"),
        ("很好看，好", "很 好 看 好 很好 好看"),
        ("猫がスキ", "猫 が ス キ 猫が がス スキ"),
        ("𠮷野", "𠮷 野 𠮷野"),
        ("等30分 ok", "等 30 分 ok 等30 30分"),
        ("ดีมาก", "ดี ม า ก ดีม มา าก"),
    ],
)
def test_other_scripts(text, expected):
    assert analyze_text(text) == expected.split()


def test_ngrams_of_chinese_count_characters():
    assert analyze_text("很好看 ok", ngram_range=(2, 3)) == [
        "很好",
        "好看",
        "看 ok",
        "很好看",
        "好看 ok",
    ]


def test_chinese_stop_words():
    vectorizer = CountVectorizer(stop_words=["的", "我们"]).fit(["我们的书"])
    assert set(vectorizer.vocabulary_) == {"我", "们", "书"}


def test_default_parameters_tokenize_chinese():
    vectorizer = TfidfVectorizer()
    X = vectorizer.fit_transform(["这部电影很好看", "快递太慢了"])
    similarities = (vectorizer.transform(["电影很好看"]) @ X.T).toarray()[0]
    assert similarities[0] > 0.8
    assert similarities[1] == 0
    good, bad = TfidfVectorizer().fit_transform(["服务 好", "服务 差"]).toarray()
    assert not np.array_equal(good, bad)


@pytest.mark.parametrize(
    ("pattern", "has_rule"),
    [
        (r"(?u)\b\w+\b", True),
        (r"\b\w\w\w+\b", True),
        (r"\w\w{2,}", True),
        (r"\S+", True),
        (r"\d+", True),
        (r"[a-z]+", True),
        (r"[^ ,\]]+", True),
        (r"[\w'-]{2,}", True),
        (r"\b[a-zA-Z]{3,}\b", True),
        (r"\b[^\d\W][^\d\W]+\b", True),
        (r"\b[\w']+\b", False),
        (r"\b[a-z]+", False),
        (r"[a-z]+\b", False),
        (r"[a-z]+?", False),
        (r"[a-z]{0,}", False),
        (r"[a-z]{2,4}", False),
        (r"[a-z]\w+", False),
        (r"[^]a]+", False),
        (r"(?i)[a-z]+", False),
    ],
)
def test_token_pattern_matches_re_findall(pattern, has_rule, make_documents):
    assert (compile_token_pattern(pattern) is not None) == has_rule
    analyze = CountVectorizer(token_pattern=pattern, lowercase=False).build_analyzer()
    for text in [*make_documents(0, 200), "a b c", "很好看 किताब"]:
        assert analyze(text) == re.findall(pattern, text)
