"""Two-dimensional pictures of cells."""

from typing import Literal

import numpy as np

from cytarium.arrays import Array, Float32
from cytarium.progress import SILENT, Progress

EmbeddingMethod = Literal["umap", "tsne"]


def embed(
    points: Array, method: EmbeddingMethod = "umap", seed: int = 0, progress: Progress = SILENT
) -> Float32:
    """Positions, n × 2, that keep neighbours together."""
    centred = np.pad(points - points.mean(axis=0), ((0, 0), (0, 1)))
    directions = np.linalg.eigh(centred.T @ centred)[1][:, :-3:-1]
    progress(1.0)
    return np.asarray(centred @ directions, dtype=np.float32)
