"""A grid of titled tiles in one `Axes`, which draws many times faster than one `Axes` per tile."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import matplotlib
from matplotlib.axes import Axes
lazy from matplotlib import pyplot

from scratchlab.plotting.labels import truncate_to_width

GAP = 0.1  # between columns, in tile widths
# In multiples of the font size.
LINE_HEIGHT, TITLE_MARGIN, LETTER_WIDTH = 1.3, 0.8, 0.54
MIN_TITLE_LENGTH = 4


@dataclass
class TileGrid:
    """Each tile has a width of 1 in data coordinates, and the y axis points down."""

    corners: list[tuple[float, float]]  # the top left corner of each tile
    line_height: float  # of the current font, in data coordinates
    letter_count: int  # the lowercase letters that fit across a tile


def create_tile_axes(
    tile_count: int, column_count: int, tile_width: float, tile_height: float
) -> Axes:
    """Return the axes of a new pyplot figure, for tiles of this size in inches."""
    row_count = count_rows(tile_count, column_count)
    size = (1 + GAP) * tile_width * column_count + 0.3, (tile_height + 0.4) * row_count + 0.3
    return pyplot.subplots(figsize=size, layout="constrained")[1]


def count_rows(tile_count: int, column_count: int) -> int:
    if column_count < 1:
        raise ValueError(f"column_count must be at least 1, got {column_count}.")
    return math.ceil(tile_count / column_count)


def draw_tile_titles(
    ax: Axes, titles: Sequence[str], column_count: int, line_count: int | None = None
) -> TileGrid:
    """Lay out one tile per title in `ax`. A tile is square, or holds `line_count` lines of text."""
    font_inches = matplotlib.rcParams["font.size"] / 72
    bounds = ax.get_position(original=True).transformed(ax.figure.transSubfigure)
    width_inches, height_inches = bounds.width / ax.figure.dpi, bounds.height / ax.figure.dpi
    width, row_count = (1 + GAP) * column_count - GAP, count_rows(len(titles), column_count)
    title_line_count = max(title.count("\n") + 1 for title in titles)
    title_inches = (TITLE_MARGIN + LINE_HEIGHT * title_line_count) * font_inches
    tile_inches = width_inches / width
    if line_count is None:  # the height of `ax` can also limit the size of a square
        tile_inches = min(tile_inches, max(height_inches / row_count - title_inches, font_inches))
    line_height, title_height = LINE_HEIGHT * font_inches / tile_inches, title_inches / tile_inches
    row_height = title_height + (1 if line_count is None else line_count * line_height)
    ax.set(xlim=(0, width), ylim=(row_count * row_height, 0), autoscale_on=False)
    ax.set_aspect("equal", anchor="N")
    ax.set_axis_off()

    letter_count = max(int(tile_inches / (LETTER_WIDTH * font_inches)), MIN_TITLE_LENGTH)
    corners = []
    for index, title in enumerate(titles):
        row, column = divmod(index, column_count)
        left, top = (1 + GAP) * column, title_height + row_height * row
        text = "\n".join(truncate_to_width(line, letter_count) for line in title.split("\n"))
        ax.text(
            left + 0.5, top - 0.2 * line_height, text, ha="center", va="bottom", parse_math=False
        )
        corners.append((left, top))
    return TileGrid(corners, line_height, letter_count)
