"""The two-dimensional picture of clustered cells or events."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import Field

from cytarium.arrays import Array, Float32, Integers
from cytarium.cells.cell_fit import CellFit
from cytarium.cells.embedding import EmbeddingMethod, embed
from cytarium.parameters import Parameters, Seed
from cytarium.progress import SILENT, Progress

EMBEDDING_NAMES: dict[EmbeddingMethod, str] = {"umap": "UMAP", "tsne": "t-SNE"}


class EmbeddingParameters(Parameters):
    embedding_method: EmbeddingMethod = Field(
        "umap",
        title="Embedding",
        description="How the picture is laid out. It has no bearing on the clusters.",
    )
    seed: Seed = 0


@dataclass(frozen=True)
class CellMap:
    """The `positions` of the input cells at `rows`, and `traits` to colour them by."""

    method: EmbeddingMethod
    positions: Float32
    rows: Integers
    traits: pd.DataFrame

    def rows_inside(self, outline: Array) -> Integers:
        """The input cells within a closed outline of (x, y) corners, by the even-odd rule."""
        x, y = self.positions.T
        inside = np.zeros(len(x), bool)
        for (x0, y0), (x1, y1) in zip(outline, np.roll(outline, -1, axis=0), strict=True):
            if y0 != y1:
                inside ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0))
        return self.rows[inside]


def map_cells(
    fit: CellFit, parameters: EmbeddingParameters, progress: Progress = SILENT
) -> CellMap:
    method = parameters.embedding_method
    positions = embed(fit.clustering.points, method, parameters.seed, progress.without_partials())
    stages = pd.Categorical(fit.clustering.history.admission_stage)
    stages = stages.rename_categories(lambda stage: str(stage or "Never"))
    return CellMap(method, positions, fit.roster.rows, pd.DataFrame({"Admission stage": stages}))
