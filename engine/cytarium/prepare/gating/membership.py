"""Which events lie in a shape."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cytarium.arrays import Array, Float32, Float64, Integers, Mask
from cytarium.data.sheet.groups import text_of
from cytarium.numerics.kernel import FEW_EVENTS, Kernel
from cytarium.numerics.kmeans import nearest_centre
from cytarium.prepare.gates import Boolean, Box, Centres, GateAxis, Label, Polygon, Region
from cytarium.prepare.gating.members import positions_of


def coordinates(region: Region, values: Sequence[Float32]) -> list[Array]:
    """One array of instrument units per axis, in the units that `region` is defined in."""
    if isinstance(region, Box):
        return list(values)
    return [
        _piled(axis, axis.scale.apply(column.astype(np.float64)))
        for axis, column in zip(region.axes, values, strict=True)
    ]


def _piled(axis: GateAxis, positions: Array) -> Array:
    """Just within the ends, so that an edge which runs along one holds the events on it."""
    if axis.ends == (None, None):
        return positions
    low, high = axis.end_positions
    hair = 1e-9 * max(1.0, *(abs(end) for end in (low, high) if np.isfinite(end)))
    return np.asarray(np.clip(positions, low + hair, high - hair))


def inside(region: Region, columns: Sequence[Array]) -> Mask:
    """Whether each event is in `region`, from its `coordinates`. A missing value is outside."""
    if isinstance(region, Box):
        mask = np.ones(len(columns[0]), dtype=bool)
        # A Python float would be rounded to float32, and could land on a value just below it.
        for column, low, high in zip(columns, region.lows, region.highs, strict=True):
            if low is not None:
                mask &= column >= np.float64(low)
            if high is not None:
                mask &= column < np.float64(high)
        return mask
    if isinstance(region, Polygon):
        (x, y), vertices = columns, np.array(region.vertices)
        if len(x) > FEW_EVENTS:
            return np.asarray(in_polygon(x, y, vertices))
        mask = np.zeros(len(x), dtype=bool)
        with np.errstate(invalid="ignore", over="ignore"):
            for edge in zip(np.roll(vertices, 1, axis=0), vertices, strict=True):
                lower, upper = sorted(edge, key=lambda vertex: vertex[1])
                mask ^= _is_left_of.in_python(x, y, *lower, *upper)
        return mask
    precision = np.linalg.inv(region.covariance)
    return np.asarray(_in_ellipse(tuple(columns), np.array(region.centre), precision))


def combined(shape: Boolean, mask_of: Callable[[int], Mask]) -> Mask:
    masks = [mask_of(operand.gate) != operand.negated for operand in shape.operands]
    return np.asarray((np.logical_and if shape.operation == "and" else np.logical_or).reduce(masks))


def labelled(shape: Label, labels: pd.Categorical) -> Mask:
    if shape.value is None:
        return np.asarray(labels.codes >= 0)
    chosen = [text_of(value) == shape.value for value in labels.categories]
    return np.asarray(np.array([*chosen, False])[labels.codes])


def nearest_of(centres: Centres, values: Sequence[Float32]) -> Integers:
    """Each event's nearest centre, or -1 if it misses a value. `values` are instrument units."""
    events = np.empty((len(values[0]), len(values)), np.float32, order="F")
    finite = np.ones(len(events), bool)
    for place, (axis, column) in enumerate(zip(centres.axes, values, strict=True)):
        events[:, place] = axis.scale.apply(column)
        finite &= np.isfinite(column)
    nearest = np.full(len(events), -1, np.int32)
    if finite.any():
        usable = events if finite.all() else events[finite]
        nearest[finite] = nearest_centre(usable, positions_of(centres))
    return nearest


@Kernel
def _is_left_of(x: Any, y: Any, x0: float, y0: float, x1: float, y1: float) -> Any:
    """Whether a point, or each of many, is level with this rising edge and left of it."""
    return (y0 <= y) & (y < y1) & ((x1 - x0) * (y - y0) > (x - x0) * (y1 - y0))


@Kernel
def in_polygon(x: Float64, y: Float64, vertices: Float64) -> Mask:
    """The even-odd rule, an edge at a time over blocks, so that the inner loop has no branch."""
    mask = np.zeros(len(x), dtype=np.bool_)
    for start in range(0, len(x), 1024):
        block = slice(start, start + 1024)
        xs, ys, odd = x[block], y[block], mask[block]
        for edge in range(len(vertices)):
            (x0, y0), (x1, y1) = vertices[edge - 1], vertices[edge]
            if y1 < y0:
                x0, y0, x1, y1 = x1, y1, x0, y0
            for i in range(len(xs)):
                odd[i] ^= _is_left_of(xs[i], ys[i], x0, y0, x1, y1)
    return mask


@Kernel
def _in_ellipse(columns: tuple[Float64, ...], centre: Float64, precision: Float64) -> Mask:
    distance = np.zeros(len(columns[0]))
    for a in range(len(columns)):
        for b in range(len(columns)):
            first, second, weight = columns[a], columns[b], precision[a, b]
            first_centre, second_centre = centre[a], centre[b]
            for i in range(len(distance)):
                distance[i] += (first[i] - first_centre) * weight * (second[i] - second_centre)
    return distance <= 1
