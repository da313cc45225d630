"""A file that reports as it is read, so that a library which reads it can be cancelled."""

import io
import os
from pathlib import Path

from cytarium.progress import Progress


class ReportingFile(io.BufferedReader):
    def __init__(self, path: Path, progress: Progress) -> None:
        super().__init__(io.FileIO(path))
        self._progress = progress
        self._size = max(os.fstat(self.fileno()).st_size, 1)

    def read(self, size: int | None = -1) -> bytes:
        self._progress(min(self.tell() / self._size, 1))
        return super().read(size)
