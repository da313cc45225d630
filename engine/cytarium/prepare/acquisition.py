"""Checks how each sample ran: how many events, how steadily, and how many off scale."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import Field

from cytarium.arrays import Array, Float32, Float64, Mask
from cytarium.data.cohort import Channel, Cohort
from cytarium.data.instrument import main_channels, measured_channels, most_values, time_channel
from cytarium.parallel import map_samples
from cytarium.parameters import Parameters
from cytarium.prepare.compensation.apply import read_sources
from cytarium.prepare.time_cuts import Span, TimeCuts, outside_spans
from cytarium.progress import SILENT, Progress
from cytarium.wording import counted, listed

MOST_BINS = 100
EVENTS_PER_BIN = 200
RATE_FACTOR = 2.5
SHIFT_OF_SHARE = 0.2
STANDARD_ERRORS = 5

# Large cells and clumps off the top of a scatter axis are usual, and are gated out.
SCATTER_ALLOWANCE = 10


class AcquisitionParameters(Parameters):
    fewest_events: int = Field(
        500,
        ge=0,
        title="Minimum events",
        description="A sample is flagged below this, or below a fifth of the typical sample.",
    )
    percent_at_limit: float = Field(
        1.0,
        gt=0,
        le=100,
        title="% at the limit",
        description="A sample is flagged if more of its events are at a marker detector's limit.",
    )


@dataclass(frozen=True)
class Trace:
    """One sample against time. `medians` is channels × bins, uncompensated. No clock, no bins."""

    edges: Float64
    counts: Array
    medians: Float32
    unsteady_rate: Mask
    unsteady_signal: Mask

    @property
    def unsteady_spans(self) -> list[Span]:
        unsteady = np.concatenate([[False], self.unsteady_rate | self.unsteady_signal, [False]])
        ends = self.edges[np.flatnonzero(np.diff(unsteady))].tolist()
        return list(zip(ends[::2], ends[1::2], strict=True))

    def next_cut(self, cuts: list[Span]) -> Span:
        """The first unsteady stretch that is not cut yet; else the middle of the longest uncut."""
        for start, end in self.unsteady_spans:
            if outside_spans(np.array([(start + end) / 2]), cuts)[0]:
                return start, end
        ends = [self.edges[0], *(end for cut in sorted(cuts) for end in cut), self.edges[-1]]
        start, end = max(zip(ends[::2], ends[1::2], strict=True), key=lambda gap: gap[1] - gap[0])
        return float(0.55 * start + 0.45 * end), float(0.45 * start + 0.55 * end)


@dataclass(frozen=True)
class Acquisition:
    """`table` has a row per sample. `markers` name the rows of each trace's medians."""

    table: pd.DataFrame
    markers: tuple[str, ...]
    traces: dict[str, Trace]
    notes: tuple[str, ...] = ()

    def with_unsteady_cut(self, cuts: TimeCuts) -> TimeCuts:
        for name, trace in self.traces.items():
            cuts = cuts.with_spans(name, cuts.spans(name) + trace.unsteady_spans)
        return cuts


def check_acquisition(
    cohort: Cohort, parameters: AcquisitionParameters, progress: Progress = SILENT
) -> Acquisition:
    channels = main_channels(measured_channels(cohort))
    names = tuple(channel.name for channel in channels)
    markers = tuple(cohort.titles[name] for name in names)
    typical = np.median([sample.event_count for sample in cohort.without_controls.samples])
    allowed = parameters.percent_at_limit * np.array(
        [SCATTER_ALLOWANCE if channel.role == "scatter" else 1 for channel in channels]
    )

    def check(index: int, alive: Progress) -> tuple[dict[str, object], Trace]:
        sample = cohort.samples[index]
        own = dict(zip(sample.matched, sample.channels, strict=True))
        clock = time_channel(sample)
        read = read_sources(cohort, index, [(c, None) for c in (*names, clock) if c and c in own])
        columns = [read.get((name, None)) for name in names]
        at_limit = np.array([_at_limit(c, own.get(n)) for c, n in zip(columns, names, strict=True)])
        times = read[clock, None] if clock else np.empty(0, np.float32)
        trace = _trace(times, columns, alive)
        saturated = [markers[i] for i in np.flatnonzero(at_limit > allowed)]
        usual = 0 if sample.is_control else typical
        faults = {
            "few events": sample.event_count < max(parameters.fewest_events, usual / 5),
            "unsteady rate": trace.unsteady_rate.any(),
            "unsteady signal": trace.unsteady_signal.any(),
            f"at the limit in {listed(saturated, 3)}": bool(saturated),
        }
        duration = float(np.ptp(trace.edges)) if len(trace.counts) else np.nan
        unsteady = trace.counts[trace.unsteady_rate | trace.unsteady_signal].sum()
        row = {
            "sample": sample.name,
            "flags": "; ".join(fault for fault, found in faults.items() if found),
            "events": sample.event_count,
            "seconds": duration,
            "events_per_second": sample.event_count / duration,
            "percent_unsteady": 100 * unsteady / trace.counts.sum() if duration > 0 else np.nan,
            "percent_at_limit": at_limit.max(initial=0, where=~np.isnan(at_limit)),
        }
        row |= {f"percent_at_limit_{m}": share for m, share in zip(markers, at_limit, strict=True)}
        return row, trace

    checked = map_samples(
        check,
        range(len(cohort.samples)),
        progress,
        "Checking acquisition",
        values_each=most_values(cohort),
    )
    rows, traces = zip(*checked, strict=True)
    table = pd.DataFrame(rows)
    flagged = table["sample"][table["flags"] != ""].tolist()
    note = f"{counted(len(flagged), 'sample')} flagged: {listed(flagged, 4)}."
    return Acquisition(
        table,
        markers,
        dict(zip(cohort.names, traces, strict=True)),
        (note if flagged else "No sample is flagged.",),
    )


