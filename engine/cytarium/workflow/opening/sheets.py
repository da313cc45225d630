"""A project's sample sheets: taken from files, and kept up to date with them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any, cast

from cytarium.data.sheet.corrections import corrected, settled
from cytarium.data.sheet.editing import SheetGrid
from cytarium.data.sheet.sheet import Sheet
from cytarium.data.sheet.sheet_file import NO_SHEET, SheetFile
from cytarium.decisions import Question
from cytarium.errors import CytariumError, FileError, ParameterError
from cytarium.io.discovery.discover import likely_sample_names
from cytarium.io.discovery.sheets import FoundSheets
from cytarium.io.files import InputFile, is_there
from cytarium.io.sample_sheet import digest_of, read_sheet
from cytarium.progress import SILENT, Progress
from cytarium.workflow.data_files import DataFile
from cytarium.workflow.project import Project
from cytarium.workflow.runner import Runner
from cytarium.workflow.step import PLACED_SHEET

SHEET_OPTIONS = {
    "worksheet": "The worksheet that is the sample sheet, where several could be.",
    "sheet_from": "Where the sheet's file and the project disagree: file or project wins, or both "
    "are kept wherever they can be.",
}
"""Answers that act once, and so are options without being settings."""

_ABSENT = "was not found, so the project's copy of that sheet is used."


def sheets_of(project: Project) -> dict[str, Sheet]:
    steps = (step for step in ("sheet", PLACED_SHEET) if step in project.settings)
    return {step: cast(Sheet, project.settings[step]) for step in steps}


def with_found_sheets(project: Project, found: FoundSheets) -> Project:
    if any(sheet.sheet_files[0].samples for sheet in found.taken):
        return with_more_sheets(project, found.taken, project.files)
    sheet = found.taken[0] if found.taken else Sheet()
    sheet = sheet.changed(other_sheets=found.others, sheets_differ=found.difference)
    return project.with_settings({"sheet": sheet})


def with_more_sheets(
    project: Project, sheets: Sequence[Sheet], files: Sequence[DataFile]
) -> Project:
    """Fill in the rows of `files`. Of several sheets, each speaks only for its own folder."""
    step = PLACED_SHEET if any(file.placed for file in files) else "sheet"
    whole = SheetGrid.of(sheets_of(project)[step], _samples(project, step))
    for sheet in sheets:
        file = sheet.sheet_files[0]
        own = [
            f for f in files if not file.samples or f.path.is_relative_to(Path(file.path).parent)
        ]
        names = _names(project, own)
        whole = whole.filled_from(SheetGrid.of(sheet, names))
        if not any(each.path == file.path and not each.samples for each in whole.files):
            # Its name is known only below the folder that was opened first.
            found = len(files) == len(project.files)
            file = file.changed(samples=tuple(names), found=found)
            whole = replace(whole, files=(*whole.files, file))
    return project.with_settings({step: whole.sheet()})


def with_sheet_options(project: Project, options: Mapping[str, Any]) -> Project:
    """Applies `samples` and those in `SHEET_OPTIONS`."""
    worksheet, winner = options.get("worksheet"), options.get("sheet_from")
    if (given := options.get("samples")) is not None:
        project = project.with_settings({"sheet": _chosen(project, given, worksheet)})
    elif worksheet is not None:
        project = _with_worksheet(project, worksheet)
    if winner not in (None, "file", "project", "both"):
        raise ParameterError(
            "sheet_from", f"There is no {winner!r}.", "Give file, project or both."
        )
    if winner in ("file", "both"):
        project = taken_up(project, allowed=True)
    for step, sheet in sheets_of(project).items() if winner in ("file", "project") else ():
        answered = settled(sheet, _samples(project, step), by_files=winner == "file")
        project = project.with_settings({step: answered})
    return project


def among_data(project: Project, name: str) -> Path | None:
    """The file of that name, as discovery names the files of an opened folder."""
    for file in project.files:
        folders = list(file.path.parents)[: len(PurePosixPath(file.name).parts)]
        for folder in reversed(folders):
            if is_there(folder / name):
                return folder / name
    return None


def taken_up(project: Project, *, allowed: bool = False) -> Project:
    """With the corrections that its sheets have had on disk. What was typed here is kept.

    A file that a project from elsewhere names is read only where that is `allowed`.
    """
    notes = [note for note in project.notes if not note.endswith(_ABSENT)]
    for step, sheet in sheets_of(project).items():
        for place, file in enumerate(sheet.sheet_files):
            if (path := _place_of(project, file)) is None:
                notes += [f"{file.name} {_ABSENT}"] if file.path else []
                continue
            if (digest := _digest(path)) == file.sha256:
                sheet = sheet if file.own else _with_file(sheet, place, problem="")
            elif file.own or allowed:
                sheet = _with_file(sheet, place, own=True)
                sheet = _reread(sheet, place, path, digest, _samples(project, step))
            else:
                sheet = _with_file(sheet, place, problem="That was on another computer or account.")
            if sheet != project.settings[step]:
                project = project.with_settings({step: sheet})
    return project if tuple(notes) == project.notes else replace(project, notes=tuple(notes))


def without_corrections(before: Project, after: Project) -> Project:
    """`before`, as if the corrections in `after` had been taken up and then typed back."""
    sheets = {}
    for step, sheet in sheets_of(after).items():
        files = tuple(file.overruled() for file in sheet.sheet_files)
        sheets[step] = before.settings[step].changed(sheet_files=files)
    return before.with_settings(sheets)


def check_sheets(project: Project, runner: Runner, progress: Progress = SILENT) -> None:
    """Raises what must be answered before the sheets are used, and refuses another data set's."""
    for step in sheets_of(project):
        runner.result(project, step, progress)
    readable = "sample_list" in project.steps and not any(file.missing for file in project.files)
    if readable and sheets_of(project)["sheet"].sheet_rows:
        runner.result(project, "sample_list", progress)


