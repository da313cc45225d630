"""Events counted into the bins of a plot, and drawn into its pixels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cytarium.arrays import Array, Float32, Float64
from cytarium.numerics.kernel import FEW_EVENTS, Kernel

Limits = tuple[float, float]

_FEW_DABS = 200_000  # and pixels: a small plot in a report


def binned(positions: Sequence[Array], limits: Sequence[Limits], bins: int) -> Array:
    """Counts with `bins` per axis; for two axes, as [up, across].

    Events beyond an axis pile up at its end. Missing values are left out.
    """
    shape = (bins if len(positions) == 2 else 1, bins)
    x, y = _floats(positions[0]), _floats(positions[-1])
    counts = np.zeros(shape, np.int64)
    (_count if len(x) > FEW_EVENTS else _count_few)(
        x, y, np.array([limits[0], limits[-1]], np.float64), counts
    )
    return counts if len(positions) == 2 else counts[0]


def histogram(positions: Array, limits: Limits, bins: int = 160) -> tuple[Float64, Float64]:
    """Bin centres, and lightly smoothed heights as a percentage of the tallest."""
    edges = np.linspace(*limits, bins + 1)
    heights = np.convolve(binned([positions], [limits], bins), [1, 4, 6, 4, 1], mode="same")
    return (edges[1:] + edges[:-1]) / 2, 100 * heights / max(heights.max(), 1)


def smoothed(counts: Array, sharpness: float = 1) -> Float32:
    """A Gaussian kernel estimate. Its width follows Scott's rule (1992), narrowed for the many
    peaks of cytometry, and then by `sharpness`."""
    total, density = max(int(counts.sum()), 1), counts.astype(np.float32)
    for axis, bins in enumerate(counts.shape):
        along = np.moveaxis(counts, axis, 0).reshape(bins, -1).sum(axis=1).cumsum()
        lower, upper = np.searchsorted(along, [0.1 * total, 0.9 * total])
        spread = max((upper - lower) / 2.56, 0.04 * bins)
        width = max(0.45 * spread * total ** (-1 / (4 + counts.ndim)) / sharpness, 1.0)
        density = density.T @ _blur(bins, width)
    return density


def looked_up(grid: Array, x: Array, y: Array, limits: Sequence[Limits]) -> Float32:
    """The value of `grid` at each event, interpolated between its bins' centres."""
    padded = np.pad(grid.astype(np.float32), 1, mode="edge")
    interpolate = _interpolate if len(x) > FEW_EVENTS else _interpolate_few
    return interpolate(_floats(x), _floats(y), np.array(limits, np.float64), padded)


def uppermost(x: Array, y: Array, limits: Sequence[Limits], shape: tuple[int, int]) -> Array:
    """Of the points within `limits`, the index of the last in each pixel, in rising order."""
    last = np.full(shape, -1, np.int32)
    mark = _mark if len(x) > FEW_EVENTS else _mark_few
    mark(_floats(x), _floats(y), np.array(limits, np.float64), last)
    return np.sort(last[last >= 0])


def stamped(
    x: Array, y: Array, colours: Array, limits: Sequence[Limits], shape: tuple[int, int], dot: float
) -> Array:
    """Premultiplied RGBA, row 0 at the bottom, with a disc `dot` pixels wide on each point."""
    width = max(int(np.ceil(dot - 0.25)), 1)
    fine = (np.arange(8 * width) + 0.5) / 8 - width / 2
    disc = np.hypot(fine, fine[:, np.newaxis]) <= max(dot / 2, 0.71)
    brush = (256 * disc.reshape(width, 8, width, 8).mean(axis=(1, 3))).astype(np.uint32)
    pixels = np.zeros((shape[0] + width, shape[1] + width), np.uint32)
    packed = np.ascontiguousarray(colours, np.uint8).view(np.uint32).ravel()
    stamp = _stamp if len(x) * brush.size + pixels.size > _FEW_DABS else _stamp_few
    stamp(_floats(x), _floats(y), packed, np.array(limits, np.float64), brush, pixels)
    inner = pixels[width // 2 :, width // 2 :][: shape[0], : shape[1]]
    return np.ascontiguousarray(inner).view(np.uint8).reshape(*shape, 4)


def _floats(values: Array) -> Float32:
    return np.require(values, np.float32, ["C", "W"])


def _blur(bins: int, width: float) -> Float32:
    """What each bin gives each other. What would fall beyond an end is mirrored back."""
    reach = round(3.5 * width)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / width) ** 2)
    takers = sliding_window_view(np.pad(np.arange(bins), reach, "symmetric"), len(weights))
    blur = np.zeros((bins, bins), np.float32)
    np.add.at(blur, (np.arange(bins)[:, np.newaxis], takers), np.float32(weights / weights.sum()))
    return blur


def _places(x: Float32, y: Float32, limits: Float64, shape: Sequence[int]) -> Float64:
    """Rows and columns of a grid of `shape` over `limits`, with their fractions."""
    low, high = limits[::-1].T[:, :, np.newaxis]
    return np.asarray((np.array([y, x]) - low) * (np.reshape(shape, (2, 1)) / (high - low)))


def _pixels(x: Float32, y: Float32, limits: Float64, shape: Sequence[int]) -> tuple[Array, Array]:
    """Which points lie within `limits`, and their rows and columns."""
    places = _places(x, y, limits, shape)
    within = np.flatnonzero(((places >= 0) & (places < np.reshape(shape, (2, 1)))).all(axis=0))
    return within, places[:, within].astype(np.intp)


