"""Events and their gates as a plot. The gating editor and every figure of gates are made of it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from pydantic import Field

from cytarium.arrays import Array, Float64
from cytarium.cells.populations import CellPopulations
from cytarium.data.cohort import Cohort
from cytarium.data.instrument import measured_channels
from cytarium.errors import CytariumError
from cytarium.parameters import Choices, Parameters
from cytarium.prepare.gates import Boolean, Box, GateAxis, Label, Members, Nearest, Region, Shape
from cytarium.prepare.gating.geometry import View, edges, meeting_point, outline
from cytarium.prepare.gating.populations import GatedSample, Populations
from cytarium.prepare.hierarchy import Hierarchy
from cytarium.prepare.scales.defaults import axis_limits
from cytarium.report.figures.densities import (
    BINS,
    EventStyle,
    event_layers,
    filled,
    histogram_curve,
)
from cytarium.report.figures.figure import INK, Axis, Callout, Colour, Layer, Line, Plot
from cytarium.report.outputs.deef.style import with_dye
from cytarium.report.outputs.gating.cells import GatedCells
from cytarium.wording import counted

MOST_EVENTS_SHOWN = 100_000
MOST_POOLED = 2_000_000
GATE_COLOUR = 3
EVENT_COLOUR, OVERLAY_COLOUR = "#2380D0", "#E8601C"
CONTOUR_COLOUR = "#B5179E"  # neither one of pseudocolour nor that of gates
HISTOGRAM_LIMITS = (0.0, 108.0)

Gated = GatedSample | GatedCells

_SIGNS = re.compile(r".+[-+−] ?.+[-+−]")


class OneSample(Parameters):
    sample: str | None = Field(None, title="Sample", description="The sample to show.")


class OnePopulation(Parameters):
    population: str | None = Field(None, title="Population", description="The population to show.")


class OneMarker(Parameters):
    x_marker: str | None = Field(None, title="Marker", description="The marker to show.")


class Styled(Parameters):
    plot_style: EventStyle = Field(
        "pseudocolour", title="Style", description="How events are drawn on two axes."
    )


class EventLook(Styled, OneSample):
    overlay: str = Field(
        "",
        title="Overlay",
        description="A control such as an FMO, gated in the same way, or another population.",
    )
    pooled: bool = Field(
        False, title="Pool samples", description="Show the events of all samples as one."
    )


@dataclass(frozen=True)
class Look:
    """An overlay is a `control` sample or another population."""

    style: EventStyle = "pseudocolour"
    control: Gated | None = None
    population: int | None = None

    @classmethod
    def of(cls, populations: Populations | CellPopulations, options: EventLook) -> Self:
        if isinstance(populations, CellPopulations):
            if options.overlay in populations.samples:
                return cls(options.plot_style, GatedCells(populations, options.overlay))
        elif options.overlay in (names := populations.cohort.names):
            return cls(options.plot_style, populations.sample(names.index(options.overlay)))
        return cls(options.plot_style, None, populations.hierarchy.find(options.overlay))


PLAIN = Look()


def sample_choices(names: Sequence[str]) -> Choices:
    return Choices(names, names[0])


def marker_choices(cohort: Cohort, default: str) -> Choices:
    """Scatter and markers by their titles; `default` is a channel."""
    names = dict.fromkeys([*(channel.name for channel in measured_channels(cohort)), default])
    return Choices([cohort.titles[name] for name in names], cohort.titles[default])


def look_choices(populations: Populations | CellPopulations) -> dict[str, Choices]:
    hierarchy = populations.hierarchy
    if isinstance(populations, CellPopulations):
        samples, choices = list(populations.samples), Choices(populations.samples)
    else:
        controls_first = sorted(populations.cohort.samples, key=lambda each: not each.is_control)
        samples = [each.name for each in controls_first]
        choices = sample_choices(populations.cohort.names)
    names = {gate.id: hierarchy.reference(gate.id) for gate in hierarchy.walk()}
    gates = [f"/{hierarchy.path(id)}" if name in samples else name for id, name in names.items()]
    return {
        "sample": choices,
        "overlay": Choices(["", *samples, *gates], "", ["None", *samples, *gates]),
    }


def shown_samples(populations: Populations, options: EventLook) -> list[GatedSample]:
    """Pooled samples are all thinned alike, so that each keeps its share. Controls stay out."""
    cohort = populations.cohort
    if not options.pooled:
        return [populations.sample(cohort.names.index(options.sample or cohort.names[0]))]
    indices = [index for index, each in enumerate(cohort.samples) if not each.is_control]
    return thinned(populations, indices or range(len(cohort.names)), MOST_POOLED)


def thinned(populations: Populations, indices: Sequence[int], most: int) -> list[GatedSample]:
    """With `most` events in all."""
    total = sum(populations.cohort.samples[index].event_count for index in indices)
    step = max(-(-total // most), 1)
    return [populations.sample(index, slice(None, None, step)) for index in indices]


def name_of(samples: Sequence[Gated]) -> str:
    return samples[0].name if len(samples) == 1 else f"{len(samples)} samples pooled"


def only_sample(samples: Sequence[Gated]) -> str | None:
    """The sample whose own gates apply. None where several are shown as one."""
    first = samples[0]
    if isinstance(first, GatedCells):
        return first.sample
    return first.name if len(samples) == 1 else None


def subsample(populations: Populations, index: int, most: int = MOST_EVENTS_SHOWN) -> GatedSample:
    """Evenly spread events of a sample: enough for a figure, and quick however large it is."""
    step = max(-(-populations.cohort.samples[index].event_count // most), 1)
    return populations.sample(index, slice(None, None, step))


def thinning_caption(samples: Sequence[Gated]) -> str:
    step = max(sample.rows.step or 1 for sample in samples)
    return f" One event in {step} is shown and counted here; the statistics use all." * (step > 1)


def view_of(sample: Gated, axes: Sequence[GateAxis]) -> View:
    """`axes` on the project's present scales, spanning the same in every sample."""
    if isinstance(sample, GatedCells):
        across, up, *_ = *map(sample.limits, axes), HISTOGRAM_LIMITS
        return View(tuple(axes), (across, up))
    if lacking := sample.lacking(axes):
        raise CytariumError(f"{sample.name} has no channel {lacking[0]}.", "Pick another sample.")
    populations, shown, limits = sample.populations, [], []
    for axis in axes:
        if axis.ratio:
            shown.append(axis)
            limits.append(axis_limits(sample.values(axis), axis.scale))
        else:
            shown.append(axis.changed(scale=populations.scales[axis.channel]))
            limits.append(populations.scales.limits(axis.channel))
    up = limits[1] if len(axes) == 2 else HISTOGRAM_LIMITS
    return View(tuple(shown), (limits[0], up), populations.compensation.changed_channels)


