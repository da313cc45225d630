"""The cells of a large set that the default method learns from."""

import numpy as np

from cytarium.arrays import Array, Float32, Integers
from cytarium.cells.expression.model import rough_model
from cytarium.cells.expression.parameters import ClusterParameters
from cytarium.data.expression import Expression
from cytarium.numerics.graph import membership
from cytarium.numerics.kernel import Kernel
from cytarium.numerics.kmeans import kmeans, nearest_centre
from cytarium.numerics.neighbours import nearest_among
from cytarium.numerics.sparse_blocks import block_of, row_blocks
from cytarium.numerics.unit_length import unit_rows
from cytarium.parallel import map_on_cores
from cytarium.prepare.expression.genes import as_counts, log_normalised, sample_of_cells
from cytarium.progress import Progress

_RANDOM_CELLS = 12_000  # or a twentieth of all
_UNUSUAL_PART = 1 / 9  # of those are added, of each of three kinds
_FIRST_LOOK_CELLS = 4000
_ISOLATION_NEIGHBOURS = 8
_GROUPS, _KINSHIP = 16, 3
_CHANCE_DEVIANCE = 4.0  # what noise alone gives a few genes of every cell


def cells_to_learn_from(
    expression: Expression, sound: Integers, parameters: ClusterParameters, progress: Progress
) -> tuple[Integers, Integers]:
    """Of the `sound` cells all, or else some at random and the least usual; and the random alone.

    A random draw holds too few cells of a rare type. A first, rough fit puts those far from other
    cells, or among cells that lack their genes.
    """
    count, seed = len(sound), parameters.seed
    if not parameters.find_rare:
        return (sample := sound[sample_of_cells(count, seed)]), sample
    drawn = max(_RANDOM_CELLS, count // 20)
    added = int(drawn * _UNUSUAL_PART)
    if count <= drawn * (1 + 3 * _UNUSUAL_PART):
        return sound, sound
    order = np.random.default_rng(seed).permutation(sound)
    first = np.sort(order[:_FIRST_LOOK_CELLS])
    model = rough_model(log_normalised(expression, cells=first), parameters, progress.part(0, 0.2))
    points, _ = model.place_all(expression, progress.part(0.2, 0.7))
    neighbours, distances = nearest_among(
        points, points[first], _ISOLATION_NEIGHBOURS, seed, progress.part(0.7, 0.9)
    )
    surprise = _unexpected_counts(expression, points, first, seed, progress.part(0.9, 1))
    # Among many types, whole ones are surprising. A rare one is also more so than its neighbours.
    oddities = surprise, surprise - np.median(surprise[first][neighbours], axis=1), distances[:, -1]
    unusual = [sound[np.argsort(oddity[sound])[-added:]] for oddity in oddities]
    return np.union1d(order[:drawn], np.concatenate(unusual)), order[:drawn]


def _unexpected_counts(
    expression: Expression, points: Float32, first: Integers, seed: int, progress: Progress
) -> Float32:
    """Each cell's Poisson deviance in the genes that it has far more of than its group.

    The rough fit knows only genes that vary among the `first` cells, and this looks at all.
    """
    values, kind = expression.values, expression.kind
    found = kmeans(points[first], _GROUPS, seed)
    groups, directions = nearest_centre(points, found.centres), unit_rows(found.centres)
    sums = (membership(found.labels).T @ as_counts(values[first], kind)).toarray()
    # Like groups are pooled, or a rare type would be compared only with its closest kin.
    rates = (directions @ directions.T) ** _KINSHIP @ sums + 0.5
    rates = (rates / rates.sum(axis=1, keepdims=True)).astype(np.float32)

    def in_block(rows: slice) -> Float32:
        counts = as_counts(block_of(values, rows), kind)
        data = counts.data.astype(np.float32, copy=False)
        return _excess_deviance(counts.indptr, counts.indices, data, groups[rows], rates)

    return np.concatenate(map_on_cores(in_block, row_blocks(values.indptr), progress))


@Kernel
def _excess_deviance(
    starts: Array, genes: Array, counts: Array, groups: Array, rates: Float32
) -> Float32:
    deviances = np.zeros(len(groups), np.float32)
    for cell, group in enumerate(groups):
        depth, own = counts[starts[cell] : starts[cell + 1]].sum(), rates[group]
        for entry in range(np.uint64(starts[cell]), np.uint64(starts[cell + 1])):
            count, expected = counts[entry], depth * own[np.uint32(genes[entry])]
            if count > max(3 * expected, 1):
                deviance = count * np.log(count / expected) - count + expected
                deviances[cell] += max(deviance - _CHANCE_DEVIANCE, 0)
    return deviances
