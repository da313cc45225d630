"""The tree of populations in its dock, and gating by it."""

import anndata
import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QDropEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QLineEdit

import cytarium
from cytarium.prepare.hierarchy import Gating
from gate_drawing import LEFT, choose, counts, counts_by_path, draw, move_in, row_of
from gating_data import box, written
from real_data import real

# Event i is at (i, 7i mod 100), so that every count below can be told by hand.
EVENTS = {"A": np.arange(100.0), "B": 7 * np.arange(100.0) % 100}
Keys = QKeySequence.StandardKey


def press(user, tree, keys):
    user.window.activateWindow()
    tree.list.setFocus()
    user.settle()
    user.qtbot.keySequence(tree.list, QKeySequence(keys))
    user.settle()


def drop(user, name, parent, action=Qt.DropAction.MoveAction):
    """Qt cannot carry a drag off screen, so only its end is played."""
    tree = choose(user, name)
    data = tree.list.mimeData(tree.list.selectedItems())
    at, keys = QPointF(row_of(tree, parent)), Qt.KeyboardModifier.NoModifier
    tree.list.dropEvent(QDropEvent(at, action, data, LEFT, keys))
    user.settle()


def test_the_gates_page_forgets_a_plot_whose_gates_are_gone(user, tmp_path):
    written(tmp_path / "study", a=EVENTS)
    user.open(tmp_path / "study")
    gating = Gating().added("low", None, box(A=(None, 40))).added("middle", 1, box(A=(30, 60)))
    user.window.session.set("Gate", "populations", gates=gating.gates)
    page = user.page("gates")
    choose(user, "middle")
    assert page.outer.shown.population == 1
    user.window.session.set("Delete", "populations", gates=())
    user.settle()
    assert page.outer.isHidden() and page.inner.shown.population is None


def test_gates_are_renamed_dragged_copied_and_deleted(user, tmp_path):
    written(tmp_path / "study", a=EVENTS)
    user.open(tmp_path / "study")
    gating = Gating().added("low", None, box(A=(None, 40))).added("high", None, box(A=(40, None)))
    gating = gating.added("middle", 1, box(A=(30, 60)))
    user.window.session.set("Gate", "populations", gates=gating.gates)
    user.settle()
    tree = choose(user, "middle")
    assert user.project.display["population"] == "middle"
    assert tree.list.currentItem().text(2) == "25.0"

    for name, problem in (("high", ""), (" ", "A name is needed."), ("<i>mid", "")):
        press(user, tree, "F2")
        editor = QApplication.focusWidget()
        assert isinstance(editor, QLineEdit)
        user.qtbot.keyClicks(editor, f"{name}\r")
        user.settle()
        assert tree.problem.text().startswith(problem) and tree.problem.isVisible() == bool(problem)
    assert user.project.display["population"] == "<i>mid"

    drop(user, "<i>mid", "high")
    assert counts_by_path(user) == {"": 100, "low": 40, "high": 60, "high/<i>mid": 20}
    drop(user, "high", "<i>mid")
    assert "Choose a parent outside" in tree.problem.text()
    drop(user, "high", "low", Qt.DropAction.CopyAction)
    assert counts_by_path(user)["low/high/<i>mid"] == 0 < counts_by_path(user)["high/<i>mid"]

    user.choose(choose(user, "low/high/<i>mid").parents, "  low")
    press(user, choose(user, "low/high", "All events/high"), Keys.Delete)
    assert counts_by_path(user) == {"": 100, "low": 40, "low/<i>mid": 10}
    user.menu("Edit", "Undo")
    assert len(counts_by_path(user)) == 6


def test_the_picked_population_is_mapped(user, plate):
    user.open(plate)
    gates = Gating().added("bright", None, box(**{"FL1-A": (1000, None)})).gates
    user.window.session.set("Gate", "populations", gates=gates)
    user.choose(choose(user, "bright").menu, "Map with DEEF")
    assert user.project.current_run("deef").result.population == "bright"
    assert user.window.workspace.tabs["deef"].isVisible()


def test_a_gate_moves_in_a_group_and_is_put_back(user, tmp_path):
    columns = {"FSC-A": 1000 * EVENTS["A"], "SSC-A": 1000 * EVENTS["B"]}
    written(tmp_path / "study", a=columns, b=columns, c=columns)
    (tmp_path / "study/samples.csv").write_text("file,day\na.fcs,one\nb.fcs,two\nc.fcs,two\n")
    user.open(tmp_path / "study")
    page, grouping = user.page("gates"), user.window.workspace.samples.grouping
    draw(user, page, "Range", [(-9e4, 5e4), (29_500, 5e4)], "gate")
    grouping.setCurrentText("By day")
    grouping.activated.emit(grouping.currentIndex())
    user.pick_sample("b")
    move_in(user, page, "Move in group two")
    page.bounds.fields[0][1].selectAll()
    user.qtbot.keyClicks(page.bounds.fields[0][1], "49500\r")

    def in_each():
        return [user.pick_sample(name) or list(counts(page).items())[1] for name in "abc"]

    assert in_each() == [("gate", 30), ("gate •", 50), ("gate •", 50)]
    user.click(page.scope.put_back)
    assert in_each() == [("gate", 30)] * 3


