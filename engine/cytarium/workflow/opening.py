"""From paths and options to a project: what every interface does before a run."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from cytarium.errors import CytariumError, FileError, ParameterError
from cytarium.io.discover import DataKind, discover, likely_sample_names
from cytarium.io.input_file import InputFile
from cytarium.io.sheet import Sheet, read_sheet
from cytarium.io.sheet_editing import SheetGrid
from cytarium.prepare.channel_scales import ScaleParameters
from cytarium.progress import SILENT, Progress
from cytarium.workflow.data_files import DataFile, refreshed, same_files
from cytarium.workflow.graph import lineage
from cytarium.workflow.project import Project
from cytarium.workflow.project_file import is_project_file, load_project
from cytarium.workflow.runner import Runner
from cytarium.workflow.step import FILES, Import, Step

KIND_NAMES = {
    "events": "cytometry events",
    "cells": "gene expression",
    "theory": "theoretical distributions",
}


def new_project(paths: Sequence[Path], kind: DataKind | None = None) -> Project:
    """A project of the data in these files and folders, with the sample sheet found among them."""
    found = discover(paths, kind)
    files = tuple(DataFile.of(file) for file in found.files)
    project = replace(
        Project.empty(found.kind), files=files, simulated=found.simulated, notes=found.notes
    )
    if len(found.sheets) == 1:
        return project.with_settings({"sheet": read_sheet(found.sheets[0])})
    return _with_sheets(project, found.sheets, files) if found.sheets else project


def with_more_files(project: Project, paths: Sequence[Path], *, placed: bool = False) -> Project:
    """Names stay unique. The files' own sheet fills in the samples that have no row yet."""
    found = discover(paths)
    if found.kind != project.kind:
        raise CytariumError(
            f"These files hold {KIND_NAMES[found.kind]}, "
            f"and the project holds {KIND_NAMES[project.kind]}.",
            "Open them as a new project.",
        )
    present = {file.name: file.path for file in project.files if file.placed == placed}
    paths_present = set(present.values())
    files = [DataFile.of(file, placed) for file in found.files]
    files = [file for file in files if file.path not in paths_present]
    # One prefix for all, so that files that belong together stay in one folder.
    prefix, attempt = "", 0
    while any(prefix + file.name in present for file in files):
        attempt += 1
        prefix = files[0].path.parent.name + (f" {attempt}/" if attempt > 1 else "/")
    renamed = [replace(file, name=prefix + file.name) for file in files]
    notes = found.notes
    if found.sheets:
        use = "is not read, since the map keeps its own" if placed else "is added to the project's"
        notes = (f"The new files' sample sheet {use}.", *notes[1:])
    larger = replace(
        project,
        files=tuple(sorted([*project.files, *renamed], key=lambda file: file.placed)),
        simulated=project.simulated or found.simulated,
        notes=tuple(dict.fromkeys(project.notes + notes)),
    )
    if project.kind == "events" and not placed and project.runs_of("deef"):
        earlier = cast(ScaleParameters, project.settings["scales"]).estimated_from
        if 2 * len(earlier) < len(present):
            larger = larger.changed("scales", estimated_from=tuple(present))
    return _with_sheets(larger, found.sheets, renamed) if found.sheets and not placed else larger


def _with_sheets(project: Project, sheets: Sequence[Path], files: Sequence[DataFile]) -> Project:
    """Fill in the rows of `files`. Of several sheets, each speaks only for its own folder."""

    def grid(sheet: Sheet, files: Iterable[DataFile]) -> SheetGrid:
        data = [InputFile(file.name, file.path) for file in files if not file.placed]
        return SheetGrid.of(sheet, likely_sample_names(data, project.kind))

    whole = grid(cast(Sheet, project.settings["sheet"]), project.files)
    for path in sheets:
        own = (file for file in files if len(sheets) == 1 or file.path.is_relative_to(path.parent))
        whole = whole.filled_from(grid(read_sheet(path), own))
    return project.with_settings({"sheet": whole.sheet()})


def imported(
    project: Project,
    step: Step,
    source: Import,
    path: Path,
    runner: Runner,
    progress: Progress = SILENT,
) -> Project:
    """The project with a step's settings filled from a file, or copied from another project."""
    if is_project_file(path):
        return _with_step_of(project, step, path, progress)
    inputs = runner.inputs(project, step, progress)
    parameters = source.read(path, project.settings[step.name], *inputs, progress)
    return project.with_settings({step.name: parameters})


def _with_step_of(project: Project, step: Step, path: Path, progress: Progress) -> Project:
    """The steps before it come along: gates hold other events under another compensation."""
    other = load_project(path, progress).project
    if step.name not in other.settings:
        raise CytariumError(
            f"{path} is a project of {KIND_NAMES[other.kind]}.", "Choose another file."
        )
    if other.settings[step.name] == step.parameters():
        raise FileError(path, f"It has nothing under {step.title}.", "Choose another file.")
    steps = [each for each in lineage(project.kind, [step.name]) if FILES not in each.inputs]
    theirs = {each.name: other.settings[each.name] for each in steps}
    here = refreshed(project.origin(step.name).files, progress)
    if same_files(here, other.origin(step.name).files):
        return project.with_settings(theirs)
    project = project.with_general_settings(theirs)
    general = other.without_data().settings
    if own := [each.title for each in steps if general[each.name] != theirs[each.name]]:
        note = f"{path.name} is of other files, so what it has for single samples is left out"
        return replace(project, notes=(*project.notes, f"{note} of: {', '.join(own)}."))
    return project


def preset_name(title: str) -> str:
    return title.lower().replace(" ", "-")


def configured(
    project: Project,
    targets: Iterable[str],
    options: Mapping[str, Any],
    runner: Runner,
    progress: Progress = SILENT,
) -> Project:
    """Apply flags or keywords: each sets the field of its name in every step of the run."""
    steps = lineage(project.kind, [*project.with_followers(list(targets)), "sheet"])
    known = {"seed", "preset"}
    for step in steps:
        known |= {*step.parameters.model_fields, *(source.name for source in step.imports)}
    for name in options.keys() - known:
        raise ParameterError(
            name,
            f"The option {name!r} does not apply to this analysis of {KIND_NAMES[project.kind]}.",
            "Leave it out, or check its spelling.",
        )
    if options.get("preset") is not None:
        project = _with_preset(project, steps, options["preset"])
    imports = {source.name: (step, source) for step in steps for source in step.imports}
    given = (name for name in imports if options.get(name) is not None)
    files = {name: Path(options[name]).expanduser() for name in given}
    # Projects go first, since they bring earlier steps' settings, which other options overrule.
    for name, path in files.items():
        if is_project_file(path):
            project = imported(project, *imports[name], path, runner, progress)
    for step in steps:
        fields = (step.parameters.model_fields.keys() & options.keys()) - imports.keys()
        project = project.changed(step.name, **{name: options[name] for name in fields})
        for name, path in files.items():
            if imports[name][0] is step and not is_project_file(path):
                project = imported(project, *imports[name], path, runner, progress)
    return project


def _with_preset(project: Project, steps: Sequence[Step], name: str) -> Project:
    presets = [(step, title) for step in steps for title in step.presets]
    chosen = [(step, title) for step, title in presets if preset_name(title) == preset_name(name)]
    if not chosen:
        names = ", ".join(preset_name(title) for _, title in presets) or "none"
        raise ParameterError("preset", f"There is no preset {name!r}.", f"There are: {names}.")
    for step, title in chosen:
        project = project.changed(step.name, **step.presets[title])
    return project
