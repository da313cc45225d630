"""The steps of build.py. They run in the build's environment, where Cytarium is installed."""

from pathlib import Path

INSTALLER = Path(__file__).resolve().parents[1]
BUILD = INSTALLER.parent / "build"
DIST = INSTALLER.parent / "dist"
FOLDER = DIST / "Cytarium"
APP = DIST / "Cytarium.app"
ICON = BUILD / "cytarium"
KERNELS = BUILD / "kernels.zip"
NOTICES = BUILD / "THIRD-PARTY-LICENCES.txt"

# A file as PyInstaller lists it: its name in the bundle, where it comes from, and its kind.
Entry = tuple[str, str, str]
