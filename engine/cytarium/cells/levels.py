"""Log-normalised expression arranged by gene, so that one gene or all ranks are quick to get."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cytarium.arrays import Array, Float32, Integers
from cytarium.io.expression import Expression
from cytarium.parallel import map_on_cores
from cytarium.prepare.genes import log_normalised
from cytarium.progress import SILENT, Progress

BLOCK_GENES = 512


@dataclass(frozen=True)
class GeneLevels:
    """Gene g has `values[starts[g]:starts[g + 1]]`, rising, in those `cells`; zero in the rest."""

    genes: Array
    starts: Integers
    cells: Integers
    values: Float32
    cell_count: int

    @cached_property
    def places(self) -> dict[str, int]:
        return {gene: place for place, gene in enumerate(self.genes.tolist())}

    def of_gene(self, gene: str) -> Float32:
        """The level in every input cell."""
        place = self.places[gene]
        entries = slice(self.starts[place], self.starts[place + 1])
        levels = np.zeros(self.cell_count, np.float32)
        levels[self.cells[entries]] = self.values[entries]
        return levels


def gene_levels(expression: Expression, progress: Progress = SILENT) -> GeneLevels:
    by_gene = log_normalised(expression, progress=progress.part(0, 0.3)).tocsc()
    starts, values = by_gene.indptr.astype(np.int64), by_gene.data
    cells = by_gene.indices.astype(np.int32, copy=False)

    def sort_block(first: int) -> None:
        edges = starts[first : first + BLOCK_GENES + 1]
        block = slice(edges[0], edges[-1])
        # Positive floats sort as their bits do, and sorting one array is several times faster
        # than finding an order and applying it to two.
        pairs = values[block].view(np.uint32).astype(np.uint64) << 32 | cells[block].view(np.uint32)
        for gene in np.split(pairs, edges[1:-1] - edges[0]):
            gene.sort()
        values[block] = (pairs >> 32).astype(np.uint32).view(np.float32)
        cells[block] = pairs.astype(np.uint32)

    firsts = range(0, len(starts) - 1, BLOCK_GENES)
    map_on_cores(sort_block, firsts, progress.part(0.5, 1), "Sorting genes")
    return GeneLevels(expression.genes, starts, cells, values, by_gene.shape[0])
