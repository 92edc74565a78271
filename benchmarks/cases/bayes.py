"""Naive Bayes."""

import numpy as np

from benchmarks.case import Case

MODELS = ("gaussian_nb", "multinomial_nb", "bernoulli_nb", "complement_nb", "categorical_nb")
ALPHA_GRID = {"alpha": np.logspace(-4, 0, 10).tolist()}

CASES = [
    Case("gaussian_nb", "MNIST", target=10),
    Case("multinomial_nb", "MNIST", target=6),
    Case("bernoulli_nb", "MNIST", {"binarize": 127}, 10),
    Case("categorical_nb", "MNIST binary", {"min_categories": 2}, twin_pixel_dtype="int32"),
    Case("multinomial_nb", "newsgroups", target=3, is_headline=True),
    Case("bernoulli_nb", "newsgroups", target=3),
    Case("complement_nb", "newsgroups", target=3),
    Case("gaussian_nb", "Fashion float64"),
    Case("complement_nb", "Fashion float64"),
    Case("gaussian_nb", "400k x 20"),
    Case("gaussian_nb", "dating"),
    Case("categorical_nb", "mushrooms"),
    Case("categorical_nb", "loan"),
    *(Case(model, "iris") for model in MODELS),
    *(Case(model, "iris", workload="one row") for model in MODELS),
    Case("gaussian_nb", "MNIST 10k", workload="one row"),
    Case("multinomial_nb", "newsgroups", workload="one row"),
    Case("multinomial_nb", "newsgroups", target=10, workload="sweep", grid=ALPHA_GRID),
    Case("gaussian_nb", "400k x 20", workload="ten times the rows"),
    Case("multinomial_nb", "Fashion float64", workload="ten times the rows"),
]
