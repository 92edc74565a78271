"""Small tables as aligned text or as HTML."""

import html
import unicodedata
from typing import Any

import numpy as np
lazy import pandas as pd

MAX_CELL_LENGTH = 60


def escape_control_characters(text: str) -> str:
    """Return `text` on one line, with an escape sequence for each control character."""
    return "".join(
        repr(character)[1:-1] if unicodedata.category(character) in ("Cc", "Cs") else character
        for character in text
    )


def format_cell(value: Any) -> str:
    """Return `value` as one short line. A float has four decimals or four significant digits."""
    if pd.isna(value):
        return "missing"
    if isinstance(value, float | np.floating):
        if 0.1 <= abs(float(value)) < 1e12:
            return f"{value:.4f}".rstrip("0").rstrip(".")
        return f"{value + 0.0:.4g}"  # adding 0 turns -0 into 0
    text = escape_control_characters(str(value)[: MAX_CELL_LENGTH + 1])
    return text if len(text) <= MAX_CELL_LENGTH else f"{text[: MAX_CELL_LENGTH - 1]}…"


def format_text_table(caption: list[str], rows: list[list[str]]) -> str:
    """Return the `caption` lines, then `rows` with all columns but the first aligned right."""
    widths = [max(map(_measure_width, column)) for column in zip(*rows, strict=True)]
    lines = [*map(escape_control_characters, caption), ""]
    for row in rows:
        paddings = [
            " " * (width - _measure_width(cell)) for cell, width in zip(row, widths, strict=True)
        ]
        cells = [padding + cell for padding, cell in zip(paddings, row, strict=True)]
        lines.append("  ".join([row[0] + paddings[0], *cells[1:]]).rstrip())
    return "\n".join(lines)


def format_html_table(caption: list[str], rows: list[list[str]]) -> str:
    """Return an HTML table whose header is `rows[0]`. All text is escaped."""

    def format_row(row: list[str], tag: str) -> str:
        cells = "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row[1:])
        return f'<tr><th style="text-align: left">{html.escape(row[0])}</th>{cells}</tr>'

    # The classes stop a notebook's MathJax from reading the text between two $ as a formula.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"<p>{'<br>'.join(map(html.escape, caption))}</p>"
        f"<table><thead>{format_row(rows[0], 'th')}</thead>"
        f"<tbody>{''.join(format_row(row, 'td') for row in rows[1:])}</tbody></table></div>"
    )


def _measure_width(text: str) -> int:
    """Return the number of terminal columns that `text` occupies."""
    return len(text) + sum(unicodedata.east_asian_width(character) in "WF" for character in text)
