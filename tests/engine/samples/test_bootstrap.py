import numpy as np
import pytest

from cytarium.samples.bootstrap import bootstrap
from cytarium.samples.placement import place
from made_cohorts import fitted, measured, shifted


@pytest.mark.parametrize("settings", [{"grid_points": 20}, {"estimator": "landmark"}])
def test_the_scatter_is_that_of_truly_repeated_samples(settings):
    cohort = shifted(np.linspace(0, 1.5, 7))
    result = fitted(cohort, **settings)
    drawn = bootstrap(result, measured(cohort), 60, 0)
    repeats = place(result, measured(shifted([0.75] * 200, seed=5))).theta
    assert np.sqrt(drawn.covariances[3, 0, 0]) == pytest.approx(repeats[:, 0].std(), rel=0.3)

    reach = np.abs(drawn.ellipse(3, 0, 1)[0]).max()
    assert reach / np.sqrt(drawn.covariances[3, 0, 0]) == pytest.approx(2.5, abs=0.1)
    assert drawn.stability[0] > 0.99
    assert drawn.stability[2:].max() < 0.9


def test_axes_of_equal_eigenvalues_are_unstable():
    angles = np.linspace(0, 2 * np.pi, 8, endpoint=False)

    def stability(stretch):
        offsets = 0.5 * np.column_stack([stretch * np.cos(angles), np.sin(angles)])
        cohort = list(np.array(shifted([0] * 8)) + offsets[:, np.newaxis])
        return bootstrap(fitted(cohort, estimator="landmark"), measured(cohort), 40, 0).stability

    assert stability(1)[:2].max() < 0.97
    assert stability(2)[:2].min() > 0.99
