"""Checks what a student has done at a stage, and supplies what the later stages need."""

from annotationlib import Format
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from inspect import signature
from typing import Any, cast

import numpy as np
import pandas as pd

from cytarium.data.sheet.groups import same_value, text_of
from cytarium.errors import CytariumError
from cytarium.prepare.hierarchy import Gating
from cytarium.progress import SILENT, Progress
from cytarium.report.catalogue import make, output_named, outputs_for
from cytarium.report.output import Output
from cytarium.teaching.own_gates import STEP, StandIns, completed, lesson_gates, stand_ins
from cytarium.teaching.pressed import restored
from cytarium.wording import listed
from cytarium.workflow.populations.tree import tree_of
from cytarium.workflow.project import Project
from cytarium.workflow.runner import Runner
from cytarium.workflow.steps.lesson import Exercise, Reading, Reply, Stage


def caught_up(
    project: Project, stages: Sequence[Stage], runner: Runner, progress: Progress = SILENT
) -> tuple[Project, list[str]]:
    """With all that these stages ask for, and remarks on where the student's own choices differ.

    No gate of the student's is changed, and one that is like the lesson's serves in its place.
    """
    remarks: list[str] = []
    names: dict[str, str] = {}
    for stage in (stage for stage in stages[:-1] if stage.press):
        project, undone = restored(project, stage.press, runner, progress)
        remarks += undone
    if (wanted := lesson_gates(stages)).gates:
        found = stand_ins(project, wanted, runner, progress)
        remarks += _on_gates(found)
        if not any(found.values()) and lesson_gates(stages[:-1]).gates:
            remarks.append("You have no gate now, and the lesson needs the one from before.")
        gating, names = completed(cast(Gating, project.settings[STEP]), wanted, found)
        project = project.with_settings({STEP: gating})
    earlier = _asked(stages[:-1], names)
    for step, values in _asked(stages, names).items():
        idle = project.settings[step].changed(**values).unused()
        values = {name: value for name, value in values.items() if name not in idle}
        left = None if _ran_as_told(project, stages, step) else earlier.get(step, {})
        remarks += _on_settings(project, step, values, left)
        project = project.changed(step, **values)
    return project.with_display(_in_own_words(stages[-1].display, names)), remarks


def read(
    project: Project,
    stages: Sequence[Stage],
    reading: Reading,
    runner: Runner,
    progress: Progress = SILENT,
    gates: Gating | None = None,
) -> float:
    """The number in the student's own analysis, with their own gates whatever they are called.

    Those are told by the stages' gates, or by `gates`. Without either, only a name can tell.
    """
    own = {}
    for path, found in stand_ins(project, gates or lesson_gates(stages), runner, progress).items():
        for name in (path, path.rpartition("/")[2]):
            own[name] = [found.reference, found.path, found.name] if found and found.overlap else []
    output = output_named(project.kind, reading.table)
    project = runner.run(project, output.required, progress)
    options = _in_own_words(reading.options, {name: each[0] for name, each in own.items() if each})
    table = make(output, replace(project, display={}), runner, progress, options).value
    for column, value in reading.row.items():
        spellings = own.get(value, [value])
        texts = table[column].map(text_of) if column in table else ()
        by_name = column == "population" and value not in own and not tree_of(project).called(value)
        if by_name and not any(same_value(text, value) for text in texts):
            cause = f"You have no population called {value}."
            raise CytariumError(cause, "Draw it, or give that name to the gate that you mean.")
        table = table.loc[[any(same_value(t, s) for s in spellings) for t in texts] or slice(0)]
    if reading.column not in table or not table[reading.column].count():
        where = listed(list(reading.row.values()))
        raise CytariumError(
            f"Your analysis has no {reading.column} for {where} yet.", "Do the steps before this."
        )
    return float(table[reading.column].dropna().iloc[0])


