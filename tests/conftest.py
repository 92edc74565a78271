import os
from pathlib import Path

import pytest

lazy from scratchlab import TfidfVectorizer, read_idx
lazy from scratchlab.datasets.public.newsgroups import read_newsgroups


def get_data_directory(variable, contents):
    directory = os.environ.get(variable, "")
    if not directory or not Path(directory).is_dir():
        pytest.skip(f"set {variable} to a directory with {contents}")
    return Path(directory).resolve()


@pytest.fixture(scope="session")
def mirror():
    return get_data_directory("SCRATCHLAB_MIRROR", "MNIST, Fashion-MNIST and 20 Newsgroups")


@pytest.fixture(scope="session")
def samples():
    return get_data_directory("SCRATCHLAB_SAMPLES", "the sample tables")


@pytest.fixture(scope="session")
def mnist(mirror):
    """`X_train, y_train, X_test, y_test`: uint8 pixels, one row per image."""

    def read_part(part):
        images = read_idx(mirror / "mnist" / f"{part}-images-idx3-ubyte.gz")
        labels = read_idx(mirror / "mnist" / f"{part}-labels-idx1-ubyte.gz")
        return images.reshape(len(images), -1), labels

    return *read_part("train"), *read_part("t10k")


@pytest.fixture(scope="session")
def newsgroups(mirror):
    """`train_posts, y_train, test_posts, y_test`, sorted by group and file name."""
    data = read_newsgroups(mirror / "newsgroups" / "20news-bydate.tar.gz")
    train, test = data.train, data.test
    return train.inputs["text"].tolist(), train.labels, test.inputs["text"].tolist(), test.labels


@pytest.fixture(scope="session")
def newsgroups_tfidf(newsgroups):
    train_posts, y_train, test_posts, y_test = newsgroups
    vectorizer = TfidfVectorizer()
    return vectorizer.fit_transform(train_posts), y_train, vectorizer.transform(test_posts), y_test
