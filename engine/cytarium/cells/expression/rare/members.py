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
    is_rare = np.bincount(labels) <= RARE_SHARE * len(labels)
    sums = (membership(leaves[core]).T @ counts).toarray() + 0.5
    rates = sums / sums.sum(axis=1, keepdims=True)
    free = ~is_rare[labels]
    free[np.unique(leaves, return_index=True)[1]] = False  # so that no leaf is emptied
    for done, cluster in enumerate(np.flatnonzero(is_rare)):
        progress(done / is_rare.sum())
        members = np.flatnonzero(labels[core] == cluster)
        closeness = np.where(free, points @ points[core[members]].mean(axis=0), -np.inf)
        near = np.argpartition(closeness, -min(_CANDIDATES, len(labels)))[-_CANDIDATES:]
        near = near[free[near]]
        theirs = as_counts(expression.values[near], expression.kind)[:, genes].tocoo()
        own = counts[members].sum(axis=0)
        ratios = own[theirs.col] / own.sum() / rates[leaves[near][theirs.row], theirs.col]
        ratios = (len(members) * ratios + _PRIOR_CELLS) / (len(members) + _PRIOR_CELLS)
        joining = near[
            np.bincount(theirs.row, theirs.data * np.log(ratios), len(near)) > _LEAST_LOG_ODDS
        ]
        leaves[joining] = np.bincount(leaves[core[members]]).argmax()
        free[joining] = False
    return replace(hierarchy, leaves=leaves)
