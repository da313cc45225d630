"""Suggested names, markers of two populations and junk, on cells and events of known types."""

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

from cytarium import Analysis
from cytarium.cells.markers.gene_levels import gene_levels
from cytarium.cells.markers.wilcoxon import MarkerParameters, marker_genes
from cytarium.cells.naming.profiles import gene_profiles
from cytarium.cells.naming.suggestions import TypeMarkers, suggest_names
from cytarium.cli.commands import app
from cytarium.data.cell_types import CellType, marker_identity
from cytarium.errors import CytariumError
from cytarium.io.fcs.writer import write_fcs
from cytarium.io.matrices.h5ad import expression_from_anndata
from cytarium.names import by_symbol
from known_cells import blood_cells, clusters_of


def suggested(groups, types=()):
    """For clusters of 30 cells that each express the genes in one of `groups`."""
    genes = sorted({"ACTB", *" ".join(groups).split()})
    rates = [[5 if g in group.split() or g == "ACTB" else 0.02 for g in genes] for group in groups]
    counts = np.random.default_rng(0).poisson(np.repeat(rates, 30, axis=0)) + (
        np.array(genes) == "ACTB"
    )
    cells = anndata.AnnData(sparse.csr_array(counts, dtype="f4"), var=pd.DataFrame(index=genes))
    expression = expression_from_anndata(cells)
    clusters = clusters_of(np.repeat(np.arange(len(groups)) + 1, 30), expression)
    profiles = gene_profiles(marker_genes(gene_levels(expression), clusters))
    return suggest_names(profiles, clusters, TypeMarkers(types=types))


def test_names_go_only_as_far_as_the_evidence():
    groups = {
        "Cd3d Cd3e Cd8a Cd8b": "CD8 T cells",
        "Cd3d Cd3e": "T cells",
        "Cd3d Cd3e Ms4a1 Cd79a": None,
        "Cd34 Pecam1": None,
        "Snap25": None,
    }
    found = suggested(list(groups)).suggestions
    assert [each.name for each in found] == list(groups.values())
    assert "Cd8a" in found[0].evidence
    assert "T cells" in found[2].evidence and "B cells" in found[2].evidence


def test_a_type_with_more_markers_is_a_subset_and_twins_get_names_of_their_own():
    types = (
        CellType(name="Neuron", positive=("SNAP25", "RBFOX3")),
        CellType(name="Interneuron", positive=("SNAP25", "GAD1")),
        CellType(name="PV", positive=("SNAP25", "RBFOX3", "PVALB")),
    )
    found = suggested(["SNAP25 RBFOX3", "SNAP25 RBFOX3 PVALB", "SNAP25 RBFOX3", "GFAP"], types)
    assert [edit.name for edit in found.accepted()] == ["Neuron", "PV", "Neuron (cluster 3)"]
    assert "GAD1" in found.notes[0]


@pytest.fixture(scope="module")
def clustered():
    analysis = Analysis(blood_cells())
    analysis.run("clusters", k=3)
    analysis.update(["marker_genes"])
    return analysis.project, analysis._runner


@pytest.fixture
def analysis(clustered):
    analysis = Analysis(clustered[0])
    analysis._runner = clustered[1]
    return analysis


def test_nothing_is_named_until_it_is_accepted_and_names_outlive_junk(analysis):
    table = analysis.table("suggested_names")
    assert table["suggestion"].tolist() == ["T cells", "B cells", "no suggestion"]
    assert analysis.run("clusters").names == ("1", "2", "3")
    analysis.accept_names([2])
    assert analysis.run("clusters").names == ("1", "B cells", "3")
    analysis.accept_names()
    analysis.remove_clusters([3])
    assert analysis.run("clusters").names == ("T cells", "B cells")
    assert analysis.table("cell_quality")["kept"].tolist() == [True] * 90 + [False] * 30


def test_junk_is_removed_on_the_command_line(tmp_path):
    blood_cells().write_h5ad(data := tmp_path / "blood.h5ad")
    flags = "--k 3 --remove-clusters 3 --accept-names"
    app(["cluster", str(data), "--out", str(tmp_path / "out"), *flags.split()])
    clusters = Analysis.open(tmp_path / "out/analysis.cytarium").run("clusters")
    assert clusters.names == ("T cells", "B cells") and not clusters.labels[90:].any()


def test_ribosomal_and_mitochondrial_genes_come_last(analysis):
    levels, clusters = analysis.run("gene_levels"), analysis.run("clusters")
    plain = marker_genes(levels, clusters, MarkerParameters(ribosomal_last=False))
    crowd = {"RPL13A", "RPS4Y1", "MT-CO1"}
    assert crowd <= set(plain.genes[plain.ranked(2, 40)])
    ranked = plain.genes[marker_genes(levels, clusters).ranked(2, 300)]
    assert set(ranked[-3:]) == crowd and "RPS6KA1" in ranked[:40]


def test_two_clusters_are_compared_without_the_third(analysis):
    table = analysis.table("two_populations", population="Cluster 2", versus="Cluster 3")
    row = table[table["higher_in"] == "Cluster 2"].iloc[0]
    level = analysis.run("gene_levels").of_gene(row["gene"])
    assert row["score"] == pytest.approx(stats.ranksums(level[50:90], level[90:]).statistic)
    rest = analysis.table("two_populations", population="Cluster 2")
    assert set(rest["than_in"]) == {"Cluster 2", "All cells without Cluster 2"}
    with pytest.raises(CytariumError, match="both sides"):
        analysis.table("two_populations", population="Cluster 2", versus="Cluster 2")


def test_events_are_named_and_compared_from_a_table_on_the_command_line(tmp_path):
    bright = np.repeat([[1, 1, 0], [1, 0, 0], [0, 0, 1]], [500, 400, 300], axis=0)
    events = np.random.default_rng(0).normal(5 * bright, 0.4)
    names = ["FL1-A", "FL2-A", "FL3-A"], ["CD3 FITC", "CD4", "CD20"]
    write_fcs(tmp_path / "a.fcs", 150 * np.sinh(events), *names)
    (tmp_path / "t.txt").write_text("Helpers: CD3+ CD4+\nKillers: CD3+ CD8+\nB: CD20+ CD3-\n")
    flags = f"--k 3 --cofactor 150 --accept-names --type-markers {tmp_path}/t.txt"
    app(["cluster", str(tmp_path / "a.fcs"), "--out", str(tmp_path / "out"), *flags.split()])
    table = pd.read_csv(tmp_path / "out/suggested_names.csv")
    assert table["cluster"].tolist() == ["Helpers", "2", "B"]
    analysis = Analysis.open(tmp_path / "out/analysis.cytarium")
    best = analysis.table("two_populations", population="Cluster 2", versus="Helpers").iloc[0]
    assert best[["higher_in", "marker", "auc"]].tolist() == ["Helpers", "CD4", 1]
    assert best["median"] == pytest.approx(150 * np.sinh(5), rel=0.1)


def test_a_gene_whose_name_ends_in_its_id_is_known_by_its_symbol():
    assert marker_identity("MS4A1_ENSG00000156738") == marker_identity("CD20")
    names = ["CCL5_ENSG00000161570", "Y_RNA_ENSG00000199200", "Y_RNA_ENSG00000199201", "CD4"]
    assert by_symbol(names) == {"ccl5": names[0]}
