"""Makes numba compile for a kind of processor, so that one cache serves many computers."""

import os
import platform
import sys

import numpy as np


def use_shipped_kernels() -> None:
    """Call this before numba is imported."""
    os.environ["NUMBA_CACHE_LOCATOR_CLASSES"] = "installer.frozen.kernel_cache.Locator"
    if baseline := baseline_processor():
        os.environ.update(NUMBA_CPU_NAME=baseline, NUMBA_CPU_FEATURES="")


def baseline_processor() -> str | None:
    """None leaves numba to compile for this very processor, once for each user."""
    if sys.platform == "darwin" and platform.machine() == "arm64":
        return "apple-m1"
    extensions = np.show_config(mode="dicts")["SIMD Extensions"]
    # AVX2 and FMA, which most PCs since 2015 have.
    return "x86-64-v3" if "X86_V3" in extensions.get("found", ()) else None
