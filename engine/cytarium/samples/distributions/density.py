"""The k-nearest-neighbour density of one sample on a grid, exactly.

The grid is halved again and again. Each box keeps only the shell of cells that can be the k-th
nearest of one of its points, and small boxes are then measured point by point. With many markers
the cells are put in order first, so that each point can skip most of them.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from cytarium.arrays import Float64, Integers
from cytarium.errors import CytariumError, ParameterError
from cytarium.parallel import CORES, map_on_cores
from cytarium.progress import SILENT, Progress

MOST_MARKERS = 6
MOST_GRID_POINTS = 100_000_000

# A box is measured, not halved, once it has this few points or this few point-cell pairs.
_SMALL_BOX_POINTS = 8
_SMALL_BOX_PAIRS = 2_000_000
# From this many markers it pays to order the cells, and larger boxes are then measured: up to a
# number of points, and of squared differences between a position and a cell.
_MANY_MARKERS = 4
_ORDERED_BOX_POINTS, _ORDERED_BOX_TERMS = 10_000, 4_000_000


def knn_density(
    cells: ArrayLike,
    axes: Sequence[ArrayLike],
    k: int,
    *,
    guard_ties: bool = False,
    progress: Progress = SILENT,
) -> Float64:
    """P ∝ r^-d at each grid point, where r is the distance to its k-th nearest cell.

    Parameters
    ----------
    cells
        Cells × d markers.
    axes
        The grid's positions along each marker.
    k
        Which neighbour's distance is taken.
    guard_ties
        Let no ball be smaller in volume than one grid cell: where k cells lie closer,
        P ∝ (cells in that ball) / (its radius)^d. Without it the formula holds as written, unless
        tied values make some r zero and leave it undefined; the guard then applies all the same.

    Returns
    -------
    numpy.ndarray
        P, with one dimension per marker. It sums to 1.

    Examples
    --------
    >>> import cytarium
    >>> cytarium.knn_density([[0.0], [1.0]], [[2.0, 4.0]], k=1).round(2).tolist()
    [0.75, 0.25]
    """
    grid = _checked_axes(axes)
    columns = _checked_cells(cells, len(grid), k)
    # Measured in grid cells, squares stay far inside the range of float32, whatever the units.
    unit = _radius_of_one_grid_cell(grid)
    scale = 2.0 ** -round(math.log2(unit))
    columns *= scale
    grid = [axis * scale for axis in grid]

    floor = (unit * scale) ** 2
    squared, counts = _Search(grid, int(k), floor if guard_ties else 0.0).run(columns, progress)
    if not squared.all():
        squared, counts = _Search(grid, int(k), floor).run(columns, progress.part(1.0, 1.0))
    density: Float64 = counts * np.sqrt(squared.min() / squared) ** len(grid)
    density /= density.sum()
    return density


@dataclass(frozen=True)
class _Box:
    """Part of the grid, the cells that matter to it, and the rank of the wanted one among them."""

    spans: tuple[slice, ...]
    cells: Float64
    rank: int

    @property
    def shape(self) -> list[int]:
        return [span.stop - span.start for span in self.spans]


class _Search:
    """Fills in each grid point's squared radius, at least `floor`, and the cells counted in it."""

    def __init__(self, grid: Sequence[Float64], k: int, floor: float) -> None:
        self._grid = grid
        self._k = k
        self._floor = int(np.float32(floor).view(np.uint32))
        shape = [len(axis) for axis in grid]
        self._keys = np.empty(shape, np.uint32)
        self._counts = np.empty(shape, np.int32)
        self._points_done = 0
        self._ordered = len(grid) >= _MANY_MARKERS

    def run(self, cells: Float64, progress: Progress) -> tuple[Float64, Integers]:
        from cytarium.samples.distributions.density_kernels import in_runs

        if self._ordered:
            in_runs(cells)
        boxes = [_Box(tuple(slice(0, len(axis)) for axis in self._grid), cells, self._k)]
        while len(boxes) < 4 * CORES and not any(map(self._is_small, boxes)):
            boxes = [half for box in boxes for half in self._halves(box)]
        map_on_cores(lambda box: self._solve(box, progress), boxes)
        squared = np.minimum(self._keys.view(np.float32), np.finfo(np.float32).max)
        return squared.astype(np.float64), self._counts

    def _solve(self, box: _Box, progress: Progress) -> None:
        from cytarium.samples.distributions.density_kernels import measure, measure_by_runs, prune

        positions = [axis[span].tolist() for axis, span in zip(self._grid, box.spans, strict=True)]
        lower, upper = np.array([(min(along), max(along)) for along in positions]).T.copy()
        cells, nearer, low, high = prune(
            box.cells, lower, upper, box.rank, self._floor, self._ordered
        )
        box = _Box(box.spans, cells, box.rank - nearer)
        if not self._is_small(box):
            for half in self._halves(box):
                self._solve(half, progress)
            return
        shape = box.shape
        axes = np.array([along + [0.0] * (max(shape) - len(along)) for along in positions])
        kernel = measure_by_runs if self._ordered else measure
        keys, counts = kernel(cells, axes, np.array(shape), box.rank, low, high, self._floor)
        self._keys[box.spans] = keys.reshape(shape)
        self._counts[box.spans] = counts.reshape(shape) + (self._k - box.rank)
        self._points_done += len(keys)
        progress(self._points_done / self._keys.size)

    def _is_small(self, box: _Box) -> bool:
        points, cells = math.prod(box.shape), box.cells.shape[1]
        few_terms = sum(box.shape) * cells <= _ORDERED_BOX_TERMS
        if self._ordered and few_terms and points <= _ORDERED_BOX_POINTS:
            return True
        return points <= _SMALL_BOX_POINTS or points * cells <= _SMALL_BOX_PAIRS

    def _halves(self, box: _Box) -> list[_Box]:
        """Cut across the longest side."""
        sides = [
            (abs(axis[span.stop - 1] - axis[span.start]), span.stop - span.start)
            for axis, span in zip(self._grid, box.spans, strict=True)
        ]
        marker = sides.index(max(sides))
        whole = box.spans[marker]
        middle = (whole.start + whole.stop) // 2
        return [
            replace(box, spans=(*box.spans[:marker], half, *box.spans[marker + 1 :]))
            for half in (slice(whole.start, middle), slice(middle, whole.stop))
        ]


