"""Counts of rows by true and predicted class, of a size that a table or a plot can show."""

import numpy as np

from scratchlab.runtime.arrays import IndexArray

MAX_CLASS_COUNT = 20  # in one table or figure


def select_first_repeat(rows: IndexArray) -> IndexArray:
    """Return each row's first entry, so that repeated cross-validation counts the row once."""
    return np.unique(rows, return_index=True)[1]


def count_confusions(
    y_true: IndexArray, y_pred: IndexArray, classes: list[str]
) -> tuple[list[str], IndexArray]:
    """Return names and counts (true, predicted). Of too many classes, pool the least confused."""
    names, indices = classes, np.arange(len(classes))
    if len(classes) > MAX_CLASS_COUNT:
        error_counts = np.bincount(y_true[y_true != y_pred], minlength=len(classes))
        listed = np.sort(np.argsort(-error_counts, kind="stable")[: MAX_CLASS_COUNT - 1])
        names = [*(classes[index] for index in listed), f"({len(classes) - len(listed)} others)"]
        indices = np.full(len(classes), len(listed))
        indices[listed] = np.arange(len(listed))
    size = len(names)
    counts = np.bincount(indices[y_true] * size + indices[y_pred], minlength=size**2)
    return names, counts.reshape(size, size)
