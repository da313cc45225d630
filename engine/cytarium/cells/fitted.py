"""What every clustering method returns."""

from dataclasses import dataclass

from cytarium.arrays import Array, Float32
from cytarium.cells.hierarchy import Hierarchy
from cytarium.cells.pacing import PacingHistory

_LEAST_OFFERED = 50


@dataclass(frozen=True)
class Clustering:
    """`factors` is cells × factors and `loadings` is `genes` × factors.

    For k-means and Leiden they are principal components, and can be negative.
    """

    method: str
    genes: Array
    factors: Float32
    loadings: Float32
    history: PacingHistory
    hierarchy: Hierarchy
    chosen_k: int
    notes: tuple[str, ...] = ()

    @property
    def points(self) -> Float32:
        """The space in which the cells were clustered."""
        return self.factors

    @property
    def max_k(self) -> int:
        """The most clusters worth offering. `cut` takes any number up to that of the cells."""
        return min(max(self.hierarchy.leaf_count, _LEAST_OFFERED), len(self.factors))
