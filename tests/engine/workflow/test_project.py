import os
from dataclasses import replace

import pytest

import cytarium
from cytarium.errors import ParameterError
from cytarium.workflow.history import History
from cytarium.workflow.project import RUNS_KEPT_PER_STEP
from small_data import write_plate


def test_a_change_outdates_exactly_what_is_downstream(mapped):
    mapped.run("statistics")
    project = mapped.project
    assert set(project.finished_steps()) == {"deef", "statistics"}
    assert project.changed("deef", power=1).finished_steps() == ["statistics"]
    assert project.changed("cohort", skip_bad_files=True).finished_steps() == []
    no_sheet = project.with_settings({"sheet": project.steps["sheet"].parameters()})
    assert no_sheet.settings != project.settings
    assert "deef" in no_sheet.finished_steps()


def test_going_back_to_earlier_settings_needs_no_run(mapped):
    first = mapped.run("deef")
    assert mapped.run("deef", power=1) is not first
    assert mapped.run("deef", power=0.5) is first


def test_changed_data_is_noticed_and_touched_data_is_not(mapped, plate):
    first = mapped.run("deef")
    os.utime(plate / "well_0.fcs", (1, 1))
    assert mapped.run("deef") is first
    write_plate(plate, seed=1)
    assert (mapped.run("deef").theta != first.theta).any()


def test_an_out_of_date_result_is_shown_with_its_own_settings(mapped):
    changed = mapped.project.changed("deef", power=1)
    assert changed.as_last_run(["deef"]).settings["deef"].power == 0.5
    assert changed.as_last_run(["statistics"]) is None


def test_old_runs_go_but_never_the_current_one(mapped):
    project, run = mapped.project, mapped.project.runs[0]
    other = project.changed("deef", power=1).origin("deef")
    later = [replace(run, origin=other) for _ in range(RUNS_KEPT_PER_STEP + 5)]
    assert project.with_runs(later).runs == (run, *later[5:])


def test_undo_keeps_runs_that_ended_since_and_restores_deleted_ones(mapped):
    history = History(mapped.project)
    history.edit("power", history.project.changed("deef", power=1))
    mapped.run("deef", power=1)
    history.project = history.project.with_runs(mapped.project.runs)
    history.undo()
    assert history.project.settings["deef"].power == 0.5
    history.redo()
    assert history.project.current_run("deef").result is mapped.run("deef")
    history.edit("delete", replace(history.project, runs=()))
    history.undo()
    assert set(history.project.runs) == set(mapped.project.runs)
    history.redo()
    assert history.project.runs == ()


def test_a_drag_is_one_step_of_undo(mapped):
    history = History(mapped.project)
    for power in (0.6, 0.7, 0.8):
        history.edit("drag", history.project.changed("deef", power=power), merge=True)
    history.undo()
    assert history.project.settings == mapped.project.settings and not history.done


def test_files_of_the_same_name_can_be_added(plate, tmp_path):
    analysis = cytarium.Analysis(plate)
    analysis.add(write_plate(tmp_path / "later", seed=1))
    analysis.add(plate)
    assert len(set(analysis.run("deef", markers=("CD69",)).samples)) == 10


@pytest.mark.parametrize("options", [{"power": -1}, {"power": "much"}, {"powr": 1}])
def test_a_bad_option_is_named_and_changes_nothing(mapped, options):
    before = mapped.project
    with pytest.raises(ParameterError) as raised:
        mapped.run("deef", **options)
    assert raised.value.field in options and mapped.project is before
