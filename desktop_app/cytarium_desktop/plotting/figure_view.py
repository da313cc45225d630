"""A figure on screen, with clicking, hovering, zooming and dragging."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRect, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QHelpEvent,
    QMouseEvent,
    QPainter,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QMenu, QSizePolicy, QToolButton, QToolTip, QWidget

from cytarium.report.figures.adjustments import Adjustments, adjusted, takes_limits
from cytarium.report.figures.callouts import Placed, offset_of
from cytarium.report.figures.figure import Bars, Callout, Figure, Points
from cytarium.report.figures.layout import Layout, lay_out, reframed
from cytarium.report.figures.legend import Key
from cytarium.report.figures.plot_grid import Frame
from cytarium.report.figures.zooming import Zoom
from cytarium_desktop.plotting.frames import lettering_of, paint_labels, paint_surround
from cytarium_desktop.plotting.limits_dialog import LimitsDialog
from cytarium_desktop.plotting.plot_view import PlotView
from cytarium_desktop.widgets.text import tooltip

LEAST_PLOT_SIZE = 115
LEAST_DRAG_IN_PIXELS = 4
AXIS_REACH_IN_PIXELS = 50
ZOOM_PER_NOTCH = 0.8
SETTLING_MILLISECONDS = 250
AXIS_HELP = "Scroll to zoom, and drag the plot to move it. Double-click an axis to type its limits."


class FigureView(pg.GraphicsView):  # type: ignore[misc]
    """`figure` is as it was given, and `viewed` has the user's `adjustments` and zoom.

    `plots` has a view of each of its plots. `adjusted` tells of new adjustments, which are worth
    keeping, and `looked` of these and of any zoom.
    """

    picked = Signal(str, object)
    dragged = Signal(object, float, float)
    adjusted = Signal(object)
    looked = Signal()
    settled = Signal()  # a zoom has come to rest

    def __init__(self) -> None:
        self.figure = self.viewed = Figure(())
        self.plots: list[PlotView] = []
        self.laid_out = Layout(0, 0, (), Key())
        super().__init__(background=None)
        self.adjustments, self._zoom = Adjustments(), Zoom()
        self._label: tuple[int, Callout, QPointF, QPointF] | None = None
        self._label_moved = False
        self._settling = QTimer(self, singleShot=True, interval=SETTLING_MILLISECONDS)
        self._settling.timeout.connect(self._lay_out)
        self._settling.timeout.connect(self.settled)
        self.show_all = QToolButton(self)
        self.show_all.setText("Show all")
        self.show_all.setToolTip("Undo the zoom, and the limits typed for these axes.")
        self.show_all.clicked.connect(self._show_all)
        self.show_all.move(2, 2)
        self.show_all.hide()
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setBackground(self.palette().base().color())
        self.scene().sigMouseClicked.connect(self._clicked)

    def show_figure(self, figure: Figure) -> None:
        self.figure, count = figure, len([*filter(None, figure.plots)])
        while len(self.plots) > count:
            self.scene().removeItem(self.plots.pop().vb)
        while len(self.plots) < count:
            view = PlotView()
            view.dragged.connect(self.dragged)
            view.vb.pulled.connect(partial(self._pull, len(self.plots)))
            self.scene().addItem(view.vb)
            self.plots.append(view)
        columns = min(figure.columns or math.ceil(math.sqrt(count)), len(figure.plots)) or 1
        rows = math.ceil(len(figure.plots) / columns)
        self.setMinimumSize(LEAST_PLOT_SIZE * columns, LEAST_PLOT_SIZE * rows)
        self._lay_out()

    def show_in_motion(self, figure: Figure) -> None:
        """The same plots with other data or lines, which is quick since nothing is laid out."""
        self.figure = figure
        self._reframe()

    def adjust(self, adjustments: Adjustments) -> None:
        if adjustments != self.adjustments and self._label is None:
            self.adjustments = adjustments
            self._lay_out()
            self.looked.emit()

    def as_viewed(self, figure: Figure) -> Figure:
        return self._zoom.applied(adjusted(figure, self.adjustments))

    def label_at(self, position: QPointF) -> tuple[int, Placed] | None:
        """The label that can be dragged from there, and the number of its plot."""
        for place, view in enumerate(self.plots):
            for label in view.frame.labels:
                if (
                    label.callout
                    and label.callout.key
                    and label.box.holds(position.x(), position.y())
                ):
                    return place, label
        return None

    def label_clicked(self, callout: Callout) -> None:
        """For editors, to whom a label stands for what it names."""

    def type_limits(self, place: int) -> None:
        dialog = LimitsDialog(self, self.plots[place].frame, self.adjustments)
        dialog.accepted.connect(lambda: self._remember(dialog.adjustments, Zoom()))
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    def close(self) -> bool:
        # pyqtgraph's own deletes the viewport while events may still reach it.
        return QWidget.close(self)

    def drawBackground(self, painter: QPainter, rect: QRectF | QRect) -> None:
        """Qt keeps it as a picture until `resetCachedContent`."""
        super().drawBackground(painter, rect)
        painter.save()
        painter.setFont(self.font())
        paint_surround(painter, self.laid_out, self.palette().text().color())
        painter.restore()

    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:
        painter.setFont(self.font())
        palette = self.palette()
        paint_labels(painter, self.laid_out, palette.text().color(), palette.base().color())

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        if self.plots:
            self._lay_out()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() in (QEvent.Type.PaletteChange, QEvent.Type.FontChange):
            self.setBackground(self.palette().base().color())
            if self.plots:
                self._lay_out()

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            found = self._item_at(QPointF(event.pos()), "labels")
            text = str(found[0].labels[found[1]]) if found else ""
            near = self._plot_near(QPointF(event.pos()))
            text = AXIS_HELP if near and not all(near[1]) else text
            QToolTip.showText(event.globalPos(), tooltip(text), self)
            return True
        return bool(super().viewportEvent(event))

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Over an axis, that axis alone is zoomed."""
        near, before = self._plot_near(event.position()), self._zoom
        if near:
            (place, sides), factor = near, ZOOM_PER_NOTCH ** (event.angleDelta().y() / 120)
            about = self.plots[place].frame.position(event.position().x(), event.position().y())
            self._look(place, about=about, factors=(factor ** sides[0], factor ** sides[1]))
        event.setAccepted(self._zoom != before)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        found = self.label_at(event.position())
        if found and found[1].callout and event.button() == Qt.MouseButton.LeftButton:
            middle = QPointF(*found[1].middle)
            self._label = found[0], found[1].callout, middle, event.position()
            self._label_moved = False
        else:
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._label is None:
            super().mouseMoveEvent(event)
            return
        place, callout, middle, start = self._label
        step, frame = event.position() - start, self.plots[place].frame
        if self._label_moved or step.manhattanLength() > LEAST_DRAG_IN_PIXELS:
            position = frame.position((middle + step).x(), (middle + step).y())
            moved = {callout.key: offset_of(callout, frame.plot, position)}
            offsets = self.adjustments.label_offsets | moved
            self.adjustments = self.adjustments.changed(label_offsets=offsets)
            self._label_moved = True
            self._reframe()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        label, self._label = self._label, None
        if label is None:
            super().mouseReleaseEvent(event)
        elif self._label_moved:
            self._remember(self.adjustments, self._zoom)
        else:
            self._pick(event.position())
            self.label_clicked(label[1])

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        near = self._plot_near(event.position())
        if near and not all(near[1]) and self._takes_limits(near[0]):
            self.type_limits(near[0])
        else:
            super().mouseDoubleClickEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if near := self._plot_near(QPointF(event.pos())):
            menu = QMenu(self)
            menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            typing = menu.addAction("Axis limits…", partial(self.type_limits, near[0]))
            typing.setEnabled(self._takes_limits(near[0]))
            menu.addAction("Show all", self._show_all).setEnabled(self.show_all.isVisible())
            menu.addAction("Put labels back", self._put_back).setEnabled(
                bool(self._dragged_labels())
            )
            menu.popup(event.globalPos())

    def _lay_out(self) -> None:
        self._settling.stop()
        self._apply_changes()
        size = max(self.width(), LEAST_PLOT_SIZE), max(self.height(), LEAST_PLOT_SIZE)
        self._show_layout(lay_out(self.viewed, *size, lettering_of(self.font())))

    def _reframe(self) -> None:
        """While the pointer works, areas and labels hold still."""
        self._apply_changes()
        pairs = zip(self.laid_out.frames, filter(None, self.viewed.plots), strict=True)
        self._show_layout(replace(self.laid_out, frames=[reframed(*pair) for pair in pairs]))

    def _apply_changes(self) -> None:
        self._zoom = self._zoom.of(adjusted(self.figure, self.adjustments))
        self.viewed = self.as_viewed(self.figure)
        plots = filter(None, self.viewed.plots)
        self.show_all.setVisible(any(plot.x.viewport or plot.y.viewport for plot in plots))

    def _show_layout(self, layout: Layout) -> None:
        pairs = zip(layout.frames, self.laid_out.frames, strict=False)
        if layout.key is not self.laid_out.key or any(
            a.x is not b.x or a.y is not b.y for a, b in pairs
        ):
            self.resetCachedContent()
        self.laid_out, ink = layout, self.palette().text().color()
        for view, frame in zip(self.plots, layout.frames, strict=True):
            view.show_frame(frame, ink)
        self.viewport().update()

    def _look(self, place: int, **move: tuple[float, float]) -> None:
        figure = adjusted(self.figure, self.adjustments)
        zoom = self._zoom.moved(figure, place, self.plots[place].frame, **move)
        if zoom != self._zoom:
            self._zoom = zoom
            self._reframe()
            self._settling.start()
            self.looked.emit()

    def _pull(self, place: int, right: float, down: float) -> None:
        frame = self.plots[place].frame
        (x, y), (then_x, then_y) = frame.position(0, 0), frame.position(right, down)
        self._look(place, steps=(x - then_x, y - then_y))

    def _remember(self, adjustments: Adjustments, zoom: Zoom) -> None:
        self.adjustments, self._zoom = adjustments, zoom
        self._lay_out()
        self.settled.emit()
        self.adjusted.emit(adjustments)
        self.looked.emit()

    def _show_all(self) -> None:
        adjustments = self.adjustments
        for view in self.plots:
            adjustments = adjustments.with_limits(view.shown.x, None).with_limits(
                view.shown.y, None
            )
        self._remember(adjustments, Zoom())

    def _dragged_labels(self) -> set[str]:
        layers = (layer for view in self.plots for layer in view.shown.layers)
        keys = {layer.key for layer in layers if isinstance(layer, Callout)}
        return keys & self.adjustments.label_offsets.keys()

    def _put_back(self) -> None:
        offsets, gone = self.adjustments.label_offsets, self._dragged_labels()
        kept = {key: offset for key, offset in offsets.items() if key not in gone}
        self._remember(self.adjustments.changed(label_offsets=kept), self._zoom)

    def _takes_limits(self, place: int) -> bool:
        return takes_limits(self.plots[place].shown.x) or takes_limits(self.plots[place].shown.y)

    def _plot_near(self, position: QPointF) -> tuple[int, tuple[bool, bool]] | None:
        """The plot that is pointed at, and whether at its x axis, its y axis or both."""
        x, y, reach = position.x(), position.y(), AXIS_REACH_IN_PIXELS
        frames: list[tuple[int, Frame]] = list(enumerate(self.laid_out.frames))
        for right, up in ((0, 0), (0, reach), (reach, 0)):
            for place, frame in frames:
                if frame.area.holds(x + right, y - up):
                    return place, (not right, not up)
        return None

    def _clicked(self, click: Any) -> None:
        if click.button() == Qt.MouseButton.LeftButton:
            self._pick(click.scenePos())

    def _pick(self, position: QPointF) -> None:
        if found := self._item_at(position, "pick"):
            pick, index = found[0].pick, found[1]
            value = pick.values[index]
            self.picked.emit(pick.option, value.item() if hasattr(value, "item") else value)

    def _item_at(self, position: QPointF, having: str) -> tuple[Any, int] | None:
        for view in self.plots:
            if view.frame.area.holds(position.x(), position.y()):
                layers = [layer for layer in view.shown.layers if isinstance(layer, Points | Bars)]
                return view.nearest(
                    position,
                    [layer for layer in layers if getattr(layer, having, None) is not None],
                )
        return None
