"""Comparing groups from files to findings: known truths, real studies, tables and the command."""

import re

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from compared_studies import DOSES, EC50, GATES, gated, titration, tube
from cytarium import Analysis, CytariumError
from cytarium.cli import main
from cytarium.groups.findings import amount, overview
from cytarium.prepare.gates import Gate
from cytarium.report.catalogue import make, output_named
from cytarium.report.figures.figure import Line, Points
from cytarium.workflow.runner import Runner
from gating_data import box
from real_data import real

COLUMNS = ["population", "feature", "contrast", "effect", "low", "high", "p", "p_adjusted"]


@pytest.fixture(scope="module")
def titrated(tmp_path_factory):
    analysis = titration(tmp_path_factory.mktemp("study") / "plate")
    analysis.run("differences")
    return analysis.project


@pytest.fixture
def plate(titrated):
    return Analysis(titrated)


def shown(analysis, name, **options):
    return make(
        output_named(analysis.project.kind, name), analysis.project, Runner(), demanded=options
    ).value


def holding(analysis, question):
    return analysis.table(question).query("p_adjusted <= 0.05")


def test_the_design_is_read_from_the_sheet_and_a_gate_is_found_with_its_curve(plate):
    assert plate.run("differences").design.sentence == (
        "The trend over 6 values of dose, and each against vehicle, paired by donor: "
        "3 independent units (donor) in 18 samples."
    )
    assert set(holding(plate, "abundance")["population"]) == {"CD69+"}
    assert not plate.project.runs_of("clusters")
    (found,) = plate.table("findings").query("question == 'abundance'").itertuples()
    assert found.contrast == "dose trend" and found.sentence.startswith("CD69+ rose from ")
    (curve,) = plate.table("dose_response").query("feature == 'share'").itertuples()
    assert curve.low < EC50 < curve.high and curve.unit == "nM"
    assert (curve.start, curve.end) == pytest.approx((10, 70), abs=3)


def test_the_evidence_has_a_point_per_sample_on_a_log_axis_and_joins_each_donor(plate):
    figure = shown(plate, "evidence", population="CD69+", feature="share")
    (plot,) = figure.plots
    places, names = zip(*plot.x.ticks, strict=True)
    assert names == tuple(DOSES) and np.diff(places[1:]) == pytest.approx(1)
    (points,) = (layer for layer in plot.layers if isinstance(layer, Points))
    own = {
        n: 100 * len(plate.events(n, "CD69+")) / len(plate.events(n, "T cells"))
        for n in points.labels
    }
    assert len(own) == 18 and points.y == pytest.approx(list(own.values()))
    joins = next(each for each in plot.layers if isinstance(each, Line) and each.width < 1)
    assert np.isnan(joins.x).sum() == 3 and "EC50 is " in figure.caption


def test_changing_the_design_or_the_sheet_summarises_nothing_again(plate):
    before = plate.project.current_run("summaries")
    plate.run("differences", baseline="1 µM")
    assert "vehicle vs 1 µM" in set(plate.table("abundance")["contrast"])
    sheet = pd.DataFrame({"file": before.result.samples, "side": ["left", "right"] * 9})
    plate.run("differences", samples=sheet, baseline=None)
    assert set(plate.table("state")["contrast"]) == {"right vs left"}
    assert plate.project.runs_of("summaries") == [before]


def test_the_table_agrees_with_the_events_and_its_copy_has_a_row_per_donor(plate, tmp_path):
    statistics = ["percent_of_parent", "median", "mean", "sd"]
    chosen = {
        "table_populations": ["CD69+"],
        "table_markers": ["CD25"],
        "percent_of": ["All events"],
    }
    plate.run("table", table_statistics=statistics, **chosen)
    table = plate.table("by_sample")
    assert list(table)[:5] == ["sample", "line", "donor", "dose", "Notes"]
    row, cd25 = table.set_index("sample").loc["s4"], plate.events("s4", "CD69+")["FL3-A"]
    share = 100 * len(cd25) / len(plate.events("s4", "T cells"))
    expected = share, len(cd25) / 6, cd25.median(), cd25.mean(), cd25.std()
    assert row.iloc[4:].tolist() == pytest.approx(expected, rel=1e-5)
    prism = plate.table("for_prism", population="CD69+", feature="mean CD25")
    prism = prism.set_index("CD69+: mean CD25, by donor")
    assert list(prism) == list(DOSES) and list(prism.index) == ["x", "y", "z"]
    assert prism.at["x", "1 µM"] == row["CD69+: mean CD25"]

    plate.export("recipe", tmp_path / "a.json")
    other = Analysis(plate.project.files[0].path.parent)
    other.update(other.apply(tmp_path / "a.json"))
    pd.testing.assert_frame_equal(other.table("by_sample"), table)


