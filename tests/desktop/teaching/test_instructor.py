"""From an analysis to a pack, through a student's hands, to the marks."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialogButtonBox, QInputDialog
from python_calamine import CalamineWorkbook

from classroom import gates, go_on
from cytarium import Analysis
from cytarium.workflow.steps.lesson import Exercise, Stage
from cytarium_desktop.teaching.reading_dialog import ReadingDialog


def pick(box, text):
    assert box.findText(text) >= 0
    box.setCurrentText(text)
    box.activated.emit(box.currentIndex())


def write_the_lesson(user, plate):
    user.open(plate)
    user.window.session.set("Draw", "populations", gates=gates("Active", 1500))
    user.page("gates")
    user.menu("Help", "Write a lesson")
    editor, keys = user.window.classroom.editor, user.qtbot.keyClicks
    form = editor.form
    keys(editor.title, "Activation")
    user.press(editor, "Add a step")
    keys(form.text, "Gate the <b>active</b> cells.")
    pick(form.shows, user.project.steps["populations"].title)

    user.press(editor, "Add a step")
    pick(form.kind, "A number")
    keys(form.prompt, "How many percent are active in well_4?")
    user.click(form.reading)
    dialog = editor.findChild(ReadingDialog)
    frame = dialog.table.table.frame
    place = len(frame) - 1, list(frame).index("percent_of_parent")
    dialog.table.setCurrentIndex(dialog.table.table.index(*place))
    user.click(dialog.buttons.button(QDialogButtonBox.StandardButton.Ok))

    user.page("histograms")
    user.press(editor, "Add a step")
    pick(form.kind, "Multiple choice")
    keys(form.prompt, "Which marker rises?")
    form.choices.setPlainText("CD3\nCD69")
    user.press(editor, "Hand out")
    assert "step 3 lacks its right choice" in user.errors()[0]
    pick(form.right, "CD69")
    form.choices.setPlainText("CD8\nCD3\nCD69")
    return editor, frame.iat[place]


def test_a_lesson_is_written_taken_and_marked_by_clicks(user, plate, tmp_path):
    editor, share = write_the_lesson(user, plate)
    (tmp_path / "class").mkdir()
    user.press(editor, "Hand out", tmp_path / "lesson.zip")
    assert "lesson.zip is ready" in user.window.notice_bar.text.text()
    user.press(user.window.notice_bar, "Save", tmp_path / "key.cytarium")

    user.open(tmp_path / "lesson.zip")
    bar = user.window.classroom.bar
    assert bar.text.text() == "Gate the <b>active</b> cells."
    assert not user.project.settings["populations"].gates
    user.qtbot.keyClicks(bar.name, "A student")
    user.window.session.set("Draw", "populations", gates=gates("bright", 1450))
    go_on(user)
    for answer, verdict in (
        ("3", "another number"),
        (f"{share:.1f} %".replace(".", ","), "agrees"),
    ):
        bar.exercise.number.selectAll()
        user.qtbot.keyClicks(bar.exercise.number, answer)
        user.qtbot.keyClick(bar.exercise.number, Qt.Key.Key_Return)
        user.settle()
        assert verdict in bar.exercise.verdict.text()
    go_on(user)
    assert user.window.workspace.current_view == "histograms"
    user.click(bar.exercise.choices["CD69"])
    assert not bar.exercise.verdict.isVisible()
    go_on(user)
    user.press(user.window.notice_bar, "Save to hand in", tmp_path / "class" / "mine.cytarium")
    assert [gate.name for gate in user.project.settings["populations"].gates] == ["bright"]

    user.open(tmp_path / "class" / "mine.cytarium")
    assert user.window.classroom.bar.exercise.choices["CD69"].isChecked()

    user.open(tmp_path / "key.cytarium")
    assert user.window.classroom.bar is None
    user.paths += [tmp_path / "class", tmp_path / "marks.xlsx"]
    user.menu("Help", "Collect")
    assert user.window.notice_bar.text.text() == "marks.xlsx: 1 submission."
    answers = CalamineWorkbook.from_path(tmp_path / "marks.xlsx").get_sheet_by_name(
        "Answers", load_merged_cells=False
    )
    assert answers.to_python()[1][:4] == ["A student", "mine.cytarium", 2, 2]


def test_back_restores_a_setting_and_finish_names_what_is_missing(
    user, plate, tmp_path, monkeypatch
):
    stages = [
        Stage(id=1, view="samples", set={"deef": {"grid_points": 8}}),
        Stage(id=2, view="samples", exercise=Exercise(kind="text", prompt="Why?")),
        Stage(id=3, view="samples", set={"deef": {"grid_points": 9}}),
    ]
    analysis = Analysis(plate)
    analysis.set("lesson", title="Grids", stages=stages, taken=True)
    analysis.save(tmp_path / "lesson.cytarium")
    user.open(tmp_path / "lesson.cytarium")
    for _ in stages:
        go_on(user)
    assert "no answer in step 2." in user.window.notice_bar.text.text()
    user.press(user.window.notice_bar, "Go back")
    bar = user.window.classroom.bar
    assert bar.stage.id == 2 and user.project.settings["deef"].grid_points == 8
    for _ in stages[1:]:
        go_on(user)
    monkeypatch.setattr(QInputDialog, "getText", lambda *_: ("A student", True))
    user.press(user.window.notice_bar, "Save to hand in", tmp_path / "mine.cytarium")
    assert user.project.settings["coursework"].student == "A student"
