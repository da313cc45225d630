"""Small groups of cells joined into a tree, which can be cut at any number of clusters."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cytarium.arrays import Float32, Float64, Integers
from cytarium.numerics.graph import membership, shared_neighbour_graph
from cytarium.numerics.kmeans import kmeans
from cytarium.numerics.leiden import leiden
from cytarium.numerics.neighbours import nearest_among, nearest_neighbours
from cytarium.numerics.sparse_blocks import row_blocks
from cytarium.numerics.unit_length import unit_rows
from cytarium.parallel import map_on_cores
from cytarium.progress import SILENT, Progress

# A type with fewer cells than each has neighbours is bound to touch another.
NEIGHBOURS, _FEW_NEIGHBOURS = 15, 10

_LEAF_RESOLUTION, _HIGHEST_RESOLUTION, _CELLS_PER_RESOLUTION = 4.0, 12.0, 1250
# Groups that share less than this part of their links count as apart, and distance alone decides.
_LEAST_CONTACT = 0.02


@dataclass(frozen=True)
class Hierarchy:
    """`leaves` has each cell's smallest group, and `neighbours` its nearest cells.

    Each row (a, b) of `merges` puts the cluster that holds leaf b into that of leaf a.
    """

    leaves: Integers
    merges: Integers
    neighbours: Integers

    @property
    def leaf_count(self) -> int:
        return int(self.leaves.max()) + 1

    def labels(self, k: int, points: Float32) -> Integers:
        """Clusters from 0. Past the number of leaves, the most spread-out leaves are split."""
        if k <= self.leaf_count:
            return clusters_of_leaves(self.merges, self.leaf_count, k)[self.leaves]
        members = [np.flatnonzero(self.leaves == leaf) for leaf in range(self.leaf_count)]
        spread = np.array([points[cells].var(axis=0).sum() * len(cells) for cells in members])
        room, parts = np.bincount(self.leaves), np.ones(self.leaf_count, int)
        for _ in range(k - self.leaf_count):
            parts[np.where(parts < room, spread / parts, -1).argmax()] += 1
        labels = np.empty_like(self.leaves)
        for cells, count, end in zip(members, parts, np.cumsum(parts), strict=True):
            labels[cells] = end - count + kmeans(points[cells], count).labels
        return labels


def neighbour_count(cells: int, most: int = NEIGHBOURS) -> int:
    return int(np.clip(round(np.sqrt(cells) / 2), 4, most))


def neighbours_in(
    points: Float32, core: Integers, seed: int, progress: Progress, most: int = NEIGHBOURS
) -> Integers:
    """Each point's nearest others among the points `core`, as positions in `core`."""
    k, share = neighbour_count(len(core), most), len(core) / len(points)
    inner, _ = nearest_neighbours(points[core], k, seed, progress.part(0, share))
    neighbours = np.empty((len(points), inner.shape[1]), np.int32)
    neighbours[core] = inner
    others = np.delete(np.arange(len(points)), core)
    if len(others):
        neighbours[others], _ = nearest_among(
            points[others], points[core], inner.shape[1], seed, progress.part(share, 1)
        )
    return neighbours


@dataclass(frozen=True)
class Leaves:
    """Small groups of the cells `core`, by the `sums` of their points and the `links` among them.

    `of_cells` has each cell's group, and `neighbours` its nearest cells among the `core`.
    """

    core: Integers
    of_cells: Integers
    neighbours: Integers
    sums: Float64
    links: Float64


