import numpy as np
import pytest
from scipy.spatial.distance import cdist

from cytarium.numerics import neighbours
from cytarium.numerics.neighbours import nearest_among, nearest_neighbours


@pytest.mark.parametrize(
    ("size", "dimensions", "k"), [(2, 1, 5), (9, 3, 8), (128, 4, 1), (129, 10, 15), (1500, 50, 140)]
)
def test_small_sets_are_exact(size, dimensions, k):
    points = np.random.default_rng(size).normal(size=(size, dimensions))
    everything = cdist(points, points)
    indices, distances = nearest_neighbours(points, k)
    np.testing.assert_allclose(distances, np.sort(everything)[:, 1 : k + 1], rtol=1e-5)
    np.testing.assert_allclose(np.take_along_axis(everything, indices, 1), distances, rtol=1e-5)


@pytest.mark.parametrize("size", [0, 1])
def test_a_lone_point_has_no_neighbours(size):
    indices, distances = nearest_neighbours(np.zeros((size, 3)), 5)
    assert indices.shape == distances.shape == (size, 0)


def test_large_sets_find_nearly_all_true_neighbours():
    random = np.random.default_rng(0)
    points = 2 * random.normal(size=(8, 20))[random.integers(8, size=30_000)]
    points += random.normal(size=points.shape)
    queries = points[:200] + 0.5
    found, _ = nearest_neighbours(points, 15)
    for answer, truth in [
        (found[:200], np.argsort(cdist(points[:200], points))[:, 1:16]),
        (nearest_among(queries, points, 15)[0], np.argsort(cdist(queries, points))[:, :15]),
    ]:
        assert (answer[:, :, None] == truth[:, None]).any(axis=2).mean() > 0.97
    assert np.array_equal(nearest_neighbours(points, 15)[0], found)


@pytest.mark.parametrize("most_exact", [10, 10_000])
def test_duplicates_are_distinct_neighbours_and_never_the_point_itself(most_exact, monkeypatch):
    monkeypatch.setattr(neighbours, "MOST_POINTS_SEARCHED_EXACTLY", most_exact)
    points = np.repeat(np.eye(3), [2000, 700, 3], axis=0)
    indices, distances = nearest_neighbours(points, 10)
    assert (indices != np.arange(len(points))[:, None]).all()
    assert (np.diff(np.sort(indices)) > 0).all()
    assert not distances[:2700].any()
    np.testing.assert_allclose(distances[-1], [0, 0] + [2**0.5] * 8, rtol=1e-6)


def test_a_multitude_placed_among_few_finds_nearly_all_true_neighbours():
    random = np.random.default_rng(0)
    centres = 3 * random.normal(size=(12, 8))
    points, queries = (
        centres[random.integers(12, size=size)] + random.normal(size=(size, 8))
        for size in (3000, 16_000)
    )
    found, _ = neighbours.nearest_among(queries, points, 5)
    true = np.linalg.norm(queries[:300, None] - points, axis=2).argsort(axis=1)[:, :5]
    assert (found[:300, :, None] == true[:, None]).any(axis=2).mean() > 0.95
