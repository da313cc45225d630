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


def test_the_window_has_numba_before_its_own_thread_loads_pyqtgraph():
    """Loaded at once, the two could deadlock over colorama and leave numba broken."""
    code = "import sys, cytarium_desktop.shell.main_window as w; w._engine(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "numba" in loaded and "pyqtgraph" not in loaded
