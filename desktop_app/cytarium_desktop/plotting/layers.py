"""The pyqtgraph item for each kind of layer. Items are reused from one redraw to the next."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QPainter
from PySide6.QtWidgets import QGraphicsPathItem

from cytarium.arrays import Array
from cytarium.report.figures.figure import Bars, Fill, Handle, Image, Layer, Line, Points
from cytarium.report.figures.palette import (
    SYMBOLS,
    are_dots,
    coded,
    colour_of,
    diameter_of,
    pixels_of,
)
from cytarium.report.figures.plot_grid import Frame
from cytarium_desktop.plotting.cloud import Cloud

MOST_POINTS_AS_SYMBOLS = 2_500
MOST_SEPARATE_LINES = 60
MOST_SMOOTH_CORNERS = 5_000
HANDLE_COLOUR = "#D55E00"


def with_crowds_merged(layers: Sequence[Layer]) -> Sequence[Layer]:
    """Very many lines become one thin line of each colour, which is painted ten times as fast."""
    if sum(isinstance(layer, Line) for layer in layers) <= MOST_SEPARATE_LINES:
        return layers
    crowds: dict[object, list[Any]] = {}
    for place, layer in enumerate(layers):
        style = (colour_of(layer.colour), layer.dashed) if isinstance(layer, Line) else place
        crowds.setdefault(style, []).append(layer)
    return [_joined(crowd) if len(crowd) > 1 else crowd[0] for crowd in crowds.values()]


def _joined(lines: Sequence[Line]) -> Line:
    x = np.concatenate([part for line in lines for part in (line.x, [np.nan])])
    y = np.concatenate([part for line in lines for part in (line.y, [np.nan])])
    return Line(x, y, lines[0].colour, dashed=lines[0].dashed, width=1)


def item_type(layer: Layer) -> Callable[[], Any]:
    match layer:
        case Points():
            dots = len(layer.x) > MOST_POINTS_AS_SYMBOLS or are_dots(layer)
            return Cloud if dots and not layer.ring else pg.ScatterPlotItem
        case Line():
            return pg.PlotCurveItem  # type: ignore[no-any-return]
        case Fill():
            return _Shape
        case Bars():
            return _empty_bars
        case Handle():
            return _target if layer.x and layer.y else _upright if layer.x else _level
        case _:
            return _empty_image


def show_layer(item: Any, layer: Layer, frame: Frame, ink: QColor) -> None:
    if isinstance(item, Cloud) and isinstance(layer, Points):
        diameter = float(np.median(diameter_of(layer, frame.side, frame.step)))
        item.set_points(layer, frame, diameter, ink.name())
        return
    look = ink, isinstance(layer, Points) and (frame.side, frame.step)
    before = getattr(item, "last_shown", (None, None))
    if before[0] is layer and before[1] == look and not isinstance(layer, Handle):
        return
    item.last_shown = layer, look
    match layer:
        case Points():
            _show_points(item, layer, diameter_of(layer, frame.side, frame.step), ink)
        case Line():
            style = Qt.PenStyle.DashLine if layer.dashed else Qt.PenStyle.SolidLine
            pen = pg.mkPen(colour_of(layer.colour, ink.name()), width=layer.width, style=style)
            x, y = np.asarray(layer.x, float), np.asarray(layer.y, float)
            smooth = len(x) < MOST_SMOOTH_CORNERS or layer.width <= 1
            item.setData(x, y, pen=pen, connect="finite", antialias=smooth)
        case Fill():
            colour = QColor(colour_of(layer.colour, ink.name()))
            item.setPen(pg.mkPen((ink if layer.inked else colour) if layer.outlined else None))
            colour.setAlphaF(layer.opacity)
            item.setBrush(colour)
            x, y = np.asarray(layer.x, float), np.asarray(layer.y, float)
            item.setPath(pg.arrayToQPath(x, y, connect="finite"))
        case Bars():
            item.setVisible(len(layer.x) > 0)
            if len(layer.x):
                item.setOpts(
                    x=np.asarray(layer.x, float),
                    y0=layer.base,
                    height=np.nan_to_num(np.asarray(layer.height, float)),
                    width=layer.width,
                    brushes=_brushes(*coded(layer.colour, len(layer.x), ink.name())),
                )
        case Image():
            item.setImage(pixels_of(layer), autoLevels=False)
            (left, right), (bottom, top) = layer.x_span, layer.y_span
            item.setRect(QRectF(left, bottom, right - left, top - bottom))
        case Handle() if not item.moving:
            item.blockSignals(True)
            item.setPos((layer.x[1] if layer.x else 0, layer.y[1] if layer.y else 0))
            item.blockSignals(False)


class _Shape(QGraphicsPathItem):
    def paint(self, painter: QPainter, *arguments: Any) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        super().paint(painter, *arguments)


def _show_points(item: Any, points: Points, size: float | Array, ink: QColor) -> None:
    x, y = np.asarray(points.x, float), np.asarray(points.y, float)
    if points.ring:
        item.setData(x, y, size=size, brush=None, pen=pg.mkPen(ink, width=1.5), antialias=True)
        return
    codes, table = coded(points.colour, len(x), ink.name())
    symbols: Any = "o"
    if points.shape is not None:
        symbols = [SYMBOLS[max(code, 0) % len(SYMBOLS)][1] for code in points.shape.codes]
    item.setData(
        x, y, size=size, brush=_brushes(codes, table), symbol=symbols, pen=None, antialias=True
    )


def _brushes(codes: Array, table: Array) -> list[QBrush]:
    return [_brush(*colour) for colour in table[codes].tolist()]


@cache
def _brush(red: int, green: int, blue: int, alpha: int) -> QBrush:
    # pyqtgraph caches each symbol's picture by the brush's identity.
    return QBrush(QColor(red, green, blue, alpha))


def _empty_bars() -> Any:
    return pg.BarGraphItem(x=[0], height=[0], width=1, pen=pg.mkPen(None))


def _empty_image() -> Any:
    return pg.ImageItem(axisOrder="row-major")


def _target() -> Any:
    return pg.TargetItem(size=18, pen=pg.mkPen(HANDLE_COLOUR, width=2))


def _upright() -> Any:
    return pg.InfiniteLine(angle=90, movable=True, pen=pg.mkPen(HANDLE_COLOUR, width=3))


def _level() -> Any:
    return pg.InfiniteLine(angle=0, movable=True, pen=pg.mkPen(HANDLE_COLOUR, width=3))
