"""CART, ID3 and C4.5."""

from benchmarks.case import Case

MODELS = ("cart", "id3", "c45")

CASES = [
    Case("cart", "MNIST", target=8, is_headline=True),
    Case("cart", "newsgroups", target=8),
    Case("cart", "Fashion 10k", {"criterion": "entropy"}),
    Case("cart", "Fashion 10k", {"max_depth": 8, "ccp_alpha": 0.001}),
    Case("cart", "Fashion 10k", {"max_features": "sqrt"}),
    Case("cart", "200k x 8"),
    Case("cart", "100k x 10, 1000 classes"),
    Case("cart", "noise 10k x 500", {"max_depth": 10}),
    Case("cart", "SMS TF-IDF"),
    Case("cart", "dating"),
    Case("id3", "MNIST binary"),
    Case("c45", "Fashion 10k"),
    *(Case(model, data) for data in ("iris", "loan") for model in MODELS),
    *(Case(model, "iris", workload="one row") for model in MODELS),
    Case("cart", "MNIST 10k", workload="one row"),
    Case("cart", "MNIST 10k", target=10, workload="sweep", grid={"max_depth": [*range(2, 22, 2)]}),
    Case("cart", "MNIST", workload="ten times the rows"),
    Case("cart", "400k x 20", workload="ten times the rows"),
    Case("id3", "MNIST binary", workload="ten times the rows"),
    Case("c45", "MNIST", workload="ten times the rows"),
]
