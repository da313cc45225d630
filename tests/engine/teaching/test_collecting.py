import shutil
import zipfile

import numpy as np
import pytest
from python_calamine import CalamineWorkbook

import cytarium
from classroom import SECRET, SHARE, gates, instructor
from cytarium.cli import main
from cytarium.report.files.lesson_pack import for_students
from cytarium.teaching.following import caught_up, read, reading_at
from cytarium.workflow.runner import Runner
from cytarium.workflow.steps.lesson import Reply
from cytarium.workflow.storage.pack import unpack


@pytest.fixture
def teacher(plate, tmp_path):
    analysis = instructor(plate)
    analysis.save(tmp_path / "key.cytarium")
    analysis.export("lesson", tmp_path / "lesson.zip")
    return analysis


@pytest.fixture
def student(teacher, tmp_path):
    return cytarium.Analysis.open(unpack(tmp_path / "lesson.zip", tmp_path / "home"))


def test_a_pack_holds_the_questions_and_the_sheet_but_no_answer_or_result(student, tmp_path):
    project = student.project
    assert not project.runs and not project.settings["populations"].gates
    assert project.settings["deef"].population is None
    assert list(student.table("sample_list")["dose"]) == [0, 1, 2, 3, 4]
    assert project.settings["lesson"].exercises[3].choices == ("CD3", "CD69")
    with zipfile.ZipFile(tmp_path / "home" / "analysis.cytarium") as archive:
        text = archive.read("project.json").decode()
    assert SECRET not in text and '"right": 1' not in text and str(tmp_path) not in text


def test_a_recipe_carries_no_lesson(teacher, tmp_path):
    teacher.export("recipe", tmp_path / "a.recipe.json")
    assert SECRET not in (tmp_path / "a.recipe.json").read_text()


def test_an_unfinished_question_is_not_handed_out(teacher, tmp_path):
    stages = teacher.project.settings["lesson"].stages
    teacher.set(
        "lesson", stages=[stages[2].changed(exercise=stages[2].exercise.changed(right=None))]
    )
    with pytest.raises(cytarium.CytariumError, match="step 1 lacks its right choice"):
        teacher.export("lesson", tmp_path / "other.zip")


@pytest.mark.parametrize(
    ("own", "mapped", "remarks"),
    [((), "Active", 1), (("mine", 1400), "mine", 0), (("Active", 1), "Active 2", 1)],
)
def test_a_students_gate_serves_if_it_holds_the_right_cells(student, own, mapped, remarks):
    student.set("populations", gates=gates(*own) if own else ())
    before = student.project
    project, said = caught_up(before, before.settings["lesson"].stages[:4], Runner())
    assert (project.settings["deef"].population, len(said)) == (mapped, remarks)
    assert set(before.settings["populations"].gates) <= set(project.settings["populations"].gates)
    assert caught_up(project, before.settings["lesson"].stages[:4], Runner())[1] == []


def test_a_clicked_number_is_known_by_the_columns_that_set_its_row_apart(teacher):
    table = teacher.table("populations")
    reading = reading_at("populations", table, len(table) - 1, list(table).index("count"))
    assert reading.row == {"sample": "well_4", "population": "Active"}
    assert reading_at("populations", table, 0, 0) is None


def test_thirty_differing_submissions_of_which_two_are_damaged(student, tmp_path):
    folder, expected = tmp_path / "class", {}
    folder.mkdir()
    values = student.events("well_4")["FL2-A"].to_numpy()
    for number in range(30):
        low, name = 900 + 40 * number, f"=Student {number:02}"
        share = 100 * np.mean(values >= low)
        counted, chosen = number % 3 > 0, ("CD3", "CD69", None, "CD69")[number % 4]
        given = round(share if counted else share / 2, 1)
        replies = {2: Reply(text=str(given), number=given), 5: Reply(text=f"=1+{number}")}
        student.set("populations", gates=gates(f"gate {number}", low))
        student.set(
            "coursework",
            student=name,
            replies=replies | ({3: Reply(text=chosen)} if chosen else {}),
        )
        student.save(tmp_path / "home" / "work.cytarium")
        shutil.copy(tmp_path / "home" / "work.cytarium", folder / f"{number:02}.cytarium")
        expected[name] = (counted + (chosen == "CD69"), share, f"=1+{number}")
    shutil.rmtree(tmp_path / "home")
    (folder / "07.cytarium").write_bytes((folder / "07.cytarium").read_bytes()[:900])
    (folder / "19.cytarium").write_text("I emailed it to you")
    del expected["=Student 07"], expected["=Student 19"]

    out = tmp_path / "marks.xlsx"
    main(["collect", str(folder), "--out", str(out), "--lesson", str(tmp_path / "key.cytarium")])
    book = CalamineWorkbook.from_path(out)
    header, *rows = book.get_sheet_by_name("Answers", load_merged_cells=False).to_python()
    rows = [dict(zip(header, row, strict=True)) for row in rows]
    assert {r["student"]: (r["right"], r["Q3"]) for r in rows} == {
        name: (right, text) for name, (right, _, text) in expected.items()
    }
    shares = [share for _, share, _ in expected.values()]
    assert [row["Q1 in their analysis"] for row in rows] == pytest.approx(shares, abs=0.2)
    problems = book.get_sheet_by_name("Problems", load_merged_cells=False).to_python()[1:]
    assert [file for file, _ in problems] == ["07.cytarium", "19.cytarium"]
    assert "xl/media/image1.png" in zipfile.ZipFile(out).namelist()

    unmarked = cytarium.collect(folder, tmp_path / "unmarked.xlsx")
    assert len(unmarked.answers) == 28 and "Q2 mark" not in unmarked.answers
    assert "not marked" in unmarked.summary


def test_a_gate_that_was_not_handed_out_is_recognised_under_another_name(plate, tmp_path):
    teacher, folder = instructor(plate), tmp_path / "class"
    teacher.set("lesson", stages=teacher.project.settings["lesson"].stages[1:2])
    teacher.save(tmp_path / "key.cytarium")
    student = cytarium.Analysis(for_students(teacher.project))
    share = 100 * np.mean(student.events("well_4")["FL2-A"] >= 1400)
    folder.mkdir()
    for name, own in (("A", ()), ("B", gates("mine", 1400))):
        student.set("populations", gates=own)
        student.set("coursework", student=name, replies={2: Reply(text="?", number=share)})
        student.save(folder / f"{name}.cytarium")
    with pytest.raises(cytarium.CytariumError, match="no population called Active"):
        read(student.project, (), SHARE, Runner())

    found = cytarium.collect(folder, tmp_path / "marks.xlsx", lesson=tmp_path / "key.cytarium")
    assert list(found.answers["Q1 mark"]) == ["not checked", "right"]
    assert list(found.problems["file"]) == ["A.cytarium"]
    assert found.results.loc[1, "Active: their gate"] == "mine"
    assert found.results.loc[1, "gates compared on"] == "well_0, well_1, well_2, well_4"


def test_a_student_who_maps_the_wrong_population_is_told(student):
    student.set("populations", gates=gates("mine", 1400))
    student.run("deef", markers=["CD69"], grid_points=8)
    stages = student.project.settings["lesson"].stages[:4]
    (remark,) = caught_up(student.project, stages, Runner())[1]
    assert remark.startswith("For Population the lesson needs mine")


def test_a_folder_without_submissions_is_refused(plate, tmp_path):
    with pytest.raises(cytarium.CytariumError, match="No project of a lesson"):
        cytarium.collect(plate, tmp_path / "marks.xlsx")
    assert not (tmp_path / "marks.xlsx").exists()
