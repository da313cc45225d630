"""The open window follows a sample sheet that is corrected in another program."""

import pandas as pd

from small_data import DOSES

NAMES = [f"well_{dose}" for dose in DOSES]


def groups(user):
    return "".join(user.project.settings["sheet"].table(NAMES)["group"])


def correct(user, path, letters):
    pd.DataFrame({"file": NAMES, "group": list(letters)}).to_csv(path, index=False)
    if user.window.session:
        user.window.session.check_files()  # as when the window gets the focus back
        user.settle()


def test_a_correction_is_an_edit_that_stays_undone(user, plate):
    correct(user, plate / "samples.csv", "aabbb")
    user.open(plate)
    correct(user, plate / "samples.csv", "aaabb")
    assert groups(user) == "aaabb" and "changed on disk" in user.window.notice_bar.text.text()
    user.menu("Edit", "Undo Take up")
    user.window.session.check_files()
    user.settle()
    assert groups(user) == "aabbb"
    user.menu("Edit", "Redo")
    assert groups(user) == "aaabb"


def test_what_was_typed_is_overwritten_only_on_the_users_word(user, plate, tmp_path):
    correct(user, plate / "samples.csv", "aabbb")
    user.open(plate)
    user.page("samples").table.grid.typed.emit(0, 1, "t")
    user.menu("File", "Save", tmp_path / "work.cytarium")
    user.menu("File", "Close")
    correct(user, plate / "samples.csv", "fabbc")
    user.open(tmp_path / "work.cytarium")
    bar = user.window.question_bar
    assert groups(user) == "tabbc" and "group of well_0" in bar.text.text() and bar.isVisible()
    user.press(bar, "The file")
    assert groups(user) == "fabbc" and not bar.isVisible()
    user.menu("Edit", "Undo")
    user.press(bar, "What was typed")
    assert groups(user) == "tabbc" and not bar.isVisible() and not user.errors()


def test_rival_sheets_are_offered_as_buttons(user, plate):
    correct(user, plate / "samples.csv", "aabbb")
    correct(user, plate / "samples (1).csv", "ccddd")
    user.open(plate)
    user.press(user.window.question_bar, "Use samples (1).csv")
    assert groups(user) == "ccddd"
    user.press(user.page("decisions"), "Use samples.csv")
    assert groups(user) == "aabbb" and not user.window.question_bar.isVisible()


def test_no_sheet_drops_what_was_typed_only_on_the_users_word(user, plate):
    correct(user, plate / "samples.csv", "aabbb")
    user.open(plate)
    user.page("samples").table.grid.typed.emit(0, 1, "t")
    user.answers += ["Cancel", "Drop the edits"]
    user.press(user.page("decisions"), "Use no sheet")
    assert groups(user) == "tabbb" and "edited in Cytarium" in user.questions[0]
    user.press(user.page("decisions"), "Use no sheet")
    assert not user.project.settings["sheet"].sheet_rows
