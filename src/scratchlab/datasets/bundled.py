"""Small datasets that need no download."""

from collections.abc import Callable

import numpy as np
import pandas as pd
lazy from sklearn.datasets import load_digits, load_iris

from scratchlab.datasets.dataset import Dataset, Rows, build_corpus, to_labels

_LOAN = """
    age     job  house  credit     granted
    young   no   no     fair       no
    young   no   no     good       no
    young   yes  no     good       yes
    young   yes  yes    fair       yes
    young   no   no     fair       no
    middle  no   no     fair       no
    middle  no   no     good       no
    middle  yes  yes    good       yes
    middle  no   yes    excellent  yes
    middle  no   yes    excellent  yes
    old     no   yes    excellent  yes
    old     no   yes    good       yes
    old     yes  no     good       yes
    old     yes  no     excellent  yes
    old     no   no     fair       no
"""

_TENNIS = """
    outlook   temperature  humidity  wind    play
    sunny     hot          high      weak    no
    sunny     hot          high      strong  no
    overcast  hot          high      weak    yes
    rain      mild         high      weak    yes
    rain      cool         normal    weak    yes
    rain      cool         normal    strong  no
    overcast  cool         normal    strong  yes
    sunny     mild         high      weak    no
    sunny     cool         normal    weak    yes
    rain      mild         normal    weak    yes
    sunny     mild         normal    strong  yes
    overcast  mild         high      strong  yes
    overcast  hot          normal    weak    yes
    rain      mild         high      strong  no
"""

_POSTS = {
    "my dog has flea problems help please": "fine",
    "maybe not take him to dog park stupid": "abusive",
    "my dalmation is so cute I love him": "fine",
    "stop posting stupid worthless garbage": "abusive",
    "mr licks ate my steak how to stop him": "fine",
    "quit buying worthless dog food stupid": "abusive",
}


def iris() -> Dataset:
    source = load_iris()
    names = ["sepal_length", "sepal_width", "petal_length", "petal_width"]
    return Dataset(
        Rows(
            pd.DataFrame(source.data, columns=names), to_labels(source.target_names[source.target])
        ),
        columns=dict.fromkeys(names, "numeric"),
        attribution="Iris: Anderson's measurements, published by Fisher",
    )


def digits() -> Dataset:
    source = load_digits()
    return Dataset(
        Rows(source.data.astype(np.uint8, order="C"), to_labels(source.target)),
        image_shape=(8, 8),
        file_layout={"image_shape": [8, 8]},
        attribution="Optical Recognition of Handwritten Digits: Alpaydin and Kaynak (UCI)",
    )


def loan() -> Dataset:
    return _parse_categorical_table(_LOAN, attribution="Li Hang, Statistical Learning Methods")


def tennis() -> Dataset:
    return _parse_categorical_table(_TENNIS, attribution="Quinlan, Induction of Decision Trees")


def posts() -> Dataset:
    return Dataset(
        build_corpus(list(_POSTS), list(_POSTS.values())),
        columns={"text": "text"},
        attribution="Harrington, Machine Learning in Action",
    )


def _parse_categorical_table(text: str, attribution: str) -> Dataset:
    header, *rows = (line.split() for line in text.strip().splitlines())
    table = pd.DataFrame(rows, columns=header, dtype="str")
    labels = to_labels(table.pop(header[-1]))
    return Dataset(
        Rows(table, labels),
        columns=dict.fromkeys(table.columns, "categorical"),
        attribution=attribution,
    )


BUNDLED: dict[str, Callable[[], Dataset]] = {
    "iris": iris,
    "digits": digits,
    "loan": loan,
    "tennis": tennis,
    "posts": posts,
}
