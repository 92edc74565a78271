"""The kernel SVM. intelex is skipped where it would add minutes."""

from functools import partial

from benchmarks.case import Case

build_case = partial(Case, "kernel_svm", twin_pixel_dtype="float64")

CASES = [
    build_case("MNIST / 255", target=10, is_headline=True),
    build_case("MNIST 10k / 255", target=10),
    build_case("20k x 20"),
    build_case("20k x 8, 30 classes", skipped_peers=("intelex",)),
    build_case("lending club one-hot", {"class_weight": "balanced"}),
    build_case("SMS TF-IDF"),
    build_case("SMS TF-IDF", {"kernel": "linear"}),
    build_case("digits", {"kernel": "poly"}),
    build_case("iris"),
    build_case("iris", workload="one row"),
    build_case("digits", workload="one row"),
]
