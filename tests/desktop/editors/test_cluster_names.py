import numpy as np
import pytest
from PySide6.QtCore import Qt
from sklearn.metrics import adjusted_rand_score

from cluster_list import LEFT, names, rename, select
from cytarium_desktop.editors.clusters.table import MARKERS, SUGGESTED
from known_cells import blood_cells, four_groups


@pytest.fixture
def editor(user, tmp_path):
    four_groups().write_h5ad(tmp_path / "cells.h5ad")
    user.open(tmp_path / "cells.h5ad")
    user.press(user.step("factors"), "Run")
    user.enter(user.step("clusters").form, "k", "4")
    return user.page("clusters")


def result(user, step="clusters"):
    return user.project.current_run(step).result


def test_naming_merging_undoing_and_changing_k(user, editor):
    sizes = result(user).sizes
    rename(user, editor, 1, "<b>T & B</b>")
    assert names(editor) == ["1", "<b>T & B</b>", "3", "4"]
    rename(user, editor, 0, "<b>T & B</b>")
    assert "already" in user.errors()[0]
    assert names(editor)[0] == "1"

    select(user, editor, 1, 3)
    user.click(editor.merge_button)
    assert names(editor) == ["1", "<b>T & B</b>", "3"]
    assert result(user).sizes[1] == sizes[1] + sizes[3]
    assert result(user, "marker_genes").clusters == tuple(names(editor))

    user.enter(user.step("clusters").form, "k", "1")
    assert names(editor) == ["1"] and "T & B" in editor.notice.text()
    user.menu("Edit", "Undo")
    user.menu("Edit", "Undo")
    assert names(editor) == ["1", "<b>T & B</b>", "3", "4"] and not editor.notice.isVisible()
    user.choose(editor.menu, "Clear all")
    assert names(editor) == ["1", "2", "3", "4"]


def test_the_lasso_makes_a_cluster_of_the_cells_inside_it(user, editor):
    view = editor.panes["embedding"].figure_view
    x, y = result(user, "embedding").positions.T
    left, right, bottom, top = x.min() - 0.2, np.median(x), y.min() - 0.2, y.max() + 0.2
    outline = (left, bottom), (right, bottom), (right, top), (left, top)
    user.click(editor.lasso_button)
    view.grab()  # pyqtgraph settles the view's range only when it paints
    corners = [user.position(view, *corner) for corner in outline]
    pixel = view.plots[0].vb.viewPixelSize()[0]
    user.qtbot.mousePress(view.viewport(), LEFT, pos=corners[0])
    for corner in corners[1:]:
        user.qtbot.mouseMove(view.viewport(), corner)
    user.qtbot.mouseRelease(view.viewport(), LEFT, pos=corners[-1])
    user.settle()
    clear = np.abs(x - right) > 2 * pixel
    np.testing.assert_array_equal((result(user).labels == 5)[clear], (x < right)[clear])
    assert names(editor)[-1] == "5" and not editor.lasso_button.isChecked()


@pytest.mark.long
def test_reclustering_parts_what_was_merged(user, editor):
    before = result(user).labels
    select(user, editor, 0, 2)
    user.click(editor.merge_button)
    select(user, editor, 0)
    user.qtbot.keyClick(editor.subclusters, Qt.Key.Key_Up)
    user.click(editor.recluster_button)
    assert names(editor) == ["2", "4", "5", "6"]
    assert adjusted_rand_score(before, result(user).labels) > 0.98


def test_a_fit_that_is_out_of_date_cannot_be_edited(user, editor):
    user.enter(user.step("factors").form, "gene_count", "100")
    assert names(editor) == [] and not editor.lasso_button.isEnabled()


@pytest.mark.long
def test_suggestions_wait_for_a_click_and_names_outlive_junk(user, tmp_path):
    blood_cells().write_h5ad(tmp_path / "blood.h5ad")
    user.open(tmp_path / "blood.h5ad")
    user.press(user.step("factors"), "Run")
    editor = user.page("clusters")
    assert names(editor) == ["1", "2", "3"]
    assert editor.table.item(2, SUGGESTED).text() == "no suggestion"
    table = editor.table
    assert table.horizontalScrollBar().maximum() == 0 and table.columnWidth(MARKERS) >= 100
    select(user, editor, 1)
    assert "MS4A1" in editor.suggested.evidence.text()
    user.click(editor.table.cellWidget(1, SUGGESTED))
    assert names(editor) == ["1", "B cells", "3"]
    user.click(editor.suggested.accept_button)
    select(user, editor, 2)
    user.click(editor.suggested.junk_button)
    assert names(editor) == ["T cells", "B cells"]
    user.menu("Edit", "Undo")
    assert names(editor) == ["T cells", "B cells", "3"]

    (tmp_path / "mine.csv").write_text("type,markers\nMine,G90 G91\n")
    user.press(user.step("suggestions"), "Use my marker table…", tmp_path / "mine.csv")
    assert editor.table.cellWidget(2, SUGGESTED).text() == "Mine"


def test_looking_at_a_files_own_types_is_no_work_to_save(user, tmp_path):
    cells = blood_cells()
    cells.obs["cell_type"] = np.repeat(["T", "B", "other"], [50, 40, 30])
    cells.obsm["X_umap"] = np.random.default_rng(0).normal(size=(120, 2))
    cells.write_h5ad(tmp_path / "blood.h5ad")
    user.open(tmp_path / "blood.h5ad")
    editor = user.page("clusters")
    assert user.project.current_run("marker_genes") and not user.window.session.modified
    rename(user, editor, 0, "Mine")
    assert user.window.session.modified
