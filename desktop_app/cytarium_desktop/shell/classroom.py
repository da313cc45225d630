"""An open project's lesson: playing it, writing it, handing it out and collecting it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QBoxLayout, QInputDialog, QMenu, QWidget

from cytarium.errors import CytariumError
from cytarium.report.files.lesson_pack import coursework_of, for_students, lesson_of
from cytarium.report.files.project_exports import PROJECT_EXPORTS
from cytarium.wording import listed
from cytarium.workflow.project import Project
from cytarium.workflow.steps.lesson import Reply
from cytarium_desktop.commands import saving
from cytarium_desktop.session.session import Session
from cytarium_desktop.shell.lesson_bar import LessonBar
from cytarium_desktop.shell.notice_bar import NoticeBar
from cytarium_desktop.shell.workspace import WorkspaceStack
from cytarium_desktop.teaching.lesson_editor import LessonEditor


class Classroom(QObject):
    """The lesson's bar goes at the top of `layout`. `open_project` replaces the open project."""

    def __init__(
        self,
        window: QWidget,
        layout: QBoxLayout,
        menu: QMenu,
        notices: NoticeBar,
        workspace: WorkspaceStack,
        session: Session,
        open_project: Callable[[Project, str], None],
    ) -> None:
        super().__init__(session)
        self._window, self._layout, self._notices = window, layout, notices
        self._workspace, self._session, self._open_project = workspace, session, open_project
        self.bar: LessonBar | None = None
        self.editor: LessonEditor | None = None
        self._go_on = QAction("Go on with the lesson", self)
        self._go_on.triggered.connect(lambda: self.play())
        self._write = QAction("Write a lesson on these data…", self)
        self._write.triggered.connect(self.write)
        first = next(each for each in menu.actions() if each.isSeparator())
        menu.insertActions(first, [self._go_on, self._write])
        self._go_on.setVisible(False)
        if (lesson := lesson_of(session.project)).taken and lesson.stages:
            self.play()

    def play(self, at: int | None = None) -> None:
        if self.bar is not None:
            self.bar.end()
        self.bar = LessonBar(self._session, self._window, self._workspace)
        self.bar.ended.connect(self._ended)
        self._layout.insertWidget(0, self.bar)
        self._go_on.setVisible(False)
        if at is not None:
            self.bar.return_to(at)

    def write(self) -> None:
        work = coursework_of(self._session.project)
        if work.student or work.replies:
            cause = "This project holds a student's answers, so its lesson cannot be changed."
            self._session.failed.emit(CytariumError(cause, "Open the lesson or the data afresh."))
            return
        if self.bar is not None:
            self._ended(False)
        self._go_on.setVisible(False)
        if self.editor is None:
            self.editor = LessonEditor(
                self._window, self._session, lambda: self._workspace.current_view
            )
            self.editor.trial_wanted.connect(partial(self._with_students_copy, self._try))
            self.editor.hand_out_wanted.connect(partial(self._with_students_copy, self._hand_out))
        self.editor.show()
        self.editor.raise_()

    def take_down(self) -> None:
        if self.bar is not None:
            self.bar.end()
        if self.editor is not None:
            self.editor.hide()
            self.editor.deleteLater()
        self.bar = self.editor = None
        for action in (self._go_on, self._write):
            action.setVisible(False)

    def _ended(self, finished: bool) -> None:
        if self.bar is not None:
            self.bar.end()
        self.bar = None
        self._go_on.setVisible(True)
        lesson, work = lesson_of(self._session.project), coursework_of(self._session.project)
        if finished and lesson.exercises:
            blank = [
                at
                for at, stage in enumerate(lesson.stages)
                if stage.exercise and not work.replies.get(stage.id, Reply()).text.strip()
            ]
            steps = f"step{'s' * (len(blank) > 1)} {listed(str(at + 1) for at in blank)}"
            text = (
                f"You have no answer in {steps}." if blank else "You have answered every question."
            )
            offers: dict[str, Callable[[], object]] = {
                "Go back": partial(self.play, next(iter(blank), None)),
                "Save to hand in…": self._hand_in,
            }
            self._notices.tell(f"{text} The saved project is what you hand in.", offers)

    def _hand_in(self) -> None:
        name = coursework_of(self._session.project).student.strip()
        if not name:
            name = QInputDialog.getText(self._window, "Hand in", "Your name:")[0].strip()
            self._session.set("Type your name", "coursework", student=name)
        saving.save_as(self._window, self._session, stem=name)

    def _with_students_copy(self, then: Callable[[Project], None]) -> None:
        try:
            copy = for_students(self._session.project)
        except CytariumError as error:
            self._session.failed.emit(error)
        else:
            then(copy)

    def _try(self, copy: Project) -> None:
        self._open_project(copy, f"{lesson_of(copy).title} (as a student)")

    def _hand_out(self, copy: Project) -> None:
        export = PROJECT_EXPORTS["lesson"]
        saving.export_project(
            self._window, self._session, export, lesson_of(copy).title, self._handed_out
        )

    def _handed_out(self, path: Path) -> None:
        text, offers = f"{path.name} is ready for your students.", {}
        if self._session.modified:
            text += " Save your project too: only it holds the right answers."
            offers["Save"] = partial(saving.save, self._window, self._session)
        self._notices.tell(text, offers)
