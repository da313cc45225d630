"""A class's gates, drawn over one another."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from cytarium.prepare.gates import Region
from cytarium.prepare.gating.geometry import edges
from cytarium.prepare.gating.populations import Populations
from cytarium.prepare.hierarchy import Gating
from cytarium.report.figures.figure import INK, Figure, Plot
from cytarium.report.outputs.gating.plots import (
    drawable,
    empty_plot,
    event_plot,
    gate_line,
    positions,
    subsample,
    view_of,
)
from cytarium.wording import counted

MOST_PLOTS = 12
GREY = "#8C8C8C"


class _Drawn(NamedTuple):
    region: Region
    student: str
    colour: int


def class_gates(
    lesson: Populations, gatings: Sequence[tuple[str, Gating]], sample: str | None = None
) -> Figure | None:
    """A plot for each pair of channels that was gated on, the commonest first.

    `gatings` has each student's name and gates. The events are those of `sample`, or of the first.
    """
    by_channels: dict[frozenset[str], list[_Drawn]] = defaultdict(list)
    for colour, (student, gating) in enumerate(gatings):
        for region in filter(None, (drawable(gate.shape) for gate in gating.gates)):
            channels = frozenset(axis.channel for axis in region.axes)
            by_channels[channels].append(_Drawn(region, student, colour))
    names = lesson.cohort.without_controls.names
    index = names.index(sample) if sample in names else 0
    common = sorted(by_channels.values(), key=len, reverse=True)
    plots = [plot for drawn in common[:MOST_PLOTS] if (plot := _plot(lesson, index, drawn))]
    caption = f"The events are those of {names[index]}. The lesson's own gates are dashed."
    return Figure(plots, min(len(plots), 3), caption) if plots else None


def _plot(lesson: Populations, index: int, drawn: Sequence[_Drawn]) -> Plot | None:
    """On the events of the population in which the lesson draws such a gate."""
    sample, axes = subsample(lesson, index), drawn[0].region.axes
    if sample.lacking(axes):
        return None
    view = view_of(sample, [axis.changed(compensation="project") for axis in axes])
    own = [gate for gate in lesson.gating.gates if drawable(gate.shape) and view.places(gate.shape)]
    parent = own[0].parent if own else None
    layers = event_plot(positions(sample, parent, view), view, "dots", GREY)
    shown = [each for each in drawn if view.places(each.region)]
    for region, student, colour in shown:
        layers.append(replace(gate_line(edges(region, view), 1), colour=colour, name=student))
    for region in filter(None, (drawable(gate.shape) for gate in own)):
        layers.append(replace(gate_line(edges(region, view)), colour=INK, dashed=True))
    title = f"{counted(len(shown), 'gate')} on {lesson.hierarchy.name(parent)}"
    return replace(empty_plot(lesson.cohort, view, title), layers=layers, legend=True)
