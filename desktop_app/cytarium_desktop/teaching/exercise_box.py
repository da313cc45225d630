"""A lesson's question, with the student's answer, which goes into the project as it is given."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import (
    QHBoxLayout,
    QLineEdit,
    QPlainTextEdit,
    QPushButton,
    QRadioButton,
    QVBoxLayout,
    QWidget,
)
from superqt import QFlowLayout

from cytarium.errors import CytariumError
from cytarium.report.files.lesson_pack import coursework_of, lesson_of
from cytarium.teaching.following import is_right, read
from cytarium.workflow.steps.lesson import Exercise, Reply
from cytarium_desktop.session.session import Session
from cytarium_desktop.session.view import SessionView
from cytarium_desktop.widgets.numbers import typed_number
from cytarium_desktop.widgets.text import menu_text, plain_label, show_text


class ExerciseBox(SessionView):
    follows_display = False

    def __init__(self, session: Session, id: int, exercise: Exercise) -> None:
        super().__init__(session)
        self._id, self._exercise, self._problem = id, exercise, ""
        self.verdict = plain_label(role="notice")
        self.choices: dict[str, QRadioButton] = {}
        self.text = QPlainTextEdit(tabChangesFocus=True, placeholderText="Your answer")
        self.number = QLineEdit(placeholderText="A number")
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        layout.addWidget(plain_label(exercise.prompt, "heading"))
        build: dict[str, Callable[[], QWidget]] = {
            "choice": self._choice_row,
            "text": self._text_row,
            "number": self._number_row,
        }
        layout.addWidget(build[exercise.kind]())
        layout.addWidget(self.verdict)

    @property
    def reply(self) -> Reply | None:
        return coursework_of(self.session.project).replies.get(self._id)

    def refresh(self) -> None:
        given = self.reply.text if self.reply else ""
        for choice, button in self.choices.items():
            button.setChecked(choice == given)
        if self.text.toPlainText() != given:
            self.text.blockSignals(True)
            self.text.setPlainText(given)
            self.text.blockSignals(False)
        if self.number.text() != given:
            self.number.setText(given)
        show_text(self.verdict, self._problem or self._verdict())
        role = "right" if is_right(self._exercise, self.reply) else "notice"
        if self.verdict.property("role") != role:
            self.verdict.setProperty("role", role)
            self.verdict.style().polish(self.verdict)

    def show_problem(self, error: CytariumError) -> None:
        self._problem = str(error)
        self.refresh()

    def check(self) -> None:
        """Hold the typed number against the student's own analysis."""
        reading, reply, project = self._exercise.reading, self.reply, self.session.project
        if reading is None or reply is None or not reply.text.strip():
            return
        try:
            given = Reply(
                text=reply.text, number=typed_number(reply.text.strip().removesuffix("%"))
            )
        except CytariumError as error:
            self.show_problem(error)
            return

        def take(found: float) -> None:
            if self.reply == given:
                self._give(given.changed(found=found))

        self._give(given)
        stages = lesson_of(project).stages
        self.task.start(partial(read, project, stages, reading, self.session.runner), take)

    def _verdict(self) -> str:
        reply, exercise = self.reply, self._exercise
        right = is_right(exercise, reply)
        if reply is None or right is None or (exercise.kind == "number" and reply.found is None):
            return ""
        if right:
            agreed = "That agrees with your analysis." if exercise.kind == "number" else "Yes."
            return f"{agreed} {exercise.explanation}".strip()
        return (
            "Your analysis gives another number."
            if exercise.kind == "number"
            else "No. Look again."
        )

    def _give(self, reply: Reply) -> None:
        self._problem = ""
        replies = coursework_of(self.session.project).replies | {self._id: reply}
        self.session.set(f"Answer {self._id}", "coursework", merge=True, replies=replies)

    def _choice_row(self) -> QWidget:
        row = QWidget()
        layout = QFlowLayout(row)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(10)
        for choice in self._exercise.choices:
            button = self.choices[choice] = QRadioButton(menu_text(choice))
            button.setAutoExclusive(False)  # An answer that is undone leaves none chosen.
            button.clicked.connect(lambda _=False, choice=choice: self._choose(choice))
            layout.addWidget(button)
        return row

    def _choose(self, choice: str) -> None:
        self._give(Reply(text=choice))
        self.refresh()

    def _text_row(self) -> QWidget:
        self.text.setFixedHeight(3 * self.fontMetrics().height())
        self.text.textChanged.connect(lambda: self._give(Reply(text=self.text.toPlainText())))
        return self.text

    def _number_row(self) -> QWidget:
        row, button = QWidget(), QPushButton("Check")
        self.number.setFixedWidth(120)
        self.number.textEdited.connect(lambda text: self._give(Reply(text=text)))
        self.number.returnPressed.connect(self.check)
        button.clicked.connect(self.check)
        layout = QHBoxLayout(row)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.number)
        layout.addWidget(button)
        layout.addStretch()
        return row