def _radius_of_one_grid_cell(grid: Sequence[Float64]) -> float:
    """The radius of a ball with a grid cell's volume. An axis without extent has no say in it."""
    spans = [(max(along) - min(along), len(along)) for along in map(np.ndarray.tolist, grid)]
    steps = [extent / (points - 1) for extent, points in spans if extent > 0] or [1.0]
    d = len(steps)
    unit_ball = math.pi ** (d / 2) / math.gamma(d / 2 + 1)
    return math.exp((sum(map(math.log, steps)) - math.log(unit_ball)) / d)


def _checked_axes(axes: Sequence[ArrayLike]) -> list[Float64]:
    grid = [np.asarray(axis, dtype=np.float64) for axis in axes]
    if not 1 <= len(grid) <= MOST_MARKERS:
        raise CytariumError(
            f"A grid takes 1 to {MOST_MARKERS} markers, and {len(grid)} were given.",
            "Choose that many markers, or use the landmark estimator for a wider panel.",
        )
    if any(axis.ndim != 1 or not axis.size or not np.isfinite(axis).all() for axis in grid):
        raise CytariumError(
            "An axis of the grid is empty or is not a list of finite numbers.",
            "Give one list of positions for each marker.",
        )
    points = math.prod(len(axis) for axis in grid)
    if points > MOST_GRID_POINTS:
        raise CytariumError(
            f"A grid of {points:,} points is too large; the limit is {MOST_GRID_POINTS:,}.",
            "Use fewer grid points per marker, or fewer markers.",
        )
    return grid


def _checked_cells(cells: ArrayLike, markers: int, k: int) -> Float64:
    """A copy of the cells as markers × cells."""
    values = np.asarray(cells)
    if values.ndim == 1 and markers == 1:
        values = values[:, None]
    if values.ndim != 2 or values.shape[1] != markers:
        raise CytariumError(
            f"The cells have the shape {values.shape}, but the grid has {markers} markers.",
            "Give one row per cell and one column for each axis of the grid.",
        )
    if not len(values):
        raise CytariumError("The sample has no cells.", "Leave it out, or widen its gates.")
    if not 1 <= k <= len(values) or k != int(k):
        raise ParameterError(
            "k",
            f"The number of neighbours cannot be {k} in a sample of {len(values):,} cells.",
            f"Choose a whole number from 1 to {len(values):,}.",
        )
    columns = np.array(values.T, dtype=np.float64, order="C")
    if not np.isfinite(columns).all():
        raise CytariumError(
            "Some cells have a missing (NaN) or infinite value.", "Leave those cells out."
        )
    return columns
