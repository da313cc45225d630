"""Where both programs of the bundle begin. Each knows itself by its name."""

import os
import sys
from pathlib import Path

from installer.frozen.processor import use_shipped_kernels

from cytarium.workflow.writing import home

# Programs that Cytarium starts, such as a browser, must not load the bundle's libraries.
os.environ["PYINSTALLER_RESET_ENVIRONMENT"] = "1"
os.environ.pop("LD_LIBRARY_PATH", None)
if (library_path := os.environ.pop("LD_LIBRARY_PATH_ORIG", None)) is not None:
    os.environ["LD_LIBRARY_PATH"] = library_path

# PyInstaller's own choice is a new folder, and so a new search for fonts, at every launch.
os.environ["MPLCONFIGDIR"] = str(home() / "matplotlib")

use_shipped_kernels()

if Path(sys.executable).stem == "cytarium-desktop":
    from cytarium_desktop import app

    sys.exit(app.main())
else:
    from cytarium import cli

    sys.exit(cli.main())
