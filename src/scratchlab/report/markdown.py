"""The document as Markdown for GitHub. Git commits it, so all private parts are left out."""

import re
from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import quote

from scratchlab.plotting.labels import remove_control_characters
from scratchlab.report.document import (
    Block,
    BulletList,
    Cards,
    Cell,
    Figure,
    Link,
    Paragraph,
    PrivateText,
    Section,
    Table,
    Text,
    evaluate_interpolation,
)
from scratchlab.report.formatting import format_list
from scratchlab.report.html import render_text as render_html_text

FIGURE_DIRECTORY = "figures"
# What CommonMark or GitHub's extensions interpret: anywhere, and at the start of a line.
_MARKUP = re.compile(
    r"[`*\\$>\[\]~@|]|[<&].|(?<![^\W_])_|_(?![^\W_])|://|www\.|:[\w+-]+:|^#+$", re.IGNORECASE
)
_BLOCK_MARKUP = re.compile(r"#|[-+](?!\d)|\d+[.)]( |$)")


def render_markdown(document: Section) -> tuple[str, dict[str, str]]:
    """Return the text, and the SVG of each figure that it shows, by its relative path."""
    svgs: dict[str, str] = {}
    sections = [block for block in document.blocks if isinstance(block, Section)]
    links = [Link(section.title, f"#{section.anchor}") for section in sections]
    contents = Paragraph(t"Contents: {format_list(links, len(links))}.")
    text = _render_block(Section(document.title, [contents, *document.blocks]), 1, svgs)
    return text + "\n", svgs


def escape_markdown(text: str) -> str:
    """Return Markdown that displays `text` unchanged.

    A code span is the only escape that GitHub also honours for `$x$`, `:emoji:` and addresses.
    """
    text = remove_control_characters(text)
    if _BLOCK_MARKUP.match(text):
        return _make_code_span(text)
    words = text.split(" ")
    return " ".join(_make_code_span(word) if _MARKUP.search(word) else word for word in words)


def render_text(text: Text | Cell) -> str:
    match text:
        case str():
            return escape_markdown(text)
        case Cell():
            return render_text(text.text)
        case Link():
            return f"[{escape_markdown(text.text)}]({quote(text.url, safe='/:#?=%[]')})"
        case PrivateText():
            return "see `report.html`."
    return "".join(
        part if isinstance(part, str) else render_text(evaluate_interpolation(part))
        for part in text
    )


def _make_code_span(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def _render_block(block: Block, level: int, svgs: dict[str, str]) -> str:
    match block:
        case Paragraph():
            return "> " * (block.role in ("verdict", "warning")) + render_text(block.text)
        case BulletList():
            return "\n".join(_render_list(block))
        case Cards():
            items = [t"**{card.title}: {card.value}** {card.text}" for card in block.cards]
            return "\n".join(_render_list(BulletList(items)))
        case Table():
            return _render_table(block)
        case Figure():
            path = f"{FIGURE_DIRECTORY}/{block.name}.svg"
            svgs[path] = block.svg
            return "!" + render_text(Link(block.description, path))
    if block.is_private:
        body = "This section quotes the data, so it is only in `report.html`."
    else:
        body = _render_blocks(block.blocks, level + 1, svgs)
    if block.is_collapsed:
        return (
            f"<details><summary>{render_html_text(block.title)}</summary>\n\n{body}\n\n</details>"
        )
    return f"{'#' * level} {escape_markdown(block.title)}\n\n{body}"


def _render_blocks(blocks: Sequence[Block], level: int, svgs: dict[str, str]) -> str:
    text = "\n\n".join(_render_block(block, level, svgs) for block in blocks)
    # Images in one paragraph sit side by side where there is room.
    return re.sub(r"(?m)^(!\[.*)\n(?=\n!\[)", r"\1", text)


def _render_list(bullet_list: BulletList) -> Iterator[str]:
    for item in bullet_list.items:
        text, children = item if isinstance(item, tuple) else (item, BulletList([]))
        yield f"- {render_text(text)}"
        yield from (f"  {line}" for line in _render_list(children))


def _render_table(table: Table) -> str:
    def render_row(cells: Iterable[Text | Cell]) -> str:
        return "| " + " | ".join(render_text(cell).replace("|", r"\|") for cell in cells) + " |"

    alignments = [
        "---" if index == 0 or index in table.text_columns else "--:"
        for index in range(len(table.header))
    ]
    rule = f"| {' | '.join(alignments)} |"
    return "\n".join([render_row(table.header), rule, *map(render_row, table.rows)])
