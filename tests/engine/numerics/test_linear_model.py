import numpy as np
import pytest
from scipy import stats

from cytarium.numerics.linear_model import estimates, fit, moderated, others_df
from cytarium.numerics.rotation import rotation_p, shift

X, ONE_BLOCK = np.c_[[0.0, 1] * 4], np.zeros(8, int)


def two_groups(y):
    return fit(y, X, np.ones((1, 1)), ONE_BLOCK)


def test_one_feature_alone_gets_the_t_test():
    y = np.random.default_rng(0).normal(size=(1, 8))
    model = fit(y, X, np.ones((1, 1)), np.repeat(np.arange(4), 2))
    found, expected = estimates(model, *moderated(model)), stats.ttest_rel(y[0, 1::2], y[0, ::2])
    assert found.p.item() == pytest.approx(expected.pvalue)
    assert (found.low.item(), found.high.item()) == pytest.approx(expected.confidence_interval())


def test_a_group_without_values_has_no_effect_and_a_constant_no_p():
    model = two_groups(np.array([[1, np.nan, 2, np.nan, 4, np.nan, 3, np.nan], [0.1] * 8]))
    found = estimates(model, *moderated(model))
    assert np.isnan(found.effect[0, 0]) and np.isnan(found.p).all()


def test_copies_of_a_feature_lend_it_nothing_and_independent_ones_much():
    y = np.random.default_rng(0).normal(size=(50, 8))
    assert others_df(two_groups(np.vstack([y[0], -y[0], 2 * y[0]]))) == pytest.approx(0, abs=1e-9)
    assert others_df(two_groups(y)) > 100


@pytest.mark.parametrize("df", [1, 3, 40])
@pytest.mark.parametrize("t", [0.1, 2, 30])
def test_rotating_one_coordinate_is_the_t_test(df, t):
    (p,) = rotation_p(np.array([[t]]), np.ones((1, df)), df)
    assert p == pytest.approx(2 * stats.t.sf(t, df), rel=1e-4)


def test_rotation_is_calibrated_and_the_interval_holds_the_shift():
    random, spreads = np.random.default_rng(0), np.c_[[3, 1, 1, 0.5, 0.1, 0.1]]
    draws = random.normal(size=(600, 6, 5)) * spreads
    p = [rotation_p(each.T[:1], each[:, 1:], 4)[0] for each in draws]
    assert stats.kstest(p, "uniform").pvalue > 0.01
    _, low, high = np.transpose([shift(each[:, 0] + 4, each[:, 1:], 1, 4) for each in draws])
    assert np.mean((low < 4 * np.sqrt(6)) & (high > 4 * np.sqrt(6))) > 0.9
