"""AdaBoost's scikit-learn interface. The algorithm is in `samme.py`."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import Tags, assert_all_finite, get_tags
from sklearn.utils._param_validation import HasMethods, Interval
from sklearn.utils.validation import (
    column_or_1d,
    has_fit_parameter,
    validate_data,
)
lazy from sklearn.metrics import accuracy_score

from scratchlab.models.base import Classifier, compute_log, compute_sample_weights, encode_labels
from scratchlab.models.ensemble import samme
from scratchlab.models.ensemble.engine.round_trees import build_tree_fitter
from scratchlab.models.ensemble.feature_terms import divide_votes
from scratchlab.models.ensemble.tree_ensemble import TreeEnsemble
from scratchlab.models.explanation import Terms
from scratchlab.models.single_row import FeatureNames
from scratchlab.models.tree.cart import DecisionTreeClassifier
from scratchlab.models.tree.engine import compact_trees
from scratchlab.models.tree.engine.dtypes import Array
from scratchlab.runtime.arrays import FloatArray, IndexArray, Matrix
from scratchlab.runtime.state import State
from scratchlab.runtime.threads import N_JOBS

type FitMember = Callable[[FloatArray, int], tuple[Any, IndexArray]]


class AdaBoostClassifier(TreeEnsemble):
    """A weighted vote of classifiers, each fitted with more weight on the earlier ones' errors.

    Parameters
    ----------
    estimator : classifier, optional
        Any classifier whose `fit` takes `sample_weight`. By default, a CART tree of depth 1.
        Its `class_weight`, if it has one, applies in every round.
    n_estimators : int, default=50
        The maximum number of rounds. An error of 0, or one as high as guessing, stops earlier.
    learning_rate : float, default=1.0
        A factor on every vote.
    random_state : int or RandomState, optional
        The seed from which each round's `random_state` is drawn.
    n_jobs : int, optional
        The number of threads for CART trees. By default, every available core is used.

    Attributes
    ----------
    estimator_ : classifier
        The unfitted classifier that each round copies.
    estimators_ : list of classifier
        The fitted classifiers.
    estimator_weights_ : ndarray of shape (n_estimators,)
        The vote of each classifier, and 0 for a round that did not run.
    estimator_errors_ : ndarray of shape (n_estimators,)
        The weighted error of each classifier, and 1 for a round that did not run.
    classes_ : ndarray of shape (classes,)
        The sorted class labels.
    n_classes_ : int
        The number of classes.
    n_outputs_ : int
        Always 1.
    n_features_in_ : int
        The number of features.
    feature_names_in_ : ndarray of shape (features,)
        The column names, if `X` had string column names.
    feature_importances_ : ndarray of shape (features,)
        The mean of the classifiers' importances, weighted by their votes.
    categories_ : list of ndarray or None
        With CART trees, the categories of each feature, or None for a numeric one.
    is_categorical_ : ndarray of shape (features,) or None
        With CART trees, whether each feature has categories, or None if none has.
    ordered_features_ : list of int
        With CART trees, the indices of the features whose categories are ordered.

    Examples
    --------
    >>> from scratchlab import AdaBoostClassifier
    >>> X, y = [[x] for x in range(10)], [1, 1, 1, -1, -1, -1, 1, 1, 1, -1]
    >>> model = AdaBoostClassifier(n_estimators=3).fit(X, y)
    >>> model.estimator_errors_.round(4).tolist()
    [0.3, 0.2143, 0.1818]
    >>> list(model.staged_score(X, y))
    [0.7, 0.7, 1.0]
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "estimator": [HasMethods(["fit", "predict"]), None],
        "n_estimators": [Interval(Integral, 1, None, closed="left")],
        "learning_rate": [Interval(Real, 0, None, closed="neither")],
        "random_state": ["random_state"],
        "n_jobs": N_JOBS,
    }

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit one classifier per round.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The training rows, in any form that `estimator` accepts.
        y : array-like of shape (rows,)
            Their labels.
        sample_weight : array-like of shape (rows,), optional
            The initial weight of each row.

        Examples
        --------
        >>> from scratchlab import AdaBoostClassifier
        >>> model = AdaBoostClassifier(n_estimators=3).fit([[1], [2], [3]], [0, 1, 0])
        >>> model.estimator_weights_.round(2)
        array([0.69, 1.1 , 1.61])
        """
        self._validate_params()
        self._discard_fit()
        self.estimator_, seeds = self._build_template(), self._draw_seeds()
        prepare = self._prepare_trees if self._has_cart_members() else self._prepare_estimators
        fit_member, labels, weights = prepare(X, y, sample_weight)
        rounds = list(
            samme.run_rounds(
                fit_member, labels, weights, self.n_classes_, self.learning_rate, seeds
            )
        )
        if not rounds:
            raise ValueError(
                f"The first {type(self.estimator_).__name__} is no better than random guessing "
                "on the training rows, so AdaBoost cannot improve it."
            )
        members, errors, votes = map(list, zip(*rounds, strict=True))
        unused_count = self.n_estimators - len(members)
        self.estimator_errors_ = np.array(errors + [1.0] * unused_count)
        self.estimator_weights_ = np.array(votes + [0.0] * unused_count)
        del seeds[len(members) :]
        if self._has_cart_members():
            self._set_trees(compact_trees.concatenate_trees(members), seeds)
        else:
            self._estimators, self._seeds = members, seeds
        return self

    def decision_function(self, X: Matrix) -> FloatArray:
        """Return each class's fraction of the votes minus the mean fraction of the other classes.

        With two classes, return one value per row, which is positive for `classes_[1]`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The rows.

        Examples
        --------
        >>> from scratchlab import AdaBoostClassifier
        >>> model = AdaBoostClassifier(n_estimators=3).fit([[1], [2], [3]], [0, 1, 0])
        >>> model.decision_function([[2]]).round(2)
        array([1.18])
        """
        self._check_fitted()
        if not self._has_cart_members():
            return deque(self.staged_decision_function(X), maxlen=1)[0]
        trees, X = self._get_trees(), self._validate_queries(X)
        votes = self.estimator_weights_[: len(self._seeds)]

        def sum_votes(leaves: Array, _rows: slice) -> FloatArray:
            return compact_trees.sum_majority_votes(trees, leaves, votes, self.n_classes_)

        sums = compact_trees.map_leaves(sum_votes, trees, X, self.n_jobs)
        return samme.compute_decision(sums / votes.cumsum()[-1])

    def predict(self, X: Matrix) -> Array:
        """Return the class with the most votes.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The rows.

        Examples
        --------
        >>> from scratchlab import AdaBoostClassifier
        >>> model = AdaBoostClassifier(n_estimators=3).fit([[1], [2], [3]], [0, 1, 0])
        >>> model.predict([[1], [2]])
        array([0, 1])
        """
        return self._select_classes(self.decision_function(X))

    def predict_proba(self, X: Matrix) -> FloatArray:
        """Return the softmax of the decision function. It ranks rows, but is not calibrated.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The rows.

        Examples
        --------
        >>> from scratchlab import AdaBoostClassifier
        >>> model = AdaBoostClassifier(n_estimators=3).fit([[1], [2], [3]], [0, 1, 0])
        >>> model.predict_proba([[2]]).round(2)
        array([[0.23, 0.77]])
        """
        return samme.compute_probabilities(self.decision_function(X))

    def predict_log_proba(self, X: Matrix) -> FloatArray:
        """Return the logarithm of `predict_proba`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The rows.

        Examples
        --------
        >>> from scratchlab import AdaBoostClassifier
        >>> model = AdaBoostClassifier(n_estimators=3).fit([[1], [2], [3]], [0, 1, 0])
        >>> model.predict_log_proba([[2]]).round(2)
        array([[-1.45, -0.27]])
        """
        return compute_log(self.predict_proba(X))

    def staged_decision_function(self, X: Matrix) -> Iterator[FloatArray]:
        """Yield `decision_function` after each round.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The rows.

        Examples
        --------
        >>> from scratchlab import AdaBoostClassifier
        >>> model = AdaBoostClassifier(n_estimators=3).fit([[1], [2], [3]], [0, 1, 0])
        >>> [stage.round(2).item() for stage in model.staged_decision_function([[2]])]
        [-2.0, 0.45, 1.18]
        """
        sums, total_vote = np.zeros(()), 0.0
        for votes, vote in zip(self._iterate_votes(X), self.estimator_weights_, strict=False):
            sums, total_vote = sums + votes, total_vote + vote
            yield samme.compute_decision(sums / total_vote)

    def staged_predict(self, X: Matrix) -> Iterator[Array]:
        """Yield `predict` after each round.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The rows.

        Examples
        --------
        >>> from scratchlab import AdaBoostClassifier
        >>> model = AdaBoostClassifier(n_estimators=3).fit([[1], [2], [3]], [0, 1, 0])
        >>> [stage.item() for stage in model.staged_predict([[2]])]
        [0, 1, 1]
        """
        return map(self._select_classes, self.staged_decision_function(X))

    def staged_predict_proba(self, X: Matrix) -> Iterator[FloatArray]:
        """Yield `predict_proba` after each round.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The rows.

        Examples
        --------
        >>> from scratchlab import AdaBoostClassifier
        >>> model = AdaBoostClassifier(n_estimators=3).fit([[1], [2], [3]], [0, 1, 0])
        >>> [stage[0, 1].round(2).item() for stage in model.staged_predict_proba([[2]])]
        [0.12, 0.61, 0.77]
        """
        return map(samme.compute_probabilities, self.staged_decision_function(X))

    def staged_score(
        self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Iterator[float]:
        """Yield the accuracy after each round.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The rows.
        y : array-like of shape (rows,)
            Their labels.
        sample_weight : array-like of shape (rows,), optional
            The weight of each row.

        Examples
        --------
        >>> from scratchlab import AdaBoostClassifier
        >>> model = AdaBoostClassifier(n_estimators=3).fit([[1], [2], [3]], [0, 1, 0])
        >>> list(model.staged_score([[1], [2]], [0, 1]))
        [0.5, 1.0, 1.0]
        """
        for predictions in self.staged_predict(X):
            yield accuracy_score(y, predictions, sample_weight=sample_weight)

    def predict_along(
        self, parameter: str, values: Sequence[Any], X: Matrix, y: ArrayLike, X_test: Matrix
    ) -> list[Array]:
        if parameter != "n_estimators" or not len(values):
            return super().predict_along(parameter, values, X, y, X_test)
        predictions: dict[int, Array] = {}
        for count, stage in enumerate(self._fit_largest(values, X, y).staged_predict(X_test), 1):
            predictions |= {value: stage for value in values if value >= count}
        return [predictions[value] for value in values]

    @property
    def feature_importances_(self) -> FloatArray:
        """The mean of the classifiers' importances, weighted by their votes."""
        members = zip(self.estimators_, self.estimator_weights_, strict=False)
        importances = sum(vote * member.feature_importances_ for member, vote in members)
        return importances / self.estimator_weights_.sum()

    def export_state(self) -> State:
        self._check_fitted()
        if self._has_cart_members():
            return super().export_state()
        if not isinstance(self.estimator_, Classifier):
            name = type(self.estimator_).__name__
            raise TypeError(f"estimator={name} has no export_state. Use pickle to save this model.")
        state = Classifier.export_state(self)
        del state["estimator_"]
        members = [member.export_state() for member in self.estimators_]
        return state | {"members": members, "seeds": np.array(self._seeds)}

    def import_state(self, state: State) -> Self:
        if "members" not in state:
            return super().import_state(state)
        state, self.estimator_ = dict(state), self._build_template()
        self._seeds = state.pop("seeds").tolist()
        members = zip(self._seeds, state.pop("members"), strict=True)
        self._estimators = [self._clone_template(seed).import_state(s) for seed, s in members]
        return Classifier.import_state(self, state)

    def _compute_terms(self, X: Matrix, feature_names: FeatureNames) -> Terms:
        votes = np.vstack(list(self._iterate_votes(X))) / self.estimator_weights_.sum()
        decisions = samme.compute_decision(votes).reshape(len(votes), -1)
        if not self._has_cart_members():
            return Terms(
                method="decision_function",
                formula="score = Σ the vote of each round / the sum of all votes",
                labels=[f"round {index + 1}" for index in range(len(votes))],
                contributions=decisions,
                plural_noun="rounds",
            )
        constant, features, terms = divide_votes(self._trees, self._validate_queries(X), decisions)
        return Terms(
            method="decision_function",
            formula="score = Σ the votes of the trees that test a feature / the sum of all votes",
            constants={"(initial score)": constant},
            features=features,
            contributions=terms,
        )

    def _select_classes(self, decision: FloatArray) -> Array:
        return self.classes_.take(decision > 0 if decision.ndim == 1 else decision.argmax(axis=1))

    def _iterate_votes(self, X: Matrix) -> Iterator[FloatArray]:
        """Yield a (rows, classes) array per round, which has its vote at the predicted class."""
        self._check_fitted()
        if self._has_cart_members():
            trees, X = self._get_trees(), compact_trees.as_rows(self._validate_queries(X))
            members = (compact_trees.select_tree(trees, i) for i in range(len(self._seeds)))
            stages = (compact_trees.predict_classes(tree, X, self.n_jobs) for tree in members)
        else:
            stages = (self.classes_.searchsorted(m.predict(X)) for m in self.estimators_)
        for class_indices, vote in zip(stages, self.estimator_weights_, strict=False):
            yield vote * (class_indices[:, None] == np.arange(self.n_classes_))

    def _prepare_trees(
        self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> tuple[FitMember, IndexArray, FloatArray]:
        """Validate and code the rows once for all rounds."""
        self.estimator_._validate_params()
        X, labels = self._encode_training_rows(X, y)
        data = self._build_training_set(X, labels, self._compute_weights(labels, sample_weight))
        fit_tree = build_tree_fitter(self.estimator_, data, self.classes_, self.n_jobs)
        return fit_tree, data.labels, data.weights

    def _prepare_estimators(
        self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> tuple[FitMember, IndexArray, FloatArray]:
        """Pass `X` on as it is, so that `estimator` decides what it accepts."""
        if not has_fit_parameter(self.estimator_, "sample_weight"):
            raise ValueError(f"{type(self.estimator_).__name__}.fit does not take sample_weight.")
        validate_data(self, X, y, skip_check_array=True)
        targets = column_or_1d(y, warn=True)
        assert_all_finite(targets, input_name="y")
        self.classes_, labels = encode_labels(targets)
        self.n_classes_, self.n_outputs_ = len(self.classes_), 1

        def fit_estimator(weights: FloatArray, seed: int) -> tuple[Any, IndexArray]:
            member = self._clone_template(seed)
            member.fit(X, targets, sample_weight=weights)
            return member, self.classes_.searchsorted(member.predict(X))

        return fit_estimator, labels, self._compute_weights(labels, sample_weight)

    def _compute_weights(self, labels: Array, sample_weight: ArrayLike | None) -> FloatArray:
        return compute_sample_weights(sample_weight, self.classes_, labels)

    def _build_template(self) -> Any:
        return (
            DecisionTreeClassifier(max_depth=1) if self.estimator is None else clone(self.estimator)
        )

    def _clone_template(self, seed: int) -> Any:
        names = [name for name in self.estimator_.get_params() if name.endswith("random_state")]
        return clone(self.estimator_).set_params(**dict.fromkeys(names, seed))

    def _has_cart_members(self) -> bool:
        return type(self.estimator_) is DecisionTreeClassifier

    @property
    def categorical_features(self) -> Any:
        """The `categorical_features` of the CART trees."""
        return getattr(self.estimator, "categorical_features", None)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if hasattr(self.estimator, "__sklearn_tags__"):
            tags.input_tags = get_tags(self.estimator).input_tags
        return tags
