"""Many points, drawn as the engine's picture of them."""

from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QRectF
from PySide6.QtGui import QImage, QPainter

from cytarium.arrays import Array
from cytarium.report.figures.dots import dot_picture
from cytarium.report.figures.figure import Points
from cytarium.report.figures.plot_grid import Frame


class Cloud(pg.GraphicsObject):  # type: ignore[misc]
    """The picture is made when it is painted, so that changes between two frames cost nothing."""

    def __init__(self) -> None:
        super().__init__()
        self._bounds = QRectF()
        self._points: Points | None = None
        self._look: object = None
        self._picture: Array | None = None

    def set_points(self, points: Points, frame: Frame, diameter: float, ink: str) -> None:
        look = frame.x.limits, frame.y.limits, frame.area, diameter, ink
        if points is self._points and look == self._look:
            return
        self._points, self._look, self._picture = points, look, None
        self._frame, self._diameter, self._ink = frame, diameter, ink
        (left, right), (bottom, top) = frame.x.limits, frame.y.limits
        self.prepareGeometryChange()
        self._bounds = QRectF(left, bottom, right - left, top - bottom).normalized()
        self.update()

    def boundingRect(self) -> QRectF:
        return self._bounds

    def paint(self, painter: QPainter, *_: Any) -> None:
        assert self._points is not None
        frame, ratio = self._frame, painter.device().devicePixelRatioF()
        height, width = shape = round(frame.area.height * ratio), round(frame.area.width * ratio)
        if self._picture is None or self._picture.shape[:2] != shape:
            limits = frame.x.limits, frame.y.limits[::-1]
            diameter = self._diameter * ratio
            self._picture = dot_picture(self._points, limits, shape, diameter, self._ink)
        kind = QImage.Format.Format_RGBA8888_Premultiplied
        image = QImage(self._picture.data, width, height, kind)
        image.setDevicePixelRatio(ratio)
        corner = painter.transform().mapRect(self._bounds).topLeft().toPoint()
        painter.resetTransform()
        painter.drawImage(corner, image)
