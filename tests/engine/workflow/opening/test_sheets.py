"""The sample sheet that is used is the right one, as it stands on disk now."""

import shutil
import zipfile
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

import cytarium
from cytarium import Analysis, CytariumError
from cytarium.cli import main
from cytarium.data.sheet.editing import SheetGrid
from cytarium.decisions import Question
from cytarium.io.discovery.discover import discover
from cytarium.io.fcs.writer import write_fcs
from cytarium.workflow.decided import answered
from cytarium.workflow.runner import Runner
from real_data import ROOT, real
from small_data import write_counts

NAMES = ["a", "b", "c"]


def write_tubes(folder, names=NAMES):
    folder.mkdir(parents=True, exist_ok=True)
    for seed, name in enumerate(names):
        events = np.random.default_rng(seed).lognormal(6, 1, (50, 2))
        write_fcs(folder / f"{name}.fcs", events, ["FL1-A", "FL2-A"])
    return folder


def write_sheet(path, groups, names=NAMES, **more):
    path.parent.mkdir(parents=True, exist_ok=True)
    table = pd.DataFrame({"file": [f"{name}.fcs" for name in names], "group": list(groups)} | more)
    table.to_csv(path, index=False)
    return path


def write_workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as workbook:
        for name, rows in sheets.items():
            sheet = workbook.add_worksheet(name)
            for place, row in enumerate(rows):
                sheet.write_row(place, 0, row)
    return path


def plan(groups, names=NAMES):
    return [("file", "group"), *zip([f"{name}.fcs" for name in names], groups, strict=True)]


def groups(analysis, column="group"):
    return "".join(analysis.table("sample_list")[column].astype(object).fillna("-"))


def type_in(analysis, row, header, text):
    grid = SheetGrid.of(analysis.project.settings["sheet"], NAMES)
    grid = grid if header in grid.headers else grid.with_columns({header: ()})
    analysis.set(
        "sheet", **dict(grid.with_cells({(row, grid.headers.index(header)): text}).sheet())
    )


def asked(analysis):
    with pytest.raises(Question) as question:
        analysis.table("sample_list")
    return question.value


def answer(analysis, label):
    question = asked(analysis)
    chosen = next(each for each in question.answers if each.label == label)
    analysis.project = answered(analysis.project, question.setting, chosen, Runner())


@pytest.fixture
def tubes(tmp_path):
    return write_tubes(tmp_path / "study" / "tubes")


@pytest.mark.parametrize("place", ["tubes/samples.csv", "plan.csv", "plans of Zoë/plan.csv"])
def test_a_correction_is_taken_up_wherever_the_sheet_lies(tubes, tmp_path, place):
    sheet = write_sheet(tubes.parent / place, "xxy")
    analysis = Analysis(tubes)
    analysis.run("statistics", **({} if place.startswith("tubes") else {"samples": sheet}))
    analysis.save(tubes.parent / "work.cytarium")
    write_sheet(sheet, "xyy")
    assert groups(analysis) == groups(Analysis.open(tubes.parent / "work.cytarium")) == "xyy"

    copy = shutil.copytree(tubes.parent, tmp_path / "copy")
    write_sheet(copy / place, "zzz")
    assert main(["run", str(copy / "work.cytarium"), "--out", str(tmp_path / "out")]) == 0
    assert "".join(pd.read_csv(tmp_path / "out" / "populations.csv").group) == "zzz"

    (copy / place).unlink()
    without = Analysis.open(copy / "work.cytarium")
    assert groups(without) == "xxy" and any("was not found" in note for note in without.notes())


def test_what_was_typed_survives_a_correction_of_other_cells(tubes):
    write_sheet(tubes / "samples.csv", "xxy", old=list("ppp"))
    analysis = Analysis(tubes)
    type_in(analysis, 0, "group", "t")
    type_in(analysis, 1, "remark", "r")
    write_sheet(tubes / "samples.csv", "zxx", NAMES[::-1], arm=list("321"))
    table = analysis.table("sample_list")
    assert list(table.columns[2:]) == ["group", "remark", "arm"] and list(table.arm) == [1, 2, 3]
    assert (groups(analysis), groups(analysis, "remark")) == ("txz", "-r-")


