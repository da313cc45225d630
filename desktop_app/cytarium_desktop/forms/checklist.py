"""Controls that choose several of the values that the data offers."""

from typing import Any

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtWidgets import (
    QAbstractItemView,
    QHBoxLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QMenu,
    QPushButton,
    QVBoxLayout,
    QWidget,
    QWidgetAction,
)

from cytarium.parameters import Choices
from cytarium_desktop.forms.controls import Control, labels_of

ROWS_SHOWN = 9


class Checklist(Control):
    """A click anywhere on a row ticks it. Values stay in the order in which they were ticked."""

    def __init__(self, choices: Choices) -> None:
        self.list = QListWidget()
        self.list.setUniformItemSizes(True)
        self.search = QLineEdit(placeholderText="Search", clearButtonEnabled=True)
        column = QWidget()
        layout = QVBoxLayout(column)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        self.clear_button = QPushButton("Untick all")
        self.clear_button.clicked.connect(lambda: self._choose(()))
        tools = QHBoxLayout()
        tools.addWidget(self.search)
        tools.addWidget(self.clear_button)
        layout.addLayout(tools)
        layout.addWidget(self.list)
        column.setFocusProxy(self.list)
        super().__init__(column)
        self._values = list(choices.values)
        # A command or a recipe may name a marker by its label, or in another letter case.
        names = [*labels_of(choices), *map(str, self._values)]
        self._by_name = dict(zip(map(str.casefold, names), self._values * 2, strict=True))
        self._default = tuple(choices.default or ())
        self._ticked: tuple[Any, ...] = ()
        self._emptied = False
        self.list.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        for label in labels_of(choices):
            item = QListWidgetItem(label, self.list)
            item.setFlags(Qt.ItemFlag.ItemIsEnabled)
            item.setCheckState(Qt.CheckState.Unchecked)
        rows = min(max(len(self._values), 2), ROWS_SHOWN)
        self.list.setFixedHeight(max(self.list.sizeHintForRow(0), 16) * rows + 6)
        self.list.itemClicked.connect(self._toggle)
        self.list.installEventFilter(self)
        for tool in (self.search, self.clear_button):
            tool.setVisible(len(self._values) > ROWS_SHOWN)
        self.search.textChanged.connect(self._filter)

    def show_value(self, value: Any) -> None:
        given = value or (() if self._emptied else self._default)
        ticked = tuple(
            self._by_name.get(str(each).casefold(), each) if each not in self._values else each
            for each in given
        )
        for changed in set(ticked) ^ set(self._ticked):
            if changed in self._values:
                state = Qt.CheckState.Checked if changed in ticked else Qt.CheckState.Unchecked
                self.list.item(self._values.index(changed)).setCheckState(state)
        self._ticked = ticked

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        pressed = getattr(event, "key", None) if event.type() == QEvent.Type.KeyPress else None
        if pressed and pressed() == Qt.Key.Key_Space and self.list.currentRow() >= 0:
            self._toggle(self.list.currentItem())
            return True
        return False

    def _toggle(self, item: QListWidgetItem) -> None:
        value = self._values[self.list.row(item)]
        # Those that the data no longer offers have no row to untick them by.
        kept = [each for each in self._ticked if each != value and each in self._values]
        self._choose(tuple(kept if value in self._ticked else [*kept, value]))

    def _choose(self, ticked: tuple[Any, ...]) -> None:
        # No choice stands for the defaults, but showing those would undo the user's unticking.
        self._emptied = not ticked
        self.show_value(ticked)
        self.edited.emit(ticked)

    def _filter(self, text: str) -> None:
        for row in range(self.list.count()):
            self.list.setRowHidden(
                row, text.casefold() not in self.list.item(row).text().casefold()
            )


class ChecklistButton(Control):
    """The same in a pop-up, where there is only room for one line."""

    def __init__(self, choices: Choices) -> None:
        self.button = QPushButton()
        super().__init__(self.button)
        self.checklist = Checklist(choices)
        self.checklist.edited.connect(self.edited)
        menu = QMenu(self.button)
        action = QWidgetAction(menu)
        action.setDefaultWidget(self.checklist)
        menu.addAction(action)
        self.button.setMenu(menu)

    def show_value(self, value: Any) -> None:
        self.checklist.show_value(value)
        self.button.setText(f"{len(value)} chosen" if value else "Choose")
