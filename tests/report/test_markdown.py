import html
import random
import re

import pytest
from markdown_it import MarkdownIt

from scratchlab.plotting.labels import shorten
from scratchlab.report import html as html_writer
from scratchlab.report.document import BulletList, Paragraph, Section, Table
from scratchlab.report.formatting import format_list, format_percent, format_speedup
from scratchlab.report.markdown import escape_markdown, render_markdown

PIECES = [*"`*_|\\$<>[]()!#&~:.-+=1a好 ", "<script>", "&amp;", "$x$", "](x)", "1. ", "a_b", "``"]


def test_any_text_is_displayed_unchanged_in_both_formats():
    generator, parser = random.Random(0), MarkdownIt("commonmark").enable("table")
    for _ in range(500):
        text = shorten("".join(generator.choices(PIECES, k=generator.randint(1, 6))), 400) or "a"
        sentence = t"x {text} {text}"
        blocks = [Table(["h"], [[text]]), Paragraph(sentence), BulletList([text])]
        page = re.sub("</?code>", "", parser.render(render_markdown(Section("T", blocks))[0]))
        escaped = html.escape(text, quote=False)
        assert f"<td>{escaped}</td>" in page and f"<li>{escaped}</li>" in page
        assert f"<p>x {escaped} {escaped}</p>" in page
        assert html_writer.render_text(t"**{text}**") == f"<strong>{escaped}</strong>"


@pytest.mark.parametrize("text", ["$x$", ":smile:", "www.example.org", "me@example.org", "~~a~~"])
def test_markup_that_only_github_interprets_becomes_a_code_span(text):
    assert escape_markdown(text) == f"`{text}`"


@pytest.mark.parametrize("text", ["comp.sys.mac", "CART (deep)", "好评", "min_df=2", "p < 0.001"])
def test_ordinary_text_stays_plain(text):
    assert escape_markdown(text) == text


def test_a_long_label_keeps_both_ends_on_one_line():
    assert shorten("start\n" + "x" * 99 + "\x00end", 12) == "start x… end"


def test_numbers_and_lists_are_formatted():
    assert list(map(format_percent, (1, 0.999999, 0.5))) == ["100%", "99.99%", "50.00%"]
    assert list(map(format_speedup, (12.3, 0.5, 0.98))) == ["12× faster", "2.0× slower", "as fast"]
    lists = [html_writer.render_text(format_list(items, 3)) for items in ("a", "abc", "abcde")]
    assert lists == ["a", "a, b and c", "a, b and 3 more"]
