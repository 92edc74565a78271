"""The user's own classes, and how far each agrees with the twin that params.yaml names."""

from collections.abc import Iterator

import numpy as np

from scratchlab.plotting.labels import shorten
from scratchlab.report.comparison import Comparison, Pair
from scratchlab.report.document import Block, Paragraph, Table, Text
from scratchlab.report.formatting import MISSING, format_model, format_percent
from scratchlab.study.config.class_settings import get_twin_settings
from scratchlab.study.explanation.row_names import format_row_names

MAX_ROW_COUNT = 3


def generate_custom_models(comparison: Comparison) -> Iterator[Block]:
    rows: list[list[Text]] = []
    for result in comparison.results:
        if result.implementation == "custom":
            twin_class = get_twin_settings(result.settings).get("class", MISSING)
            if pair := comparison.pairs.get(result.model):
                outcome = _describe_agreement(comparison, pair)
            elif result.status != "finished":
                outcome = [t"**{result.status}**", MISSING]
            else:
                outcome = [MISSING if twin_class == MISSING else t"**no twin result**", MISSING]
            rows.append(
                [format_model(result.model), *outcome, result.settings["class"], twin_class]
            )
    if rows:
        yield Paragraph(
            t"These models are named by `class:` in `params.yaml`. With a `twin:`, each prediction "
            t"is compared with the twin's."
        )
        header = ["Model", "Agreement with the twin", "Rows that differ", "Class", "Twin"]
        yield Table(header, rows, text_columns=(3, 4))


def _describe_agreement(comparison: Comparison, pair: Pair) -> list[Text]:
    is_equal = pair.entry.y_pred == pair.twin.y_pred
    rows = np.unique(comparison.folds.row[~is_equal])
    # In a directory of texts, a row's name is a file name, which stays out of git.
    names = ", ".join(map(shorten, format_row_names(comparison.metadata, rows[:MAX_ROW_COUNT])))
    if len(rows) > MAX_ROW_COUNT:
        names += f" and {len(rows) - MAX_ROW_COUNT:,} more"
    return [
        f"{is_equal.sum():,} of {len(is_equal):,} ({format_percent(pair.agreement)})",
        comparison.quote_message(names) if names else "none",
    ]
