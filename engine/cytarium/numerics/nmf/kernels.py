"""The compiled parts of NMF. Tables of factors are float32, padded with zeros to whole lanes."""

import numpy as np
from numba import njit

from cytarium.arrays import Float32, Integers
from cytarium.numerics.nmf import LANES
from cytarium.numerics.nmf.simd import add_scaled, load, store, zeros

# Rows solved together: the coordinate steps are vectorised across them.
_BATCH = 64
_PATIENCE = 10  # sweeps between two looks at whether they have settled
_SETTLED = 1e-5  # of a row's largest value
# Unsigned indices spare numba a test for negative ones.
_ONE, _TWO, _THREE, _FOUR = np.arange(1, 5, dtype=np.uint64)


@njit(nogil=True, cache=True)  # type: ignore[untyped-decorator]
def multiply(
    starts: Integers, columns: Integers, values: Float32, table: Float32, out: Float32
) -> None:
    """`out = X @ table`, for the CSR rows that `starts` delimits."""
    for row in range(len(starts) - 1):
        first, last = np.uint64(starts[row]), np.uint64(starts[row + 1])
        for lane in range(0, table.shape[1], LANES):
            # Four sums at once, since each addition must wait for the last one to its sum.
            a, b, c, d = zeros(), zeros(), zeros(), zeros()
            entry = first
            while entry + _THREE < last:
                a = add_scaled(a, values[entry], load(table, columns[entry], lane))
                b = add_scaled(b, values[entry + _ONE], load(table, columns[entry + _ONE], lane))
                c = add_scaled(c, values[entry + _TWO], load(table, columns[entry + _TWO], lane))
                d = add_scaled(
                    d, values[entry + _THREE], load(table, columns[entry + _THREE], lane)
                )
                entry += _FOUR
            for rest in range(entry, last):
                a = add_scaled(a, values[rest], load(table, columns[rest], lane))
            one = np.float32(1)
            store(out, row, lane, add_scaled(add_scaled(a, one, b), one, add_scaled(c, one, d)))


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
        # Two sets of lanes at once where there are two, as they lie side by side in memory
        paired = table.shape[1] // (2 * LANES) * 2 * LANES
        for lane in range(0, paired, 2 * LANES):
            left = add_scaled(zeros(), weights[row], load(table, row, lane))
            right = add_scaled(zeros(), weights[row], load(table, row, lane + LANES))
            for entry in range(first, last):
                column, value = columns[entry], values[entry]
                a = add_scaled(load(out, column, lane), value, left)
                b = add_scaled(load(out, column, lane + LANES), value, right)
                store(out, column, lane, a)
                store(out, column, lane + LANES, b)
        for lane in range(0, table.shape[1], LANES):
            weighted = add_scaled(zeros(), weights[row], load(table, row, lane))
            for entry in range(first, last if lane == paired else first):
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
    Rows that have settled take fewer than `sweeps` sweeps.
    """
    rank = len(gram)
    current = np.zeros((rank, _BATCH), np.float32)
    target = np.zeros((rank, _BATCH), np.float32)
    before = current
    slope = np.zeros((1, _BATCH), np.float32)
    for first in range(0, len(table), _BATCH):
        count = min(_BATCH, len(table) - first)
        for row in range(count):
            for factor in range(rank):
                current[factor, row] = table[first + row, factor]
                target[factor, row] = products[first + row, factor]
        explained[first : first + count] = 0
        settled = False
        for sweep in range(sweeps + 1):
            scoring = settled or sweep == sweeps
            if sweep % _PATIENCE == _PATIENCE - 1:
                before = current.copy()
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
                if scoring:
                    for row in range(count):
                        gain = current[factor, row] * (target[factor, row] + slope[0, row])
                        explained[np.uint64(first + row)] += gain
                elif gram[factor, factor] > 1e-30:
                    step = np.float32(1) / gram[factor, factor]
                    for row in range(current.shape[1]):
                        moved = current[factor, row] + step * slope[0, row]
                        current[factor, row] = max(moved, np.float32(0))
            if scoring:
                break
            if sweep % _PATIENCE == _PATIENCE - 1:
                settled = _has_settled(before, current)
        for row in range(count):
            for factor in range(rank):
                table[first + row, factor] = current[factor, row]


@njit(nogil=True, cache=True, fastmath=True)  # type: ignore[untyped-decorator]
def _has_settled(before: Float32, after: Float32) -> bool:
    """Both are factors × rows."""
    moves, sizes = np.zeros(_BATCH, np.float32), np.zeros(_BATCH, np.float32)
    for factor in range(len(after)):
        for row in range(after.shape[1]):
            moves[row] = max(moves[row], abs(after[factor, row] - before[factor, row]))
            sizes[row] = max(sizes[row], after[factor, row])
    return bool(np.all(moves <= _SETTLED * sizes))
