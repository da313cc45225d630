"""Works the window as a user would: by clicks, with only the system's dialogs stood in for."""

from PySide6.QtCore import QPointF, Qt
from PySide6.QtWidgets import QAbstractButton, QApplication, QFileDialog, QMessageBox

from cytarium.report.workspaces import workspace_of
from cytarium_desktop.background.jobs import work_under_way
from cytarium_desktop.widgets import dialogs

PATIENCE = 240_000


def shown(kind):
    """The open windows of this class."""
    windows = QApplication.topLevelWidgets()
    return [each for each in windows if isinstance(each, kind) and each.isVisible()]


class Driver:
    def __init__(self, window, qtbot, monkeypatch):
        self.window, self.qtbot = window, qtbot
        self.paths = []  # what the next file dialogs will return
        self.answers = []  # what the next questions will get
        self.questions = []
        monkeypatch.setattr(dialogs, "ask", self._ask)
        monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: self._path())
        monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (self._path(), ""))
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (self._path(), ""))
        monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: ([self._path()], ""))

    @property
    def project(self):
        return self.window.session.project

    def settle(self):
        """Wait until nothing runs or is about to."""

        def quiet():
            QApplication.processEvents()
            session = self.window.session
            return not work_under_way() and (session is None or session.scheduler.idle)

        self.qtbot.waitUntil(quiet, timeout=PATIENCE)

    def open(self, path):
        self.paths.append(path)
        self.menu("File", "Open a folder…" if path.is_dir() else "Open files or a project…")

    def open_example(self, name):
        self.settle()
        self.click(self.window.start_page.example_buttons[name])

    def click(self, widget, settle=True):
        assert widget.isVisible() and widget.isEnabled()
        self.qtbot.mouseClick(widget, Qt.MouseButton.LeftButton)
        if settle:
            self.settle()

    def press(self, within, text, path=None):
        """Click the visible button that starts with `text`; `path` answers its file dialog."""
        self.paths += [path] if path else []
        buttons = within.findChildren(QAbstractButton)
        self.click(next(b for b in buttons if b.isVisible() and b.text().startswith(text)))

    def menu(self, title, text, path=None):
        self.choose(self.window.menus[title], text, path)

    def choose(self, menu, text, path=None):
        self.paths += [path] if path else []
        menu.aboutToShow.emit()
        action = next(a for a in menu.actions() if a.text().replace("&", "").startswith(text))
        assert action.isEnabled()
        action.trigger()
        self.settle()

    def page(self, id):
        tabs = self.window.workspace.tabs
        workspace = next(name for name in tabs if id in tabs[name].views)
        self._switch_to(workspace)
        page = tabs[workspace].view(id)
        self.settle()
        return page

    def pick_sample(self, name):
        """Click it in the samples dock."""
        dock = self.window.workspace.samples
        dock.list.scrollToItem(dock.items[name])
        at = dock.list.visualItemRect(dock.items[name]).center()
        self.qtbot.mouseClick(dock.list.viewport(), Qt.MouseButton.LeftButton, pos=at)
        self.settle()

    def step(self, name):
        """The step's panel in its dock, unfolded."""
        workspace = workspace_of(self.project.kind, name).id
        self._switch_to(workspace)
        fold = self.window.workspace.docks[workspace].widget().folds[name]
        if not fold.button.isChecked():
            self.click(fold.button)
        return fold.content

    def tick(self, form, field, *texts):
        """Click rows of a list until just those that contain one of `texts` are ticked."""
        rows, ticked = form.rows[field].control.list, self.ticks(form, field)
        wanted = [t if t in ticked else next(row for row in ticked if t in row) for t in texts]
        unwanted = [label for label in ticked if ticked[label] and label not in wanted]
        for label in [label for label in wanted if not ticked[label]] + unwanted:
            index = rows.model().index(list(ticked).index(label), 0)
            rows.scrollTo(index)
            at = rows.visualRect(index).center()
            self.qtbot.mouseClick(rows.viewport(), Qt.MouseButton.LeftButton, pos=at)

    def ticks(self, form, field):
        """By the label of each row that a list shows, whether it is ticked."""
        model, role = form.rows[field].control.list.model(), Qt.ItemDataRole.CheckStateRole
        rows = [model.index(row, 0) for row in range(model.rowCount())]
        return {row.data(): model.data(row, role) == Qt.CheckState.Checked for row in rows}

    def enter(self, form, field, text, settle=True):
        """Type into a field, or pick the entry of that text."""
        control = form.rows[field].control
        box = getattr(control, "box", None) or control.line
        if hasattr(box, "findText"):
            assert box.findText(text) >= 0
            box.setCurrentIndex(box.findText(text))
        else:
            box.selectAll()
            self.qtbot.keyClicks(box, text)
            self.qtbot.keyClick(box, Qt.Key.Key_Return)
        if settle:
            self.settle()

    def type_in(self, form, field, text):
        """Key by key, even where the field has a list. Returns what the form then objects."""
        control = form.rows[field].control
        box = getattr(control, "box", None) or control.line
        box.setFocus()
        self.qtbot.keyClick(box, Qt.Key.Key_A, Qt.KeyboardModifier.ControlModifier)
        self.qtbot.keyClick(box, Qt.Key.Key_Backspace)
        self.qtbot.keyClicks(box, text)
        self.qtbot.keyClick(QApplication.activePopupWidget() or box, Qt.Key.Key_Return)
        self.settle()
        return form.rows[field].error.text()

    def position(self, figure_view, x, y, plot=0):
        """Where a point of a plot lies in the view's viewport."""
        return figure_view.mapFromScene(figure_view.plots[plot].vb.mapViewToScene(QPointF(x, y)))

    def click_at(self, figure_view, x, y, plot=0):
        # A new plot finds its range and layout over its first few paints, as a user would see.
        for _ in range(4):
            figure_view.viewport().repaint()
            self.qtbot.wait(10)
        at = self.position(figure_view, x, y, plot)
        self.qtbot.mouseClick(figure_view.viewport(), Qt.MouseButton.LeftButton, pos=at)
        self.settle()

    def errors(self):
        """The texts of the open error dialogs, which this closes."""
        boxes = shown(QMessageBox)
        texts = [f"{box.text()}\n{box.detailedText()}".strip() for box in boxes]
        for box in boxes:
            box.accept()
        return texts

    def _switch_to(self, workspace):
        stack = self.window.workspace
        action = stack.switches.actions()[list(stack.tabs).index(workspace)]
        self.click(self.window.toolbar.widgetForAction(action))

    def _ask(self, parent, question, answers):
        self.questions.append(question)
        answer = self.answers.pop(0)
        assert answer in answers
        return answer

    def _path(self):
        return str(self.paths.pop(0))
