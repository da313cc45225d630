"""An open project. Widgets show it and send it edits; they keep no analysis state themselves."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from cytarium.data.sheet.sheet import Sheet
from cytarium.decisions import Answer, Question
from cytarium.report.figures.adjustments import Adjustments
from cytarium.report.outputs.gating.counts import Counter
from cytarium.workflow.data_files import DataFile, refreshed, same_files
from cytarium.workflow.decided import answered
from cytarium.workflow.history import History
from cytarium.workflow.opening.sheets import open_question, sheets_of, taken_up, without_corrections
from cytarium.workflow.origin import Origin
from cytarium.workflow.populations.tree import with_named_clusters
from cytarium.workflow.project import Project
from cytarium.workflow.runner import Runner
from cytarium.workflow.step import Mode
from cytarium.workflow.steps.shown import labels_stand_in
from cytarium.workflow.storage.project_file import Saved
from cytarium.workflow.storage.recovery import Recovery
from cytarium_desktop.background.jobs import Task, Work, cancel_tasks, tidy_up_unseen
from cytarium_desktop.background.turns import in_turn
from cytarium_desktop.session.labels import LabelReader
from cytarium_desktop.session.scheduler import Scheduler

AUTOSAVE_MILLISECONDS = 1500


class Session(QObject):
    """`displayed` stands in for `changed` when only the figures' options differ."""

    changed = Signal()
    displayed = Signal()
    failed = Signal(object)
    task_started = Signal(object)
    noticed = Signal(str)
    saved_as = Signal(object)
    counted = Signal(object)  # the counts of the gates that are being dragged, by gate
    parent_wanted = Signal(object)  # the gates above which the next one is to be drawn
    setting_wanted = Signal(str)  # "step.field", to be brought into view
    view_wanted = Signal(str)  # an id of `report/workspaces.py`

    def __init__(
        self,
        parent: QObject,
        project: Project,
        title: str,
        saved: Saved | None = None,
        recovery: Recovery | None = None,
    ) -> None:
        """With `recovery`, the project is work recovered from there and counts as unsaved."""
        super().__init__(parent)
        self.title = title
        self.saved = saved
        self.history = History(project)
        self.runner = Runner()
        self.counter = Counter()
        self.scheduler = Scheduler(self, self)
        self.scheduler.changed.connect(self.changed)
        self.scheduler.failed.connect(self.report)
        self._asked: tuple[Question, Origin] | None = None
        self._on_answer: Callable[[], object] | None = None
        self._unchanged = None if recovery else project
        self._recovery = recovery or Recovery()
        self._checking = Task(self)
        self._autosaving = Task(self)
        self._autosaving.failed.connect(self._autosave_failed)
        self._autosave_has_failed = False
        self._autosave_timer = QTimer(self, singleShot=True, interval=AUTOSAVE_MILLISECONDS)
        self._autosave_timer.timeout.connect(self._autosave)
        self._rereading, self._asking = Task(self), Task(self)
        self._check_sheets()
        self._labels = LabelReader(self, self.runner, is_new=not saved and not recovery)
        self._labels.read.connect(self._take_labels)
        self._labels.failed.connect(self.report)
        self._labels.look_at(project)

    @property
    def project(self) -> Project:
        return self.history.project

    @property
    def modified(self) -> bool:
        then, now = self._unchanged, self.project
        if then is None or then.settings != now.settings:
            return True
        # What ran unasked on fresh data, such as its labels' marker genes, is nobody's work.
        unasked = all(now.steps[run.step].mode is Mode.AUTOMATIC for run in now.runs)
        if then.runs != now.runs and (self.saved or not unasked):
            return True
        if any(
            then.display.get(name) != now.display.get(name) for name in Adjustments.model_fields
        ):
            return True  # Placing labels is work too.
        moved = [file.path for file in then.files] != [file.path for file in now.files]
        return moved or not same_files(then.files, now.files)

    @property
    def question(self) -> Question | None:
        """What a step has asked, until something changes that may have settled it."""
        if self._asked and self._asked[1].same_as(self.project.origin(self._asked[1].step)):
            return self._asked[0]
        return None

    def report(self, error: Exception, retry: Callable[[], object] | None = None) -> None:
        """Ask a question, and `retry` once it is answered. Any other error gets a dialog."""
        if not isinstance(error, Question):
            self.failed.emit(error)
        elif retry or self.question is None:
            step = error.step or error.setting.partition(".")[0]
            self._asked, self._on_answer = (error, self.project.origin(step)), retry
            self.changed.emit()

    def answer(self, setting: str, answer: Answer) -> None:
        """Settle the open question, or change a decision."""
        project, question = self.project, self.question
        retry = self._on_answer if question and question.setting == setting else None

        def take(settled: Project) -> None:
            self._asked = None
            changed = settled.settings_changed_from(project)
            self.edit(f"Choose {answer.label}", self.project.with_settings(changed))
            if retry is not None:
                retry()

        self.work(
            answer.label,
            lambda progress: answered(project, setting, answer, self.runner, progress),
            take,
            lambda: self.answer(setting, answer),  # An import may have a question of its own.
        )

    def edit(self, description: str, project: Project, *, merge: bool = False) -> None:
        """One step of undo. `merge` joins it to the last edit of that description, for drags."""
        self._apply(lambda: self.history.edit(description, project, merge=merge))

    def set(self, description: str, step: str, /, merge: bool = False, **changes: Any) -> None:
        """Change some of a step's parameters. Raises `ParameterError` if one is out of bounds."""
        project = self.project.changed(step, **changes)
        if project.settings != self.project.settings:
            self.edit(description, project, merge=merge)

    def display(self, **options: Any) -> None:
        """Set figure options, such as the selected sample."""
        self.history.project = self.project.with_display(options)
        self.displayed.emit()

    def update(self, project: Project) -> None:
        """A change that is not the user's edit, and so cannot be undone."""
        self.history.project = project
        self._announce()

    def undo(self) -> None:
        self._apply(self.history.undo)

    def redo(self) -> None:
        self._apply(self.history.redo)

    def run(self, step: str) -> None:
        if step == "factors" and labels_stand_in(self.project.settings):
            # Or the run would seem to have done nothing. The labels stay in the tree.
            self.set("Show clusters", "populations", cell_types=None)
        self.scheduler.request(step)

    def work(
        self,
        title: str,
        work: Work,
        done: Callable[[Any], object] | None = None,
        retry: Callable[[], object] | None = None,
    ) -> None:
        """Run `work(progress)` as a job with a progress bar and Cancel; errors are `report`ed."""
        task = Task(self)
        task.failed.connect(lambda error: self.report(error, retry))
        task.start(work, done, title)
        task.busy_changed.connect(task.deleteLater)
        self.task_started.emit(task)

    def check_files(self) -> None:
        """Notice data files and sample sheets that another program has changed."""
        self._check_sheets()
        files = self.project.files
        if not self._checking.busy:
            self._checking.start(
                lambda progress: refreshed(files, progress, hash_new=False),
                lambda found: self.learn_files(found) if found != files else None,
            )

    def learn_files(self, files: Sequence[DataFile]) -> None:
        self.update(self.project.with_files_updated(files))

    def mark_saved(self, saved: Saved) -> None:
        self.saved, self.title, self._unchanged = saved, saved.path.stem, saved.project
        self.learn_files(saved.project.files)
        self.saved_as.emit(saved.path)

    def close(self) -> None:
        self._autosave_timer.stop()
        self.scheduler.cancel()
        # Other jobs may wind down unseen, but this one would write what is being discarded.
        self._autosaving.cancel_and_wait()
        cancel_tasks(self)
        self._recovery.withdraw()
        tidy_up_unseen(self._recovery.discard)  # Deleting large results waits for the disk.
        in_turn(self, self.runner.forget)
        in_turn(self, self.counter.forget)

    def _apply(self, change: Callable[[], None]) -> None:
        before = self.project
        change()
        self.scheduler.edited(before)
        if sheets_of(before) != sheets_of(self.project) or before.files != self.project.files:
            self._ask_about_sheets()
        self._announce()

    def _check_sheets(self) -> None:
        project = self.project

        def take(read: Project) -> None:
            if sheets_of(self.project) != sheets_of(project):
                self._check_sheets()
                return
            if read.notes != project.notes:
                self.update(replace(self.project, notes=read.notes))
            if changed := read.settings_changed_from(project):
                # So that what is undone is not taken up again at the next look.
                self.update(without_corrections(self.project, read))
                self.edit("Take up the corrected sheet", self.project.with_settings(changed))
                self.noticed.emit("The sample sheet has changed on disk, and was read again.")
            else:
                self._ask_about_sheets()

        if any(sheet != Sheet() for sheet in sheets_of(project).values()):
            self._rereading.start(lambda _: taken_up(project), take)

    def _ask_about_sheets(self) -> None:
        """Whichever page is shown: a sheet in doubt describes no sample."""
        project = self.project
        self._asking.start(
            lambda progress: open_question(project, self.runner, progress),
            lambda question: self.report(question) if question else None,
        )

    def _take_labels(self, before: Project, labelled: Project) -> None:
        """Any edit since `before` would have stopped the reading."""
        if changed := labelled.settings_changed_from(before):
            unasked = labels_stand_in(labelled.settings) and not labels_stand_in(before.settings)
            if unasked and not self.modified:
                self._unchanged = self.project.with_settings(changed)
            self.history.project = self.project.with_settings(changed)
            self.scheduler.edited(before)
            self._announce()
            if unasked:
                self.view_wanted.emit("clusters")

    def _announce(self) -> None:
        self.history.project = with_named_clusters(self.project)
        self._labels.look_at(self.project)
        if not self._autosave_timer.isActive():
            self._autosave_timer.start()
        self.changed.emit()

    def _autosave(self) -> None:
        project, saved = self.project, self.saved
        if self._autosaving.busy:
            self._autosave_timer.start()
        elif self.modified:
            self._autosaving.start(lambda progress: self._recovery.write(project, saved, progress))
        else:
            self._recovery.withdraw()

    def _autosave_failed(self, error: Exception) -> None:
        # Said once: it is tried again after every edit.
        if not self._autosave_has_failed:
            self._autosave_has_failed = True
            self.failed.emit(error)