def positions(sample: Gated, population: int | None, view: View) -> list[Array]:
    sample.load([population], view.axes)
    members = np.flatnonzero(sample.mask(population))
    return [axis.scale.apply(sample.values(axis).take(members)) for axis in view.axes]


def pooled_positions(samples: Sequence[Gated], population: int | None, view: View) -> list[Array]:
    each = [positions(sample, population, view) for sample in samples]
    return each[0] if len(each) == 1 else [np.concatenate(side) for side in zip(*each, strict=True)]


def event_plot(
    columns: Sequence[Array],
    view: View,
    style: EventStyle,
    colour: Colour = 0,
    name: str = "",
    bins: int = BINS,
) -> list[Layer]:
    """A histogram, if the view has one axis."""
    if len(view.axes) == 2:
        return event_layers(columns[0], columns[1], view.limits, style, colour, name, bins)
    x, heights = histogram_curve(columns[0], view.limits[0])
    return [filled(x, 100 * heights / (heights.max() or 1), colour, name)]


@dataclass(frozen=True)
class Drawing:
    """How a plot's events are drawn, with the layers of what is laid over them."""

    view: View
    style: EventStyle
    name: str = ""
    overlay: Sequence[Layer] = ()

    def layers(self, columns: Sequence[Array], bins: int = BINS) -> list[Layer]:
        own = event_plot(columns, self.view, self.style, EVENT_COLOUR, self.name, bins)
        return [*own, *self.overlay]


