"""Paints what the engine has placed around and on the data: axes, texts, labels and legends."""

from collections.abc import Callable, Iterable
from functools import cache, lru_cache

import numpy as np
from pyqtgraph.graphicsItems.ScatterPlotItem import Symbols
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontInfo,
    QFontMetricsF,
    QImage,
    QPainter,
    QPen,
    QTransform,
)

from cytarium.report.figures.layout import Layout
from cytarium.report.figures.legend import Key
from cytarium.report.figures.lettering import LINE_HEIGHT, Lettering, Text
from cytarium.report.figures.palette import SYMBOLS, colour_of
from cytarium.report.figures.plot_grid import Frame
from cytarium.report.figures.rulers import MINOR_TICK, TICK

LEAST_TEXT_PIXELS = 9
BACKING_OPACITY = 0.72


def lettering_of(font: QFont) -> Lettering:
    size = max(QFontInfo(font).pixelSize(), LEAST_TEXT_PIXELS)
    return Lettering(size, LEAST_TEXT_PIXELS, _measure(font.family()))


def paint_surround(painter: QPainter, layout: Layout, ink: QColor) -> None:
    """What lies beside the data, and stays the same while that moves."""
    painter.setPen(QPen(ink, 1))
    for frame in layout.frames:
        _paint_rulers(painter, frame)
        _paint_texts(painter, (frame.x_label, frame.y_label, *frame.tick_texts, *frame.margin))
    _paint_texts(painter, (*layout.texts, *layout.key.texts))
    _paint_key(painter, layout.key, ink)


def paint_labels(painter: QPainter, layout: Layout, ink: QColor, paper: QColor) -> None:
    painter.setPen(QPen(ink, 1))
    for frame in layout.frames:
        backing = QColor(paper)
        backing.setAlphaF(BACKING_OPACITY)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for label in frame.labels:
            painter.fillRect(QRectF(*label.box), backing)
            if stripe := label.stripe:
                painter.fillRect(QRectF(*stripe[0]), QColor(colour_of(stripe[1], ink.name())))
            if label.leader:
                painter.drawLine(QLineF(*label.leader[0], *label.leader[1]))
        _paint_texts(painter, (frame.title, *(label.text for label in frame.labels)))


@cache
def _measure(family: str) -> Callable[[str], float]:
    metrics = QFontMetricsF(_font(family, 100))
    return lru_cache(1 << 14)(lambda line: metrics.horizontalAdvance(line) / 100)


@cache
def _font(family: str, pixels: int) -> QFont:
    font = QFont(family)
    font.setPixelSize(pixels)
    font.setHintingPreference(QFont.HintingPreference.PreferVerticalHinting)  # widths scale evenly
    return font


def _paint_texts(painter: QPainter, texts: Iterable[Text]) -> None:
    family, upright = painter.font().family(), painter.transform()
    for text in (text for text in texts if text.text):
        pixels, lines = int(text.size + 0.2), text.text.split("\n")
        painter.setFont(_font(family, pixels))
        painter.translate(round(text.x), round(text.y))
        painter.rotate(-90 * text.turned)
        for place, line in enumerate(lines):
            middle = (place - (len(lines) - 1) / 2) * LINE_HEIGHT * text.size
            start = -text.align * _measure(family)(line) * pixels
            painter.drawText(QPointF(start, round(middle + 0.36 * pixels)), line)
        painter.setTransform(upright)


def _paint_rulers(painter: QPainter, frame: Frame) -> None:
    area, lines = frame.area, []
    left, top, right, bottom = area.left - 1, area.top - 1, area.right, area.bottom
    if not frame.plot.x.hidden:
        lines.append(QLineF(left, bottom, right, bottom))
    if not frame.plot.y.hidden:
        lines.append(QLineF(left, top, left, bottom))
    if frame.boxed:
        lines += [QLineF(left, top, right, top), QLineF(right, top, right, bottom)]
    for side, ruler in enumerate((frame.x, frame.y)):
        major = np.array([*(at for at, _ in ruler.ticks), *ruler.marks])
        for positions, length in (
            (major, TICK * ruler.size),
            (ruler.minor, MINOR_TICK * ruler.size),
        ):
            for at in np.floor(frame.place(positions, positions)[side]).tolist():
                across = QLineF(left - round(length), at, left, at)
                lines.append(across if side else QLineF(at, bottom, at, bottom + round(length)))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    painter.drawLines(lines)


def _paint_key(painter: QPainter, key: Key, ink: QColor) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    for bar, box in key.bars:
        strip = QImage(bar.colours, len(bar.colours) // 4, 1, QImage.Format.Format_RGBA8888)
        turn = QTransform().rotate(-90 * (box.height > box.width))
        painter.drawImage(QRectF(*box), strip.transformed(turn))
    for tick in key.ticks:
        painter.drawLine(QLineF(*tick))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for entry, x, y, size in key.swatches:
        colour = QColor(colour_of(entry.colour, ink.name()))
        if entry.symbol is None:
            painter.setPen(
                QPen(colour, 2, Qt.PenStyle.DotLine if entry.dashed else Qt.PenStyle.SolidLine)
            )
            painter.drawLine(QLineF(x - 0.7 * size, y, x + 0.7 * size, y))
        else:
            place = QTransform.fromTranslate(x, y).scale(size, size)
            painter.fillPath(place.map(Symbols[SYMBOLS[entry.symbol][1]]), colour)
