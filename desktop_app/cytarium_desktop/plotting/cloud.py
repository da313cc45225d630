"""Many points, drawn as pixels: a scatter item takes half a second for 100,000."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF
from PySide6.QtGui import QImage, QPainter, QTransform

from cytarium.arrays import Array


class Cloud(pg.GraphicsObject):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self._bounds = QRectF()
        self._drawn: tuple[object, QImage, Array] | None = None

    def set_points(self, x: Array, y: Array, codes: Array, table: Array, diameter: float) -> None:
        x, y = (np.ascontiguousarray(values, np.float32) for values in (x, y))
        finite = np.isfinite(x) & np.isfinite(y)
        if not finite.all():
            x, y, codes = x[finite], y[finite], codes[finite]
        self._x, self._y = x, y
        self._colours = np.ascontiguousarray(table).view(np.uint32).take(codes)
        self._diameter = diameter
        self._drawn = None
        self.prepareGeometryChange()
        self._bounds = QRectF()
        if len(x):
            left, bottom = float(self._x.min()), float(self._y.min())
            self._bounds = QRectF(left, bottom, self._x.max() - left, self._y.max() - bottom)
        self.informViewBoundsChanged()
        self.update()

    def boundingRect(self) -> QRectF:
        return self._bounds

    def paint(self, painter: QPainter, *_: Any) -> None:
        ratio = painter.device().devicePixelRatioF()
        to_screen = painter.transform()
        area = to_screen.mapRect(self.viewRect()).toAlignedRect()
        key = to_screen, area, ratio
        if self._drawn is None or self._drawn[0] != key:
            to_pixels = to_screen * QTransform.fromTranslate(-area.left(), -area.top())
            width, height = int(area.width() * ratio) + 1, int(area.height() * ratio) + 1
            pixels = self._pixels(
                to_pixels * QTransform.fromScale(ratio, ratio), width, height, ratio
            )
            image = QImage(pixels.data, width, height, QImage.Format.Format_RGBA8888)
            image.setDevicePixelRatio(ratio)
            self._drawn = key, image, pixels
        painter.resetTransform()
        painter.drawImage(area.topLeft(), self._drawn[1])

    def _pixels(self, transform: QTransform, width: int, height: int, ratio: float) -> Array:
        # Points outside land on a border, which is cut off: cheaper than selecting those inside.
        column = np.clip(self._x * transform.m11() + (transform.dx() + 1), 0, width + 1)
        row = np.clip(self._y * transform.m22() + (transform.dy() + 1), 0, height + 1)
        bordered = np.zeros((height + 2, width + 2), np.uint32)
        bordered.ravel()[row.astype(np.int32) * (width + 2) + column.astype(np.int32)] = (
            self._colours
        )
        pixels = bordered[1:-1, 1:-1].copy()
        for step in range(round(self._diameter * ratio) - 1):
            for view in (pixels, pixels.T):
                grown = view[::-1] if step % 2 else view
                grown[1:] = np.where(grown[1:] == 0, grown[:-1], grown[1:])
        return pixels