def axis_title(cohort: Cohort, channel: str) -> str:
    """Without a dye if the samples have the marker on different ones."""
    title, detectors = cohort.titles[channel], {channel}
    if cohort.channel(title).named_by_label:
        places = (
            (each, each.matched.index(channel))
            for each in cohort.samples
            if channel in each.matched
        )
        detectors = {sample.channels[place].name for sample, place in places}
    return with_dye(title, detectors.pop()) if len(detectors) == 1 else title


def empty_plot(cohort: Cohort | None, view: View, title: str = "") -> Plot:
    """Without a cohort, the axes are genes."""
    axes = [Axis("% of the peak", limits=(0, float(view.frame[1, 1]) + 4), zooms=False)] * 2
    for place, axis in enumerate(view.axes):
        label = axis_title(cohort, axis.channel) if cohort else f"{axis.channel}, log-normalised"
        if cohort and axis.ratio:
            label = " / ".join(cohort.titles[channel] for channel in axis.channels)
        if axis.compensation == "none" and not view.compensated.isdisjoint(axis.channels):
            label += ", uncompensated"
        low, high = view.frame[place].tolist()
        axes[place] = Axis(label, limits=(low, high), scale=axis.scale)
    return Plot((), axes[0], axes[1], title=title, legend=False, square=True)


def drawable(shape: Shape) -> Region | None:
    """The shape, if one plot can show it."""
    if not isinstance(shape, Region) or len(shape.axes) > 2:
        return None
    return shape if View(shape.axes, (HISTOGRAM_LIMITS,) * 2).places(shape) else None


def described(hierarchy: Hierarchy, shape: Shape) -> str:
    """Words for a gate that no plot can show."""
    if isinstance(shape, Boolean):
        terms = (f"{'NOT ' * o.negated}{hierarchy.name(o.gate)}" for o in shape.operands)
        return f" {shape.operation.upper()} ".join(terms)
    if isinstance(shape, Nearest):
        return f"A cluster on {len(hierarchy.axes(shape))} markers."
    if isinstance(shape, Label):
        return f"By the labels in {shape.column}."
    if isinstance(shape, Members):
        return "A list of these very events."
    return f"A gate on {len(shape.axes)} axes, which one plot cannot show."


def gate_line(points: Float64, width: float = 2) -> Line:
    return Line(points[:, 0], points[:, 1], GATE_COLOUR, width=width)


def percent(count: float, total: float) -> str:
    return f"{100 * count / total:.3g}%" if total else "no events"


@dataclass(frozen=True)
class GatePlot:
    """A population's events, with the `regions` and `counts` of its gates that lie on the plot."""

    population: int | None
    view: View
    events: Plot
    total: int
    names: Mapping[int, str]
    regions: Mapping[int, Region]
    counts: Mapping[int, int]
    drawing: Drawing
    noun: str
    source: str = ""  # the sample, where no caption names it

    def plot(self, chosen: Sequence[int] = (), named: bool = True) -> Plot:
        layers = list(self.events.layers)
        for gate, region in self.regions.items():
            x, y = edges(region, self.view).T
            layers.append(Line(x, y, INK, width=2 if gate in chosen else 1))
            share = percent(self.counts[gate], self.total) if gate in self.counts else ""
            # A name such as CD4+ CD8- says no more than the quadrant's place does.
            implied = meeting_point(region) and _SIGNS.fullmatch(self.names[gate])
            name = self.names[gate] if named and not implied else ""
            layers.append(self._label(gate, f"{name}\n{share}".strip()))
        source = f" in {self.source}" if self.source else ""
        title = f"{self.events.title}\n{counted(self.total, self.noun)}{source}".strip()
        return replace(self.events, layers=layers, title=title)

    def label_key(self, gate: int) -> str:
        return f"gate {gate} on {' and '.join(axis.channel for axis in self.view.axes)}"

    def _label(self, gate: int, text: str) -> Callout:
        """By the gate's top if there is room, and a quadrant's in its outer corner."""
        region = self.regions[gate]
        line, quadrant = self.view.framed(outline(region, self.view)), bool(meeting_point(region))
        lows, highs = line.min(axis=0), line.max(axis=0)
        anchor = np.array([(lows[0] + highs[0]) / 2, highs[1]])
        if quadrant:
            limits = np.array(self.view.limits).T
            anchor = np.where(np.abs(highs - limits[1]) < np.abs(lows - limits[0]), highs, lows)
        if isinstance(region, Box):
            steps = lows + np.outer(np.linspace(0.01, 0.99, 20), highs - lows)
            x, y = (side.ravel() for side in np.meshgrid(*steps.T))
        else:
            middle = (lows + highs) / 2
            x, y = np.vstack([middle + (line - middle) * share for share in (1, 0.6, 0.2)]).T
        key = self.label_key(gate)
        return Callout(
            text, x, y, (float(anchor[0]), float(anchor[1])), key, among=quadrant, outline=True
        )


