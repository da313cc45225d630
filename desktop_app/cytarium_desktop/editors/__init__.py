"""The pages that cannot be declared as figures and tables: sheets, gates and the like."""

from importlib import import_module
from importlib.util import find_spec

_NAMES = ("data", "preprocessing", "clustering")
_MODULES = [import_module(f"{__name__}.{n}") for n in _NAMES if find_spec(f"{__name__}.{n}")]
EDITORS = [editor for module in _MODULES for editor in module.EDITORS]
