"""The report as a tree of blocks, which `html.py` and `markdown.py` write out.

A `str` is always literal text, which the writers escape. Only the static parts of a template
string are Markdown, so t"**{label}**" is safe for any label.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from string.templatelib import Interpolation, Template
from typing import Literal

type Text = str | Template | Link | PrivateText
type Block = Paragraph | BulletList | Cards | Table | Figure | Section


@dataclass
class Link:
    text: str
    url: str


@dataclass
class PrivateText:
    """Text that can quote a user's cell values. Only the HTML page, which git ignores, has it."""

    text: str


@dataclass
class Paragraph:
    text: Text
    role: Literal["body", "note", "verdict", "warning"] = "body"


@dataclass
class BulletList:
    items: Sequence[Text | tuple[Text, BulletList]]  # a tuple is an item with a nested list


@dataclass
class Card:
    title: Link
    value: str
    text: Text


@dataclass
class Cards:
    cards: Sequence[Card]


@dataclass
class Cell:
    """A table cell with a decoration that only the HTML page draws. Numbers are from 0 to 1."""

    text: Text
    shade: float = 0
    interval: tuple[float, ...] | None = None  # low end, estimate, high end


@dataclass
class Table:
    """The first column names the rows. The others are right-aligned, except `text_columns`."""

    header: Sequence[Text]
    rows: Sequence[Sequence[Text | Cell]]
    text_columns: Collection[int] = ()
    style: Literal["plain", "heatmap", "matrix"] = "plain"  # a matrix has a vertical header


@dataclass
class Figure:
    name: str  # the file name without ".svg", unique in the report
    description: str  # for readers who cannot see it
    svg: str
    width: float  # in CSS pixels


@dataclass
class Section:
    title: str
    blocks: Sequence[Block]
    is_collapsed: bool = False
    is_private: bool = False  # as `PrivateText`

    @property
    def anchor(self) -> str:
        return make_anchor(self.title)


def make_anchor(title: str) -> str:
    """Return the anchor that GitHub gives this heading, so that links work in both formats."""
    return re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")


def evaluate_interpolation(interpolation: Interpolation) -> Text:
    value = interpolation.value
    if isinstance(value, Template | Link | PrivateText):
        return value
    return format(value, interpolation.format_spec)
