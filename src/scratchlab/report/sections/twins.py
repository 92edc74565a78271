"""Our models beside their scikit-learn twins, in answers and in speed."""

from collections.abc import Iterator
from statistics import median

from scratchlab.plotting.labels import truncate_to_width
from scratchlab.report import figures
from scratchlab.report.comparison import Comparison, Entry, Pair
from scratchlab.report.document import Block, BulletList, Figure, Paragraph, Section, Table, Text
from scratchlab.report.figures import ACCENT, BACKGROUND, INK, MUTED, RULE
from scratchlab.report.formatting import (
    MIN_SPEEDUP,
    MISSING,
    format_count,
    format_duration,
    format_list,
    format_metric,
    format_model,
    format_p_value,
    format_percent,
    format_score,
    format_settings,
    format_speedup,
    join_texts,
)
from scratchlab.study.config.class_settings import get_twin_settings
from scratchlab.study.config.registry import get_model_entry
from scratchlab.study.statistics import SIGNIFICANCE

TITLE = "Ours beside scikit-learn"
OVERVIEW_DATASET_COUNT = 2
type DatasetPair = tuple[Comparison, Pair]


def get_pairs(comparisons: list[Comparison]) -> list[DatasetPair]:
    """Return the pairs of our own models. A user's class says nothing about ours."""
    return [(c, pair) for c in comparisons for pair in c.pairs.values() if not pair.entry.is_custom]


def summarize_pairs(pairs: list[DatasetPair]) -> str:
    identical_count = sum(pair.agreement == 1 for _, pair in pairs)
    speedups = [pair.speedup for _, pair in pairs]
    return (
        f"Every prediction is the same in {identical_count} of "
        f"{format_count(len(pairs), 'comparison')}. Ours fits and predicts in less time in "
        f"{sum(speedup >= MIN_SPEEDUP for speedup in speedups)}, and the median is "
        f"{format_speedup(median(speedups))}."
    )


def build_overview(comparisons: list[Comparison]) -> Iterator[Section]:
    if pairs := get_pairs(comparisons):
        findings = [*_describe_agreement(pairs), *_describe_differences(pairs)]
        blocks: list[Block] = [Paragraph(summarize_pairs(pairs)), BulletList(findings)]
        yield Section(TITLE, [*blocks, _plot_overview(comparisons)])


def generate_twin_details(comparison: Comparison) -> Iterator[Block]:
    entries = {entry.model: entry for entry in comparison.leaderboard}
    if comparison.twins:
        metric, answer_rows, time_rows = comparison.metadata.metric, [], []
        for model in entries | comparison.twins:
            entry, twin = entries.get(model), comparison.twins.get(model)
            pair = comparison.pairs.get(model)
            title = format_model(model) + " †" * get_model_entry(model).twin_is_approximate
            scores = [format_score(item.score if item else None, metric) for item in (entry, twin)]
            run = comparison.link_to_run(twin.result.name) if twin else MISSING
            answer_rows.append([title, *scores, *_format_agreement(pair), run])
            speedup = format_speedup(pair.speedup) if pair else MISSING
            compile_time = format_duration(entry.result.compile_seconds) if entry else MISSING
            time_rows.append([title, speedup, *_format_times(entry), *_format_times(twin)])
            time_rows[-1].append(compile_time)
        header = ["Model", f"Our {format_metric(metric)}", "Twin's", "Test of equal scores"]
        header += ["Same predictions", "Largest log-probability difference", "Twin in MLflow"]
        yield Table(header, answer_rows)
        if caveats := list(_find_caveats(comparison)):
            yield Paragraph(join_texts(caveats), "note")
        header = ["Model", "Ours is", "Our fit", "Our predict", "Twin's fit", "Twin's predict"]
        yield Table([*header, "Our compilation (not included)"], time_rows)
    if entries:
        yield _plot_times(comparison)


def _describe_pair(comparison: Comparison, pair: Pair) -> str:
    return f"{pair.entry.title} on {comparison.name}"


def _describe_agreement(pairs: list[DatasetPair]) -> Iterator[Text]:
    ranked = sorted(pairs, key=lambda item: item[1].agreement)
    descriptions = [
        (pair.is_approximate, f"{format_percent(pair.agreement)}, for {_describe_pair(c, pair)}")
        for c, pair in ranked
        if pair.agreement < 1
    ]
    if not descriptions:
        return
    is_approximate, description = descriptions[0]
    sentence = f"The lowest agreement is {description}"
    if is_approximate:
        sentence += ", whose twin is only the closest model that scikit-learn has"
        if others := [text for is_approximate, text in descriptions if not is_approximate]:
            sentence += f". Where it has the same model, the lowest is {others[0]}"
    yield f"{sentence}."


def _describe_differences(pairs: list[DatasetPair]) -> Iterator[Text]:
    differences: dict[str, list[str]] = {"worse": [], "better": []}
    for comparison, pair in pairs:
        score, twin_score = pair.entry.score or 0, pair.twin.score or 0
        if pair.p_value is not None and pair.p_value < SIGNIFICANCE:
            direction = "better" if comparison.metric.sign * (score - twin_score) > 0 else "worse"
            scores = [format_score(s, comparison.metadata.metric) for s in (score, twin_score)]
            description = f"{_describe_pair(comparison, pair)} ({' against '.join(scores)})"
            differences[direction].append(description)
    for direction, descriptions in differences.items():
        if descriptions:
            yield t"Ours scores clearly {direction} for {format_list(descriptions, 4)}."
    if not any(differences.values()):
        yield "No score differs from its twin's by more than chance explains."
    if slower := [
        f"{_describe_pair(comparison, pair)} ({format_speedup(pair.speedup)})"
        for comparison, pair in sorted(pairs, key=lambda item: item[1].speedup)
        if 1 / pair.speedup >= MIN_SPEEDUP
    ]:
        yield t"Ours takes longer for {format_list(slower, 4)}."


