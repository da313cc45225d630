"""The page on which samples are described: typed, pasted, or taken from names and keywords."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QHBoxLayout, QInputDialog, QPushButton, QVBoxLayout

from cytarium.data.cohort import Cohort
from cytarium.data.expression import Expression
from cytarium.data.sheet.editing import SheetGrid, columns_from_names, keyword_columns, own_columns
from cytarium.data.sheet.sheet import Sheet
from cytarium.errors import CytariumError
from cytarium.progress import Progress
from cytarium.report.catalogue import output_named
from cytarium.wording import counted
from cytarium.workflow.steps.sheet import list_samples
from cytarium_desktop.editors.samples.sheet_keywords import KeywordDialog
from cytarium_desktop.editors.samples.text_grid import Cell, TextGrid
from cytarium_desktop.session.session import Session
from cytarium_desktop.session.view import SessionView
from cytarium_desktop.views.export_button import ExportButton
from cytarium_desktop.widgets.text import plain_label, show_text, tooltip

# The data, and what it says of each sample by itself.
Loaded = tuple[Cohort | Expression, dict[str, dict[str, str]]]

_HINT = (
    "Type into the table, or paste cells from a spreadsheet. Rows pasted with their file names go "
    "to the right samples in any order."
)


class SheetPage(SessionView):
    """The sheet's columns come first. Those after them are read from the data and fixed."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._data: Cohort | Expression | None = None
        self._own: dict[str, dict[str, str]] = {}
        self._order: Sequence[str] = ()
        self._shown: object = None
        self._grid = SheetGrid.of(Sheet(), ())
        self._spared = frozenset[str]()
        self.table = TextGrid("Sample sheet")
        self.table.grid.typed.connect(self._typed)
        self.table.pasted.connect(self._paste)
        self.table.cleared.connect(self._clear)
        self.table.clicked.connect(lambda index: self._pick(index.row()))
        self.table.selectionModel().currentChanged.connect(self._enable_buttons)
        header = self.table.horizontalHeader()
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setSortIndicatorShown(True)
        header.sortIndicatorChanged.connect(self._sort)
        self.summary = plain_label(role="note")
        self.notice = plain_label(role="notice")
        self.problem = plain_label(role="error")
        self.export = ExportButton(session, output_named(session.project.kind, "sample_list"))

        bar = QHBoxLayout()
        self.buttons: dict[str, QPushButton] = {}
        for text, tip, action in (
            ("Add column…", "An empty column to type into.", self._add_column),
            ("Paste", "Cells copied from a spreadsheet.", self._paste_clipboard),
            ("Split names", "A column for each part of the names that varies.", self._split_names),
            ("From keywords…", "Columns from the FCS files' keywords.", self._choose_keywords),
            ("Rename column…", "The column of the selected cell.", self._rename_column),
            ("Remove column", "The columns of the selected cells.", self._remove_columns),
        ):
            button = self.buttons[text] = QPushButton(text, self)
            button.setToolTip(tooltip(tip))
            button.clicked.connect(action)
            bar.addWidget(button)
        bar.addStretch()
        bar.addWidget(self.export)
        self.buttons["From keywords…"].setVisible(session.project.kind == "events")
        layout = QVBoxLayout(self)
        layout.addLayout(bar)
        for label in (self.problem, self.notice):
            layout.addWidget(label)
            label.hide()
        layout.addWidget(self.table, 1)
        layout.addWidget(self.summary)
        self._enable_buttons()

    def refresh(self) -> None:
        project, runner = self.session.project, self.session.runner
        step = "cohort" if project.kind == "events" else "matrix"

        def load(progress: Progress) -> Loaded:
            data = runner.result(project, step, progress)
            return data, own_columns(data)

        self.fetch(project.version_of([step]), load, self._loaded)
        self._show()

    def show_problem(self, error: CytariumError) -> None:
        self._data = None
        self.table.show_cells((), 0, self._cell)
        self.export.offer(None)
        show_text(self.problem, str(error))
        self._enable_buttons()

    @property
    def _sheet(self) -> Sheet:
        sheet = self.session.project.settings["sheet"]
        assert isinstance(sheet, Sheet)
        return sheet

    def _loaded(self, loaded: Loaded) -> None:
        data, self._own = loaded
        self._data, self._shown = data, None
        self._order = tuple(data.sample_table["sample"])
        self.table.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self._show()

    def _show(self) -> None:
        if self._data is None or self._shown == (self._sheet, self._order):
            return
        self._shown = (self._sheet, self._order)
        grid = self._grid = SheetGrid.of(self._sheet, self._order)
        listed = list_samples(self._data, self._sheet)
        self._spared = listed.spared
        self.table.show_cells([*grid.headers, *self._own], len(grid.rows), self._cell)
        self.export.offer(listed.table)
        notes = [*(skipped_file.note for skipped_file in self._data.skipped[:3]), *listed.notes]
        if len(self._data.skipped) > 3:
            notes.insert(3, f"In all, {len(self._data.skipped)} files were skipped.")
        if len(grid.rows) > len(grid.samples):
            notes.append("Unmatched rows are at the bottom: correct their names, or clear them.")
        show_text(self.notice, "\n".join(notes))
        show_text(self.problem, "")
        self.summary.setText(f"{counted(len(grid.samples), 'sample')}. {_HINT}")
        self._enable_buttons()

    def _cell(self, row: int, column: int) -> Cell:
        grid = self._grid
        stray = row >= len(grid.samples)
        if column >= len(grid.headers):
            values = list(self._own.values())[column - len(grid.headers)]
            return Cell("" if stray else values[grid.samples[row]], muted=True, flagged=stray)
        undescribed = column == 0 and len(grid.headers) > 1 and not any(grid.rows[row][1:])
        undescribed &= grid.rows[row][0] not in self._spared
        tip = "This row matches no single sample." if stray else ""
        editable = grid.is_editable(row, column)
        return Cell(grid.rows[row][column], editable, flagged=stray or undescribed, tip=tip)

    def _selection(self) -> list[tuple[int, int]]:
        return [place for place in self.table.selection() if place[1] < len(self._grid.headers)]

    def _enable_buttons(self) -> None:
        on_sheet = 0 < self.table.currentIndex().column() < len(self._grid.headers)
        for text, button in self.buttons.items():
            needs_column = text.startswith(("Rename", "Remove"))
            button.setEnabled(self._data is not None and (on_sheet or not needs_column))

    def _edit(self, description: str, change: Callable[[SheetGrid], SheetGrid]) -> None:
        try:
            if question := self._sheet.match(self._order).question:
                raise CytariumError(question.cause, "Answer that first.")
            sheet = change(self._grid).sheet()
        except CytariumError as error:
            show_text(self.problem, str(error))
        else:
            self.session.set(description, "sheet", **dict(sheet))

    def _typed(self, row: int, column: int, text: str) -> None:
        self._edit("Edit the sample sheet", lambda grid: grid.with_cells({(row, column): text}))

    def _clear(self) -> None:
        blanks = dict.fromkeys(self._selection(), "")
        self._edit("Clear cells", lambda grid: grid.with_cells(blanks))

    def _paste_clipboard(self) -> None:
        self._paste(QGuiApplication.clipboard().text())

    def _paste(self, text: str) -> None:
        """With no cell of the sheet selected, what is pasted becomes new columns."""
        selection = self._selection() or [(0, len(self._grid.headers))]
        self._edit("Paste", lambda grid: grid.pasted(text, selection))

    def _add_column(self) -> None:
        name, accepted = QInputDialog.getText(self, "Add column", "Name, such as dose or time:")
        place = len(self._grid.headers)
        if accepted:
            self._edit("Add column", lambda grid: grid.with_columns({"": ()}).renamed(place, name))
            self.table.setCurrentIndex(self.table.grid.index(0, place))
            self.table.setFocus()

    def _rename_column(self) -> None:
        column = self.table.currentIndex().column()
        old = self._grid.headers[column]
        name, accepted = QInputDialog.getText(self, "Rename column", "Name:", text=old)
        if accepted:
            self._edit("Rename column", lambda grid: grid.renamed(column, name))

    def _remove_columns(self) -> None:
        columns = {column for _, column in self._selection()}
        self._edit("Remove column", lambda grid: grid.without_columns(columns))

    def _split_names(self) -> None:
        self._edit("Split names", lambda grid: grid.with_columns(columns_from_names(grid.samples)))

    def _choose_keywords(self) -> None:
        assert isinstance(self._data, Cohort)
        columns = keyword_columns([self._data.sample(name) for name in self._order])
        if not columns:
            show_text(self.problem, "These files have no keywords that describe their samples.")
            return

        def add(names: list[str]) -> None:
            chosen = {name.lstrip("$"): columns[name] for name in names}
            self._edit("Add keywords", lambda grid: grid.with_columns(chosen))

        dialog = KeywordDialog(self, columns)
        dialog.chosen.connect(add)
        dialog.open()

    def _sort(self, column: int, order: Qt.SortOrder) -> None:
        if column >= 0 and self._order:
            cells = [self._cell(row, column).text for row in range(len(self._order))]
            self._order = self._grid.samples_by(cells, order == Qt.SortOrder.DescendingOrder)
            self._show()

    def _pick(self, row: int) -> None:
        if row < len(self._grid.samples):
            self.session.display(sample=self._grid.samples[row])
