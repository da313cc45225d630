"""Batches moved onto one another, as far as the populations that they share support.

Cells are matched as mutual nearest neighbours (Haghverdi et al., 2018). That alone would also join
two sorted cell types. So a group of cells moves only if a clearly different population of its batch
is off in the same direction: what is technical recurs, and what makes a cell type does not.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from cytarium.arrays import Array, Float32, Float64, Integers
from cytarium.numerics.kmeans import kmeans
from cytarium.numerics.neighbours import nearest_among
from cytarium.numerics.unit_length import unit_rows
from cytarium.progress import SILENT, Progress

LEAST_CELLS = 20  # of a batch that can be moved

_GROUP_SIZE, _FEWEST_GROUPS, _MOST_GROUPS = 25, 4, 20
_NEIGHBOURS = 15
_MOST_PARTNERS = 5000
_LEAST_MATCHED = 0.2  # of a group's cells
# Two groups are distinct populations if their factors are this far apart by cosine in both batches,
_DISTINCT = 0.35
# if what sets them apart is the same in both, by cosine,
_PARALLEL = 0.8
# and if it is at least this part of what sets the batches apart.
_LEAST_SPAN = 0.5
_AGREEMENT = (0.4, 0.6)  # the cosines of two offsets at which a move begins and is whole


@dataclass(frozen=True)
class Move:
    """The cells of `batch` that lie near each of `centres` are moved by that row of `shifts`.

    `support` is the part of its offset that a centre moves by, and `trust` how far it counts.
    """

    batch: int
    centres: Float32
    shifts: Float32
    support: Float64
    trust: Float64
    width: float

    def weights(self, points: Float32) -> Float32:
        squared = np.sum(self.centres**2, axis=1) - 2 * points @ self.centres.T
        weights = self.trust * np.exp((squared.min(axis=1, keepdims=True) - squared) / self.width)
        return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


@dataclass(frozen=True)
class Integration:
    """`batches` numbers each cell's batch. Batches without a move stay where they are."""

    batches: Integers
    moves: tuple[Move, ...]

    def moved(self, points: Float32) -> Float32:
        points = points.copy() if self.moves else points
        for move in self.moves:
            cells = np.flatnonzero(self.batches == move.batch)
            points[cells] = unit_rows(points[cells] + move.weights(points[cells]) @ move.shifts)
        return points


def integrate(
    points: Float32, profiles: Float32, levels: Integers, seed: int, progress: Progress = SILENT
) -> tuple[tuple[Move, ...], Float32]:
    """The moves of `points` by the batches of the last of `levels`, and the `profiles` after them.

    Batches are compared by `profiles`, where an effect on genes is the same offset for every type.
    """
    points, profiles, moves = points.copy(), profiles.copy(), list[Move]()
    for done, batches in enumerate(levels):
        own = progress.part(done / len(levels), (done + 1) / len(levels))
        for move in _align(points, profiles, batches, seed, own):
            parts = np.unique(levels[-1, batches == move.batch])
            moves += [replace(move, batch=int(part)) for part in parts]
    return tuple(moves), profiles


def _align(
    points: Float32, profiles: Float32, batches: Integers, seed: int, progress: Progress
) -> list[Move]:
    """Each batch joins all larger ones. The `points` and `profiles` are moved in place."""
    sizes = np.bincount(batches)
    order = np.argsort(-sizes, kind="stable")
    joined, moves = np.flatnonzero(batches == order[0]), []
    for batch in order[1:][sizes[order[1:]] >= LEAST_CELLS]:
        progress(len(joined) / len(batches), "Integrating samples")
        cells = np.flatnonzero(batches == batch)
        others = joined[:: -(-len(joined) // _MOST_PARTNERS)]
        if found := _move(int(batch), cells, others, points, profiles, seed):
            move, profiles[cells] = found
            points[cells] = unit_rows(points[cells] + move.weights(points[cells]) @ move.shifts)
            moves.append(move)
        joined = np.concatenate([joined, cells])
    return moves


def _move(
    batch: int, cells: Integers, others: Integers, points: Float32, profiles: Float32, seed: int
) -> tuple[Move, Float32] | None:
    """The move of `cells` towards `others`, and their profiles after it."""
    count = int(np.clip(len(cells) // _GROUP_SIZE, _FEWEST_GROUPS, _MOST_GROUPS))
    groups = kmeans(points[cells], count, seed)
    sizes, width = np.bincount(groups.labels), max(groups.inertia / len(cells), 1e-6)
    start, targets = profiles[cells], profiles[others]
    own, partners = _mutual_neighbours(start, targets)
    shifted = start + np.mean(targets[partners] - start[own], axis=0)
    # The first matches are the cells that needed it least, so it is done twice.
    for _ in range(2):
        own, partners = _mutual_neighbours(shifted, targets)
        matched = np.bincount(groups.labels[np.unique(own)], minlength=len(sizes))
        matched[matched < np.maximum(_LEAST_MATCHED * sizes, 3)] = 0
        means = _averaging(groups.labels[own], len(sizes))
        here, there = means @ points[cells[own]], means @ points[others[partners]]
        profile_here, profile_there = means @ start[own], means @ targets[partners]
        distinct = np.maximum(_cosines(here), _cosines(there)) < 1 - _DISTINCT
        support = _support(profile_here, profile_there, distinct, matched)
        # What is technical touches all cells, and not just the few that lie between two types.
        if support @ matched <= matched.sum() / 2:
            return None
        shifts = (support[:, None] * (there - here)).astype(np.float32)
        move = Move(batch, groups.centres, shifts, support, np.where(matched, 1.01, 0.01), width)
        offsets = support[:, None] * (profile_there - profile_here)
        shifted = (start + move.weights(points[cells]) @ offsets).astype(np.float32)
    return move, shifted


def _support(here: Array, there: Array, distinct: Array, matched: Integers) -> Float64:
    """From 0 to 1 for each group: how far other populations confirm its offset."""
    offsets = there - here
    gaps_here, gaps_there = here[:, None] - here, there[:, None] - there
    parallel = np.sum(unit_rows(gaps_here) * unit_rows(gaps_there), axis=2) > _PARALLEL
    spans = np.sum(gaps_here * gaps_there, axis=2)
    wide = spans > _LEAST_SPAN**2 * np.sum(offsets**2, axis=1)[:, None]
    confirmed = ((distinct & parallel & wide) * matched) @ offsets
    agreement = np.sum(unit_rows(offsets) * unit_rows(confirmed), axis=1)
    return np.asarray(np.interp(agreement, _AGREEMENT, (0, 1)) * (matched > 0))


def _mutual_neighbours(first: Float32, second: Float32) -> tuple[Integers, Integers]:
    k = int(np.clip(len(first) // 10, 3, _NEIGHBOURS))
    forth, _ = nearest_among(first, second, k)
    reached, places = np.unique(forth, return_inverse=True)
    back, _ = nearest_among(second[reached], first, k)
    mutual = (back[places] == np.arange(len(first))[:, None, None]).any(axis=2)
    return np.nonzero(mutual)[0], forth[mutual]


def _averaging(groups: Integers, count: int) -> sparse.csr_array:
    shares = 1 / np.bincount(groups)[groups]
    return sparse.csr_array((shares, (groups, np.arange(len(groups)))), (count, len(groups)))


def _cosines(rows: Array) -> Array:
    return np.asarray(unit_rows(rows) @ unit_rows(rows).T)
