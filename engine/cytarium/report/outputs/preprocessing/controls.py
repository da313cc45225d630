"""How a folder of controls was read."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import Field

from cytarium.arrays import Array
from cytarium.data.cohort import Cohort
from cytarium.errors import CytariumError
from cytarium.numerics.binning import histogram
from cytarium.parameters import Choices, Parameters
from cytarium.prepare.controls.reading import measured
from cytarium.prepare.controls.scatter import Corners, main_cloud
from cytarium.prepare.controls.settings import Control, Controls, Reading
from cytarium.prepare.controls.signature import FEWEST_NEGATIVE, Events, Signature
from cytarium.prepare.scales.scale import Scale
from cytarium.report.figures.figure import Axis, Figure, Gradient, Layer, Line, Plot, Points
from cytarium.report.output import Output
from cytarium.report.outputs.gating.plots import GATE_COLOUR, HISTOGRAM_LIMITS, gate_line
from cytarium.report.outputs.preprocessing.unmixing import detector_axis
from cytarium.workflow.steps.cytometry.control_folders import files_again

_MOST_POINTS = 5_000


class OneControl(Parameters):
    control: str | None = Field(None, title="Control", description="The control to show.")


@dataclass(frozen=True, kw_only=True)
class ControlFigure(Figure):
    """The scatter gate is on the first plot, and the positive gate on the second's `scale`."""

    control: Control
    scatter_gate: Corners
    positive_gate: tuple[float, float] | None = None
    scale: Scale | None = None


def _reading(controls: Controls) -> Reading:
    if controls.parameters.reading is None:
        raise CytariumError("No controls have been read.", "Choose their folder.")
    return controls.parameters.reading


def controls_table(controls: Controls, options: object) -> pd.DataFrame:
    rows = []
    for control in _reading(controls).controls:
        stain = control.role == "stain"
        rows.append(
            {
                "control": control.name,
                "dye": control.shown_dye,
                "marker": control.marker if stain else "",
                "particles": "beads" if control.on_beads else "cells",
                "negative": control.negative if stain else "",
                "peak": control.peak,
                "positive_events": control.positives if stain else None,
                "separation": control.separation if control.peak else None,
                "reason": control.why,
            }
        )
    return pd.DataFrame(rows).astype({"positive_events": "Int64"})


def control_gates(controls: Controls, data: Cohort, options: OneControl) -> ControlFigure:
    reading = _reading(controls)
    control = next(each for each in reading.controls if each.name == options.control)
    events, unstained = _events(reading, control, data)
    found, detectors = None, reading.layout.detectors
    if control.role != "unstained":
        peak = detectors.index(control.peak) if control.peak in detectors else None
        found = measured(events, unstained, control.choice, peak)
    gate = found.scatter_gate if found else control.choice.scatter_gate
    gate = gate or main_cloud(events.scatter)
    shown = slice(None, None, len(events) // _MOST_POINTS + 1)
    names = reading.layout.scatter or ("No scatter was recorded", "")
    across, up = map(_scatter_axis, names, events.scatter.T, np.array(gate).T, strict=True)
    if found is None:
        usual = Line(np.arange(events.light.shape[1]), np.median(events.light, axis=0), 0, width=2)
        plots = [
            Plot([Points(*events.scatter[shown].T)], across, up),
            Plot([usual], detector_axis(detectors), Axis("Median")),
        ]
        caption = f"{control.name} is {control.role}: {control.why}."
        return ControlFigure(plots, 2, caption, control=control, scatter_gate=gate)

    low, high = found.positive_gate
    if not (reading.spectral or control.choice.positive_gate):
        stained = found.signal[found.stained]  # The regression takes them all.
        low, high = float(stained.min()), float(stained.max())
    scale = Scale(kind="asinh", cofactor=float(f"{max(3 * found.noise, 1e-6):.2g}"))
    levels = scale.apply(found.signal[shown])
    ticks = scale.ticks(float(levels.min()), float(levels.max()))
    signal = Gradient("The dye's signal", levels, ticks=ticks)
    layers: list[Layer] = [
        Points(events.scatter[shown, 0], events.scatter[shown, 1], signal),
        gate_line(np.array([*gate, gate[0]])),
    ]
    spectrum = Line(np.arange(len(found.spectrum)), found.spectrum, 0, width=2)
    plots = [
        Plot(layers, across, up, legend=False),
        _signal_plot(found, scale, (low, high), reading.layout.detectors[found.spectrum.argmax()]),
        Plot([spectrum], detector_axis(reading.layout.detectors), Axis("Share of the peak")),
    ]
    negative = "its own negative events" if found.negative.any() else control.unstained
    caption = f"{control.name}, against {negative}. Events at a detector's limit are left out."
    return ControlFigure(
        plots,
        3,
        caption,
        control=control,
        scatter_gate=gate,
        positive_gate=(low, high),
        scale=scale,
    )


def _events(reading: Reading, control: Control, data: Cohort) -> tuple[Events, Events | None]:
    """The control's, and those of the unstained one that it is compared with."""
    files = {sample.name: sample for sample in files_again(reading, data)}
    alike = (c.name for c in reading.having("unstained") if c.on_beads == control.on_beads)
    unstained = control.unstained or next(alike, "")
    layout = reading.layout
    if layout.lacking(files[control.name]) or (
        len(events := layout.events(files[control.name])) < FEWEST_NEGATIVE
    ):
        raise CytariumError(f"{control.name} is left out: {control.why}.", "")
    return events, layout.events(files[unstained]) if unstained else None


def _scatter_axis(name: str, values: Array, gate: Array) -> Axis:
    limits = min(0.0, float(gate.min())), 1.15 * float(max(np.quantile(values, 0.95), gate.max()))
    return Axis(name, Scale().ticks(*limits), limits)


def _signal_plot(found: Signature, scale: Scale, gate: tuple[float, float], peak: str) -> Plot:
    signal, edges = found.signal[found.gated], scale.apply(np.array(gate))
    limits = float(scale.apply(np.quantile(signal, [0.002]))[0] - 0.5), float(edges[1] + 0.5)
    x, heights = histogram(scale.apply(signal), limits)
    layers: list[Layer] = [
        Line(x, 10 * np.sqrt(heights), 0, width=2),
        *(Line(np.full(2, edge), np.array(HISTOGRAM_LIMITS), GATE_COLOUR) for edge in edges),
    ]
    across = Axis(f"The dye's signal in {peak}", scale.ticks(*limits), limits)
    return Plot(layers, across, Axis("Events (square root)", [], HISTOGRAM_LIMITS))


def _control_choices(controls: Controls, data: Cohort) -> dict[str, Choices]:
    reading = controls.parameters.reading
    if reading is None:
        return {}
    return {"control": Choices([c.name for c in reading.controls], reading.having("stain")[0].name)}


OUTPUTS: tuple[Output, ...] = (
    Output(
        "controls",
        "Controls",
        ("controls",),
        controls_table,
        main_when=lambda settings: settings["controls"].reading is not None,
    ),
    Output(
        "control_gates",
        "Gates on a control",
        ("controls", "cohort"),
        control_gates,
        OneControl,
        _control_choices,
    ),
)
