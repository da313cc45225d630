"""Seeded k-means."""

from dataclasses import dataclass

import numpy as np

from cytarium.arrays import Array, Float32, Integers
from cytarium.progress import SILENT, Progress


@dataclass(frozen=True)
class KMeans:
    """`labels` index `centres`; `inertia` is the sum of squared distances to them."""

    centres: Float32
    labels: Integers
    inertia: float


def kmeans(
    points: Array,
    k: int,
    seed: int = 0,
    *,
    restarts: int = 1,
    iterations: int = 100,
    progress: Progress = SILENT,
) -> KMeans:
    """The best of `restarts` runs of Lloyd's algorithm from k-means++ starts."""
    from sklearn.cluster import KMeans as Peer

    fit = Peer(k, n_init=restarts, max_iter=iterations, random_state=seed).fit(points)
    progress(1.0)
    return KMeans(fit.cluster_centers_.astype(np.float32), fit.labels_, float(fit.inertia_))


def nearest_centre(points: Array, centres: Array, progress: Progress = SILENT) -> Integers:
    """The index of each point's nearest centre."""
    from sklearn.metrics import pairwise_distances_argmin

    progress(0.0)
    return np.asarray(pairwise_distances_argmin(points, centres), dtype=np.int32)
