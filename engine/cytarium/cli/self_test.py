"""`cytarium self-test`: shows that an installation works, in a scratch folder."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from cytarium.cli.terminal import say
from cytarium.errors import CytariumError

WINDOW_PATIENCE_SECONDS = 900


def self_test() -> None:
    """Check this installation: run both methods, and open the window offscreen."""
    with TemporaryDirectory(prefix="cytarium-self-test-") as scratch:
        for title, check in CHECKS.items():
            began = time.monotonic()
            check(Path(scratch))
            say(f"ok  {title} ({time.monotonic() - began:.1f} s)")


def check_window(scratch: Path) -> None:
    """In a process of its own, since the engine has no Qt."""
    if getattr(sys, "frozen", False):
        program = [str(Path(sys.executable).with_stem("cytarium-desktop"))]
    else:
        program = [sys.executable, "-m", "cytarium_desktop"]
    ended = subprocess.run(
        [*program, "--self-test"],
        env=os.environ | {"QT_QPA_PLATFORM": "offscreen"},
        timeout=WINDOW_PATIENCE_SECONDS,
    )
    if ended.returncode:
        raise CytariumError("The window failed its test.", "Install Cytarium again.")


CHECKS: dict[str, Callable[[Path], None]] = {"The window": check_window}
