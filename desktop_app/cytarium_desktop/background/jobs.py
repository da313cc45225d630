"""All loading and computing runs here, off the window's thread."""

import time
from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject, QThread, Signal

from cytarium.progress import Cancelled, Progress
from cytarium_desktop.background.turns import in_turn, waiting_turns

Work = Callable[[Progress], Any]

# OpenBLAS overflows the 512 KB that macOS gives a thread.
STACK_BYTES = 32 * 2**20
SECONDS_BETWEEN_REPORTS = 0.05
# A redraw younger than this is left to finish, or a long drag would never show anything.
SECONDS_OF_GRACE = 0.3

_alive: set[Job] = set()


class Job(QThread):
    reported = Signal(float, str, object)

    def __init__(self, work: Work, wants_partial: bool) -> None:
        super().__init__()
        self.setStackSize(STACK_BYTES)
        self.began = time.monotonic()
        self.cancelled = self.has_ended = False
        self.outcome: Any = None
        self.error: Exception | None = None
        self._work = work
        self._wants_partial = wants_partial
        self._last_report = 0.0

    def run(self) -> None:
        try:
            self.outcome = self._work(Progress(self._report, self._wants_partial))
        except Cancelled:
            pass
        except Exception as error:
            self.error = error
        finally:
            self.has_ended = True

    def cancel(self) -> None:
        self.cancelled = True

    def _report(self, fraction: float, message: str, partial: object) -> None:
        if self.cancelled:
            raise Cancelled
        now = time.monotonic()
        if partial is not None or now - self._last_report > SECONDS_BETWEEN_REPORTS:
            self._last_report = now
            self.reported.emit(fraction, message, partial)


class Task(QObject):
    """A handle on one job at a time. A newer job disconnects the older, which then says nothing."""

    progressed = Signal(float, str)
    partial = Signal(object)
    failed = Signal(object)
    busy_changed = Signal()

    def __init__(self, parent: QObject, *, wants_partial: bool = False) -> None:
        super().__init__(parent)
        self.title = ""
        self._wants_partial = wants_partial
        self._job: Job | None = None
        self._done: Callable[[Any], object] | None = None
        self._waiting: tuple[Work, Callable[[Any], object]] | None = None

    @property
    def busy(self) -> bool:
        return self._job is not None

    def start(
        self, work: Work, done: Callable[[Any], object] | None = None, title: str = ""
    ) -> None:
        """Run `work(progress)` in a thread, and then `done(outcome)` in the window's."""
        self._disconnect()
        _forget_ended()
        self.title, self._done = title, done
        self._job = job = Job(work, self._wants_partial)
        job.reported.connect(self._reported)
        job.finished.connect(self._finished)
        # Else nobody would take its outcome, and it would count as under way for ever.
        self.destroyed.connect(job.cancel)
        _alive.add(job)
        job.start()
        self.busy_changed.emit()

    def start_soon(self, work: Work, done: Callable[[Any], object]) -> None:
        """Like `start`, but a job that has only just begun finishes first."""
        if self._job is not None and time.monotonic() - self._job.began < SECONDS_OF_GRACE:
            self._waiting = work, done
        else:
            self.start(work, done)

    def cancel(self) -> None:
        if self.busy:
            self._disconnect()
            self.busy_changed.emit()

    def cancel_and_wait(self) -> None:
        job = self._job
        self.cancel()
        if job is not None:
            job.wait()

    def _disconnect(self) -> None:
        if self._job is not None:
            self._job.cancel()
        self._job = self._done = self._waiting = None

    def _reported(self, fraction: float, message: str, partial: object) -> None:
        if self._job is not None and self.sender() is self._job:
            self.progressed.emit(fraction, message)
            if partial is not None:
                self.partial.emit(partial)

    def _finished(self) -> None:
        # The jobs of a page's panes tend to end together, and each has a figure to show.
        # A forgotten job's late signal passes for that of a new one at the same address.
        if (job := self._job) is not None and self.sender() is job and job.has_ended:
            in_turn(self, lambda: self._deliver(job))

    def _deliver(self, job: Job) -> None:
        if job is not self._job:
            return
        done, waiting = self._done, self._waiting
        self._disconnect()
        if waiting is not None:
            self.start(*waiting)
        if job.error is not None:
            self.failed.emit(job.error)
        elif done is not None:
            done(job.outcome)
        self.busy_changed.emit()


def tidy_up_unseen(work: Callable[[], object]) -> None:
    """Run `work` like a job that was cancelled: nobody hears of it, but closing waits for it."""
    job = Job(lambda _: work(), wants_partial=False)
    job.cancelled = True
    _alive.add(job)
    job.start()


def cancel_tasks(owner: QObject) -> None:
    for task in owner.findChildren(Task):
        task.cancel()


def wait_for_cancelled() -> None:
    """Qt aborts the process if a thread is destroyed while it runs."""
    for job in _alive:
        if job.cancelled:
            job.wait()
    _forget_ended()


def running_jobs() -> int:
    return sum(not (job.cancelled and job.isFinished()) for job in _alive)


def work_under_way() -> bool:
    return running_jobs() > 0 or waiting_turns() > 0


def _forget_ended() -> None:
    _alive.difference_update([job for job in _alive if job.cancelled and job.isFinished()])
