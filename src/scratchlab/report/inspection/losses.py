"""The training objective at each iteration of a fit."""

from collections.abc import Iterator

from matplotlib.ticker import MaxNLocator

from scratchlab.plotting.labels import truncate_to_width
from scratchlab.report import figures
from scratchlab.report.comparison import Comparison, Entry
from scratchlab.report.document import Figure, Paragraph, Section

MAX_CURVE_COUNT = 6  # the fits that did not converge come first


def inspect_losses(comparison: Comparison) -> Iterator[Section]:
    entries = [entry for entry in comparison.leaderboard if len(entry.result.loss_history) > 1]
    if entries := sorted(entries, key=lambda entry: entry.result.converged)[:MAX_CURVE_COUNT]:
        text = "A curve that still falls at its end belongs to a fit that stopped too early."
        yield Section("Loss curves", [Paragraph(text), *map(_plot_loss, entries)])


def _plot_loss(entry: Entry) -> Figure:
    axes = figures.create_axes(truncate_to_width(entry.title, 36), 1.4)
    axes.plot(entry.result.loss_history, color=figures.ACCENT)
    axes.set(xlabel="Iteration", ylabel="Training objective", ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    figures.set_score_ticks(axes.yaxis, "loss")
    name = f"{entry.result.dataset}.loss.{entry.model}"
    return figures.export_figure(axes, name, f"Training objective of {entry.title}")
