"""Did a population's share change?

Shares are tested as log odds, as in propeller (Phipson et al., 2022, Bioinformatics 38, 4720).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cytarium.arrays import Float64, Integers, Mask
from cytarium.data.sheet.contrasts import Design
from cytarium.groups.testing import LEVEL, false_discovery_rates, with_counting_noise
from cytarium.numerics.linear_model import Estimates

LEAST_EXPECTED = 1.5  # Below this many cells, the log of a count mostly tells the sample's size.
LEAST_SEEN = 3


@dataclass(frozen=True, eq=False)
class Abundance:
    """`tests` are of `log_odds`, which are to base 2. They and `shares` are populations × pools.

    `follows` has, by population and contrast, those whose change accounts for its own.
    """

    tests: Estimates
    shares: Float64
    log_odds: Float64
    follows: dict[tuple[int, int], tuple[int, ...]]


def compare_abundance(
    design: Design, counts: Float64, totals: Float64, partitions: Sequence[Integers] = ()
) -> Abundance:
    """`counts` and the `totals` that they are shares of are populations × samples.

    The populations of one of the `partitions` divide the same cells, so when one grows the others'
    shares fall. There, a change is judged against the populations that held steady.
    """
    counts, totals = pooled_shares(design, counts, totals)
    tests = _odds(design, counts, totals - counts)
    # What one sample alone has can never be a finding, and would make the others harder.
    alone = np.sum(counts >= LEAST_SEEN, axis=1) < 2
    for unsure in (tests.low, tests.high, tests.p):
        unsure[alone] = np.nan
    with np.errstate(invalid="ignore"):
        shares = counts / totals
    p, follows = tests.p.copy(), {}
    for members in partitions:
        among = _Partition(design, counts[members], {})
        for contrast in range(p.shape[1]):
            steady, against = among.steady(tests, members, contrast)
            if against is None:
                continue
            own = tests.p[members, contrast]
            agrees = against.effect[:, contrast] * tests.effect[members, contrast] > 0
            relative = np.where(np.isnan(against.p[:, contrast]), own, against.p[:, contrast])
            # A share that stayed is no finding, however the others moved about it.
            stayed = np.where(own <= LEVEL, 0, own)
            p[members, contrast] = np.maximum(stayed, np.where(agrees, relative, 1))
            for passive in members[(own <= LEVEL) & (p[members, contrast] > LEVEL)]:
                movers = members[~steady & (members != passive)]
                follows[int(passive), contrast] = tuple(movers.tolist())
    log_odds, _ = _log_odds(counts, totals - counts)
    return Abundance(replace(tests, p=p), shares, log_odds, follows)


def pooled_shares(design: Design, counts: Float64, totals: Float64) -> tuple[Float64, Float64]:
    """Both by pool, of the samples in which both are known."""
    known = np.isfinite(counts) & np.isfinite(totals)
    return np.where(known, counts, 0) @ design.pooling, np.where(known, totals, 0) @ design.pooling


@dataclass(frozen=True, eq=False)
class _Partition:
    """`tested` keeps the tests against each set of steady populations, for the other contrasts."""

    design: Design
    counts: Float64
    tested: dict[bytes, Estimates]

    def steady(
        self, tests: Estimates, members: Integers, contrast: int
    ) -> tuple[Mask, Estimates | None]:
        """Those that held steady and, unless that is all of them, each one's tests against them.

        The changed population that moves the others most is set aside, and the rest are tested
        again. Fewer than half are set aside.
        """
        counts, steady, against = self.counts, np.ones(len(members), bool), None
        p, effects = tests.p[members, contrast], tests.effect[members, contrast]
        shares = counts.sum(axis=1) / max(counts.sum(), 1)
        while 2 * (np.sum(~steady) + 1) < len(steady):
            changed = steady & (false_discovery_rates(p) <= LEVEL)
            if not changed.any():
                break
            points = np.abs(effects) * shares * (1 - shares)
            steady[np.argmax(np.where(changed, points, -1))] = False
            if (key := steady.tobytes()) not in self.tested:
                self.tested[key] = _odds(self.design, counts, _steady_others(counts, steady))
            against = self.tested[key]
            p, effects = against.p[:, contrast], against.effect[:, contrast]
        return steady, against


def _steady_others(counts: Float64, steady: Mask) -> Float64:
    """For each population and pool, the cells that the other `steady` ones stand for.

    Their plain sum would carry all the chance of the largest. So each says by what factor it
    departs from its usual share, and counts by how little it scatters.
    """
    sizes = steady @ counts
    expected = np.outer(counts.sum(axis=1), sizes / max(sizes.sum(), 1))
    departures = np.log((counts + 0.5) / (expected + 0.5))
    scatter = departures.var(axis=1, keepdims=True)
    weights = expected / (1 + expected * (scatter + np.median(scatter)))

    def of_others(values: Float64) -> Float64:
        return np.asarray(steady @ values - values * steady[:, np.newaxis])

    middle = of_others(weights * departures) / (of_others(weights) + 1e-12)
    return np.asarray(of_others(expected) * np.exp(middle))


def _odds(design: Design, counts: Float64, others: Float64) -> Estimates:
    return with_counting_noise(design, *_log_odds(counts, others), np.ones(len(counts)))


def _log_odds(counts: Float64, others: Float64) -> tuple[Float64, Float64]:
    """Of `counts` against `others`, with half a cell added to each, and their counting noise."""
    totals = counts + others
    with np.errstate(invalid="ignore", divide="ignore"):
        share = (counts.sum(axis=1) / totals.sum(axis=1))[:, np.newaxis]
        expected = totals * share * (1 - share)
        y = np.log2((counts + 0.5) / (others + 0.5))
        y[~(expected >= LEAST_EXPECTED)] = np.nan
        return y, 1 / expected / np.log(2) ** 2
