"""Plays a lesson: its text in a strip above the pages, and a ring around the control to use."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QPoint, QRect, Qt, QTimer, Signal
from PySide6.QtWidgets import (
    QAbstractButton,
    QFrame,
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from cytarium.errors import CytariumError
from cytarium.report.files.lesson_pack import coursework_of, lesson_of
from cytarium.teaching.following import caught_up
from cytarium.workflow.project import Project
from cytarium.workflow.steps.lesson import Stage
from cytarium_desktop.background.jobs import work_under_way
from cytarium_desktop.forms.form import Form
from cytarium_desktop.session.session import Session
from cytarium_desktop.session.view import SessionView
from cytarium_desktop.shell.workspace import WorkspaceStack
from cytarium_desktop.teaching.exercise_box import ExerciseBox
from cytarium_desktop.views.pane import Pane
from cytarium_desktop.widgets.text import plain_label, show_text

# The control may appear, move or be rebuilt at any time, so the ring keeps looking for it.
MILLISECONDS_BETWEEN_LOOKS = 150
GOING_ON = "Change that, or press Next again: the lesson then adds what it needs."


class LessonBar(SessionView):
    """`ended` says whether the lesson was gone through to its end."""

    ended = Signal(bool)
    follows_display = False

    def __init__(self, session: Session, frame: QWidget, workspace: WorkspaceStack) -> None:
        super().__init__(session)
        self.setObjectName("lesson")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self._frame, self._workspace = frame, workspace
        self._lesson = lesson_of(session.project)
        self._index = 0
        self._was_in_sight = False
        self._remarked: list[str] = []
        self.exercise: ExerciseBox | None = None
        self.heading, self.text = plain_label(role="heading"), plain_label()
        self.remark = plain_label(role="notice")
        self.name = QLineEdit(placeholderText="Your name")
        self.name.setFixedWidth(170)
        self.name.textEdited.connect(
            lambda name: session.set("Type your name", "coursework", merge=True, student=name)
        )
        self.show_button, self.back_button = QPushButton("Show me"), QPushButton("Back")
        self.next_button, self.end_button = QPushButton("Next"), QPushButton("Hide")
        self.return_button = QPushButton("Return to the lesson's page")
        self.return_button.clicked.connect(self._show_place)
        self.next_button.setProperty("role", "primary")
        self.end_button.setToolTip("Help ▸ Go on with the lesson brings it back")
        self.show_button.clicked.connect(partial(self._catch_up, False))
        self.back_button.clicked.connect(lambda: self.return_to(self._index - 1))
        self.next_button.clicked.connect(partial(self._catch_up, True))
        self.end_button.clicked.connect(lambda: self.ended.emit(False))
        top = QHBoxLayout()
        top.addWidget(self.heading, 1)
        for each in (
            self.return_button,
            self.name,
            self.show_button,
            self.back_button,
            self.next_button,
            self.end_button,
        ):
            top.addWidget(each)
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(9, 4, 9, 6)
        self._layout.setSpacing(2)
        self._layout.addLayout(top)
        self._layout.addWidget(self.text)
        self._layout.addWidget(self.remark)
        self.name.setVisible(bool(self._lesson.exercises))
        self.ring = QFrame(frame)
        self.ring.setObjectName("ring")
        self.ring.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self._timer = QTimer(self, interval=MILLISECONDS_BETWEEN_LOOKS)
        self._timer.timeout.connect(self._look)
        self._timer.start()
        replies = coursework_of(session.project).replies
        answered = [at for at, stage in enumerate(self._lesson.stages) if stage.id in replies]
        self._go_to(max(answered, default=0))

    @property
    def stage(self) -> Stage:
        return self._lesson.stages[self._index]

    def refresh(self) -> None:
        if self.name.text() != (student := coursework_of(self.session.project).student):
            self.name.setText(student)

    def show_problem(self, error: CytariumError) -> None:
        show_text(self.remark, str(error))

    def end(self) -> None:
        self._timer.stop()
        self.task.cancel()
        for widget in (self, self.ring):
            widget.hide()
            widget.deleteLater()

    def target(self) -> QWidget | None:
        workspace = self._workspace
        found: list[QWidget | None] = []
        match self.stage.points_at.split():
            case ["run", step] if workspace.has_panel(step):
                found = [workspace.panel(step).run_button]
            case ["field", step, name] if workspace.has_panel(step):
                panel = workspace.panel(step)
                found = [form.rows.get(name) for form in (panel.form, panel.more)]
            case ["pane", name]:
                found = [pane for pane in workspace.findChildren(Pane) if pane.output.name == name]
            case ["option", name]:
                found = [form.rows.get(name) for form in workspace.findChildren(Form)]
            case ["button", *words]:
                buttons = self._frame.findChildren(QAbstractButton)
                found = [each for each in buttons if each.text().startswith(" ".join(words))]
        return next((each for each in found if each is not None and each.isVisible()), None)

    def _go_to(self, index: int) -> None:
        self._index, count, self._remarked = index, len(self._lesson.stages), []
        stage = self.stage
        self.heading.setText(f"{self._lesson.title} ({index + 1} of {count})")
        show_text(self.text, stage.text)
        show_text(self.remark, "")
        self.show_button.setVisible(bool(stage.set or stage.display or stage.run or stage.press))
        self.back_button.setEnabled(index > 0)
        self.next_button.setText("Next" if index + 1 < count else "Finish")
        if self.exercise is not None:
            self.exercise.hide()
            self.exercise.deleteLater()
        self.exercise = None
        if stage.exercise:
            self.exercise = ExerciseBox(self.session, stage.id, stage.exercise)
            self._layout.insertWidget(2, self.exercise)
        self._show_place()

    def return_to(self, index: int) -> None:
        """What the later stages have set would make this one's text untrue, so it is put back."""
        session, stages = self.session, self._lesson.stages[: index + 1]
        later = (each for stage in self._lesson.stages[index + 1 :] for each in stage.set.items())
        steps = {step for step, values in later if "gates" not in values}
        before = session.project

        def take(outcome: tuple[Project, list[str]]) -> None:
            changed = outcome[0].settings_changed_from(before)
            if own := {step: changed[step] for step in steps if step in changed}:
                session.edit("Go back in the lesson", session.project.with_settings(own))
                self._run_outdated(stages)

        self.task.cancel()
        self.next_button.setEnabled(True)
        self._go_to(index)
        if steps:
            self.task.start(partial(caught_up, before, stages, session.runner), take)

    def _run_outdated(self, stages: Sequence[Stage]) -> None:
        """An earlier stage's result may have been undone since, or outdated by a setting."""
        for step in dict.fromkeys(step for stage in stages for step in stage.run):
            if self.session.project.pending([step]):
                self.session.run(step)

    @property
    def _is_elsewhere(self) -> bool:
        view, workspace = self.stage.view, self._workspace
        exists = any(view in tabs.views for tabs in workspace.tabs.values())
        return exists and workspace.current_view != view

    def _show_place(self) -> None:
        workspace = self._workspace
        self.return_button.hide()
        if self._is_elsewhere:
            workspace.view(self.stage.view)
        self._was_in_sight = False
        self._reveal()

    def _reveal(self) -> None:
        workspace = self._workspace
        match self.stage.points_at.split():
            case ["run" | "field", step, *field] if workspace.has_panel(step):
                workspace.reveal(step, *field)

    def _catch_up(self, go_on: bool, *_: object) -> None:
        """Later stages build on this one, so what the student has not done is done for them."""
        session, before, stages = self.session, self.session.project, self._lesson.stages
        stage = self.stage
        if go_on and self.exercise is not None:
            self.exercise.check()

        def take(outcome: tuple[Project, list[str]]) -> None:
            project, remarks = outcome
            if stage is not self.stage:
                return
            if go_on and remarks and remarks != self._remarked:
                self._remarked = remarks
                show_text(self.remark, " ".join([*remarks, GOING_ON]))
                return
            show_text(self.remark, "")
            if changed := project.settings_changed_from(before):
                session.edit("Follow the lesson", session.project.with_settings(changed))
            session.display(**{name: project.display[name] for name in stage.display})
            self._do(stage)
            self.next_button.setEnabled(not go_on)

        self.task.start(partial(caught_up, before, stages[: self._index + 1], session.runner), take)

    def _do(self, stage: Stage) -> None:
        project = self.session.project
        self._run_outdated(self._lesson.stages[: self._index])
        for step in stage.run:
            self.session.run(step)
        if stage.press and project.settings[stage.press] == project.steps[stage.press].parameters():
            self._show_place()
            if isinstance(button := self.target(), QAbstractButton):
                button.click()

    def _look(self) -> None:
        """Move the ring; and after Next, go on once this stage's work is done."""
        self._move_ring()
        self.return_button.setVisible(self._is_elsewhere)
        if self.next_button.isEnabled() or work_under_way() or not self.session.scheduler.idle:
            return
        self.next_button.setEnabled(True)
        if self._index + 1 < len(self._lesson.stages):
            self._go_to(self._index + 1)
        else:
            self.ended.emit(True)

    def _move_ring(self) -> None:
        target = self.target()
        in_sight = target is not None and not target.visibleRegion().isEmpty()
        # A dock that is still filling can push the control out of sight again.
        if target is not None and not in_sight and not self._was_in_sight:
            self._reveal()
        self._was_in_sight |= in_sight and not work_under_way()
        seen = in_sight and target is not None and target.window() is self._frame
        self.ring.setVisible(seen)
        if target is not None and seen:
            area = QRect(target.mapTo(self._frame, QPoint()), target.size())
            self.ring.setGeometry(area.adjusted(-3, -3, 3, 3))
            self.ring.raise_()
