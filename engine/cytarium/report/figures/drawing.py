"""Draws a figure with matplotlib, for files. This module is slow to import."""

import io
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, lru_cache, partial
from typing import Any

import matplotlib
import matplotlib.figure
import numpy as np
import PIL.Image
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D, Bbox, BboxBase, Transform, TransformedBbox

from cytarium.arrays import Array
from cytarium.errors import ParameterError
from cytarium.report.figures.adjustments import whole_caption
from cytarium.report.figures.dots import dot_picture
from cytarium.report.figures.figure import Bars, Figure, Fill, Handle, Image, Line, Points
from cytarium.report.figures.layout import Layout, lay_out
from cytarium.report.figures.legend import ColourBar, Key
from cytarium.report.figures.lettering import Lettering, Text
from cytarium.report.figures.palette import (
    SYMBOLS,
    are_dots,
    coded,
    colour_of,
    diameter_of,
    pixels_of,
)
from cytarium.report.figures.plot_grid import Frame
from cytarium.report.figures.rulers import MINOR_TICK, TICK, TICK_ROOM

POINTS_PER_MM = 72 / 25.4
PAGE_MM, ONE_PLOT_MM = 180, 130
TEXT_POINTS, LEAST_TEXT_POINTS = 8, 5.5
RULE_POINTS = 0.6
MOST_VECTOR_POINTS, MOST_VECTOR_DOTS = 5_000, 500
MANY_NAMES = 16
MOST_PIXELS = 250_000_000
BACKING = "#FFFFFFB3"

# DejaVu has no Chinese, Japanese or Korean. These come with Windows, macOS or Linux.
_EAST_ASIAN = {"Microsoft YaHei", "Yu Gothic", "Malgun Gothic", "Arial Unicode MS"}
_EAST_ASIAN |= {"Droid Sans Fallback", "WenQuanYi Zen Hei", "IPAGothic", "NanumGothic"}
_INSTALLED = {font.name for font in fontManager.ttflist if font.weight == 400}

# Text stays text, in the files and in names that hold a "$". The salt makes SVG repeatable.
STYLE = {
    "text.parse_math": False,
    "axes.formatter.use_mathtext": False,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "cytarium",
    "font.family": ["sans-serif", *sorted(_EAST_ASIAN & _INSTALLED)],
    "font.size": TEXT_POINTS,
    "text.hinting": "no_hinting",  # so that a text is as wide in pixels as it was measured
    "axes.linewidth": RULE_POINTS,
    "axes.spines.top": False,
    "axes.spines.right": False,
}

# matplotlib's settings are global, so one thread draws at a time.
_drawing = threading.RLock()


