"""A first look at every sample, from which the grid or the landmarks are laid out."""

from dataclasses import dataclass

import numpy as np

from cytarium.arrays import Float32, Float64
from cytarium.numerics.quantiles import quantiles
from cytarium.parallel import map_samples
from cytarium.prepare.measurements import Measurements
from cytarium.progress import Progress
from cytarium.samples.distributions.grid import LEAST_NEIGHBORS, thinned
from cytarium.samples.settings import MapSettings

POOL_EVENTS = 24_000
SHOWN_EVENTS = 2_000
SHOWN_VALUES = 2_000_000
HELD_VALUES = 40_000_000


@dataclass(frozen=True)
class SampleSummary:
    """One sample. `low` and `high` are its α and 1 − α quantiles, and `some` a random few events.

    `events` holds those that its density needs, if they are few, to spare a second reading.
    """

    index: int
    count: int
    low: Float64
    median: Float64
    high: Float64
    mean: Float64
    some: Float32
    events: Float32 | None


def summarise_samples(
    measurements: Measurements, settings: MapSettings, progress: Progress
) -> list[SampleSummary]:
    """The samples that have enough events to estimate anything from."""
    samples = len(measurements.samples)
    alpha, seed = settings.alpha, settings.seed
    most = settings.most_grid_events if settings.takes_grid(len(measurements.markers)) else None
    wanted = max(pool_share(samples), shown_share(samples, len(measurements.markers)))

    def summary(index: int, alive: Progress) -> SampleSummary | None:
        events = measurements.read(index)
        if len(events) < LEAST_NEIGHBORS:
            return None
        low, median, high = quantiles(events, [alpha, 0.5, 1 - alpha])
        chosen = np.random.default_rng(seed).choice(
            len(events), min(wanted, len(events)), replace=False
        )
        mean = events.mean(axis=0, dtype=np.float64)
        needed = thinned(events, most, seed)
        held = needed if needed.size * samples <= HELD_VALUES else None
        return SampleSummary(index, len(events), low, median, high, mean, events[chosen], held)

    summaries = map_samples(
        summary,
        range(samples),
        progress,
        "Reading the samples",
        values_each=measurements.most_values,
    )
    return [each for each in summaries if each is not None]


def pool_share(samples: int) -> int:
    """How many events each sample gives to the pool that the landmarks are chosen from."""
    return max(POOL_EVENTS // samples, LEAST_NEIGHBORS)


def shown_share(samples: int, markers: int) -> int:
    """How many events of each sample are kept for dot plots and previews."""
    return min(max(SHOWN_VALUES // (samples * markers), 100), SHOWN_EVENTS)
