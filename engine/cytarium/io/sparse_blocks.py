"""Large CSR matrices a block of rows at a time, so that copying one can be cancelled."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numba import njit
from scipy import sparse

from cytarium.arrays import Float32, Integers
from cytarium.parallel import map_on_cores
from cytarium.progress import SILENT, Progress

BLOCK_ENTRIES = 2_000_000


def row_blocks(starts: Integers) -> list[slice]:
    """Runs of rows with about equally many entries. `starts` is a matrix's `indptr`."""
    cuts = np.searchsorted(starts, np.arange(BLOCK_ENTRIES, starts[-1], BLOCK_ENTRIES))
    edges = np.unique([0, *cuts, len(starts) - 1])
    return [slice(int(first), int(last)) for first, last in pairwise(edges)] or [slice(0, 0)]


def entries_of(starts: Integers, rows: slice) -> slice:
    return slice(int(starts[rows.start]), int(starts[rows.stop]))


def block_of(values: Any, rows: slice) -> sparse.csr_array:
    """`values[rows]`, not to be changed in place. scipy's slicing is slower, and holds the GIL."""
    entries = entries_of(values.indptr, rows)
    starts = values.indptr[rows.start : rows.stop + 1] - entries.start
    parts = values.data[entries], values.indices[entries], starts
    return sparse.csr_array(parts, shape=(len(starts) - 1, values.shape[1]))


def by_rows(matrix: Any, progress: Progress = SILENT) -> sparse.csr_array:
    """A COO or CSC matrix as CSR in float32. Each row keeps its entries' order, and any repeats."""
    if matrix.format == "csc":
        rows, runs = matrix.indices, row_blocks(matrix.indptr)
        parts = [entries_of(matrix.indptr, run) for run in runs]
        lengths = np.diff(matrix.indptr)
        columns = (np.repeat(np.arange(run.start, run.stop), lengths[run]) for run in runs)
    else:
        rows = matrix.row
        parts = [slice(at, at + BLOCK_ENTRIES) for at in range(0, len(rows), BLOCK_ENTRIES)]
        columns = (matrix.col[part] for part in parts)
    counts = np.zeros(matrix.shape[0], np.int64)
    for done, part in enumerate(parts):
        progress(0.2 * done / len(parts))
        counts += np.bincount(rows[part], minlength=len(counts))
    starts = _starts(counts)
    data, indices = np.empty(starts[-1], np.float32), np.empty(starts[-1], starts.dtype)
    next_free = starts.copy()
    for done, (part, across) in enumerate(zip(parts, columns, strict=True)):
        progress(0.2 + 0.8 * done / len(parts))
        places = rows[part].astype(np.int32), across.astype(np.int32)
        _deal(*places, matrix.data[part].astype(np.float32), next_free, indices, data)
    return sparse.csr_array((data, indices, starts), shape=matrix.shape)


def take_rows(values: Any, rows: Integers, progress: Progress = SILENT) -> sparse.csr_array:
    """`values[rows]`."""
    starts = _starts(values.indptr[rows + 1] - values.indptr[rows])
    parts = row_blocks(starts)
    return _filled(starts, values.shape[1], parts, lambda i: values[rows[parts[i]]], progress)


def take_columns(values: Any, columns: Any, progress: Progress = SILENT) -> sparse.csr_array:
    """`values[:, columns]`."""
    parts = row_blocks(values.indptr)
    blocks = map_on_cores(lambda r: block_of(values, r)[:, columns], parts, progress.part(0, 0.7))
    return stack_rows(blocks, progress.part(0.7, 1))


def stack_rows(blocks: Sequence[Any], progress: Progress = SILENT) -> sparse.csr_array:
    """The blocks one below another."""
    if len(blocks) == 1:
        return sparse.csr_array(blocks[0])
    starts = _starts(np.concatenate([np.diff(block.indptr) for block in blocks]))
    edges = np.cumsum([0, *(block.shape[0] for block in blocks)])
    parts = [slice(first, last) for first, last in pairwise(edges)]
    return _filled(starts, blocks[0].shape[1], parts, blocks.__getitem__, progress)


def index_type(entries: int) -> Any:
    return np.int32 if entries < 2**31 else np.int64


@njit(nogil=True, cache=True)  # type: ignore[untyped-decorator]
def _deal(
    rows: Integers,
    columns: Integers,
    values: Float32,
    next_free: Integers,
    indices: Integers,
    data: Float32,
) -> None:
    for entry, row in enumerate(rows):
        indices[next_free[row]], data[next_free[row]] = columns[entry], values[entry]
        next_free[row] += 1


def _starts(lengths: Integers) -> Integers:
    starts = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
    return starts.astype(index_type(starts[-1]))


def _filled(
    starts: Integers,
    columns: int,
    parts: Sequence[slice],
    block_at: Callable[[int], Any],
    progress: Progress,
) -> sparse.csr_array:
    data, indices = np.empty(starts[-1], np.float32), np.empty(starts[-1], starts.dtype)

    def fill(place: int) -> None:
        block, entries = block_at(place), entries_of(starts, parts[place])
        data[entries], indices[entries] = block.data, block.indices

    map_on_cores(fill, range(len(parts)), progress)
    return sparse.csr_array((data, indices, starts), shape=(len(starts) - 1, columns))
