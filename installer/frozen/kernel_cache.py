"""Where numba keeps compiled kernels: a copy for each user of those that the bundle ships.

numba must be able to add to its cache, and the bundle may be read-only. Its own locators also
tie a frozen cache to one executable, so the two programs would each undo the other's.
"""

import contextlib
import hashlib
import os
import shutil
from collections.abc import Callable
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from cytarium.errors import FileError
from cytarium.workflow.writing import home, replacing

SHIPPED = Path(__file__).with_name("kernels.zip")


class Locator:
    """What numba asks of a cache locator."""

    def __init__(self, function: Callable[..., Any], folder: Path) -> None:
        self._path = folder / function.__module__
        self._line = function.__code__.co_firstlineno
        self._py_file = function.__code__.co_filename

    @classmethod
    def from_function(cls, function: Callable[..., Any], source: str) -> Self:
        return cls(function, cache_folder())

    def ensure_cache_path(self) -> None:
        self._path.mkdir(parents=True, exist_ok=True)

    def get_cache_path(self) -> str:
        return str(self._path)

    def get_source_stamp(self) -> str:
        """Never stale, since each build has its own folder."""
        return ""

    def get_disambiguator(self) -> str:
        return str(self._line)


@cache
def cache_folder() -> Path:
    # The archive holds the times of its files, so no two builds give the same name.
    folder = home() / "kernels" / hashlib.sha256(SHIPPED.read_bytes()).hexdigest()[:16]
    if not folder.exists():
        # It fails if another process was quicker, or if the user's folder is read-only.
        with contextlib.suppress(FileError), replacing(folder) as scratch:
            shutil.unpack_archive(SHIPPED, scratch)
    if os.access(folder, os.W_OK):
        return folder
    shutil.unpack_archive(SHIPPED, _until_exit().name)
    return Path(_until_exit().name)


@cache
def _until_exit() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="cytarium-kernels-")
