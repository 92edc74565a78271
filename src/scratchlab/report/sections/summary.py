"""The first screen: the model to use for each dataset, and what to know before believing it."""

from collections.abc import Iterator

from scratchlab.report.comparison import Comparison
from scratchlab.report.document import (
    Block,
    Card,
    Cards,
    Link,
    Paragraph,
    Section,
    Text,
    make_anchor,
)
from scratchlab.report.formatting import format_count, format_list, format_model, quote_name
from scratchlab.report.sections import selection, twins
from scratchlab.report.sections.appendix import EXAMPLES_TITLE
from scratchlab.report.sections.dataset import get_dataset_title
from scratchlab.study.examples.records import Examples
from scratchlab.study.storage.results import Result
from scratchlab.study.storage.run_ids import RunIds
from scratchlab.study.storage.sweep_results import SweepResult


def build_summary(comparisons: list[Comparison], examples: Examples, runs: RunIds) -> Section:
    blocks: list[Block] = [Paragraph(alert, "warning") for alert in _find_alerts(comparisons)]
    if comparisons:
        blocks.append(Cards([_build_card(comparison) for comparison in comparisons]))
    else:
        command = t"`scratchlab add FILE --target COLUMN`"
        blocks.append(Paragraph(t"This study has no datasets yet. Add one with {command}."))
    if pairs := twins.get_pairs(comparisons):
        link = _link_to_section(twins.TITLE, twins.TITLE)
        blocks.append(Paragraph(t"{link}: {twins.summarize_pairs(pairs)}"))
    link = _link_to_section("worked examples", EXAMPLES_TITLE)
    blocks += [
        Paragraph(t"{examples.match_count} of {examples.value_count} values in the {link} match."),
        Paragraph(_describe_runs(runs), "note"),
    ]
    return Section("Summary", blocks)


def _link_to_section(text: str, title: str) -> Link:
    return Link(text, f"#{make_anchor(title)}")


def _build_card(comparison: Comparison) -> Card:
    link = _link_to_section(comparison.name, get_dataset_title(comparison))
    if not comparison.has_selection:
        return Card(link, "No model", selection.explain_missing_selection(comparison))
    score, interval = selection.format_expected_score(comparison.selection)
    return Card(
        link,
        score,
        t"expected {selection.describe_metric(comparison)} on new rows with "
        t"**{format_model(comparison.selection.best.model)}** (95% interval: {interval}). "
        t"{selection.compare_with_guessing(comparison.selection)}",
    )


def _find_alerts(comparisons: list[Comparison]) -> Iterator[Text]:
    for comparison in comparisons:
        if columns := comparison.metadata.leaking_columns:
            subject = "the column" if len(columns) == 1 else "each of the columns"
            names = format_list(map(quote_name, columns))
            yield (
                t"**In {comparison.name}, {subject} {names} predicts the target on its own.** If "
                t"it is not known before the target is, mark it `ignored` in `params.yaml`. Until "
                t"then, these scores mean little."
            )
    runs: list[Result | SweepResult] = [run for c in comparisons for run in c.results]
    runs += [sweep for comparison in comparisons for sweep in comparison.sweeps]
    if failed_names := [run.name for run in runs if run.status == "failed"]:
        yield (
            t"**{len(failed_names)} of {format_count(len(runs), 'run')} failed:** "
            t"{format_list(failed_names, 4)}. Each dataset's section gives the reasons."
        )


def _describe_runs(runs: RunIds) -> Text:
    if runs.error:  # not quoted, because it can hold a server's credentials
        return (
            t"Publishing to MLflow stopped early, and the terminal shows why. The next `dvc repro` "
            t"logs the missing runs."
        )
    if not runs.ids:
        return "No run was logged to MLflow."
    if runs.tracking_url:
        return "Each result links to its run on the MLflow server."
    return (
        t"Each result links to its MLflow run. To follow the links, first run `scratchlab ui` in "
        t"the study's directory."
    )
