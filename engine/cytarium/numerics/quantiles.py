"""Quantiles by sorting, which vector instructions do several times faster than numpy selects."""

import numpy as np
from numpy.typing import ArrayLike

from cytarium.arrays import Array, Float64


def quantiles(values: Array, shares: ArrayLike) -> Float64:
    """As `np.quantile(values, shares, axis=0)`, for finite values."""
    places = np.multiply(shares, len(values) - 1)
    ordered = np.array(values.T, order="C")
    ordered.sort()
    ends = np.floor(places).astype(np.intp), np.ceil(places).astype(np.intp)
    below, above = (ordered[..., end].astype(np.float64) for end in ends)
    found: Float64 = np.transpose(below + (above - below) * (places % 1))
    return found
