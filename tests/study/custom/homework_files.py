"""The files of a study whose user has written a classifier with no base class."""

from pathlib import Path

FILES = {
    "homework.py": """\
import numpy as np

from geometry.distances import compute_distances


class Centroid:
    def __init__(self, shrink=0):
        self.shrink = shrink

    def fit(self, X, y):
        print("fitting")
        self.classes_ = np.unique(y)[::-1]
        centroids = np.array([X[y == label].mean(axis=0) for label in self.classes_])
        self.centroids_ = centroids / (1 + self.shrink)
        X[:] = 0

    def decision_function(self, X):
        print("scoring")
        return -compute_distances(X, self.centroids_)

    def predict(self, X):
        return list(self.classes_[self.decision_function(X).argmax(axis=1)])
""",
    "geometry/__init__.py": "",
    "geometry/distances.py": """\
def compute_distances(X, centroids):
    from .norms import square

    return square(X[:, None] - centroids).sum(axis=2)
""",
    "geometry/norms.py": "def square(values):\n    return values**2\n",
}


def write_homework_files(directory=Path()):
    for name, source in FILES.items():
        (directory / name).parent.mkdir(exist_ok=True)
        (directory / name).write_text(source)
