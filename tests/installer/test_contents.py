import ast
from pathlib import Path

import pytest
from installer.bundling.contents import COPYLEFT_MODULES, UNUSED_MODULES, used

ROOT = Path(__file__).parents[2]


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_cytarium_imports_nothing_that_the_bundle_leaves_out():
    sources = [*ROOT.glob("engine/**/*.py"), *ROOT.glob("desktop_app/**/*.py")]
    imported = {f"{name}." for path in sources for name in imported_by(path)}
    left_out = tuple(f"{name}." for name in UNUSED_MODULES + COPYLEFT_MODULES)
    assert "numpy." in imported
    assert not {name for name in imported if name.startswith(left_out)}


@pytest.mark.parametrize(
    ("name", "kept"),
    [
        ("PySide6/Qt/plugins/platforms/libqxcb.so", True),
        ("PySide6/Qt/plugins/platforms/libqcocoa.dylib", True),
        ("PySide6/plugins/platforms/qwindows.dll", True),
        ("PySide6/plugins/iconengines/qsvgicon.dll", True),
        ("cytarium_resources/manual/installing.md", True),
        ("cytarium_resources/manual/guide/window.md", True),
        ("VCRUNTIME140.dll", True),
        ("ucrtbase.dll", False),
        ("api-ms-win-crt-heap-l1-1-0.dll", False),
        ("PySide6/Qt/plugins/platforms/libqvnc.so", False),
        ("PySide6/plugins/platforminputcontexts/qtvirtualkeyboardplugin.dll", False),
        ("PySide6/Qt/lib/QtNetwork.framework/Versions/A/QtNetwork", False),
    ],
)
def test_files_are_sorted_alike_on_every_system(name, kept):
    assert bool(used([(name, "/somewhere", "BINARY")])) == kept
    assert bool(used([("link", name, "SYMLINK")])) == kept
