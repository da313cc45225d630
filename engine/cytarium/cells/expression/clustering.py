"""From an expression matrix to cluster labels, by any method."""

import numpy as np

from cytarium.arrays import Float32, Integers, Mask
from cytarium.cells.expression.default_method import fit_default
from cytarium.cells.expression.pacing import PacingHistory
from cytarium.cells.expression.parameters import METHOD_NAMES, ClusterParameters
from cytarium.cells.expression.published_methods import fit_published, kmeans_labels
from cytarium.cells.expression.result import Clustering
from cytarium.data.expression import Expression
from cytarium.errors import CytariumError, ParameterError
from cytarium.parallel import single_threaded_blas
from cytarium.progress import SILENT, Progress

__all__ = [
    "METHOD_NAMES",
    "ClusterParameters",
    "Clustering",
    "PacingHistory",
    "cut",
    "fit_clusters",
]

LEAST_CELLS = 10


def fit_clusters(
    expression: Expression,
    parameters: ClusterParameters,
    progress: Progress = SILENT,
    *,
    batches: Integers | None = None,
    suspect: Mask | None = None,
) -> Clustering:
    """Everything that `cut` needs. The default method's fit does not depend on `parameters.k`.

    Only that method integrates `batches`, as in `Batches.levels`, and holds `suspect` cells back.
    """
    _check(expression)
    _check_k(parameters.k or 1, expression.values.shape[0])
    with single_threaded_blas:
        if parameters.method == "default":
            return fit_default(expression, batches, suspect, parameters, progress)
        return fit_published(expression, parameters, progress)


def cut(clustering: Clustering, k: int | None = None) -> tuple[Integers, Float32]:
    """Labels from 1, largest cluster first, and each cell's confidence.

    Confidence is the share of a cell's nearest neighbours that are in its cluster.
    """
    k = clustering.chosen_k if k is None else k
    hierarchy = clustering.hierarchy
    _check_k(k, len(hierarchy.leaves))
    if clustering.method in ("default", "leiden") or k == hierarchy.leaf_count:
        labels = hierarchy.labels(k, clustering.points)
    else:
        labels = kmeans_labels(clustering.points, k)
    _, firsts, labels, sizes = np.unique(
        labels, return_index=True, return_inverse=True, return_counts=True
    )
    if len(sizes) < k:
        raise ParameterError(
            "k",
            f"Too many of these cells are identical to make {k:,} clusters.",
            f"Ask for {len(sizes):,} or fewer.",
        )
    labels = (np.argsort(np.lexsort((firsts, -sizes))) + 1).astype(np.int32)[labels]
    return labels, (labels[hierarchy.neighbours] == labels[:, None]).mean(axis=1, dtype=np.float32)


def _check_k(k: int, cells: int) -> None:
    if not 1 <= k <= cells:
        raise ParameterError(
            "k",
            f"{cells:,} cells cannot be put into {k:,} clusters.",
            f"Ask for between 1 and {cells:,} clusters.",
        )


def _check(expression: Expression) -> None:
    values = expression.values
    cells, genes = values.shape
    if genes < 2:
        raise CytariumError(
            "Clustering needs at least two genes, and this matrix has "
            + ("only one gene." if genes else "none."),
            "Give the whole matrix, with a row per cell and a column per gene.",
        )
    if cells < LEAST_CELLS:
        raise CytariumError(
            f"Clustering needs at least {LEAST_CELLS} cells, and there are {cells}.",
            "Include more cells, or loosen the quality limits.",
        )
    if not np.isfinite(values.data.max(initial=0)):
        raise CytariumError(
            "The matrix holds missing (NaN) or infinite values.", "Remove or replace them first."
        )
    if empty := int(np.sum(np.diff(values.indptr) == 0)):
        raise CytariumError(
            f"{empty:,} of the {cells:,} cells express no gene at all.",
            "Remove the empty cells first.",
        )
