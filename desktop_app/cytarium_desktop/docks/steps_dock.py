"""The content of the Data, Preprocessing, Clustering or DEEF dock: its steps, one under another."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QScrollArea, QVBoxLayout, QWidget

from cytarium.workflow.step import Step
from cytarium_desktop.docks.fold import Fold
from cytarium_desktop.docks.step_panel import StepPanel
from cytarium_desktop.session import Session
from cytarium_desktop.text import plain_label, tooltip

STEPS_UNFOLDED = {"Data": 3, "Preprocessing": 4, "Clustering": 2, "DEEF": 1}
WHAT_NEXT = {
    "Data": "Next, on the toolbar: Preprocessing cleans the data, Clustering finds cell types, "
    "and DEEF compares whole samples.",
    "Preprocessing": "Next, on the toolbar: Clustering finds cell types, and DEEF compares whole "
    "samples.",
}


class StepsDock(QScrollArea):
    def __init__(self, session: Session, steps: list[Step]) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.folds: dict[str, Fold] = {}
        self.panels = {step.name: StepPanel(session, step) for step in steps}
        content = QWidget()
        layout = QVBoxLayout(content)
        layout.setContentsMargins(4, 4, 6, 4)
        layout.setSpacing(2)
        for index, step in enumerate(steps):
            unfolded = index < STEPS_UNFOLDED[step.dock]
            fold = Fold(step.title, self.panels[step.name], unfolded=unfolded, role="section")
            fold.button.setToolTip(tooltip(step.summary))
            self.folds[step.name] = fold
            layout.addWidget(fold)
        layout.addStretch()
        layout.addWidget(plain_label(WHAT_NEXT.get(steps[0].dock, ""), "note"))
        self.setWidget(content)
