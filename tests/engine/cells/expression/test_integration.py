"""Samples, rare types and suspect cells, on counts whose truth is built in."""

import re

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from cytarium import Analysis
from cytarium.cells.edits import apply_edits
from cytarium.cells.expression.fit import recluster
from cytarium.cells.expression.rare import learning_sample
from cytarium.errors import CytariumError, ParameterError
from real_data import real

GENES = 300
_random = np.random.default_rng(0)
PROFILES = _random.gamma(1, 1, GENES) * np.where(_random.random((4, GENES)) < 0.15, 6, 1)
EFFECTS = _random.lognormal(0, 0.6, (2, GENES))


def study(rates, **columns):
    random = np.random.default_rng(1)
    counts = random.poisson(rates * random.uniform(0.8, 1.25, (len(rates), 1)))
    cells = anndata.AnnData(sparse.csr_matrix(counts, dtype=np.float32))
    for name, values in columns.items():
        cells.obs[name] = pd.Categorical([f"{name}{value}" for value in values])
    return Analysis(cells, kind="cells")


# The last type is only in the smaller sample, which is the one that moves.
TYPES = np.repeat([0, 1, 2, 0, 1, 2, 3], [110, 100, 90, 60, 60, 60, 50])
SAMPLES = np.repeat([0, 1], [300, 230])


@pytest.fixture(scope="module")
def two_protocols():
    return study(PROFILES[TYPES] * EFFECTS[SAMPLES], sample=SAMPLES)


def test_shared_types_are_joined_and_a_type_of_one_sample_stays_apart(two_protocols):
    assert adjusted_rand_score(TYPES, two_protocols.run("clusters", batch="auto").labels) > 0.97
    assert two_protocols.table("decisions").to_string().count("1 of 2 batches lay apart") == 1
    drawn = two_protocols.table("integration")
    mixing = []
    for title in ("Before", "After"):
        places = drawn.filter(like=title).to_numpy()
        nearest = np.linalg.norm(places[:, None] - places, axis=2).argsort(axis=1)[:, 1]
        mixing.append(np.mean(drawn["batch"].to_numpy()[nearest] != drawn["batch"]))
    assert mixing[0] < 0.02 and mixing[1] > 0.1
    caption = two_protocols._make("integration", {}).caption
    before, after = map(int, re.findall(r"(\d+)% (?:before|after)", caption))
    assert before < 5 and 20 < after < 100  # One type is of one sample alone.
    assert adjusted_rand_score(TYPES, two_protocols.run("clusters", batch="none").labels) < 0.75
    with pytest.raises(CytariumError, match="one batch"):
        two_protocols.table("integration")


def test_gene_levels_and_deef_are_not_integrated(two_protocols):
    labels = two_protocols.run("clusters", batch="auto").labels
    counts = two_protocols.run("matrix").values.toarray()
    levels = np.log1p(1e4 * counts / counts.sum(axis=1, keepdims=True))
    dots = two_protocols.table("violins", dot_genes=("7",))
    np.testing.assert_allclose(dots["7"], levels[labels > 0, 7], rtol=1e-5)
    assert "factors" not in two_protocols.project.origin("deef").settings


def test_sorted_populations_are_not_moved_onto_one_another():
    analysis = study(PROFILES[TYPES], sample=TYPES)
    assert adjusted_rand_score(TYPES, analysis.run("clusters").labels) > 0.97
    assert analysis.run("factors").clustering.integration.moves == ()


def test_types_hold_across_a_treatment_within_donors_that_are_named_as_batches():
    donors = np.arange(len(TYPES)) % 2
    analysis = study(PROFILES[TYPES] * EFFECTS[SAMPLES], batch=donors, sample=2 * SAMPLES + donors)
    assert adjusted_rand_score(TYPES, analysis.run("clusters").labels) > 0.97


def test_samples_too_small_to_move_alone_move_with_their_batch():
    samples = 100 * SAMPLES + np.arange(len(TYPES)) % 20
    analysis = study(PROFILES[TYPES] * EFFECTS[SAMPLES], batch=SAMPLES, sample=samples)
    assert adjusted_rand_score(TYPES, analysis.run("clusters").labels) > 0.97


def test_a_column_named_like_a_batch_comes_before_the_sample_and_a_chosen_one_stands_alone():
    rows = np.arange(len(TYPES))[::4]
    analysis = study(PROFILES[TYPES[rows]], sample=rows % 3, lane=SAMPLES[rows], kit=rows % 8)
    assert analysis.run("factors").batches.columns == ("lane", "sample")
    assert analysis.run("factors", batch="kit").batches.names == ("kit0", "kit4")
    with pytest.raises(ParameterError, match="lane"):
        analysis.run("factors", batch="lanes")


