"""Compiled passes over CSR rows, for what scipy and numpy do slowly or in many steps."""

import numpy as np
from numba import njit

from cytarium.arrays import Float32, Integers

_SLOT_BITS = 7
_SCATTER = 2654435761  # Knuth's multiplicative hash


@njit(nogil=True, cache=True)  # type: ignore[untyped-decorator]
def pick_columns(
    starts: Integers,
    columns: Integers,
    values: Float32,
    places: Integers,
    new_columns: Integers,
    new_values: Float32,
) -> Integers:
    """Keep the entries whose column has a place of 0 or more, and return their rows' starts.

    The new arrays need room for one entry more than is kept.
    """
    new_starts, kept = np.zeros(len(starts), np.int32), np.uint64(0)
    for row in range(len(starts) - 1):
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            # Writing every entry is quicker than a branch that cannot be foreseen.
            place = places[np.uint32(columns[entry])]
            new_columns[kept], new_values[kept] = place, values[entry]
            kept += np.uint64(place >= 0)
        new_starts[row + 1] = kept
    return new_starts


@njit(nogil=True, cache=True)  # type: ignore[untyped-decorator]
def log_scaled(
    starts: Integers, values: Float32, scales: Float32, logged_up_to: float, out: Float32
) -> None:
    """log(1 + x × its row's scale). Unless `logged_up_to` is 0, `values` hold log(1 + x).

    A cell has few distinct values, so each one's answer is remembered for the rest of its row.
    """
    patterns, top = values.view(np.uint32), np.float32(logged_up_to)
    asked, answers = np.empty(2**_SLOT_BITS, np.uint32), np.empty(2**_SLOT_BITS, np.float32)
    for row in range(len(starts) - 1):
        asked[:], answers[:] = 0, 0
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            pattern = patterns[entry]
            slot = np.uint32(pattern * np.uint32(_SCATTER)) >> np.uint32(32 - _SLOT_BITS)
            if asked[slot] != pattern:
                amount = np.expm1(min(values[entry], top)) if top else values[entry]
                asked[slot], answers[slot] = pattern, np.log1p(amount * scales[row])
            out[entry] = answers[slot]


@njit(nogil=True, cache=True, fastmath={"reassoc"})  # type: ignore[untyped-decorator]
def scale_to_unit_rows(
    starts: Integers, columns: Integers, values: Float32, scales: Float32, ceiling: float
) -> None:
    """In place: scale each column, clip at `ceiling`, and give each row a length of 1."""
    top = np.float32(ceiling)
    for row in range(len(starts) - 1):
        first, last = np.uint64(starts[row]), np.uint64(starts[row + 1])
        for entry in range(first, last):
            values[entry] = min(values[entry] * scales[np.uint32(columns[entry])], top)
        squares = np.float32(0)
        for entry in range(first, last):
            squares += values[entry] * values[entry]
        shrink = np.float32(1 / (np.sqrt(squares) + 1e-12))
        for entry in range(first, last):
            values[entry] *= shrink
