import shutil

import anndata
import numpy as np
import pandas as pd
import pytest

from cytarium import Analysis, CytariumError
from cytarium.prepare.gates import Gate, MovedGate
from gating_data import box
from small_data import write_plate


def test_data_in_memory_cannot_be_handed_over_as_if_it_were_in_files(counts, tmp_path):
    analysis = Analysis(anndata.read_h5ad(counts))
    with pytest.raises(CytariumError, match="in memory"):
        analysis.save(tmp_path / "a.cytarium")
    for name, file in (("script", "a.py"), ("pack", "a.zip")):
        with pytest.raises(CytariumError, match="in memory"):
            analysis.export(name, tmp_path / file)


def test_neither_data_nor_sheet_is_replaced_by_a_slip(mapped, plate):
    before = {path: path.read_bytes() for path in plate.iterdir()}
    with pytest.raises(CytariumError, match="data files"):
        mapped.export("artificial_sample", plate / "well_0.fcs")
    with pytest.raises(CytariumError, match=r"\.cytarium"):
        mapped.save(plate / "samples.csv")
    for name in ("report", "artificial_sample"):
        with pytest.raises(CytariumError, match="End its name"):
            mapped.export(name, plate / "samples.csv")
    assert {path: path.read_bytes() for path in plate.iterdir()} == before


def test_a_path_that_cannot_exist_is_refused_in_our_words(mapped, tmp_path):
    with pytest.raises(CytariumError, match="could not be written"):
        mapped.export("theta", tmp_path / f"{'x' * 300}.csv")


def test_a_tilde_is_the_home_folder(mapped, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path / "study")
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    mapped.save("~/a.cytarium")
    assert (tmp_path / "a.cytarium").exists() and Analysis.open("~/a.cytarium").project.runs


def test_numpy_values_as_options_are_saved(mapped, tmp_path):
    mapped.display({"coordinate": np.int64(2)})
    mapped.run("deef", markers=np.array(["CD3"]), grid_points=np.int32(9), gates=None, preset=None)
    mapped.save(tmp_path / "a.cytarium")
    opened = Analysis.open(tmp_path / "a.cytarium").project
    assert opened.display == {"coordinate": 2} and opened.settings == mapped.project.settings


def test_a_sheet_may_be_a_table_and_must_be_of_these_samples(mapped):
    mapped.run("deef", samples=pd.DataFrame({"file": ["WELL_1.fcs"], "donor": ["007"]}))
    assert any("no row for 4 samples" in note for note in mapped.notes())
    with pytest.raises(CytariumError, match="this data's sheet"):
        mapped.run("deef", samples=pd.DataFrame({"file": ["other.fcs"], "donor": ["1"]}))
    assert mapped.table("theta")["donor"][1] == "007"


def test_added_files_bring_their_own_sheet(plate, tmp_path):
    analysis = Analysis(plate)
    analysis.add(write_plate(tmp_path / "later", seed=1, group="infected"))
    groups = analysis.table("sample_list").set_index("sample")["group"]
    assert list(groups[["well_1", "later/well_1"]]) == ["treated", "infected"]
    assert groups.notna().all()


def test_an_out_of_date_result_does_not_stay_in_the_results_folder(mapped, tmp_path):
    mapped.write(tmp_path / "out")
    mapped.set("deef", power=1)
    mapped.write(tmp_path / "out")
    assert not (tmp_path / "out" / "theta.csv").exists()


def test_results_before_a_step_that_fails_are_kept(plate):
    analysis = Analysis(plate)
    with pytest.raises(CytariumError, match="no new samples"):
        analysis.run("placement", markers=["CD69"])
    assert analysis.project.finished_steps() == ["deef"]


def test_what_needs_only_stored_results_runs_without_the_data(mapped, plate):
    shutil.rmtree(plate)
    mapped.run("association", permutations=100)
    assert "association" in mapped.project.finished_steps()


def test_each_subfolder_may_have_its_own_sheet_for_files_of_the_same_names(tmp_path):
    for day in ("day1", "day2"):
        write_plate(tmp_path / day, group=day)
    groups = Analysis(tmp_path).table("sample_list").set_index("sample")["group"]
    assert list(groups[["day1/well_0", "day1/well_1", "day2/well_1"]]) == [
        "control",
        "day1",
        "day2",
    ]


def test_gates_from_another_plates_project_say_what_they_leave_behind(mapped, tmp_path):
    shape = box(**{"FL1-A": (500, None)})
    moved = [MovedGate(sample="well_1", gate=1, shape=shape)]
    mapped.set("populations", gates=[Gate(id=1, name="T", shape=shape)], moved=moved)
    mapped.save(tmp_path / "a.cytarium")
    later = Analysis(write_plate(tmp_path / "later", seed=1))
    later.configure(["statistics"], {"gates": tmp_path / "a.cytarium"})
    assert not later.project.settings["populations"].moved
    assert any("left out of: Gates" in note for note in later.notes())
