"""One dataset's fitted models, each loaded at most once."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from sklearn.base import clone

from scratchlab.report.comparison import Comparison, Entry
from scratchlab.runtime.arrays import BoolArray, IndexArray
from scratchlab.study.evaluation.fitting import fit_estimator, make_scoring_splits
from scratchlab.study.evaluation.splits import take_rows
from scratchlab.study.storage.predictor import Predictor

MAX_REFIT_ROW_COUNT = 5000


@dataclass
class SplitModel:
    """A fitted model with one of the splits on which it was scored."""

    predictor: Predictor
    fold: int
    train: IndexArray  # the prepared rows that it was fitted on
    test: IndexArray
    is_refit: bool = False  # it differs from the saved model, which learned from all the rows

    @property
    def has_seen_test_rows(self) -> bool:
        return self.predictor.metadata.trains_on_all_rows and not self.is_refit


class FittedModels:
    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self._predictors: dict[Path, Predictor] = {}

    def load(self, entry: Entry) -> Predictor:
        return self._load_directory(entry.result.directory)

    def load_selected(self) -> Predictor:
        selection = self.comparison.selection
        for entry in self.comparison.leaderboard:  # the job saved the model that was scored
            if entry.model == selection.best.model and not selection.best.sweep:
                return self.load(entry)
        return self._load_directory(selection.directory)

    def hold_out_split(self, predictor: Predictor, is_error: BoolArray) -> SplitModel:
        """Return `predictor` without the scored rows of the split that has the most errors.

        `is_error` has an item per scored entry. If the saved model learned from those rows, it is
        fitted again, unless that needs more than `MAX_REFIT_ROW_COUNT` rows.
        """
        comparison, data = self.comparison, self.comparison.data
        fold = int(np.bincount(comparison.folds.fold, is_error).argmax())
        train, test = make_scoring_splits(data, comparison.options, comparison.seed)[fold]
        if not predictor.metadata.trains_on_all_rows:
            return SplitModel(predictor, fold, train, test)
        if len(train) > MAX_REFIT_ROW_COUNT:
            return SplitModel(predictor, fold, np.arange(len(data.labels)), test)
        featurizer = clone(predictor.featurizer)
        X = featurizer.fit_transform(take_rows(data.inputs, train))
        estimator = fit_estimator(predictor.estimator, X, data.labels[train]).estimator
        refitted = replace(predictor, featurizer=featurizer, estimator=estimator)
        return SplitModel(refitted, fold, train, test, is_refit=True)

    def load_with_split(self, entry: Entry) -> SplitModel:
        return self.hold_out_split(self.load(entry), entry.y_pred != self.comparison.y_true)

    def _load_directory(self, directory: Path) -> Predictor:
        if directory not in self._predictors:
            self._predictors[directory] = Predictor.load(directory)
        return self._predictors[directory]
