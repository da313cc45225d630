"""Typing the limits of a plot's axes."""

from PySide6.QtWidgets import QDialog, QDialogButtonBox, QGridLayout, QLineEdit, QWidget

from cytarium.errors import CytariumError
from cytarium.report.figures.adjustments import Adjustments, in_units, takes_limits
from cytarium.report.figures.plot_grid import Frame
from cytarium_desktop.widgets.numbers import typed_number
from cytarium_desktop.widgets.text import plain_label, show_text

HELP = "Every plot of such an axis takes its limits. They never change who is in a gate."


def number_text(value: float) -> str:
    """Whole, or else to six digits."""
    return f"{value:.0f}" if 1e5 <= abs(value) < 1e12 else f"{value:.6g}"


class LimitsDialog(QDialog):
    """It starts from what is in sight, so that accepting it keeps a zoom."""

    def __init__(self, parent: QWidget, frame: Frame, adjustments: Adjustments) -> None:
        super().__init__(parent)
        self.setWindowTitle("Axis limits")
        self.adjustments = adjustments
        pairs = (frame.plot.x, frame.x), (frame.plot.y, frame.y)
        self._axes = [axis for axis, _ in pairs if takes_limits(axis)]
        self.ends: list[list[QLineEdit]] = []
        grid = QGridLayout(self)
        for row, (axis, ruler) in enumerate(pair for pair in pairs if takes_limits(pair[0])):
            texts = map(number_text, in_units(axis, ruler.limits))
            self.ends.append([QLineEdit(text) for text in texts])
            low, high = self.ends[-1]
            low.setAccessibleName(f"{axis.label} from")
            high.setAccessibleName(f"{axis.label} to")
            for column, part in enumerate((plain_label(axis.label), low, plain_label("to"), high)):
                grid.addWidget(part, row, column)
        self.problem = plain_label(role="error")
        self.problem.hide()
        kinds = QDialogButtonBox.StandardButton
        self.buttons = QDialogButtonBox(kinds.Ok | kinds.Cancel)
        self.buttons.accepted.connect(self._check)
        self.buttons.rejected.connect(self.reject)
        for row, whole in enumerate((plain_label(HELP, "note"), self.problem, self.buttons), 2):
            grid.addWidget(whole, row, 0, 1, 4)

    def _check(self) -> None:
        adjustments = self.adjustments
        try:
            for axis, (low, high) in zip(self._axes, self.ends, strict=True):
                if axis.viewport or low.isModified() or high.isModified():
                    ends = typed_number(low.text()), typed_number(high.text())
                    adjustments = adjustments.with_limits(axis, ends)
        except CytariumError as error:
            show_text(self.problem, str(error))
        else:
            self.adjustments = adjustments
            self.accept()
