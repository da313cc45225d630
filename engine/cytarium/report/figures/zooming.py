"""Looking closer at a figure for a while. Plots that share an axis move together."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from cytarium.report.figures.figure import Axis, Figure, Limits, Plot
from cytarium.report.figures.plot_grid import Frame

CLOSEST = 1 / 500  # of the whole axis


@dataclass(frozen=True)
class Zoom:
    """Plots are counted without the figure's gaps. Side 0 is x, and side 1 is y."""

    viewports: Mapping[object, Limits] = field(default_factory=dict)

    def of(self, figure: Figure) -> Self:
        """A zoom lasts until its axis is of something else."""
        plots = enumerate(filter(None, figure.plots))
        keys = {key for place, plot in plots for key in _keys(place, plot)}
        return replace(self, viewports={k: v for k, v in self.viewports.items() if k in keys})

    def applied(self, figure: Figure) -> Figure:
        places = iter(range(len(figure.plots)))
        plots = [plot and self._viewed(next(places), plot) for plot in figure.plots]
        return replace(figure, plots=plots) if self.viewports else figure

    def moved(
        self,
        figure: Figure,
        place: int,
        frame: Frame,
        about: tuple[float, float] = (0, 0),
        factors: tuple[float, float] = (1, 1),
        steps: tuple[float, float] = (0, 0),
    ) -> Self:
        """Narrowed by `factors` around the position `about`, then moved on by `steps`.

        `figure` is without this zoom, and `frame` shows its plot at `place` with it.
        """
        viewports, given = dict(self.viewports), [*filter(None, figure.plots)][place]
        for side, key in enumerate(_keys(place, given)):
            if not (given.x, given.y)[side].zooms:
                continue
            shown = np.array((frame.x, frame.y)[side].limits)
            home = (given.x, given.y)[side].viewport or (frame.plot.x, frame.plot.y)[side].limits
            whole = np.array([*(home or shown), *((frame.plot.x, frame.plot.y)[side].limits or ())])
            span = np.clip(np.ptp(shown) * factors[side], CLOSEST * np.ptp(whole), np.ptp(whole))
            low = about[side] + (shown[0] - about[side]) * span / np.ptp(shown) + steps[side]
            low = float(np.clip(low, whole.min(), whole.max() - span))
            viewports[key] = low, low + float(span)
            if home and np.allclose(viewports[key], home, 0, 1e-6 * span):
                del viewports[key]
        return replace(self, viewports=viewports)

    def _viewed(self, place: int, plot: Plot) -> Plot:
        def viewed(axis: Axis, key: object) -> Axis:
            return replace(axis, viewport=self.viewports.get(key, axis.viewport))

        x, y = map(viewed, (plot.x, plot.y), _keys(place, plot), strict=True)
        return replace(plot, x=x, y=y)


def _keys(place: int, plot: Plot) -> Iterator[object]:
    for side, axis in enumerate((plot.x, plot.y)):
        yield side, axis.label, tuple(axis.limits) if axis.limits else place, axis.viewport