@pytest.mark.parametrize(("winner", "expected"), [("file", "fxz"), ("project", "txz")])
def test_a_cell_changed_in_both_places_is_asked_about(tubes, tmp_path, capsys, winner, expected):
    write_sheet(tubes / "samples.csv", "xxy")
    analysis = Analysis(tubes)
    analysis.run("statistics")
    type_in(analysis, 0, "group", "t")
    analysis.save(project := tmp_path / "work.cytarium")
    write_sheet(tubes / "samples.csv", "fxz")
    assert "group of a" in asked(Analysis.open(project)).cause
    command = ["run", str(project), "--out", str(tmp_path / "out")]
    assert main(command) == 1 and "--sheet-from file" in capsys.readouterr().err
    assert main([*command, "--sheet-from", winner]) == 0
    assert groups(Analysis.open(tmp_path / "out" / "analysis.cytarium")) == expected


@pytest.mark.parametrize("text", ["", "file,group\nother.fcs,x\n", "file;group\na;1.250\n"])
def test_a_sheet_that_was_spoilt_is_neither_taken_nor_ignored(tubes, text):
    write_sheet(tubes / "samples.csv", "xxy")
    analysis = Analysis(tubes)
    (tubes / "samples.csv").write_text(text)
    answer(analysis, "Use the project's sheet")
    assert groups(analysis) == "xxy"
    write_sheet(tubes / "samples.csv", "yyy")
    assert groups(analysis) == "yyy"


def test_the_sheets_of_subfolders_and_of_added_files_are_followed_apart(tmp_path):
    for day, letters in (("all/day1", "xxy"), ("all/day2", "yyx"), ("later", "zzz")):
        write_sheet(write_tubes(tmp_path / day) / "samples.csv", letters)
    analysis = Analysis(tmp_path / "all")
    analysis.add(tmp_path / "later")
    assert groups(analysis) == "xxyyyxzzz"
    write_sheet(tmp_path / "all/day2/samples.csv", "pyx")
    write_sheet(tmp_path / "later/samples.csv", "zzq")
    assert groups(analysis) == "xxypyxzzq"


def test_correcting_an_unused_column_outdates_nothing(mapped, plate):
    mapped.run("association", test_columns=["dose"])
    table = pd.read_csv(plate / "samples.csv")
    table.assign(group="other").to_csv(plate / "samples.csv", index=False)
    mapped.update([])
    assert not mapped.project.pending(["association"]) and groups(mapped) == "other" * 5
    table.assign(dose=table.dose[::-1].to_numpy()).to_csv(plate / "samples.csv", index=False)
    mapped.update([])
    assert [step.name for step in mapped.project.pending(["association"])] == ["association"]


@pytest.mark.parametrize("place", ["tubes/samples.csv", "private/plan.csv"])
def test_no_folder_of_this_computer_is_handed_on(tubes, tmp_path, place):
    (tubes / "broken.csv").write_text("file;dose\na;1.250\nb;1.250\n")
    analysis = Analysis(tubes)
    analysis.run("statistics", samples=write_sheet(tubes.parent / place, "xxy"))
    for name, file in (("pack", "a.zip"), ("recipe", "a.recipe.json"), ("report", "a.html")):
        analysis.export(name, tmp_path / file)
    shutil.unpack_archive(tmp_path / "a.zip", tmp_path / "unpacked")
    with zipfile.ZipFile(tmp_path / "unpacked" / "analysis.cytarium") as project:
        texts = [project.read("project.json").decode()]
    texts += [(tmp_path / file).read_text("utf-8") for file in ("a.recipe.json", "a.html")]
    for word in (tmp_path.name, "study/", "tubes", "private"):
        assert not any(word in text for text in texts), word
    assert groups(Analysis.open(tmp_path / "unpacked" / "analysis.cytarium")) == "xxy"


def test_a_project_from_elsewhere_takes_in_no_file_unasked(tubes, tmp_path, monkeypatch):
    write_sheet(tubes / "samples.csv", "xxy")
    Analysis(tubes).save(project := tubes / "work.cytarium")
    monkeypatch.setenv("CYTARIUM_HOME", str(tmp_path / "another computer"))
    assert groups(Analysis.open(project)) == "xxy"
    write_sheet(tubes / "samples.csv", ["secret"] * 3)
    for label, expected in (("Use the project's sheet", "xxy"), ("Take them up", "secret" * 3)):
        analysis = Analysis.open(project)
        assert "secret" not in repr(analysis.project.settings["sheet"])
        answer(analysis, label)
        assert groups(analysis) == expected


