"""Undo and redo for every edit: the stacks hold whole projects, which share their parts."""

from dataclasses import dataclass, replace

from cytarium.workflow.project import Project

EDITS_KEPT = 500


@dataclass(frozen=True)
class Edit:
    description: str
    before: Project
    after: Project


class History:
    """Runs that finish and figure options that change are not edits, and undo leaves them."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.done: list[Edit] = []
        self.undone: list[Edit] = []

    def edit(self, description: str, project: Project, *, merge: bool = False) -> None:
        """With `merge`, it joins the last edit if that has the same description, as in a drag."""
        before = self.project
        if merge and self.done and self.done[-1].description == description:
            before = self.done.pop().before
        self.done = [*self.done[-EDITS_KEPT + 1 :], Edit(description, before, project)]
        self.undone.clear()
        self.project = project

    def undo(self) -> None:
        edit = self.done.pop()
        self.undone.append(edit)
        self._move(edit.after, edit.before)

    def redo(self) -> None:
        edit = self.undone.pop()
        self.done.append(edit)
        self._move(edit.before, edit.after)

    def _move(self, source: Project, target: Project) -> None:
        now = self.project
        removed = set(source.runs) - set(target.runs)
        runs = [run for run in now.runs if run not in removed]
        runs += [run for run in target.runs if run not in source.runs and run not in runs]
        runs.sort(key=lambda run: run.finished)
        moved = replace(target, runs=tuple(runs), display=now.display)
        self.project = moved.with_files_updated(now.files)
