import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
KERNEL = "from numba import njit\n@njit(cache=True)\ndef double(x):\n    return 2 * x\n"
PROGRAM = """
import sys
from pathlib import Path
from installer.frozen import kernel_cache, processor

processor.use_shipped_kernels()
kernel_cache.SHIPPED = Path(sys.argv[1])
sys.path.append(sys.argv[2])
from kernel import double

assert double(21) == 42
print("loaded" if double.stats.cache_hits else "compiled")
"""


def launch(shipped, place, home):
    place.mkdir(exist_ok=True)
    (place / "kernel.py").write_text(KERNEL)
    command = [sys.executable, "-c", PROGRAM, shipped, place]
    environment = os.environ | {"CYTARIUM_HOME": str(home)}
    return subprocess.check_output(command, cwd=ROOT, env=environment, text=True).strip()


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    build = tmp_path_factory.mktemp("build")
    (build / "nothing").mkdir()
    (build / "nothing" / "yet").touch()
    empty = shutil.make_archive(build / "empty", "zip", build / "nothing")
    assert launch(empty, build / "source", build / "home") == "compiled"
    (cache,) = (build / "home" / "kernels").iterdir()
    return shutil.make_archive(build / "kernels", "zip", cache)


def test_a_new_user_compiles_nothing_wherever_the_bundle_lies(shipped, tmp_path):
    assert launch(shipped, tmp_path / "lab programs", tmp_path / "home") == "loaded"


def test_nor_does_a_user_whose_folder_cannot_be_made(shipped, tmp_path):
    (tmp_path / "file").touch()
    assert launch(shipped, tmp_path / "lab programs", tmp_path / "file" / "home") == "loaded"
