"""Traces each file of the bundle to its licence, and refuses whatever is GPL, AGPL or unknown."""

import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from importlib.metadata import Distribution
from pathlib import Path, PurePath

from installer.bundling import BUILD, INSTALLER, Entry

# They may hide in a wheel whose own licence is permissive.
GPL_LIBRARIES = re.compile(
    r"(^|/)(lib)?(readline|history|gdbm|db-\d|fftw|gsl|glpk|igraph|imagequant|jbig|lzo|x26[45])"
    r"[^/]*\.(so|dylib|dll|pyd)"
)

# Qt's wheels say LGPL, but also hold modules that are GPL only. Those named here are LGPL.
LGPL_QT_MODULES = {
    *("Core", "DBus", "Gui", "OpenGL", "OpenGLWidgets", "PrintSupport", "Svg", "SvgWidgets"),
    *("Test", "WaylandClient", "Widgets", "XcbQpa"),
}

# PyInstaller is GPL, but for what lies in these folders and has these licences.
PYINSTALLER_RUNTIME = {"loader", "rthooks", "fake-modules"}
PYINSTALLER_PARTS = {
    "pyinstaller": "Apache-2.0 AND GPL-2.0-or-later WITH Bootloader-exception",
    "pyinstaller-hooks-contrib": "Apache-2.0",
}


@dataclass(frozen=True)
class Library:
    """One that comes from no wheel. `packages` matches the system's packages with its notice."""

    files: str
    licence: str
    packages: str


LIBRARIES = {
    "bzip2": Library("libbz2", "bzip2-1.0.6", "*bz*2*"),
    "Expat": Library("libexpat", "MIT", "*expat*"),
    "libffi": Library("(lib)?ffi[-.]", "MIT", "libffi*"),
    "libglvnd": Library("lib(EGL|GL|GLX|GLdispatch|OpenGL)[.]", "MIT", "libglvnd*"),
    "liblzma": Library("liblzma", "0BSD or public domain", "liblzma*"),
    "libuuid": Library("libuuid", "BSD-3-Clause", "libuuid*"),
    "Microsoft's C runtime": Library(
        "(?i)vcruntime|msvcp|vcomp", "Microsoft Distributable Code", "none"
    ),
    "mpdecimal": Library("libmpdec", "BSD-2-Clause", "*mpdec*"),
    "OpenSSL 3": Library(r"lib(ssl|crypto)(\.so)?[-.]3", "Apache-2.0", "libssl3*"),
    "SQLite": Library("(lib)?sqlite3", "public domain", "libsqlite3*"),
    "XCB": Library("libxcb-", "MIT", "libxcb-*"),
    "xkbcommon": Library("libxkbcommon", "MIT", "libxkbcommon*"),
    "zlib": Library("zlib", "Zlib", "zlib*"),
    "Zstandard": Library("(lib)?zstd[-.]", "BSD-3-Clause", "libzstd*"),
}


@dataclass
class Sources:
    """What the bundle is made of, beyond Python and Cytarium, and what may not be in it."""

    distributions: dict[str, Distribution] = field(default_factory=dict)
    libraries: dict[str, Library] = field(default_factory=dict)
    refusals: set[str] = field(default_factory=set)


def trace(entries: Sequence[Entry], installed: Iterable[Distribution]) -> Sources:
    owners = {
        Path(str(file.locate())).resolve(): distribution
        for distribution in installed
        for file in distribution.files or ()
    }
    sources = Sources()
    for name, source, kind in entries:
        if kind == "SYMLINK" or source in (None, "-"):  # Links and namespaces have no content.
            continue
        path, name = Path(source).resolve(), PurePath(name).as_posix()
        if kind in ("BINARY", "EXTENSION") and (refusal := _refusal_by_name(name)):
            sources.refusals.add(refusal)
        elif owner := owners.get(path):
            sources.distributions[owner.name] = owner
            if owner.name in PYINSTALLER_PARTS and not PYINSTALLER_RUNTIME & {*path.parts}:
                sources.refusals.add(f"{name} is a part of PyInstaller that is GPL.")
        elif kind == "BINARY" and not re.match(r"(lib)?python", name, re.IGNORECASE):
            known = {k: v for k, v in LIBRARIES.items() if re.match(v.files, Path(name).name)}
            sources.libraries |= known
            if not known:
                sources.refusals.add(f"The licence of {name} is unknown. Add it to LIBRARIES.")
        elif kind != "BINARY" and not _is_pythons_or_ours(path):
            sources.refusals.add(f"{name} comes from {path}, which belongs to no known package.")
    for title, distribution in sources.distributions.items():
        licence = declared_licence(distribution)
        if not licence or is_copyleft(licence):
            sources.refusals.add(f"The licence of {title} is {licence or 'unknown'}.")
    return sources


def declared_licence(distribution: Distribution) -> str:
    if distribution.name in PYINSTALLER_PARTS:
        return PYINSTALLER_PARTS[distribution.name]
    metadata = distribution.metadata
    classified = [
        classifier.rpartition(" :: ")[2]
        for classifier in metadata.get_all("Classifier", [])
        if classifier.startswith("License ::")
    ]
    # The old field may hold whole texts, with those of vendored code after the first.
    heading = "".join(metadata.get_all("License", [])).strip().partition("\n")[0]
    if not classified or is_copyleft(heading):
        classified.append(heading)
    return " AND ".join(metadata.get_all("License-Expression", classified))


def is_copyleft(licence: str) -> bool:
    """Whether it leaves no choice but the GPL or AGPL. The LGPL and linking exceptions pass."""
    licence = re.sub(r"GPL\S* WITH \S+", "", licence)
    # Within brackets or beside AND, an OR may not free the whole, so then every part counts.
    choices = [licence] if " AND " in licence else licence.split(" OR ")
    gpl = re.compile(r"(?<!L)GPL|(?<!Lesser )(?<!Library )General Public Licen", re.IGNORECASE)
    return all(gpl.search(choice) for choice in choices)


def _refusal_by_name(name: str) -> str | None:
    if GPL_LIBRARIES.search(name):
        return f"{name} is under the GPL or AGPL."
    qt = re.match(r"(?:lib)?Qt6?([A-Z3]\w+)", PurePath(name).name)
    if qt and qt[1] not in LGPL_QT_MODULES:
        return f"{name} is not among the Qt modules that are known to be LGPL."
    return None


def _is_pythons_or_ours(path: Path) -> bool:
    if {"site-packages", "dist-packages"} & {*path.parts}:
        return False
    return any(path.is_relative_to(Path(r).resolve()) for r in (sys.base_prefix, BUILD, INSTALLER))
