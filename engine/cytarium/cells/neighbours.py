"""Each point's nearest neighbours."""

import numpy as np

from cytarium.arrays import Array, Float32, Integers
from cytarium.progress import SILENT, Progress


def nearest_neighbours(
    points: Array, k: int, seed: int = 0, progress: Progress = SILENT
) -> tuple[Integers, Float32]:
    """Indices and Euclidean distances, n × min(k, n − 1), nearest first, never the point itself."""
    from sklearn.neighbors import NearestNeighbors

    distances, indices = NearestNeighbors().fit(points).kneighbors(None, min(k, len(points) - 1))
    progress(1.0)
    return indices.astype(np.int32), distances.astype(np.float32)
