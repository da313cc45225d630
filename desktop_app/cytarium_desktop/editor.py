"""What a hand-written page declares."""

from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtWidgets import QWidget

from cytarium.workflow.step import Dock, Kind
from cytarium_desktop.session import Session


@dataclass(frozen=True)
class Editor:
    """`position` is its place among its group's tabs. It replaces a declared page of its title."""

    group: Dock
    title: str
    kinds: tuple[Kind, ...]
    widget: Callable[[Session], QWidget]
    position: int = 0
