"""Loads ahead of time the slow libraries that a first analysis would wait for."""

import threading
from importlib import import_module

from cytarium.progress import Progress
from cytarium.workflow.kernel_stamp import kernels_are_compiled

LIBRARIES = ("anndata", "scipy.stats", "sklearn.linear_model", "sklearn.pipeline")

_loading = threading.Lock()


def preload(progress: Progress) -> None:
    with _loading:
        import numpy as np

        from cytarium.numerics.binning import uppermost

        for name in LIBRARIES:
            progress(0)
            import_module(name)
        progress(0)
        if kernels_are_compiled():  # numba sets itself up for its first kernel, whichever that is.
            uppermost(np.zeros(1), np.zeros(1), [(0, 1)] * 2, (1, 1))


def wait_for_preloading() -> None:
    """Two threads that import parts of one library can leave it half loaded."""
    with _loading:
        pass