class Canvas(matplotlib.figure.Figure):
    """Saved by a script, too, its text stays text and is as wide as it was measured."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with styled():
            super().savefig(*arguments, **options)


def render(
    figure: Figure,
    format: str,
    title: str = "",
    dpi: int = 300,
    width_mm: float | None = None,
    height_mm: float | None = None,
) -> bytes:
    """The figure as the content of a "pdf", "svg", "png" or "tiff" file."""
    return saved(drawn(figure, title, width_mm, height_mm, dpi), format)


def refuse_too_many_pixels(canvas: matplotlib.figure.Figure) -> None:
    width, height = canvas.get_size_inches() * canvas.dpi
    if width * height > MOST_PIXELS:
        cause = f"At {canvas.dpi:g} dpi this picture would have {width * height:,.0f} pixels."
        raise ParameterError("dpi", cause, "Choose a lower resolution or a smaller size.")


def saved(canvas: matplotlib.figure.Figure, format: str) -> bytes:
    """The same figure always gives the same bytes."""
    refuse_too_many_pixels(canvas)
    content = io.BytesIO()
    options: dict[str, Any] = {
        "pdf": {"metadata": {"CreationDate": None}},
        "svg": {"metadata": {"Date": None}},
        "png": {"pil_kwargs": {"compress_level": 2}},
    }
    if format == "tiff":
        # Journals refuse the alpha channel that matplotlib would write.
        picture = PIL.Image.fromarray(pixels_on(canvas)).convert("RGB")
        picture.save(content, "tiff", compression="tiff_lzw", dpi=(canvas.dpi,) * 2)
        return content.getvalue()
    with styled():
        canvas.savefig(content, format=format, dpi=canvas.dpi, **options.get(format, {}))
    return content.getvalue()


def pixels_on(canvas: matplotlib.figure.Figure) -> Array:
    """RGBA rows from the top down."""
    with styled():
        surface = FigureCanvasAgg(canvas)
        surface.draw()  # type: ignore[no-untyped-call]
        return np.array(surface.buffer_rgba())  # type: ignore[no-untyped-call]


def drawn(
    figure: Figure,
    title: str = "",
    width_mm: float | None = None,
    height_mm: float | None = None,
    dpi: int = 100,
) -> matplotlib.figure.Figure:
    """Without a size, it is as wide as a page or narrower, and as tall as it needs."""
    names = sum(len(plot.x.ticks or ()) for plot in figure.plots if plot)
    width_mm = width_mm or (PAGE_MM if len(figure.plots) > 1 or names > MANY_NAMES else ONE_PLOT_MM)
    size = width_mm * POINTS_PER_MM, height_mm and height_mm * POINTS_PER_MM
    with styled():
        layout = lay_out(figure, *size, lettering(), title, whole_caption(figure))
        if layout.overflows and height_mm:
            raise ParameterError(
                "height_mm",
                f"The figure does not fit {width_mm:g} × {height_mm:g} mm with legible text.",
                "Make it larger, or leave its height automatic.",
            )
        canvas = Canvas((layout.width / 72, layout.height / 72), dpi)
        FigureCanvasAgg(canvas)
        draw(layout, canvas)
    return canvas


@contextmanager
def styled() -> Iterator[None]:
    """`lettering`, `draw` and the saving of what was drawn belong inside this."""
    with _drawing, matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
        yield


def lettering(size: float = TEXT_POINTS) -> Lettering:
    """For a layout in points, in the font that is in force."""
    family = tuple(matplotlib.rcParams["font.family"])
    return Lettering(size, min(LEAST_TEXT_POINTS, size), _measure(family))


def draw(layout: Layout, canvas: matplotlib.figure.Figure, left: float = 0, top: float = 0) -> None:
    """With the layout's corner so many points from the canvas's upper left."""
    width, height = canvas.get_size_inches() * 72
    to_shares = Affine2D().translate(left, top - height).scale(1 / width, -1 / height)
    place = to_shares + canvas.transFigure
    for frame in layout.frames:
        bounds = TransformedBbox(Bbox.from_bounds(*frame.area), to_shares).bounds
        _draw_frame(frame, canvas.add_axes(bounds), place)
    _draw_key(layout.key, canvas, place)
    for text in layout.texts:
        canvas.text(text.x, text.y, text.text, **_look(text, place))


@cache
def _measure(family: tuple[str, ...]) -> Callable[[str], float]:
    font = FontProperties(family=list(family), size=100)

    @lru_cache(1 << 14)
    def width(line: str) -> float:
        return float(text_to_path.get_text_width_height_descent(line, font, False)[0]) / 100

    return width


class _Picture(Artist):
    """Fills `box` with RGBA rows from the bottom up, made at whatever dpi it is drawn at."""

    def __init__(self, box: BboxBase, pixels: Callable[[tuple[int, int], float], Array]) -> None:
        super().__init__()
        self._box, self._pixels = box, pixels

    def draw(self, renderer: RendererBase) -> None:
        zoom, (left, bottom, width, height) = renderer.get_image_magnification(), self._box.bounds
        shape = max(round(height * zoom), 1), max(round(width * zoom), 1)
        context = renderer.new_gc()
        pixels = self._pixels(shape, zoom * float(np.asarray(renderer.points_to_pixels(1))))
        renderer.draw_image(context, round(left * zoom) / zoom, round(bottom * zoom) / zoom, pixels)
        context.restore()


def _dots(
    points: Points, axes: Axes, size: float, shape: tuple[int, int], per_point: float
) -> Array:
    pixels = dot_picture(points, (axes.get_xlim(), axes.get_ylim()), shape, size * per_point)
    rows, columns = np.nonzero((pixels[..., 3] > 0) & (pixels[..., 3] < 255))
    edges = pixels[rows, columns].astype(np.uint16)  # matplotlib takes no premultiplied ones
    pixels[rows, columns, :3] = np.minimum(255 * edges[:, :3] // edges[:, 3:], 255)
    return pixels


def _strip(bar: ColourBar, shape: tuple[int, int], per_point: float) -> Array:
    steps = np.linspace(0, 255, max(shape)).round().astype(int)
    steps = np.broadcast_to(steps[:, np.newaxis] if shape[0] > shape[1] else steps, shape)
    return np.ascontiguousarray(np.frombuffer(bar.colours, np.uint8).reshape(-1, 4)[steps])


def _draw_frame(frame: Frame, axes: Axes, place: Transform) -> None:
    plot, pixel = frame.plot, frame.lettering.pixel
    axes.set(xlim=frame.x.limits, ylim=frame.y.limits, facecolor="none")
    for order, layer in enumerate(plot.layers):
        z = 1 + order / len(plot.layers)  # under the axes' own lines
        match layer:
            case Points():
                _draw_points(layer, frame, axes, z)
            case Line():
                look: dict[str, Any] = {
                    "color": colour_of(layer.colour),
                    "linewidth": layer.width * pixel,
                }
                axes.plot(layer.x, layer.y, "--" if layer.dashed else "-", zorder=z, **look)
            case Fill():
                colour, corners = colour_of(layer.colour), np.column_stack([layer.x, layer.y])
                pieces = np.split(corners, np.flatnonzero(np.isnan(corners).any(axis=1)))
                edge = "black" if layer.inked else colour
                shapes = PolyCollection([piece[np.isfinite(piece).all(axis=1)] for piece in pieces])
                shapes.set(facecolor=(colour, layer.opacity), edgecolor=edge, zorder=z)
                shapes.set_linewidth(0.8 * pixel * layer.outlined)
                axes.add_collection(shapes, autolim=False)
            case Bars():
                codes, table = coded(layer.colour, len(layer.x))
                colours = table[codes] / 255
                axes.bar(layer.x, layer.height, layer.width, layer.base, color=colours, zorder=z)
            case Image():
                extent = (*layer.x_span, *layer.y_span)
                look = {"origin": "lower", "aspect": "auto", "interpolation": "nearest"}
                axes.imshow(pixels_of(layer), extent=extent, zorder=z, **look)
            case Handle():
                _draw_handle(layer, axes, z)
    _draw_rulers(frame, axes, place)
    for text in frame.margin:
        axes.text(text.x, text.y, text.text, **_look(text, place))
    for label in frame.labels:
        for box, paint in filter(None, [(label.box, BACKING), label.stripe]):
            patch = Rectangle(box[:2], *box[2:], transform=place, zorder=2.8)
            patch.set(facecolor=colour_of(paint), linewidth=0)
            axes.add_artist(patch)
        axes.text(label.text.x, label.text.y, label.text.text, **_look(label.text, place))
    if leaders := [label.leader for label in frame.labels if label.leader]:
        axes.add_collection(_rules(leaders, place), autolim=False)


def _draw_points(points: Points, frame: Frame, axes: Axes, z: float) -> None:
    count = len(points.x)
    diameter = diameter_of(points, frame.side, frame.step) * frame.lettering.pixel
    if count > (MOST_VECTOR_DOTS if are_dots(points) else MOST_VECTOR_POINTS):
        dots = partial(_dots, points, axes, float(np.median(diameter)))
        axes.add_artist(_Picture(axes.bbox, dots)).set_zorder(z)
        return
    x, y, areas = np.asarray(points.x), np.asarray(points.y), np.broadcast_to(diameter**2, count)
    if points.ring:
        axes.scatter(x, y, areas, facecolors="none", edgecolors="black", linewidths=1, zorder=z)
        return
    codes, table = coded(points.colour, count)
    shapes = np.zeros(count, int) if points.shape is None else points.shape.codes.clip(0)
    for shape in np.unique(shapes):
        chosen, marker = shapes == shape, SYMBOLS[shape % len(SYMBOLS)][0]
        colours = table[codes[chosen]] / 255
        look: dict[str, Any] = {
            "marker": marker,
            "linewidths": 0,
            "zorder": z,
            "facecolors": colours,
        }
        axes.scatter(x[chosen], y[chosen], areas[chosen], **look)


def _draw_handle(handle: Handle, axes: Axes, z: float) -> None:
    if handle.x and handle.y:
        axes.plot(handle.x[1], handle.y[1], "k+", markersize=12, zorder=z)
    elif handle.x:
        axes.axvline(handle.x[1], color="black", linestyle=":", linewidth=1, zorder=z)
    elif handle.y:
        axes.axhline(handle.y[1], color="black", linestyle=":", linewidth=1, zorder=z)


def _draw_rulers(frame: Frame, axes: Axes, place: Transform) -> None:
    """With the axes' own ticks, labels and title, so that a script can change them."""
    plot, title = frame.plot, frame.title
    axes.set_title(title.text, y=1).set(position=(title.x, title.y), **_look(title, place))
    for axis, ruler, label, own, spine in (
        (plot.x, frame.x, frame.x_label, axes.xaxis, "bottom"),
        (plot.y, frame.y, frame.y_label, axes.yaxis, "left"),
    ):
        own.set_visible(not axis.hidden)
        axes.spines[spine].set_visible(not axis.hidden)
        own.set_label_text(label.text).set(**_look(label, place))
        own.set_label_coords(label.x, label.y, place)
        size = ruler.size or frame.lettering.size
        own.set_tick_params(length=TICK * size, width=RULE_POINTS, labelsize=size)
        own.set_tick_params(pad=(TICK_ROOM - TICK) * size, labelrotation=90 * ruler.turned)
        own.set_ticks([at for at, _ in ruler.ticks], [text for _, text in ruler.ticks])
        # One line of markers, since matplotlib takes a millisecond to make each tick.
        along = axes.get_xaxis_transform() if own is axes.xaxis else axes.get_yaxis_transform()
        for marks, length in ((ruler.marks, TICK), (ruler.minor, MINOR_TICK)):
            if len(marks):
                x, y = (marks, 0 * marks) if own is axes.xaxis else (0 * marks, marks)
                line = Line2D(x, y, linestyle="none", color="black", transform=along)
                line.set_marker(3 if own is axes.xaxis else 0)  # TICKDOWN or TICKLEFT
                line.set(markersize=length * size, markeredgewidth=0.7 * RULE_POINTS, clip_on=False)
                axes.add_artist(line)
    for spine in ("top", "right"):
        axes.spines[spine].set_visible(frame.boxed)


