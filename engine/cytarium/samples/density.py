"""The k-nearest-neighbour density of one sample on a grid."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from cytarium.arrays import Float64
from cytarium.progress import SILENT, Progress


def knn_density(
    cells: ArrayLike,
    axes: Sequence[ArrayLike],
    k: int,
    *,
    guard_ties: bool = False,
    progress: Progress = SILENT,
) -> Float64:
    """P ∝ r^-d at each grid point, r being the distance to its k-th nearest cell. Sums to 1."""
    from scipy.spatial import cKDTree

    grid = [np.asarray(axis, dtype=np.float64) for axis in axes]
    d = len(grid)
    points = np.stack(np.meshgrid(*grid, indexing="ij"), axis=-1).reshape(-1, d)
    tree = cKDTree(np.asarray(cells, dtype=np.float64).reshape(-1, d))
    radius = tree.query(points, [k])[0][:, 0]
    count = np.full(len(points), float(k))
    if guard_ties or not radius.all():
        volume = math.prod(np.ptp(axis) / max(len(axis) - 1, 1) or 1.0 for axis in grid)
        least = (volume * math.gamma(d / 2 + 1) / math.pi ** (d / 2)) ** (1 / d)
        crowded = radius < least
        count[crowded] = tree.query_ball_point(points[crowded], least, return_length=True)
        radius[crowded] = least
    progress(1.0)
    density: Float64 = count * (radius.min() / radius) ** d
    return (density / density.sum()).reshape([len(axis) for axis in grid])
