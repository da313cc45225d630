"""What the counts themselves say of two groups of cells."""

from dataclasses import dataclass
from math import lgamma, log, sqrt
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
        a, b = self.sizes[first], self.sizes[second]
        surprise = lgamma(a + b + 1) - lgamma(a + 1) - lgamma(b + 1) - log(_FALSE_SPLITS)
        return _evidence(self.sums, self.squares, first, second, a + b, surprise)


@Kernel
def _evidence(
    sums: Float64, squares: Float64, first: int, second: int, cells: float, surprise: float
) -> float:
    """No gene lowers the deviance, so counting stops above 1. Most pairs get there soon."""
    seen, depths = 0, (sums[first].sum(), sums[second].sum())
    for gene in range(sums.shape[1]):
        seen += sums[first, gene] + sums[second, gene] > 0
    # The tail of chi-squared, by the bound of Laurent and Massart (2000)
    bound, deviance = seen + 2 * sqrt(seen * surprise) + 2 * surprise, 0.0
    for gene in range(sums.shape[1]):
        counts = sums[first, gene], sums[second, gene]
        total = counts[0] + counts[1]
        if total == 0:
            continue
        rate = total / (depths[0] + depths[1])
        spread = (squares[first, gene] + squares[second, gene]) / rate - total
        dispersion = max(spread / (cells - 1), 1.0)
        for side in range(2):
            if counts[side] > 0:
                ratio = counts[side] / max(depths[side] * rate, 1e-12)
                deviance += 2 * counts[side] * log(ratio) / dispersion
        if deviance > bound:
            break
    return deviance / bound


@Kernel
def _add_up(starts: Array, genes: Array, counts: Array, groups: Array, tables: Float64) -> None:
    for cell, group in enumerate(groups):
        depth = counts[starts[cell] : starts[cell + 1]].sum() + 1e-9
        for entry in range(starts[cell], starts[cell + 1]):
            count, gene = np.float64(counts[entry]), genes[entry]
            tables[0, group, gene] += count
            tables[1, group, gene] += count * count / depth
            tables[2, group, gene] += count > 0
