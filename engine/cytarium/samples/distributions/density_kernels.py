"""The k-th smallest distance from grid points to cells, found by counting instead of sorting.

Counting is a loop without branches, which the compiler turns into vector instructions. Differences
are taken in float64 and only their squares are rounded to float32, so a squared distance is good
to a few parts in 10⁷ wherever the grid lies. Non-negative floats order like their bit patterns,
and the search runs on those: "keys" below are squared distances viewed as uint32.

With many markers, `in_runs` puts cells that lie together side by side, in runs of `LANES`. A point
then skips each run that lies wholly beyond its radius.

`cells` is markers × cells throughout. `axes` has a row of positions per marker, padded at the end.
"""

import numpy as np
from numba import njit

from cytarium.arrays import Array, Float32, Float64, Integers
from cytarium.numerics.nmf import LANES
from cytarium.numerics.nmf.simd import add_scaled, load, store

_FARTHEST = 0x7F800000  # the key of infinity
_ZERO, _ONE = np.float32(0), np.float32(1)
_BLOCK = 64  # keys are padded to whole blocks, which spares each count a slow scalar tail
_PATIENCE = 10  # interpolated probes before every second one bisects
_MARGIN = 2**18  # beyond the guessed key, within which runs are measured at once: 2% to 3%


@njit(nogil=True, cache=True)  # type: ignore[untyped-decorator]
def in_runs(cells: Float64) -> None:
    """Reorder the cells as the leaves of a k-d tree, of `LANES` cells each."""
    markers, size = cells.shape
    spans = [(0, size)]
    while spans:
        first, last = spans.pop()
        runs = -(-(last - first) // LANES)
        if runs < 2:
            continue
        widest, most = 0, 0.0
        for marker in range(markers):
            spread = cells[marker, first : last : runs // 4 + 1].var()
            if spread > most:
                widest, most = marker, spread
        middle = first + runs // 2 * LANES
        _divide(cells, widest, first, middle, last)
        spans.append((first, middle))
        spans.append((middle, last))


@njit(nogil=True, cache=True)  # type: ignore[untyped-decorator]
def _divide(cells: Float64, marker: int, first: int, middle: int, last: int) -> None:
    """Hoare's selection: no cell from `middle` on is lower in `marker` than one before it."""
    row, last = cells[marker], last - 1
    while first < last:
        i, j = first, last
        a, b = min(row[first], row[last]), max(row[first], row[last])
        pivot = min(max(a, row[middle]), b)
        while i <= j:
            while row[i] < pivot:
                i += 1
            while row[j] > pivot:
                j -= 1
            if i <= j:
                for each in range(len(cells)):
                    cells[each, i], cells[each, j] = cells[each, j], cells[each, i]
                i, j = i + 1, j - 1
        if j < middle:
            first = i
        if middle < i:
            last = j


@njit(nogil=True, cache=True)  # type: ignore[untyped-decorator]
def prune(
    cells: Float64, lower: Float64, upper: Float64, rank: int, floor: int, whole_runs: bool
) -> tuple[Float64, int, int, int]:
    """Keep the cells that can be the `rank`-th nearest of some point between two corners.

    Returns them, how many were dropped for being always nearer, and keys that bracket the answer.
    No answer is taken to be below the key `floor`. With `whole_runs`, no run is broken up.
    """
    markers, size = cells.shape
    near, far = _padded(1, size)[0], _padded(1, size)[0]
    for marker in range(markers):
        row, first, last = cells[marker], lower[marker], upper[marker]
        for i in range(size):
            before, after = np.float32(first - row[i]), np.float32(row[i] - last)
            gap, reach = max(before, after, np.float32(0)), min(before, after)
            near[i] += gap * gap
            far[i] += reach * reach
    near_keys, far_keys = near.view(np.uint32), far.view(np.uint32)
    low = _select(near_keys, rank, floor, _FARTHEST, floor, 0.0)[0]
    high = _select(far_keys, rank, low, _FARTHEST, low, 0.0)[0]

    chosen = np.empty(size + 1, np.uint32)
    kept = nearer = 0
    if whole_runs:
        for first in range(0, size, LANES):
            last, wanted, inside = min(first + LANES, size), 0, 0
            for i in range(np.uint64(first), np.uint64(last)):
                chosen[np.uint64(kept - first) + i] = i
                wanted += (far_keys[i] >= low) & (near_keys[i] <= high)
                inside += far_keys[i] < low
            kept += (last - first) * (wanted > 0)
            nearer += inside * (wanted == 0)
    else:
        for i in range(size):
            chosen[kept] = i
            kept += (far_keys[i] >= low) & (near_keys[i] <= high)
            nearer += far_keys[i] < low
    shell = np.empty((markers, kept))
    for marker in range(markers):
        source, target = cells[marker], shell[marker]
        for i in range(kept):
            target[i] = source[chosen[i]]
    return shell, nearer, low, high


@njit(nogil=True, cache=True)  # type: ignore[untyped-decorator]
def measure(
    cells: Float64, axes: Float64, shape: Integers, rank: int, low: int, high: int, floor: int
) -> tuple[Array, Integers]:
    """For each point of a box, in C order: the key of its radius and the cells counted within it.

    The count is `rank`, unless the radius was raised to `floor`.
    """
    (markers, size), points = cells.shape, shape.prod()
    radii, counts = np.empty(points, np.uint32), np.full(points, rank, np.int64)
    # Row m + 1 sums the first m + 1 markers' terms, so a step redoes only the markers that moved.
    sums = _padded(markers + 1, size)
    keys = sums[markers].view(np.uint32)
    position = np.zeros(markers, np.int64)
    moved, stride, spacing = 0, 0, 0.0
    for point in range(points):
        for marker in range(moved, markers):
            row, before, after = cells[marker], sums[marker], sums[marker + 1]
            at = axes[marker, position[marker]]
            for i in range(size):
                difference = np.float32(row[i] - at)
                after[i] = before[i] + difference * difference
        guess = _guess(radii, point, stride, position[moved]) if point else (low + high) // 2
        radii[point], spacing = _select(keys, rank, low, high, guess, spacing)
        if radii[point] == floor:
            counts[point] = _count(keys, floor)[0]
        moved, stride = _step(position, shape)
    return radii, counts


@njit(nogil=True, cache=True)  # type: ignore[untyped-decorator]
def measure_by_runs(
    cells: Float64, axes: Float64, shape: Integers, rank: int, low: int, high: int, floor: int
) -> tuple[Array, Integers]:
    """The same as `measure`, with each point skipping the runs that lie beyond its radius."""
    markers, points = len(cells), shape.prod()
    radii, counts = np.empty(points, np.uint32), np.full(points, rank, np.int64)
    first_rows = np.cumsum(shape) - shape
    rows = first_rows.copy()  # of `terms`, for the present point
    terms, least = _terms(cells, axes, shape)
    sums = np.zeros((markers + 1, least.shape[1]), np.float32)
    bounds = sums[markers].view(np.uint32)
    hits, runs = np.empty(len(bounds), np.uint8), np.empty(len(bounds) + 1, np.uint32)
    found = _on_cache_lines(1, terms.shape[1] + _BLOCK)
    keys = found[0].view(np.uint32)
    position = np.zeros(markers, np.int64)
    moved, stride, spacing = 0, 0, 0.0
    for point in range(points):
        for marker in range(moved, markers):
            row = rows[marker] = first_rows[marker] + position[marker]
            for i in range(0, least.shape[1], LANES):
                total = add_scaled(load(sums, marker, i), _ONE, load(least, row, i))
                store(sums, marker + 1, i, total)

        radius = _guess(radii, point, stride, position[moved]) if point else high
        # A radius beyond the runs' reach is only an upper bound, until those within it are added.
        filled, reached, reach = 0, -1, min(max(radius + _MARGIN, low), high)
        while True:
            count = _runs_between(bounds, reached + 1, reach, hits, runs)
            if reached >= 0 and not count:
                break
            # A marker at a time, so that many loads are under way at once
            for run in range(count):
                store(found, 0, filled + run * LANES, load(terms, rows[0], runs[run] * LANES))
            for row in rows[1:]:
                for run in range(count):
                    place, term = filled + run * LANES, load(terms, row, runs[run] * LANES)
                    store(found, 0, place, add_scaled(load(found, 0, place), _ONE, term))
            filled += count * LANES
            end = (filled // _BLOCK + 1) * _BLOCK
            keys[filled:end] = _FARTHEST
            radius, spacing = _select(keys[:end], rank, low, high, radius, spacing)
            if radius <= reach:
                break
            reached, reach = reach, radius
        radii[point] = radius
        if radius == floor:
            counts[point] = _count(keys[:end], floor)[0]
        moved, stride = _step(position, shape)
    return radii, counts


@njit(nogil=True, cache=True, inline="always")  # type: ignore[untyped-decorator]
def _step(position: Integers, shape: Integers) -> tuple[int, int]:
    """Go on to the next point. Returns the first marker that moved, and its stride."""
    moved, stride = len(shape) - 1, 1
    while moved > 0 and position[moved] == shape[moved] - 1:
        position[moved] = 0
        stride *= shape[moved]
        moved -= 1
    position[moved] += 1
    return moved, stride


@njit(nogil=True, cache=True, inline="always")  # type: ignore[untyped-decorator]
def _guess(radii: Array, point: int, stride: int, steps: int) -> np.int64:
    """A point's key, carried on from the two before it along the marker that moved."""
    last = np.int64(radii[point - stride])
    return 2 * last - np.int64(radii[point - 2 * stride]) if steps > 1 else last


@njit(nogil=True, cache=True)  # type: ignore[untyped-decorator]
def _terms(cells: Float64, axes: Float64, shape: Integers) -> tuple[Float32, Float32]:
    """A row for each position of each marker: each cell's squared difference, and each run's gap.

    Rounding keeps order, so a sum of a run's squared gaps exceeds the sum of none of its cells.
    """
    size, row = cells.shape[1], 0
    runs = -(-size // LANES)
    terms, least = _on_cache_lines(shape.sum(), runs * LANES), _padded(shape.sum(), runs)
    for marker in range(len(shape)):
        values, lowest, highest = cells[marker], np.full(runs, np.inf), np.full(runs, -np.inf)
        for run in range(runs):
            for value in values[run * LANES : (run + 1) * LANES]:
                lowest[run], highest[run] = min(lowest[run], value), max(highest[run], value)
        for at in axes[marker, : shape[marker]]:
            own, own_least = terms[row], least[row]
            for i in range(size):
                difference = np.float32(values[i] - at)
                own[i] = difference * difference
            own[size:] = np.inf
            for run in range(runs):
                gap = max(np.float32(lowest[run] - at), np.float32(at - highest[run]), _ZERO)
                own_least[run] = gap * gap
            row += 1
    least[:, runs:] = np.nan  # whose key lies beyond every reach
    return terms, least


@njit(nogil=True, cache=True, inline="always")  # type: ignore[untyped-decorator]
def _runs_between(bounds: Array, low: int, high: int, hits: Array, runs: Array) -> np.int64:
    """List in `runs` those whose bound is from `low` to `high`, and return their number."""
    start, width = np.uint32(low), np.uint32(high - low)
    for i in range(len(bounds)):
        hits[i] = np.uint32(bounds[i] - start) <= width
    words, count = hits.view(np.uint64), np.uint64(0)
    for word in range(len(words)):
        if words[word]:
            for i in range(8):
                runs[count] = 8 * word + i
                count += hits[np.uint64(8 * word + i)]
    return np.int64(count)


@njit(nogil=True, cache=True)  # type: ignore[untyped-decorator]
def _on_cache_lines(rows: int, size: int) -> Float32:
    """An unfilled table, of which a run takes one line of the cache and not parts of two."""
    spare = np.empty(rows * size + LANES, np.float32)
    offset = -np.int64(spare.ctypes.data) // spare.itemsize % LANES
    return spare[offset : offset + rows * size].reshape(rows, size)


@njit(nogil=True, cache=True)  # type: ignore[untyped-decorator]
def _padded(rows: int, size: int) -> Float32:
    """Rows of `size` zeros, followed by infinities up to a whole block."""
    values = np.zeros((rows, (size // _BLOCK + 1) * _BLOCK), np.float32)
    for row in range(rows):
        for i in range(size, values.shape[1]):
            values[row, i] = np.inf
    return values


@njit(nogil=True, cache=True)  # type: ignore[untyped-decorator]
def _count(keys: Array, probe: int) -> tuple[np.int64, np.int64, np.int64]:
    """How many keys are at most `probe`, the largest of those, and the smallest of the others."""
    beyond, least, most = np.uint32(0), np.uint32(0xFFFFFFFF), np.uint32(0)
    for i in range(len(keys)):
        # For a key beyond the probe this wraps round and sets the top bit.
        gap = np.uint32(np.uint32(probe) - keys[i])
        beyond = np.uint32(beyond + (gap >> np.uint32(31)))
        least, most = min(least, gap), max(most, gap)
    return len(keys) - np.int64(beyond), probe - np.int64(least), probe + 2**32 - np.int64(most)


@njit(nogil=True, cache=True)  # type: ignore[untyped-decorator]
def _select(
    keys: Array, rank: int, low: int, high: int, probe: int, spacing: float
) -> tuple[int, float]:
    """The `rank`-th smallest key, clipped to `low` and `high`, by a secant search from `probe`.

    `spacing` is the growth of keys per unit of √count, or 0 if unknown. It is returned updated.
    """
    if rank < 1:
        return low, spacing
    target = np.sqrt(rank - 0.5)
    tries, last_probe, last_root = 0, 0, 0.0
    while low < high:
        probe = min(max(probe, low), high - 1)
        count, below, above = _count(keys, probe)
        if count >= rank:
            high = max(below, low)
            if count == rank:
                return high, spacing
        else:
            low = min(above, high)
            if count == rank - 1:
                return low, spacing
        root = np.sqrt(count)
        if tries and abs(root - last_root) * target > 3:
            spacing = (probe - last_probe) / (root - last_root)
        last_probe, last_root = probe, root
        tries += 1
        step = probe + (target - root) * spacing
        wild = spacing == 0 or step < 2 * low - high or step > 2 * high - low
        bisect = wild or (tries > _PATIENCE and tries % 2 == 1)
        probe = (low + high) // 2 if bisect else int(step)
    return low, spacing
