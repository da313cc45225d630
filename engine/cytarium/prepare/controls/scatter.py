"""Where a control's events lie in forward and side scatter."""

import numpy as np

from cytarium.arrays import Array, Float64, Integers, Mask
from cytarium.prepare.gating.membership import in_polygon

Corners = tuple[tuple[float, float], ...]

DENSEST_SHARE = 0.6
_HEART = 0.7
_BINS, _SIDES = 64, 12
_MOST_MATCHED = 500

# Beads are made to one size. Even gated lymphocytes differ by twice this in forward scatter.
_SPREAD_OF_BEADS = 0.045


def main_cloud(scatter: Array) -> Corners:
    """A polygon around the densest events, which leaves out most debris, doublets and clumps."""
    low, high = np.quantile(scatter, [0.01, 0.99], axis=0)
    span = np.where(high > low, high - low, 1.0)
    points = (scatter - low) / span
    # Events piled up at a detector's limit, or beyond the bins, are no cloud.
    points = points[((points >= 0) & (points < 1)).all(axis=1) | (high == low).any()]
    core = points[_densest_first(points)[: round(DENSEST_SHARE * len(scatter))]]
    angles = np.arange(_SIDES) * 2 * np.pi / _SIDES
    normals = np.column_stack([np.cos(angles), np.sin(angles)])
    reach = np.quantile(core @ normals.T, 0.99, axis=0) + 0.002  # Corners add what this cuts off.
    sides = np.column_stack([np.arange(_SIDES), np.roll(np.arange(_SIDES), -1)])
    corners = np.linalg.solve(normals[sides], reach[sides][:, :, None])[:, :, 0]
    # Corners that all but meet could not be picked up with the mouse.
    steps = np.linalg.norm(
        (corners - np.roll(corners, 1, axis=0)) / np.ptp(corners, axis=0), axis=1
    )
    corners = corners[steps > 0.05] * span + low
    return tuple((float(f"{x:.6g}"), float(f"{y:.6g}")) for x, y in corners)


def heart_of(cloud: Array) -> Integers:
    """The rows of a gate's events without its thin rim, where autofluorescent debris lies."""
    low, high = np.quantile(cloud, [0.01, 0.99], axis=0)
    order = _densest_first((cloud - low) / np.where(high > low, high - low, 1.0))
    return np.sort(order[: round(_HEART * len(cloud))])


def _densest_first(points: Float64) -> Integers:
    """Of points between 0 and 1."""
    from scipy.ndimage import gaussian_filter

    bins = tuple(np.clip(points * _BINS, 0, _BINS - 1).astype(int).T)
    counts = np.zeros((_BINS, _BINS))
    np.add.at(counts, bins, 1)
    density = gaussian_filter(counts, max(2, 20 / np.sqrt(len(points))))[bins]
    return np.argsort(-density, kind="stable")


def inside(corners: Corners, scatter: Array) -> Mask:
    x, y = np.array(scatter.T, np.float64, order="C")
    return np.asarray(in_polygon(x, y, np.array(corners)))


def nearest(pool: Array, wanted: Array, count: int) -> tuple[Float64, Integers]:
    """For up to 500 of `wanted`, how far the `count` most like it in `pool` are, and which."""
    from scipy.spatial import KDTree

    unit = np.maximum(np.abs(np.median(wanted, axis=0)), 1e-9)
    wanted = wanted[:: len(wanted) // _MOST_MATCHED + 1]
    distances, rows = KDTree(pool / unit).query(wanted / unit, range(1, min(count, len(pool)) + 1))
    return distances, rows


def look_like_beads(scatter: Array) -> bool:
    low, middle, high = np.quantile(scatter[:, 0], [0.25, 0.5, 0.75])
    return bool(0 < (high - low) / 1.349 < _SPREAD_OF_BEADS * middle)
