"""Which splits of the tree stand, when no number of clusters is given."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from cytarium.arrays import Array, Float32, Float64, Integers, Mask
from cytarium.cells.expression.gene_evidence import RARE_SHARE, GeneTotals
from cytarium.cells.expression.merge_tree import (
    Hierarchy,
    Leaves,
    merge_cost,
    merge_order,
)
from cytarium.numerics.graph import membership
from cytarium.numerics.unit_length import unit_rows
from cytarium.progress import SILENT, Progress

_MODULARITY_WEIGHT = 0.5
_PLAIN_MODULARITY_WEIGHT, _LEAST_SILHOUETTE = 0.3, 0.15  # of `best_cut`
_SILHOUETTE_SPREAD = 0.2  # the usual standard deviation among cells
_APART = 8.0  # the cost of merging two groups that do not touch, at a cosine of 0.84
_LEAST_COST = 1.0  # below which a leap is noise
_PERSISTENCE_WEIGHT = 0.025
_MOST_WIDTHS = 4000  # cells whose silhouette is averaged


@dataclass(frozen=True)
class Core:
    """The cells that shape the clusters, a row for each.

    `drawn` marks those that stand for all cells, and were not added for being unusual.
    """

    points: Float32
    profiles: Float32
    counts: Any
    drawn: Mask
    integrated: bool


def choose_clusters(
    leaves: Leaves, core: Core, progress: Progress = SILENT
) -> tuple[Hierarchy, int, float]:
    """A tree, the K at which it gives the chosen clusters, and the silhouette of its best cut."""
    merges, own = merge_order(leaves.sums, leaves.links), leaves.of_cells[leaves.core]
    if not len(merges):
        return Hierarchy(leaves.of_cells, merges, leaves.neighbours), 1, 0.0
    # Factors bring out fine differences, and profiles tell how large they are.
    centred = unit_rows(core.profiles - core.profiles.mean(axis=0))
    drawn = np.flatnonzero(core.drawn)
    counted = drawn[:: -(-len(drawn) // _MOST_WIDTHS)]
    widths = silhouettes(core.points, own, merges, counted, progress.part(0, 0.3))
    both = (widths + silhouettes(centred, own, merges, counted, progress.part(0.3, 0.6))) / 2
    # Silhouette alone favours setting a few odd cells apart from all the rest. Modularity does not.
    modularities = _modularities(leaves, merges, leaves.core[core.drawn])
    scores = both + _MODULARITY_WEIGHT * modularities
    # Several cuts often score alike. That before a leap in cost depends least on a few cells.
    scores += _PERSISTENCE_WEIGHT * _persistence(leaves, merges)
    # The fewest clusters that come within a standard error of the best
    best = int(np.argmax(scores >= scores.max() - _SILHOUETTE_SPREAD / np.sqrt(len(own))))
    genes = GeneTotals.of(core.counts, own)
    clusters = _with_distinct_apart(leaves, merges[: -1 - best], genes, core)
    clusters = _supported(clusters, genes, progress.part(0.6, 1))
    merges = merge_order(leaves.sums, leaves.links, clusters)
    hierarchy = Hierarchy(leaves.of_cells, merges, leaves.neighbours)
    return hierarchy, len(np.unique(clusters)), float(widths[best])


def best_cut(
    leaves: Leaves, points: Float32, progress: Progress = SILENT
) -> tuple[Hierarchy, int, float]:
    """The same by the silhouette and modularity of the core's `points` alone."""
    merges, own = merge_order(leaves.sums, leaves.links), leaves.of_cells[leaves.core]
    hierarchy = Hierarchy(leaves.of_cells, merges, leaves.neighbours)
    if not len(merges):
        return hierarchy, 1, 0.0
    widths = silhouettes(points, own, merges, np.arange(len(own)), progress)
    modularities = _modularities(leaves, merges, leaves.core)
    best = int(np.argmax(widths + _PLAIN_MODULARITY_WEIGHT * modularities))
    return hierarchy, best + 2 if widths[best] >= _LEAST_SILHOUETTE else 1, float(widths[best])


