"""Large CSR matrices a block of rows at a time, so that all cores work and no copy is large."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from cytarium.arrays import Integers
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


def sorted_columns(values: Any, rows: slice, columns: Integers) -> sparse.csr_array:
    """`values[rows, columns]` in one pass, for a block of rows and `columns` that ascend."""
    from cytarium.numerics.sparse_kernels import pick_columns

    places = np.full(values.shape[1], -1, np.int32)
    places[columns] = np.arange(len(columns))
    starts = values.indptr[rows.start : rows.stop + 1]
    room = int(starts[-1] - starts[0]) + 1
    indices, data = np.empty(room, np.int32), np.empty(room, np.float32)
    starts = pick_columns(starts, values.indices, values.data, places, indices, data)
    parts = data[: starts[-1]], indices[: starts[-1]], starts
    return sparse.csr_array(parts, shape=(len(starts) - 1, len(columns)))


def take_columns(values: Any, columns: Any, progress: Progress = SILENT) -> sparse.csr_array:
    """`values[:, columns]`."""
    parts = row_blocks(values.indptr)
    blocks = map_on_cores(lambda r: block_of(values, r)[:, columns], parts, progress.part(0, 0.7))
    return stack_rows(blocks, progress.part(0.7, 1))


def stack_rows(blocks: Sequence[Any], progress: Progress = SILENT) -> sparse.csr_array:
    """The blocks one below another."""
    if len(blocks) == 1:
        return sparse.csr_array(blocks[0])
    lengths = np.concatenate([[0], *(np.diff(block.indptr) for block in blocks)])
    starts = np.cumsum(lengths).astype(index_type(lengths.sum()))
    edges = starts[np.cumsum([0, *(block.shape[0] for block in blocks)])]
    data, indices = np.empty(starts[-1], np.float32), np.empty(starts[-1], starts.dtype)

    def fill(place: int) -> None:
        entries = slice(edges[place], edges[place + 1])
        data[entries], indices[entries] = blocks[place].data, blocks[place].indices

    map_on_cores(fill, range(len(blocks)), progress)
    return sparse.csr_array((data, indices, starts), shape=(len(starts) - 1, blocks[0].shape[1]))


def index_type(entries: int) -> Any:
    return np.int32 if entries < 2**31 else np.int64
