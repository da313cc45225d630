"""Types with little RNA, such as platelets, among the cells that look too small.

A poor cell is a thin copy of a sound one. A small type has genes that the sound cells lack.
"""

from typing import Any

import numpy as np

from cytarium.arrays import Float64, Integers, Mask
from cytarium.data.expression import Expression
from cytarium.prepare.expression.genes import as_counts

_MOST_SOUND_CELLS = 5000
_LEAST_ENRICHMENT = 10
_LEAST_CELLS, _LEAST_GENES = 5, 5
_LEAST_SHARE = 0.05  # of a cell's counts


def of_small_types(expression: Expression, small: Integers, sound: Integers) -> Mask:
    """Which of the `small` cells share genes that the `sound` ones hardly express."""
    if len(small) < _LEAST_CELLS or not len(sound):
        return np.zeros(len(small), bool)
    sound = sound[:: -(-len(sound) // _MOST_SOUND_CELLS)]
    counts, others = (
        as_counts(expression.values[rows], expression.kind) for rows in (small, sound)
    )
    enriched = _shares(counts) > _LEAST_ENRICHMENT * _shares(others)
    own = counts[:, np.flatnonzero(enriched & ((counts > 0).sum(axis=0) >= _LEAST_CELLS))]
    rich = own.sum(axis=1) >= _LEAST_SHARE * counts.sum(axis=1)
    return np.asarray(rich & ((own > 0).sum(axis=1) >= _LEAST_GENES))


def _shares(counts: Any) -> Float64:
    totals = counts.sum(axis=0)
    return np.asarray(totals / totals.sum())
