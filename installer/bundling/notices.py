"""The text of the third-party licences that go with the bundle."""

import platform
import re
import sys
import sysconfig
from collections.abc import Iterable
from importlib.metadata import Distribution
from pathlib import Path

from installer.bundling import INSTALLER
from installer.bundling.licences import Library, Sources, declared_licence
from installer.bundling.linux_libraries import FETCHED

TEXTS = INSTALLER / "licences"
LICENCE_FILE = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)
CODE = (".py", ".pyc", ".pyi")


def notices(sources: Sources) -> str:
    sections = {f"Python {platform.python_version()}: PSF-2.0": _read(_python_licence())}
    for name, distribution in sorted(sources.distributions.items(), key=lambda s: s[0].lower()):
        if name != "cytarium":
            licence = declared_licence(distribution)
            sections[f"{name} {distribution.version}: {licence}"] = _notice(distribution)
    for name, library in sorted(sources.libraries.items()):
        sections[f"{name}: {library.licence}"] = _read(_system_notices(library))
    for text in sorted(TEXTS.glob("*-*.txt")):
        sections[f"The text of {text.stem}"] = _read([text])
    rule = "=" * 100
    bodies = (f"{rule}\n{title}\n{rule}\n\n{text}" for title, text in sections.items())
    return "\n\n".join([_read([TEXTS / "preface.txt"]), "\n".join(sections), *bodies]) + "\n"


def _notice(distribution: Distribution) -> str:
    files = [f for f in distribution.files or () if LICENCE_FILE.search(str(f))]
    if text := _read(Path(str(f.locate())) for f in files if f.suffix not in CODE):
        return text
    fields = ("Author", "Author-email", "Home-page", "Project-URL", "License")
    told = [f"{k}: {value}" for k in fields for value in distribution.metadata.get_all(k, [])]
    return "\n".join(["It ships no licence file. The standard texts are at the end.", *told])


def _python_licence() -> list[Path]:
    folders = (sysconfig.get_path("stdlib"), sys.base_prefix)
    return [path for folder in folders for path in Path(folder).glob("LICENSE*.txt")]


def _system_notices(library: Library) -> list[Path]:
    patterns = (f"doc/{library.packages}/copyright", f"licenses/{library.packages}/*")
    shares = (Path("/usr/share"), FETCHED / "usr/share")
    return sorted(path for share in shares for pattern in patterns for path in share.glob(pattern))


def _read(paths: Iterable[Path]) -> str:
    texts = (path.read_text("utf-8", "replace").strip() for path in paths if path.is_file())
    return "\n\n".join(dict.fromkeys(texts))
