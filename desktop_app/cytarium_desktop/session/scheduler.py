"""Decides which stored step runs next, and keeps what the running one has so far."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

from PySide6.QtCore import QObject, QTimer, Signal

from cytarium.decisions import Question
from cytarium.errors import CytariumError
from cytarium.workflow.data_files import DataFile
from cytarium.workflow.origin import Origin
from cytarium.workflow.populations.tree import only_names_differ
from cytarium.workflow.project import Project, Run
from cytarium.workflow.runner import Partial, Runner
from cytarium.workflow.step import Mode
from cytarium.workflow.steps.shown import labels_stand_in
from cytarium.workflow.storage.results import result_type
from cytarium_desktop.background.jobs import Task

# Long enough to tick a second marker before the first change starts a run.
MILLISECONDS_AFTER_AN_EDIT = 200


@dataclass(frozen=True)
class Attempt:
    step: str
    origin: Origin
    error: CytariumError | None = None


class Owner(Protocol):
    """What the scheduler needs of a session."""

    runner: Runner

    @property
    def project(self) -> Project: ...
    def update(self, project: Project) -> None: ...
    def learn_files(self, files: Sequence[DataFile]) -> None: ...


class Scheduler(QObject):
    changed = Signal()
    failed = Signal(object, object)  # an error, and what would try again

    def __init__(self, parent: QObject, session: Owner) -> None:
        super().__init__(parent)
        self.partial: Partial | None = None
        self.task = Task(self, wants_partial=True)
        self.task.partial.connect(self._received)
        self.task.failed.connect(self._failed)
        self._session = session
        self._queue: list[str] = []
        self._running: Attempt | None = None
        # Failed or cancelled: not started again unasked until something changes.
        self._given_up: dict[str, Attempt] = {}
        self._timer = QTimer(self, singleShot=True, interval=MILLISECONDS_AFTER_AN_EDIT)
        self._timer.timeout.connect(self._advance)

    @property
    def idle(self) -> bool:
        return self._running is None and not self._queue and not self._timer.isActive()

    def will_run(self, step: str) -> bool:
        """Whether the step is running or waiting, by itself or as another's input."""
        wanted = [*self._queue, *([self._running.step] if self._running else [])]
        project = self._session.project
        coming = [each.name for each in project.pending(project.with_followers(wanted))]
        if self.idle or step not in coming:
            return False
        # A request tries again what was given up. Nothing else gets past such a step.
        return bool(self._queue) or not any(self._stuck(s.name) for s in project.pending([step]))

    def previewed(self) -> Project | None:
        """The project as if the running step had ended, when it has sent a rough whole result."""
        project, rough = self._session.project, self.partial
        if rough and type(rough.result) is result_type(project.steps[rough.step]):
            return replace(project, runs=(*project.runs, rough))
        return None

    def error_of(self, step: str) -> CytariumError | None:
        attempt = self._given_up.get(step)
        return attempt.error if attempt and self._still_stands(attempt) else None

    def request(self, step: str) -> None:
        running = self._running
        if running and running.step == step and not self._still_stands(running):
            self._stop()
        self._queue.append(step)
        self._advance()

    def cancel(self) -> None:
        project = self._session.project
        for name in [name for name in project.steps if self.will_run(name)]:
            self._given_up[name] = Attempt(name, project.origin(name))
        self._timer.stop()
        self._queue.clear()
        self._stop()
        self.changed.emit()

    def edited(self, before: Project) -> None:
        project, running = self._session.project, self._running
        for name, step in project.steps.items():
            in_use = project.runs_of(name) or self.will_run(name) or name in self._given_up
            if (
                step.mode is Mode.LIVE
                and in_use
                and project.settings[name] != before.settings[name]
            ):
                self._queue.append(name)
        if only_names_differ(before, project):
            self._carry_names(before)
        # A run that the user asked for goes on: its result will be in the Runs dock.
        if running and not self._still_stands(running):
            automatic = project.steps[running.step].mode is Mode.AUTOMATIC
            if running.step in self._queue or (automatic and not self._has_slow_input(running)):
                self._stop()
        self._timer.start()

    def _carry_names(self, before: Project) -> None:
        """Results that list populations by name, such as the comparison, take up new names."""
        project = self._session.project
        for name, step in project.steps.items():
            if step.mode is Mode.LIVE and (before.current_run(name) or self.will_run(name)):
                pending = project.pending([name])
                if pending and all(each.mode is not Mode.REQUESTED for each in pending):
                    # One at a time, since a cluster's name enters the tree only after the cut.
                    order = [each.name for each in pending]
                    self._queue = [*(each for each in self._queue if each not in order), *order]

    def _has_slow_input(self, attempt: Attempt) -> bool:
        pending = self._session.project.pending([attempt.step])
        return any(step.mode is not Mode.AUTOMATIC for step in pending)

    def _advance(self) -> None:
        project = self._session.project
        if self._running is None:
            self._queue = [name for name in self._queue if project.pending([name])]
            name = self._queue.pop(0) if self._queue else self._next_automatic()
            if name is not None:
                for step in project.pending(project.with_followers([name])):
                    self._given_up.pop(step.name, None)
                self._running = Attempt(name, project.origin(name))
                runner = self._session.runner
                self.task.start(
                    lambda progress: runner.run(project, [name], progress),
                    self._finished,
                    project.steps[name].title,
                )
        self.changed.emit()

    def _next_automatic(self) -> str | None:
        project = self._session.project
        # Own labels follow no run, and get their marker genes all the same.
        of_labels = ["marker_genes"] * labels_stand_in(project.settings)
        for name in [*project.with_followers(project.finished_steps()), *of_labels]:
            if not self._stuck(name) and [step.name for step in project.pending([name])] == [name]:
                return name
        return None

    def _received(self, news: Run) -> None:
        # Each stored step is kept as it ends, so cancelling a later one does not lose it.
        project = self._session.project.with_files_updated(news.origin.files)
        self.partial = news if isinstance(news, Partial) else None
        self._session.update(project if self.partial else project.with_runs([news]))

    def _finished(self, project: Project) -> None:
        self._stop()
        self._session.learn_files(project.files)
        self._advance()

    def _failed(self, error: Exception) -> None:
        project = self._session.project
        mendable = error if isinstance(error, CytariumError) else None
        if self._running is not None:
            for step in project.lineage([self._running.step]):
                origin = project.origin(step.name)
                if step.stored and self._still_stands(self._running):
                    self._given_up[step.name] = Attempt(step.name, origin, mendable)
        retry = self._running and partial(self.request, self._running.step)
        self._stop()
        if mendable is None or isinstance(error, Question):
            self.failed.emit(error, retry)
        self._advance()

    def _stop(self) -> None:
        self._running = self.partial = None
        self.task.cancel()

    def _stuck(self, step: str) -> bool:
        return step in self._given_up and self._still_stands(self._given_up[step])

    def _still_stands(self, attempt: Attempt) -> bool:
        return attempt.origin.same_as(self._session.project.origin(attempt.step))
