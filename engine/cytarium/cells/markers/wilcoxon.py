"""Marker genes: each cluster against all other cells, by the Wilcoxon rank-sum test.

The statistics are those of scanpy's `rank_genes_groups(method="wilcoxon")` at its defaults.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from cytarium.arrays import Array, Float32, Float64, Integers, Mask
from cytarium.cells.clusters import Clusters
from cytarium.cells.markers.gene_levels import BLOCK_GENES, GeneLevels
from cytarium.errors import CytariumError
from cytarium.names import symbol_of
from cytarium.numerics.kernel import Kernel
from cytarium.parallel import map_on_cores
from cytarium.parameters import InFormat1, Parameters
from cytarium.prepare.expression.quality import MITOCHONDRIAL_PREFIXES
from cytarium.progress import SILENT, Progress

# RPL13A and RPS4Y1, but not the kinase RPS6KA1.
_RIBOSOMAL = re.compile(r"rp[ls]\d+([axyl]\d?|al)?|rplp\d|rpsa|fau|uba52")


class MarkerParameters(Parameters):
    ribosomal_last: Annotated[bool, InFormat1(False)] = Field(
        True,
        title="Ribosomal genes last",
        description="List ribosomal and mitochondrial genes after all others. They follow a cell's "
        "size and health more than its type.",
    )


@dataclass(frozen=True)
class MarkerGenes:
    """Clusters × genes: the z `scores`, the mean log level, and the share of cells `expressing`."""

    clusters: tuple[str, ...]
    sizes: Integers
    genes: Array
    scores: Float32
    means: Float32
    expressing: Float32
    ribosomal_last: bool = False

    def ranked(self, place: int, count: int) -> Integers:
        """The `count` best markers of the cluster at `place`, as indices of `genes`."""
        if len(self.clusters) < 2:
            raise CytariumError(
                "Marker genes tell one cluster from the others, and there is only one.",
                "Raise the number of clusters.",
            )
        return np.lexsort((-self.scores[place], self._last))[:count]

    @cached_property
    def _last(self) -> Mask:
        names = (symbol_of(gene).lower() for gene in self.genes.tolist())
        found = [
            n.startswith(MITOCHONDRIAL_PREFIXES) or bool(_RIBOSOMAL.fullmatch(n)) for n in names
        ]
        return np.array(found if self.ribosomal_last else [False] * len(found), bool)

    def table(self, count: int = 25) -> pd.DataFrame:
        """The `count` best markers of every cluster, with their statistics."""
        tables = [self._table_of(place, count) for place in range(len(self.clusters))]
        return pd.concat(tables, ignore_index=True)

    def _table_of(self, place: int, count: int) -> pd.DataFrame:
        from scipy.special import ndtr
        from scipy.stats import false_discovery_control

        best = self.ranked(place, count)
        others = np.where(np.arange(len(self.sizes)) == place, 0, self.sizes)
        others = others / others.sum()
        inside = np.expm1(self.means[place, best].astype(np.float64))
        outside = np.expm1(others @ self.means[:, best])
        p_values = 2 * ndtr(-np.abs(self.scores[place].astype(np.float64)))
        return pd.DataFrame(
            {
                "cluster": self.clusters[place],
                "rank": np.arange(1, len(best) + 1),
                "gene": self.genes[best],
                "score": self.scores[place, best],
                "log2_fold_change": np.log2((inside + 1e-9) / (outside + 1e-9)),
                "share_in_cluster": self.expressing[place, best],
                "share_in_others": others @ self.expressing[:, best],
                "p_value": p_values[best],
                "adjusted_p_value": false_discovery_control(p_values)[best],
            }
        )


def marker_genes(
    levels: GeneLevels,
    clusters: Clusters,
    parameters: MarkerParameters | None = None,
    progress: Progress = SILENT,
) -> MarkerGenes:
    last = (parameters or MarkerParameters()).ribosomal_last
    return rank_genes(levels, clusters.codes, clusters.names, last, progress)


def rank_genes(
    levels: GeneLevels,
    codes: Integers,
    names: tuple[str, ...],
    ribosomal_last: bool,
    progress: Progress = SILENT,
) -> MarkerGenes:
    """`codes` has each input cell's place in `names`, or -1."""
    sizes = np.bincount(codes[codes >= 0], minlength=len(names))
    total = int(sizes.sum())
    sums = np.zeros((len(levels.genes), len(sizes), 3))

    def add_block(first: int) -> None:
        starts = levels.starts[first : first + BLOCK_GENES + 1]
        block = sums[first : first + BLOCK_GENES]
        _add_ranks(starts, levels.cells, levels.values, codes, block)

    map_on_cores(add_block, range(0, len(sums), BLOCK_GENES), progress, "Ranking genes")
    expressing, level_sums, rank_sums = sums.T
    inside = sizes[:, None].astype(np.float64)
    zeros = total - expressing.sum(axis=0)
    rank_sums = rank_sums + expressing * zeros + (inside - expressing) * (zeros + 1) / 2
    spread = np.sqrt(inside * np.maximum(total - inside, 1) * (total + 1) / 12)
    scores = (rank_sums - inside * (total + 1) / 2) / spread
    return MarkerGenes(
        clusters=names,
        sizes=sizes,
        genes=levels.genes,
        scores=np.ascontiguousarray(scores, np.float32),
        means=np.ascontiguousarray(level_sums / inside, np.float32),
        expressing=np.ascontiguousarray(expressing / inside, np.float32),
        ribosomal_last=ribosomal_last,
    )


@Kernel
def _add_ranks(
    starts: Integers, cells: Integers, values: Float32, codes: Integers, sums: Float64
) -> None:
    """Per gene and cluster, sum the expressing cells, their levels and their ranks among them."""
    for gene in range(len(starts) - 1):
        first, end, below = starts[gene], starts[gene + 1], 0
        while first < end:
            last, tied = first, 0
            while last < end and (last == first or values[last] == values[first]):
                tied += codes[cells[last]] >= 0
                last += 1
            for entry in range(first, last):
                code = codes[cells[entry]]
                if code >= 0:
                    sums[gene, code, 0] += 1
                    sums[gene, code, 1] += values[entry]
                    sums[gene, code, 2] += below + (tied + 1) / 2
            first, below = last, below + tied
