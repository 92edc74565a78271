"""Finding the columns that predict the target on their own."""

import numpy as np
import pandas as pd
from sklearn.feature_selection import f_classif
from sklearn.tree import DecisionTreeClassifier

from scratchlab.datasets.dataset import Inputs
from scratchlab.runtime.arrays import FloatArray, IndexArray
from scratchlab.study.evaluation.metrics import Metric
from scratchlab.study.evaluation.splits import RowStructure, make_folds, sample_rows

MIN_LEAKING_SCORE = 0.99  # balanced accuracy
MIN_ROW_COUNT, MAX_ROW_COUNT = 20, 10_000
# Of more numeric columns, only those most associated with the target are tested.
MAX_NUMERIC_COLUMN_COUNT = 200


def find_leaking_columns(
    inputs: Inputs, labels: IndexArray, train: IndexArray, seed: int
) -> list[str]:
    """Return the columns that each predict every class of unseen training rows."""
    if not isinstance(inputs, pd.DataFrame) or inputs.shape[1] < 2 or len(train) < MIN_ROW_COUNT:
        return []
    rows = train[sample_rows(labels[train], MAX_ROW_COUNT, seed)]
    y = labels[rows]
    folds = make_folds(RowStructure(y, rows), 5, seed)
    tree = DecisionTreeClassifier(max_leaf_nodes=8 * len(set(y)), random_state=seed)
    names = []
    for name, column in _drop_unassociated_columns(inputs.iloc[rows], y).items():
        X, y_pred = _encode_as_ordinal(column, y), np.empty_like(y)
        for fold_train, fold_test in folds:
            y_pred[fold_test] = tree.fit(X[fold_train], y[fold_train]).predict(X[fold_test])
        if Metric("balanced_accuracy").compute_from_labels(y, y_pred) >= MIN_LEAKING_SCORE:
            names.append(str(name))
    return names


def _drop_unassociated_columns(table: pd.DataFrame, y: IndexArray) -> pd.DataFrame:
    numbers = table.select_dtypes("float")
    if numbers.shape[1] <= MAX_NUMERIC_COLUMN_COUNT:
        return table
    values = numbers.to_numpy()
    # Plus noise, because the F statistic of a constant column is undefined.
    noise = np.random.RandomState(0).normal(0, 1e-6, (len(y), 1))
    statistics = f_classif(np.nan_to_num(values, nan=np.nanmin(values) - 1) + noise, y)[0]
    return table.drop(columns=numbers.columns[np.argsort(-statistics)[MAX_NUMERIC_COLUMN_COUNT:]])


def _encode_as_ordinal(column: pd.Series, y: IndexArray) -> FloatArray:
    """Return (rows, 1), in which the categories that go with one class are adjacent."""
    codes = pd.Series(pd.factorize(column, sort=True)[0])
    if column.dtype.kind in "fM":
        codes = codes.mask(codes < 0, -len(codes))  # missing is far from every value
    else:
        labels_by_value = pd.Series(y).groupby(codes)
        # A value that occurs once says nothing about new rows, however well it marks its own.
        codes = labels_by_value.transform("median").where(labels_by_value.transform("size") > 1, -1)
    return codes.to_numpy(dtype=np.float64)[:, None]
