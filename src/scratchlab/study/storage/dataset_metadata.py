"""The facts about a prepared dataset that can be read without loading its rows."""

from typing import Any, Self

from scratchlab.datasets.options import ColumnKind
from scratchlab.study.config.paths import PREPARED_DIRECTORY
from scratchlab.study.config.schema import MetricName
from scratchlab.study.storage.records import Record

METADATA_FILE = "description.json"
MAX_REFIT_ROW_COUNT = 100_000  # with more, the test rows add little, and a second fit is slow


class DatasetMetadata(Record):
    name: str
    source: str
    attribution: str
    data_hash: str = ""
    classes: list[str]
    class_counts: list[int]  # of training and test rows together
    train_rows: int
    test_rows: int
    official_split: bool
    # Whether jobs are scored by repeated cross-validation over all rows, not on the test rows.
    cross_validated: bool
    metric: MetricName = "accuracy"
    positive_label: str | None = None  # set if there are two classes
    group_column: str | None = None
    time_column: str | None = None
    columns: dict[str, ColumnKind]
    id_columns: list[str] = []
    categories: dict[str, list[str]]  # of each categorical column, as the training file spells them
    image_shape: tuple[int, ...] | None
    is_sparse: bool = False
    file_layout: dict[str, Any]  # how the user's file was read, to read new rows the same way
    notes: list[str]
    leaking_columns: list[str]  # each predicts the target on its own
    duplicate_test_row_count: int  # test rows with a duplicate among the training rows
    # Only in a selected model's copy: it was scored on the test rows, and then learned from them.
    is_refit_on_all_rows: bool = False

    @property
    def trains_on_all_rows(self) -> bool:
        """Whether saved models learn from the test rows too: none is held out, or they are last."""
        return self.cross_validated or self.time_column is not None or self.is_refit_on_all_rows

    @property
    def refits_selected_model(self) -> bool:
        """Whether the selected model, unlike a job's, also learns from the held-out rows."""
        is_small = self.train_rows + self.test_rows <= MAX_REFIT_ROW_COUNT
        return is_small and not (self.official_split or self.trains_on_all_rows)

    def get_column_names(self, kind: ColumnKind) -> list[str]:
        return [name for name, column_kind in self.columns.items() if column_kind == kind]

    @classmethod
    def load(cls, dataset: str) -> Self:
        return cls.read(PREPARED_DIRECTORY / dataset / METADATA_FILE)
