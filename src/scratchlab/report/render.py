"""The report stage: build the document, and write all the files in reports/."""

import shutil

from scratchlab.report import exports
from scratchlab.report.comparison import Comparison, compare_datasets
from scratchlab.report.document import Section
from scratchlab.report.figures import use_report_style
from scratchlab.report.html import render_html
from scratchlab.report.markdown import FIGURE_DIRECTORY, render_markdown
from scratchlab.report.sections import appendix, dataset, summary, twins
from scratchlab.study.config.paths import EXAMPLES_PATH, REPORT_DIRECTORY, RUN_IDS_PATH
from scratchlab.study.config.schema import Config
from scratchlab.study.examples.records import Examples
from scratchlab.study.storage.run_ids import RunIds


def write_report(config: Config) -> None:
    runs = RunIds.read(RUN_IDS_PATH)
    comparisons = compare_datasets(config, runs)
    with use_report_style():
        document = build_document(comparisons, Examples.read(EXAMPLES_PATH), runs, config.seeds)
    markdown, svgs = render_markdown(document)
    texts = {"report.html": render_html(document), "report.md": markdown, **svgs}

    for directory in (REPORT_DIRECTORY / FIGURE_DIRECTORY, REPORT_DIRECTORY / "plots"):
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir(parents=True)
    for path, text in texts.items():
        (REPORT_DIRECTORY / path).write_text(text, encoding="utf-8", newline="\n")
    exports.write_metrics(comparisons, REPORT_DIRECTORY / "metrics.json")
    exports.write_selected_models(comparisons, REPORT_DIRECTORY / "selected_models.json")
    exports.write_plots(comparisons, REPORT_DIRECTORY / "plots")


def build_document(
    comparisons: list[Comparison], examples: Examples, runs: RunIds, seeds: list[int]
) -> Section:
    sections = [
        summary.build_summary(comparisons, examples, runs),
        *map(dataset.build_dataset_section, comparisons),
        *twins.build_overview(comparisons),
        appendix.build_worked_examples(examples),
        appendix.build_glossary(),
        appendix.build_provenance(comparisons, seeds),
    ]
    return Section("scratchlab report", sections)
