"""The vectorizers and the binarizer."""

from benchmarks.case import Case

SMALL_INPUTS = {"Binarizer": "iris", "CountVectorizer": "posts 150", "TfidfVectorizer": "posts 150"}

CASES = [
    Case("TfidfVectorizer", "posts", target=5, is_headline=True),
    Case("TfidfVectorizer", "posts 2k", {"ngram_range": (1, 2), "sublinear_tf": True}),
    Case("TfidfVectorizer", "SMS", {"analyzer": "char_wb", "ngram_range": (2, 4)}),
    Case("CountVectorizer", "posts 2k", {"stop_words": "english", "min_df": 2, "binary": True}),
    Case("CountVectorizer", "posts 2k", {"token_pattern": "[a-z]+"}),
    Case("TfidfVectorizer", "Chinese reviews", {"analyzer": "char", "ngram_range": (1, 2)}),
    Case("Binarizer", "Fashion float64", {"threshold": 0.5}),
    *(Case(model, data) for model, data in SMALL_INPUTS.items()),
    *(Case(model, data, workload="one row") for model, data in SMALL_INPUTS.items()),
    Case("TfidfVectorizer", "posts", workload="ten times the rows"),
]
