import numpy as np
import pytest

from cytarium.simulate.counts import MITOCHONDRIAL_GENES, CountDesign, simulate_counts

DESIGN = CountDesign(cells=1200, genes=300, library_size=600, outlier_share=0.2)


def test_the_seed_decides_the_counts():
    first = simulate_counts(DESIGN).counts
    assert (first != simulate_counts(DESIGN).counts).nnz == 0
    assert (first != simulate_counts(DESIGN.changed(seed=1)).counts).nnz > 0


def test_groups_library_sizes_and_outliers_follow_the_design():
    simulated = simulate_counts(DESIGN.changed(dropout_midpoint=None))
    counts, truth = simulated.counts.toarray(), simulated.truth
    shares = truth["group"].value_counts(normalize=True).sort_index()
    np.testing.assert_allclose(shares, DESIGN.group_shares, atol=0.04)
    totals = counts.sum(axis=1)
    cells = truth.assign(total=totals, share=counts[:, :MITOCHONDRIAL_GENES].sum(axis=1) / totals)
    medians = cells.groupby("state", observed=True)[["total", "share"]].median()
    assert medians.loc["intact", "total"] == pytest.approx(600, rel=0.1)
    assert medians.loc["doublet", "total"] == pytest.approx(1200, rel=0.1)
    assert medians.loc["damaged", "share"] > 3 * medians.loc["intact", "share"]


def test_dropout_takes_low_counts_more_than_high_ones():
    whole = simulate_counts(DESIGN.changed(dropout_midpoint=None)).counts.sum(axis=0)
    left = simulate_counts(DESIGN.changed(dropout_midpoint=0)).counts.sum(axis=0)
    low, high = np.argsort(whole)[:100], np.argsort(whole)[-5:]
    assert left[low].sum() / whole[low].sum() < 0.5
    assert left[high].sum() / whole[high].sum() > 0.9
