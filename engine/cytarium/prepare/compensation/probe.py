"""A bounded look at a cohort's values, and whether they were transformed before saving."""

from collections.abc import Sequence

import numpy as np

from cytarium.arrays import Array
from cytarium.data.cohort import Cohort

PROBED_SAMPLES = 16
PROBED_EVENTS = 40_000

# asinh of the brightest value that a cytometer records is below this.
TOP_OF_TRANSFORMED = 16.0


def probed_rows(cohort: Cohort) -> list[tuple[int, slice]]:
    """Evenly spread samples, each with evenly spread rows."""
    filled = [i for i, sample in enumerate(cohort.samples) if sample.event_count]
    places = np.linspace(0, len(filled) - 1, min(len(filled), PROBED_SAMPLES)).round().astype(int)
    chosen = [filled[place] for place in places]
    return [
        (i, slice(None, None, -(-cohort.samples[i].event_count * len(chosen) // PROBED_EVENTS)))
        for i in chosen
    ]


def looks_transformed(values: Array) -> bool:
    """Whether one channel's values are on a log-like scale: small, and with no long tail."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    if not len(sizes) or sizes.max() > TOP_OF_TRANSFORMED:
        return False
    upper, highest = np.quantile(sizes, [0.9, 0.999])
    return bool(highest <= 5 * upper)


def mostly_transformed(columns: Sequence[Array]) -> bool:
    return 2 * sum(looks_transformed(column) for column in columns) > len(columns)
