"""Events counted into the bins of a plot. Those beyond an axis pile up at its end."""

from collections.abc import Sequence

import numpy as np

from cytarium.arrays import Array, Float64

Limits = tuple[float, float]


def binned(positions: Sequence[Array], limits: Sequence[Limits], bins: int) -> Array:
    """Counts with `bins` per axis; for two axes, as [up, across]. Missing values are left out."""
    known = np.logical_and.reduce([~np.isnan(column) for column in positions])
    cells = np.zeros(np.count_nonzero(known), np.intp)
    for axis, (column, (low, high)) in enumerate(zip(positions, limits, strict=False)):
        places = (np.clip(column[known], low, high) - low) * (bins / (high - low))
        cells += np.minimum(places.astype(np.intp), bins - 1) * bins**axis
    return np.bincount(cells, minlength=bins ** len(positions)).reshape([bins] * len(positions))


def density(positions: Sequence[Array], limits: Sequence[Limits], most_bins: int = 256) -> Float64:
    """log₁₀ of the events per bin, NaN where there are none. Fewer events get larger bins."""
    bins = int(np.clip(np.sqrt(len(positions[0])), min(96, most_bins), most_bins))
    counts = binned(positions, limits, bins)
    return np.asarray(np.log10(counts, where=counts > 0, out=np.full(counts.shape, np.nan)))


def histogram(positions: Array, limits: Limits, bins: int = 160) -> tuple[Float64, Float64]:
    """Bin centres, and lightly smoothed heights as a percentage of the tallest."""
    edges = np.linspace(*limits, bins + 1)
    heights = np.convolve(binned([positions], [limits], bins), [1, 4, 6, 4, 1], mode="same")
    return (edges[1:] + edges[:-1]) / 2, 100 * heights / max(heights.max(), 1)