def _format_agreement(pair: Pair | None) -> list[str]:
    if not pair:
        return [MISSING] * 3
    difference = pair.max_score_difference
    formatted_difference = MISSING if difference is None else f"{difference:.2g}"
    return [format_p_value(pair.p_value), format_percent(pair.agreement), formatted_difference]


def _format_times(entry: Entry | None) -> list[str]:
    if not entry:
        return [MISSING] * 2
    return [format_duration(s) for s in (entry.result.fit_seconds, entry.result.predict_seconds)]


def _find_caveats(comparison: Comparison) -> Iterator[Text]:
    """Say where the two implementations did not solve the same problem."""
    metadata, pairs = comparison.metadata, comparison.pairs.values()
    for twin in comparison.twins.values():
        if get_model_entry(twin.model).twin_is_approximate:
            yield f"† scikit-learn has no {twin.title}, so its twin is {twin.result.estimator}."
        if names := twin.result.unmatched_params:
            unmatched = format_list(names)
            yield t"The twin of {twin.title} ran without {unmatched}, which it does not take."
        twin_params = dict(get_twin_settings(twin.result.settings))
        if twin_class := twin_params.pop("class", None):
            yield f"For {twin.title}, “ours” is your class, and the twin is {twin_class}."
        if twin_params:
            yield f"Only the twin of {twin.title} has {format_settings(twin_params)}."
    titles = [p.entry.title for p in pairs if p.entry.result.features != p.twin.result.features]
    if titles and not (metadata.image_shape or metadata.get_column_names("text")):
        yield (
            t"Our {format_list(titles)} can take categorical and missing values as they are. "
            t"scikit-learn gets any such values encoded and imputed, so the features can differ."
        )
    if titles := [pair.entry.title for pair in pairs if not pair.entry.reliability]:
        yield t"For {format_list(titles)}, the difference is in decision scores."


def _plot_times(comparison: Comparison) -> Figure:
    entries = comparison.leaderboard
    axes = figures.create_row_axes("Seconds to fit and predict", [e.title for e in entries])
    for row, entry in enumerate(entries):
        if twin := comparison.twins.get(entry.model):
            axes.plot([entry.seconds, twin.seconds], [row, row], color=RULE)
            axes.plot(twin.seconds, row, "s", color=MUTED, markerfacecolor=BACKGROUND)
    axes.plot([entry.seconds for entry in entries], range(len(entries)), "o", color=ACCENT)
    figures.use_log_x_axis(axes, 4)
    low, high = axes.get_xlim()
    axes.set_xlim(low / 3.2, high * 3.2)  # a factor of 10 in all, so that it holds a tick
    axes.set_xlabel("● model" + ", □ its twin" * bool(comparison.twins), color=MUTED)
    return figures.export_figure(axes, f"{comparison.name}.time", "Time to fit and predict")


def _plot_overview(comparisons: list[Comparison]) -> Figure:
    """Plot the leaderboards of the largest datasets, with each model's speedup."""
    largest = sorted(
        comparisons, key=lambda c: (not get_pairs([c]), bool(c.original), -c.row_count)
    )
    rows = [
        (comparison, entry)
        for comparison in largest[:OVERVIEW_DATASET_COUNT]
        if get_pairs([comparison])
        for entry in [None, *comparison.leaderboard]
        if not (entry and entry.is_custom)
    ]
    axes = figures.create_row_axes("", [entry.title if entry else "" for _, entry in rows], 0.8)
    for row, (comparison, entry) in enumerate(rows):
        metric = comparison.metadata.metric
        if not entry:
            name = truncate_to_width(comparison.name, 18)
            figures.write_in_row(axes, row, -0.04, name, ha="right", weight="bold")
            figures.write_in_row(axes, row, 0.04, format_metric(metric), weight="bold")
            continue
        pair = comparison.pairs.get(entry.model)
        speedup = format_speedup(pair.speedup) + " †" * pair.is_approximate if pair else "no twin"
        figures.write_in_row(axes, row, 1.65, format_score(entry.score, metric), ha="right")
        figures.write_in_row(axes, row, 1.75, speedup)
        if entry.score is not None and metric != "log_loss":  # which has no upper bound
            axes.plot([0, entry.score], [row, row], color=ACCENT, lw=6, solid_capstyle="butt")
            if pair and pair.twin.score is not None:
                axes.plot(pair.twin.score, row - 0.42, "v", color=INK, markersize=4, mew=0)
    axes.set(xlim=(0, 1.03), xticks=[])
    key = (
        "Bars: ours, uncalibrated. ▼ scikit-learn's.\nSpeed: fit and predict, against scikit-learn."
    )
    if any(c.pairs[e.model].is_approximate for c, e in rows if e and e.model in c.pairs):
        key += "\n† Against the closest model that it has."
    axes.set_xlabel(key, color=MUTED, linespacing=1.4)
    description = "Each model's score and speed beside scikit-learn's"
    return figures.export_figure(axes, "overview", description)