def _count_few(x: Float32, y: Float32, limits: Float64, counts: Array) -> None:
    places = _places(x, y, limits, counts.shape)
    places = places[:, ~np.isnan(places).any(axis=0)].T.clip(0, np.subtract(counts.shape, 1))
    np.add.at(counts, tuple(places.astype(np.intp).T), 1)


def _interpolate_few(x: Float32, y: Float32, limits: Float64, padded: Float32) -> Float32:
    shape = len(padded) - 2, padded.shape[1] - 2
    places = _places(x, y, limits, shape).T.clip(0, shape).T + 0.5
    known = ~np.isnan(places).any(axis=0)
    (v, u), corners = np.modf(np.where(known, places, 0))
    rows, columns = corners.astype(np.intp)
    return np.asarray(_between.in_python(padded, rows, columns, u, v) * known, np.float32)


def _mark_few(x: Float32, y: Float32, limits: Float64, last: Array) -> None:
    within, pixels = _pixels(x, y, limits, last.shape)
    np.maximum.at(last, tuple(pixels), within.astype(last.dtype))


def _stamp_few(
    x: Float32, y: Float32, colours: Array, limits: Float64, brush: Array, pixels: Array
) -> None:
    """Each pixel is the sum of its dabs, each dimmed by those that come after it."""
    width, stride = len(brush), pixels.shape[1]
    within, (rows, columns) = _pixels(x, y, limits, (len(pixels) - width, stride - width))
    rgba = colours[within].view(np.uint8).reshape(-1, 4)
    down, across = np.nonzero(brush)
    at = np.add.outer(rows * stride + columns, down * stride + across).ravel()
    cover = np.outer(rgba[:, 3] / 255.001, brush[down, across] / 256).ravel()
    order = np.argsort(at.astype(np.min_scalar_type(pixels.size)), kind="stable")
    at, cover, point = at[order], cover[order], order // len(down)
    passed = np.log1p(-cover).cumsum()
    cover *= np.exp(passed[np.bincount(at).cumsum()[at] - 1] - passed)
    planes = pixels.view(np.uint8).reshape(-1, 4).T
    for plane, shade in zip(planes, (*rgba.T[:3].take(point, axis=1), 255), strict=True):
        plane[:] = np.bincount(at, cover * shade, pixels.size).round()


@Kernel
def _count(x: Float32, y: Float32, limits: Float64, counts: Array) -> None:
    rows, columns = counts.shape
    (left, right), (bottom, top) = limits[0], limits[1]
    across, up = columns / (right - left), rows / (top - bottom)
    for i in range(len(x)):
        if not (np.isnan(x[i]) or np.isnan(y[i])):
            column = int(min(max((x[i] - left) * across, 0), columns - 1))
            counts[int(min(max((y[i] - bottom) * up, 0), rows - 1)), column] += 1


@Kernel
def _between(grid: Float32, row: Any, column: Any, u: Any, v: Any) -> Any:
    below = grid[row, column] * (1 - u) + grid[row, column + 1] * u
    above = grid[row + 1, column] * (1 - u) + grid[row + 1, column + 1] * u
    return below * (1 - v) + above * v


@Kernel
def _interpolate(x: Float32, y: Float32, limits: Float64, padded: Float32) -> Float32:
    rows, columns = padded.shape[0] - 2, padded.shape[1] - 2
    (left, right), (bottom, top) = limits[0], limits[1]
    across, up = columns / (right - left), rows / (top - bottom)
    values = np.zeros(len(x), np.float32)
    for i in range(len(x)):
        if not (np.isnan(x[i]) or np.isnan(y[i])):
            u = min(max((x[i] - left) * across, 0), columns) + 0.5
            v = min(max((y[i] - bottom) * up, 0), rows) + 0.5
            column, row = np.uint32(u), np.uint32(v)
            values[i] = _between(padded, row, column, u - column, v - row)
    return values


@Kernel
def _mark(x: Float32, y: Float32, limits: Float64, last: Array) -> None:
    rows, columns = last.shape
    (left, right), (bottom, top) = limits[0], limits[1]
    across, up = columns / (right - left), rows / (top - bottom)
    for i in range(len(x)):
        u, v = (x[i] - left) * across, (y[i] - bottom) * up
        if (u >= 0) & (u < columns) & (v >= 0) & (v < rows):
            last[np.uint32(v), np.uint32(u)] = i


@Kernel
def _stamp(
    x: Float32, y: Float32, colours: Array, limits: Float64, brush: Array, pixels: Array
) -> None:
    """Two of a pixel's four bytes are blended at a time."""
    width = len(brush)
    rows, columns = pixels.shape[0] - width, pixels.shape[1] - width
    (left, right), (bottom, top) = limits[0], limits[1]
    across, up = columns / (right - left), rows / (top - bottom)
    for i in range(len(x)):
        u, v = (x[i] - left) * across, (y[i] - bottom) * up
        if (u >= 0) & (u < columns) & (v >= 0) & (v < rows):
            opacity, new = (colours[i] >> 24) + 1, colours[i] | 0xFF000000
            for a in range(width):
                for b in range(width):
                    share, old = (brush[a, b] * opacity) >> 8, pixels[int(v) + a, int(u) + b]
                    even = (new & 0xFF00FF) * share + (old & 0xFF00FF) * (256 - share)
                    odd = (new >> 8 & 0xFF00FF) * share + (old >> 8 & 0xFF00FF) * (256 - share)
                    pixels[int(v) + a, int(u) + b] = (even >> 8 & 0xFF00FF) | (odd & 0xFF00FF00)
