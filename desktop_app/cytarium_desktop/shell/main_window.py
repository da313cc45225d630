"""The window. It appears before the engine is loaded, so it imports the rest only on use."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QStackedWidget, QVBoxLayout, QWidget

from cytarium.progress import Progress
from cytarium.workflow.preloading import preload, wait_for_preloading
from cytarium_desktop.background.jobs import Task, Work, cancel_tasks, wait_for_cancelled
from cytarium_desktop.background.turns import in_turn
from cytarium_desktop.shell.menus import NEED_A_PROJECT, make_menus
from cytarium_desktop.shell.notice_bar import NoticeBar
from cytarium_desktop.shell.recent import RecentMenu
from cytarium_desktop.shell.start_page import StartPage
from cytarium_desktop.shell.status_bar import Activity
from cytarium_desktop.widgets import dialogs

if TYPE_CHECKING:
    from cytarium_desktop.commands.opening import Opened
    from cytarium_desktop.session.session import Session
    from cytarium_desktop.shell.classroom import Classroom
    from cytarium_desktop.shell.workspace import WorkspaceStack

Then = Callable[[], object] | None
# These share modules with each other and with pyqtgraph, so two threads must not load them at once.
SHARED_LIBRARIES = ("numba", "scipy.linalg", "scipy.special")

# What a project's window needs, loaded while the user reads the start page.
PRELOADED = (
    "pyqtgraph",
    "superqt",
    f"{__package__}.workspace",
    f"{__package__}.project_menus",
    f"{__package__}.classroom",
)


class MainWindow(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.session: Session | None = None
        self.workspace: WorkspaceStack | None = None
        self.classroom: Classroom | None = None
        self.setAcceptDrops(True)
        self.start_page = StartPage()
        self.start_page.folder_button.clicked.connect(self._choose_folder)
        self.start_page.files_button.clicked.connect(self._choose_files)
        self.start_page.example_chosen.connect(self.open_example)
        self.start_page.lesson_chosen.connect(self.begin_lesson)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.start_page)
        centre = QWidget()
        centre.setMinimumSize(400, 300)  # Stated, so that nothing in it can enlarge the window.
        self.setCentralWidget(centre)
        self._centre = QVBoxLayout(centre)
        self._centre.setContentsMargins(0, 0, 0, 0)
        self.notice_bar = NoticeBar()
        self._centre.addWidget(self.notice_bar)
        self._centre.addWidget(self._pages, 1)
        self.activity = Activity()
        self.statusBar().addWidget(self.activity, 1)
        self.toolbar = self.addToolBar("Toolbar")
        self.toolbar.setObjectName("Toolbar")
        self.toolbar.setMovable(False)
        self.toolbar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.toolbar.toggleViewAction().setVisible(False)
        self.recent = RecentMenu(self, lambda path: self.open_paths([path]))
        self.menus = make_menus(
            self, self.start_page, self.recent, self.close_project, self._collect
        )
        self._show_session()

        self._opening = Task(self)
        self._opening.failed.connect(self.show_error)
        self.activity.watch(self._opening)
        self._collecting = Task(self)
        self._collecting.failed.connect(self.show_error)
        self.activity.watch(self._collecting)
        self._preloading = Task(self)
        self._loading = Task(self)
        self._loading.failed.connect(self.show_error)
        self._loading.start(lambda _: _engine(), self._engine_loaded)

    def open_paths(self, paths: Sequence[Path]) -> None:
        remember = (lambda: self.recent.remember(paths[0])) if len(paths) == 1 else None
        self._open(lambda progress: _engine().open_paths(paths, progress), remember)

    def open_example(self, name: str) -> None:
        self._open(lambda _: _engine().open_example(name))

    def begin_lesson(self, title: str) -> None:
        self._open(lambda _: _engine().open_lesson(title))

    def close_project(self, then: Then = None) -> None:
        """Asks about unsaved work first, and calls `then` only if the project does close."""

        def close() -> None:
            if self.session and self.workspace is not None and self.classroom:
                self.classroom.take_down()
                self.workspace.take_down()
                self.session.close()
                self._project_menus.deleteLater()
                self.question_bar.deleteLater()
                in_turn(self.session, self.session.deleteLater)
            self.session = self.workspace = self.classroom = None
            self.notice_bar.hide()
            self._pages.setCurrentWidget(self.start_page)
            self._show_session()
            if then is not None:
                then()

        if self.session is None:
            close()
        else:
            from cytarium_desktop.commands.saving import when_safe

            when_safe(self, self.session, close)

    def show_error(self, error: BaseException) -> None:
        dialogs.show_error(self, error)

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.session is not None and self.session.modified:
            event.ignore()
            # Qt ignores a close that is asked for while it handles one.
            self.close_project(lambda: QTimer.singleShot(0, self, self.close))
            return
        self.hide()
        self.close_project()
        cancel_tasks(self)
        wait_for_cancelled()
        event.accept()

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
        for button in self.start_page.example_buttons.values():
            self.menus["Examples"].addAction(button.text(), button.click)
        # Not in a job, where PySide might build a class just as the window asks for it.
        for name in PRELOADED:
            in_turn(self, partial(import_module, name))
        in_turn(self, self._preload)
        if recovery := engine.offer_recovery(self):
            self._open(lambda progress: engine.open_recovered(recovery, progress))

    def _preload(self) -> None:
        if not (self._opening.busy or self.session):
            self._preloading.start(preload)

    def _open(self, work: Work, then: Then = None) -> None:
        session = self.session
        saved_before = session and session.saved

        def enter(result: Opened) -> None:
            saved_since = session and session.saved is not saved_before
            if saved_since and result.saved and not result.recovery:
                # The save that came in between may have gone to the very file that was read.
                paths = [result.saved.path]
                self._open(lambda progress: _engine().open_paths(paths, progress), then)
            else:
                self._enter_session(result, then)

        def opened(result: Opened) -> None:
            # Only now, so that an open that fails leaves the present project as it is.
            self.close_project(lambda: enter(result))

        def after_preloading(progress: Progress) -> object:
            wait_for_preloading()
            return work(progress)

        self._preloading.cancel()
        self._opening.start(after_preloading, opened, "Opening")

    def _enter_session(self, opened: Opened, then: Then) -> None:
        from cytarium.report.workspaces import workspace_of
        from cytarium_desktop.commands.data import offer_to_locate
        from cytarium_desktop.session.session import Session
        from cytarium_desktop.shell.classroom import Classroom
        from cytarium_desktop.shell.project_menus import ProjectMenus
        from cytarium_desktop.shell.workspace import WorkspaceStack
        from cytarium_desktop.views.question_bar import QuestionBar

        project = opened.project
        session = Session(self, project, opened.title, opened.saved, opened.recovery)
        self.session = session
        self.question_bar = QuestionBar(session)
        self._centre.insertWidget(self._centre.count() - 1, self.question_bar)
        session.changed.connect(self._show_session)
        session.failed.connect(self.show_error)
        session.noticed.connect(self.notice_bar.tell)
        session.saved_as.connect(self.recent.remember)
        session.task_started.connect(self.activity.watch)
        self.activity.watch(session.scheduler.task, session.scheduler.cancel)
        self._project_menus = ProjectMenus(self, session, self.menus, self.toolbar)
        gated = ["populations"] * bool(getattr(project.settings.get("populations"), "gates", ()))
        worked_on = [*opened.runs, *(run.step for run in reversed(project.runs)), *gated]
        first = workspace_of(project.kind, worked_on[0]).id if worked_on else None
        self.workspace = WorkspaceStack(self, self.toolbar, self.menus["View"], session, first)
        self._pages.addWidget(self.workspace)
        self._pages.setCurrentWidget(self.workspace)
        self.classroom = Classroom(
            self,
            self._centre,
            self.menus["Help"],
            self.notice_bar,
            self.workspace,
            session,
            lambda other, title: self._open(lambda _: _engine().Opened(other, title)),
        )
        self._show_session()
        for step in opened.runs:
            session.run(step)
        if then is not None:
            then()
        offer_to_locate(self, session, opened.lost)
        if paths := opened.earlier_work:
            offers = {f"Open {path.name}": partial(self.open_paths, [path]) for path in paths}
            self.notice_bar.tell("There is earlier work on this folder.", offers)

    def _show_session(self) -> None:
        session = self.session
        self.toolbar.setVisible(session is not None)
        for name in NEED_A_PROJECT:
            self.menus[name].setEnabled(session is not None)
        title = "Cytarium[*]"
        if session is not None:
            unsaid = session.project.simulated and "simulated" not in session.title.lower()
            title = f"{session.title}{' (simulated)' if unsaid else ''}[*] – Cytarium"
        self.setWindowTitle(title)
        self.setWindowModified(session is not None and session.modified)

    def _collect(self) -> None:
        from cytarium_desktop.commands.collecting import collect_class

        collect_class(self, self.session, self._collecting, self.notice_bar.tell)

    def _choose_folder(self) -> None:
        if folder := dialogs.choose_folder(self, "Open a folder of data"):
            self.open_paths([folder])

    def _choose_files(self) -> None:
        if paths := dialogs.choose_files(self, "Open data files or a project"):
            self.open_paths(paths)


def _engine() -> ModuleType:
    for name in SHARED_LIBRARIES:
        import_module(name)
    return import_module("cytarium_desktop.commands.opening")
