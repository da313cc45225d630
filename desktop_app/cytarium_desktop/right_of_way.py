"""Lets jobs stand aside while the window's thread builds or paints something.

That thread gives up the GIL at every call into Qt. Beside busy jobs it spends longer winning it
back than working.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

# A piece of the window's work may open a dialog, and must not hold the jobs up until that closes.
LONGEST_SECONDS = 0.1


class RightOfWay:
    def __init__(self) -> None:
        self._released = threading.Event()
        self._until = 0.0

    @contextmanager
    def taken(self) -> Iterator[None]:
        self._until = time.monotonic() + LONGEST_SECONDS
        self._released.clear()
        try:
            yield
        finally:
            self._released.set()

    def give_way(self) -> None:
        """For a job to call whenever it could pause."""
        self._released.wait(max(self._until - time.monotonic(), 0))


right_of_way = RightOfWay()
