"""The figures, tables and files that results give. Tabs and the report follow this order."""

from importlib import import_module
from importlib.util import find_spec

_NAMES = ("data", "preprocessing", "clustering", "deef", "spade", "mds", "association")
MODULES = [import_module(f"{__name__}.{n}") for n in _NAMES if find_spec(f"{__name__}.{n}")]
