import json
import runpy

import pandas as pd
import pytest

from cytarium import Analysis, CytariumError
from small_data import write_plate


def test_a_recipe_holds_no_data_and_applies_to_another_plate(mapped, tmp_path):
    mapped.set("cohort", skip_bad_files=True)
    mapped.run("deef", power=1)
    mapped.export("recipe", tmp_path / "a.recipe.json")
    text = (tmp_path / "a.recipe.json").read_text()
    assert not any(word in text for word in ("well_", "treated", "study", "skip_bad_files"))
    assert json.loads(text)["settings"]["deef"]["markers"] == ["CD3", "CD69"]

    later = Analysis(write_plate(tmp_path / "later", seed=1, group="infected"))
    assert later.apply(tmp_path / "a.recipe.json") == ("deef",)
    assert later.project.settings["deef"] == mapped.project.settings["deef"]
    assert set(later.table("theta")["group"]) == {"control", "infected"}


def test_a_recipe_for_other_data_or_with_a_typing_error_is_refused(mapped, counts, tmp_path):
    path = tmp_path / "a.recipe.json"
    mapped.export("recipe", path)
    with pytest.raises(CytariumError, match="for cytometry events"):
        Analysis(counts).apply(path)
    path.write_text(path.read_text().replace('"power"', '"powr"'))
    with pytest.raises(CytariumError, match="powr"):
        mapped.apply(path)


@pytest.mark.parametrize("chosen", ["*.fcs", "well_[0-3].fcs"])
def test_names_stay_text_in_the_script(tmp_path, monkeypatch, chosen):
    odd = '\'); raise SystemExit #""" \\ {x}'
    plate = write_plate(tmp_path / "it's here", labels=("CD3", odd, "CD8"), group=odd)
    analysis = Analysis(sorted(plate.glob(chosen)))
    analysis.run("deef", markers=(odd,), samples=plate / "samples.csv")
    analysis.export("script", tmp_path / "script.py")
    monkeypatch.chdir(tmp_path)
    again = runpy.run_path("script.py")["analysis"]
    pd.testing.assert_frame_equal(again.table("theta"), analysis.table("theta"))
