"""The hand-written pages about the data."""

from cytarium_desktop.editor import Editor
from cytarium_desktop.editors.panel_page import PanelPage
from cytarium_desktop.editors.sheet_page import SheetPage

EDITORS = (
    Editor("Data", "Samples", ("events", "cells"), SheetPage, position=0),
    Editor("Data", "Panel", ("events",), PanelPage, position=1),
)
