import anndata
import numpy as np
import pandas as pd
import pytest

from cytarium.errors import CytariumError, ParameterError
from cytarium.io.matrices.h5ad import expression_from_anndata
from cytarium.prepare.expression import doublets
from cytarium.prepare.expression.quality import QualityLimits, apply_limits, measure_cells
from real_data import real

COUNTS = np.array([[1, 9, 0], [0, 0, 0], [50, 25, 25], [0, 1, 0], [2, 4, 14]], np.float32)


def measured(values=COUNTS, genes=("mt-Co1", "Mtor", "Actb")):
    cells = anndata.AnnData(values, var=pd.DataFrame(index=list(genes)))
    return measure_cells(expression_from_anndata(cells))


def test_counts_genes_and_the_mitochondrial_share():
    counts, genes, share = (metric.values.tolist() for metric in measured().metrics)
    assert (counts, genes, share) == ([10, 0, 100, 1, 20], [2, 0, 3, 1, 3], [10, 0, 50, 0, 10])


@pytest.mark.parametrize(
    ("limits", "kept"),
    [
        ({}, [0, 2, 3, 4]),
        ({"min_counts": 10, "max_counts": 20}, [0, 4]),
        ({"min_genes": 2, "max_genes": 2}, [0]),
        ({"max_mitochondrial": 10}, [0, 3, 4]),
    ],
)
def test_only_empty_cells_and_those_past_a_limit_are_left_out(limits, kept):
    quality = apply_limits(measured(), QualityLimits(**limits))
    np.testing.assert_array_equal(quality.kept_cells().values.toarray(), COUNTS[kept])
    assert quality.kept_cells().cells.tolist() == [str(cell) for cell in kept]
    assert "left out: 1 of 5" in quality.decisions[0].what


def test_logged_values_give_the_same_share_but_no_counts():
    metrics = measured(np.log1p(COUNTS / 2))
    np.testing.assert_allclose(metrics.metrics[2].values, [10, 0, 50, 0, 10], rtol=1e-5)
    with pytest.raises(ParameterError, match="log-normalised"):
        apply_limits(metrics, QualityLimits(min_counts=5))


def test_a_mitochondrial_limit_without_such_genes_is_not_silently_ignored():
    with pytest.raises(ParameterError, match="No gene is named MT-"):
        apply_limits(measured(genes="ABC"), QualityLimits(max_mitochondrial=5))


def test_limits_that_leave_nothing_can_still_be_shown_but_not_clustered():
    quality = apply_limits(measured(), QualityLimits(min_genes=9))
    assert not quality.kept.any()
    with pytest.raises(CytariumError, match="None of the 5 cells"):
        quality.kept_cells()


def profiles(count, random):
    return random.gamma(1, 1, 200) * np.where(random.random((count, 200)) < 0.15, 6, 1)


def test_cells_are_called_in_an_unfiltered_matrix_small_ones_by_their_profile():
    random = np.random.default_rng(0)
    large, small = (each / each.sum() for each in profiles(2, random))
    totals = np.r_[
        np.full(100, 6000), np.full(20, 300), np.full(30, 300), random.integers(60, size=900)
    ]
    shares = np.array([large, small, large, large])[np.repeat(range(4), [100, 20, 30, 900])]
    counts = random.poisson(totals[:, None] * shares).astype(np.float32)
    metrics = measured(counts, map(str, range(200)))
    quality = apply_limits(metrics, QualityLimits())
    assert np.flatnonzero(quality.kept).tolist() == list(range(120))
    assert "120 cells were called among 1,050" in quality.decisions[0].what
    uncalled = apply_limits(metrics, QualityLimits(call_cells=False))
    np.testing.assert_array_equal(uncalled.kept, counts.any(axis=1))
    assert not measured(counts[:150], map(str, range(200))).uncalled.any()


@pytest.mark.parametrize("learnt_from", [5000, 300])
def test_doublets_are_scored_and_left_out_only_on_request(monkeypatch, learnt_from):
    monkeypatch.setattr(doublets, "_MOST_CELLS", learnt_from)
    random = np.random.default_rng(0)
    rates, types = profiles(3, random), np.arange(630) % 3
    is_doublet = np.arange(630) >= 600
    counts = random.poisson(rates[types] + is_doublet[:, None] * rates[types - 1])
    metrics = measured(counts.astype(np.float32), map(str, range(200)))
    assert apply_limits(metrics, QualityLimits()).kept.all()
    table = apply_limits(metrics, QualityLimits(remove_doublets=True)).table()
    assert " ".join(table) == "sample cell counts genes mitochondrial doublet_score kept"
    assert table.kept[~is_doublet].mean() > 0.98 and table.kept[is_doublet].mean() < 0.15


def test_damage_is_a_high_mitochondrial_share_together_with_few_counts():
    counts = np.tile(np.float32([2, 49, 49]), (20, 1))
    counts[:2] = [[20, 10, 10], [200, 100, 100]]
    quality = apply_limits(measured(counts), QualityLimits(remove_damaged=True))
    assert np.flatnonzero(~quality.kept).tolist() == [0]


def test_suggested_limits_drop_thin_copies_of_a_type_and_spare_a_small_type():
    random = np.random.default_rng(0)
    large, small = profiles(2, random)
    large[:20], small[:20] = 0.01, 2
    rates = np.repeat([10 * large, large, small], [300, 30, 10], axis=0)
    metrics = measured(random.poisson(rates).astype(np.float32), map(str, range(200)))
    assert metrics.table().counts[300:].max() < metrics.suggested.counts[0]
    quality = apply_limits(metrics, QualityLimits(suggested_limits=True))
    assert np.flatnonzero(~quality.kept).tolist() == list(range(300, 330))


def test_suggested_limits_keep_the_platelets_of_pbmc3k(monkeypatch):
    monkeypatch.setattr("cytarium.prepare.expression.quality.doublet_scores", lambda *_: 0)
    cells = anndata.read_h5ad(real("scrna/pbmc3k.h5ad"))
    metrics = measure_cells(expression_from_anndata(cells))
    dropped = cells.obs["label"][~apply_limits(metrics, QualityLimits(suggested_limits=True)).kept]
    assert "Platelet" not in set(dropped) and len(dropped) == 80
