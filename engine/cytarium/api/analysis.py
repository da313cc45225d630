"""A project for scripts: everything that the window does, as methods."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from cytarium.api.inputs import as_paths, project_of
from cytarium.dask_executor import connected
from cytarium.errors import CytariumError
from cytarium.io.sheet import Sheet
from cytarium.parallel import samples_on
from cytarium.progress import SILENT, Progress
from cytarium.report.catalogue import make, output_named, outputs_for
from cytarium.report.export import check_ending, export, refuse_data_file
from cytarium.report.figure import Figure
from cytarium.report.handover import HANDOVERS
from cytarium.report.numbers import numbers_of
from cytarium.report.results_folder import write_results
from cytarium.workflow.examples import example_named, example_project
from cytarium.workflow.opening import configured, with_more_files
from cytarium.workflow.project import Project
from cytarium.workflow.project_file import SUFFIX, Saved, load_project, save_project
from cytarium.workflow.recipe import read_recipe
from cytarium.workflow.runner import Runner
from cytarium.workflow.step import Kind

PathName = str | PathLike[str]


class Analysis:
    """Data with its settings and results.

    `inputs` is a file or folder, a list of them, a mapping of names to files, or data in memory:
    an AnnData, or a list or mapping of AnnData or DataFrames with one sample each. `kind` is
    "events" (cytometry) or "cells" (gene expression), where the data does not tell. With
    `scheduler`, the address of a Dask scheduler, its cluster does the work on each sample. That
    is never saved.
    """

    def __init__(
        self,
        inputs: Any,
        *,
        kind: Kind | None = None,
        scheduler: str | None = None,
        progress: Progress = SILENT,
    ):
        project, readers = (inputs, {}) if isinstance(inputs, Project) else project_of(inputs, kind)
        self.project: Project = project
        self.scheduler = scheduler
        self.progress = progress
        self._runner = Runner(readers)
        self._saved: Saved | None = None

    @classmethod
    def open(cls, path: PathName, *, progress: Progress = SILENT) -> Self:
        """Open a `.cytarium` file with its results."""
        saved = load_project(_path(path), progress)
        analysis = cls(saved.project, progress=progress)
        analysis._saved = saved
        return analysis

    @classmethod
    def example(cls, name: str, *, progress: Progress = SILENT) -> Self:
        return cls(example_project(example_named(name)), progress=progress)

    @property
    def steps(self) -> list[str]:
        return list(self.project.steps)

    @property
    def outputs(self) -> list[str]:
        return [*outputs_for(self.project.kind), *HANDOVERS]

    def add(self, inputs: Any, *, placed: bool = False) -> None:
        """Add data files; with `placed`, as new samples for the step "placement"."""
        if (paths := as_paths(inputs)) is None:
            raise CytariumError("Only files can be added.", "Pass their paths.")
        self.project = with_more_files(self.project, paths, placed=placed)

    def set(self, step: str, /, **parameters: Any) -> None:
        """Change parameters of one step."""
        self.project = self.project.changed(step, **parameters)

    def configure(self, steps: Sequence[str], options: Mapping[str, Any]) -> None:
        """Set each option, named as the command line's flags, in these steps and their inputs.

        `samples` may be a DataFrame as well as a file.
        """
        fields = dict(options)
        if isinstance(fields.get("samples"), pd.DataFrame):
            fields |= Sheet.from_frame(fields.pop("samples")).model_dump()
        project = configured(self.project, steps, fields, self._runner, self.progress)
        readable = "sample_list" in project.steps and not any(f.missing for f in project.files)
        if readable and project.settings["sheet"] != Sheet():
            # It refuses another data set's sheet, and its notes list what does not match.
            self._runner.result(project, "sample_list", self.progress)
        self.project = project

    def display(self, options: Mapping[str, Any]) -> None:
        """Set figure options for all figures from here on."""
        plain = {name: np.asarray(value).tolist() for name, value in options.items()}
        self.project = self.project.with_display(plain)

    def apply(self, recipe: PathName) -> Sequence[str]:
        """Take the settings of a recipe or project, and return the steps that it runs."""
        read = read_recipe(_path(recipe), self.progress)
        self.project = read.applied_to(self.project)
        return read.steps

    def run(self, step: str, /, **options: Any) -> Any:
        """A step's result, running only what is out of date. `options` are as for `configure`."""
        self.configure([step], options)
        self.update([step])
        return self._runner.result(self.project, step, self.progress)

    def update(self, steps: Sequence[str], progress: Progress | None = None) -> None:
        """Bring these steps up to date. If one fails, the results before it are kept."""
        progress = progress or self.progress
        self.project = self._runner.run(self.project, [], progress)
        pending = self.project.pending(steps)
        with ExitStack() as stack:
            if self.scheduler is not None and pending:
                stack.enter_context(samples_on(stack.enter_context(connected(self.scheduler))))
            for done, step in enumerate(pending):
                part = progress.part(done / len(pending), (done + 1) / len(pending))
                self.project = self._runner.run(self.project, [step.name], part)

    def notes(self) -> list[str]:
        """What the steps so far have decided or found doubtful."""
        known = (self._runner.known_notes(self.project, s) for s in self.project.steps.values())
        return list(dict.fromkeys(note for notes in (self.project.notes, *known) for note in notes))

    def table(self, name: str, /, **options: Any) -> pd.DataFrame:
        """A table, or the numbers behind a figure."""
        value = self._make(name, options)
        if not isinstance(value, Figure | pd.DataFrame):
            raise CytariumError(f"{name} is a file, not a table.", "Use `export`.")
        return numbers_of(value) if isinstance(value, Figure) else value

    def export(self, name: str, path: PathName, /, **options: Any) -> None:
        """Write one of `outputs`, in the format that the path's ending names."""
        path = _path(path)
        refuse_data_file(self.project, path)
        if handover := HANDOVERS.get(name):
            check_ending(path, handover.title, [handover.suffix])
            if name in ("script", "pack"):
                self._check_on_disk()
            handover.write(self.project, self._runner, path, self.progress)
        else:
            output = output_named(self.project.kind, name)
            export(output, self._make(name, options), path, self.progress)

    def write(self, folder: PathName, progress: Progress | None = None) -> list[Path]:
        """Write the project, the main tables and figures, and the report, as the commands do."""
        self._check_on_disk()
        self.update(self.project.with_followers(self.project.finished_steps()))
        return write_results(self.project, self._runner, _path(folder), progress or self.progress)

    def save(self, path: PathName) -> None:
        self._check_on_disk()
        check_ending(_path(path), "A project", [SUFFIX])
        self._saved = save_project(self.project, _path(path), self.progress, over=self._saved)

    def _make(self, name: str, options: Mapping[str, Any]) -> Any:
        output = output_named(self.project.kind, name)
        self.update(output.required)
        return make(output, self.project, self._runner, self.progress, options).value

    def _check_on_disk(self) -> None:
        if self._runner.readers:
            raise CytariumError(
                "Projects, scripts and packs refer to data files, and this data is in memory.",
                "Write the data to files and open those, or use `table` and `export`.",
            )


def _path(name: PathName) -> Path:
    return Path(name).expanduser()
