import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parents[2] / "installer" / "linux"

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="These scripts are for Linux.")


@pytest.fixture
def home(tmp_path):
    (home := tmp_path / "Zoë's $home").mkdir()
    return home


@pytest.fixture
def bundle(tmp_path):
    """Its programs only write their arguments down."""
    (bundle := tmp_path / "memory stick").mkdir()
    for script in ("install.sh", "uninstall.sh"):
        shutil.copy(SCRIPTS / script, bundle)
    for program in ("cytarium", "cytarium-desktop"):
        (bundle / program).write_text(
            '#!/bin/sh\necho "$@" >"$HOME/new"\nmv "$HOME/new" "$HOME/got"\n'
        )
        (bundle / program).chmod(0o755)
    (bundle / "cytarium.svg").write_text("<svg/>")
    return bundle


def run(home, *command):
    environment = {"HOME": str(home), "PATH": os.defpath, "LANG": "C.UTF-8"}
    return subprocess.check_output(command, env=environment, text=True)


def test_removing_leaves_nothing_but_the_users_work(home, bundle):
    work = home / ".local/share/Cytarium/recovery/unsaved.cytarium"
    work.parent.mkdir(parents=True)
    work.touch()
    run(home, bundle / "install.sh")
    run(home, home / ".local/bin/cytarium", "hello")
    assert (home / "got").read_text() == "hello\n"

    run(home, home / ".local/lib/cytarium/uninstall.sh")
    assert list(home.rglob("*cytarium*")) == [work]
    assert not [f for f in home.rglob("*") if f.is_file() and b"cytarium" in f.read_bytes()]


def test_an_upgrade_keeps_no_older_file(home, bundle):
    (bundle / "older").touch()
    run(home, bundle / "install.sh")
    (bundle / "older").rename(bundle / "newer")
    run(home, bundle / "install.sh")
    run(home, home / ".local/lib/cytarium/install.sh")
    assert [path.name for path in home.glob(".local/lib/*/*er")] == ["newer"]


def test_another_command_of_the_same_name_is_left_alone(home, bundle):
    other = home / ".local/bin/cytarium"
    other.parent.mkdir(parents=True)
    other.write_text("from pip")
    assert "left as it is" in run(home, bundle / "install.sh")
    run(home, bundle / "uninstall.sh")
    assert other.read_text() == "from pip"


@pytest.mark.skipif(not shutil.which("gio", path=os.defpath), reason="It needs GLib's gio.")
def test_the_menu_entry_opens_a_project(home, bundle):
    run(home, bundle / "install.sh")
    project = home / "my work.cytarium"
    run(home, "gio", "launch", home / ".local/share/applications/cytarium.desktop", project)
    deadline = time.monotonic() + 20
    while not (home / "got").exists() and time.monotonic() < deadline:
        time.sleep(0.02)
    assert (home / "got").read_text("utf-8") == f"{project}\n"