@pytest.mark.parametrize("tables", [False, True])
def test_no_exported_table_is_taken_for_a_sheet_or_for_data(mapped, plate, tmp_path, tables):
    folder = plate
    if tables:
        (folder := tmp_path / "tables").mkdir()
        for name in mapped.run("panel").names:
            mapped.events(name).to_csv(folder / f"{name}.csv", index=False)
    (plate / "samples.csv").unlink()
    files = discover([folder]).files
    mapped.run("clusters", k=2, markers=("CD3", "CD69"))
    names = "theta theta_plot populations statistic_by_group cluster_shares mds mds_plot clusters "
    names += "sample_checks acquisition compensation performance_index association_plot eigenvalues"
    for name in names.split():
        mapped.export(name, folder / f"{name}.csv")
    mapped.export("theta", folder / "Samples.xlsx")
    found = discover([folder])
    assert (found.files, found.sheets, found.described.others) == (files, (), ())


def test_the_exported_list_of_samples_is_a_sheet_only_if_the_user_says_so(tubes):
    write_sheet(tubes / "plan.csv", "xx", NAMES[:2])
    Analysis(tubes).export("sample_list", tubes / "Samples.csv")
    write_sheet(tubes / "plan.csv", "yy", NAMES[:2])
    assert groups(Analysis(tubes)) == "yy-"
    (tubes / "plan.csv").unlink()
    answer(analysis := Analysis(tubes), "Use Samples.csv")
    assert groups(analysis) == "xx-"


def test_rival_sheets_are_asked_about_and_the_choice_can_be_changed(tubes, tmp_path, capsys):
    write_sheet(tubes / "samples.csv", "xx", NAMES[:2])
    write_sheet(tubes / "samples_old.csv", "yyy")
    assert cytarium.deef(tubes, grid_points=8).samples == tuple(NAMES)
    assert main(["stats", str(tubes), "--out", str(tmp_path / "out")]) == 1
    assert "--samples samples_old.csv" in capsys.readouterr().err
    assert main(["stats", str(tubes), "--samples", "none", "--out", str(tmp_path / "out")]) == 0
    answer(analysis := Analysis(tubes), "Use samples.csv")
    assert groups(analysis) == "xx-"
    assert "--samples samples_old.csv or --samples none" in list(
        analysis.table("decisions").to_change
    )


def test_the_question_says_where_rival_sheets_differ(tubes):
    (tubes / "samples.csv").write_text("file,Group\na.fcs,x\nb.fcs,x\nc.fcs,y\n")
    (tubes / "samples_old.csv").write_text("file,group,Dose\na.fcs,x,1\nb.fcs,y,2\n")
    assert Analysis(tubes).project.settings["sheet"].question.cause == (
        "samples.csv and samples_old.csv describe the samples differently. For b.fcs, Group is "
        "“x” in samples.csv and “y” in samples_old.csv. samples.csv says more of c.fcs. "
        "Only samples_old.csv gives Dose. Which is the sample sheet?"
    )


def test_a_copy_of_the_sheet_or_a_table_of_other_things_is_no_rival(tubes):
    write_sheet(tubes / "samples.csv", "xxy")
    write_workbook(tubes / "samples.xlsx", Sheet1=plan("xxy"))
    (tubes / "FlowJo table.csv").write_text(",Live\na.fcs,9\nb.fcs,8\nc.fcs,7\nMean,8\n")
    assert groups(Analysis(tubes)) == "xxy"


PANEL = [("channel", "marker", "clone"), *((f"FL{n}-A", f"CD{n}", "x") for n in range(9))]


