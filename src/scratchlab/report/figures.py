"""What the report's figures share: the style, the two themes, and the kinds of axes.

A figure is about as wide as a phone. Its text stays text, so the browser finds a font for any
script. A model is always identified by its name, never by a colour alone.
"""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import matplotlib.figure
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from scratchlab.plotting.labels import truncate_to_width
from scratchlab.report.document import Figure
from scratchlab.report.formatting import PERCENT_METRICS
from scratchlab.report.svg import render_svg

# In inches.
AXES_WIDTH, TILE_GRID_WIDTH, ROW_HEIGHT, AXIS_LABEL_HEIGHT = 2.9, 3.5, 0.2, 0.38
CANVAS_MARGIN, MAX_TILE_GRID_HEIGHT = 4, 20
BACKGROUND, INK, MUTED, ACCENT = "#ffffff", "#1c2127", "#59636e", "#0b62ad"
RULE, WARNING = "#d9dee3", "#b84a00"
DARK_COLORS = {
    BACKGROUND: "#15191e",
    INK: "#e6e9ec",
    MUTED: "#a3adb8",
    ACCENT: "#6cb4f5",
    RULE: "#363e47",
    WARNING: "#ffa661",
}

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 8.5,  # points, or 11.3 px. No text is smaller.
    "font.sans-serif": ["DejaVu Sans"],
    "axes.titlesize": 9.5,
    "axes.titley": 1,  # a fixed position saves a pass over the tick labels
    "axes.edgecolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": RULE,
    "legend.frameon": False,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "lines.markersize": 5,
    "lines.linewidth": 1.3,
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], INK),
}


@contextmanager
def use_report_style() -> Iterator[None]:
    """Apply the report's style in place of the user's matplotlibrc."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # the browser has other fonts
        yield


def create_axes(title: str, height: float, width: float = AXES_WIDTH) -> Axes:
    """Return axes of this size in inches. Their labels are outside, and enlarge the SVG."""
    canvas_size = np.array([width, height]) + 2 * CANVAS_MARGIN
    figure = matplotlib.figure.Figure(tuple(canvas_size), dpi=72, frameon=False)
    axes = figure.add_axes((*(CANVAS_MARGIN / canvas_size), *((width, height) / canvas_size)))
    axes.set_title(title)
    return axes


def create_row_axes(title: str, labels: Sequence[str], width: float = 1.8) -> Axes:
    """Return axes with a named row for each of `labels`, at y = 0, 1, ... from the top."""
    axes = create_axes(title, ROW_HEIGHT * (len(labels) + 0.2), width)
    axes.set(ylim=(len(labels) - 0.4, -0.6), yticks=[])
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    for row, label in enumerate(labels):  # plain text draws several times faster than ticks
        write_in_row(axes, row, -0.04, truncate_to_width(label, 25), ha="right")
    return axes


def write_in_row(axes: Axes, row: int, x: float, text: str, **style: Any) -> None:
    """`x` is a fraction of the axes' width."""
    axes.text(x, row, text, transform=axes.get_yaxis_transform(), va="center", **style)


def draw_bars(axes: Axes, starts: Any, ends: Any, color: str, label: str = "") -> Line2D:
    """Draw a bar in each row, all as one line, which is several times faster than `barh`."""
    x = np.column_stack([starts, ends, np.full(len(ends), np.nan)]).ravel()  # NaN ends a segment
    y = np.repeat(np.arange(len(ends)), 3)
    return axes.plot(x, y, color=color, linewidth=9, solid_capstyle="butt", label=label)[0]


def create_tile_axes(title: str, width: float = TILE_GRID_WIDTH) -> Axes:
    """Return axes for `draw_tile_titles`, which reduces their height to that of the tiles."""
    return create_axes(title, MAX_TILE_GRID_HEIGHT, width)


def draw_frame(axes: Axes, left: float, top: float, color: str) -> None:
    axes.add_artist(Rectangle((left, top), 1, 1, fill=False, clip_on=False, color=color))


def add_legend(
    axes: Axes, lines: Sequence[Line2D], column_count: int = 2, offset: float = AXIS_LABEL_HEIGHT
) -> None:
    """Add a legend `offset` inches below the axes, where it hides nothing."""
    axes.apply_aspect()
    height = axes.bbox.height / axes.figure.dpi
    axes.legend(
        lines,
        [str(line.get_label()) for line in lines],  # explicit, or a leading _ would hide a label
        loc="upper center",
        bbox_to_anchor=(0.45, -offset / height),
        ncols=column_count,
        columnspacing=1,
        handletextpad=0.4,
    )


def set_score_ticks(axis: Axis, metric: str, max_tick_count: int = 4) -> None:
    axis.set_major_locator(MaxNLocator(max_tick_count, steps=[1, 2, 5, 10]))
    scale, unit = (100, "%") if metric in PERCENT_METRICS else (1, "")
    axis.set_major_formatter(FuncFormatter(lambda score, _: f"{scale * score:.4g}{unit}"))
    axis.grid(True)


def use_log_x_axis(axes: Axes, max_tick_count: int) -> None:
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator(numticks=max_tick_count))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:g}"))
    axes.xaxis.set_minor_locator(NullLocator())


def export_figure(axes: Axes, name: str, description: str) -> Figure:
    """Return the figure as an SVG that follows the reader's theme, in a page or on its own."""
    svg, width_in_points = render_svg(axes, name, BACKGROUND, DARK_COLORS)
    return Figure(name, description, svg, width_in_points * 4 / 3)
