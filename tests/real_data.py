"""Public data sets that lie beside the checkout. Tests skip where they are absent."""

import os
from pathlib import Path

import pytest

ROOT = Path(os.environ.get("CYTARIUM_DATA", Path(__file__).parents[2] / "shared" / "data"))


def real(relative):
    path = ROOT / relative
    if not path.exists():
        pytest.skip(f"the public data set {relative} is not at {ROOT}; set CYTARIUM_DATA")
    return path
