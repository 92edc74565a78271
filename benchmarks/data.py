"""The benchmark's inputs. Each is `X_train, y_train, X_test, y_test`."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits, load_iris, make_classification
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import OrdinalEncoder, StandardScaler

from scratchlab.datasets.bundled import loan
from scratchlab.datasets.options import FileOptions
from scratchlab.datasets.own import read_own
from scratchlab.datasets.public.catalog import download_dataset, read_public_dataset
from scratchlab.study.config.paths import RAW_DIRECTORY

type Data = tuple[Any, Any, Any, Any]


class DataUnavailableError(Exception):
    """The data is not on this machine."""


@cache
def load_data(name: str) -> Data:
    return LOADERS[name]()


@cache
def _load_public(source: str) -> Data:
    download_dataset(source, RAW_DIRECTORY)
    data = read_public_dataset(source, RAW_DIRECTORY)
    assert data.test
    y_train, y_test = (pd.factorize(rows.labels, sort=True)[0] for rows in (data.train, data.test))
    return data.train.inputs, y_train, data.test.inputs, y_test


def _split_rows(X: Any, y: Any, test_size: float = 0.2) -> Data:
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=test_size, random_state=0)
    return X_train, y_train, X_test, y_test


def _load_sample(name: str, target: str) -> Data:
    path = Path(os.environ.get("SCRATCHLAB_SAMPLES", "samples"), name)
    if not path.exists():
        raise DataUnavailableError(f"set SCRATCHLAB_SAMPLES to a directory that contains {name}")
    rows = read_own(FileOptions(path=str(path), target=target)).train
    return _split_rows(rows.inputs, pd.factorize(rows.labels)[0])


def convert_inputs(data: Data, convert: Callable[[Any], Any]) -> Data:
    return convert(data[0]), data[1], convert(data[2]), data[3]


def take_first_rows(data: Data, train_count: int, test_count: int | None = None) -> Data:
    return data[0][:train_count], data[1][:train_count], data[2][:test_count], data[3][:test_count]


def encode_categories(tables: Data) -> Data:
    """Return the DataFrames as arrays, with codes in place of the non-numeric columns."""
    table = pd.concat([tables[0], tables[2]], ignore_index=True)
    names = table.select_dtypes(exclude="number").columns
    table[names] = OrdinalEncoder(dtype=np.int32).fit_transform(table[names])
    return _restore_split(np.ascontiguousarray(table), tables)


def _restore_split(X: Any, data: Data) -> Data:
    """Return `data` with the inputs replaced by X: the training rows, then the test rows."""
    return X[: len(data[1])], data[1], X[len(data[1]) :], data[3]


def _load_mixed_table(name: str, target: str) -> Data:
    """Return DataFrames with float64 and `category` columns."""
    data = _load_sample(f"tables/{name}.csv.gz", target)
    table = pd.concat([data[0], data[2]], ignore_index=True)
    names = table.select_dtypes(exclude="number").columns
    return _restore_split(table.astype(dict.fromkeys(names, "category")), data)


def _encode_one_hot(tables: Data) -> Data:
    return convert_inputs(tables, lambda X: np.ascontiguousarray(pd.get_dummies(X, dtype=float)))


def _standardize(data: Data) -> Data:
    return convert_inputs(data, StandardScaler().fit(data[0]).transform)


def _load_loan() -> Data:
    rows = loan().train
    return (rows.inputs, pd.factorize(rows.labels)[0]) * 2


def _extract_texts(data: Data) -> Data:
    return convert_inputs(data, lambda frame: frame.iloc[:, 0].tolist())


def _vectorize_texts(texts: Data) -> Data:
    vectorizer = TfidfVectorizer()
    return vectorizer.fit_transform(texts[0]), texts[1], vectorizer.transform(texts[2]), texts[3]


def _shuffle_rows(data: Data) -> Data:
    order = np.random.default_rng(0).permutation(len(data[1]))
    return data[0].iloc[order], data[1][order], data[2], data[3]


def _scale_pixels(data: Data) -> Data:
    return convert_inputs(data, lambda pixels: pixels / np.float32(255))


def _make_clusters(row_count: int, column_count: int, class_count: int = 3) -> Data:
    informative_count = column_count // 2
    X, y = make_classification(
        row_count,
        column_count,
        n_informative=informative_count,
        n_classes=class_count,
        random_state=0,
    )
    return _split_rows(X, y)


def _make_many_classes(row_count: int, column_count: int, class_count: int) -> Data:
    """Return one Gaussian cluster per class, and 10,000 test rows beside the `row_count`."""
    rng = np.random.default_rng(0)
    y = rng.integers(0, class_count, row_count + 10_000)
    centers = rng.normal(0, 1.5, (class_count, column_count))
    return _split_rows(rng.normal(centers[y]), y, 10_000)


def _make_noise(row_count: int, column_count: int) -> Data:
    rng = np.random.default_rng(0)
    return _split_rows(
        rng.normal(size=(row_count, column_count)).astype("float32"), rng.integers(0, 4, row_count)
    )


def _make_correlated(row_count: int, column_count: int) -> Data:
    """Return many noisy columns generated by a few latent factors, as in gene expression."""
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(row_count, 20))
    X = factors @ rng.normal(0, 0.3, (20, column_count))
    X += rng.normal(size=X.shape)
    return _split_rows(X * rng.lognormal(0, 0.5, column_count), factors[:, :3].argmax(axis=1))


def _load_mushrooms() -> Data:
    data = _load_sample("mushrooms.csv", "type")
    codes = pd.concat([data[0], data[2]]).apply(lambda column: pd.factorize(column.fillna("?"))[0])
    return _restore_split(np.ascontiguousarray(codes), data)


LOADERS: dict[str, Callable[[], Data]] = {
    "MNIST": lambda: _load_public("mnist"),
    "MNIST 10k": lambda: take_first_rows(load_data("MNIST"), 10_000, 2000),
    "MNIST binary": lambda: convert_inputs(load_data("MNIST"), lambda X: (X > 127).astype("uint8")),
    "MNIST / 255": lambda: _scale_pixels(load_data("MNIST")),
    "MNIST 10k / 255": lambda: _scale_pixels(load_data("MNIST 10k")),
    "MNIST standardized": lambda: _standardize(load_data("MNIST / 255")),
    "Fashion": lambda: _load_public("fashion-mnist"),
    "Fashion 10k": lambda: take_first_rows(load_data("Fashion"), 10_000, 2000),
    "Fashion 10k / 255": lambda: _scale_pixels(load_data("Fashion 10k")),
    "Fashion float64": lambda: convert_inputs(load_data("Fashion"), lambda X: X / 255),
    "Fashion standardized": lambda: _standardize(_scale_pixels(load_data("Fashion"))),
    "posts": lambda: _extract_texts(_shuffle_rows(_load_public("newsgroups"))),
    "posts 2k": lambda: take_first_rows(load_data("posts"), 2000, 1000),
    "posts 150": lambda: take_first_rows(load_data("posts"), 150, 150),
    "newsgroups": lambda: _vectorize_texts(load_data("posts")),
    "SMS": lambda: _extract_texts(_load_sample("sms_spam.csv", "type")),
    "SMS TF-IDF": lambda: _vectorize_texts(load_data("SMS")),
    "Chinese reviews": lambda: _extract_texts(_load_sample("waimai_10k.csv", "label")),
    "mushrooms": _load_mushrooms,
    "dating": lambda: convert_inputs(_load_sample("datingTestSet.txt", "-1"), np.ascontiguousarray),
    "diamonds": lambda: _load_mixed_table("diamonds", "cut"),
    "lending club": lambda: _load_mixed_table("lending_club", "Class"),
    "lending club one-hot": lambda: _standardize(_encode_one_hot(load_data("lending club"))),
    "20k x 20": lambda: _make_clusters(25_000, 20),
    "300k x 40": lambda: _make_clusters(375_000, 40, class_count=2),
    "20k x 8, 30 classes": lambda: _make_many_classes(20_000, 8, 30),
    "100k x 10, 1000 classes": lambda: _make_many_classes(100_000, 10, 1000),
    "200k x 8": lambda: _make_clusters(250_000, 8),
    "400k x 20": lambda: _make_clusters(500_000, 20),
    "noise 10k x 500": lambda: _make_noise(12_500, 500),
    "noise 1k x 5000": lambda: _make_noise(1250, 5000),
    "correlated 400 x 8000": lambda: _make_correlated(500, 8000),
    "digits": lambda: convert_inputs(_split_rows(*load_digits(return_X_y=True)), np.uint8),
    "loan": _load_loan,
    "iris": lambda: load_iris(return_X_y=True) * 2,
}
