import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication

from cluster_list import rename
from compared_studies import DOSES, titration
from gate_drawing import choose


@pytest.fixture
def gater(user, tmp_path):
    analysis = titration(tmp_path / "plate")
    analysis.set("deef", markers=["CD69"])
    analysis.save(tmp_path / "gated.cytarium")
    user.open(tmp_path / "gated.cytarium")
    return user


def pick_finding(user, page, start):
    items = (page.list.item(row) for row in range(page.list.count()))
    item = next(item for item in items if item.text().partition(" ")[2].startswith(start))
    page.list.scrollToItem(item)
    at = page.list.visualItemRect(item).center()
    user.qtbot.mouseClick(page.list.viewport(), Qt.MouseButton.LeftButton, pos=at)
    user.settle()


def test_three_clicks_lead_from_gates_to_a_tested_plot_by_dose(gater):
    window = gater.window
    gater.press(window.toolbar, "Compare")
    assert "3 independent units" in window.workspace.panel("design").notes.text()
    gater.press(window.workspace.docks["compare"], "Run")
    page = window.workspace.tabs["compare"].built["findings"]
    page.topic.setCurrentText("Shares")
    assert page.list.count() == 1
    pick_finding(gater, page, "CD69+ rose")

    pane = page.evidence.panes["evidence"]
    (plot,) = pane.value.plots
    assert pane.isVisible() and plot.y.label == "CD69+, % of T cells"
    assert [text for _, text in plot.x.ticks] == list(DOSES)
    assert "adjusted p < 0.0001" in pane.caption.text() and "EC50 is" in pane.caption.text()


def test_the_tree_narrows_the_findings_and_the_list_does_not(gater):
    gater.press(gater.step("summaries"), "Run")
    page, session = gater.page("findings"), gater.window.session
    everything = page.list.count()
    pick_finding(gater, page, "CD69+ rose")
    assert page.list.count() == everything
    session.display(population="T cells")
    gater.settle()
    assert 0 < page.list.count() < everything and "Only those of T cells" in page.summary.text()
    assert not page.list.findItems("CD69+", Qt.MatchFlag.MatchContains)
    session.display(population=None)
    gater.settle()
    assert page.list.count() == everything


def test_what_to_compare_by_is_asked_only_of_one_who_compares(user, tmp_path):
    titration(tmp_path / "plate", "AB").save(tmp_path / "two.cytarium")
    user.open(tmp_path / "two.cytarium")
    user.press(user.step("statistics"), "Run")
    user.page("statistics")
    assert user.window.session.question is None
    user.press(user.step("summaries"), "Run")
    assert "compared by" in user.window.session.question.cause


def test_a_marker_is_offered_only_for_a_statistic_of_one(gater):
    gater.press(gater.step("statistics"), "Run")
    options = gater.page("statistics").options
    assert not options.rows["x_marker"].isVisible()
    gater.enter(options, "statistic", "Median")
    assert options.rows["x_marker"].isVisible()


def test_a_new_design_is_tested_at_once_and_leads_to_deef_and_to_tables(gater, tmp_path):
    gater.press(gater.step("summaries"), "Run")
    page = gater.page("findings")
    gater.enter(gater.step("design").form, "baseline", "10 µM (dose)")
    assert "each against 10 µM" in page.summary.text()
    gater.enter(gater.step("design").form, "within", "donor")
    assert gater.project.settings["association"].within == "donor"
    pick_finding(gater, page, "The distribution of T cells")
    gater.click(page.explore_button)
    assert gater.project.current_run("deef").result.population == "T cells"
    assert gater.window.workspace.tabs["deef"].built["explorer"].isVisible()

    panes = gater.page("changes").panes
    cells = panes["change_map"].value.plots[0].layers[0]
    at = cells.labels.index("CD25 in CD69+")
    gater.click_at(panes["change_map"].figure_view, cells.x[at], cells.y[at])
    assert panes["evidence"].value.title == "CD25 in CD69+ by dose"

    page = gater.page("table")
    checklist = page.form.rows["table_statistics"].control.checklist
    checklist.search.setText("mean, SD")
    checklist.search.returnPressed.emit()
    gater.settle()
    prism = page.for_prism.panes["for_prism"]
    assert prism.value.columns[0] == "CD69+: median CD25, by donor"
    gater.enter(page.for_prism.options, "feature", "SD CD25")
    choose(gater, "T cells")
    gater.choose(prism.export_button.menu(), "Copy numbers")
    lines = QGuiApplication.clipboard().text().splitlines()
    assert lines[0].split("\t") == ["T cells: SD CD25, by donor", *DOSES] and len(lines) == 4
    gater.menu("Export", "Statistics by sample", tmp_path / "table.csv")
    assert "T cells: mean CD44" in pd.read_csv(tmp_path / "table.csv")


def test_the_comparison_follows_a_new_name(gater):
    session = gater.window.session
    session.set("Few", "microclusters", microclusters=20)
    session.set("Two", "clusters", k=2)
    gater.press(gater.step("summaries"), "Run")
    before = gater.project.current_run("differences").result.abundance.set_index("population")
    for name in ("Big", "Large"):
        rename(gater, gater.page("clusters"), 0, name)
        after = gater.project.current_run("differences").result.abundance.set_index("population")
        assert list(after.loc[name, "p"]) == pytest.approx(list(before.loc["Cluster 1", "p"]))
    session.set("Three", "clusters", k=3)
    gater.settle()
    assert not gater.project.current_run("differences")