def _draw_key(key: Key, canvas: matplotlib.figure.Figure, place: Transform) -> None:
    for text in key.texts:
        canvas.text(text.x, text.y, text.text, **_look(text, place))
    for entry, x, y, size in key.swatches:
        if entry.symbol is None:
            line = Line2D([x - 0.8 * size, x + 0.8 * size], [y, y], dashes=(2, entry.dashed))
        else:
            line = Line2D([x], [y], marker=SYMBOLS[entry.symbol][0], markersize=size)
        line.set(color=colour_of(entry.colour), markeredgewidth=0, transform=place)
        canvas.add_artist(line)
    for bar, box in key.bars:
        canvas.add_artist(
            _Picture(TransformedBbox(Bbox.from_bounds(*box), place), partial(_strip, bar))
        )
    if key.ticks:
        canvas.add_artist(_rules([(tick[:2], tick[2:]) for tick in key.ticks], place))


def _rules(lines: list[Any], place: Transform) -> LineCollection:
    return LineCollection(lines, colors="black", linewidths=0.7 * RULE_POINTS, transform=place)


def _look(text: Text, place: Transform) -> dict[str, Any]:
    return {
        "transform": place,
        "fontsize": text.size,
        "horizontalalignment": ("left", "center", "right")[round(2 * text.align)],
        "verticalalignment": "center",
        "rotation": 90 * text.turned,
        "rotation_mode": "anchor",
        "linespacing": 1.15,
    }
