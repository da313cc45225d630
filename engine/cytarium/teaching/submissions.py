"""Reads a folder of students' projects. One that is of no use is listed, and the rest go on."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from cytarium.errors import CytariumError, FileError
from cytarium.io.files import is_there
from cytarium.prepare.hierarchy import Gating
from cytarium.progress import Progress
from cytarium.report.files.lesson_pack import coursework_of, lesson_of
from cytarium.teaching.built_in import built_in_lessons, lesson_project
from cytarium.teaching.own_gates import lesson_gates
from cytarium.workflow.data_files import refreshed
from cytarium.workflow.populations.tree import tree_of
from cytarium.workflow.project import Project
from cytarium.workflow.storage.pack import is_pack, unpack
from cytarium.workflow.storage.project_file import is_project_file, load_project

Problem = tuple[str, str]
"""A file, and what is wrong with it."""


@dataclass(frozen=True)
class Class:
    """`submissions` are by file name. `key` is the instructor's project, if at hand."""

    submissions: dict[str, Project]
    key: Project
    problems: list[Problem]

    @property
    def own_gates(self) -> Gating:
        """The instructor's, which need not have been handed out."""
        return Gating() if lesson_of(self.key).taken else tree_of(self.key).gating

    @property
    def gates(self) -> Gating:
        """What the students' gates are held against."""
        shown = lesson_gates(lesson_of(self.key).stages)
        return shown if shown.gates else self.own_gates


def read_class(folder: Path, key: Project | None, scratch: Path, progress: Progress) -> Class:
    """Packs are unpacked below `scratch`."""
    if not (is_there(folder) and folder.is_dir()):
        raise FileError(folder, "It is not a folder.", "Give the folder of the students' projects.")
    paths = [path for path in sorted(folder.rglob("*")) if _could_be_handed_in(path, folder)]
    projects: dict[str, Project] = {}
    problems: list[Problem] = []
    for index, path in enumerate(paths):
        name = path.relative_to(folder).as_posix()
        progress(index / len(paths), f"Reading {name}")
        try:
            projects[name] = _load(path, scratch / str(index), progress.part(0, 0))
        except CytariumError as error:
            problems.append((name, error.cause))
    key = key or _key_among(list(projects.values()), folder)
    key = replace(key, files=refreshed(key.files, progress.part(1, 1)))
    title, submissions = lesson_of(key).title, {}
    for name, project in projects.items():
        lesson, work = lesson_of(project), coursework_of(project)
        if not lesson.stages:
            problems.append((name, "It is a project with no lesson."))
        elif lesson.title != title or project.kind != key.kind:
            problems.append((name, f"It is of another lesson, “{lesson.title}”."))
        elif lesson.taken and not (work.student or work.replies):
            problems.append((name, "It has no name and no answer."))
        elif lesson.taken:
            submissions[name] = _on_data_of(key, project)
    return Class(submissions, key, problems)


def _could_be_handed_in(path: Path, folder: Path) -> bool:
    """Below the folder itself lie unpacked data too, so there only projects and packs count."""
    hidden = any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
    likely = is_project_file(path) or path.suffix.lower() == ".zip"
    beside = path.parent == folder and path.suffix.lower() != ".xlsx"
    return not hidden and (likely or beside) and path.is_file()


def _load(path: Path, scratch: Path, progress: Progress) -> Project:
    if is_pack(path):
        path = unpack(path, scratch, progress)
    elif not is_project_file(path):
        raise FileError(path, "It is neither a Cytarium project nor a pack of one.", "")
    return load_project(path, progress).project


def _key_among(projects: list[Project], folder: Path) -> Project:
    """Of the commonest lesson: Cytarium's own copy, or the instructor's, or one that has data."""
    titles = Counter(lesson.title for lesson in map(lesson_of, projects) if lesson.stages)
    if not titles:
        remedy = "Give the folder that holds the students' saved projects."
        raise FileError(folder, "No project of a lesson could be read in it.", remedy)
    title = titles.most_common(1)[0][0]
    own = [project for project in projects if lesson_of(project).title == title]
    written = [project for project in own if not lesson_of(project).taken]
    if title in built_in_lessons() and not written and all(lesson_of(p).example for p in own):
        return lesson_project(built_in_lessons()[title])
    return min(written or own, key=lambda project: sum(file.missing for file in project.files))


def _on_data_of(key: Project, project: Project) -> Project:
    """Students hand in projects without the data, which the instructor has."""
    at_hand = {file.sha256: file for file in key.files if not file.missing}
    files = (
        replace(at_hand[file.sha256], name=file.name, placed=file.placed)
        if file.missing and file.sha256 in at_hand
        else file
        for file in project.files
    )
    return replace(project, files=tuple(files))
