"""What the counts themselves say of two groups of cells."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cytarium.arrays import Array, Float64, Integers
from cytarium.numerics.kernel import Kernel

RARE_SHARE = 0.01

_FALSE_SPLITS = 1e-3
# A group's own gene is this many times as high as in the other,
_OWN_RATIO = 8
# and is detected in a share of its cells that is larger by this much.
_OWN_DETECTION = 0.4
_LEAST_OWN_GENES, _LEAST_OWN_SHARE = 4, 0.01  # of its counts


@dataclass(frozen=True)
class GeneTotals:
    """Groups × genes: `sums` of counts, `squares` of count² / depth, and cells with any count."""

    sums: Float64
    squares: Float64
    detected: Float64
    sizes: Float64

    @classmethod
    def of(cls, counts: Any, groups: Integers) -> Self:
        sizes = np.bincount(groups).astype(float)
        tables = np.zeros((3, len(sizes), counts.shape[1]))
        data = counts.data.astype(np.float32, copy=False)
        _add_up(counts.indptr, counts.indices, data, groups.astype(np.int32), tables)
        return cls(tables[0], tables[1], tables[2], sizes)

    def join(self, kept: int, gone: int) -> None:
        for table in (self.sums, self.squares, self.detected, self.sizes):
            table[kept] += table[gone]

    def has_own_genes(self, group: int, other: int) -> bool:
        """Whether a part of the counts of `group` is in several genes that the `other` lacks."""
        rows = [group, other]
        shares = self.sums[rows] / np.maximum(self.sums[rows].sum(axis=1, keepdims=True), 1)
        detected = self.detected[rows] / self.sizes[rows, None]
        own = (shares[0] > _OWN_RATIO * shares[1]) & (detected[0] - detected[1] > _OWN_DETECTION)
        return bool(own.sum() >= _LEAST_OWN_GENES and shares[0, own].sum() >= _LEAST_OWN_SHARE)

    def evidence(self, first: int, second: int) -> float:
        """Above 1 if two groups differ more than any split of one population into these sizes.

        The difference is the quasi-Poisson deviance over all genes. Clustering picked the split, so
        its p-value is multiplied by the number of such splits.
        """
        from scipy.special import gammaln, xlogy

        rows = [first, second]
        seen, sizes = self.sums[rows].any(axis=0), self.sizes[rows]
        sums, squares = self.sums[rows][:, seen], self.squares[rows].sum(axis=0)[seen]
        totals, depths = sums.sum(axis=0), sums.sum(axis=1, keepdims=True)
        rates, cells = totals / depths.sum(), sizes.sum()
        dispersions = np.maximum((squares / rates - totals) / (cells - 1), 1)
        deviance = 2 * np.sum(xlogy(sums, sums / np.maximum(depths * rates, 1e-12)) / dispersions)
        surprise = gammaln(cells + 1) - gammaln(sizes + 1).sum() - np.log(_FALSE_SPLITS)
        # The tail of chi-squared, by the bound of Laurent and Massart (2000)
        return float(deviance / (len(rates) + 2 * np.sqrt(len(rates) * surprise) + 2 * surprise))


@Kernel
def _add_up(starts: Array, genes: Array, counts: Array, groups: Array, tables: Float64) -> None:
    for cell, group in enumerate(groups):
        depth = counts[starts[cell] : starts[cell + 1]].sum() + 1e-9
        for entry in range(starts[cell], starts[cell + 1]):
            count, gene = np.float64(counts[entry]), genes[entry]
            tables[0, group, gene] += count
            tables[1, group, gene] += count * count / depth
            tables[2, group, gene] += count > 0
