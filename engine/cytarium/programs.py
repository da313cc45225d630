"""How to start Cytarium's own programs, whether it is installed or bundled."""

import subprocess
import sys
from pathlib import Path

# Or Windows would open a console for each child of the window.
NO_CONSOLE: int = getattr(subprocess, "CREATE_NO_WINDOW", 0)


def program(name: str) -> list[str]:
    """The start of a command line for "cytarium" or "cytarium-desktop"."""
    if getattr(sys, "frozen", False):
        return [str(Path(sys.executable).with_stem(name))]
    # -P: a data folder that we were started in must not be searched for modules.
    return [sys.executable, "-P", "-m", name.replace("-", "_")]
