import anndata
import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import adjusted_rand_score

import cytarium
from real_data import real


def test_deef_gives_the_same_from_files_and_from_memory(plate):
    from_files = cytarium.deef(plate, ["FL1-A", "FL2-A"], cofactor=150)
    samples = {path.name: cytarium.read_fcs(path) for path in sorted(plate.glob("*.fcs"))}
    from_memory = cytarium.deef(samples, ["FL1-A", "FL2-A"], cofactor=150)
    np.testing.assert_allclose(from_memory.theta, from_files.theta)


def test_cluster_leaves_its_input_alone_and_agrees_with_the_file(counts):
    adata = anndata.read_h5ad(counts)
    before = adata.copy()
    labels = cytarium.cluster(adata, 3).labels
    assert adjusted_rand_score(adata.obs["type"], labels) == 1
    assert (adata.X != before.X).nnz == 0 and adata.obs.equals(before.obs) and not adata.uns
    np.testing.assert_array_equal(cytarium.cluster(counts, 3).labels, labels)


def test_data_in_memory_cannot_be_saved_as_if_it_were_in_files(counts, tmp_path):
    with pytest.raises(cytarium.CytariumError, match="in memory"):
        cytarium.Analysis(anndata.read_h5ad(counts)).save(tmp_path / "a.cytarium")


def test_an_export_never_replaces_a_data_file(mapped, plate):
    with pytest.raises(cytarium.CytariumError, match="data files"):
        mapped.export("report", plate / "well_0.fcs")


def test_by_default_theta_follows_time_in_real_yeast():
    analysis = cytarium.Analysis(real("cytometry/yeast_ip_timecourse"))
    analysis.run("deef", markers=("FITC-A", "FSC-A", "SSC-A"))
    table = analysis.table("theta")
    assert max(abs(spearmanr(table[f"theta_{n}"], table["Minutes"])[0]) for n in (1, 2)) >= 0.8


def test_by_default_purified_blood_cells_are_told_apart():
    adata = anndata.read_h5ad(real("scrna/pbmc_facs.h5ad"))
    assert adjusted_rand_score(adata.obs["label"], cytarium.cluster(adata, 5).labels) >= 0.9
