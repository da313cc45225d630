"""The rest of a rare cluster's cells in a large set.

Factors are fitted to the many, and leave a rare type's fainter cells among its common kin. Their
counts still tell them apart.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from cytarium.arrays import Float32, Integers
from cytarium.cells.expression.gene_evidence import RARE_SHARE
from cytarium.cells.expression.merge_tree import Hierarchy
from cytarium.data.expression import Expression
from cytarium.numerics.graph import membership
from cytarium.numerics.kernel import Kernel
from cytarium.numerics.sparse_blocks import sorted_columns
from cytarium.parallel import map_on_cores
from cytarium.prepare.expression.genes import as_counts
from cytarium.progress import Progress

_CANDIDATES = 1000
_PRIOR_CELLS = 5  # like a candidate's own group, added to the rare cluster's few
_LEAST_LOG_ODDS = 5.0


def with_rare_members(
    hierarchy: Hierarchy,
    k: int,
    points: Float32,
    expression: Expression,
    genes: Integers,
    core: Integers,
    counts: Any,
    progress: Progress,
) -> Hierarchy:
    """Nearby cells join a rare one of the `k` clusters if it explains their `genes` much better.

    That is by multinomial likelihood, against their own leaf. `counts` are those of the `core`.
    """
    leaves, labels = hierarchy.leaves.copy(), hierarchy.labels(k, points)
    core_labels = labels[core]
    is_rare = np.bincount(labels) <= RARE_SHARE * len(labels)
    sums = (membership(leaves[core]).T @ counts).toarray() + 0.5
    rates = sums / sums.sum(axis=1, keepdims=True)
    free = ~is_rare[labels]
    free[np.unique(leaves, return_index=True)[1]] = False  # so that no leaf is emptied
    barred = np.where(free, 0, -np.inf).astype(np.float32)

    def claimed(cluster: int) -> tuple[Integers, int]:
        """The cells that would join it, and its largest leaf."""
        members = np.flatnonzero(core_labels == cluster)
        closeness = points @ points[core[members]].mean(axis=0) + barred
        near = np.argpartition(closeness, -min(_CANDIDATES, len(labels)))[-_CANDIDATES:]
        near = near[free[near]]
        theirs = as_counts(expression.values[near], expression.kind)
        theirs = sorted_columns(theirs, slice(0, len(near)), genes)
        own = counts[members].sum(axis=0)
        homes, home_of = np.unique(leaves[near], return_inverse=True)
        ratios = (own / max(own.sum(), 1) / rates[homes]).astype(np.float32)
        logs = np.log((len(members) * ratios + _PRIOR_CELLS) / (len(members) + _PRIOR_CELLS))
        odds = _row_products(theirs.indptr, theirs.indices, theirs.data, logs, home_of)
        return near[odds > _LEAST_LOG_ODDS], int(np.bincount(leaves[core[members]]).argmax())

    # Where two clusters claim a cell, the first has it.
    for joining, leaf in reversed(
        map_on_cores(claimed, np.flatnonzero(is_rare).tolist(), progress)
    ):
        leaves[joining] = leaf
    return replace(hierarchy, leaves=leaves)


@Kernel
def _row_products(
    starts: Integers, genes: Integers, counts: Float32, table: Float32, rows: Integers
) -> Float32:
    """Each cell's counts times its own row of the `table`."""
    products = np.zeros(len(rows), np.float32)
    for cell, row in enumerate(rows):
        for entry in range(starts[cell], starts[cell + 1]):
            products[cell] += counts[entry] * table[row, genes[entry]]
    return products
