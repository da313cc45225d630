import numpy as np
import pytest

from cytarium.numerics.quantiles import quantiles


@pytest.mark.parametrize("shape", [(1,), (50,), (1, 2), (37, 3)])
@pytest.mark.parametrize("shares", [0.25, [0, 0.01, 0.5, 1]])
def test_equals_numpy_and_leaves_the_values_alone(shape, shares):
    values = np.random.default_rng(0).normal(size=shape)
    before = values.copy()
    np.testing.assert_allclose(quantiles(values, shares), np.quantile(before, shares, axis=0))
    assert np.array_equal(values, before)
