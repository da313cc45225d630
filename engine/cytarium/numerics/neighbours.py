"""Each point's nearest neighbours, by Euclidean distance.

Small sets are searched exactly. Large ones are divided by k-means into lists, and each point is
compared with the members of the lists whose centres are nearest to it. So is a small set
in which a multitude of other points is to be placed, but more roughly.
"""

from dataclasses import dataclass

import numpy as np

from cytarium.arrays import Array, Float32, Integers
from cytarium.numerics.kmeans import kmeans, nearest_centre
from cytarium.parallel import map_on_cores
from cytarium.progress import SILENT, Progress

MOST_POINTS_SEARCHED_EXACTLY = 15_000

_MOST_LISTS = 2_000
# The mean size of a list, and how many lists a query searches
_THOROUGH, _ROUGH = (300, 20), (90, 6)
_MULTITUDE = 3  # times as many queries as points
_QUERIES_PER_TASK = 1_024
_MESSAGE = "Finding neighbours"


def nearest_neighbours(
    points: Array, k: int, seed: int = 0, progress: Progress = SILENT
) -> tuple[Integers, Float32]:
    """Indices and distances, n × min(k, n − 1), nearest first, never the point itself."""
    indices, distances = nearest_among(points, points, k + 1, seed, progress)
    is_self = indices == np.arange(len(points))[:, None]
    # A point with more than k duplicates may not have found itself.
    is_self[~is_self.any(axis=1), -1:] = True
    shape = (len(points), max(indices.shape[1] - 1, 0))
    return indices[~is_self].reshape(shape), distances[~is_self].reshape(shape)


def nearest_among(
    queries: Array, points: Array, k: int, seed: int = 0, progress: Progress = SILENT
) -> tuple[Integers, Float32]:
    """Each query's min(k, len(points)) nearest `points`: indices and distances, nearest first."""
    from cytarium.numerics.distances import as_rows

    progress(0, _MESSAGE)
    rows = as_rows(points)
    asking = rows if queries is points else as_rows(queries)
    progress(0, _MESSAGE)
    k = min(k, len(rows))
    rough = len(asking) > max(MOST_POINTS_SEARCHED_EXACTLY, _MULTITUDE * len(rows))
    list_size, searched = _ROUGH if rough else _THOROUGH
    if len(rows) <= (2 * list_size * searched if rough else MOST_POINTS_SEARCHED_EXACTLY):
        whole = _Lists.of(rows, np.zeros(len(rows), np.int32))
        order = np.arange(len(asking))
        indices, squared = _search(asking, order, whole, None, 1, k, progress)
    else:
        centres = _list_centres(rows, list_size, seed, progress.part(0, 0.15))
        used, homes = np.unique(
            nearest_centre(rows, centres, progress.part(0.15, 0.25)), return_inverse=True
        )
        centres, lists = centres[used], _Lists.of(rows, homes)
        if asking is not rows:
            homes = nearest_centre(asking, centres, progress.part(0.25, 0.3))
        directory = _Lists.of(centres, np.zeros(len(centres), np.int32))
        order = np.argsort(homes, kind="stable")
        indices, squared = _search(
            asking, order, lists, directory, searched, k, progress.part(0.3, 1)
        )
    return indices, np.sqrt(squared, out=squared)


@dataclass(frozen=True)
class _Lists:
    """Points in blocks. List i fills the blocks from `starts[i]` up to `starts[i + 1]`."""

    blocks: Float32
    members: Integers
    starts: Integers
    sizes: Integers

    @classmethod
    def of(cls, rows: Float32, homes: Integers) -> _Lists:
        from cytarium.numerics.distances import BLOCK, as_blocks

        sizes = np.bincount(homes, minlength=1)
        starts = np.concatenate([[0], np.cumsum(-(-sizes // BLOCK))])
        gaps_before = starts[:-1] * BLOCK - (np.cumsum(sizes) - sizes)
        members = np.full((starts[-1], BLOCK), -1, np.int32)
        places = np.arange(len(rows)) + np.repeat(gaps_before, sizes)
        members.ravel()[places] = np.argsort(homes, kind="stable")
        return cls(as_blocks(rows, members), members, starts, sizes)


def _list_centres(rows: Float32, size: int, seed: int, progress: Progress) -> Float32:
    count = min(len(rows) // size + 1, _MOST_LISTS)
    sample = np.random.default_rng(seed).choice(len(rows), min(len(rows), 30 * count), False)
    return kmeans(rows[sample], count, seed, iterations=5, progress=progress).centres


def _search(
    asking: Float32,
    order: Integers,
    lists: _Lists,
    directory: _Lists | None,
    searched: int,
    k: int,
    progress: Progress,
) -> tuple[Integers, Float32]:
    """Search the lists that `directory`, their centres, puts nearest; without one, the only list.

    `order` brings together the queries that will search the same lists.
    """
    indices = np.empty((len(asking), k), np.int32)
    squared = np.empty((len(asking), k), np.float32)
    sure_to_hold_k = 1 + int(np.searchsorted(np.sort(lists.sizes).cumsum(), k))
    wanted = min(max(searched, sure_to_hold_k), len(lists.sizes))

    def answer(start: int) -> None:
        part = order[start : start + _QUERIES_PER_TASK]
        queries = asking[part]
        visits = np.zeros((len(part), 1), np.int32)
        if directory is not None:
            visits = _visit(queries, directory, visits, wanted)[0]
        indices[part], squared[part] = _visit(queries, lists, visits, k)

    map_on_cores(answer, range(0, len(asking), _QUERIES_PER_TASK), progress, _MESSAGE)
    return indices, squared


def _visit(queries: Float32, lists: _Lists, visits: Integers, k: int) -> tuple[Integers, Float32]:
    """The k nearest members of the lists that each query's row of `visits` names."""
    from cytarium.numerics.distances import keep_nearest_in_lists

    indices = np.zeros((len(queries), k), np.int32)
    squared = np.full((len(queries), k), np.inf, np.float32)
    # The nearest list comes first, as it leaves the others little to improve on.
    for wave in (visits[:, :1], visits[:, 1:]):
        keep_nearest_in_lists(
            queries, wave.copy(), lists.blocks, lists.members, lists.starts, indices, squared
        )
    return indices, squared
