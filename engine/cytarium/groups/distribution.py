"""Did a population's whole distribution change? This is DEEF within the population."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cytarium.arrays import Array, Float32, Float64, Integers
from cytarium.data.sheet.contrasts import Design, Model
from cytarium.groups.testing import fitted, in_each_model, where_replicated
from cytarium.numerics.linear_model import Estimates
from cytarium.numerics.rotation import rotation_p, shift
from cytarium.samples.decomposition import coordinates, inner_products_of, log_powered
from cytarium.samples.distributions.landmarks import fit_landmarks

LEAST_EVENTS = 20
LANDMARKS = 64
POOL_EVENTS = 4000
POWER = 0.5
MOST_COORDINATES = 30
MOST_ROUNDS = 8
EVENTS_IN_ROUNDS = 24_000  # Of all samples together. With more, one round leaves little to chance.
# With one degree of freedom there is one residual, and p only tells which way it happens to point.
LEAST_DF = 2
TOO_SMALL = "Distributions get no p-values: that takes more replication, such as three pairs."


@dataclass(frozen=True, eq=False)
class Shapes:
    """One population, with a column per sample that is NaN where it has too few events.

    `moments` say in what a distribution differs: each marker's mean, then its standard deviation,
    then the correlation of each pair. `events` is how many each sample gives to one round.
    """

    theta: Float32
    moments: Float32
    events: int


@dataclass(frozen=True, eq=False)
class Distribution:
    """`tests` has one row, whose effect is a distance in θ. `leading` has a moment per contrast."""

    tests: Estimates
    leading: Integers


def shapes_of(events: Sequence[Float32], seed: int) -> Shapes:
    """`events` has each sample's, in random order.

    All samples give the same number. A distribution estimated from few events is rougher, and DEEF
    would tell a population that merely grew from one that did not. Samples with far fewer than
    most are left out, so that they do not set that number.

    Which events are taken and where the landmarks fall is chance, so the inner products are
    averaged over rounds, each with the next events and its own landmarks. A sample gives two
    lots at most: with more, a small group of small samples would scatter more than the rest.
    """
    sizes, markers = np.array([len(each) for each in events]), events[0].shape[1]
    moments = np.full((markers * (markers + 3) // 2, len(events)), np.nan, np.float32)
    enough = sizes >= LEAST_EVENTS
    if enough.sum() < 2 or not markers:
        return Shapes(moments[:0], moments, 0)
    enough &= sizes >= np.quantile(sizes[enough], 0.25) / 4
    count = int(sizes[enough].min())
    kept = [events[sample] for sample in np.flatnonzero(enough).tolist()]
    rounds = int(np.clip(EVENTS_IN_ROUNDS // (count * len(kept)), 1, MOST_ROUNDS))
    logs = []
    for turn, rows in enumerate(np.arange(rounds * count).reshape(rounds, count)):
        taken = [each[: 2 * count].take(rows, axis=0, mode="wrap") for each in kept]
        logs.append(np.log(_inner_products(taken, seed * MOST_ROUNDS + turn)))
    eigenvalues, found = coordinates(np.exp(np.mean(logs, axis=0)))
    found = found[:, eigenvalues > 1e-9][:, :MOST_COORDINATES]
    theta = np.full((found.shape[1], len(events)), np.nan, np.float32)
    theta[:, enough] = found.T
    moments[:, enough] = np.transpose([_moments(each[: MOST_ROUNDS * count]) for each in kept])
    return Shapes(theta, moments, count)


def markers_of(moment: int, markers: int) -> tuple[str, tuple[int, ...]]:
    """What a row of `moments` is, and of which markers."""
    if moment < 2 * markers:
        return ("mean", "spread")[moment // markers], (moment % markers,)
    pair = (int(each[moment - 2 * markers]) for each in np.triu_indices(markers, 1))
    return "correlation", tuple(pair)


def by_pool(design: Design, by_sample: Array) -> Float64:
    """The mean over those of a pool's samples that have a value."""
    with np.errstate(invalid="ignore"):
        counted = np.isfinite(by_sample) @ design.pooling
        return np.asarray(np.nan_to_num(by_sample) @ design.pooling / counted)


def reasons_withheld(design: Design) -> list[str]:
    """By contrast, why the design allows it no p-value for any distribution, if so."""
    small = [
        contrast
        for model in design.models
        if fitted(model, np.zeros((1, len(model.x)))).df[0] < LEAST_DF
        for contrast in model.contrasts
    ]
    return [each.withheld or TOO_SMALL * (each in small) for each in design.contrasts]


