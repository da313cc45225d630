"""Stretches of a sample's acquisition that are left out of everything."""

from collections.abc import Iterable
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from cytarium.arrays import Array, Mask
from cytarium.parameters import Parameters, Tag

Span = tuple[float, float]


class TimeCut(Parameters):
    """Events with start ≤ time < end, in the units of the sample's time channel."""

    sample: str
    start: float
    end: float


class TimeCuts(Parameters):
    cuts: Annotated[tuple[TimeCut, ...], Tag.STRUCTURED, Tag.DATA_SPECIFIC] = Field(
        (), title="Time cuts", description="Stretches of time that are left out of a sample."
    )

    def spans(self, sample: str) -> list[Span]:
        return [(cut.start, cut.end) for cut in self.cuts if cut.sample == sample]

    def with_spans(self, sample: str, spans: Iterable[Span]) -> Self:
        """With `spans` as all of the sample's cuts. Those that overlap become one."""
        merged: list[Span] = []
        for start, end in sorted((min(span), max(span)) for span in spans):
            if merged and start <= merged[-1][1]:
                merged[-1] = merged[-1][0], max(end, merged[-1][1])
            else:
                merged.append((start, end))
        own = (TimeCut(sample=sample, start=start, end=end) for start, end in merged)
        return self.changed(cuts=(*(cut for cut in self.cuts if cut.sample != sample), *own))


def outside_spans(times: Array, spans: Iterable[Span]) -> Mask:
    kept = np.ones(len(times), dtype=bool)
    for start, end in spans:
        kept &= ~((times >= start) & (times < end))
    return kept
