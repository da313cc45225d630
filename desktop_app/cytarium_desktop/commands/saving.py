"""Saving the open project, and handing it over as a report, recipe, script or pack."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QWidget

from cytarium.errors import FileError
from cytarium.progress import Progress
from cytarium.report.files.export import refuse_data_file
from cytarium.report.files.project_exports import ProjectExport
from cytarium.workflow.storage.project_file import (
    SUFFIX,
    ChangedElsewhere,
    FolderGone,
    Saved,
    save_project,
)
from cytarium_desktop.session.session import Session
from cytarium_desktop.widgets import dialogs

Then = Callable[[], object] | None


def save(parent: QWidget, session: Session, then: Then = None) -> None:
    """`then` is called only once the project is safely on disk."""
    if session.saved is None:
        save_as(parent, session, then)
    else:
        _save_to(parent, session, session.saved.path, session.saved, then)


def save_as(parent: QWidget, session: Session, then: Then = None, stem: str = "") -> None:
    formats = {SUFFIX: "Cytarium project"}
    if path := dialogs.choose_destination(
        parent, "Save the project", stem or session.title, formats
    ):
        _save_to(parent, session, path, session.saved, then)


def when_safe(parent: QWidget, session: Session, then: Callable[[], object]) -> None:
    """Call `then`, which ends the session, after the user has dealt with unsaved work."""
    answer = "Discard"
    if session.modified:
        question = f"“{session.title}” has work that is not saved."
        answer = dialogs.ask(parent, question, ["Save", "Discard", "Cancel"])
    if answer == "Save":
        save(parent, session, lambda: when_safe(parent, session, then))
    elif answer == "Discard":
        then()


def export_project(
    parent: QWidget,
    session: Session,
    project_export: ProjectExport,
    stem: str = "",
    then: Callable[[Path], object] | None = None,
) -> None:
    project, formats = session.project, {project_export.suffix: project_export.title}
    if path := dialogs.choose_destination(
        parent, project_export.title, stem or session.title, formats
    ):

        def write(progress: Progress) -> None:
            refuse_data_file(project, path)
            project_export.write(project, session.runner, path, progress)

        session.work(f"Writing {path.name}", write, then and (lambda _: then(path)))


def _save_to(parent: QWidget, session: Session, path: Path, over: Saved | None, then: Then) -> None:
    project = session.project

    def write(progress: Progress) -> Saved | FileError:
        try:
            return save_project(project, path, progress, over=over)
        except (ChangedElsewhere, FolderGone) as conflict:
            return conflict

    def written(outcome: Saved | FileError) -> None:
        if isinstance(outcome, Saved):
            session.mark_saved(outcome)
            if then is not None:
                then()
            return
        answers = ["Save under another name…", "Replace it", "Cancel"]
        if isinstance(outcome, FolderGone):
            answers = ["Choose where to save…", "Cancel"]
        answer = dialogs.ask(parent, f"{path.name}: {outcome.cause}", answers)
        if answer == answers[0]:
            save_as(parent, session, then)
        elif answer == "Replace it":
            _save_to(parent, session, path, None, then)

    session.work("Saving", write, written)
