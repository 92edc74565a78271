"""The conversion of a boosted model's scores to decisions, probabilities and classes."""

from collections.abc import Iterator
from typing import Any

from numpy.typing import NDArray

from scratchlab.models.base import Classifier
from scratchlab.models.ensemble.boosting.losses import compute_class_probabilities, select_classes
from scratchlab.runtime.arrays import FloatArray, Matrix


class ScoreClassifier(Classifier):
    """A classifier whose rows are their own scores. A subclass computes them from features."""

    classes_: NDArray[Any]

    def decision_function(self, X: Matrix) -> FloatArray:
        """Return the initial score plus the value of the row's leaf in each tree.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (rows, features)
            The rows to predict.

        Returns
        -------
        ndarray of shape (rows,) or (rows, classes)
            With two classes, the log-odds of `classes_[1]`.

        Examples
        --------
        >>> from scratchlab import HistGradientBoostingClassifier
        >>> model = HistGradientBoostingClassifier(max_iter=2, min_samples_leaf=1)
        >>> model = model.fit([[1], [2], [3], [4]], ["no", "no", "yes", "yes"])
        >>> model.decision_function([[1], [4]]).round(2).tolist()
        [-0.38, 0.38]
        """
        return _as_decisions(self._compute_scores(X))

    def predict_proba(self, X: Matrix) -> FloatArray:
        """Return the sigmoid or the softmax of `decision_function`.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (rows, features)
            The rows to predict.

        Returns
        -------
        ndarray of shape (rows, classes)
            The probability of each of `classes_`.

        Examples
        --------
        >>> from scratchlab import HistGradientBoostingClassifier
        >>> model = HistGradientBoostingClassifier(max_iter=2, min_samples_leaf=1)
        >>> model = model.fit([[1], [2], [3], [4]], ["no", "no", "yes", "yes"])
        >>> model.predict_proba([[4]]).round(2).tolist()
        [[0.41, 0.59]]
        """
        return compute_class_probabilities(self._compute_scores(X))[:, : len(self.classes_)]

    def predict(self, X: Matrix) -> NDArray[Any]:
        """Return the most probable class of each row.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (rows, features)
            The rows to predict.

        Returns
        -------
        ndarray of shape (rows,)
            Items of `classes_`.

        Examples
        --------
        >>> from scratchlab import HistGradientBoostingClassifier
        >>> model = HistGradientBoostingClassifier(max_iter=2, min_samples_leaf=1)
        >>> model = model.fit([[1], [2], [3], [4]], ["no", "no", "yes", "yes"])
        >>> model.predict([[1], [4]]).tolist()
        ['no', 'yes']
        """
        class_indices = select_classes(self._compute_scores(X))
        return self.classes_[class_indices]

    def staged_decision_function(self, X: Matrix) -> Iterator[FloatArray]:
        """Yield the result of `decision_function` after each iteration.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (rows, features)
            The rows to predict.

        Yields
        ------
        ndarray of shape (rows,) or (rows, classes)
            The scores of the trees so far.

        Examples
        --------
        >>> from scratchlab import HistGradientBoostingClassifier
        >>> model = HistGradientBoostingClassifier(max_iter=2, min_samples_leaf=1)
        >>> model = model.fit([[1], [2], [3], [4]], ["no", "no", "yes", "yes"])
        >>> [scores.round(2).tolist() for scores in model.staged_decision_function([[4]])]
        [[0.2], [0.38]]
        """
        yield from map(_as_decisions, self._iterate_scores(X))

    def staged_predict_proba(self, X: Matrix) -> Iterator[FloatArray]:
        """Yield the result of `predict_proba` after each iteration.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (rows, features)
            The rows to predict.

        Yields
        ------
        ndarray of shape (rows, classes)
            The probabilities from the trees so far.

        Examples
        --------
        >>> from scratchlab import HistGradientBoostingClassifier
        >>> model = HistGradientBoostingClassifier(max_iter=2, min_samples_leaf=1)
        >>> model = model.fit([[1], [2], [3], [4]], ["no", "no", "yes", "yes"])
        >>> [stage[0].round(2).tolist() for stage in model.staged_predict_proba([[4]])]
        [[0.45, 0.55], [0.41, 0.59]]
        """
        for scores in self._iterate_scores(X):
            yield compute_class_probabilities(scores)[:, : len(self.classes_)]

    def staged_predict(self, X: Matrix) -> Iterator[NDArray[Any]]:
        """Yield the result of `predict` after each iteration.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (rows, features)
            The rows to predict.

        Yields
        ------
        ndarray of shape (rows,)
            The classes that the trees so far predict.

        Examples
        --------
        >>> from scratchlab import HistGradientBoostingClassifier
        >>> model = HistGradientBoostingClassifier(max_iter=2, min_samples_leaf=1)
        >>> model = model.fit([[1], [2], [3], [4]], ["no", "no", "yes", "yes"])
        >>> [labels.tolist() for labels in model.staged_predict([[4]])]
        [['yes'], ['yes']]
        """
        for scores in self._iterate_scores(X):
            yield self.classes_[select_classes(scores)]

    def _compute_scores(self, X: Matrix) -> FloatArray:
        """Return the scores of `X`, with the shape (outputs, rows)."""
        return X.T

    def _iterate_scores(self, X: Matrix) -> Iterator[FloatArray]:
        """Yield the scores of `X` after each iteration."""
        yield self._compute_scores(X)


def _as_decisions(scores: FloatArray) -> FloatArray:
    return scores[0] if len(scores) == 1 else scores.T
