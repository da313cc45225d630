"""What the bundle leaves out, of all that PyInstaller would put in."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from installer.bundling import Entry

# Libraries name these in code that Cytarium never reaches.
UNUSED_MODULES = """
    formulaic patsy pyarrow pynndescent seaborn statsmodels umap tornado
    _distutils_hack distutils hatchling pip pkg_resources setuptools PyInstaller
    curses _curses idlelib lib2to3 pydoc_data tkinter _tkinter
    numba.np.ufunc.omppool numba.np.ufunc.tbbpool numba.pycc numba.tests
    PIL.AvifImagePlugin PIL._avif PIL.ImageTk PIL._imagingtk
    PySide6.QtNetwork PySide6.QtQml PySide6.QtQuick PySide6.QtUiTools PySide6.QtDesigner
""".split()  # noqa: SIM905

# Parts of Python that link to GPL or AGPL libraries: readline, GDBM and Berkeley DB.
COPYLEFT_MODULES = ["readline", "_gdbm", "_dbm"]

USED_QT_PLUGINS = re.compile(
    r"/platforms/(lib)?q(xcb|wayland|offscreen|windows|cocoa)\."
    r"|/(lib)?(qsvg|qsvgicon|qxdgdesktopportal|(compose|ibus)platforminputcontextplugin)\."
    r"|/wayland-decoration-client/|/libxdg-shell\."
)

UNUSED_FILES = re.compile(
    # These come only with plugins that are left out.
    r"Qt6?(Network|Pdf|Qml|Quick|VirtualKeyboard|Egl|WlShell)|opengl32sw"
    r"|^PySide6/(Qt/)?translations/"
    r"|^matplotlib/mpl-data/(sample_data|images)/"
    r"|^sklearn/datasets/(data|descr|images)/"
    r"|/tests/|\.(pyi|pyx|pxd|pxi|tp|c|cpp|h|hpp|a|lib)$"
    # Windows 10 has these, and uses its own whatever lies beside a program.
    r"|(?i:^(ucrtbase|api-ms-win-.*)\.dll$)"
    # It holds the path of the build's folder.
    r"|\.dist-info/direct_url\.json$"
)


def used(entries: Sequence[Entry]) -> list[Entry]:
    return [entry for entry in entries if _is_used(*entry)]


def _is_used(name: str, source: str, kind: str) -> bool:
    # A link's source is the file in the bundle that it leads to.
    paths = [
        PurePath(path).as_posix() for path in ((name, source) if kind == "SYMLINK" else [name])
    ]
    return not any(UNUSED_FILES.search(path) or _is_unused_plugin(path) for path in paths)


def _is_unused_plugin(path: str) -> bool:
    return bool(re.match(r"PySide6/(Qt/)?plugins/", path)) and not USED_QT_PLUGINS.search(path)
