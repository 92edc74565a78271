"""AdaBoost. Where scikit-learn would take minutes, it has fewer rounds than the default."""

from benchmarks.case import Case

MODEL, FEW_ROUNDS = "adaboost", {"n_estimators": 10}

CASES = [
    Case(MODEL, "MNIST 10k", is_headline=True),
    Case(MODEL, "300k x 40", FEW_ROUNDS),
    Case(MODEL, "20k x 20"),
    Case(MODEL, "20k x 8, 30 classes"),
    Case(MODEL, "newsgroups", {"n_estimators": 25}),
    Case(MODEL, "SMS TF-IDF"),
    Case(MODEL, "digits"),
    Case(MODEL, "iris"),
    Case(MODEL, "iris", workload="one row"),
    Case(MODEL, "digits", target=20, workload="sweep", grid={"n_estimators": [*range(5, 55, 5)]}),
    Case(MODEL, "300k x 40", FEW_ROUNDS, workload="ten times the rows"),
]
