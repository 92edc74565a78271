"""The sections after the datasets: worked examples, the glossary and provenance."""

from scratchlab.report.comparison import Comparison
from scratchlab.report.document import Block, BulletList, Paragraph, Section, Table, Text
from scratchlab.report.formatting import format_list
from scratchlab.study.evaluation.metrics import PROBABILITY_FLOOR
from scratchlab.study.examples.records import Example, Examples

EXAMPLES_TITLE = "Worked examples"


def build_worked_examples(examples: Examples) -> Section:
    introduction = Paragraph(
        "These cases are small enough to check by hand. The steps follow from each input table, "
        "and the computed values come from our estimators."
    )
    return Section(EXAMPLES_TITLE, [introduction, *map(_build_example, examples.examples)])


def build_glossary() -> Section:
    terms = [
        t"The **expected score** is the only estimate of how the selected model does on new rows. "
        t"It allows for the choice among the candidates, and `reports/selected_models.json` has "
        t"the same number.",
        t"**Guessing** is the best score possible without the features. A model beats it only if "
        t"its whole interval is better. **Majority class** is one way to guess: it predicts the "
        t"most frequent class of each split's training rows, with their class fractions as "
        t"probabilities.",
        t"For the accuracy of independent rows, a leaderboard's **intervals** are Wilson's and its "
        t"**tests** are McNemar's. Under cross-validation, Nadeau and Bengio's correction widens "
        t"both. Other metrics, groups and time order use a paired bootstrap over rows, groups or "
        t"periods.",
        t"**Clearly** better or worse means p < 0.05, after Holm's correction within the table. "
        t"**Tied** means that these rows cannot tell two models apart, not that they are equal.",
        t"**Log loss**, **Brier score** and **calibration error** judge probabilities, and lower "
        t"is better. A probability below {PROBABILITY_FLOOR} counts as {PROBABILITY_FLOOR} in the "
        t"log loss and in a difference between log-probabilities. A model that gives only decision "
        t"scores has none of the three.",
        t"A **twin** is the scikit-learn estimator that gets the same rows and parameters as ours. "
        t"**Times** are for the model alone, and per fold under cross-validation. They are single "
        t"measurements or medians of a few, so small ratios are noise.",
    ]
    return Section("How to read this report", [BulletList(terms)])


def build_provenance(comparisons: list[Comparison], seeds: list[int]) -> Section:
    # There is more than one if some results came from another machine.
    environments = {
        (", ".join(map(" ".join, result.versions.items())), result.hardware)
        for comparison in comparisons
        for result in comparison.results
        if result.versions
    }
    blocks: list[Block] = [
        Paragraph(f"The models were trained with {versions}, on {hardware}.")
        for versions, hardware in sorted(environments)
    ]
    seed_text: Text = f"The seed is {seeds[0]}."
    if len(seeds) > 1:
        other_seeds = format_list(map(str, seeds[1:]), len(seeds))
        seed_text = t"{seed_text} For the spread, each job was repeated with {other_seeds}."
    blocks.append(Paragraph(seed_text))
    if rows := [
        [c.name, c.metadata.attribution or "Your own file", c.metadata.data_hash[:16]]
        for c in comparisons
    ]:
        blocks.append(Table(["Dataset", "Source", "Hash of the prepared data"], rows, (1, 2)))
    return Section("Provenance", blocks)


def _build_example(example: Example) -> Section:
    blocks: list[Block] = [Paragraph(t"{example.description} Source: {example.attribution}.")]
    if example.table:
        header, *rows = example.table
        blocks.append(Table(header, rows, text_columns=range(len(header))))
    if example.steps:
        blocks.append(BulletList(example.steps))
    values: list[list[Text]] = [
        [value.quantity, value.expected, value.computed, "yes" if value.matches else t"**no**"]
        for value in example.values
    ]
    blocks.append(Table(["Value", "Expected", "Computed", "Match"], values))
    return Section(example.title, blocks, is_collapsed=all(v.matches for v in example.values))