def _at_limit(values: Float32 | None, channel: Channel | None) -> float:
    """Events pile up on the largest value that a detector gives, near the top of its range."""
    if values is None or channel is None or not len(values):
        return np.nan
    top = values.max(initial=-np.inf, where=np.isfinite(values))
    piled = np.count_nonzero(values == top)
    return 100 * piled / len(values) if piled > 1 and top >= 0.98 * channel.range else 0.0


def _trace(times: Float32, columns: list[Float32 | None], alive: Progress) -> Trace:
    order = np.argsort(times, kind="stable")
    order = order[np.isfinite(times[order])]
    ordered = times[order].astype(np.float64)
    edges = _edges(ordered)
    starts = np.searchsorted(ordered, edges)
    counts = np.diff(starts)
    medians = np.full((len(columns), len(counts)), np.nan, np.float32)
    unsteady_signal = np.zeros(len(counts), dtype=bool)
    filled = np.flatnonzero(counts)
    bins = np.column_stack([starts[filled], starts[filled + 1]]).tolist()
    for row, column in zip(medians, columns, strict=True):
        if column is None or not len(filled):
            continue
        alive(0)
        values = column[order]
        row[filled] = [_median(values[first:last]) for first, last in bins]
        # The share of events above the usual median shows a shift on any scale.
        above = values > _usual(row[filled], counts[filled])
        shares = np.add.reduceat(above, starts[filled], dtype=np.int64) / counts[filled]
        chance = STANDARD_ERRORS * 0.5 / np.sqrt(counts[filled])
        shift = np.abs(shares - _usual(shares, counts[filled]))
        unsteady_signal[filled] |= shift > np.maximum(SHIFT_OF_SHARE, chance)
    return Trace(edges, counts, medians, _unsteady_rate(counts), unsteady_signal)


def _edges(times: Float64) -> Float64:
    """Bins of a whole number of the clock's ticks: others would beat against a coarse clock."""
    steps = np.diff(times)
    if not steps.any():
        return np.zeros(1)
    tick, span = steps[steps > 0].min(), times[-1] - times[0]
    ticks = min(round(span / tick), 10**9) + 1
    tick = span / (ticks - 1)  # the least step is itself rounded
    per_bin = math.ceil(ticks / min(max(len(times) // EVENTS_PER_BIN, 1), MOST_BINS))
    return np.asarray(times[0] + tick * (per_bin * np.arange(math.ceil(ticks / per_bin) + 1) - 0.5))


def _unsteady_rate(counts: Array) -> Mask:
    if not len(counts):
        return np.zeros(0, dtype=bool)
    usual = _usual(counts, counts)
    unsteady = (counts > RATE_FACTOR * usual) | (counts < usual / RATE_FACTOR)
    # The run starts and ends somewhere within the outer bins.
    unsteady[[0, -1]] = counts[[0, -1]] > RATE_FACTOR * usual
    return np.asarray(unsteady & (np.abs(counts - usual) > STANDARD_ERRORS * np.sqrt(usual)))


def _median(values: Float32) -> float:
    """`np.median`, which takes ten times as long over the few events of a bin."""
    ordered, count = np.sort(values), len(values)
    if math.isnan(ordered[-1]):
        return np.nan
    return float((ordered[(count - 1) // 2] + ordered[count // 2]) / 2)


def _usual(by_bin: Array, counts: Array) -> float:
    """The median over events, not over bins, so that a long pause does not set it."""
    # np.quantile takes weights too, but its overhead adds up over a plate of small files.
    order = np.argsort(by_bin)
    events_so_far = np.cumsum(counts[order])
    return float(by_bin[order[np.searchsorted(events_so_far, events_so_far[-1] / 2)]])
