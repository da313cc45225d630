"""Writes a figure, table or document to a file, in the format that its name asks for."""

from pathlib import Path
from typing import Any

from cytarium.errors import FileError
from cytarium.progress import SILENT, Progress
from cytarium.report.figure import Figure
from cytarium.report.numbers import numbers_of
from cytarium.report.output import Document, Output
from cytarium.report.tables import write_csv, write_excel
from cytarium.workflow.project import Project
from cytarium.workflow.writing import replacing

PICTURES = {".pdf": "PDF", ".svg": "SVG", ".png": "PNG"}
TABLES = {".csv": "CSV", ".xlsx": "Excel"}


def export(output: Output, value: Any, path: Path, progress: Progress = SILENT) -> None:
    """A figure saved as a table gives its numbers."""
    suffix = path.suffix.lower()
    formats = PICTURES | TABLES if isinstance(value, Figure) else TABLES
    if not isinstance(value, Document) and suffix not in formats:
        remedy = f"End its name with one of: {', '.join(formats)}."
        raise FileError(path, f"{output.title} cannot be saved in this format.", remedy)
    if output.suffix == "" and path.is_dir():
        if any(path.iterdir()):
            raise FileError(path, "This folder holds files already.", "Choose a new or empty one.")
        path.rmdir()
    with replacing(path) as scratch:
        if isinstance(value, Document):
            if output.suffix == "":
                scratch.mkdir()
            value.write(scratch, progress)
        elif suffix in PICTURES:
            scratch.write_bytes(picture(output, value, suffix[1:]))
        else:
            table = numbers_of(value) if isinstance(value, Figure) else value
            (write_csv if suffix == ".csv" else write_excel)(table, scratch)


def picture(output: Output, figure: Figure, format: str, dpi: int = 200) -> bytes:
    from cytarium.report.drawing import render

    return render(figure, format, output.title, dpi)


def refuse_data_file(project: Project, path: Path) -> None:
    if path.exists() and any(not f.missing and path.samefile(f.path) for f in project.files):
        raise FileError(path, "It is one of the project's data files.", "Choose another name.")
