"""Where an instructor writes a lesson, beside the analysis that it is about."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QListWidget,
    QMenu,
    QPushButton,
    QVBoxLayout,
    QWidget,
)
from superqt import QFlowLayout

from cytarium.report.files.lesson_pack import lesson_of, worked_steps
from cytarium.teaching.built_in import built_in_lessons
from cytarium.workflow.steps.lesson import Lesson, Stage
from cytarium_desktop.session.session import Session
from cytarium_desktop.session.view import SessionView
from cytarium_desktop.teaching.stage_form import StageForm
from cytarium_desktop.widgets.text import menu_text, plain_label


class LessonEditor(SessionView):
    """A window of its own, so that the instructor can go on working in the main one."""

    follows_display = False
    hand_out_wanted, trial_wanted = Signal(), Signal()

    def __init__(self, parent: QWidget, session: Session, present_view: Callable[[], str]) -> None:
        super().__init__(session)
        self.setParent(parent, Qt.WindowType.Dialog)
        self.setWindowTitle("Write a lesson")
        self.resize(800, 560)
        self._present_view = present_view
        self.title = QLineEdit(placeholderText="The lesson's title")
        self.title.textEdited.connect(lambda text: self._set("Write the title", True, title=text))
        self.stages = QListWidget()
        self.stages.setFixedWidth(230)
        self.stages.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.stages.currentRowChanged.connect(self._show_stage)
        self.form = StageForm(session)
        self.form.edited.connect(self._replace)
        self.given: dict[str, QCheckBox] = {}
        self._given_row = QFlowLayout()
        self._given_row.setSpacing(8)
        self._given_row.addWidget(
            QLabel("Students start with the data, the sheet and what you tick.")
        )
        copy = QPushButton("Add the steps of")
        copy.setMenu(menu := QMenu(copy))
        for title, lesson in built_in_lessons().items():
            menu.addAction(menu_text(title), partial(self._copy, lesson))
        buttons = QHBoxLayout()
        for text, command in (
            ("Add a step", self._add),
            ("Remove", self._remove),
            ("Earlier", partial(self._move, -1)),
            ("Later", partial(self._move, 1)),
            ("Try it", self.trial_wanted.emit),
            ("Hand out…", self.hand_out_wanted.emit),
        ):
            if text == "Try it":
                buttons.addWidget(copy)
                buttons.addStretch()
            buttons.addWidget(button := QPushButton(text))
            button.clicked.connect(lambda _=False, command=command: command())
        button.setProperty("role", "primary")
        middle = QHBoxLayout()
        middle.addWidget(self.stages)
        middle.addWidget(self.form, 1)
        layout = QVBoxLayout(self)
        layout.addWidget(self.title)
        advice = "Do the analysis in the main window, and add a step at each page that students "
        advice += "should see. Save the project: it holds the right answers, and marks the class."
        layout.addWidget(plain_label(advice, "note"))
        layout.addLayout(middle, 1)
        layout.addLayout(self._given_row)
        layout.addLayout(buttons)

    @property
    def _lesson(self) -> Lesson:
        return lesson_of(self.session.project)

    def refresh(self) -> None:
        lesson, project, row = self._lesson, self.session.project, self.stages.currentRow()
        if self.title.text() != lesson.title:
            self.title.setText(lesson.title)
        self.stages.blockSignals(True)
        self.stages.clear()
        for number, stage in enumerate(lesson.stages, 1):
            words = stage.text or (stage.exercise.prompt if stage.exercise else "")
            self.stages.addItem(f"{number}. {' '.join(words.split())}")
        self.stages.setCurrentRow(min(max(row, 0), len(lesson.stages) - 1))
        self.stages.blockSignals(False)
        self._show_stage()
        for name in worked_steps(project):
            if name not in self.given:
                box = self.given[name] = QCheckBox(menu_text(project.steps[name].title))
                box.setToolTip("Your settings of this step, without its results")
                box.clicked.connect(self._change_given)
                self._given_row.addWidget(box)
        for name, box in self.given.items():
            box.setChecked(name in lesson.given)

    def _show_stage(self) -> None:
        stages = self._lesson.stages
        self.form.setEnabled(bool(stages))
        self.form.show_stage(stages[self.stages.currentRow()] if stages else Stage(id=0, view=""))

    def _set(self, description: str, merge: bool = False, **changes: object) -> None:
        self.session.set(description, "lesson", merge=merge, taken=False, example="", **changes)

    def _replace(self, new: Stage) -> None:
        stages = tuple(new if each.id == new.id else each for each in self._lesson.stages)
        self._set(f"Edit step {self.stages.currentRow() + 1} of the lesson", True, stages=stages)

    def _insert(self, new: Sequence[Stage]) -> None:
        stages, after = self._lesson.stages, self.stages.currentRow() + 1
        first = max((each.id for each in stages), default=0) + 1
        new = [stage.changed(id=id) for id, stage in enumerate(new, first)]
        self._set("Add to the lesson", stages=(*stages[:after], *new, *stages[after:]))
        self.stages.setCurrentRow(after)

    def _add(self) -> None:
        self._insert([Stage(id=0, view=self._present_view())])
        self.form.text.setFocus()

    def _copy(self, lesson: Lesson) -> None:
        """Its settings and numbers are of other data, so only the words come along."""
        exercises = (s.exercise and s.exercise.changed(reading=None) for s in lesson.stages)
        self._insert(
            [
                Stage(id=0, text=stage.text, view=stage.view, exercise=exercise)
                for stage, exercise in zip(lesson.stages, exercises, strict=True)
            ]
        )

    def _remove(self) -> None:
        stages, row = self._lesson.stages, self.stages.currentRow()
        if stages:
            self._set("Remove a step of the lesson", stages=stages[:row] + stages[row + 1 :])

    def _move(self, by: int) -> None:
        stages, row = list(self._lesson.stages), self.stages.currentRow()
        if row + by in range(len(stages)):
            stages.insert(row + by, stages.pop(row))
            self._set("Move a step of the lesson", stages=tuple(stages))
            self.stages.setCurrentRow(row + by)

    def _change_given(self) -> None:
        given = tuple(name for name, box in self.given.items() if box.isChecked())
        self._set("Choose what students get", given=given)