def gate_plot(
    sample: Gated | Sequence[Gated],
    population: int | None,
    axes: Sequence[GateAxis],
    title: str,
    look: Look = PLAIN,
    most: int | None = None,
) -> GatePlot:
    """All events are counted, and at `most` so many drawn.

    Pooled samples show the gates that are common to all, and are each counted in their own.
    """
    samples = [sample] if isinstance(sample, Gated) else sample
    own = only_sample(samples)
    able = [each for each in samples if each.can_gate(population) and not each.lacking(axes)]
    samples = able or samples[:1]
    populations, view = samples[0].populations, view_of(samples[0], axes)
    hierarchy = populations.hierarchy
    shapes = {g.id: drawable(hierarchy.shape(g.id, own)) for g in hierarchy.children(population)}
    regions = {gate: shape for gate, shape in shapes.items() if shape and view.places(shape)}
    for each in samples:
        each.load([population, *regions], view.axes)
    columns = pooled_positions(samples, population, view)
    total, step = len(columns[0]), -(-len(columns[0]) // most) if most else 1
    drawn = _drawing(samples, population, view, look)
    cohort = populations.cohort if isinstance(populations, Populations) else None
    blank = replace(empty_plot(cohort, view, title), legend=True)
    return GatePlot(
        population,
        view,
        replace(blank, layers=drawn.layers([column[:: step or 1] for column in columns])),
        total,
        {gate: hierarchy.name(gate) for gate in regions},
        regions,
        {gate: count_in(samples, gate) for gate in regions},
        drawn,
        "event" if cohort else "cell",
    )


def count_in(samples: Sequence[Gated], population: int | None) -> int:
    return sum(int(np.count_nonzero(sample.mask(population))) for sample in samples)


def _drawing(samples: Sequence[Gated], population: int | None, view: View, look: Look) -> Drawing:
    hierarchy = samples[0].populations.hierarchy
    if look.control:
        others, shown, names = [look.control], population, (name_of(samples), look.control.name)
    elif look.population is not None:
        others, shown = [*samples], look.population
        names = hierarchy.name(population), hierarchy.name(shown)
    else:
        return Drawing(view, look.style)
    if not all(each.can_gate(shown) and not each.lacking(view.axes) for each in others):
        nothing = Line(np.empty(0), np.empty(0), OVERLAY_COLOUR, f"{names[1]} lacks a channel")
        return Drawing(view, look.style, names[0], [nothing])
    own: EventStyle = "dots" if look.style == "pseudocolour" else look.style
    style = own
    colour: Colour = OVERLAY_COLOUR
    if look.control and look.style == "pseudocolour" and len(view.axes) == 2:
        # A control has as many events as the sample, whose dots its own would hide.
        own, style, colour = look.style, "contours", CONTOUR_COLOUR
    overlay = event_plot(pooled_positions(others, shown, view), view, style, colour, names[1])
    return Drawing(view, own, names[0], overlay)