def test_cells_are_gated_on_two_genes_inside_a_label(user, tmp_path):
    values = np.random.default_rng(0).poisson(np.tile([1, 1, 30, 30], (300, 1)))
    kinds = np.repeat(["T cell", "B cell"], [200, 100])
    names = pd.DataFrame({"kind": kinds}, [f"cell {i}" for i in range(300)])
    genes = pd.DataFrame(index=["CD4", "CD8A", "ACTB", "B2M"])
    anndata.AnnData(values.astype(np.float32), names, genes).write_h5ad(tmp_path / "cells.h5ad")
    user.open(tmp_path / "cells.h5ad")
    tree = user.window.workspace.populations
    user.choose(tree.labels, "kind")
    page = user.page("gates")
    choose(user, "T cell")
    user.enter(page.axes, "x", "CD4")
    user.enter(page.axes, "y", "CD8A")
    assert [(dots.name, len(dots.x)) for dots in page.outer.shown.events.layers] == [
        ("kind", 300),
        ("T cell", 200),
    ]
    draw(user, page, "Rectangle", [(2, 2), (20, -20)], "helper")
    helpers = (kinds == "T cell") & (values[:, 0] > 0) & (values[:, 1] == 0)
    assert counts_by_path(user)["kind/T cell/helper"] == helpers.sum() > 0

    user.menu("File", "Save", tmp_path / "cells.cytarium")
    saved = cytarium.Analysis.open(tmp_path / "cells.cytarium")
    (axes, *_) = saved.figure("event_plot", population="T cell").axes
    assert f"helper\n{100 * helpers.sum() / 200:.3g}%" in [text.get_text() for text in axes.texts]


def test_t_cells_are_gated_with_a_copied_gate_and_a_forgotten_parent(user):
    folder = real("cytometry/ot_tcell_activation")
    user.open(folder)
    user.press(user.step("panel"), "Marker", folder / "Activation-Experiment-Markers.csv")
    given = folder / "Compensation-Spillover-Matrix.csv"
    user.press(user.step("compensation"), "Import a matrix", given)
    user.pick_sample("Activation_8")
    page = user.page("gates")
    draw(user, page, "Rectangle", [(30e3, 4e3), (160e3, 70e3)], "Cells")

    editor = user.page("compensation").matrix
    user.click(editor.every_pair)
    grid, spilled = editor.grid, pd.read_csv(given, index_col=0).loc["Alexa Fluor 488-A", "PE-A"]
    assert grid.caption.text().startswith(f"Cells in Activation_8: {counts(page)['Cells']:,} ")

    def lean():
        """Va2 as a percentage of CD8, in the plotted CD8 cells that have next to no Va2."""
        cd8, va2 = (grid.cells.pairs.values(marker) for marker in ("CD8", "Va2"))
        return np.median((100 * va2 / cd8)[(va2 < 3000) & (cd8 > 5000)])

    cell, upright = grid.table.visualRect(grid.cells.index(0, 1)).center(), lean()
    user.qtbot.mouseClick(grid.table.viewport(), LEFT, pos=cell)
    user.qtbot.keyClicks(grid.table, "-" * 4)
    user.settle()
    assert grid.table.currentIndex().data() == f"{100 * spilled - 2:.2f}"
    assert lean() - upright == pytest.approx(2, abs=0.2)
    user.qtbot.keyClicks(grid.table, "+" * 4)
    user.settle()
    assert lean() == pytest.approx(upright, abs=0.01)

    def gate(parent, x, y, corners, name):
        choose(user, parent)
        user.enter(page.axes, "x", x)
        user.enter(page.axes, "y", y)
        draw(user, page, "Rectangle", corners, name)

    user.page("gates")
    gate("Cells", "CD4", "CD8", [(1500, -400), (30e3, 1200)], "CD4")
    gate("Cells", "CD4", "CD8", [(-800, 2500), (1400, 50e3)], "CD8")
    gate("CD8", "CD44", "CD69", [(3000, 1500), (100e3, 100e3)], "Activated")
    press(user, choose(user, "Activated"), Keys.Copy)
    press(user, choose(user, "CD4"), Keys.Paste)
    before = counts_by_path(user)

    user.page("compensation")
    user.choose(choose(user, "CD4", "CD8").menu, "Insert a parent")
    assert page.isVisible() and "above CD4 and CD8" in page.inserting.text()
    user.enter(page.axes, "x", "Hoechst-405")
    user.enter(page.axes, "y", "Histogram")
    draw(user, page, "Range", [(-9e3,), (1000,)], "Live")
    after = counts_by_path(user)
    paths = ["CD4", "CD4/Activated", "CD8", "CD8/Activated"]
    assert list(after) == ["", "Cells", "Cells/Live", *(f"Cells/Live/{path}" for path in paths)]
    assert all(0 < after[f"Cells/Live/{path}"] <= before[f"Cells/{path}"] for path in paths)
    assert after["Cells/Live"] < 0.9 * after["Cells"] and not page.inserting.isVisible()

    # The same gates, on events that are compensated here by the given matrix.
    matrix = pd.read_csv(given, index_col=0)
    events = cytarium.read_fcs(folder / "Activation_8.fcs").to_df().astype(float)
    events[matrix.columns] = events[matrix.columns].to_numpy() @ np.linalg.inv(matrix)
    gates = user.project.settings["populations"].gates
    activated = [gate for gate in gates if gate.name == "Activated"]
    assert activated[0].shape == activated[1].shape
    for each in activated:
        inside, path = np.ones(len(events), bool), []
        while each:
            for axis, low, high in zip(
                each.shape.axes, each.shape.lows, each.shape.highs, strict=True
            ):
                inside &= events[axis.channel].between(low or -np.inf, high or np.inf)
            path.insert(0, each.name)
            each = next((gate for gate in gates if gate.id == each.parent), None)
        assert after["/".join(path)] == inside.sum()