def silhouettes(
    points: Float32,
    leaves: Integers,
    merges: Integers,
    counted: Integers,
    progress: Progress = SILENT,
) -> Float64:
    """The mean silhouette of the `counted` points by cosine distance, for 2, 3, … clusters."""
    groups, leaves, cells = membership(leaves), leaves[counted], np.arange(len(counted))
    sizes = groups.sum(axis=0)
    # Summed distances to each cluster, which a merge only has to add up.
    distances = np.maximum(sizes[:, None] - (groups.T @ points) @ points[counted].T, 0)
    alive, widths = np.ones(len(sizes), bool), []
    # A merged cluster is no nearer than its nearer half, so few cells have to look again.
    nearest, between, stale = np.empty_like(leaves), np.empty(len(cells)), cells
    for done, (kept, gone) in enumerate(merges):
        progress(done / len(merges))
        clusters = np.flatnonzero(alive)
        means = distances[np.ix_(clusters, stale)] / sizes[clusters, None]
        means[np.searchsorted(clusters, leaves[stale]), np.arange(len(stale))] = np.inf
        nearest[stale], between[stale] = clusters[means.argmin(axis=0)], means.min(axis=0)
        within = distances[leaves, cells] / np.maximum(sizes[leaves] - 1, 1)
        width = (between - within) / np.maximum(np.maximum(between, within), 1e-6)
        widths.append(np.mean(width * (sizes[leaves] > 1)))
        distances[kept] += distances[gone]
        sizes[kept] += sizes[gone]
        alive[gone] = False
        leaves = np.where(leaves == gone, kept, leaves)
        stale = np.flatnonzero((nearest == kept) | (nearest == gone))
    return np.array(widths[::-1])


def _modularities(leaves: Leaves, merges: Integers, cells: Integers) -> Float64:
    own, around = leaves.of_cells[cells], leaves.of_cells[leaves.neighbours[cells]]
    count = len(merges) + 1
    pairs = np.bincount((own[:, None] * count + around).ravel(), minlength=count**2)
    links, modularities = pairs.reshape(count, count) / around.size, []
    shares = np.bincount(own, minlength=count) / len(own)
    for kept, gone in merges:
        modularities.append(np.trace(links) - shares @ shares)
        _join(kept, gone, shares, links, links.T)
    return np.array(modularities[::-1])


def _persistence(leaves: Leaves, merges: Integers) -> Float64:
    """For 2, 3, … clusters: the log of how much dearer the next merge is than any so far."""
    sums, links, costs = leaves.sums.copy(), leaves.links.copy(), []
    for kept, gone in merges:
        costs.append(merge_cost(sums, links, kept, gone))
        _join(kept, gone, sums, links, links.T)
    heights = np.log(np.maximum.accumulate(np.maximum(costs, _LEAST_COST)))
    return np.diff(heights, prepend=heights[0])[::-1]


def _with_distinct_apart(
    leaves: Leaves, merges: Integers, genes: GeneTotals, core: Core
) -> Integers:
    """Each leaf's cluster, named by one of its leaves, after `merges`. The `genes` are joined too.

    Merges that would hide a distinct population are left out. A mean over all cells cannot see a
    rare type, nor two close ones beside a distant third. But what integration leaves between donors
    looks like the latter, so then only rare ones count.
    """
    sums, links = leaves.sums.copy(), leaves.links.copy()
    sizes = np.bincount(leaves.of_cells[leaves.core], core.drawn)
    branches, clusters = np.arange(len(sizes)), np.arange(len(sizes))
    for merge in merges:
        # A branch goes on as its largest cluster.
        ends = (max(clusters[branches == branch], key=sizes.__getitem__) for branch in merge)
        gone, kept = sorted(ends, key=sizes.__getitem__)
        branches[branches == merge[1]] = merge[0]
        rare = sizes[gone] <= RARE_SHARE * sizes.sum()
        if (rare or not core.integrated) and merge_cost(sums, links, kept, gone) >= _APART:
            continue
        if rare and genes.has_own_genes(gone, kept):
            continue
        clusters[clusters == gone] = kept
        genes.join(kept, gone)
        _join(kept, gone, sums, sizes, links, links.T)
    return clusters


def _supported(clusters: Integers, genes: GeneTotals, progress: Progress) -> Integers:
    """The clusters of the leaves, with those joined that noise alone could have set apart."""

    def evidence(pair: tuple[int, int]) -> float:
        progress(0)
        return genes.evidence(*pair)

    pairs = {pair: evidence(pair) for pair in combinations(np.unique(clusters).tolist(), 2)}
    while pairs and min(pairs.values()) < 1:
        kept, gone = min(pairs, key=pairs.__getitem__)
        genes.join(kept, gone)
        clusters = np.where(clusters == gone, kept, clusters)
        pairs = {p: evidence(p) if kept in p else e for p, e in pairs.items() if gone not in p}
    return clusters


def _join(kept: int, gone: int, *tables: Array) -> None:
    for table in tables:
        table[kept] += table[gone]
        table[gone] = 0
