"""The one list of what was decided, each item with its reason and a way to change it."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QFrame, QScrollArea, QVBoxLayout, QWidget

from cytarium.decisions import Answer, Decision
from cytarium.workflow.decided import decisions_of
from cytarium.workflow.opening.sheets import sheets_of
from cytarium_desktop.session.session import Session
from cytarium_desktop.session.view import SessionView
from cytarium_desktop.widgets import dialogs
from cytarium_desktop.widgets.answers import answer_buttons
from cytarium_desktop.widgets.text import plain_label

SHOW_SETTING = Answer("Change…", None)


class DecisionsPage(SessionView):
    follows_display = False

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._scrolling = QScrollArea(widgetResizable=True)
        self._scrolling.setFrameShape(QFrame.Shape.NoFrame)
        QVBoxLayout(self).addWidget(self._scrolling)

    def refresh(self) -> None:
        project, runner = self.session.project, self.session.runner
        key = project.version_of(project.steps), project.decisions
        self.fetch(key, lambda progress: decisions_of(project, runner, progress), self._show)

    def _show(self, decisions: Sequence[tuple[str, Decision]]) -> None:
        content = QWidget()
        layout = QVBoxLayout(content)
        layout.setSpacing(3)
        introduction = "Cytarium decided these from your files. They also go into the report."
        layout.addWidget(plain_label(introduction if decisions else "Nothing had to be decided."))
        for place, (step, decision) in enumerate(decisions):
            layout.addSpacing(8)
            if place == 0 or step != decisions[place - 1][0]:
                layout.addWidget(plain_label(step, "heading"))
            layout.addWidget(plain_label(decision.what))
            layout.addWidget(plain_label(decision.why, "note"))
            if decision.setting:
                choose = partial(self._choose, decision.setting)
                layout.addWidget(answer_buttons(decision.alternatives or [SHOW_SETTING], choose))
        layout.addStretch()
        self._scrolling.setWidget(content)

    def _choose(self, setting: str, answer: Answer) -> None:
        if answer is SHOW_SETTING:
            self.session.setting_wanted.emit(setting)
        elif setting != "sheet.samples" or self._may_replace_sheet():
            self.session.answer(setting, answer)

    def _may_replace_sheet(self) -> bool:
        sheet = sheets_of(self.session.project)["sheet"]
        if not sheet.is_edited:
            return True
        question = (
            f"The sample sheet was edited in Cytarium, and {sheet.sheet_files[0].name} does not "
            "hold those edits. Drop them?"
        )
        return dialogs.ask(self, question, ["Drop the edits", "Cancel"]) != "Cancel"
