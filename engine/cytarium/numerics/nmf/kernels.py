"""The compiled parts of NMF. Tables of factors are float32, padded with zeros to whole lanes."""

import numpy as np
from numba import njit

from cytarium.arrays import Float32, Integers
from cytarium.numerics.nmf import LANES
from cytarium.numerics.nmf.simd import add_scaled, load, store, zeros

# Rows solved together: the coordinate steps are vectorised across them.
_BATCH = 64


@njit(nogil=True, cache=True)  # type: ignore[untyped-decorator]
def multiply(
    starts: Integers, columns: Integers, values: Float32, table: Float32, out: Float32
) -> None:
    """`out = X @ table`, for the CSR rows that `starts` delimits."""
    for row in range(len(starts) - 1):
        first, last = np.uint64(starts[row]), np.uint64(starts[row + 1])
        for lane in range(0, table.shape[1], LANES):
            total = zeros()
            for entry in range(first, last):
                total = add_scaled(total, values[entry], load(table, columns[entry], lane))
            store(out, row, lane, total)


@njit(nogil=True, cache=True)  # type: ignore[untyped-decorator]
def multiply_transposed(
    starts: Integers,
    columns: Integers,
    values: Float32,
    table: Float32,
    weights: Float32,
    out: Float32,
    gram: Float32,
) -> None:
    """`out += Xᵀ @ diag(weights) @ table` and `gram += tableᵀ @ diag(weights) @ table`."""
    for row in range(len(starts) - 1):
        if weights[row] == 0:
            continue
        first, last = np.uint64(starts[row]), np.uint64(starts[row + 1])
        for lane in range(0, table.shape[1], LANES):
            weighted = add_scaled(zeros(), weights[row], load(table, row, lane))
            for entry in range(first, last):
                column = columns[entry]
                total = add_scaled(load(out, column, lane), values[entry], weighted)
                store(out, column, lane, total)
            for factor in range(len(gram)):
                total = add_scaled(load(gram, factor, lane), table[row, factor], weighted)
                store(gram, factor, lane, total)


@njit(nogil=True, cache=True, fastmath=True)  # type: ignore[untyped-decorator]
def descend(
    products: Float32, gram: Float32, table: Float32, sweeps: int, explained: Float32
) -> None:
    """Move each row v of `table` towards the v ≥ 0 that maximises `2 v·product − v·gram·v`.

    That quantity, the data row's squared length less its squared residual, goes in `explained`.
    """
    rank = len(gram)
    current = np.zeros((rank, _BATCH), np.float32)
    target = np.zeros((rank, _BATCH), np.float32)
    slope = np.zeros((1, _BATCH), np.float32)
    for first in range(0, len(table), _BATCH):
        count = min(_BATCH, len(table) - first)
        for row in range(count):
            for factor in range(rank):
                current[factor, row] = table[first + row, factor]
                target[factor, row] = products[first + row, factor]
        explained[first : first + count] = 0
        for sweep in range(sweeps + 1):
            for factor in range(rank):
                a, b = load(target, factor, 0), load(target, factor, LANES)
                c, d = load(target, factor, 2 * LANES), load(target, factor, 3 * LANES)
                for other in range(rank):
                    overlap = -gram[factor, other]
                    a = add_scaled(a, overlap, load(current, other, 0))
                    b = add_scaled(b, overlap, load(current, other, LANES))
                    c = add_scaled(c, overlap, load(current, other, 2 * LANES))
                    d = add_scaled(d, overlap, load(current, other, 3 * LANES))
                store(slope, 0, 0, a)
                store(slope, 0, LANES, b)
                store(slope, 0, 2 * LANES, c)
                store(slope, 0, 3 * LANES, d)
                if sweep == sweeps:
                    for row in range(count):
                        gain = current[factor, row] * (target[factor, row] + slope[0, row])
                        explained[np.uint64(first + row)] += gain
                elif gram[factor, factor] > 1e-30:
                    step = np.float32(1) / gram[factor, factor]
                    for row in range(current.shape[1]):
                        moved = current[factor, row] + step * slope[0, row]
                        current[factor, row] = max(moved, np.float32(0))
        for row in range(count):
            for factor in range(rank):
                table[first + row, factor] = current[factor, row]
