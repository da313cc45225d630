"""Writing that cannot leave a half-written file in place of a good one."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_data_path

from cytarium.errors import FileError


def home() -> Path:
    """Where the examples' data, recovery copies and the log are kept."""
    return Path(os.environ.get("CYTARIUM_HOME") or user_data_path("Cytarium", appauthor=False))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which takes its place once the block has succeeded."""
    target = path.resolve()
    scratch = target.with_name(f".partial-{secrets.token_hex(4)}{target.suffix}")
    try:
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        target.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        if scratch.is_file():
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            if target.is_file():
                shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        raise _not_written(path, error) from error
    finally:
        if scratch.is_dir():
            shutil.rmtree(scratch)
        elif scratch.exists():
            scratch.unlink()


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def _not_written(path: Path, error: OSError) -> FileError:
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        reason, remedy = "the disk is full", "Free some space, or choose another disk."
    elif error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
        reason = "it or its folder is read-only, or another program has it open"
        remedy = "Choose another folder, or close that program."
    else:
        reason, remedy = error.strerror or str(error), "Choose another name or folder."
    kept = " What was there before is unchanged." if path.exists() else ""
    return FileError(path, f"It could not be written: {reason}.{kept}", remedy)
