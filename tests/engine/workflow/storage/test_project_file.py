import errno
import io
import json
import os
import random
import shutil
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cytarium import Analysis, CytariumError
from cytarium.errors import FileError
from cytarium.workflow.data_files import relinked
from cytarium.workflow.storage import project_file
from cytarium.workflow.storage.project_file import ChangedElsewhere, load_project
from sameness import assert_same
from small_data import write_plate


@pytest.fixture
def saved(mapped, plate):
    mapped.save(plate.parent / "work.cytarium")
    return plate.parent / "work.cytarium"


def rewritten(path, change):
    """The same archive with `change(name, content)` applied to each member."""
    with zipfile.ZipFile(path) as archive:
        members = {name: change(name, archive.read(name)) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def test_a_project_moved_with_its_data_opens_whole(mapped, saved, tmp_path):
    moved = shutil.move(saved.parent, tmp_path / "Données de Zoë 2")
    opened = Analysis.open(Path(moved, saved.name))
    # Only the sheet's place has changed.
    unmoved = opened.project.changed("sheet", sheet_files=mapped.run("sheet").sheet_files)
    assert unmoved.settings == mapped.project.settings
    assert opened.project.finished_steps() == ["deef"]
    assert not any(file.missing for file in opened.project.files)
    assert_same(mapped.project.runs[0].result, opened.run("deef"))
    assert opened.run("deef", power=1).theta.shape[0] == 5


def test_results_open_without_the_data(mapped, saved, plate, tmp_path):
    expected = mapped.table("theta")
    shutil.rmtree(plate)
    opened = Analysis.open(saved)
    pd.testing.assert_frame_equal(opened.table("theta"), expected)
    assert tmp_path / "out" / "theta.csv" in opened.write(tmp_path / "out")
    with pytest.raises(FileError, match=r"well_0\.fcs.*not there"):
        opened.run("deef", power=1)


def test_data_renamed_below_the_project_is_found_by_content(saved, plate):
    (plate / "well_1.fcs").rename(plate / "another name.fcs")
    plate.rename(plate.parent / "archive")
    project = load_project(saved).project
    assert project.files[1].path == plate.parent / "archive" / "another name.fcs"
    assert project.finished_steps() == ["deef"]


def test_locating_takes_only_files_with_the_same_content(saved, plate, tmp_path):
    elsewhere = shutil.move(plate, tmp_path / "elsewhere")
    files = load_project(saved).project.files
    assert all(file.missing for file in relinked(files, write_plate(tmp_path / "other", seed=1)))
    assert not any(file.missing for file in relinked(files, Path(elsewhere)))


def test_identical_copies_are_found_again_each_by_its_own_name(plate):
    for day in ("day1", "day2"):
        shutil.copytree(plate, plate.parent / "days" / day)
    Analysis(plate.parent / "days").save(plate.parent / "work.cytarium")
    shutil.rmtree(plate)
    moved = (plate.parent / "days").rename(plate.parent / "moved")
    files = load_project(plate.parent / "work.cytarium").project.files
    assert [file.path for file in files] == [moved / file.name for file in files]


@pytest.mark.skipif(os.name == "nt", reason="links need special rights on Windows")
def test_a_project_finds_its_data_by_whichever_link_it_is_reached(mapped, tmp_path):
    real = tmp_path / "far" / "down"
    real.mkdir(parents=True)
    (tmp_path / "link").symlink_to(real)
    mapped.save(tmp_path / "link" / "a.cytarium")
    (real.parent / "shortcut.cytarium").symlink_to(real / "a.cytarium")
    for path in ("link/a", "far/down/a", "link/../down/a", "far/shortcut"):
        files = load_project(tmp_path / f"{path}.cytarium").project.files
        assert not any(file.missing for file in files), path


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_file_name_that_is_not_utf_8_is_saved_and_found_again(plate, tmp_path):
    (plate / "well_0.fcs").rename(plate / os.fsdecode(b"caf\xe9.fcs"))
    Analysis(plate).save(tmp_path / "far" / "a.cytarium")
    table = Analysis.open(tmp_path / "far" / "a.cytarium").table("sample_list")
    assert table["sample"][0] == "caf\ufffd"


def test_changed_data_marks_its_results_out_of_date(saved, plate):
    write_plate(plate, seed=1)
    project = load_project(saved).project
    assert project.finished_steps() == [] and len(project.runs) == 1
    assert project.returned_to(project.runs[0]).finished_steps() == []


@pytest.mark.skipif(os.name == "nt", reason="Windows keeps no time of renaming")
def test_two_wells_of_one_size_and_date_that_swap_names_are_noticed(mapped, saved, plate):
    one, other = plate / "well_0.fcs", plate / "well_1.fcs"
    for path in (one, other):
        os.utime(path, (1e9, 1e9))
    mapped.save(saved)
    spare = one.rename(plate / "spare")
    other.rename(one)
    spare.rename(other)
    assert load_project(saved).project.finished_steps() == []


def test_a_save_does_not_replace_another_windows_changes(saved):
    first, second = Analysis.open(saved), Analysis.open(saved)
    first.set("deef", power=1)
    first.save(saved)
    first.save(saved)
    with pytest.raises(ChangedElsewhere):
        second.save(saved)
    assert load_project(saved).project.settings["deef"].power == 1


@pytest.mark.parametrize(
    ("code", "words"), [(errno.ENOSPC, "disk is full"), (errno.EROFS, "read-only")]
)
def test_a_failed_save_leaves_the_last_good_file(mapped, saved, monkeypatch, code, words):
    def fail(blob, file, progress):
        file.write(b"half")
        raise OSError(code, os.strerror(code))

    before = saved.read_bytes(), sorted(saved.parent.iterdir())
    monkeypatch.setattr(project_file, "write_blob", fail)
    with pytest.raises(FileError, match=f"{words}.*unchanged"):
        mapped.save(saved)
    assert (saved.read_bytes(), sorted(saved.parent.iterdir())) == before


def test_a_newer_format_is_refused_by_name(saved):
    def newer(name, content):
        if name != "project.json":
            return content
        return json.dumps(json.loads(content) | {"format_version": 99, "written_by": "Cytarium 7"})

    rewritten(saved, newer)
    with pytest.raises(FileError, match="Cytarium 7 in format 99"):
        load_project(saved)


def test_a_pickled_array_is_refused_unread(saved, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    pickled = io.BytesIO()
    np.save(pickled, np.array([MakesAFolder()], object), allow_pickle=True)
    rewritten(saved, lambda name, content: pickled.getvalue() if name.endswith(".npy") else content)
    with pytest.raises(FileError, match="damaged"):
        load_project(saved)
    assert not (tmp_path / "ran").exists()


def test_a_damaged_copy_gives_our_error_or_the_same_result(mapped, saved):
    whole, chance, refused = saved.read_bytes(), random.Random(0), 0
    for trial in range(80):
        at = chance.randrange(len(whole))
        saved.write_bytes(whole[:at] + (b"\xff\x00" + whole[at + 2 :] if trial % 2 else b""))
        try:
            assert_same(load_project(saved).project.runs[0].result, mapped.run("deef"))
        except CytariumError:
            refused += 1
    assert refused > 40


def test_runs_share_their_arrays_in_the_file(mapped, saved):
    def arrays():
        with zipfile.ZipFile(saved) as archive:
            return [name for name in archive.namelist() if name.endswith(".npy")]

    before = arrays()
    mapped.set("cohort", skip_bad_files=True)
    mapped.run("deef")
    mapped.save(saved)
    assert len(load_project(saved).project.runs) == 2 and arrays() == before


def test_a_pack_opens_with_its_data_wherever_it_is_unzipped(mapped, plate, tmp_path):
    mapped.export("pack", tmp_path / "class.zip")
    shutil.rmtree(plate)
    shutil.unpack_archive(tmp_path / "class.zip", tmp_path / "student")
    opened = Analysis.open(tmp_path / "student" / "analysis.cytarium")
    assert opened.project.finished_steps() == ["deef"]
    assert opened.run("deef", power=1).theta.shape[0] == 5
    with zipfile.ZipFile(tmp_path / "student" / "analysis.cytarium") as archive:
        assert b"study" not in archive.read("project.json")


def test_an_array_with_a_damaged_header_is_called_damaged(saved):
    rewritten(saved, lambda name, content: content.replace(b"'descr'", b"'d\xff\x00cr'"))
    with pytest.raises(FileError, match="damaged"):
        load_project(saved)