@pytest.mark.parametrize("among_data", [True, False])
@pytest.mark.parametrize(
    "sheets",
    [
        {"About": [("Plate 7",)], "Panel": PANEL, "Plan": plan("xxy")},
        {"Plate 1": plan("xx", "ab"), "Panel": PANEL, "Plate 2": plan("y", "c")},
        {"Remarks": [("tube", "remark"), ("a.fcs", "clog")], "Plan": plan("xxy")},
        {"Plan": plan("xxy"), "Plan (2)": plan("xxy")},
    ],
)
def test_the_worksheet_is_the_one_that_names_the_samples(tubes, sheets, among_data):
    path = write_workbook((tubes if among_data else tubes.parent) / "plan.xlsx", **sheets)
    analysis = Analysis(tubes)
    analysis.configure([], {} if among_data else {"samples": path})
    assert groups(analysis) == "xxy"
    assert any(what.startswith("Of plan.xlsx") for what in analysis.table("decisions").decision)


def test_rival_worksheets_are_asked_about(tubes):
    path = write_workbook(tubes / "plan.xlsx", new=plan("xxy"), old=plan("zzz"))
    answer(analysis := Analysis(tubes), "new")
    assert groups(analysis) == "xxy"
    write_workbook(path, old=plan("zzz"), new=plan("xyy"))
    assert groups(analysis) == "xyy"
    analysis.configure([], {"worksheet": "old"})
    assert groups(analysis) == "zzz"
    with pytest.raises(Question, match="--worksheet old"):
        analysis.run("statistics", samples=path)
    with pytest.raises(CytariumError, match="no worksheet newer"):
        analysis.run("statistics", samples=path, worksheet="newer")


def test_rival_key_columns_are_asked_about(tmp_path):
    tubes = write_tubes(tmp_path, "123")
    (tubes / "samples.csv").write_text("Sample,Tube,group\n1,3,x\n2,1,y\n3,2,z\n")
    answer(analysis := Analysis(tubes), "Tube")
    assert groups(analysis) == "yzx"
    (tubes / "samples.csv").write_text("Sample,Tube,group\n1,3,q\n2,1,y\n3,2,z\n")
    assert groups(analysis) == "yzq"
    analysis.configure([], {"key_column": "Sample"})
    assert groups(analysis) == "qyz"
    with pytest.raises(CytariumError, match="no column Well"):
        analysis.configure([], {"key_column": "Well"})


def test_a_sheet_is_found_for_samples_that_a_matrix_names(tmp_path):
    import anndata

    cells = anndata.read_h5ad(write_counts(tmp_path / "cells.h5ad"))
    cells.obs["sample"] = NAMES * 40
    cells.write_h5ad(tmp_path / "cells.h5ad")
    (tmp_path / "design.csv").write_text("group,id\nx,a\nx,b\ny,c\n")
    assert groups(Analysis(tmp_path)) == "xxy"


def test_patterns_are_expanded_where_the_shell_did_not(tmp_path, monkeypatch):
    write_tubes(tmp_path / "run [2]", ["a10", "a2", "b", "._a2"])
    monkeypatch.chdir(tmp_path)
    assert main(["stats", "run [2]/a*.fcs", "--out", "out"]) == 0
    assert list(pd.read_csv("out/populations.csv")["sample"]) == ["a2", "a10"]
    assert len(Analysis(tmp_path / "*" / "?.fcs").project.files) == 1
    with pytest.raises(CytariumError, match="no such file"):
        Analysis("*.lmd")


def public_sets(*folders):
    found = []
    for folder in folders:
        with suppress(OSError):
            found += sorted(f"{folder}/{path.name}" for path in (ROOT / folder).iterdir())
    return found or list(folders)


@pytest.mark.parametrize("name", public_sets("cytometry"))
def test_public_cohorts_find_their_sheets_unasked(name):
    analysis = Analysis(real(name))
    sheet, own = analysis.run("sheet"), pd.read_csv(real(name) / "samples.csv")
    match = sheet.match([file.name.removesuffix(".fcs") for file in analysis.project.files])
    assert (sheet.sheet_columns[match.key], len(match.rows)) == ("file", len(own))


@pytest.mark.parametrize("name", public_sets("scrna", "scrna_studies"))
def test_public_matrices_open_unasked_and_whole(name):
    import h5py

    expression = Analysis(real(name)).run("matrix")
    with h5py.File(real(name)) as file:
        sizes = tuple(len(file[axis][file[axis].attrs["_index"]]) for axis in ("obs", "var"))
    assert (expression.values.shape, expression.kind) == (sizes, "counts")
