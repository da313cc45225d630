"""The three questions on plain arrays: what they must find, and what they must not."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from cytarium.data.sheet.design import design_of
from cytarium.groups.abundance import compare_abundance
from cytarium.groups.distribution import (
    TOO_SMALL,
    Shapes,
    compare_shapes,
    markers_of,
    reasons_withheld,
    shapes_of,
)
from cytarium.groups.dose_response import fit_curve
from cytarium.groups.state import compare_counts, compare_medians
from cytarium.groups.testing import adjusted_together, false_discovery_rates


def two_groups(size, tubes=1):
    """Control and treated alternate."""
    rows = [(donor, "ct"[donor % 2]) for _ in range(tubes) for donor in range(2 * size)]
    return design_of(pd.DataFrame(rows, columns=["donor", "arm"]))


def cluster_counts(random, numbers, cells):
    numbers = numbers * np.exp(random.normal(0, 0.1, numbers.shape))
    return random.multinomial(cells, (numbers / numbers.sum(axis=0)).T).T


def abundance(design, counts):
    totals = np.tile(counts.sum(axis=0), (len(counts), 1))
    return compare_abundance(design, counts, totals, [np.arange(len(counts))])


def test_one_cluster_growing_does_not_make_findings_of_the_others():
    numbers = np.ones((6, 10))
    numbers[2, 1::2] = 8
    found = abundance(two_groups(5), cluster_counts(np.random.default_rng(0), numbers, [9000] * 10))
    assert np.flatnonzero(false_discovery_rates(found.tests.p) < 0.05).tolist() == [2]
    assert found.tests.effect[2, 0] == pytest.approx(3, abs=0.2)
    assert found.follows[0, 0] == (2,)


def test_a_share_that_stays_is_no_finding_when_two_others_trade_places():
    numbers = np.tile([[1, 4], [5, 2], [4, 4]], 5)
    found = abundance(two_groups(5), cluster_counts(np.random.default_rng(0), numbers, [9000] * 10))
    assert (found.tests.p[:, 0] < 0.05).tolist() == [True, True, False]


def test_one_large_and_unsteady_cluster_does_not_hide_a_change_in_another():
    numbers = np.ones((12, 8))
    numbers[0] = [4, 2, 8, 8, 2, 6, 5, 3]
    numbers[1:3, 1::2] = [[8], [0.55]]
    found = abundance(two_groups(4), cluster_counts(np.random.default_rng(0), numbers, [9000] * 8))
    assert np.flatnonzero(false_discovery_rates(found.tests.p) < 0.05).tolist() == [1, 2]
    assert found.tests.p[2, 0] < 1e-4


def test_a_population_that_appears_from_nothing_is_found():
    counts = np.array([[0, 41, 0, 55, 0, 38, 0, 60.0]])
    assert compare_abundance(two_groups(4), counts, np.full((1, 8), 5000.0)).tests.p[0, 0] < 1e-3


def test_what_one_sample_or_a_small_minority_has_gets_no_p():
    counts = np.array([[0, 900, 0, 1, 0, 0, 0, 2.0]])
    assert np.isnan(compare_abundance(two_groups(4), counts, np.full((1, 8), 5000.0)).tests.p)
    cells = np.array([[50] * 20, [50] * 4 + [3] * 16])
    medians = np.random.default_rng(0).normal(0, 0.1, cells.shape) + [0, 1] * 10
    tests = compare_medians(two_groups(10), medians, cells, np.ones(2)).tests
    assert np.isnan(tests.p[:, 0]).tolist() == [False, True] and tests.effect.min() > 0.7


def test_rare_populations_and_genes_do_not_follow_the_number_of_cells():
    random, cells = np.random.default_rng(0), np.tile([300, 6000], 6)
    counts = random.poisson(np.outer(np.geomspace(1e-4, 1e-2, 1500), cells))
    shares = compare_abundance(two_groups(6), counts, np.tile(cells, (1500, 1))).tests.p
    genes = compare_counts(two_groups(6), counts, cells).tests.p
    for p in (shares, genes):
        assert 0.02 < np.mean(p[np.isfinite(p)] < 0.05) < 0.08


def test_without_an_effect_one_p_in_twenty_is_small_and_few_runs_report_anything():
    """Three tubes a donor, and 30 to 10,000 cells in each."""
    random, design, runs = np.random.default_rng(0), two_groups(4, tubes=3), []
    for _ in range(150):
        cells = np.exp(random.uniform(np.log(30), np.log(10_000), 24)).astype(int)
        counts = cluster_counts(random, np.tile(np.exp(random.normal(0, 0.4, (6, 8))), 3), cells)
        medians = np.tile(random.normal(0, 0.1, (20, 8)) + random.normal(0, 0.1, 8), 3)
        medians += random.normal(0, 1.25 / np.sqrt(cells), (20, 24))
        state = compare_medians(design, medians, np.tile(cells, (20, 1)), np.ones(20))
        runs.append([abundance(design, counts).tests.p, state.tests.p])
    for question in zip(*runs, strict=True):
        assert 0.03 < np.mean(np.array(question) < 0.05) < 0.07
    assert np.mean([min(map(np.min, adjusted_together(run))) < 0.05 for run in runs]) < 0.08


def test_three_against_three_find_more_than_t_tests_do():
    random = np.random.default_rng(0)
    medians = random.normal(0, 0.2, (400, 6)) + np.outer(np.arange(400) < 40, [0, 0.7] * 3)
    own = compare_medians(two_groups(3), medians, np.full((400, 6), 500), np.ones(400)).tests.p
    plain = stats.ttest_ind(medians[:, ::2], medians[:, 1::2], axis=1).pvalue
    own, plain = (false_discovery_rates(p.ravel()) < 0.05 for p in (own, plain))
    assert own[:40].sum() > max(25, plain[:40].sum()) and own[40:].sum() <= 4


def test_a_dose_effect_in_one_of_three_conditions_is_found_there():
    sheet = pd.DataFrame(product("ABC", [0, 1, 10, 100], [1, 2]), columns=["line", "dose", "rep"])
    design = design_of(sheet, ["line", "dose"])
    medians = np.random.default_rng(0).normal(0, 0.1, (5, 24))
    medians[0] -= np.log10(1 + sheet.dose) * (sheet.line == "B")
    p = compare_medians(design, medians, np.full((5, 24), 1000), np.ones(5)).tests.p
    found = [c.name for c, each in zip(design.contrasts, p[0], strict=True) if each < 1e-3]
    assert {"dose trend in B", "interaction of dose trend with B vs A"} < set(found)
    assert all("B" in name for name in found)


def test_each_question_keeps_its_own_rates_once_it_has_shown_something():
    strong, weak = np.array([1e-6, 0.02, 0.5]), np.array([0.04, np.nan])
    adjusted = adjusted_together([strong, weak, np.array([0.9]), np.array([np.nan])])
    np.testing.assert_allclose(adjusted[0][1:], stats.false_discovery_control(strong)[1:])
    np.testing.assert_allclose(adjusted[1], [0.08, np.nan])


def tube(random, events, correlation=0.0):
    values = random.normal(size=(events, 4))
    values[:, 2] = correlation * values[:, 0] + np.sqrt(1 - correlation**2) * values[:, 2]
    return (values + random.normal(0, 0.1, 4)).astype(np.float32)


def test_changed_coexpression_is_found_and_named():
    random = np.random.default_rng(0)
    shapes = shapes_of([tube(random, 800, 0.7 * (each % 2)) for each in range(8)], 0)
    found = compare_shapes(two_groups(4), shapes, 4)
    assert found.tests.p[0, 0] < 1e-3 and found.tests.low[0, 0] > 0
    assert markers_of(found.leading[0], 4) == ("correlation", (0, 2))


def test_a_population_that_only_grew_has_the_same_distribution():
    random, design = np.random.default_rng(0), two_groups(5)
    runs = ([tube(random, (40, 800)[each % 2]) for each in range(10)] for _ in range(30))
    p = [compare_shapes(design, shapes_of(run, 0), 4).tests.p[0, 0] for run in runs]
    assert stats.kstest(p, "uniform").pvalue > 0.01


def responding(pairs):
    """The design and tubes of a study in which half of the treated cells shift in one marker."""
    random = np.random.default_rng(0)
    tubes = [tube(random, size) for size in random.integers(60, 120, 2 * pairs)]
    for treated in tubes[1::2]:
        treated[::2, 0] += 3
    return design_of(pd.DataFrame(product(range(pairs), "ct"), columns=["donor", "arm"])), tubes


def by_seed(design, tubes):
    orders = (map(np.random.default_rng(seed).permutation, tubes) for seed in range(6))
    shapes = (shapes_of(list(order), seed) for seed, order in enumerate(orders))
    return [compare_shapes(design, each, 4).tests for each in shapes]


def test_a_distribution_s_p_does_not_hang_on_the_seed():
    p = [tests.p[0, 0] for tests in by_seed(*responding(3))]
    assert max(p) < 0.05 and max(p) < 3 * min(p)


def test_two_pairs_get_a_distance_and_no_p_with_any_seed():
    design, tubes = responding(2)
    for tests in by_seed(design, tubes):
        assert tests.effect > 0 and np.isnan([tests.low, tests.high, tests.p]).all()
    assert reasons_withheld(design) == [TOO_SMALL] and reasons_withheld(responding(3)[0]) == [""]


def test_one_stray_sample_does_not_hide_a_changed_distribution():
    random = np.random.default_rng(0)
    theta = random.normal(size=(6, 12))
    theta[0, 1::2] += 4
    theta[:2, 0] += 40
    shapes = Shapes(theta, np.ones((2, 12), np.float32), 100)
    assert compare_shapes(two_groups(6), shapes, 1).tests.p[0, 0] < 0.05


DOSES = np.repeat([0, 0.1, 0.3, 1, 3, 10, 30, 100], 3)
DONORS = np.tile(np.eye(3), (8, 1))


def logistic(doses, start, end, log_ec50, slope):
    return start + (end - start) * doses**slope / (doses**slope + np.exp(log_ec50 * slope))


def test_the_curve_and_its_interval_are_those_of_a_general_fit():
    y = logistic(DOSES, 80, 10, np.log(2), 1.3) + np.random.default_rng(0).normal(0, 3, 24)
    curve = fit_curve(DOSES, y, DONORS[:, :0])
    best, covariance = optimize.curve_fit(logistic, DOSES, y, [80, 10, 0, 1])
    interval = np.exp(stats.t.interval(0.95, 20, best[2], np.sqrt(covariance[2, 2])))
    assert (curve.low, curve.high) == pytest.approx(interval, rel=1e-3)
    assert curve.at(DOSES) == pytest.approx(logistic(DOSES, *best), rel=1e-3)


def test_the_interval_holds_ec50_although_donors_differ():
    random, truth = np.random.default_rng(0), logistic(DOSES, 5, 60, np.log(3), 1)
    draws = (truth + DONORS @ random.normal(0, 15, 3) + random.normal(0, 3, 24) for _ in range(80))
    curves = [fit_curve(DOSES, y, DONORS) for y in draws]
    assert np.mean([curve.low < 3 < curve.high for curve in curves]) > 0.88


@pytest.mark.parametrize(
    ("doses", "end", "ec50", "reason"),
    [(DOSES, 600, 900, "plateaus"), (DOSES, 5, 3, "flat line"), (DOSES[:12], 60, 0.3, "5 doses")],
)
def test_ec50_is_withheld_where_the_doses_cannot_tell_it(doses, end, ec50, reason):
    noise = np.random.default_rng(0).normal(0, 1, len(doses))
    curve = fit_curve(doses, logistic(doses, 5, end, np.log(ec50), 1) + noise, np.c_[doses][:, :0])
    assert np.isnan(curve.ec50) and reason in curve.withheld


def test_a_gene_that_a_few_cells_carry_is_not_tested():
    counts = np.random.default_rng(0).poisson(0.5, (200, 6, 100))  # genes × samples × cells
    counts[0, ::2, 0] = 900
    counts[1, ::2] *= 9
    found = compare_counts(two_groups(3), counts.sum(2), np.full(6, 100), (counts**2).sum(2))
    assert found.features.tolist() == list(range(1, 200)) and found.tests.p[0, 0] < 1e-4


def test_a_gene_that_changes_in_one_donor_of_two_is_no_finding():
    design = design_of(pd.DataFrame(product("AB", "ct"), columns=["donor", "arm"]), ["arm"])
    counts = np.random.default_rng(0).poisson(300, (1000, 4))
    counts[:2] *= np.array([[50, 1, 1, 1], [7, 1, 7, 1]])
    rates = false_discovery_rates(compare_counts(design, counts, np.full(4, 100)).tests.p[:, 0])
    assert np.flatnonzero(rates < 0.05).tolist() == [1]