def tables_of(
    project: Project, runner: Runner, progress: Progress = SILENT
) -> dict[str, tuple[str, pd.DataFrame]]:
    """By name, the titles and tables that a number can be read from, the populations' first."""
    if project.kind == "events" and cast(Gating, project.settings[STEP]).gates:
        project = runner.run(project, outputs_for("events")[STEP].required, progress.part(0, 0.5))
    tables = {}
    for name, output in sorted(outputs_for(project.kind).items(), key=lambda pair: pair[0] != STEP):
        if _makes_a_table(output) and not project.pending(output.required):
            with suppress(CytariumError):
                table = make(
                    output, replace(project, display={}), runner, progress.part(1, 1)
                ).value
                if len(table.select_dtypes("number").columns) and len(table):
                    tables[name] = output.title, table
    return tables


def reading_at(name: str, table: pd.DataFrame, row: int, column: int) -> Reading | None:
    """The row is told by as few of the first columns as set it apart. None: that is no number."""
    value = table.iat[row, column]
    if not pd.api.types.is_numeric_dtype(table.dtypes.iloc[column]) or pd.isna(value):
        return None
    same = np.ones(len(table), bool)
    key: dict[str, str] = {}
    for header, values in table.iloc[:, :column].items():
        texts = values.map(text_of)
        if (narrower := same & (texts == texts.iloc[row])).sum() < same.sum() or not key:
            same, key[str(header)] = narrower, texts.iloc[row]
    return (
        Reading(table=name, row=key, column=str(table.columns[column])) if same.sum() == 1 else None
    )


def is_right(exercise: Exercise, reply: Reply | None) -> bool | None:
    """None where only a person can tell, or only the instructor's copy."""
    if exercise.kind == "text" or (exercise.kind == "choice" and exercise.right is None):
        return None
    if reply is None:
        return False
    if exercise.right is not None and exercise.kind == "choice":
        return reply.text == exercise.choices[exercise.right]
    if reply.number is None or reply.found is None:
        return False
    return abs(reply.number - reply.found) <= exercise.tolerance * abs(reply.found)


def _makes_a_table(output: Output) -> bool:
    returned = signature(output.make, annotation_format=Format.STRING).return_annotation
    return bool(returned == "pd.DataFrame")


def _asked(stages: Sequence[Stage], names: Mapping[str, str]) -> dict[str, dict[str, Any]]:
    """By step, the settings other than gates."""
    asked: dict[str, dict[str, Any]] = {}
    for stage in stages:
        for step, values in stage.set.items():
            if step != STEP or "gates" not in values:
                asked[step] = asked.get(step, {}) | _in_own_words(values, names)
    return asked


def _in_own_words(values: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    population = values.get("population") or ""
    return {**values, "population": names[population]} if population in names else dict(values)


def _on_gates(found: StandIns) -> Iterator[str]:
    for path, own in found.items():
        if own and not own.good and own.overlap:
            yield (
                f"The gate most like the lesson's {path.rpartition('/')[2]} is {own.name}. It has "
                f"{own.recall:.0%} of those events, and {1 - own.purity:.0%} of its own are others."
            )
        elif own and not own.good:
            yield f"None of your gates holds the lesson's {path.rpartition('/')[2]}."


def _ran_as_told(project: Project, stages: Sequence[Stage], step: str) -> bool:
    """Whether the student has run what this stage is the first to ask for."""
    new = step in stages[-1].run and not any(step in stage.run for stage in stages[:-1])
    return new and project.current_run(step) is not None


def _on_settings(
    project: Project, step: str, values: Mapping[str, Any], earlier: Mapping[str, Any] | None
) -> Iterator[str]:
    """A setting that was left as the `earlier` stages had it is no mistake, if those are given."""
    own = project.settings[step]
    asked = own.changed(**values)
    left = asked if earlier is None else project.steps[step].parameters().changed(**earlier)
    for name in (name for name in own.plain_fields() if name in values):
        if getattr(own, name) not in (getattr(asked, name), getattr(left, name)):
            title, wanted = type(own).model_fields[name].title, getattr(asked, name)
            own_value = _said(getattr(own, name))
            yield f"For {title} the lesson needs {_said(wanted)}, and you have {own_value}."


def _said(value: object) -> str:
    match value:
        case None | ():
            return "the default"
        case bool():
            return "a tick" if value else "no tick"
        case tuple():
            return listed([str(each) for each in value], 6)
    return str(value)
