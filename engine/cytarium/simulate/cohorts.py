"""Simulated cohorts of two groups that differ in one known way, for judging maps of samples.

Each is a list of events × markers, on a scale already. Even samples are one group, odd the other.
"""

import numpy as np

from cytarium.arrays import Float64


def co_expression(
    samples: int = 20, events: int = 3000, markers: int = 20, seed: int = 0
) -> list[Float64]:
    """Half the cells are bright in each of two markers: the same cells, or the opposite ones."""
    random = np.random.default_rng(seed)
    cohort = []
    for sample in range(samples):
        values = random.normal(random.normal(0, 0.05, markers), 0.5, (events, markers))
        bright = random.random(events) < 0.5
        values[:, 0] += 2 * bright
        values[:, 1] += 2 * (bright if sample % 2 else ~bright)
        cohort.append(values)
    return cohort


def rare_subset(
    samples: int = 20, events: int = 5000, markers: int = 3, seed: int = 0
) -> list[Float64]:
    """0.3% or 3% of the cells are 6 SD brighter in two markers. Whole samples shift by 0.1 SD."""
    random = np.random.default_rng(seed)
    cohort = []
    for sample in range(samples):
        values = random.normal(random.normal(0, 0.05, markers), 0.5, (events, markers))
        values[random.random(events) < (0.03 if sample % 2 else 0.003), :2] += 3
        cohort.append(values)
    return cohort
