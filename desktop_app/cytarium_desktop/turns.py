"""What the window's thread must do itself, a piece at a time, so that input gets in between."""

from collections import deque
from collections.abc import Callable

from PySide6.QtCore import QObject, QTimer
from shiboken6 import isValid

_pieces: deque[tuple[QObject, Callable[[], object]]] = deque()


def in_turn(owner: QObject, piece: Callable[[], object]) -> None:
    """Call `piece` in a round of the event loop of its own, unless `owner` is deleted by then."""
    _pieces.append((owner, piece))
    if len(_pieces) == 1:
        QTimer.singleShot(0, _take_turn)


def waiting_turns() -> int:
    return sum(isValid(owner) for owner, _ in _pieces)


def _take_turn() -> None:
    owner, piece = _pieces.popleft()
    # First, since the piece may open a dialog and return only when that is closed.
    if _pieces:
        QTimer.singleShot(0, _take_turn)
    if isValid(owner):
        piece()
