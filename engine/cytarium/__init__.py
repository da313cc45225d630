"""Cytarium's headless engine: DEEF for samples and scSPaC for cells.

The public names load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cytarium.errors import CytariumError

if TYPE_CHECKING:
    from cytarium.api.analysis import Analysis
    from cytarium.api.shortcuts import cluster, deef
    from cytarium.cells.nmf import nmf
    from cytarium.io.fcs import read_fcs
    from cytarium.samples.decomposition import decompose
    from cytarium.samples.density import knn_density

__all__ = [
    "Analysis",
    "CytariumError",
    "cluster",
    "decompose",
    "deef",
    "knn_density",
    "nmf",
    "read_fcs",
]

_HOMES = {
    "Analysis": "api.analysis",
    "cluster": "api.shortcuts",
    "decompose": "samples.decomposition",
    "deef": "api.shortcuts",
    "knn_density": "samples.density",
    "nmf": "cells.nmf",
    "read_fcs": "io.fcs",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'cytarium' has no attribute {name!r}")
    return getattr(import_module(f"cytarium.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
