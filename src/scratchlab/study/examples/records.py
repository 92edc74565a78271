"""A worked example as it is stored: each expected value beside the value that we compute."""

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel
lazy import pandas as pd

from scratchlab.study.storage.records import Record
lazy from scratchlab.datasets.dataset import Dataset


class Value(BaseModel):
    quantity: str
    expected: str
    computed: str
    matches: bool


class Example(BaseModel):
    title: str
    attribution: str
    description: str
    table: list[list[str]] = []  # the input, with its header as the first row
    steps: list[str] = []  # the calculation by hand, which uses no estimator
    values: list[Value]


class Examples(Record):
    examples: list[Example] = []

    @property
    def value_count(self) -> int:
        return sum(len(example.values) for example in self.examples)

    @property
    def match_count(self) -> int:
        return sum(value.matches for example in self.examples for value in example.values)


def compare_rounded(quantity: str, expected: str, computed: float) -> Value:
    """Compare `computed` with `expected`, to the number of decimals that `expected` has."""
    text = f"{computed:.{len(expected.partition('.')[2])}f}"
    return Value(quantity=quantity, expected=expected, computed=text, matches=text == expected)


def compare_exact(quantity: str, expected: str, computed: ArrayLike) -> Value:
    """Compare the items of `computed` with the space-separated items of `expected`."""
    text = " ".join(map(str, np.ravel(computed)))
    return Value(quantity=quantity, expected=expected, computed=text, matches=text == expected)


def tabulate_dataset(data: Dataset, target: str) -> list[list[str]]:
    table = pd.DataFrame(data.train.inputs).assign(**{target: data.train.labels})
    table.insert(0, "row", [str(index + 1) for index in range(len(table))])
    return [list(table.columns), *table.to_numpy().tolist()]