def compare_shapes(design: Design, shapes: Shapes, markers: int) -> Distribution:
    theta = _without_strays(by_pool(design, shapes.theta))
    described = np.isfinite(shapes.moments[:1]).any(axis=0)
    pooling = by_pool(design, np.where(described, np.eye(len(described)), np.nan))
    moments = _in_like_units(shapes.moments[:, described], markers)
    leading = np.full(len(design.contrasts), -1)

    def test(model: Model) -> Estimates:
        found = np.full((4, 1, len(model.contrasts)), np.nan)
        if not len(theta):
            return Estimates(*found)
        rows = model.rows(theta)
        # All coordinates lack the same rows, so the fit of a unit matrix serves for all.
        unit = fitted(model, np.where(np.isfinite(rows[0]), np.eye(rows.shape[1]), np.nan))
        places, df = np.flatnonzero(np.isfinite(unit.unscaled[0])), int(unit.df[0])
        on_rows, unscaled = unit.effects[:, places], unit.unscaled[0, places]
        known = np.nan_to_num(rows)
        effects, residuals = (known @ on_rows).T, known @ unit.residuals
        for place, effect, own in zip(places, effects, unscaled, strict=True):
            found[:3, 0, place] = shift(effect, residuals, own, df)
        if df >= LEAST_DF:
            found[3, 0, places] = rotation_p(effects / np.sqrt(unscaled)[:, None], residuals, df)
        else:
            found[1:] = np.nan

        to_rows = np.nan_to_num(model.rows(pooling[described]))
        scatter = np.sum((moments @ (to_rows @ unit.residuals)) ** 2, axis=1) / max(df, 1)
        surely = np.abs(moments @ (to_rows @ on_rows)) - 2 * np.sqrt(np.outer(scatter, unscaled))
        leading[[design.contrasts.index(model.contrasts[p]) for p in places]] = surely.argmax(0)
        return where_replicated(model, rows[:1], Estimates(*found))

    return Distribution(in_each_model(design, test), leading)


def _inner_products(taken: Sequence[Float32], seed: int) -> Float64:
    """Of the samples' distributions over landmarks, from equally many events each."""
    pool = np.concatenate([each[: -(-POOL_EVENTS // len(taken))] for each in taken])
    support = fit_landmarks(pool, min(LANDMARKS, max(len(taken[0]) // 4, 8)), seed)
    log_p = log_powered(np.array([support.estimate(each)[0] for each in taken]), POWER)
    return inner_products_of(log_p, log_p)


def _without_strays(theta: Float64) -> Float64:
    """A pool further from all others than two usually lie apart is drawn in by that factor.

    Rotation takes all pools to scatter alike, so one far from the rest would hide any difference.
    The groups are not looked at, and a pool that has a replicate beside it stays where it is.
    """
    known = np.isfinite(theta[:1]).any(axis=0)
    if known.sum() < 3:
        return theta
    points, pulled = theta[:, known], theta.copy()
    squares = np.sum(points**2, axis=0)
    apart = np.sqrt(np.maximum(np.add.outer(squares, squares) - 2 * points.T @ points, 1e-30))
    usual = np.median(apart[np.triu_indices(len(apart), 1)])
    np.fill_diagonal(apart, np.inf)
    middle = np.median(points, axis=1, keepdims=True)
    pulled[:, known] = middle + (points - middle) * np.minimum(usual / apart.min(axis=1), 1)
    return pulled


def _in_like_units(moments: Float32, markers: int) -> Float64:
    """On these scales, counting noise is alike for all three kinds."""
    scaled = moments.astype(np.float64)
    spread = scaled[markers : 2 * markers].sum(axis=1, keepdims=True) / max(scaled.shape[1], 1)
    scaled[: 2 * markers] /= np.vstack([spread, spread / np.sqrt(2)]) + 1e-12
    return scaled


def _moments(events: Float32) -> Float64:
    mean = events.mean(axis=0, dtype=np.float64)
    centred = events - mean
    covariances = centred.T @ centred / (len(events) - 1)
    spread = np.sqrt(np.diag(covariances))
    correlations = covariances / (np.outer(spread, spread) + 1e-30)
    return np.concatenate([mean, spread, correlations[np.triu_indices(len(mean), 1)]])
