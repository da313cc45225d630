"""The steps of each kind of analysis. Docks list them in this order."""

from importlib import import_module
from importlib.util import find_spec

_NAMES = ("reading", "preprocessing", "clustering", "deef", "deef_extras")
MODULES = [import_module(f"{__name__}.{n}") for n in _NAMES if find_spec(f"{__name__}.{n}")]
