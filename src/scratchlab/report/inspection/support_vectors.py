"""A kernel SVM: which training rows are its support vectors, by class."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from scratchlab.report import figures
from scratchlab.report.comparison import Comparison
from scratchlab.report.document import Paragraph, Section
from scratchlab.report.figures import ACCENT, RULE, WARNING
from scratchlab.report.fitted_models import FittedModels
from scratchlab.report.inspection.classes import select_largest_classes
from scratchlab.runtime.arrays import IndexArray

BOUND_TOLERANCE = 1e-6


def inspect_support_vectors(comparison: Comparison, models: FittedModels) -> Iterator[Section]:
    for entry in comparison.get_entries_with_view("support_vectors")[:1]:
        data, estimator = comparison.data, models.load(entry).estimator
        labels = data.labels if data.metadata.trains_on_all_rows else data.labels[data.train]
        classes, phrase = select_largest_classes(data)
        class_sizes, support_counts, bounded_counts = (
            np.bincount(values, minlength=len(data.metadata.classes))[classes]
            for values in (labels, labels[estimator.support_], list_bounded_labels(estimator))
        )
        names = [data.metadata.classes[index] for index in classes]
        axes = figures.create_row_axes("Support vectors by class", names)
        bounded, supporting = bounded_counts / class_sizes, support_counts / class_sizes
        bars = [
            figures.draw_bars(axes, 0 * bounded, bounded, WARNING, "inside the margin"),
            figures.draw_bars(axes, bounded, supporting, ACCENT, "on the margin"),
            figures.draw_bars(
                axes, supporting, np.ones(len(classes)), RULE, "not a support vector"
            ),
        ]
        axes.set(xlim=(0, 1), xlabel="Training rows of the class")
        figures.set_score_ticks(axes.xaxis, "accuracy", 2)
        figures.add_legend(axes, bars, column_count=1)
        text = (
            f"Only its support vectors, {len(estimator.support_):,} of {len(labels):,} training "
            f"rows, affect a prediction. The figure divides {phrase} by its rows' dual variables. "
            "A row inside the margin, or on the wrong side of it, has one at the bound C."
        )
        name = f"{comparison.name}.support"
        figure = figures.export_figure(axes, name, f"The support vectors of {entry.title}")
        yield Section(f"Support vectors: {entry.title}", [Paragraph(text), figure])


def list_bounded_labels(estimator: Any) -> IndexArray:
    """Return the class of each support vector whose dual variable is at its bound in any pair."""
    class_indices = np.repeat(np.arange(len(estimator.classes_)), estimator.n_support_)
    bounds = estimator.C * estimator.class_weight_[class_indices]
    largest = np.ravel(sparse.csr_array(abs(estimator.dual_coef_)).max(axis=0).toarray())
    return estimator.classes_[class_indices[largest >= (1 - BOUND_TOLERANCE) * bounds]]
