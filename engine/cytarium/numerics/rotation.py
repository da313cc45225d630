"""One test for a shift in many coordinates at once, which small designs can bear.

It is the rotation test (Langsrud, 2005, Statistics and Computing 15, 53). Where a permutation
test shuffles the samples, it turns them, so four pairs have endless arrangements and not sixteen.
Its p is worked out exactly, and with one coordinate it is that of the t-test.
"""

import numpy as np

from cytarium.arrays import Array, Float64
from cytarium.numerics.linear_model import CONFIDENCE

MOST_AXES = 10

_STEP = 0.1


def rotation_p(effects: Float64, residuals: Float64, df: int) -> Float64:
    """`effects` is contrasts × coordinates, each over its unscaled error. `residuals` is × rows.

    The axes are those of effect and residuals together, which favour neither (Läuter, 1996). Each
    counts by its standard deviation, so that one on which donors differ does not drown the rest.
    """
    scatter = residuals @ residuals.T + effects[:, :, np.newaxis] * effects[:, np.newaxis]
    squares, axes = (each[..., ::-1][..., : min(df, MOST_AXES)] for each in np.linalg.eigh(scatter))
    sizes = np.sqrt(np.where(squares > 1e-14 * squares[:, :1], squares, 0))
    on_axes = np.einsum("ck,cka->ca", effects, axes)
    seen = np.sum(on_axes**2 / np.where(sizes > 0, sizes, np.inf), axis=1, keepdims=True)
    # The last weight is that of all directions beyond the axes.
    weights = np.pad(sizes, [(0, 0), (0, 1)]) - seen
    times = np.append(np.ones(sizes.shape[1]), df + 1 - sizes.shape[1])
    return np.where(sizes.any(axis=1), chance_above_zero(weights, times), np.nan)


def shift(effect: Float64, residuals: Float64, unscaled: float, df: int) -> tuple[float, ...]:
    """The length of `effect`, less what noise adds to any length, and an approximate interval."""
    from scipy.special import stdtrit

    length = float(np.linalg.norm(effect))
    if df < 1 or not length:
        return length, np.nan, np.nan
    added = unscaled * np.sum(residuals**2) / df
    error = np.sqrt(unscaled * np.sum((effect @ residuals) ** 2) / df) / length
    margin = error * stdtrit(df, (1 + CONFIDENCE) / 2)
    middle, low = np.sqrt(np.maximum(np.maximum([length, length - margin], 0) ** 2 - added, 0))
    return float(middle), float(low), float(middle + margin)


def chance_above_zero(weights: Float64, times: Float64) -> Float64:
    """That squared standard normals sum to over 0, under each row of `weights`, used `times` each.

    The moment generating function is inverted along the line through the saddle point, where the
    integrand hardly cancels, so that a small chance is as exact as a large one.
    """
    is_sure = weights.min(axis=1) >= -1e-14 * weights.max(axis=1)
    largest = np.maximum(weights.max(axis=1), 1e-14 * np.abs(weights).max(axis=1) + 1e-300)
    doubled = 2 * (weights / largest[:, np.newaxis])[:, np.newaxis]

    def log_integrand(s: Array) -> Array:
        # In real numbers, for which numpy has vector instructions.
        x, y = 1 - s.real[..., np.newaxis] * doubled, -s.imag[..., np.newaxis] * doubled
        logs = np.log(x**2 + y**2) @ times / 2 + 1j * (np.arctan2(y, x) @ times)
        return np.asarray(-logs / 2 - np.log(s))

    candidates = np.linspace(0.01, 0.49, 25)
    saddle = candidates[log_integrand(candidates).real.argmin(axis=1), np.newaxis]
    u = np.arange(_STEP / 2, 20, _STEP)
    width = np.minimum(saddle, 0.5 - saddle)
    values = np.exp(log_integrand(saddle + 1j * width * np.sinh(u))).real * width * np.cosh(u)
    return np.where(is_sure, 1, np.clip(values.sum(axis=1) * _STEP / np.pi, 0, 1))
