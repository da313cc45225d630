"""The errors that a user can mend. Each names what is at fault, the cause and the remedy."""

from pathlib import Path


class CytariumError(Exception):
    """A problem with the data or the request. Both arguments are whole sentences."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}".strip()


class FileError(CytariumError):
    """A file that cannot be read or written."""

    def __init__(self, path: str | Path, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.path = Path(path)
        self.args = (path, cause, remedy)

    def __str__(self) -> str:
        return f"{self.path}: {super().__str__()}"


class ParameterError(CytariumError):
    """A value that does not suit its bounds or the data. The window shows it on `field`."""

    def __init__(self, field: str, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.field = field
        self.step: str | None = None  # filled in by the runner
        self.args = (field, cause, remedy)
