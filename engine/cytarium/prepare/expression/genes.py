"""From an expression matrix to log-normalised values of informative genes, sparse throughout."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from cytarium.arrays import Array, Float32, Float64, Integers
from cytarium.data.expression import Expression
from cytarium.errors import CytariumError
from cytarium.numerics.kernel import Kernel
from cytarium.numerics.sparse_blocks import (
    block_of,
    entries_of,
    row_blocks,
    sorted_columns,
    stack_rows,
)
from cytarium.parallel import map_on_cores
from cytarium.progress import SILENT, Progress

TOTAL = 10_000
LEAST_CELLS = 3
CEILING = 10  # standard deviations
LARGEST_LOG = 40  # above any real value, and safe to exponentiate and square

_ENOUGH_CELLS = 15_000
_MEAN_BINS = 20


@dataclass(frozen=True)
class GeneMoments:
    """Per gene: the cells that express it, and its mean and sample variance over all cells."""

    cells: Integers
    mean: Float64
    variance: Float64


def log_normalised(
    expression: Expression,
    genes: Integers | None = None,
    cells: Integers | slice | None = None,
    progress: Progress = SILENT,
    pseudocount: float = 1,
) -> Any:
    """log(1 + counts per 10,000) as CSR, of everything or of the sorted `genes` and `cells`.

    Another `pseudocount` gives what `with_pseudocount` would make of that, in one pass.
    The result may share its arrays with the expression, and must not be changed.
    """
    if expression.kind == "centred":
        raise CytariumError(
            "These values have been centred, so they no longer tell how much a gene is expressed.",
            "Use the counts or the log-normalised values, often kept in .raw or in a layer.",
        )
    values = expression.values
    if isinstance(cells, slice):
        values = block_of(values, cells)
    elif cells is not None and len(cells) < values.shape[0]:
        values = values[cells]
    blocks, kept = row_blocks(values.indptr), values
    if genes is not None:
        parts = map_on_cores(
            lambda rows: sorted_columns(values, rows, genes), blocks, progress.part(0, 0.3)
        )
        kept = stack_rows(parts, progress.part(0.3, 0.4))
    if expression.kind == "log":
        return kept if pseudocount == 1 else with_pseudocount(kept, pseudocount)
    totals = np.concatenate(
        map_on_cores(lambda rows: _row_totals(values, rows), blocks, progress.part(0.4, 0.6))
    )
    scales = TOTAL / np.where(totals > 0, totals, 1) / pseudocount
    return logs_of_scaled(kept, scales, progress.part(0.6, 1))


def with_pseudocount(log_values: Any, pseudocount: float) -> Any:
    """log(1 + x) becomes log(1 + x / pseudocount).

    A pseudocount far below one count magnifies the noise of shallow cells, and one far above it
    flattens the weakly expressed genes of deep ones.
    """
    scales = np.full(log_values.shape[0], 1 / pseudocount)
    return logs_of_scaled(log_values, scales, undo_log=True)


def logs_of_scaled(
    values: Any, scales: Array, progress: Progress = SILENT, *, undo_log: bool = False
) -> Any:
    """log(1 + x × its cell's scale). With `undo_log`, `values` hold log(1 + x)."""
    from cytarium.numerics.sparse_kernels import log_scaled

    data, scales = np.require(values.data, np.float32, "C"), scales.astype(np.float32)
    logs, top = np.empty_like(data), float(LARGEST_LOG * undo_log)

    def fill(rows: slice) -> None:
        log_scaled(values.indptr[rows.start : rows.stop + 1], data, scales[rows], top, logs)

    map_on_cores(fill, row_blocks(values.indptr), progress, "Normalising")
    return sparse.csr_array((logs, values.indices, values.indptr), values.shape)


def as_counts(values: Any, kind: str) -> Any:
    """Once values are normalised, a cell's least one stands for one count."""
    if kind == "counts" and np.array_equal(np.rint(values.data), values.data):
        return values
    amounts = values.data if kind == "counts" else np.expm1(np.minimum(values.data, LARGEST_LOG))
    least = np.repeat(np.minimum.reduceat(amounts, values.indptr[:-1]), np.diff(values.indptr))
    counts = np.rint(np.minimum(amounts / least, 1e9))
    return sparse.csr_array((counts, values.indices, values.indptr), values.shape)


def sample_of_cells(count: int, seed: int) -> Integers:
    """Sorted indices of enough cells to learn from: all of a small set, a share of a large one."""
    enough = min(count, max(_ENOUGH_CELLS, count // 20))
    return np.sort(np.random.default_rng(seed).choice(count, enough, replace=False))


def gene_moments(
    log_values: Any, progress: Progress = SILENT, *, undo_log: bool = False
) -> GeneMoments:
    def of_block(rows: slice) -> Float64:
        entries = entries_of(log_values.indptr, rows)
        data = log_values.data[entries]
        genes = log_values.indices[entries].astype(np.int32, copy=False)
        sums = np.zeros((log_values.shape[1], 3))
        _add_powers(genes, np.expm1(np.minimum(data, LARGEST_LOG)) if undo_log else data, sums)
        return sums

    count = log_values.shape[0]
    sums = map_on_cores(of_block, row_blocks(log_values.indptr), progress)
    cells, total, squares = np.sum(sums, axis=0).T
    mean = total / count
    variance = np.maximum(squares - total * mean, 0) / max(count - 1, 1)
    return GeneMoments(cells.astype(np.int64), mean, variance)


def usable_genes(moments: GeneMoments) -> Integers:
    """Genes that enough cells express and that are not constant, rounding aside."""
    varies = moments.variance > 1e-10 * moments.mean**2
    genes = np.flatnonzero((moments.cells >= LEAST_CELLS) & varies)
    if len(genes) < 2:
        raise CytariumError(
            f"Fewer than two genes are expressed in {LEAST_CELLS} cells and differ between cells.",
            "Check that this is the whole matrix, with a row per cell and a column per gene.",
        )
    return genes


def variable_genes(log_values: Any, count: int, progress: Progress = SILENT) -> Integers:
    """Sorted indices of the `count` genes that are most dispersed for their mean.

    As scanpy's `filter_genes(min_cells=3)` and then `highly_variable_genes(flavor="seurat")`.
    """
    moments = gene_moments(log_values, progress, undo_log=True)
    genes = usable_genes(moments)
    if len(genes) <= count:
        return genes
    dispersion = np.log(moments.variance[genes] / moments.mean[genes])
    level = np.log1p(moments.mean[genes])
    edges = np.linspace(level.min(), level.max(), _MEAN_BINS + 1)
    bins = np.searchsorted(edges[1:-1], level)
    scores = np.ones(len(genes))
    for members in (bins == number for number in np.unique(bins)):
        alike = dispersion[members]
        if len(alike) > 1:
            scores[members] = (alike - alike.mean()) / (alike.std(ddof=1) or 1)
    return highest(scores, count, genes)


def highest(scores: Array, count: int, genes: Integers) -> Integers:
    """The `count` of `genes` with the highest `scores`, in their own order."""
    return np.sort(genes[np.argsort(-scores, kind="stable")[:count]])


def unit_variance(log_values: Any) -> Any:
    """Each gene over its standard deviation, clipped far above its mean, but not centred."""
    moments, genes = gene_moments(log_values), log_values.indices
    spread = np.sqrt(np.where(moments.variance > 0, moments.variance, 1)).astype(np.float32)
    ceiling = (moments.mean / spread + CEILING).astype(np.float32)
    data = np.minimum(log_values.data / spread[genes], ceiling[genes])
    return sparse.csr_array((data, genes, log_values.indptr), log_values.shape)


def _row_totals(values: Any, rows: slice) -> Float32:
    """`values[rows].sum(axis=1)`, without the copy."""
    starts = values.indptr[rows.start : rows.stop + 1]
    totals, filled = np.zeros(len(starts) - 1, values.dtype), np.diff(starts) > 0
    totals[filled] = np.add.reduceat(values.data[: starts[-1]], starts[:-1][filled])
    return totals


@Kernel
def _add_powers(genes: Integers, values: Float32, sums: Float64) -> None:
    for entry in range(len(values)):
        gene, value = np.uint32(genes[entry]), np.float64(values[entry])
        sums[gene, 0] += value != 0
        sums[gene, 1] += value
        sums[gene, 2] += value * value
