import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from cytarium.numerics import binning

LIMITS = [(-2.0, 3.0), (-1.0, 2.0)]


def drawn(x, y, colours):
    return {
        "counts": binning.binned([x, y], LIMITS, 32),
        "histogram": binning.binned([x], LIMITS[:1], 32),
        "uppermost": binning.uppermost(x, y, LIMITS, (40, 60)),
        "looked up": binning.looked_up(np.arange(63.0).reshape(9, 7) % 5, x, y, LIMITS),
        "stamped": binning.stamped(x, y, colours, LIMITS, (40, 60), 2.6).astype(int),
    }


@pytest.mark.parametrize("events", [0, 1, 700])
def test_few_events_are_drawn_as_the_kernels_draw_many(events, monkeypatch):
    random = np.random.default_rng(events)
    x, y = random.normal(size=(2, events))
    x[5:9], y[7:12] = np.nan, np.inf
    colours = random.integers(256, size=(events, 4))
    few = drawn(x, y, colours)
    monkeypatch.setattr(binning, "FEW_EVENTS", -1)
    monkeypatch.setattr(binning, "_FEW_DABS", -1)
    for name, many in drawn(x, y, colours).items():
        # The kernel rounds down at each dot, where numpy rounds once.
        np.testing.assert_allclose(few[name], many, atol=5 if name == "stamped" else 1e-5)


def test_smoothing_is_a_gaussian_that_loses_no_events_at_the_ends():
    counts = np.zeros((12, 20))
    counts[0, 17] = 1e6
    density = binning.smoothed(counts)
    assert density == pytest.approx(gaussian_filter(counts, 1, truncate=3.5), abs=0.1)
    assert density.sum() == pytest.approx(1e6)
