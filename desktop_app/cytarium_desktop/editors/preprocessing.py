"""The hand-written pages of preprocessing."""

from cytarium_desktop.editor import Editor
from cytarium_desktop.editors.compensation import CompensationEditor
from cytarium_desktop.editors.gating import GatingEditor
from cytarium_desktop.editors.scales import ScalesEditor
from cytarium_desktop.editors.time_cuts import AcquisitionEditor

EDITORS: tuple[Editor, ...] = (
    Editor("Preprocessing", "Compensation", ("events",), CompensationEditor, 0),
    Editor("Preprocessing", "Scales", ("events",), ScalesEditor, 1),
    Editor("Preprocessing", "Acquisition", ("events",), AcquisitionEditor, 2),
    Editor("Preprocessing", "Gates", ("events",), GatingEditor, 3),
)