def test_a_dose_that_acts_in_one_of_three_lines_is_found_there(tmp_path):
    analysis = titration(tmp_path / "plate", "ABC")
    analysis.run("differences", by=["line", "dose"])
    contrasts = set(holding(analysis, "abundance").query("population == 'CD69+'")["contrast"])
    assert {"dose trend in B", "interaction of dose trend with B vs A"} <= contrasts
    assert all("B" in name for name in contrasts)
    figure = shown(analysis, "evidence", population="CD69+", feature="share")
    assert figure.plots[0].layers[-1].colour.names == ("A", "B", "C")
    assert "EC50 in A and C is withheld" in figure.caption and "EC50 in B is " in figure.caption
    prism = analysis.table("for_prism").set_index("CD69+: % of T cells, by dose")
    assert (
        prism.shape == (6, 9) and prism.loc["10 µM"].gt(50).tolist() == [0] * 3 + [1] * 3 + [0] * 3
    )


def test_of_many_curves_the_caption_tells_the_one_that_responds(tmp_path):
    analysis = titration(tmp_path / "plate", "ABCD")
    analysis.run("differences", by=["line", "dose"])
    caption = shown(analysis, "evidence", population="CD69+", feature="share").caption
    assert caption.count("EC50") == 1 and "EC50 in B is " in caption


def test_one_dose_that_stands_out_is_told_after_the_trend_that_fails(tmp_path):
    random, doses = np.random.default_rng(0), np.repeat([0, 1, 10, 100, 1000], 3)
    tubes = (tube(random, 0.5 if dose == 10 else 0.1) for dose in doses)
    analysis = gated(tmp_path / "peak", pd.DataFrame({"dose": doses}), tubes)
    analysis.run("differences")
    caption = shown(analysis, "evidence", population="CD69+", feature="share").caption
    assert caption.startswith("The dose trend is not significant")
    assert "nor is dose 1000 vs 0. CD69+ rose" in caption
    (finding,) = analysis.table("findings").query("feature == 'share'")["sentence"]
    assert caption.startswith(finding)


def test_an_effect_is_one_number_in_the_sentence_and_among_all_tests(plate):
    finding = plate.table("findings").query("question == 'abundance'").iloc[0]
    keys = ["population", "feature", "contrast"]
    test = plate.table("all_tests", question="abundance").set_index(keys).loc[tuple(finding[keys])]
    assert f"odds × {amount(test['effect'])} along a fitted line, 95% CI" in finding["sentence"]
    assert (test["unit"], finding["unit"]) == ("odds ratio", "log₂ odds ratio")
    assert test["effect"] == pytest.approx(2 ** finding["effect"])


def test_the_two_shares_of_a_sentence_give_its_odds_ratio(tmp_path):
    random, sheet = np.random.default_rng(0), pd.DataFrame({"arm": ["control", "treated"] * 3})
    shares, sizes = [0.02, 0.5, 0.1, 0.8, 0.05, 0.6], [900, 150, 200, 900, 600, 300]
    tubes = (tube(random, share, events=size) for share, size in zip(shares, sizes, strict=True))
    found = gated(tmp_path / "plate", sheet, tubes).table("findings")
    (sentence,) = found.query("feature == 'share'")["sentence"]
    before, after, ratio = map(float, re.findall(r"(?:from|to|×) ([\d.]+)", sentence)[:3])
    assert after / (100 - after) * (100 - before) / before == pytest.approx(ratio, rel=0.02)
    assert 2 < before < 10 and 50 < after < 80


def test_namesakes_go_by_their_shortest_ending_and_look_alikes_share_a_finding(plate):
    nearly_all = box(**{"FL1-A": (1400, None)})
    more = (
        Gate(id=3, name="Bright", parent=1, shape=nearly_all),
        Gate(id=4, name="CD69+", parent=3, shape=GATES[1].shape),
    )
    plate.set("populations", gates=(*GATES, *more))
    plate.run("table")
    plate.run("statistics")
    prism = plate.table("for_prism", population="T cells/Bright/CD69+", feature="CD25")
    assert prism.columns[0] == "Bright/CD69+: median CD25, by donor"
    figure = shown(plate, "statistic_by_group", population="Bright/CD69+")
    assert figure.plots[0].y.label == "Bright/CD69+, % of parent"
    found = plate.table("findings").query("feature == 'CD69'").set_index("population")["sentence"]
    assert "T cells" not in found and found["Bright"].endswith("nearly identical T cells.")


def test_changed_coexpression_is_a_finding_of_distribution_and_not_of_state(tmp_path):
    random, sheet = np.random.default_rng(0), pd.DataFrame({"arm": ["control", "treated"] * 4})
    tubes = (tube(random, correlation=0.8 * (n % 2), events=1500) for n in range(8))
    analysis = gated(tmp_path / "plate", sheet, tubes)
    found = analysis.table("findings")
    assert found["question"][0] == "distribution" and "state" not in set(found["question"])
    assert "most in the correlation of CD25 and CD44" in found["sentence"][0]
    assert analysis.table("evidence").iloc[:, 2].round().tolist() == [0, 1] * 4


