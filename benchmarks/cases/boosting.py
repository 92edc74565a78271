"""Histogram gradient boosting. Where a peer would take minutes, there are fewer iterations."""

from benchmarks.case import Case
from benchmarks.timing import TWIN

MODEL = "gradient_boosting"
DENSE_ONLY_PEERS = (TWIN,)

CASES = [
    Case(MODEL, "300k x 40", is_headline=True),
    Case(MODEL, "MNIST", {"max_iter": 5}),
    Case(MODEL, "Fashion 10k / 255", {"max_iter": 3}),
    Case(MODEL, "20k x 8, 30 classes", {"max_iter": 20}),
    Case(MODEL, "diamonds", {"max_iter": 30}),
    Case(MODEL, "lending club"),
    Case(MODEL, "SMS TF-IDF", skipped_peers=DENSE_ONLY_PEERS),
    Case(
        MODEL,
        "newsgroups",
        {"max_iter": 2},
        skipped_peers=(*DENSE_ONLY_PEERS, "xgboost"),
        note="XGBoost is omitted, as it is far slower than LightGBM on text",
    ),
    Case(MODEL, "correlated 400 x 8000", {"max_iter": 3}),
    Case(MODEL, "digits"),
    Case(MODEL, "iris"),
    Case(MODEL, "iris", workload="one row"),
    Case(MODEL, "digits", workload="one row"),
    Case(MODEL, "iris", target=10, workload="sweep", grid={"max_iter": [*range(10, 110, 10)]}),
    Case(MODEL, "300k x 40", {"early_stopping": False}, workload="ten times the rows"),
]
