"""Summaries of cytometry samples, each read once for all populations."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cytarium.arrays import Float32, Float64
from cytarium.cells.all_populations import AllPopulations
from cytarium.groups.summaries import STATISTICS, Levels, Summaries, drawn_from, profiles_of
from cytarium.parallel import map_samples
from cytarium.prepare.gates import GateAxis
from cytarium.prepare.gating.populations import Populations
from cytarium.prepare.gating.statistics import centres_and_spread, mean_scales
from cytarium.prepare.measurements import measure
from cytarium.prepare.scales.scale import Scale
from cytarium.progress import SILENT, Progress

VALUES_DRAWN = 50_000_000
EVENTS_DRAWN = (200, 3000)  # the least and the most, of one population in one sample

_VALUES_AT_ONCE = 250_000
_ONE_SD = np.array([0.1587, 0.8413])


def summarise_events(
    listed: AllPopulations, markers: Sequence[str], seed: int, progress: Progress = SILENT
) -> Summaries:
    tree, count = listed.tree, len(listed.populations)
    assert isinstance(tree, Populations)
    cohort, chosen = tree.cohort.without_controls, measure(tree, markers)
    axes, scales = [GateAxis(channel=name) for name in chosen.channels], chosen.scales
    most = int(np.clip(VALUES_DRAWN // (count * len(cohort.names) * len(axes)), *EVENTS_DRAWN))
    own_scales = tree.scales.parameters.channel_scales

    def of_sample(index: int, alive: Progress) -> tuple[Float64, Float32, list[Float32]]:
        gated = tree.sample(index)
        gates = (each.gate for each in listed.populations)
        gated.load([gate for gate in gates if gated.can_gate(gate)], axes)
        columns = [gated.values(axis) for axis in axes]
        finite = np.logical_and.reduce([np.isfinite(column) for column in columns])
        for_means = list(map(mean_scales(cohort.samples[index], own_scales).get, chosen.channels))
        counts = np.full(count, np.nan)
        numbers = np.full((count, len(STATISTICS) + 2, len(axes)), np.nan, np.float32)
        drawn = []
        for place, members in enumerate(listed.members(index, gated)):
            counts[place] = np.nan if members is None else len(members)
            rows = np.empty(0, np.intp) if members is None else members[finite[members]]
            together = max(_VALUES_AT_ONCE // max(len(rows), 1), 1)
            for start in range(0, len(axes) if len(rows) else 0, together):
                alive(0)
                part = slice(start, start + together)
                values = np.stack([column.take(rows) for column in columns[part]])
                numbers[place, :, part] = _described(values, for_means[part])  # type: ignore[arg-type]
            drawn.append(drawn_from(rows, most, [seed, index]))
        # All populations at once, since a scale costs more to call than to apply to a few events.
        rows = np.concatenate(drawn)
        scaled = [s.apply(column.take(rows)) for s, column in zip(scales, columns, strict=True)]
        ends = np.cumsum([len(each) for each in drawn[:-1]], dtype=np.intp)
        return counts, numbers, np.split(np.column_stack(scaled), ends)

    indices, reading = range(len(cohort.names)), progress.part(0, 0.7)
    parts = map_samples(of_sample, indices, reading, "Summarising", values_each=chosen.most_values)
    counts, numbers, drawn = zip(*parts, strict=True)
    limits, profiles = profiles_of(list(zip(*drawn, strict=True)), seed, progress.part(0.7, 1))
    by_population = np.column_stack(counts)
    pairs = zip(np.stack(numbers, axis=-1), by_population, strict=True)
    return Summaries(
        samples=cohort.names,
        sample_facts=cohort.sample_table,
        noun="events",
        populations=listed.populations,
        counts=by_population,
        level="median",
        features=chosen.markers,
        scales=scales,
        levels=tuple(_levels(own, sizes, scales) for own, sizes in pairs),
        dimensions=chosen.markers,
        limits=limits,
        profiles=tuple(profiles),
        decisions=tuple(
            replace(each, setting="summaries.compared_markers")
            if each.setting.endswith(".markers")
            else each
            for each in chosen.decisions
        ),
    )


def _described(values: Float32, scales: Sequence[Scale]) -> Float64:
    """`STATISTICS`, and then the values one standard deviation either side of the middle."""
    centres = centres_and_spread(values, scales)
    mean = values.mean(axis=1, dtype=np.float64)
    squares = np.square(values - mean.astype(np.float32)[:, np.newaxis])
    sd = np.sqrt(squares.sum(axis=1, dtype=np.float64) / (values.shape[1] - 1 or np.nan))
    sides = values[:, np.rint(_ONE_SD * (values.shape[1] - 1)).astype(np.intp)]
    return np.vstack([centres, mean, sd, sides.T])


def _levels(numbers: Float32, counts: Float64, scales: Sequence[Scale]) -> Levels:
    """From what `_described` gives, × samples."""
    scaled = [scale.apply(numbers[[0, -2, -1], place]) for place, scale in enumerate(scales)]
    medians, low, high = np.stack(scaled, axis=1)
    weights = np.sqrt(np.nan_to_num(counts))
    spreads = np.nan_to_num(high - low) @ weights / (2 * max(weights.sum(), 1))
    return Levels(np.arange(len(scales)), medians, spreads.astype(np.float32), numbers[:-2].copy())
