"""What a script may pass as data: paths, or tables and AnnData that it holds already."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from cytarium.io.h5ad import expression_from_anndata
from cytarium.io.input_file import InputFile
from cytarium.io.memory import cohort_from_memory
from cytarium.workflow.data_files import DataFile
from cytarium.workflow.opening import new_project
from cytarium.workflow.project import Project
from cytarium.workflow.runner import Readers
from cytarium.workflow.step import Kind

# No cytometer has this many channels, and hardly a gene panel so few genes.
MOST_CHANNELS = 200


def as_paths(inputs: Any) -> list[Path] | None:
    items = inputs if isinstance(inputs, list | tuple) else [inputs]
    return [Path(item) for item in items] if _all_paths(items) else None


def project_of(inputs: Any, kind: Kind | None) -> tuple[Project, Readers]:
    """The project, and for data in memory what stands in for its reading step."""
    if (paths := as_paths(inputs)) is not None:
        return new_project(paths, kind), {}
    if isinstance(inputs, Mapping) and _all_paths(inputs.values()):
        files = (DataFile.of(InputFile(name, Path(path))) for name, path in inputs.items())
        return replace(Project.empty(kind or "events"), files=tuple(files)), {}
    if kind is None:
        kind = "cells" if getattr(inputs, "n_vars", 0) > MOST_CHANNELS else "events"
    if kind == "cells":
        return Project.empty(kind), {"matrix": lambda how: expression_from_anndata(inputs, how)}
    return Project.empty(kind), {"cohort": lambda _: cohort_from_memory(inputs)}


def _all_paths(items: Any) -> bool:
    return all(isinstance(item, str | PathLike) for item in items)
