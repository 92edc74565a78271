"""The state of a fit: its rows and their scores, the rules for its trees, and the trees so far."""

import math
from copy import copy
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import check_scoring
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import _check_monotonic_cst

from scratchlab.models.ensemble.boosting import constraints, early_stopping, losses
from scratchlab.models.ensemble.boosting.base import ScoreClassifier
from scratchlab.models.ensemble.boosting.binning import BinnedColumn
from scratchlab.models.ensemble.boosting.engine.builder import TreeBuilder
from scratchlab.models.ensemble.boosting.engine.column_binning import ColumnBinner
from scratchlab.models.ensemble.boosting.engine.workspace import Rows, Rules
from scratchlab.models.ensemble.boosting.structure import Trees
from scratchlab.models.ensemble.boosting.validation import LabelledRows, list_nominal_features
from scratchlab.runtime.arrays import FloatArray, IndexArray, Matrix

# A scorer sees at most this many training rows.
MAX_SCORED_ROW_COUNT = 10_000
PART_NAMES = ("training", "validation")


class Training:
    """The state of one call to `fit`. Rows with a weight of 0 are dropped."""

    def __init__(self, model: Any, training: LabelledRows, validation: LabelledRows | None) -> None:
        self.model, self.sources = model, (training.source, (validation or training).source)
        self.trees: Trees | None = model._trees
        self.records: list[tuple[bytes, ...]] = []
        self.histories = model.train_score_.tolist(), model.validation_score_.tolist()
        self.source_rows = _select_rows(model, training, validation)
        self.training_count = count = len(self.source_rows[0])
        X, labels, weights, rows = training.X, training.labels, training.weights, self.source_rows
        if validation:
            X, rows = _stack_rows(X, validation.X), [rows[0], rows[1] + len(labels)]
            labels = np.append(labels, validation.labels)
            weights = np.append(weights, validation.weights)
        order = np.concatenate(rows)
        self.labels, self.weights = labels[order], weights[order]
        self.weight_scale = _normalize_weights(self.weights[:count])
        if len(order) > count:
            _normalize_weights(self.weights[count:])
        scores = self._compute_starting_scores(X, order)
        outputs = self.labels - 1 if len(scores) == 1 else self.labels
        self.rows = Rows(scores, np.empty(len(order)), outputs, self.weights, count)
        rules = self._build_rules()
        column_rules = constraints.build_column_rules(
            float(model.max_features), model.interaction_cst, model.n_features_in_
        )
        self.builder = TreeBuilder(
            self._bin_columns(X, order, rules),
            self.rows,
            rules,
            column_rules,
            model._seed,
            model.n_jobs,
        )

    def add_trees(self, iteration: int) -> None:
        """Grow one tree per output on the derivatives at the last call to `evaluate`."""
        self.records += self.builder.grow_trees(iteration)

    def evaluate(self, iteration_count: int) -> list[float]:
        """Compute the loss. Return the history of the score for early stopping, if that is on."""
        model, loss_sums = self.model, self.builder.compute_losses()
        if not math.isfinite(loss_sums[0]):
            raise ValueError(f"The scores overflowed at learning_rate={model.learning_rate}.")
        parts = range(2 if len(self.source_rows[1]) else 1)
        scores = [-loss_sums[part] / len(self.source_rows[part]) for part in parts]
        if model.do_early_stopping_:
            if model.scoring != "loss":
                scores = [self._call_scorer(part) for part in parts]
            for part in parts:  # a warm start recomputes its last score
                self.histories[part][iteration_count:] = [scores[part]]
        if model.verbose > 1:
            texts = (f"{PART_NAMES[part]} score {scores[part]:.5f}" for part in parts)
            print(f"[{iteration_count}/{model.max_iter}]", ", ".join(texts))
        return self.histories[parts[-1]] if model.do_early_stopping_ else []

    def store_results(self) -> None:
        """Give the model the new trees and the histories of the scores."""
        model = self.model
        model._trees = self._collect_trees()
        model.train_score_, model.validation_score_ = map(np.array, self.histories)
        if model.verbose:
            tree_count, leaf_count = len(model._trees.roots), (model._trees.feature < 0).sum()
            print(f"Fitted {tree_count} trees with {leaf_count} leaves in all.")

    def _collect_trees(self) -> Trees:
        if self.records or self.trees is None:
            new_trees, self.records = self.builder.convert_records(self.records), []
            self.trees = new_trees if self.trees is None else self.trees.concatenate(new_trees)
        return self.trees

    def _call_scorer(self, part: int) -> float:
        model, count = self.model, len(self.source_rows[part])
        indices = np.arange(count)
        if part == 0 and count > MAX_SCORED_ROW_COUNT:
            indices = indices[:MAX_SCORED_ROW_COUNT] * count // MAX_SCORED_ROW_COUNT
        rows = indices + part * self.training_count
        if callable(model.scoring):
            X = _safe_indexing(self.sources[part], self.source_rows[part][indices])
            estimator = copy(model)
            estimator._trees = self._collect_trees()
        else:  # the current scores spare a pass through all the trees
            estimator, X = ScoreClassifier(), self.rows.scores[:, rows].T
            estimator.classes_ = model.classes_
        weights = self.weights[rows]
        options = {} if (weights == 1).all() else {"sample_weight": weights}
        scorer = check_scoring(model, model.scoring or "accuracy")
        return scorer(estimator, X, model.classes_[self.labels[rows]], **options)

    def _compute_starting_scores(self, X: Matrix, rows: IndexArray) -> FloatArray:
        model, count = self.model, self.training_count
        if model._trees is not None:
            return model._trees.compute_scores(X, model.initial_scores_, model.n_jobs).take(rows, 1)
        class_count = max(len(model.classes_), 2)
        class_weights = np.bincount(self.labels[:count], self.weights[:count], class_count)
        model.initial_scores_ = losses.compute_initial_scores(class_weights)
        return model.initial_scores_[:, None].repeat(len(rows), axis=1)

    def _bin_columns(self, X: Matrix, rows: IndexArray, rules: Rules) -> list[BinnedColumn]:
        model, weights = self.model, self.weights[: self.training_count]
        category_counts = np.full(X.shape[1], -1)
        for feature in list_nominal_features(model):
            category_counts[feature] = len(model.categories_[feature])
        binner = ColumnBinner(
            rows, weights, category_counts, model.max_bins, rules.min_samples_leaf, model._seed
        )
        return binner.bin_columns(X, model.n_jobs)

    def _build_rules(self) -> Rules:
        model, count = self.model, self.training_count
        min_samples_leaf = min(int(model.min_samples_leaf), count)
        max_depth = min(int(model.max_depth or count), count)
        max_possible_leaves = min(count // min_samples_leaf, 2 ** min(max_depth, 32))
        max_leaf_count = min(int(model.max_leaf_nodes or count), max_possible_leaves)
        return Rules(
            learning_rate=float(model.learning_rate),
            l2_regularization=min(float(model.l2_regularization / self.weight_scale), 1e100),
            min_samples_leaf=min_samples_leaf,
            max_depth=max_depth,
            max_leaf_count=max_leaf_count,
            is_best_first=max_leaf_count < max_possible_leaves,
            monotonic_signs=self._validate_monotonic_signs(),
            min_stored_row_count=0,
        )

    def _validate_monotonic_signs(self) -> Any:
        model = self.model
        if model.monotonic_cst is not None and model.n_trees_per_iteration_ > 1:
            raise ValueError(f"monotonic_cst needs two classes, got {len(model.classes_)}.")
        signs = _check_monotonic_cst(model, model.monotonic_cst).astype(np.int8)
        if features := [index for index in list_nominal_features(model) if signs[index]]:
            raise ValueError(f"monotonic_cst must be 0 for the categorical features {features}.")
        return signs


def _select_rows(
    model: Any, training: LabelledRows, validation: LabelledRows | None
) -> list[IndexArray]:
    """Return the indices of the training rows, and those of the validation rows."""
    rows, validation_rows = np.flatnonzero(training.weights), np.arange(0)
    if validation:
        validation_rows = np.flatnonzero(validation.weights)
    elif model.do_early_stopping_ and (fraction := model.validation_fraction) is not None:
        mask = early_stopping.select_validation_rows(training.labels[rows], fraction, model._seed)
        rows, validation_rows = rows[~mask], rows[mask]
    # A node's rows tend to share a class, and are then close in memory.
    return [rows[early_stopping.sort_by_class(training.labels[rows])], validation_rows]


def _normalize_weights(weights: FloatArray) -> float:
    """Divide `weights` in place by their mean, and return that."""
    max_weight = weights.max()
    weights /= max_weight  # their sum could overflow
    mean = weights.mean()
    weights /= mean
    return max_weight * mean


def _stack_rows(first: Matrix, second: Matrix) -> Matrix:
    if sparse.issparse(first) or sparse.issparse(second):
        return sparse.vstack([sparse.csr_array(first), sparse.csr_array(second)], format="csr")
    return np.vstack([first, second])
