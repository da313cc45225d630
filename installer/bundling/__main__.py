"""Freeze the programs, test them, and wrap them for this system."""

import sys

from installer.bundling import APP, FOLDER
from installer.bundling.freezing import freeze, run
from installer.bundling.wrapping import wrap


def main() -> None:
    freeze()
    programs = APP / "Contents" / "MacOS" if sys.platform == "darwin" else FOLDER
    run("Testing the bundle", str(programs / "cytarium"), "self-test")
    print("Wrapping it", flush=True)
    wrapped = wrap()
    print(f"Made {wrapped} ({wrapped.stat().st_size / 1e6:.0f} MB)")


main()