def test_only_the_sheets_batch_column_outdates_the_fit():
    rows = np.arange(len(TYPES))[::4]
    analysis = study(PROFILES[TYPES[rows]], sample=rows % 3)

    def fit_with(*lines):
        named = [(f"sample{number}", *line) for number, line in enumerate(lines)]
        analysis.set("sheet", sheet_columns=("sample", "batch", "dose"), sheet_rows=named)
        return analysis.run("factors")

    fit = fit_with("a1", "a2", "b3")
    assert fit.batches.names == ("a, sample0", "a, sample1", "b, sample2")
    assert fit_with("a4", "a5", "b6") is fit
    assert fit_with("a4", "b5", "b6") is not fit


def test_cells_of_one_profile_are_one_cluster():
    depths = np.random.default_rng(2).lognormal(0, 0.5, (400, 1))
    assert study(PROFILES[0] * depths).run("clusters").k == 1


def test_a_type_too_rare_for_the_random_draw_gets_its_cluster(monkeypatch):
    monkeypatch.setattr(learning_sample, "_RANDOM_CELLS", 400)
    monkeypatch.setattr(learning_sample, "_FIRST_LOOK_CELLS", 300)
    types = np.repeat([0, 1, 2], [2000, 1980, 20])
    labels = study(PROFILES[types]).run("clusters").labels
    assert np.mean((labels == labels[-1]) == (types == 2)) == 1


def test_a_rare_type_that_differs_from_a_common_one_in_a_few_genes_is_found(monkeypatch):
    monkeypatch.setattr(learning_sample, "_RANDOM_CELLS", 2400)
    types = np.repeat([0, 1, 2], [2000, 1982, 18])
    rates = PROFILES[[0, 1, 1]].copy()
    rates[:, :6] = [[0.02], [0.02], [3]]
    labels = study(rates[types]).run("clusters").labels
    assert adjusted_rand_score(types, labels) > 0.999


@pytest.mark.long
def test_no_cluster_of_kang_8donors_is_of_one_condition():
    analysis = Analysis(real("scrna_studies/kang_8donors.h5ad"))
    treated = analysis.run("matrix").annotations["condition"] == "stim"
    shares = treated.groupby(analysis.run("clusters").labels).agg(["mean", "size"])
    assert shares.query("size >= 40")["mean"].between(0.3, 0.7).all() and len(shares) >= 4


@pytest.mark.long
def test_leaving_out_the_doublets_of_kang_4samples_changes_no_cluster():
    analysis = Analysis(real("scrna/kang_4samples.h5ad"))
    before = analysis.run("clusters")
    kept = analysis.run("quality", remove_doublets=True).kept
    after = analysis.run("clusters")
    assert before.k == after.k and not kept.all()
    assert adjusted_rand_score(before.labels[kept], after.labels[kept]) > 0.999


def test_doublets_enter_last_and_make_no_cluster():
    types = np.repeat([0, 1, 2], 200)
    pairs = PROFILES[types[::20]] + PROFILES[(types[::20] + 1) % 3]
    analysis = study(np.vstack([PROFILES[types], pairs]))
    stages = analysis.run("factors").clustering.history.admission_stage
    assert np.mean(stages[600:] == 5) > 0.8 and np.mean(stages[600:] == 1) < 0.1
    before = analysis.run("clusters")
    assert before.k == 3
    factors = analysis.run("factors").clustering.factors
    kept = analysis.run("quality", remove_doublets=True).kept
    np.testing.assert_allclose(analysis.run("factors").clustering.factors, factors[kept], atol=1e-4)


def test_splitting_in_two_divides_the_cells_and_does_not_peel_off_a_few():
    close = PROFILES[0] ** 0.5 * PROFILES[2] ** 0.5
    types = np.repeat([0, 1, 2], [200, 180, 20])
    analysis = study(np.array([PROFILES[0], close, PROFILES[1]])[types])
    analysis.set("clusters", k=1)
    whole, fit = analysis.run("clusters"), analysis.run("factors")
    parts = apply_edits(whole, [recluster(analysis.run("matrix"), fit, whole, [1], k=2)]).labels
    assert adjusted_rand_score(types[:380], parts[:380]) > 0.95
    analysis.set("clusters", k=2)
    assert analysis.run("clusters").sizes.tolist() == [380, 20]
