"""The random forest. Where scikit-learn would take minutes, it has fewer trees than the default."""

from benchmarks.case import Case

MODEL, FEW_TREES = "random_forest", {"n_estimators": 20}

CASES = [
    Case(MODEL, "MNIST", is_headline=True),
    Case(MODEL, "Fashion 10k / 255", {"criterion": "entropy"}),
    Case(MODEL, "300k x 40", {"n_estimators": 10}),
    Case(MODEL, "20k x 8, 30 classes", FEW_TREES),
    Case(MODEL, "newsgroups", FEW_TREES),
    Case(MODEL, "SMS TF-IDF"),
    Case(MODEL, "noise 1k x 5000", FEW_TREES),
    Case(MODEL, "lending club one-hot", {"class_weight": "balanced", "min_samples_leaf": 5}),
    Case(MODEL, "digits", {"oob_score": True}),
    Case(MODEL, "iris"),
    Case(MODEL, "iris", workload="one row"),
    Case(MODEL, "digits", workload="one row"),
    Case(
        MODEL, "digits", target=10, workload="sweep", grid={"n_estimators": [*range(10, 110, 10)]}
    ),
    Case(MODEL, "MNIST", FEW_TREES, workload="ten times the rows"),
    Case(MODEL, "300k x 40", {"n_estimators": 10}, workload="ten times the rows"),
]
