import shutil

import cytarium


def test_a_control_needs_no_row_in_the_sheet_but_a_sample_does(plate):
    first = min(plate.glob("*.fcs"))
    shutil.copy(first, plate / "Unstained.fcs")
    assert cytarium.Analysis(plate).run("sample_list").notes == ()
    shutil.copy(first, plate / "donor 9.fcs")
    (note,) = cytarium.Analysis(plate).run("sample_list").notes
    assert note == "The sample sheet has no row for 1 sample: donor 9."
