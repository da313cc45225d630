"""The list of clusters, whose names are typed over."""

from collections.abc import Mapping

import pandas as pd
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor, QResizeEvent
from PySide6.QtWidgets import QAbstractItemView, QTableWidget, QTableWidgetItem, QToolButton

from cytarium.cells.clusters import Clusters
from cytarium.cells.naming.suggestions import NO_SUGGESTION, Suggestion
from cytarium.report.figures.palette import colour_of
from cytarium_desktop.widgets.text import menu_text, tooltip

NAME, SHARE, MARKERS, SUGGESTED = range(4)
ROOM_TO_TYPE, MARKERS_SHARE = 90, 0.35


class ClusterTable(QTableWidget):
    """It shows the project: a typed name appears once the project has accepted it."""

    name_typed = Signal(int, str)  # a cluster's number
    suggestion_taken = Signal(int)

    def __init__(self) -> None:
        super().__init__(0, 4)
        self.clusters: Clusters | None = None
        self.setHorizontalHeaderLabels(["Name", "%", "Markers", "Suggested"])
        self._offers: Mapping[int, Suggestion] = {}
        self._can_take = False
        self.horizontalHeader().moveSection(SUGGESTED, MARKERS)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setAlternatingRowColors(True)
        self.setWordWrap(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self._fit_columns()
        self.setAccessibleName("Clusters")
        self.itemChanged.connect(self._typed)

    @property
    def selected(self) -> list[int]:
        """The clusters' numbers."""
        rows = sorted(index.row() for index in self.selectionModel().selectedRows())
        return [self.clusters.numbers[row] for row in rows] if self.clusters else []

    def show_nothing(self) -> None:
        self.clusters = None
        self.setRowCount(0)

    def show_clusters(self, clusters: Clusters, summary: pd.DataFrame) -> None:
        """Texts change in place, so that a name being typed survives late marker genes."""
        if self.clusters is None or clusters.numbers != self.clusters.numbers:
            self.setRowCount(0)
        self.clusters, noun = clusters, clusters.roster.noun
        self.blockSignals(True)
        self.setRowCount(len(summary))
        for row, cluster in enumerate(summary.to_dict("records")):
            name = self._cell(row, NAME, cluster["cluster"])
            name.setData(Qt.ItemDataRole.DecorationRole, QColor(colour_of(clusters.colours[row])))
            share = self._cell(row, SHARE, f"{cluster['percent']:.1f}")
            share.setToolTip(f"{cluster[noun]:,} {noun}")
            share.setTextAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
            self._cell(row, MARKERS, cluster["markers"])
        self.blockSignals(False)
        self.show_suggestions(self._offers)

    def show_suggestions(self, offers: Mapping[int, Suggestion]) -> None:
        """By the clusters' numbers. A column of nothing but "no suggestion" gives way."""
        self._offers = offers
        self.blockSignals(True)
        for row, number in enumerate(self.clusters.numbers if self.clusters else ()):
            offer = offers.get(number)
            cell = self._cell(row, SUGGESTED, NO_SUGGESTION if offer and not offer.name else "")
            cell.setToolTip(tooltip(offer.evidence if offer else ""))
            cell.setForeground(self.palette().placeholderText())
            self.removeCellWidget(row, SUGGESTED)
            if offer and offer.name:
                take = QToolButton()
                take.setText(menu_text(offer.name))
                take.setToolTip(tooltip(f"Click to name it {offer.name}. {offer.evidence}"))
                take.clicked.connect(lambda _=False, n=number: self.suggestion_taken.emit(n))
                take.setEnabled(self._can_take)
                self.setCellWidget(row, SUGGESTED, take)
        self.blockSignals(False)
        self.setColumnHidden(SUGGESTED, not any(offer.name for offer in offers.values()))
        self._fit_columns()

    def enable_suggestions(self, can_take: bool) -> None:
        self._can_take = can_take
        for take in self.viewport().findChildren(QToolButton):
            take.setEnabled(can_take)

    def edit_name(self) -> None:
        self.setCurrentCell(self.selectionModel().selectedRows()[0].row(), NAME)
        self.edit(self.currentIndex())

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_columns()

    def _fit_columns(self) -> None:
        """All are in view. Markers get what is left, which is at least their share."""
        self.resizeColumnToContents(SHARE)
        room = self.viewport().width() - self.columnWidth(SHARE)
        header = self.horizontalHeader()
        wanted = {
            column: max(self.sizeHintForColumn(column), header.sectionSizeHint(column))
            for column in (NAME, SUGGESTED)
            if not self.isColumnHidden(column)
        }
        if SUGGESTED not in wanted:
            wanted[NAME] = max(wanted[NAME], ROOM_TO_TYPE)
        scale = min(room * (1 - MARKERS_SHARE) / sum(wanted.values()), 1)
        for column, width in wanted.items():
            self.setColumnWidth(column, int(width * scale))
        self.setColumnWidth(MARKERS, room - sum(map(self.columnWidth, wanted)))

    def _cell(self, row: int, column: int, text: str) -> QTableWidgetItem:
        item = self.item(row, column)
        if item is None:
            item = QTableWidgetItem()
            if column != NAME:
                item.setFlags(item.flags() & ~Qt.ItemFlag.ItemIsEditable)
            self.setItem(row, column, item)
        item.setText(text)
        item.setToolTip(tooltip(text))
        return item

    def _typed(self, item: QTableWidgetItem) -> None:
        if self.clusters:
            number, name = self.clusters.numbers[item.row()], item.text()
            self.blockSignals(True)
            item.setText(self.clusters.name_of(number))
            self.blockSignals(False)
            self.name_typed.emit(number, name)
