import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score, silhouette_score

from cytarium.cells.expression.choice_of_k import best_cut, silhouettes
from cytarium.cells.expression.merge_tree import find_leaves
from cytarium.numerics.graph import shared_neighbour_graph
from cytarium.numerics.unit_length import unit_rows
from cytarium.progress import SILENT

GROUPS = np.repeat(np.arange(4), [300, 120, 60, 20])
EVERY = np.arange(len(GROUPS))
POINTS = unit_rows(
    np.eye(12)[GROUPS] + np.random.default_rng(0).normal(0, 0.08, (len(GROUPS), 12))
).astype(np.float32)


def tree_and_k(points, core=EVERY):
    return best_cut(find_leaves(points, core, 0, SILENT), points[core])[:2]


@pytest.fixture(scope="module")
def hierarchy():
    return tree_and_k(POINTS)[0]


def test_graph_weights_are_jaccard_overlaps():
    neighbours = np.array([[1, 2], [0, 2], [1, 3], [4, 2], [3, 0]])
    around = [{cell, *row} for cell, row in enumerate(neighbours.tolist())]
    graph = shared_neighbour_graph(neighbours).toarray()
    for (a, b), weight in np.ndenumerate(graph):
        linked = b in neighbours[a] or a in neighbours[b]
        overlap = len(around[a] & around[b]) / len(around[a] | around[b])
        assert weight == pytest.approx(linked * overlap)


def test_finds_unequal_groups_and_their_number(hierarchy):
    assert tree_and_k(POINTS)[1] == 4
    assert adjusted_rand_score(GROUPS, hierarchy.labels(4, POINTS)) == 1


def test_points_without_groups_are_one_cluster():
    points = unit_rows(np.random.default_rng(0).normal(size=(len(EVERY), 40)).astype(np.float32))
    assert tree_and_k(points)[1] == 1


def test_silhouettes_equal_scikit_learns(hierarchy):
    widths = silhouettes(POINTS, hierarchy.leaves, hierarchy.merges, EVERY)
    for k in (2, 4, 7, hierarchy.leaf_count):
        expected = silhouette_score(POINTS, hierarchy.labels(k, POINTS), metric="cosine")
        assert widths[k - 2] == pytest.approx(expected, abs=1e-4)


def test_cuts_are_nested_and_reach_one_cluster_per_cell(hierarchy):
    coarser = np.zeros(len(GROUPS))
    for k in (*range(1, hierarchy.leaf_count + 2), len(GROUPS)):
        labels = hierarchy.labels(k, POINTS)
        assert len(set(labels)) == len(set(zip(labels, coarser, strict=True))) == k
        coarser = labels


def test_points_outside_the_core_follow_their_neighbours():
    hierarchy = tree_and_k(POINTS, EVERY[::2])[0]
    assert adjusted_rand_score(GROUPS, hierarchy.labels(4, POINTS)) == 1
    assert np.all(hierarchy.neighbours % 2 == 0)
