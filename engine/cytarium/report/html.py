"""The report: one HTML file that needs nothing else."""

import base64
from collections.abc import Iterable, Iterator
from datetime import date
from importlib.resources import files
from typing import Any

import pandas as pd

from cytarium.errors import CytariumError
from cytarium.progress import SILENT, Progress
from cytarium.report.catalogue import main_outputs, make
from cytarium.report.figure import Figure
from cytarium.report.methods import methods_text
from cytarium.report.output import Document, Output
from cytarium.workflow.project import Project
from cytarium.workflow.runner import Runner

ROWS_SHOWN, COLUMNS_SHOWN = 150, 10
ROWS_OF_A_LONG_TABLE = 15


def main_values(
    project: Project, runner: Runner, progress: Progress = SILENT
) -> Iterator[tuple[Output, Any]]:
    """Each main output with its value, or with the error that says why it has none."""
    outputs = main_outputs(project)
    for index, output in enumerate(outputs):
        progress(index / len(outputs), output.title)
        try:
            yield output, make(output, project, runner, progress.part(0, 0)).value
        except CytariumError as error:
            yield output, error


def report_html(
    project: Project, values: Iterable[tuple[Output, Any]], title: str = "Analysis"
) -> str:
    """A `bytes` value is a figure that is drawn already, as PNG."""
    import jinja2

    runs = [run for name in project.steps if (run := project.current_run(name))]
    out_of_date = [
        step.title
        for name, step in project.steps.items()
        if project.runs_of(name) and not project.current_run(name)
    ]
    template = files("cytarium_resources").joinpath("report.html").read_text("utf-8")
    page: str = jinja2.Template(template, autoescape=True, trim_blocks=True).render(
        title=title,
        today=date.today().isoformat(),
        simulated=project.simulated,
        out_of_date=out_of_date,
        sections=[
            {"title": output.title} | _section(value)
            for output, value in values
            if not isinstance(value, Document)
        ],
        methods=methods_text(project),
        versions=sorted({pair for run in runs for pair in run.versions.items()}),
        files=project.files,
    )
    return page


def _section(value: Any) -> dict[str, Any]:
    if isinstance(value, Figure):
        from cytarium.report.drawing import render

        value = render(value, "png", dpi=150)
    if isinstance(value, bytes):
        return {"picture": base64.b64encode(value).decode()}
    if isinstance(value, CytariumError):
        return {"remark": f"Not shown. {value.cause}"}
    rows = len(value) if len(value) <= ROWS_SHOWN else ROWS_OF_A_LONG_TABLE
    shown = value.iloc[:rows, :COLUMNS_SHOWN]
    remark = (
        f"The first {rows:,} of {len(value):,} rows and {shown.shape[1]} of {value.shape[1]} "
        "columns. The exported table has them all."
    )
    return {
        "columns": list(shown.columns),
        "rows": [[cell_text(cell) for cell in row] for row in shown.itertuples(index=False)],
        "remark": remark if shown.shape != value.shape else "",
    }


def cell_text(value: Any) -> str:
    """A table's cell for reading, not for calculating with."""
    if pd.isna(value):
        return ""
    if pd.api.types.is_float(value):
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"
    return str(value)
