"""New samples on a fitted map, which does not move."""

from dataclasses import dataclass

import numpy as np

from cytarium.arrays import Array, Float64, Integers, Mask
from cytarium.errors import CytariumError
from cytarium.io.wording import listed
from cytarium.prepare.measurements import Measurements
from cytarium.progress import SILENT, Progress
from cytarium.samples.decomposition import inner_products_of
from cytarium.samples.doubts import MUCH_OUTSIDE, too_few_events
from cytarium.samples.fitting import estimate_all
from cytarium.samples.grid import LEAST_NEIGHBORS, Grid
from cytarium.samples.sample_map import SampleMap

BATCH_VALUES = 20_000_000
RIDGE = 1e-6  # keeps the fit solvable when the map holds copies
TOLERANCE = 2.0


@dataclass(frozen=True, eq=False)
class Placement:
    """A row per new sample. `theta` is NaN for one with too few events to place.

    `unexplained` is the share of a sample's (powered) density that no weighted sum of the map's
    samples gives. `usual_unexplained` is the same for a map sample among the others: the 90th
    percentile. `nearest` names the closest sample of the map.
    """

    samples: tuple[str, ...]
    theta: Float64
    event_counts: Integers
    outside: Float64
    unexplained: Float64
    usual_unexplained: float
    nearest: tuple[str, ...]
    described_badly: Mask
    notes: tuple[str, ...] = ()


def place(result: SampleMap, new: Measurements, progress: Progress = SILENT) -> Placement:
    """`new` must hold the map's markers, on its scales."""
    if result.measured is None:
        raise CytariumError("This map is of theoretical distributions.", "Map measured samples.")
    counts, outside, products, own = _compare(result, new, progress)

    cosines = np.exp(-(result.distances**2))
    inverse = np.linalg.inv(cosines + RIDGE * np.eye(len(cosines)))
    usual = float(np.quantile(1 / np.diag(inverse), 0.9))
    lengths = np.exp(result.decomposition.psi)
    to_map = products / np.sqrt(own)[:, np.newaxis] / lengths
    unexplained = np.maximum(1 - np.sum(to_map @ inverse * to_map, axis=1), 0)

    placed = np.isfinite(own)
    odd = unexplained > TOLERANCE * usual
    odd |= outside > result.measured.outside.max() + MUCH_OUTSIDE
    nearest = tuple(
        result.samples[np.argmax(row)] if is_placed else ""
        for row, is_placed in zip(to_map, placed, strict=True)
    )
    remarks = {
        f"Not placed, for having fewer than {_least_events(result):,} events": ~placed,
        "Unlike the map's samples, so their θ tells only part of the story": odd,
        f"Under {too_few_events(result):,} events, so placed partly by chance and size": placed
        & (counts < too_few_events(result)),
    }
    notes = [
        f"{remark}: {listed([new.samples[row] for row in np.flatnonzero(chosen)])}."
        for remark, chosen in remarks.items()
        if chosen.any()
    ]
    theta = result.decomposition.place(products)
    return Placement(
        new.samples,
        theta,
        counts,
        outside,
        unexplained,
        usual,
        nearest,
        odd | ~placed,
        (*new.notes, *notes),
    )


def _compare(
    result: SampleMap, new: Measurements, progress: Progress
) -> tuple[Integers, Float64, Float64, Float64]:
    """Event counts, shares outside, and inner products with the map's samples and with itself."""
    total = len(new.samples)
    counts = np.zeros(total, np.int64)
    outside, own = np.empty(total), np.empty(total)
    products = np.empty((total, len(result.samples)))
    batch = max(BATCH_VALUES // result.support.size, 1)
    for start in range(0, total, batch):
        end = min(start + batch, total)

        def read(row: int, start: int = start) -> Array | None:
            events = new.read(start + row)
            counts[start + row] = len(events)
            return events if len(events) >= _least_events(result) else None

        part = progress.part(start / total, end / total)
        log_p, outside[start:end] = estimate_all(
            result.support, read, end - start, result.power, part.part(0, 0.9)
        )
        products[start:end] = inner_products_of(
            log_p, result.decomposition.log_p, part.part(0.9, 1)
        )
        own[start:end] = [np.exp(2 * row.astype(np.float64)).sum() for row in log_p]
    return counts, outside, products, own


def _least_events(result: SampleMap) -> int:
    fixed = int(result.support.neighbors) if isinstance(result.support, Grid) else 0
    return max(LEAST_NEIGHBORS, fixed)
