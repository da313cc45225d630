"""One workbook of a class's answers, key results and gates."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

import pandas as pd

from cytarium.cells.all_populations import AllPopulations
from cytarium.errors import CytariumError
from cytarium.io.tables.writing import write_workbook
from cytarium.prepare.hierarchy import Gating
from cytarium.progress import SILENT, Progress
from cytarium.report.files.export import check_ending
from cytarium.report.files.lesson_pack import coursework_of, lesson_of
from cytarium.teaching.class_gates import class_gates
from cytarium.teaching.following import is_right, read
from cytarium.teaching.own_gates import STEP, compared, stand_ins
from cytarium.teaching.submissions import Class, Problem, read_class
from cytarium.wording import counted
from cytarium.workflow.project import Project
from cytarium.workflow.runner import Runner
from cytarium.workflow.steps.lesson import Exercise
from cytarium.workflow.writing import replacing

MARKS = {True: "right", False: "wrong"}


@dataclass(frozen=True)
class Collected:
    """The workbook's tables. `answers` and `results` have a row for each submission."""

    answers: pd.DataFrame
    results: pd.DataFrame
    questions: pd.DataFrame
    problems: pd.DataFrame

    @property
    def summary(self) -> str:
        told = [f"{file}: {what}" if file else what for file, what in self.problems.to_numpy()]
        more = f" The workbook lists {len(told) - 3} more problems." * (len(told) > 3)
        return " ".join([f"{counted(len(self.answers), 'submission')}.", *told[:3]]) + more


def collect(
    folder: Path, out: Path, key: Project | None = None, progress: Progress = SILENT
) -> Collected:
    check_ending(out, "The workbook", [".xlsx"])
    if key is not None and not lesson_of(key).stages:
        raise CytariumError("That project has no lesson.", "Give the one that you wrote it in.")
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        group = read_class(folder, key, Path(scratch), progress.part(0, 0.3))
        collected = _tables(group, progress.part(0.3, 0.9))
        pictures = _pictures(group)
    sheets = {name.capitalize(): table for name, table in vars(collected).items()}
    with replacing(out) as scratch_file:
        write_workbook(sheets, scratch_file, progress.part(0.9, 1), pictures)
    return collected


def _tables(group: Class, progress: Progress) -> Collected:
    lesson, problems, runner = (
        lesson_of(group.key),
        [*_lacking_key(group), *group.problems],
        Runner(),
    )
    names = Counter(coursework_of(each).student.casefold() for each in group.submissions.values())
    answers, results = [], []
    for done, (file, project) in enumerate(group.submissions.items()):
        progress(done / len(group.submissions), f"Marking {file}")
        student = coursework_of(project).student
        if not student or names[student.casefold()] > 1:
            problems.append((file, "Another has the same name." if student else "It has no name."))
        who = {"student": student, "file": file}
        marks, unchecked = _answers(project, group, runner, progress.part(0, 0))
        answers.append(who | marks)
        problems += [(file, what) for what in unchecked]
        try:
            results.append(who | _results(project, group.gates, runner, progress.part(0, 0)))
        except CytariumError as error:
            results.append(who)
            problems.append((file, f"Its results could not be made. {error.cause}"))
    questions = [
        (
            f"Q{number}",
            each.prompt,
            "" if each.right is None else each.choices[each.right],
            each.explanation,
        )
        for number, each in enumerate(lesson.exercises.values(), 1)
    ]
    return Collected(
        pd.DataFrame(answers),
        pd.DataFrame(results),
        pd.DataFrame(questions, columns=["question", "text", "right choice", "explanation"]),
        pd.DataFrame(problems, columns=["file", "problem"]),
    )


