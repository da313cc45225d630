from importlib.metadata import PathDistribution, distribution

import pytest
from installer.bundling.licences import is_copyleft, trace
from installer.bundling.notices import notices
from packaging.requirements import Requirement


def wheel(site, name, metadata, *files):
    """An installed package, and its files as PyInstaller would list them."""
    info = site / f"{name}-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Name: {name}\nVersion: 1\n{metadata}\n")
    (info / "LICENSE").write_text(f"The terms of {name}.")
    (info / "RECORD").write_text("\n".join(f"{f},," for f in (*files, f"{info.name}/LICENSE")))
    for file in files:
        (site / file).parent.mkdir(parents=True, exist_ok=True)
        (site / file).touch()
    entries = [(f, str(site / f), "PYMODULE" if f.endswith(".py") else "BINARY") for f in files]
    return entries, [PathDistribution(info)]


@pytest.mark.parametrize(
    "licence",
    [
        "GPL-3.0-or-later",
        "AGPL-3.0-only",
        "GPLv2+",
        "GNU GENERAL PUBLIC LICENSE",
        "GNU Affero General Public License v3",
        "GPL-2.0-only OR GPL-3.0-only",
        "GPL-2.0-only AND (MIT OR BSD-3-Clause)",
    ],
)
def test_these_are_copyleft(licence):
    assert is_copyleft(licence)


@pytest.mark.parametrize(
    "licence",
    [
        "MIT",
        "LGPL-2.1-or-later",
        "GNU Lesser General Public License v3 (LGPLv3)",
        "LGPL-3.0-only OR GPL-2.0-only OR GPL-3.0-only",
        "BSD-3-Clause AND GPL-3.0-or-later WITH GCC-exception-3.1",
    ],
)
def test_these_are_not(licence):
    assert not is_copyleft(licence)


@pytest.mark.parametrize(
    "metadata",
    [
        "License-Expression: GPL-3.0-or-later",
        "License: GNU General Public License (GPL)",
        "Classifier: License :: OSI Approved :: GNU Affero General Public License v3",
        "Summary: no licence at all",
    ],
)
def test_a_package_is_refused_for_its_licence(tmp_path, metadata):
    (refusal,) = trace(*wheel(tmp_path, "graphs", metadata, "graphs.py")).refusals
    assert "licence of graphs" in refusal


@pytest.mark.parametrize(
    "file",
    [
        "fast.libs/libreadline-1a2b.so.8",
        "fast/.dylibs/libfftw3.3.dylib",
        "PySide6/Qt/lib/libQt6VirtualKeyboard.so.6",
        "PySide6/Qt/lib/libQt6WaylandCompositor.so.6",
        "PySide6/Qt6Charts.dll",
        "PySide6/Qt/lib/QtGraphs.framework/Versions/A/QtGraphs",
    ],
)
def test_a_gpl_library_is_refused_inside_a_permissive_wheel(tmp_path, file):
    fine = "PySide6/Qt/lib/libQt6Core.so.6"
    (refusal,) = trace(*wheel(tmp_path, "fast", "License: MIT", file, fine)).refusals
    assert file in refusal


@pytest.mark.parametrize("name", ["libreadline.so.8", "libgdbm.so.6", "libnew.so.1", "libssl.so.1"])
def test_a_system_library_must_be_known_to_be_free(name):
    entries = [(file, f"/usr/lib/{file}", "BINARY") for file in (name, "libxcb-cursor.so.0")]
    sources = trace(entries, [])
    (refusal,) = sources.refusals
    assert name in refusal
    assert list(sources.libraries) == ["XCB"]


def test_a_module_of_no_package_is_refused(tmp_path):
    assert trace([("stray", str(tmp_path / "site-packages" / "stray.py"), "PYMODULE")], []).refusals


def test_only_the_run_time_parts_of_pyinstaller_pass(tmp_path):
    files = "PyInstaller/hooks/rthooks/start.py", "PyInstaller/building.py"
    (refusal,) = trace(*wheel(tmp_path, "pyinstaller", "License: GPLv2", *files)).refusals
    assert "building.py" in refusal


def test_the_notices_hold_each_licence(tmp_path):
    text = notices(trace(*wheel(tmp_path, "plots", "License-Expression: MIT", "plots.py")))
    for part in ("plots 1: MIT", "The terms of plots.", "GNU LESSER GENERAL PUBLIC LICENSE"):
        assert part in text


def test_nothing_that_cytarium_requires_is_copyleft():
    required, waiting = {}, ["cytarium"]
    while waiting:
        found = distribution(waiting.pop())
        if found.name not in required:
            required[found.name] = found
            needs = map(Requirement, found.requires or ())
            waiting += [n.name for n in needs if not n.marker or n.marker.evaluate({"extra": ""})]
    metadata = [f for d in required.values() for f in d.files if f.name == "METADATA"]
    sources = trace([(str(f), str(f.locate()), "DATA") for f in metadata], required.values())
    assert {"numpy", "scanpy", "PySide6_Essentials"} <= sources.distributions.keys()
    assert not sources.refusals
