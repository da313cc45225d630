import math

import numpy as np
import pytest

from cytarium.errors import CytariumError, ParameterError
from cytarium.progress import Cancelled, Progress
from cytarium.samples.distributions import density
from cytarium.samples.distributions.density import knn_density


def by_sorting(cells, axes, k, least_radius=0.0):
    points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    distances = np.linalg.norm(points[..., None, :] - cells, axis=-1)
    radius = np.sort(distances, axis=-1)[..., k - 1]
    count = np.where(radius < least_radius, (distances <= least_radius).sum(axis=-1), k)
    p = count / np.maximum(radius, least_radius) ** len(axes)
    return p / p.sum()


def radius_of_grid_cell(axes):
    d = len(axes)
    unit_ball = [2, math.pi, 4 * math.pi / 3, math.pi**2 / 2, 8 * math.pi**2 / 15, math.pi**3 / 6]
    return (math.prod(axis[1] - axis[0] for axis in axes) / unit_ball[d - 1]) ** (1 / d)


def random_case(seed):
    """Mixtures of 1 to 6 markers; some clipped at zero or rounded, so that values are tied."""
    random = np.random.default_rng(seed)
    d, size = seed % 6 + 1, int(10 ** random.uniform(0, 3))
    cells = 2 * random.normal(size=(3, d))[random.integers(3, size=size)]
    cells += random.standard_t(3, size=(size, d)) * random.uniform(0.1, 1, d)
    cells = [cells, np.maximum(cells, 0), np.round(cells)][seed // 6 % 3]
    longest = [60, 25, 10, 6, 4, 3][d - 1]
    axes = [
        np.linspace(0.013, random.uniform(2, 4), random.integers(2, longest + 1)) for _ in range(d)
    ]
    k = int(random.choice([1, size, 1 + size // 50, random.integers(1, size + 1)]))
    return cells, axes, k


@pytest.fixture(params=["as tuned", "pruned down to single points", "ordered", "ordered, pruned"])
def any_box_size(request, monkeypatch):
    if "ordered" in request.param:
        monkeypatch.setattr(density, "_MANY_MARKERS", 0)
    if "pruned" in request.param:
        monkeypatch.setattr(density, "_ORDERED_BOX_POINTS", 12)
        monkeypatch.setattr(density, "_SMALL_BOX_POINTS", 1)
        monkeypatch.setattr(density, "_SMALL_BOX_PAIRS", 0)


@pytest.mark.parametrize("guard_ties", [False, True])
def test_equals_sorting_every_distance(guard_ties, any_box_size):
    for seed in range(90):
        cells, axes, k = random_case(seed)
        expected = by_sorting(cells, axes, k, radius_of_grid_cell(axes) * guard_ties)
        found = knn_density(cells, axes, k, guard_ties=guard_ties)
        np.testing.assert_allclose(found, expected, rtol=3e-6, err_msg=f"seed {seed}")


def test_equals_a_kd_tree_on_a_large_sample():
    from scipy.spatial import cKDTree

    cells = np.random.default_rng(0).normal(size=(40_000, 3)).astype(np.float32)
    axes = [np.linspace(-3, 3, 12)] * 3
    points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    expected = cKDTree(cells).query(points, [300])[0][..., 0] ** -3.0
    np.testing.assert_allclose(knn_density(cells, axes, 300), expected / expected.sum(), rtol=3e-6)


def test_ties_on_a_grid_point_are_counted_even_without_the_guard():
    cells = np.maximum(np.random.default_rng(1).normal(size=(500, 2)), 0)
    axes = [np.linspace(0, 2, 9)] * 2
    p = knn_density(cells, axes, 10)
    np.testing.assert_allclose(p, by_sorting(cells, axes, 10, radius_of_grid_cell(axes)), rtol=3e-6)
    assert p.argmax() == 0


@pytest.mark.parametrize(("scale", "offset"), [(1e-30, 0), (1e30, 0), (1, 1e7)])
def test_units_and_origin_do_not_matter(scale, offset):
    cells = np.random.default_rng(2).normal(size=(300, 3))
    axes = [np.linspace(-2, 2, 7)] * 3
    moved = knn_density(cells * scale + offset, [axis * scale + offset for axis in axes], 3)
    np.testing.assert_allclose(moved, knn_density(cells, axes, 3), rtol=3e-6)


def test_axes_may_be_uneven_unsorted_or_single_points(any_box_size):
    cells = np.random.default_rng(3).normal(size=(200, 3))
    axes = [np.array([2.0, -1.0, 0.1, 0.1, 5.0]), np.array([0.5]), np.geomspace(3, 0.01, 9)]
    np.testing.assert_allclose(knn_density(cells, axes, 7), by_sorting(cells, axes, 7), rtol=3e-6)


def test_identical_cells_on_a_grid_without_extent_give_an_even_density():
    assert np.allclose(knn_density(np.ones((9, 2)), [np.ones(4), np.ones(5)], 3), 1 / 20)


def test_inputs_are_unchanged_and_one_marker_may_be_a_flat_list():
    cells, axis = np.linspace(0, 90, 50) ** 1.1, np.linspace(1, 100, 8)
    copies = cells.copy(), axis.copy()
    p = knn_density(cells, [axis], 5)
    assert np.array_equal(cells, copies[0]) and np.array_equal(axis, copies[1])
    np.testing.assert_allclose(p, by_sorting(cells[:, None], [axis], 5), rtol=3e-6)


@pytest.mark.parametrize(
    ("cells", "axes", "k", "error", "words"),
    [
        (np.zeros((5, 1)), [[0, 1]], 6, ParameterError, "from 1 to 5"),
        (np.zeros((5, 1)), [[0, 1]], 0, ParameterError, "from 1 to 5"),
        (np.zeros((5, 1)), [[0, 1]], 1.5, ParameterError, "whole number"),
        (np.zeros((0, 1)), [[0, 1]], 1, CytariumError, "no cells"),
        ([[0.0], [np.nan]], [[0, 1]], 1, CytariumError, "NaN"),
        (np.zeros((5, 2)), [[0, 1]], 1, CytariumError, "one column for each axis"),
        (np.zeros((5, 1)), [[0, np.inf]], 1, CytariumError, "finite"),
        (np.zeros((5, 7)), [[0, 1]] * 7, 1, CytariumError, "landmark"),
        (np.zeros((5, 6)), [np.arange(100)] * 6, 1, CytariumError, "too large"),
    ],
)
def test_bad_input_is_explained(cells, axes, k, error, words):
    with pytest.raises(error, match=words):
        knn_density(cells, axes, k)


def test_cancel_stops_it_early():
    fractions = []

    def cancel(fraction, message, partial):
        fractions.append(fraction)
        raise Cancelled

    cells = np.random.default_rng(4).normal(size=(15_000, 4))
    with pytest.raises(Cancelled):
        knn_density(cells, [np.linspace(-2, 2, 20)] * 4, 800, progress=Progress(cancel))
    assert max(fractions) < 0.5
