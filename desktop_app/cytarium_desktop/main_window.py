"""The window. It appears before the engine is loaded, so it imports the rest only on use."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu, QStackedWidget

from cytarium_desktop import dialogs
from cytarium_desktop.activity import Activity
from cytarium_desktop.jobs import Task, cancel_tasks, wait_for_cancelled
from cytarium_desktop.recent import RecentMenu
from cytarium_desktop.start_page import StartPage

if TYPE_CHECKING:
    from cytarium_desktop.opening import Opened
    from cytarium_desktop.session import Session
    from cytarium_desktop.workspace import Workspace


class MainWindow(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.session: Session | None = None
        self.workspace: Workspace | None = None
        self.setWindowTitle("Cytarium")
        self.setAcceptDrops(True)
        self.start_page = StartPage()
        self.start_page.folder_button.clicked.connect(self._choose_folder)
        self.start_page.files_button.clicked.connect(self._choose_files)
        self.start_page.example_chosen.connect(self.open_example)
        self._centre = QStackedWidget()
        self._centre.addWidget(self.start_page)
        self.setCentralWidget(self._centre)
        self.activity = Activity()
        self.statusBar().addWidget(self.activity, 1)
        self.toolbar = self.addToolBar("Toolbar")
        self.toolbar.setMovable(False)
        self.toolbar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.toolbar.toggleViewAction().setVisible(False)
        self._make_menus()
        self._show_session()

        self._opening = Task(self)
        self._opening.failed.connect(self.show_error)
        self.activity.watch(self._opening)
        self._loading = Task(self)
        self._loading.failed.connect(self.show_error)
        self._loading.start(lambda _: _engine(), self._engine_loaded)

    def open_paths(self, paths: Sequence[Path]) -> None:
        def opened(result: Opened) -> None:
            self._opened(result)
            if len(paths) == 1:
                self.recent.remember(paths[0])

        self._opening.start(
            lambda progress: _engine().open_paths(paths, progress), opened, "Opening"
        )

    def open_example(self, name: str) -> None:
        self._opening.start(lambda _: _engine().open_example(name), self._opened, "Opening")

    def show_error(self, error: BaseException) -> None:
        dialogs.show_error(self, error)

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.session is not None and self.session.modified:
            event.ignore()
            self._leave_session(self.close_soon)
            return
        self.hide()
        self._leave_session(lambda: None)
        cancel_tasks(self)
        wait_for_cancelled()
        event.accept()

    def close_soon(self) -> None:
        # Qt ignores a close that is asked for while it handles one.
        QTimer.singleShot(0, self, self.close)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow() and self.session:
            self.session.check_files()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        urls = event.mimeData().urls()
        self.open_paths([Path(url.toLocalFile()) for url in urls if url.isLocalFile()])

    def _engine_loaded(self, engine: ModuleType) -> None:
        self.start_page.show_examples(engine.EXAMPLES.values())
        for name, button in self.start_page.example_buttons.items():
            self._examples.addAction(button.text(), button.click).setObjectName(name)
        crashed = engine.Recovery.abandoned()
        for older in crashed[1:]:
            older.release()
        if not crashed:
            return
        question = (
            "Cytarium ended unexpectedly with unsaved work, "
            f"last changed on {crashed[0].written:%d %B %Y at %H:%M}."
        )
        answer = dialogs.ask(self, question, ["Recover it", "Discard it", "Ask next time"])
        if answer == "Recover it":
            self._opening.start(
                lambda progress: engine.open_recovered(crashed[0], progress),
                self._opened,
                "Recovering",
            )
        else:
            crashed[0].discard() if answer == "Discard it" else crashed[0].release()

    def _opened(self, opened: Opened) -> None:
        # Only now, so that an open that fails leaves the present project as it is.
        self._leave_session(lambda: self._enter_session(opened))

    def _enter_session(self, opened: Opened) -> None:
        from cytarium_desktop.data_commands import offer_to_locate
        from cytarium_desktop.project_menus import ProjectMenus
        from cytarium_desktop.session import Session
        from cytarium_desktop.workspace import Workspace

        session = Session(self, opened.project, opened.title, opened.saved, opened.recovery)
        self.session = session
        session.changed.connect(self._show_session)
        session.failed.connect(self.show_error)
        session.task_started.connect(self.activity.watch)
        self.activity.watch(session.scheduler.task, session.scheduler.cancel)
        ProjectMenus(self, session, self.menus, self.toolbar)
        self.workspace = workspace = Workspace(self, self.toolbar, session)
        self.menus["View"].addActions(
            [dock.toggleViewAction() for dock in workspace.docks.values()]
        )
        self.menus["View"].addAction("Reset the layout", workspace.reset_layout).setParent(
            workspace
        )
        with_results = [*opened.runs, *(run.step for run in reversed(opened.project.runs))]
        if with_results:
            workspace.show_group(opened.project.steps[with_results[0]].dock)
        self._centre.addWidget(workspace)
        self._centre.setCurrentWidget(workspace)
        self._show_session()
        for step in opened.runs:
            session.run(step)
        offer_to_locate(self, session)

    def _leave_session(self, then: Callable[[], object]) -> None:
        def leave() -> None:
            if self.session is not None and self.workspace is not None:
                self.workspace.take_down()
                for owner in (self.workspace, *self.workspace.docks.values()):
                    cancel_tasks(owner)
                self.session.close()
                self.session.deleteLater()
            self.session = self.workspace = None
            self._centre.setCurrentWidget(self.start_page)
            self._show_session()
            then()

        if self.session is None:
            leave()
        else:
            from cytarium_desktop.saving import when_safe

            when_safe(self, self.session, leave)

    def _show_session(self) -> None:
        session = self.session
        self.toolbar.setVisible(session is not None)
        self._close_action.setEnabled(session is not None)
        for name in ("Edit", "Export", "View"):
            self.menus[name].setEnabled(session is not None)
        title = "Cytarium[*]"
        if session is not None:
            unsaid = session.project.simulated and "simulated" not in session.title.lower()
            title = f"{session.title}{' (simulated)' if unsaid else ''}[*] – Cytarium"
        self.setWindowTitle(title)
        self.setWindowModified(session is not None and session.modified)

    def _make_menus(self) -> None:
        titles = {"File": "&File", "Edit": "&Edit", "Export": "E&xport", "View": "&View"}
        self.menus: dict[str, QMenu] = {n: self.menuBar().addMenu(t) for n, t in titles.items()}
        file, keys = self.menus["File"], QKeySequence.StandardKey
        file.addAction("Open a &folder…", self._choose_folder).setShortcut("Ctrl+Shift+O")
        file.addAction("&Open files or a project…", self._choose_files).setShortcuts(keys.Open)
        self.recent = RecentMenu(self, lambda path: self.open_paths([path]))
        file.addMenu(self.recent)
        self._examples = file.addMenu("Open an e&xample")
        file.addSeparator()
        file.addSeparator()
        self._close_action = file.addAction("&Close", lambda: self._leave_session(lambda: None))
        self._close_action.setShortcuts(keys.Close)
        file.addAction("&Quit", self.close).setShortcuts(keys.Quit)

    def _choose_folder(self) -> None:
        if folder := dialogs.choose_folder(self, "Open a folder of data"):
            self.open_paths([folder])

    def _choose_files(self) -> None:
        if paths := dialogs.choose_files(self, "Open data files or a project"):
            self.open_paths(paths)


def _engine() -> ModuleType:
    return import_module("cytarium_desktop.opening")
