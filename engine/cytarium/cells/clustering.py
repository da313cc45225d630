"""From an expression matrix to cluster labels, by any method."""

from dataclasses import dataclass

import numpy as np

from cytarium.arrays import Array, Float32, Integers
from cytarium.cells.cluster_parameters import METHOD_NAMES, ClusterParameters
from cytarium.cells.nmf import Factorisation, starting_loadings
from cytarium.cells.pacing import PacingHistory, fit_paced, schedule
from cytarium.cells.sparse_rows import SparseRows
from cytarium.io.expression import Expression
from cytarium.prepare.genes import log_normalised, variable_genes
from cytarium.prepare.kmeans import kmeans
from cytarium.progress import SILENT, Progress

__all__ = [
    "METHOD_NAMES",
    "ClusterParameters",
    "Clustering",
    "PacingHistory",
    "cut",
    "fit_clusters",
]


@dataclass(frozen=True)
class Clustering:
    method: str
    genes: Array
    factors: Float32
    loadings: Float32
    history: PacingHistory
    chosen_k: int
    max_k: int
    notes: tuple[str, ...] = ()

    @property
    def points(self) -> Float32:
        return self.factors / np.maximum(np.linalg.norm(self.factors, axis=1, keepdims=True), 1e-9)


def fit_clusters(
    expression: Expression, parameters: ClusterParameters, progress: Progress = SILENT
) -> Clustering:
    values = log_normalised(expression)
    genes = variable_genes(values, parameters.gene_count or 1000)
    rows = SparseRows(values[:, genes])
    k = parameters.k or 8
    fit = Factorisation(rows, starting_loadings(rows, max(k, 2), parameters.seed))
    shares = schedule(parameters.first_share, parameters.share_step)
    history = fit_paced(fit, shares, parameters.weighting, progress=progress)
    names = np.asarray(expression.genes, str)[genes]
    factors, loadings = fit.factors.copy(), fit.loadings.copy()
    return Clustering(
        parameters.method, names, factors, loadings, history, k, min(50, len(factors))
    )


def cut(clustering: Clustering, k: int | None = None) -> tuple[Integers, Float32]:
    fit = kmeans(clustering.points, k or clustering.chosen_k, restarts=5)
    rank = np.argsort(np.argsort(-np.bincount(fit.labels), kind="stable"))
    distances = np.linalg.norm(clustering.points - fit.centres[fit.labels], axis=1)
    return (rank[fit.labels] + 1).astype(np.int32), (1 - distances / 2).astype(np.float32)
