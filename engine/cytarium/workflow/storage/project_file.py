"""The `.cytarium` file: a ZIP archive of project.json and the blobs that it names."""

import secrets
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO, cast

from filelock import FileLock

from cytarium.errors import FileError, ParameterError
from cytarium.io.files import ReportingFile, is_there
from cytarium.progress import SILENT, Progress
from cytarium.workflow.carried_panel import with_panel_noted
from cytarium.workflow.data_files import refreshed, relinked
from cytarium.workflow.project import Project
from cytarium.workflow.storage.results import write_blob
from cytarium.workflow.storage.seals import seals_of, vetted
from cytarium.workflow.storage.state import dump_state, from_state, parse_state, to_state
from cytarium.workflow.writing import home, replacing

SUFFIX = ".cytarium"
STATE = "project.json"
LARGEST_STATE = 256 * 2**20
LARGEST_CONTENT = 32 * 2**30


@dataclass(frozen=True)
class Saved:
    """A project as a file holds it. `revision` is new at every save."""

    project: Project
    path: Path
    revision: str


class ChangedElsewhere(FileError):
    """The file is no longer the one that this project was opened from or last saved to."""


class FolderGone(FileError):
    """The folder that this project was opened from or last saved to is no longer there."""


def is_project_file(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX


def save_project(
    project: Project, path: Path, progress: Progress = SILENT, *, over: Saved | None = None
) -> Saved:
    """Save atomically. If `over` is of the same path, the file there must still be that one."""
    path = path.absolute()
    again = over is not None and over.path.resolve() == path.resolve()
    if again and not is_there(path.parent):
        raise FolderGone(
            path,
            "Its folder has been renamed, moved or disconnected since the project was last saved.",
            "Save the project where that folder is now.",
        )
    files = project.files if again else relinked(project.files, _folder(path), progress.part(0, 0))
    project = with_panel_noted(replace(project, files=refreshed(files, progress.part(0, 0.3))))
    # The lock is taken after writing and held across the swap, so two saves cannot both pass.
    lock = FileLock(home() / "saving.lock")
    try:
        with replacing(path) as scratch:
            with scratch.open("wb") as file:
                part = progress.part(0.3, 1)
                revision = write_archive(project, _folder(path), file, part, seals_of(project))
            if over is not None and again:
                lock.acquire()
                _check_unchanged(over)
    finally:
        lock.release()
    return Saved(project, path, revision)


def write_archive(
    project: Project, folder: Path, file: BinaryIO, progress: Progress, seals: Sequence[str] = ()
) -> str:
    state, blobs = to_state(project, folder)
    revision = secrets.token_hex(16)
    state |= {"revision": revision, "seals": seals}
    with zipfile.ZipFile(file, "w", compresslevel=1) as archive:
        archive.writestr(STATE, dump_state(state), zipfile.ZIP_DEFLATED)
        for index, (name, blob) in enumerate(blobs.items()):
            part = progress.part(index / len(blobs), (index + 1) / len(blobs))
            part(0, "Saving")
            # Floats barely shrink, and deflating them would take most of the time.
            floats = not isinstance(blob, bytes) and blob.dtype.kind == "f"
            archive.compression = zipfile.ZIP_STORED if floats else zipfile.ZIP_DEFLATED
            with archive.open(f"blobs/{name}", "w", force_zip64=True) as member:
                write_blob(blob, cast(BinaryIO, member), part)
    return revision


def load_project(path: Path, progress: Progress = SILENT) -> Saved:
    """Open a project, notice changed data, and look below its folder for data that has moved."""
    path = path.absolute()
    with (
        reading(path, "project"),
        ReportingFile(path, progress.part(0, 0.5)) as file,
        zipfile.ZipFile(file) as archive,
    ):
        state = _read_state(archive, path)
        project = from_state(state, _folder(path), lambda name: archive.open(f"blobs/{name}"))
        revision = state["revision"]
        project = vetted(project, state.get("seals", ()), progress.part(0.5, 0.9))
    files = relinked(project.files, _folder(path), progress.part(0.9, 1))
    return Saved(replace(project, files=files), path, revision)


@contextmanager
def reading(path: Path, what: str) -> Iterator[None]:
    """Turn whatever a damaged or foreign file raises into one error."""
    try:
        yield
    except OSError as error:
        cause = f"It cannot be read ({error.strerror or error})."
        raise FileError(path, cause, "Check its name, and that you may open it.") from error
    except (
        ParameterError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        EOFError,
        SyntaxError,
        tokenize.TokenError,  # numpy parses an array's header as Python
        MemoryError,
        RuntimeError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        detail = f"{error}".partition("\n")[0].rstrip(".")
        cause = f"It is damaged, or is not a Cytarium {what} ({detail:.200})."
        raise FileError(path, cause, "Copy it again from its source, or use a backup.") from error


def _folder(path: Path) -> Path:
    """Data paths start from where the project really is, not from a link to it."""
    return (path.resolve() if is_there(path) and path.is_symlink() else path).parent


def _read_state(archive: zipfile.ZipFile, path: Path) -> dict[str, Any]:
    total = sum(member.file_size for member in archive.infolist())
    if total > LARGEST_CONTENT or archive.getinfo(STATE).file_size > LARGEST_STATE:
        raise ValueError(f"it claims {total / 2**30:.1f} GB of content, which is past the limits")
    return parse_state(archive.read(STATE), "project", path)


def _check_unchanged(over: Saved) -> None:
    if not over.path.exists():
        return
    try:
        with reading(over.path, "project"), zipfile.ZipFile(over.path) as archive:
            unchanged = _read_state(archive, over.path)["revision"] == over.revision
    except FileError:
        unchanged = False
    if not unchanged:
        raise ChangedElsewhere(
            over.path,
            "Another window or program has saved this file since you opened it.",
            "Save under another name to keep both.",
        )
