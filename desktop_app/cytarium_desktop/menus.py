"""The menus and those of their entries that need no open project."""

from __future__ import annotations

from functools import partial
from importlib.metadata import version
from typing import TYPE_CHECKING

from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QMenu, QMessageBox

from cytarium_desktop.teaching.manual import Manual

if TYPE_CHECKING:
    from cytarium_desktop.main_window import MainWindow

TITLES = {"File": "&File", "Edit": "&Edit", "Export": "E&xport", "View": "&View", "Help": "&Help"}
NEED_A_PROJECT = ("Edit", "Export", "View")
Keys = QKeySequence.StandardKey


def make_menus(window: MainWindow) -> dict[str, QMenu]:
    """By name, with the submenu "Examples", which is filled once the engine has loaded."""
    menus = {name: window.menuBar().addMenu(title) for name, title in TITLES.items()}
    file, start = menus["File"], window.start_page
    file.addAction("Open a &folder…", start.folder_button.click).setShortcut("Ctrl+Shift+O")
    file.addAction("&Open files or a project…", start.files_button.click).setShortcuts(Keys.Open)
    file.addMenu(window.recent)
    menus["Examples"] = file.addMenu("Open an e&xample")
    file.addSeparator()
    file.addSeparator()
    file.addAction("&Close", lambda: window.close_project()).setShortcuts(Keys.Close)
    file.addAction("&Quit", window.close).setShortcut("Ctrl+Q")

    manual = menus["Help"].addAction("&Manual", lambda: Manual(window).show())
    manual.setShortcuts(Keys.HelpContents)
    for title, button in start.lesson_buttons.items():
        menus["Help"].addAction(f"Lesson: {title}", button.click)
    menus["Help"].addAction("&About Cytarium", partial(_about, window))
    return menus


def _about(window: MainWindow) -> None:
    text = (
        f"Cytarium {version('cytarium')}\n\n"
        "Free software under the BSD 3-Clause licence. It never uses the network."
    )
    QMessageBox.about(window, "About Cytarium", text)
