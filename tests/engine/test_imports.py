import subprocess
import sys

import pytest

SLOW = {"scanpy", "umap", "sklearn", "flowkit", "anndata", "matplotlib", "scipy.stats"}


@pytest.mark.parametrize(
    ("module", "deferred"),
    [
        ("cytarium", SLOW | {"numpy", "pandas", "numba"}),
        ("cytarium.cli.commands", SLOW | {"PySide6", "numba", "scipy.special"}),
        ("cytarium_desktop.app", SLOW | {"pandas", "numba", "pydantic", "pyqtgraph"}),
        ("cytarium_desktop.shell.workspace", SLOW),
    ],
)
def test_slow_imports_stay_deferred(module, deferred):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not deferred & set(loaded.stdout.split())
