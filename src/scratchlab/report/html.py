"""The document as one HTML page, which has no script and needs no other file."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup, escape

from scratchlab.plotting.labels import remove_control_characters
from scratchlab.report.document import Link, PrivateText, Section, Text, evaluate_interpolation

_PLACEHOLDER = "\ue000"  # a private-use character, which Markdown treats as a letter
_PARSER = MarkdownIt("commonmark", {"html": False})


def render_html(document: Section) -> str:
    environment = Environment(
        loader=PackageLoader("scratchlab.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"text": render_text, "type_name": lambda value: type(value).__name__}
    return environment.get_template("page.html").render(document=document)


def render_text(text: Text) -> Markup:
    match text:
        case str():
            return escape(remove_control_characters(text))
        case PrivateText():
            return render_text(text.text)
        case Link():
            return Markup('<a href="{}">{}</a>').format(text.url, render_text(text.text))
    first, *others = _render_static_parts(text.strings)
    values = (render_text(evaluate_interpolation(item)) for item in text.interpolations)
    return Markup(first + "".join(f"{a}{b}" for a, b in zip(values, others, strict=True)))


@cache
def _render_static_parts(strings: tuple[str, ...]) -> list[str]:
    return _PARSER.renderInline(_PLACEHOLDER.join(strings)).split(_PLACEHOLDER)
