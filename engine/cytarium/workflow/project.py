"""A project: data files, settings and the runs made from them. Every edit gives a new one."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from cytarium.parameters import Parameters, Tag
from cytarium.workflow.data_files import DataFile, same_files
from cytarium.workflow.graph import lineage, reads, step_named, steps_for
from cytarium.workflow.step import Kind, Mode, Step

RUNS_KEPT_PER_STEP = 20
# These follow every small edit, and come back in a moment.
RUNS_KEPT_PER_AUTOMATIC_STEP = 3


@dataclass(frozen=True)
class Origin:
    """Everything that a step's result depends on."""

    settings: Mapping[str, Parameters]
    files: tuple[DataFile, ...]

    def same_as(self, other: "Origin") -> bool:
        return self.settings == other.settings and same_files(self.files, other.files)


@dataclass(frozen=True, eq=False)
class Run:
    """A stored result. `notes` holds those of its step and of the steps before it."""

    step: str
    origin: Origin
    result: Any
    notes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    finished: str = ""
    seconds: float = 0.0
    versions: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Project:
    """A result is current when some run has the step's present origin, so none is ever marked.

    `display` holds the figures' options by name. `notes` tell which files were passed over.
    """

    kind: Kind
    settings: Mapping[str, Parameters]
    files: tuple[DataFile, ...] = ()
    runs: tuple[Run, ...] = ()
    display: Mapping[str, Any] = field(default_factory=dict)
    simulated: bool = False
    notes: tuple[str, ...] = ()

    @classmethod
    def empty(cls, kind: Kind) -> Self:
        return cls(kind, {name: step.parameters() for name, step in steps_for(kind).items()})

    @property
    def steps(self) -> Mapping[str, Step]:
        return steps_for(self.kind)

    def changed(self, step: str, /, **changes: Any) -> Self:
        step_named(self.kind, step)
        return self.with_settings({step: self.settings[step].changed(**changes)})

    def with_settings(self, settings: Mapping[str, Parameters]) -> Self:
        return replace(self, settings={**self.settings, **settings})

    def settings_changed_from(self, earlier: "Project") -> dict[str, Parameters]:
        return {name: new for name, new in self.settings.items() if new != earlier.settings[name]}

    def with_display(self, options: Mapping[str, Any]) -> Self:
        return replace(self, display={**self.display, **options})

    def with_runs(self, runs: Iterable[Run]) -> Self:
        """Add the runs not here yet. The oldest of a step go once it has too many."""
        kept = [*self.runs, *(run for run in runs if run not in self.runs)]
        for name in {run.step for run in kept}:
            of_step = [run for run in kept if run.step == name]
            automatic = self.steps[name].mode is Mode.AUTOMATIC
            for run in of_step[
                : -(RUNS_KEPT_PER_AUTOMATIC_STEP if automatic else RUNS_KEPT_PER_STEP)
            ]:
                if not run.origin.same_as(self.origin(name)):
                    kept.remove(run)
        return replace(self, runs=tuple(kept))

    def with_files_updated(self, files: Sequence[DataFile]) -> Self:
        """Take newer knowledge of this project's files: their place and content."""
        newer = {(file.name, file.placed): file for file in files}
        updated = tuple(newer.get((file.name, file.placed), file) for file in self.files)
        return replace(self, files=updated)

    def with_general_settings(self, settings: Mapping[str, Parameters]) -> Self:
        """Take settings made for other data, except those about its particular samples or cells."""
        project = self
        for name, other in settings.items():
            fields = type(other).model_fields.keys() - other.tagged(Tag.DATA_SPECIFIC)
            project = project.changed(name, **{field: getattr(other, field) for field in fields})
        return project

    def without_data(self) -> Self:
        return self.empty(self.kind).with_general_settings(self.settings)

    def origin(self, step: str) -> Origin:
        data, placed = reads(self.kind, step)
        return Origin(
            {each.name: self.settings[each.name] for each in lineage(self.kind, [step])},
            tuple(file for file in self.files if (placed if file.placed else data)),
        )

    def version_of(self, steps: Iterable[str]) -> object:
        """Compares equal for as long as these steps' results stay the same."""
        origins = [self.origin(name) for name in steps]
        files = [(f.name, f.path, f.size, f.modified) for origin in origins for f in origin.files]
        runs = [self.current_run(name) for origin in origins for name in origin.settings]
        return [origin.settings for origin in origins], files, runs

    def current_run(self, step: str) -> Run | None:
        # The window asks many times per redraw, and the answer cannot change.
        if step not in self._current_runs:
            runs = self.runs_of(step)
            origin = self.origin(step) if runs else None
            matching = (run for run in runs if origin and run.origin.same_as(origin))
            self._current_runs[step] = next(matching, None)
        return self._current_runs[step]

    @cached_property
    def _current_runs(self) -> dict[str, Run | None]:
        return {}

    def runs_of(self, step: str) -> list[Run]:
        """Newest first."""
        return [run for run in reversed(self.runs) if run.step == step]

    def pending(self, steps: Iterable[str]) -> list[Step]:
        """The stored steps that must run before these have current results."""
        stored = (step for step in lineage(self.kind, steps) if step.stored)
        return [step for step in stored if self.current_run(step.name) is None]

    def finished_steps(self) -> list[str]:
        """The steps that have a current stored result."""
        return [name for name in self.steps if self.current_run(name)]

    def with_followers(self, steps: Sequence[str]) -> list[str]:
        """These steps, and the automatic ones that follow from them and need nothing more."""
        covered = {step.name for step in lineage(self.kind, steps)}
        followers = []
        for name, step in self.steps.items():
            before = [each for each in lineage(self.kind, [name])[:-1] if each.stored]
            follows = before and all(each.name in covered for each in before)
            if step.mode is Mode.AUTOMATIC and follows and name not in covered:
                followers.append(name)
                covered.add(name)
        return [*steps, *followers]

    def returned_to(self, run: Run) -> Self:
        """The project with the settings and the choice of files that gave `run`."""
        data, placed = reads(self.kind, run.step)
        untouched = [file for file in self.files if not (placed if file.placed else data)]
        here = {(file.name, file.placed): file for file in self.files}
        # A file's entry tells what is on disk now, which returning cannot change.
        files = [here.get((file.name, file.placed), file) for file in run.origin.files]
        ordered = sorted([*files, *untouched], key=lambda file: file.placed)
        return replace(self.with_settings(run.origin.settings), files=tuple(ordered))

    def as_last_run(self, steps: Sequence[str]) -> Self | None:
        """The project as it was when these steps last had results together, if they ever had."""
        for step in reversed(self.pending(steps)):
            for run in self.runs_of(step.name):
                then = self.returned_to(run).with_files_updated(run.origin.files)
                if not then.pending(steps):
                    return then
        return None
