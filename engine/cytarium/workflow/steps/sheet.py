"""The steps that describe samples by a sheet."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from cytarium.data.cohort import Cohort
from cytarium.data.controls import named_controls
from cytarium.data.expression import Expression
from cytarium.data.sheet.editing import sample_sizes
from cytarium.data.sheet.sheet import Sheet
from cytarium.decisions import Decision, Question
from cytarium.errors import CytariumError, ParameterError
from cytarium.io.sample_sheet import read_sheet
from cytarium.io.tables.text import TABLE_PATTERNS
from cytarium.parameters import Parameters
from cytarium.progress import Progress
from cytarium.wording import listed
from cytarium.workflow.step import PLACED_SHEET, Import, Kind, Step


@dataclass(frozen=True)
class SampleList:
    """Every sample that was read, with its size and what the data and the sheet say of it.

    `spared` are the controls that have no row in the sheet, which they do not need.
    """

    table: pd.DataFrame
    notes: tuple[str, ...]
    decisions: tuple[Decision, ...] = ()
    spared: frozenset[str] = frozenset()


def _keep_sheet(parameters: Sheet, progress: Progress) -> Sheet:
    if question := parameters.question:
        raise question
    return parameters


def _import_sheet(path: Path, parameters: Sheet, progress: Progress) -> Sheet:
    """The samples are not known here, so those that the present sheet names stand in."""
    key = parameters.match(()).key
    return read_sheet(path, [row[key] for row in parameters.sheet_rows])


def _list_samples(
    data: Cohort | Expression, sheet: Sheet, parameters: Parameters, progress: Progress
) -> SampleList:
    match = sheet.match(tuple(data.sample_table["sample"]))
    if sheet.key_column and sheet.sheet_rows and sheet.key_column not in sheet.sheet_columns:
        raise ParameterError(
            "key_column",
            f"The sample sheet has no column {sheet.key_column}.",
            f"Choose from {listed(sheet.sheet_columns, 30)}.",
        )
    if match.question:
        raise Question(match.question.setting, match.question.cause, match.question.answers)
    if sheet.sheet_rows and not match.rows:
        raise CytariumError(
            " ".join(match.notes),
            "Check that it is this data's sheet, and that it names the files.",
        )
    return list_samples(data, sheet)


def list_samples(data: Cohort | Expression, sheet: Sheet) -> SampleList:
    names = tuple(data.sample_table["sample"])
    unit, sizes = sample_sizes(data)
    table = sheet.table(names, data.sample_table)
    table.insert(0, unit, sizes, allow_duplicates=True)
    controls = named_controls(data.samples) if isinstance(data, Cohort) else {}
    spared = frozenset(controls.keys() - sheet.match(names).rows.keys())
    decisions, notes = sheet.reading([name for name in names if name not in spared])
    return SampleList(table.reset_index(), tuple(notes), tuple(decisions), spared)


def _sample_list_step(kind: Kind, data: str) -> Step:
    return Step(
        name="sample_list",
        title="Samples",
        summary="Rows of the sample sheet were matched to samples by name.",
        kinds=(kind,),
        inputs=(data, "sheet"),
        parameters=Parameters,
        run=_list_samples,
    )


STEPS: tuple[Step, ...] = (
    Step(
        name="sheet",
        title="Sample sheet",
        summary="Samples were described by a sample sheet.",
        kinds=("events", "cells", "theory"),
        inputs=(),
        parameters=Sheet,
        run=_keep_sheet,
        imports=(
            Import(
                "samples",
                "Sample sheet",
                "A CSV, TSV or Excel table with a column of file or sample names, or none.",
                TABLE_PATTERNS,
                _import_sheet,
            ),
        ),
    ),
    Step(
        name=PLACED_SHEET,
        title="Sheet of the placed samples",
        summary="The placed samples were described by a sheet of their own.",
        kinds=("events",),
        inputs=(),
        parameters=Sheet,
        run=_keep_sheet,
    ),
    _sample_list_step("events", "cohort"),
    _sample_list_step("cells", "matrix"),
)