def find_leaves(
    points: Float32, core: Integers, seed: int, progress: Progress, fine: bool = False
) -> Leaves:
    """Communities of the points `core`, on the unit sphere. Others follow their neighbours.

    They are `fine` enough for a rare type to have one of its own.
    """
    most, resolution = NEIGHBOURS, _LEAF_RESOLUTION
    if fine:
        # The larger the graph, the fewer links it takes for Leiden to join two small groups.
        most = _FEW_NEIGHBOURS
        resolution = min(max(resolution, len(core) / _CELLS_PER_RESOLUTION), _HIGHEST_RESOLUTION)
    neighbours = neighbours_in(points, core, seed, progress.part(0, 0.8), most)
    graph = shared_neighbour_graph(neighbours[core])
    progress(0.85, "Finding clusters")
    core_leaves = leiden(graph, resolution, seed, progress.part(0.85, 0.95))
    progress(0.95, "Finding clusters")
    leaves = _commonest(core_leaves.astype(np.int32)[neighbours])
    leaves[core] = core_leaves
    totals = _totals(points[core], graph, core_leaves, progress.part(0.95, 1))
    return Leaves(core, leaves, core.astype(np.int32)[neighbours], *totals)


def join_leaves(
    points: Float32, graph: Any, leaves: Integers, progress: Progress = SILENT
) -> Integers:
    """The merges of the groups `leaves`."""
    return merge_order(*_totals(points, graph, leaves, progress.part(0, 0)), None, progress)


def merge_order(
    sums: Float64, links: Float64, clusters: Integers | None = None, progress: Progress = SILENT
) -> Integers:
    """Merge first the groups whose mean points are close in angle and that touch in the graph.

    Angle alone would tear a continuum, and contact alone cannot rank groups that do not touch.
    Any `clusters` of the groups are completed before two of them merge.
    """
    sums, links = sums.copy(), links.copy()
    barred = np.diag(np.full(len(sums), np.inf))
    if clusters is not None:
        barred += 4 / _LEAST_CONTACT * (clusters[:, None] != clusters)
    merges = np.empty((len(sums) - 1, 2), np.int32)
    volumes = links.sum(axis=1)
    costs = _costs(sums, links, volumes) + barred
    for done, merge in enumerate(merges):
        progress(done / len(merges))
        kept, gone = merge[:] = divmod(int(costs.argmin()), len(sums))
        volumes[kept] += volumes[gone]
        sums[kept] += sums[gone]
        links[kept] += links[gone]
        links[:, kept] += links[:, gone]
        links[gone] = links[:, gone] = 0
        barred[gone] = barred[:, gone] = costs[gone] = costs[:, gone] = np.inf
        # Only the merged group's costs change.
        costs[kept] = costs[:, kept] = _costs(sums, links, volumes, [kept])[0] + barred[kept]
    return merges


def merge_cost(sums: Float64, links: Float64, first: int, second: int) -> float:
    pair = [first, second]
    return float(_costs(sums[pair], links[np.ix_(pair, pair)], links[pair].sum(axis=1))[0, 1])


def _costs(
    sums: Float64, links: Float64, volumes: Float64, rows: list[int] | slice = slice(None)
) -> Float64:
    """`rows` × all groups. Contact is the share of the smaller one's links that reach the other."""
    directions, volumes = unit_rows(sums), np.maximum(volumes, 1e-12)
    contact = links[rows] / np.minimum.outer(volumes[rows], volumes)
    return np.asarray((1 - directions[rows] @ directions.T) / (_LEAST_CONTACT + contact))


def _totals(
    points: Float32, graph: Any, leaves: Integers, progress: Progress
) -> tuple[Float64, Float64]:
    groups = membership(leaves)
    blocks = map_on_cores(
        lambda rows: groups[rows].T @ (graph[rows] @ groups), row_blocks(graph.indptr), progress
    )
    return groups.T @ points, sum(blocks[1:], blocks[0]).toarray()


def clusters_of_leaves(merges: Integers, leaf_count: int, k: int) -> Integers:
    clusters = np.arange(leaf_count)
    for kept, gone in merges[: leaf_count - k]:
        clusters[clusters == gone] = kept
    return np.unique(clusters, return_inverse=True)[1]


def _commonest(votes: Integers) -> Integers:
    """Each row's commonest value; among equals, the first."""
    support = np.stack(
        [(votes == column[:, None]).sum(axis=1, dtype=np.int8) for column in votes.T]
    )
    return np.take_along_axis(votes, support.argmax(axis=0)[:, None], axis=1)[:, 0]