def open_question(project: Project, runner: Runner, progress: Progress = SILENT) -> Question | None:
    """The data is read only if no result knows the samples' names."""
    runs = (project.current_run(step) for step in project.finished_steps())
    samples = next((run.origin.samples for run in runs if run and run.origin.samples), ())
    sheets = sheets_of(project)
    if samples and not any(s.question or s.match(samples).question for s in sheets.values()):
        return None
    try:
        check_sheets(project, runner, progress)
    except CytariumError as error:
        return error if isinstance(error, Question) else None
    return None


def _chosen(project: Project, given: str | Path, worksheet: str | None) -> Sheet:
    path = Path(given).expanduser()
    if given == NO_SHEET.value and not is_there(path):
        return Sheet()
    path = path if is_there(path) else among_data(project, str(given)) or path
    sheet = read_sheet(path, _samples(project, "sheet"), worksheet)
    before = sheets_of(project)["sheet"]
    names = [*(file.name for file in before.sheet_files if file.found), *before.other_sheets]
    places = {name: among_data(project, name) for name in names}
    for name in (name for name, place in places.items() if place and place.samefile(path)):
        file = sheet.sheet_files[0].changed(name=name, found=True)
        return sheet.changed(sheet_files=(file,), other_sheets=tuple(n for n in names if n != name))
    return sheet


def _with_worksheet(project: Project, worksheet: str) -> Project:
    offering = [
        (step, place, file)
        for step, sheet in sheets_of(project).items()
        for place, file in enumerate(sheet.sheet_files)
        if worksheet in file.worksheets
    ]
    if not offering:
        cause = f"The sample sheet has no worksheet {worksheet}."
        raise ParameterError("worksheet", cause, "Check its spelling.")
    for step, place, file in [each for each in offering if not each[2].read_from] or offering[:1]:
        sheet, samples = sheets_of(project)[step], _samples(project, step)
        path = _place_of(project, file) or Path(file.name)
        newer = _read_as(file.changed(worksheet=worksheet), path, samples)
        project = project.with_settings({step: corrected(sheet, place, newer, samples)})
    return project


def _reread(sheet: Sheet, place: int, path: Path, digest: str, samples: Sequence[str]) -> Sheet:
    file = sheet.sheet_files[place]

    def waiting(**changes: object) -> Sheet:
        return _with_file(sheet, place, sha256=digest, **changes)

    def describes(read: SheetFile) -> bool:
        whole = Sheet(sheet_columns=read.columns, sheet_rows=read.rows)
        match = whole.match(file.samples or samples)
        return bool(match.rows or match.question)

    unusable = "It could not be taken up when it last changed, so the project's copy is used."
    try:
        newer = _read_as(file, path, samples)
    except CytariumError as error:
        return waiting(problem=f"{error.cause} {error.remedy}", why=unusable)
    if newer.question:
        return waiting(problem="", worksheets=newer.worksheets, read_from=())
    if describes(file) and not describes(newer):
        return waiting(problem="It no longer names these samples. Correct it.", why=unusable)
    if (newer.columns, newer.rows) == (file.columns, file.rows):
        mended = file.question and not file.conflicts
        return (
            waiting(problem="", read_from=newer.read_from, why="It is as before.")
            if mended
            else sheet
        )
    why = "It was changed on disk, and the changes were taken up."
    return corrected(sheet, place, newer.changed(why=why), samples)


def _with_file(sheet: Sheet, place: int, **changes: object) -> Sheet:
    files = list(sheet.sheet_files)
    files[place] = files[place].changed(**changes)
    return sheet.changed(sheet_files=tuple(files))


def _read_as(file: SheetFile, path: Path, samples: Sequence[str]) -> SheetFile:
    read = read_sheet(path, file.samples or samples, file.worksheet).sheet_files[0]
    return read.changed(name=file.name, found=file.found, why=file.why, samples=file.samples)


def _digest(path: Path) -> str:
    try:
        return digest_of(path)
    except FileError:
        return ""  # Reading it tells why.


def _place_of(project: Project, file: SheetFile) -> Path | None:
    """One that was found among the data moves with the data."""
    places = [root / file.name for root in _opened_folders(project)] if file.found else []
    if (last := Path(file.path)).is_absolute():
        places.insert(0 if last in places else len(places), last)
    return next((path for path in places if is_there(path) and path.is_file()), None)


def _opened_folders(project: Project) -> Iterator[Path]:
    for file in project.files[:1]:
        if file.path.as_posix().endswith(f"/{file.name}"):
            yield file.path.parents[len(PurePosixPath(file.name).parts) - 1]


def _samples(project: Project, step: str) -> list[str]:
    return _names(project, [f for f in project.files if f.placed == (step == PLACED_SHEET)])


def _names(project: Project, files: Sequence[DataFile]) -> list[str]:
    return likely_sample_names([InputFile(file.name, file.path) for file in files], project.kind)
