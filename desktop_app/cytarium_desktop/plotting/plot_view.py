"""The data of one plot on screen, in the area that the engine gave it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QObject, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor

from cytarium.report.figures.figure import Bars, Callout, Handle, Labels, Layer, Plot, Points
from cytarium.report.figures.plot_grid import Frame
from cytarium_desktop.plotting.layers import item_type, show_layer, with_crowds_merged

REACH_IN_PIXELS = 12


class _Box(pg.ViewBox):  # type: ignore[misc]
    """It never moves by itself: `pulled` tells of a drag that none of its items wanted."""

    pulled = Signal(float, float)

    def __init__(self) -> None:
        super().__init__(enableMenu=False, enableMouse=False)
        self.disableAutoRange()

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        event.accept()
        step = event.scenePos() - event.lastScenePos()
        if event.button() != Qt.MouseButton.RightButton:
            self.pulled.emit(step.x(), step.y())


class PlotView(QObject):
    """Editors may add items to `vb`."""

    dragged = Signal(object, float, float)
    frame: Frame

    def __init__(self) -> None:
        super().__init__()
        self.vb = _Box()
        self._layers: Sequence[Layer] | None = None
        self._drawn: Sequence[Layer] = ()
        self._items: list[tuple[object, Any]] = []
        self._range: object = None

    @property
    def shown(self) -> Plot:
        return self.frame.plot

    def show_frame(self, frame: Frame, ink: QColor) -> None:
        self.frame = frame
        if (frame.area, frame.x.limits, frame.y.limits) != self._range:
            self._range = frame.area, frame.x.limits, frame.y.limits
            self.vb.setGeometry(QRectF(*frame.area))
            self.vb.setRange(xRange=frame.x.limits, yRange=frame.y.limits, padding=0)
            self.vb.updateMatrix()
        if frame.plot.layers is not self._layers:
            self._layers = frame.plot.layers
            data = [layer for layer in self._layers if not isinstance(layer, Labels | Callout)]
            self._drawn = with_crowds_merged(data)
            self._match_items()
        for (_, item), layer in zip(self._items, self._drawn, strict=True):
            show_layer(item, layer, frame, ink)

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

    def _match_items(self) -> None:
        """Keep the items that still suit, so that a handle survives the redraws of its drag."""
        spare, self._items = self._items, []
        for order, layer in enumerate(self._drawn):
            make = item_type(layer)
            entry = next((entry for entry in spare if entry[0] is make), None)
            if entry is not None:
                spare.remove(entry)
            else:
                entry = make, make()
                self.vb.addItem(entry[1], ignoreBounds=True)
                if isinstance(layer, Handle):
                    entry[1].sigPositionChanged.connect(self._handle_moved)
            entry[1].setZValue(order)
            self._items.append(entry)
        for _, item in spare:
            self.vb.removeItem(item)

    def _handle_moved(self, item: Any) -> None:
        layer = self._drawn[[each for _, each in self._items].index(item)]
        self.dragged.emit(layer, item.pos().x(), item.pos().y())
