"""Conversion of a Matplotlib figure to a small SVG, in one drawing pass.

`savefig(bbox_inches="tight")` lays out every text and tick twice. Here a figure is drawn once on a
canvas with wide margins, and the SVG's `viewBox` is then set to what was drawn.
"""

import io
import re
from collections.abc import Mapping
from typing import Any, ClassVar

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.font_manager import FontProperties
from matplotlib.transforms import Affine2D, Bbox

PADDING = 4.3  # points


class _MeasuringRenderer(RendererSVG):
    """Records the bounds of each text, and shares font metrics between figures."""

    _text_sizes: ClassVar[dict[tuple[str, int], tuple[float, float, float]]] = {}

    def __init__(self, width: float, height: float, buffer: io.StringIO) -> None:
        no_metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        super().__init__(width, height, buffer, metadata=no_metadata)
        self.text_corners: list[Any] = []

    def get_text_width_height_descent(
        self, s: str, prop: FontProperties, ismath: Any
    ) -> tuple[float, float, float]:
        if (key := (s, hash(prop))) not in self._text_sizes:
            self._text_sizes[key] = super().get_text_width_height_descent(s, prop, ismath)
        return self._text_sizes[key]

    def draw_text(
        self,
        gc: Any,
        x: float,
        y: float,
        s: str,
        prop: FontProperties,
        angle: float,
        ismath: Any = False,
        mtext: Any = None,
    ) -> None:
        super().draw_text(gc, x, y, s, prop, angle, ismath, mtext)
        width, size = self.get_text_width_height_descent(s, prop, False)[0], prop.get_size()
        to_canvas = Affine2D().rotate_deg(angle).translate(x, self.height - y)
        self.text_corners += list(to_canvas.transform([(0, -0.2 * size), (width, 0.8 * size)]))


def render_svg(
    axes: Axes, salt: str, background: str, dark_colors: Mapping[str, str]
) -> tuple[str, float]:
    """Return the SVG of the figure of `axes`, which must have 72 dpi, and its width in points.

    `salt` makes element ids reproducible, and distinct among the figures of one page.
    """
    figure, buffer = axes.figure, io.StringIO()
    matplotlib.rcParams["svg.hashsalt"] = salt
    renderer = _MeasuringRenderer(*figure.bbox.size, buffer)
    figure.draw(renderer)
    renderer.finalize()
    bounds = axes.bbox.frozen()
    bounds.update_from_data_xy(renderer.text_corners, ignore=False)
    if legend := axes.get_legend():
        bounds = Bbox.union([bounds, legend.get_frame().get_bbox()])
    left, bottom, width, height = bounds.padded(PADDING).bounds
    top = figure.bbox.height - bottom - height

    size = f'width="{width}pt" height="{height}pt" viewBox="{left} {top} {width} {height}"'
    backdrop = (
        f'<g><path d="M{left} {top}h{width}v{height}H{left}z" style="fill: {background}"/></g>'
    )
    svg = buffer.getvalue()
    svg = re.sub(r'width="[^>]*viewBox="[^"]*"', size, svg[svg.index("<svg") :], count=1)
    svg = re.sub(r"<[^>]*>\s*", _compact_tag, svg.replace("</defs>", f"</defs>{backdrop}", 1))
    return svg.replace("</style>", _make_dark_theme(svg, dark_colors) + "</style>", 1), width


def _compact_tag(match: re.Match[str]) -> str:
    """Round coordinates to 0.01 points, and remove indentation and unreferenced ids."""
    tag = re.sub(r'^(<g|<image .*) id="[^"]*"', r"\1", " ".join(match[0].split()))
    return tag if tag.startswith("<image") else re.sub(r"(\.\d\d)\d+", r"\1", tag)


def _make_dark_theme(svg: str, dark_colors: Mapping[str, str]) -> str:
    """Return CSS that overrides the light colours, which stay for viewers without CSS."""
    rules = [
        f'[style*="{name}: {light}"]{{{name}:{dark}!important}}'
        for light, dark in dark_colors.items()
        for name in ("fill", "stroke")
        if f"{name}: {light}" in svg
    ]
    rules.append("image{filter:invert(.92) hue-rotate(180deg)}")
    return f"@media (prefers-color-scheme:dark){{{''.join(rules)}}}"
