import numpy as np
import pytest

from cytarium.prepare.controls.signature import Events, signature_of

OWN, LEFT_OVER = np.array([0.1, 0.05, 1]), np.array([1, 0.3, 0.2])


def tube(random, own, left_over):
    light = random.normal(0, 30, (4000, 3))
    light[:own] += np.outer(random.lognormal(7.4, 0.1, own), OWN)
    light[own : own + left_over] += np.outer(random.lognormal(8.4, 0.1, left_over), LEFT_OVER)
    return Events(random.normal(5e4, 5e3, (4000, 2)).astype("f4"), light.astype("f4"))


def test_the_named_dye_is_found_beside_cells_from_the_tube_before():
    random = np.random.default_rng(0)
    stained, unstained = tube(random, 300, 200), tube(random, 0, 0)
    assert signature_of(stained, unstained).spectrum == pytest.approx(LEFT_OVER, abs=0.02)
    assert signature_of(stained, unstained, peak=2).spectrum == pytest.approx(OWN, abs=0.02)
