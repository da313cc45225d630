"""One plot on screen: its layers, axes, legend and colour bar."""

import html
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, Signal
from PySide6.QtGui import QColor

from cytarium.report.figure import Bars, Gradient, Handle, Plot, Points
from cytarium.report.legend import Entry, colour_bar_of, legend_of
from cytarium.report.palette import limits_of, ramp
from cytarium_desktop.plotting.axes import TickedAxis, shortened
from cytarium_desktop.plotting.layers import item_type, show_layer

GLYPHS = "●■▲◆▼✚★"
LEGEND_ROWS = 14
REACH_IN_PIXELS = 12


class PlotView(pg.PlotItem):  # type: ignore[misc]
    dragged = Signal(object, float, float)

    def __init__(self, ink: QColor, paper: QColor) -> None:
        axes = {side: TickedAxis(side, ink) for side in ("left", "bottom")}
        super().__init__(axisItems=axes, enableMenu=False)
        self.shown = Plot(())
        self._ink, self._paper = ink, paper
        self._items: list[tuple[object, Any]] = []
        self._frame: object = None
        self._entries: list[Entry] = []
        self._legend = pg.LabelItem("", justify="left", color=ink, size="8pt")
        self._bar: Any = None
        self._bar_shown: object = None
        self.layout.addItem(self._legend, 2, 4)
        self._legend.setMaximumWidth(0)

    def show_plot(self, plot: Plot) -> None:
        previous, self.shown = self.shown, plot
        self._match_items(plot)
        for (_, item), layer in zip(self._items, plot.layers, strict=True):
            show_layer(item, layer, self._ink, self._paper)
        if plot.title != previous.title:
            self.setTitle(html.escape(plot.title) or None, color=self._ink, size="9pt")
            # Or a long title would push the plot out of the window.
            self.titleLabel.setMinimumWidth(0)
            self.titleLabel._sizeHint = {}
        self.getAxis("bottom").show_axis(plot.x)
        self.getAxis("left").show_axis(plot.y)
        # The user's zoom lasts until the plot is of something else.
        frame = plot.x.label, plot.x.limits, plot.y.label, plot.y.limits, plot.equal_aspect
        if frame != self._frame:
            self._frame = frame
            self.reset_view()
        self._show_legend(legend_of(plot))
        self._show_colour_bar(colour_bar_of(plot))

    def reset_view(self) -> None:
        self.vb.setAspectLocked(self.shown.equal_aspect)
        self.vb.enableAutoRange()
        if self.shown.x.limits or self.shown.y.limits:
            self.vb.setRange(xRange=self.shown.x.limits, yRange=self.shown.y.limits, padding=0)

    def autoBtnClicked(self) -> None:
        self.reset_view()

    def updateButtons(self) -> None:
        self.autoBtn.setVisible(self.mouseHovering)

    def nearest(self, position: QPointF, layers: Sequence[Points | Bars]) -> tuple[Any, int] | None:
        """The layer and index of the point or bar at a scene position."""
        at = self.vb.mapSceneToView(position)
        pixel_width, pixel_height = self.vb.viewPixelSize()
        best, least = None, math.inf
        for layer in (layer for layer in layers if len(layer.x)):
            across = np.abs(layer.x - at.x())
            if isinstance(layer, Bars):
                distance = np.where(across <= layer.width / 2, REACH_IN_PIXELS, np.inf)
            else:
                distance = np.hypot(across / pixel_width, (layer.y - at.y()) / pixel_height)
            index = int(np.argmin(np.nan_to_num(distance, nan=np.inf)))
            if distance[index] <= min(least, REACH_IN_PIXELS):
                best, least = (layer, index), distance[index]
        return best

    def _match_items(self, plot: Plot) -> None:
        """Keep the items that still suit, so that a handle survives the redraws of its drag."""
        spare, self._items = self._items, []
        for order, layer in enumerate(plot.layers):
            make = item_type(layer)
            entry = next((entry for entry in spare if entry[0] is make), None)
            if entry is not None:
                spare.remove(entry)
            else:
                entry = make, make()
                self.vb.addItem(entry[1], ignoreBounds=isinstance(layer, Handle))
                if isinstance(layer, Handle):
                    entry[1].sigPositionChanged.connect(self._handle_moved)
            entry[1].setZValue(order)
            self._items.append(entry)
        for _, item in spare:
            self.vb.removeItem(item)

    def _handle_moved(self, item: Any) -> None:
        layer = self.shown.layers[[each for _, each in self._items].index(item)]
        self.dragged.emit(layer, item.pos().x(), item.pos().y())

    def _show_legend(self, entries: list[Entry]) -> None:
        if entries == self._entries:
            return
        self._entries = entries
        lines = [_legend_line(entry) for entry in entries]
        rows = math.ceil(len(lines) / max(math.ceil(len(lines) / LEGEND_ROWS), 1)) or 1
        columns = ["<br>".join(lines[start : start + rows]) for start in range(0, len(lines), rows)]
        cells = "".join(f"<td style='font-size:8pt'>{column}&nbsp;</td>" for column in columns)
        self._legend.setText(f"<table><tr>{cells}</tr></table>")
        self._legend.setMaximumWidth(self._legend.itemRect().width() if entries else 0)

    def _show_colour_bar(self, gradient: Gradient | None) -> None:
        shown = gradient and (gradient.title, gradient.signed, limits_of(gradient))
        if shown == self._bar_shown:
            return
        self._bar_shown = shown
        if gradient is None:
            self.layout.removeItem(self._bar)
            self.scene().removeItem(self._bar)
            self._bar = None
            return
        if self._bar is None:
            self._bar = pg.ColorBarItem(width=9, interactive=False, colorMapMenu=False)
            self._bar.axis.setPen(self._ink)
            self._bar.axis.setTextPen(self._ink)
            self._bar.axis.enableAutoSIPrefix(False)
            self._bar.axis.setWidth(None)
            self._bar.layout.setContentsMargins(8, 0, 0, 0)
            self.layout.addItem(self._bar, 2, 3)
        self._bar.setColorMap(pg.ColorMap(None, ramp(gradient.signed)[::15]))
        self._bar.setLevels(limits_of(gradient))
        self._bar.axis.setLabel(html.escape(shortened(gradient.title, 32)))


def _legend_line(entry: Entry) -> str:
    text = html.escape(shortened(entry.text, 22)).replace(" ", "&nbsp;")
    if entry.colour is None:
        return f"<b>{text}</b>"
    glyph = GLYPHS[entry.symbol] if entry.symbol is not None else "┅" if entry.dashed else "━"
    return f"<span style='color:{entry.colour}'>{glyph}</span>&nbsp;{text}"
