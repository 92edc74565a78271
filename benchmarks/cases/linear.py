"""Logistic regression and the linear SVM."""

import numpy as np

from benchmarks.case import Case

MODELS = ("logistic", "svm")
NEWTON, SAGA = {"solver": "newton-cg"}, {"solver": "saga"}
# At its default tol, the twin stops 2% and 7% above our objective on the two wide inputs. This is
# the largest power of ten at which it comes within 0.01%, and L-BFGS is then its fastest solver.
TIGHT, TIGHT_NOTE = {"tol": 1e-6, "max_iter": 1000}, "twin at tol=1e-6, for an equal objective"

CASES = [
    Case("logistic", "MNIST / 255", target=5, twin=NEWTON, is_headline=True),
    Case("logistic", "newsgroups", target=2, twin=SAGA),
    Case("logistic", "Fashion 10k / 255", {"class_weight": "balanced"}, twin=NEWTON),
    Case("logistic", "400k x 20"),
    Case("logistic", "noise 10k x 500", {"C": np.inf}),
    Case("logistic", "noise 1k x 5000", twin=TIGHT, note=TIGHT_NOTE),
    Case("logistic", "correlated 400 x 8000", twin=TIGHT, note=TIGHT_NOTE),
    Case("logistic", "SMS TF-IDF"),
    Case("svm", "MNIST / 255", target=10, is_headline=True),
    Case("svm", "newsgroups", target=2),
    Case("svm", "newsgroups", {"loss": "hinge"}),
    Case("svm", "MNIST 10k / 255", {"loss": "hinge"}, twin_pixel_dtype="float64"),
    Case("svm", "Fashion 10k / 255", {"C": 0.1}),
    Case("svm", "400k x 20"),
    Case("svm", "noise 10k x 500"),
    Case("svm", "correlated 400 x 8000"),
    *(Case(model, "iris") for model in MODELS),
    *(Case(model, "iris", workload="one row") for model in MODELS),
    Case("svm", "newsgroups", workload="one row"),
    *(Case(model, "400k x 20", workload="ten times the rows") for model in MODELS),
]
