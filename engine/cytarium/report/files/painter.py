"""A second process that draws a command's pictures, since matplotlib holds the GIL.

This module is quick to import, so that the painter gets ready while the command still loads.
"""

import pickle
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from subprocess import DEVNULL, PIPE, Popen
from typing import TYPE_CHECKING, Any

from cytarium.programs import NO_CONSOLE, program

if TYPE_CHECKING:
    from cytarium.report.figures.figure import Figure

COMMAND = "painter-process"
DPI = 180

type Painted = tuple[bytes, float]  # a PNG, and its width in mm

_order: ContextVar[Callable[[Figure], Future[Painted]] | None] = ContextVar("order", default=None)


@contextmanager
def painting_aside() -> Iterator[None]:
    command = [*program("cytarium"), COMMAND]
    child: Any = Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, creationflags=NO_CONSOLE)

    def ask(figure: Figure) -> Any:
        pickle.dump(figure, child.stdin)
        child.stdin.flush()
        return pickle.load(child.stdout)

    with ThreadPoolExecutor(1) as queue, _order.set(lambda figure: queue.submit(ask, figure)):
        try:
            yield
        finally:
            child.kill()
            child.wait()


def ordered(figure: Figure) -> Callable[[], Painted]:
    """What to call for the picture. It draws, unless a painter has begun it and succeeds."""
    order = _order.get()
    future = order(figure) if order else None

    def collected() -> Painted:
        if future and not future.cancel() and not future.exception():
            return future.result()
        return _painted(figure)

    return collected


def serve() -> None:
    """The painter's side."""
    import numpy as np

    from cytarium.report.figures.figure import Figure, Plot, Points

    _painted(Figure([Plot([Points(np.zeros(1), np.zeros(1))])]))  # loads matplotlib and its fonts
    with suppress(EOFError):
        while True:
            pickle.dump(_painted(pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
            sys.stdout.buffer.flush()


def _painted(figure: Figure) -> Painted:
    from cytarium.report.figures.drawing import drawn, saved

    canvas = drawn(figure, dpi=DPI)
    return saved(canvas, "png"), canvas.get_figwidth() * 25.4
