"""Cells among the empty droplets of an unfiltered matrix.

A barcode is a cell if it has a tenth of the counts of the largest cells (Zheng et al., 2017), or if
the RNA that floats free could not have given its profile (EmptyDrops; Lun et al., 2019).
"""

from typing import Any

import numpy as np
import pandas as pd

from cytarium.arrays import Array, Float64, Integers, Mask
from cytarium.progress import SILENT, Progress

SURELY_EMPTY = 100  # counts

_LEAST_BARCODES = 500
_LEAST_CONTRAST = 50  # of the largest cells over the median barcode
_MOST_AMBIENT_BARCODES = 50_000
_SIMULATIONS = 200
_LEAST_Z = 4  # passed by three empty droplets in 100,000


def empty_droplets(values: Any, rows: Integers, totals: Array, progress: Progress = SILENT) -> Mask:
    """Which of one sample's `rows` hold no cell. None, unless most barcodes are nearly empty."""
    usual = np.median(totals)
    if len(rows) < _LEAST_BARCODES or usual > SURELY_EMPTY:
        return np.zeros(len(rows), bool)
    largest = _largest_cells(totals)
    if largest < max(_LEAST_CONTRAST * usual, 10 * SURELY_EMPTY):
        return np.zeros(len(rows), bool)
    empty = totals < largest / 10
    doubtful = empty & (totals > SURELY_EMPTY)
    ambient = np.flatnonzero((totals > 0) & (totals <= SURELY_EMPTY))
    if doubtful.any() and len(ambient):
        fullest = np.sort(ambient[np.argsort(totals[ambient])[-_MOST_AMBIENT_BARCODES:]])
        empty[doubtful] = (
            _surprise(values[rows[doubtful]], values[rows[fullest]], progress) < _LEAST_Z
        )
    return np.asarray(empty)


def _largest_cells(totals: Array) -> float:
    """The 99th percentile of the barcodes that have at least a tenth of it."""
    ranked, place = np.sort(totals)[::-1], 4
    while (next_place := int(np.sum(ranked >= ranked[place] / 10)) // 100) > place:
        place = next_place
    return float(ranked[place])


def _surprise(doubtful: Any, ambient: Any, progress: Progress) -> Float64:
    """How many standard deviations less likely each row is than ambient RNA of its total."""
    from scipy.optimize import minimize_scalar

    profile = ambient.sum(axis=0, dtype=np.float64) + 0.5 * (doubtful.sum(axis=0) > 0) + 1e-9
    profile /= profile.sum()
    some = ambient[:: 1 + ambient.shape[0] // 5000]
    best = minimize_scalar(
        lambda log_size: -_log_likelihoods(some, np.exp(log_size) * profile).sum(),
        bounds=(np.log(100), np.log(1e6)),
        options={"xatol": 0.05},
    )
    progress(0.5, "Calling cells")
    weights, totals = np.exp(best.x) * profile, np.rint(doubtful.sum(axis=1)).astype(np.intp)
    simulated = _simulated(weights, int(totals.max()))
    expected, spread = simulated.mean(axis=0)[totals - 1], simulated.std(axis=0)[totals - 1]
    return np.asarray((expected - _log_likelihoods(doubtful, weights)) / np.maximum(spread, 1e-6))


def _log_likelihoods(counts: Any, weights: Float64) -> Float64:
    """Of each row under the Dirichlet-multinomial distribution."""
    from scipy.special import gammaln

    totals, size = counts.sum(axis=1, dtype=np.float64), weights.sum()
    terms, own = counts.astype(np.float64), weights[counts.indices]
    terms.data = gammaln(terms.data + own) - gammaln(own) - gammaln(terms.data + 1)
    return np.asarray(
        gammaln(totals + 1) + gammaln(size) - gammaln(totals + size) + terms.sum(axis=1)
    )


def _simulated(weights: Float64, most: int) -> Float64:
    """Log-likelihoods of empty droplets, filled one count at a time up to `most`."""
    random, totals = np.random.default_rng(0), np.arange(1, most + 1)
    steps = np.tile(np.log(totals / (weights.sum() + totals - 1)), (_SIMULATIONS, 1))
    for row in steps:
        genes = random.choice(len(weights), most, p=random.dirichlet(weights))
        before = pd.Series(genes).groupby(genes).cumcount().to_numpy()
        row += np.log((weights[genes] + before) / (before + 1))
    return steps.cumsum(axis=1)
