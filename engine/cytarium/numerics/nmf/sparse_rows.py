"""Products of a sparse matrix with thin tables, on all cores."""

from collections.abc import Callable
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from cytarium.arrays import Array, Float32
from cytarium.numerics.nmf import LANES
from cytarium.parallel import map_on_cores
from cytarium.progress import SILENT, Progress

# The blocks depend on the matrix alone, so sums are the same on any number of cores.
_BLOCK_WORK = 400_000
_MOST_BLOCKS = 64
_CACHE_LINE = 64


def empty_table(rows: int, rank: int) -> Float32:
    """Zeros, with rows padded to whole lanes and starting on cache lines."""
    width = -(-rank // LANES) * LANES
    spare = np.zeros(rows * width + LANES, np.float32)
    offset = -spare.ctypes.data % _CACHE_LINE // spare.itemsize
    return spare[offset : offset + rows * width].reshape(rows, width)


def padded(values: Array) -> Float32:
    table = empty_table(*values.shape)
    table[:, : values.shape[1]] = values
    return table


class SparseRows:
    """A float32 CSR matrix X, worked on in blocks of rows."""

    def __init__(self, matrix: Any) -> None:
        self.matrix = matrix
        self.shape: tuple[int, int] = matrix.shape
        self._starts = matrix.indptr.astype(np.int64)
        self._columns = np.require(matrix.indices, np.int32, ["C", "W"])
        self._values = np.require(matrix.data, np.float32, ["C", "W"])
        work = self._starts + 30 * np.arange(len(self._starts))
        count = int(np.clip(work[-1] // _BLOCK_WORK, 1, _MOST_BLOCKS))
        edges = np.unique(np.searchsorted(work, np.linspace(0, work[-1], count + 1)))
        self.blocks = [slice(first, last) for first, last in pairwise(edges)]

    @cached_property
    def squared_lengths(self) -> Float32:
        def of_block(block: slice) -> Float32:
            starts = self._starts[block.start : block.stop + 1]
            squares = np.square(self._values[starts[0] : starts[-1]], dtype=np.float64)
            running = np.concatenate([[0], np.cumsum(squares)])
            return np.asarray(np.diff(running[starts - starts[0]]), np.float32)

        return np.concatenate(map_on_cores(of_block, self.blocks))

    def block_times(self, block: slice, table: Float32) -> Float32:
        """`X[block] @ table` for a padded table."""
        from cytarium.numerics.nmf.kernels import multiply

        product = np.empty((block.stop - block.start, table.shape[1]), np.float32)
        multiply(*self._rows(block), table, product)
        return product

    def times(self, table: Array) -> Float32:
        """`X @ table`."""
        wide = padded(table)
        parts = map_on_cores(lambda block: self.block_times(block, wide), self.blocks)
        return np.concatenate([part[:, : table.shape[1]] for part in parts])

    def transposed_times(self, table: Array) -> Float32:
        """`Xᵀ @ table`."""
        wide, ones = padded(table), np.ones(len(table), np.float32)
        product, _ = self.weighted_products(
            lambda block: (wide[block], ones[block]), table.shape[1]
        )
        return product[:, : table.shape[1]]

    def weighted_products(
        self, table_of: Callable[[slice], tuple[Float32, Float32]], rank: int
    ) -> tuple[Float32, Float32]:
        """`Xᵀ W T` and `Tᵀ W T`, padded. `table_of(block)` gives its rows of T and weights."""
        from cytarium.numerics.nmf.kernels import multiply_transposed

        def of_block(block: slice) -> tuple[Float32, Float32]:
            product, gram = empty_table(self.shape[1], rank), empty_table(rank, rank)
            multiply_transposed(*self._rows(block), *table_of(block), product, gram)
            return product, gram

        (product, gram), *others = map_on_cores(of_block, self.blocks)
        for other_product, other_gram in others:
            product += other_product
            gram += other_gram
        return product, gram

    def leading_axes(
        self,
        rank: int,
        seed: int,
        mean: Float32 | None = None,
        rounds: int = 4,
        progress: Progress = SILENT,
    ) -> Float32:
        """The leading right singular vectors of X − mean, by subspace iteration."""
        width = min(-(-(rank + 8) // LANES) * LANES, *self.shape)
        centre = np.zeros(self.shape[1], np.float32) if mean is None else mean
        image: Array = np.random.default_rng(seed).standard_normal((self.shape[1], width))
        for done in range(rounds + 1):
            progress(done / (rounds + 1))
            basis = np.linalg.qr(image)[0]
            scores = self.times(basis) - (centre @ basis).astype(np.float32)
            image = self.transposed_times(scores) - np.outer(centre, scores.sum(0, np.float64))
        _, rotation = np.linalg.eigh(basis.T @ image)
        return np.asarray(basis @ rotation[:, ::-1][:, :rank], np.float32)

    def _rows(self, block: slice) -> tuple[Array, Array, Float32]:
        return self._starts[block.start : block.stop + 1], self._columns, self._values
