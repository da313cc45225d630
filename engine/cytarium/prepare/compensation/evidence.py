"""What one file's values say about a matrix: whether they still hold the spillover it removes."""

from typing import Literal
from weakref import WeakKeyDictionary

import numpy as np

from cytarium.arrays import Array
from cytarium.data.cohort import Channel, Sample
from cytarium.numerics.quantiles import quantiles
from cytarium.prepare.compensation.matrix import Spillover, unmixing
from cytarium.prepare.compensation.probe import mostly_transformed

Finding = Literal["raw", "compensated", "transformed", "misfit"]

FEWEST_EVENTS = 100
_RUNS, _RUN_LENGTH = 8, 1000  # Runs of events, since every nth would read the whole file.
_MOST_STEPS = 4600  # with events that stray beyond an axis of 4,096
_LEAST_SHARE = 0.03
# In units of a channel's noise: the spillover that can be seen, and that is evidence by itself.
_VISIBLE, _PLAIN = 5, 20
_ABOVE_SPREAD = 3

# By the reader of an open file, so that a change of other settings does not read each file again.
_latest: WeakKeyDictionary[object, tuple[object, Finding]] = WeakKeyDictionary()


def finding(sample: Sample, matrix: Spillover) -> Finding:
    """`matrix` is under the cohort's names. Values that tell nothing count as raw."""
    key = matrix.values, tuple(sample.matched.index(name) for name in matrix.channels)
    known = _latest.get(sample.load)
    if known is None or known[0] != key:
        known = _latest[sample.load] = key, _finding(sample, matrix)
    return known[1]


def _finding(sample: Sample, matrix: Spillover) -> Finding:
    if sample.event_count < FEWEST_EVENTS:
        return "raw"
    columns = [sample.matched.index(name) for name in matrix.channels]
    step = max(sample.event_count // _RUNS, _RUN_LENGTH)
    runs = (slice(start, start + _RUN_LENGTH) for start in range(0, sample.event_count, step))
    values = np.concatenate([sample.load(columns, rows) for rows in runs])
    values = values[np.isfinite(values).all(axis=1)]
    if len(values) < FEWEST_EVENTS:
        return "raw"
    channels = [sample.channels[column] for column in columns]
    if mostly_transformed(list(values.T)) or all(
        map(_is_channel_numbers, channels, values.T, strict=True)
    ):
        return "transformed"
    could_be_steps = values.max() <= _MOST_STEPS and all(
        _lies_high(v, float(values.max())) for v in values.T
    )
    if could_be_steps and np.quantile(values @ unmixing(matrix), 0.05, axis=0).min() < 0:
        return "misfit"
    # A detector at its limit understates its light, which would look like too large an entry.
    on_scale = values[(values < [channel.limit for channel in channels]).all(axis=1)]
    return _spillover_finding(on_scale if len(on_scale) >= FEWEST_EVENTS else values, matrix)


def _is_channel_numbers(channel: Channel, values: Array) -> bool:
    """Programs save a transformed axis in 4,096 steps, with dim events well up it."""
    in_steps = not channel.logarithmic and abs(channel.range - 4096) <= 1
    return in_steps and _lies_high(values, channel.range)


def _lies_high(values: Array, top: float) -> bool:
    lowest, low = np.quantile(values, [0.02, 0.1])
    return bool(lowest >= 0 and low > 0.05 * top)


def _spillover_finding(values: Array, matrix: Spillover) -> Finding:
    """Each large entry votes, by the dimmer events among those that are brightest for its dye.

    Spillover only adds light, so a fitting matrix leaves them near zero in the other channel. If
    it throws them far below, the entry is too large, or it was subtracted before: then they were
    near zero as stored. Subtraction leaves negative values, so a channel without any has no vote.
    """
    values, compensated = np.asfortranarray(values), np.asfortranarray(values @ unmixing(matrix))
    noise = np.array([-quantiles(v[v < 0], 0.5) if (v < 0).any() else np.inf for v in values.T])
    floor, lowest = quantiles(values, 0.25), quantiles(compensated, 0.01)
    brightest = max(len(values) // 50, 10)
    fitting = subtracted = too_large = 0
    plain = False
    for dye, shares in enumerate(matrix.array[:, : len(matrix.dyes)]):
        bright = np.argpartition(compensated[:, dye], -brightest)[-brightest:]
        level = quantiles(compensated[bright, dye], 0.5)
        # Compensation spreads an absent dye's values as far below zero as above.
        if level < _ABOVE_SPREAD * -lowest[dye]:
            continue
        expected = shares * level
        voting = (shares >= _LEAST_SHARE) & (expected > _VISIBLE * noise[: len(shares)])
        voting[dye] = False
        into = np.flatnonzero(voting)
        if len(into):
            before = quantiles(values[bright][:, into], 0.25) - floor[into]
            after = quantiles(compensated[bright][:, into], 0.25)
            thrown, absent = after < -0.45 * expected[into], before < 0.12 * expected[into]
            # Events that stay bright carry both dyes, and tell nothing.
            fitting += int(np.count_nonzero(~thrown & (after < 0.3 * expected[into])))
            subtracted += int(np.count_nonzero(thrown & absent))
            too_large += int(np.count_nonzero(thrown & ~absent))
            plain |= bool((thrown & (expected[into] > _PLAIN * noise[into])).any())
    against = subtracted + too_large
    if against <= fitting / 2 or (against < 2 and not plain):
        return "raw"
    return "compensated" if subtracted >= 0.6 * (against + fitting) else "misfit"
