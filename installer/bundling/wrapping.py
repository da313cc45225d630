"""Wraps the frozen programs into the one file that a user of this system is given."""

import os
import platform
import shutil
import subprocess
import sys
import tarfile
import time
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from installer.bundling import APP, BUILD, DIST, FOLDER, ICON, INSTALLER, NOTICES

LICENCES = (INSTALLER.parent / "LICENSE", NOTICES)
DISK_IMAGE_ATTEMPTS = 5

MAC_IDENTIFIER = "org.cytarium.Cytarium"
MAC_PROPERTIES = {
    "CFBundleExecutable": "cytarium-desktop",
    "LSBackgroundOnly": False,
    "NSHighResolutionCapable": True,
    "CFBundleDocumentTypes": [
        {
            "CFBundleTypeName": "Cytarium project",
            "CFBundleTypeRole": "Editor",
            "CFBundleTypeIconFile": ICON.with_suffix(".icns").name,
            "LSHandlerRank": "Owner",
            "LSItemContentTypes": [f"{MAC_IDENTIFIER}.project"],
        }
    ],
    "UTExportedTypeDeclarations": [
        {
            "UTTypeIdentifier": f"{MAC_IDENTIFIER}.project",
            "UTTypeDescription": "Cytarium project",
            "UTTypeConformsTo": ["public.data"],
            "UTTypeTagSpecification": {"public.filename-extension": ["cytarium"]},
        }
    ],
}


def wrap(system: str = sys.platform, machine: str = platform.machine()) -> Path:
    """By default for this computer. Linux can also wrap what was frozen under Wine."""
    wrapper = {"linux": _linux, "win32": _windows, "darwin": _macos}[system]
    return wrapper(f"Cytarium-{version('cytarium')}-{machine.lower()}")


def _linux(stem: str) -> Path:
    for source in (*LICENCES, *(INSTALLER / "linux").glob("*install.sh")):
        shutil.copy(source, FOLDER)
    (FOLDER / "cytarium.svg").write_bytes((files("cytarium_resources") / "icon.svg").read_bytes())
    path = DIST / f"{stem}-linux.tar.gz"
    with tarfile.open(path, "w:gz", compresslevel=6) as archive:
        archive.add(FOLDER, FOLDER.name, filter=_without_owner)
    return path


def _without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


def _windows(stem: str) -> Path:
    for source in LICENCES:
        shutil.copy(source, FOLDER)
    programs = (os.getenv("PROGRAMFILES(X86)", ""), os.getenv("PROGRAMFILES", ""))
    folders = [os.environ["PATH"], *(str(Path(root, "NSIS")) for root in programs)]
    compiler = shutil.which("makensis", path=os.pathsep.join(folders))
    if compiler is None:
        sys.exit(f"{FOLDER} runs as it is. For its installer, install NSIS 3.08 or later.")
    path = DIST / f"{stem}-windows-setup.exe"
    defined = {"VERSION": version("cytarium"), "BUNDLE": FOLDER, "OUT": path}
    defined["ICON"] = ICON.with_suffix(".ico")
    options = ["-V2", "-WX", *(f"-D{name}={value}" for name, value in defined.items())]
    subprocess.run([compiler, *options, INSTALLER / "windows" / "cytarium.nsi"], check=True)
    return path


def _macos(stem: str) -> Path:
    path = DIST / f"{stem}-macos.dmg"
    with TemporaryDirectory(dir=BUILD) as shown:
        # ditto keeps the links and attributes that the signature covers.
        subprocess.run(["ditto", APP, Path(shown, APP.name)], check=True)
        Path(shown, "Applications").symlink_to("/Applications")
        for source in LICENCES:
            shutil.copy(source, shown)
        create = ["hdiutil", "create", "-volname", "Cytarium", "-format", "UDZO", "-ov"]
        # It fails now and then with "Resource busy".
        for _ in range(DISK_IMAGE_ATTEMPTS):
            if subprocess.run([*create, "-srcfolder", shown, path]).returncode == 0:
                return path
            time.sleep(10)
    sys.exit("The disk image could not be made, as told above.")
