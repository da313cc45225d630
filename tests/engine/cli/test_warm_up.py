import importlib
import json
import pkgutil
import subprocess
import sys

import pytest

import cytarium
from cytarium.numerics.kernel import Kernel
from cytarium.workflow.kernel_stamp import kernels_are_compiled


def compiled(member):
    return member.compiled if isinstance(member, Kernel) else member


def signatures():
    """By kernel, how many signatures it has. None for one that only other kernels have called."""
    from numba.core.dispatcher import Dispatcher

    kernels = set()
    for module in pkgutil.walk_packages(cytarium.__path__, "cytarium."):
        if module.name != "cytarium.__main__":
            members = vars(importlib.import_module(module.name)).values()
            kernels |= {each for each in map(compiled, members) if isinstance(each, Dispatcher)}
    # A kernel that is loaded from the cache brings those that it calls along, unseen.
    inner, callers = set(), [kernel for kernel in kernels if kernel.signatures]
    while callers:
        function = callers.pop().py_func
        named = (compiled(function.__globals__.get(name)) for name in function.__code__.co_names)
        called = {each for each in named if isinstance(each, Dispatcher)} - inner
        inner |= called
        callers += called
    return {
        f"{each.__module__}.{each.__name__}": len(each.signatures) or (None if each in inner else 0)
        for each in kernels
    }


@pytest.fixture(scope="module")
def counted(tmp_path_factory):
    """From a fresh process, where no other test has compiled anything."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CYTARIUM_HOME", str(tmp_path_factory.mktemp("home")))
        assert not kernels_are_compiled()
        ran = subprocess.run([sys.executable, __file__], capture_output=True, text=True)
        assert ran.returncode == 0, ran.stderr
        assert kernels_are_compiled()
    return json.loads(ran.stdout.splitlines()[-1])


@pytest.mark.long
def test_every_kernel_is_compiled(counted):
    warmed, _ = counted
    assert len(warmed) > 20
    assert [name for name, count in warmed.items() if count == 0] == []


def test_the_examples_compile_nothing_more(counted):
    warmed, used = counted
    assert used == warmed


if __name__ == "__main__":
    from cytarium.cli import main

    assert main(["warm-up"]) == 0
    warmed = signatures()
    cytarium.Analysis.example("pbmc").update(["embedding", "marker_genes"])
    cytarium.Analysis.example("raw-plate").update(["deef", "clusters"])
    print(json.dumps([warmed, signatures()]))
