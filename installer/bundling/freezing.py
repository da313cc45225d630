"""Makes the folder of programs, with their icons and compiled kernels."""

import shutil
import subprocess
import sys

from installer.bundling import APP, BUILD, FOLDER, INSTALLER, linux_libraries


def freeze() -> None:
    BUILD.mkdir(exist_ok=True)
    if sys.platform == "linux":
        linux_libraries.fetch_missing()
    run("Drawing the icons", sys.executable, "-m", "installer.bundling.icons")
    run("Compiling the kernels", sys.executable, "-m", "installer.bundling.kernels")
    for older in (FOLDER, APP):
        if older.exists():
            shutil.rmtree(older)
    spec = INSTALLER / "bundling" / "cytarium.spec"
    options = ["--clean", "--noconfirm", "--log-level", "WARN"]
    options += ["--workpath", str(BUILD), "--distpath", str(FOLDER.parent)]
    run("Freezing the programs", sys.executable, "-m", "PyInstaller", *options, str(spec))


def run(title: str, *command: str) -> None:
    print(title, flush=True)
    if subprocess.run(command).returncode:
        sys.exit(f"{title} failed, as told above.")


if __name__ == "__main__":
    freeze()