def _answers(
    project: Project, group: Class, runner: Runner, progress: Progress
) -> tuple[dict[str, Any], list[str]]:
    """A number is checked again, and is right if it was when given or is in the final analysis.

    Also says which numbers could not be checked.
    """
    row: dict[str, Any] = {}
    lesson, marks, unchecked = lesson_of(group.key), [], []
    for number, (id, exercise) in enumerate(lesson.exercises.items(), 1):
        reply = coursework_of(project).replies.get(id)
        words = dict(MARKS)
        if reply and exercise.kind == "number" and not is_right(exercise, reply):
            try:
                reply = reply.changed(found=_found(project, group, exercise, runner, progress))
            except CytariumError as error:
                if reply.number is not None and reply.found is None:
                    words[False] = "not checked"
                    unchecked.append(f"Q{number} is not checked. Their project says: {error.cause}")
        row[f"Q{number}"] = reply and (reply.text if reply.number is None else reply.number)
        if exercise.kind == "number":
            row[f"Q{number} in their analysis"] = reply and reply.found
        if (mark := is_right(exercise, reply)) is not None:
            row[f"Q{number} mark"] = words[mark] if reply else "no answer"
            marks.append(mark)
    return {"right": sum(marks), "of": len(marks)} | row, unchecked


def _found(
    project: Project, group: Class, exercise: Exercise, runner: Runner, progress: Progress
) -> float | None:
    """A gate that the lesson does not show is recognised by the instructor's own."""
    if exercise.reading is None:
        return None
    found = partial(read, project, lesson_of(group.key).stages, exercise.reading, runner, progress)
    with suppress(CytariumError):
        return found()
    return found(group.own_gates)


def _results(
    project: Project, wanted: Gating, runner: Runner, progress: Progress
) -> dict[str, Any]:
    row: dict[str, Any] = {}
    if gates := getattr(project.settings.get(STEP), "gates", ()):
        row["populations"] = ", ".join(gate.name for gate in gates)
    if run := project.current_run("clusters"):
        row["clusters"] = len(run.result.numbers)
    if run := project.current_run("deef"):
        row["DEEF of"] = getattr(project.settings["deef"], "population", None) or "all"
        row["θ₁ explains (%)"] = round(100 * float(run.result.shares[0]), 1)
    if not any(file.missing for file in project.files):
        for path, own in stand_ins(project, wanted, runner, progress).items():
            row[f"{path}: their gate"] = own and own.name
            row[f"{path}: holds (% of the lesson's)"] = own and round(100 * own.recall, 1)
            row[f"{path}: purity (%)"] = own and round(100 * own.purity, 1)
        if gates and wanted.gates:
            samples = AllPopulations(runner.result(project, STEP, progress)).samples
            row["gates compared on"] = ", ".join(samples[at] for at in compared(len(samples)))
    return row


def _lacking_key(group: Class) -> list[Problem]:
    exercises = lesson_of(group.key).exercises.values()
    remedy = "Put the project that the lesson was written in into the folder, and collect again."
    if any(each.kind == "choice" and each.right is None for each in exercises):
        return [("", f"The choices are not marked, since a pack has no answers. {remedy}")]
    if any(file.missing for file in group.key.files):
        return [("", f"The data were not found, so the gates are not compared. {remedy}")]
    return []


def _pictures(group: Class) -> dict[str, bytes]:
    from cytarium.report.figures.drawing import drawn, saved

    key = group.key
    if key.kind != "events" or any(file.missing for file in key.files):
        return {}
    key = key.with_settings({STEP: group.gates})
    runner = Runner()
    populations = runner.result(runner.run(key, [STEP]), STEP)
    gatings = [
        (coursework_of(each).student or file, cast(Gating, each.settings[STEP]))
        for file, each in group.submissions.items()
    ]
    readings = (each.reading for each in lesson_of(key).exercises.values() if each.reading)
    asked_about = next((each.row["sample"] for each in readings if "sample" in each.row), None)
    figure = class_gates(populations, gatings, asked_about)
    return (
        {"Gates": saved(drawn(figure, "The class's gates", None, None, 150), "png")}
        if figure
        else {}
    )
