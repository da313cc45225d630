"""Loads what a project's window needs, in turns, while the user reads the start page."""

from functools import partial
from importlib import import_module
from operator import attrgetter

from PySide6 import QtCore, QtGui, QtWidgets

from cytarium_desktop.turns import in_turn

CLASSES_AT_ONCE = 40
MODULES = ("pyqtgraph", "superqt", "cytarium_desktop.workspace", "cytarium_desktop.project_menus")


def load_ahead(owner: QtCore.QObject) -> None:
    """Not in a job, where PySide might build a class just as the window asks for it."""
    # pyqtgraph asks for every class, and would take 0.2 s over them in one piece.
    for module in (QtCore, QtGui, QtWidgets):
        names = dir(module)
        for start in range(0, len(names), CLASSES_AT_ONCE):
            in_turn(owner, partial(attrgetter(*names[start : start + CLASSES_AT_ONCE]), module))
    for name in MODULES:
        in_turn(owner, partial(import_module, name))