def test_without_replication_there_are_effects_and_the_reason(tmp_path):
    random, sheet = np.random.default_rng(0), pd.DataFrame({"arm": ["control", "treated"]})
    analysis = gated(tmp_path / "plate", sheet, [tube(random, 0.1), tube(random, 0.5)])
    tests = analysis.table("abundance").set_index("population")
    assert tests["p"].isna().all() and tests.at["CD69+", "effect"] > 2
    assert "without replication" in tests.at["CD69+", "note"]
    assert "no p-value" in analysis.table("findings")["sentence"][0]
    assert "no p-value" in shown(analysis, "evidence").caption


def test_the_command_writes_the_three_tables_and_names_a_wrong_column(plate, tmp_path, capsys):
    plate.export("gates", gates := tmp_path / "gates.xml")
    flags = ["compare", str(plate.project.files[0].path.parent), "--gates", str(gates)]
    flags += ["--within", "donor", "--out", str(tmp_path / "out")]
    assert main([*flags, "--by", "does"]) != 0
    assert "no column 'does'" in capsys.readouterr().err
    assert main([*flags, "--by", "dose"]) == 0
    for name in ("abundance", "state", "distribution"):
        assert list(pd.read_csv(tmp_path / "out" / f"{name}.csv"))[:8] == COLUMNS
    assert not (tmp_path / "out" / "clusters.csv").exists()


def two_types(log=False):
    """Gene 0 is eight times as high in the treated cells of one type."""
    random = np.random.default_rng(0)
    obs = pd.DataFrame({"sample": np.repeat(list("abcdef"), 60), "type": ["T", "B"] * 180})
    obs["arm"] = np.where(obs["sample"] < "d", "control", "treated")
    rates = np.tile(random.gamma(4, 0.5, 80), (360, 1))
    rates[(obs["type"] == "B") & (obs["arm"] == "treated"), 0] *= 8
    counts = random.poisson(rates).astype(np.float32)
    if log:
        counts = np.log1p(counts * random.uniform(0.5, 2, counts.shape)).astype(np.float32)
    return anndata.AnnData(sparse.csr_matrix(counts), obs.rename(index=str))


@pytest.mark.parametrize("log", [False, True])
def test_a_gene_is_found_in_the_type_in_which_it_changed(log):
    cells = two_types(log)
    analysis = Analysis(cells)
    analysis.run("differences", by="arm", cell_types="type")
    found = holding(analysis, "state")
    assert {"B"} <= set(found["population"]) <= {"B", "All cells"}
    assert found["feature"].iloc[0] == "0" and len(analysis.table("evidence_histograms")) == 64
    summaries = analysis.run("summaries")
    assert summaries.level == ("mean" if log else "counts")
    if not log:
        own = cells[(cells.obs["type"] == "B") & (cells.obs["sample"] == "e")].X.sum(axis=0)
        assert (summaries.levels[summaries.place_of("B")].values[:, 4] == own).all()
        assert found.set_index("population").at["B", "effect"] == pytest.approx(3, abs=0.3)
        tests = analysis.table("state")
        np.testing.assert_allclose(tests["after"] / tests["before"], 2 ** tests["effect"])


def test_a_column_that_varies_within_samples_is_refused_before_any_work():
    analysis = Analysis(two_types())
    with pytest.raises(CytariumError, match="differs between the cells of a sample"):
        analysis.run("differences", by="type")
    assert not analysis.project.runs


def test_ps6_rises_in_the_b_cells_of_four_pairs():
    analysis = Analysis(real("cytometry/bcrxl_pbmc_cytof"))
    ps6 = holding(analysis, "state").query("feature == 'pS6' and effect > 1")
    medians = analysis.table("cluster_medians")
    b_cells = f"Cluster {medians['cluster'][medians['median IgM'].idxmax()]}"
    assert b_cells in set(ps6["population"])
    analysis.table("evidence", population=b_cells)  # which puts the cluster in the tree
    assert len(analysis.project.runs_of("summaries")) == 1


def test_clusters_differ_in_leukaemia():
    assert len(holding(Analysis(real("cytometry/aml_cohort")), "abundance"))


def test_interferon_changes_the_genes_of_monocytes_and_not_their_share():
    analysis = Analysis(real("scrna/kang_4samples.h5ad"))
    analysis.run("differences", cell_types="label")
    assert not len(holding(analysis, "abundance"))
    genes = holding(analysis, "state").query("population == 'CD14+ Monocytes'")["feature"]
    assert {"ISG15", "CXCL10"} <= set(genes[:30])
    assert "HBB" not in set(holding(analysis, "state")["feature"])
    said = overview(*map(analysis.run, ["differences", "summaries"]))
    assert "No population’s share" in said and said.endswith("such as three pairs.")
    assert analysis.table("distribution")["p"].isna().all()
    own = analysis.table("all_tests", question="state", population="B cells")
    assert set(own["population"]) == {"B cells"}
    assert len(analysis.table("evidence", feature="ccl5")) == 4  # CCL5_ENSG00000161570
