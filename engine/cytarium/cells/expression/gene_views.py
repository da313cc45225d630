"""The two views of the genes that the default method factorises."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cytarium.arrays import Float32, Integers
from cytarium.numerics.sparse_blocks import row_blocks, sorted_columns, stack_rows
from cytarium.parallel import map_on_cores
from cytarium.prepare.expression.genes import (
    CEILING,
    LARGEST_LOG,
    gene_moments,
    highest,
    usable_genes,
    variable_genes,
)
from cytarium.progress import SILENT, Progress

_DEEPEST = 1e6


@dataclass(frozen=True)
class View:
    """Sorted gene indices, and what each gene is divided by."""

    genes: Integers
    spreads: Float32
    ceiling: float

    def of(self, values: Any, columns: Integers, progress: Progress = SILENT) -> Any:
        """The `columns` that hold `genes`, as scaled rows of unit length: all cells count alike."""
        from cytarium.numerics.sparse_kernels import scale_to_unit_rows

        def scaled(rows: slice) -> Any:
            block = sorted_columns(values, rows, columns)
            scales, ceiling = 1 / self.spreads, float(self.ceiling)
            scale_to_unit_rows(block.indptr, block.indices, block.data, scales, ceiling)
            return block

        return stack_rows(map_on_cores(scaled, row_blocks(values.indptr), progress), progress)


def one_count(log_values: Any) -> float:
    """What a single count comes to in a typical cell, on the scale under the logarithm.

    It is read off the values, so counts and their log-normalised form give the same answer.
    """
    cells = log_values[:: max(1, log_values.shape[0] // 2000)]
    amounts = np.expm1(np.minimum(cells.data, LARGEST_LOG))
    starts = cells.indptr[:-1]
    least, totals = np.minimum.reduceat(amounts, starts), np.add.reduceat(amounts, starts)
    return float(max(np.median(least), np.median(totals) / _DEEPEST))


def choose_views(log_values: Any, values: Any, gene_count: int) -> tuple[View, View]:
    """Genes of high variance as they are, and half as many of high dispersion at unit variance.

    The first view holds the broad programmes, and the second the markers of small groups.
    `values` is `log_values` with the pseudocount of one count.
    """
    moments = gene_moments(values)
    usable = usable_genes(moments)
    broad = highest(moments.variance[usable], gene_count, usable)
    markers = variable_genes(log_values, max(gene_count // 2, 2))
    spreads = np.sqrt(np.maximum(moments.variance[markers], 1e-12)).astype(np.float32)
    return View(broad, np.ones(len(broad), np.float32), np.inf), View(markers, spreads, CEILING)
