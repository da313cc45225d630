"""Compile the kernels, freeze the programs, test them, and wrap them for this system."""

import shutil
import subprocess
import sys

from installer.bundling import APP, BUILD, FOLDER, INSTALLER, linux_libraries
from installer.bundling.wrapping import wrap


def main() -> None:
    if sys.platform == "linux":
        linux_libraries.fetch_missing()
    _run("Drawing the icons", sys.executable, "-m", "installer.bundling.icons")
    _run("Compiling the kernels", sys.executable, "-m", "installer.bundling.kernels")
    for older in (FOLDER, APP):
        if older.exists():
            shutil.rmtree(older)
    spec = INSTALLER / "bundling" / "cytarium.spec"
    options = ["--clean", "--noconfirm", "--log-level", "WARN"]
    options += ["--workpath", str(BUILD), "--distpath", str(FOLDER.parent)]
    _run("Freezing the programs", sys.executable, "-m", "PyInstaller", *options, str(spec))
    programs = APP / "Contents" / "MacOS" if sys.platform == "darwin" else FOLDER
    _run("Testing the bundle", str(programs / "cytarium"), "self-test")
    print("Wrapping it", flush=True)
    wrapped = wrap()
    print(f"Made {wrapped} ({wrapped.stat().st_size / 1e6:.0f} MB)")


def _run(title: str, *command: str) -> None:
    print(title, flush=True)
    if subprocess.run(command).returncode:
        sys.exit(f"{title} failed, as told above.")


main()
