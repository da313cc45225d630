"""What every clustering method returns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cytarium.arrays import Array, Float32
from cytarium.cells.expression.integration import Integration
from cytarium.cells.expression.merge_tree import Hierarchy
from cytarium.cells.expression.pacing import PacingHistory
from cytarium.numerics.unit_length import unit_rows
from cytarium.progress import SILENT, Progress

_LEAST_OFFERED = 50
_DIMENSIONS = 48
_CELLS_AT_ONCE = 100_000


@dataclass(frozen=True)
class Clustering:
    """`factors` is cells × factors and `loadings` is `genes` × factors.

    For k-means and Leiden they are principal components, and can be negative. `axes` are those of
    `compact`; a fit of release 0.1 has none.
    """

    method: str
    genes: Array
    factors: Float32
    loadings: Float32
    history: PacingHistory
    hierarchy: Hierarchy
    chosen_k: int
    notes: tuple[str, ...] = ()
    integration: Integration | None = None
    axes: Float32 | None = None

    @cached_property
    def points(self) -> Float32:
        """The space in which the cells were clustered."""
        points = self.unmoved_points()
        return self.integration.moved(points) if self.integration else points

    def unmoved_points(self) -> Float32:
        """The same before the batches were integrated."""
        if self.method != "default":
            return self.factors
        return compact(self.factors, leading_axes(self.factors) if self.axes is None else self.axes)

    @property
    def max_k(self) -> int:
        """The most clusters worth offering. `cut` takes any number up to that of the cells."""
        return min(max(self.hierarchy.leaf_count, _LEAST_OFFERED), len(self.factors))


def leading_axes(factors: Float32) -> Float32:
    return np.linalg.eigh(factors.T @ factors)[1][:, -_DIMENSIONS:].copy()


def compact(factors: Float32, axes: Float32, progress: Progress = SILENT) -> Float32:
    """Unit rows on the leading `axes`. Factorisations side by side repeat one another."""
    if factors.shape[1] <= _DIMENSIONS:
        return factors
    points = np.empty((len(factors), _DIMENSIONS), np.float32)
    for start in range(0, len(factors), _CELLS_AT_ONCE):
        progress(start / len(factors))
        cells = slice(start, start + _CELLS_AT_ONCE)
        points[cells] = unit_rows(factors[cells] @ axes)
    return points
