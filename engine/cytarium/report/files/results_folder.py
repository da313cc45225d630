"""The folder that a command fills. It replaces its own earlier results and nothing else."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from cytarium.errors import CytariumError, FileError
from cytarium.io.discovery.listing import RESULTS_RECORD
from cytarium.io.files import is_there
from cytarium.names import unique_names
from cytarium.progress import SILENT, Progress
from cytarium.report.catalogue import outputs_for
from cytarium.report.figures.figure import Figure
from cytarium.report.files.export import export
from cytarium.report.files.html import main_values, ordered_picture, report_html
from cytarium.report.files.layout_export import export_layout, file_stem
from cytarium.report.layouts.kept import layouts_of
from cytarium.report.output import Document, Output
from cytarium.workflow.data_files import content_hash
from cytarium.workflow.graph import lineage
from cytarium.workflow.project import Project
from cytarium.workflow.runner import Runner
from cytarium.workflow.steps.layouts import FigureLayout
from cytarium.workflow.storage.project_file import reading, save_project
from cytarium.workflow.writing import check_writable, replacing, write_text

PROJECT = "analysis.cytarium"
REPORT = "report.html"


def check_free(folder: Path, project: Project, steps: Iterable[str]) -> None:
    """Refuse before a long run, if writing its results would be refused after it."""
    check_writable(folder)
    if is_there(folder) and not folder.is_dir():
        raise FileError(folder, "It is a file, not a folder.", "Choose a folder for the results.")
    stored = {name for name, step in project.steps.items() if step.stored}
    missing = stored - {step.name for step in lineage(project.kind, steps)}
    missing -= set(project.finished_steps())
    names = [PROJECT, REPORT]
    for output in outputs_for(project.kind).values():
        if output.is_main(project) and missing.isdisjoint(output.required):
            names += _file_names(output)
    names += _figure_files(project)
    written = _manifest(folder)
    for name in names:
        path = folder / name
        if is_there(path) and (path.is_dir() or written.get(name) != content_hash(path)):
            cause = "was changed after Cytarium wrote it" if name in written else "is not a result"
            raise FileError(
                path,
                f"This file {cause}, so it will not be replaced.",
                "Move it away, or choose another folder for the results.",
            )


def write_results(
    project: Project, runner: Runner, folder: Path, progress: Progress = SILENT
) -> list[Path]:
    """The project, the main tables as CSV, the main figures as PNG, and the report.

    The user's own figures come last, so that one which this data cannot give loses nothing else.
    """
    check_free(folder, project, [])
    manifest = _manifest(folder)
    paths = []

    def record(name: str) -> None:
        paths.append(folder / name)
        manifest[name] = content_hash(folder / name)
        write_text(folder / RESULTS_RECORD, json.dumps(manifest, indent=1))

    project = save_project(project, folder / PROJECT, progress.part(0, 0.1)).project
    record(PROJECT)
    for path in _superseded(folder, project, manifest):
        path.unlink()
    shown: dict[str, Any] = {}
    for output, value in main_values(project, runner, progress.part(0.1, 0.6)):
        if isinstance(value, Figure):
            # Drawn once for both the file and the report: drawing is most of a short run.
            value = ordered_picture(output, value, project)
        elif not isinstance(value, CytariumError):
            name = f"{output.name}{output.suffix if isinstance(value, Document) else '.csv'}"
            export(output, value, folder / name, progress.part(0, 0))
            record(name)
        shown[output.name] = value
    report = report_html(project, runner, progress.part(0.6, 0.95), shown)
    for name, picture in shown.items():
        if callable(picture):
            with replacing(folder / f"{name}.png") as scratch:
                scratch.write_bytes(picture().png)
            record(f"{name}.png")
    write_text(folder / REPORT, report)
    record(REPORT)
    refusals = []
    for name, layout in _figure_files(project).items():
        try:
            export_layout(layout, project, runner, folder / name, progress=progress.part(0.95, 1))
            record(name)
        except CytariumError as error:
            refusals.append(error)
            (folder / name).unlink(missing_ok=True)  # An earlier one would pass for this data's.
    if refusals:
        raise CytariumError(str(refusals[0]), f"The other results are in {folder}.")
    return paths


def left_over(folder: Path, written: Sequence[Path]) -> list[str]:
    """The results of earlier commands that still lie beside those just written."""
    paths = (folder / name for name in _manifest(folder))
    return [path.name for path in paths if path.exists() and path not in written]


def _superseded(folder: Path, project: Project, manifest: dict[str, str]) -> Iterator[Path]:
    """Our unchanged files that came from steps which this project has run anew.

    An old tree or test would otherwise pass for part of the new map.
    """
    for output in outputs_for(project.kind).values():
        if any(project.runs_of(step.name) for step in project.lineage(output.required)):
            for name in manifest.keys() & _file_names(output):
                if (folder / name).is_file() and content_hash(folder / name) == manifest[name]:
                    yield folder / name


def _figure_files(project: Project) -> dict[str, FigureLayout]:
    layouts = [layout for layout in layouts_of(project).layouts if layout.panels]
    stems = unique_names((file_stem(layout.name) for layout in layouts), "{}_{}")
    pairs = zip(stems, layouts, strict=True)
    return {stem + suffix: layout for stem, layout in pairs for suffix in (".pdf", ".xlsx")}


def _file_names(output: Output) -> list[str]:
    suffixes = (".csv", ".png") if output.suffix is None else (output.suffix,)
    return [output.name + suffix for suffix in suffixes]


def _manifest(folder: Path) -> dict[str, str]:
    path = folder / RESULTS_RECORD
    if not is_there(path):
        return {}
    with reading(path, "list of results"):
        return dict(json.loads(path.read_bytes()))
