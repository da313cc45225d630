"""A data file as the readers receive it."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class InputFile:
    """`name` is unique in a project and survives moves: samples are named from it, not `path`.

    It is the path below the opened folder, with forward slashes.
    """

    name: str
    path: Path
