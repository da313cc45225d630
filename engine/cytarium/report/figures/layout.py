"""Where every part of a figure goes at one size. Both renderers only draw what is placed here."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from cytarium.report.figures.callouts import Panel, offset_of, placed_labels
from cytarium.report.figures.figure import Axis, Figure, Plot
from cytarium.report.figures.legend import Key
from cytarium.report.figures.lettering import Lettering, Text
from cytarium.report.figures.plot_grid import (
    SMALL_TEXT,
    AsPanel,
    Frame,
    PlotGrid,
    bare,
    margin_texts,
    with_equal_units,
)
from cytarium.report.figures.rulers import TICK_ROOM, Ruler, ruler, with_limits
from cytarium.report.figures.transposing import transposed

EDGE, ROOMY_SIDE, CRAMPED_SIDE = 0.5, 13, 10  # in ems


@dataclass(frozen=True)
class Layout:
    """`key` holds all legends and colour bars, and `texts` the figure's title and caption.

    It `overflows` if even the smallest plots and texts need more room than it was given.
    """

    width: float
    height: float
    frames: Sequence[Frame]
    key: Key
    texts: Sequence[Text] = ()
    overflows: bool = False


def lay_out(
    figure: Figure,
    width: float,
    height: float | None,
    lettering: Lettering,
    title: str = "",
    caption: str = "",
    panel: AsPanel | None = None,
) -> Layout:
    """Without a `height`, the figure is as tall as its plots need."""
    edge, heading = EDGE * lettering.size, lettering.scaled(1.15)
    small = lettering.scaled(SMALL_TEXT)
    title = heading.wrapped(title, width - 2 * edge, 3)
    caption = small.wrapped(caption, width - 2 * edge)
    top = edge + heading.height(title) + edge * bool(title)
    bottom = edge + small.height(caption) + edge * bool(caption)
    room = width - 2 * edge, None if height is None else height - top - bottom
    plots = [plot and with_limits(plot) for plot in figure.plots]
    if len(plots) == 1 and plots[0] and plots[0].title in " ".join(title.split()):
        plots = [replace(plots[0], title="")]
    frames: list[Frame] = []
    key, used, overflows = Key(), 0.0, False
    if any(plots):
        grid = _best_grid(figure, plots, room, lettering, panel)
        used = grid.height if room[1] is None else room[1]
        overflows = grid.width > width or grid.height > used + edge
        frames, key = grid.placed((width - grid.width) / 2, top + (used - grid.height) / 2)
    texts = [
        Text(title, width / 2, edge + heading.height(title) / 2, heading.size),
        Text(caption, edge, top + used + edge + small.height(caption) / 2, small.size, 0),
    ]
    texts = [text for text in texts if text.text]
    return Layout(width, top + used + bottom, frames, key, texts, overflows)


def reframed(frame: Frame, plot: Plot) -> Frame:
    """The same plot with another viewport, or while something is dragged: all else holds still.

    Labels follow what they name, and the title's last line may have another count.
    """
    area, small = frame.area, frame.lettering.scaled(SMALL_TEXT)
    x, y = (
        replace(a, limits=b.limits) for a, b in ((plot.x, frame.plot.x), (plot.y, frame.plot.y))
    )
    plot = replace(plot, x=x, y=y)
    if plot.equal_aspect:
        plot = with_equal_units(plot, area.width, area.height)
    rulers: list[Ruler] = []
    sides = (
        (plot.x, frame.plot.x, frame.x, area.width),
        (plot.y, frame.plot.y, frame.y, area.height),
    )
    for axis, before, old, length in sides:
        if axis == before:
            rulers.append(old)
            continue
        deepest = max(old.depth - TICK_ROOM * old.size + 0.01, old.size)
        new = ruler(axis, length, len(rulers) == 1, small, deepest)
        rulers.append(bare(new) if old.bare else new)
    panel = Panel(area, *rulers)
    kept = {
        label.callout.identity: offset_of(label.callout, plot, frame.position(*label.middle))
        for label in frame.labels
        if label.callout
    }
    margin, labels = margin_texts(plot, panel, small), placed_labels(plot, panel, small, kept)
    then, now = (each.title.rpartition("\n")[2] for each in (frame.plot, plot))
    if then != now and frame.title.text.endswith(then):
        title = frame.title._replace(text=frame.title.text.removesuffix(then) + now)
        frame = replace(frame, title=title)
    return replace(frame, x=panel.x, y=panel.y, plot=plot, margin=margin, labels=labels)


def _best_grid(
    figure: Figure,
    plots: list[Plot | None],
    room: tuple[float, float | None],
    usual: Lettering,
    panel: AsPanel | None,
) -> PlotGrid:
    """Where the height is free, a cramped row is stacked and a wide table turned."""
    (width, height), count = room, len(plots)
    if figure.columns:
        columns = min(figure.columns, count)
    elif height is None:
        fitting = max(int(width / ((ROOMY_SIDE + 2) * usual.size)), 2)
        most = min(fitting, max(math.ceil(count**0.5) + 1, 4))
        columns = math.ceil(count / math.ceil(count / most))
    else:
        ranked = range(1, count + 1)
        columns = max(ranked, key=lambda n: min(width / n, height / math.ceil(count / n)))
    grid = _fitted_grid(figure, plots, columns, room, usual, panel)
    if height is None and count == columns > 1:
        least = CRAMPED_SIDE - (panel is not None)  # Among other panels, height is dearer.
        cramped = math.sqrt(grid.plot_area) < least * usual.size
        if cramped or grid.names_cut:
            stacked = _fitted_grid(figure, plots, math.ceil(count / 2), room, usual, panel)
            grid = stacked if cramped or stacked.names_cut < grid.names_cut else grid
    elif height is None and count == 1 and grid.names_left_out:
        turned = transposed(grid.plots[0, 0])
        if turned and grid.cells[0, 0].x.turned:
            other = _fitted_grid(replace(figure, plots=[turned]), [turned], 1, room, usual, panel)
            grid = other if other.names_left_out < grid.names_left_out else grid
    if grid.width > width + EDGE * usual.size:
        plots = [p and replace(p, x=_unticked(p.x), y=_unticked(p.y)) for p in plots]
        grid = PlotGrid(figure, plots, columns, room, usual.scaled(0), panel, key_below=True)
    return grid


def _fitted_grid(
    figure: Figure,
    plots: list[Plot | None],
    columns: int,
    room: tuple[float, float | None],
    usual: Lettering,
    panel: AsPanel | None,
) -> PlotGrid:
    """Text shrinks before the plots get cramped, and the legend goes where it leaves most room."""
    width, height = room
    for factor in (1, 0.9, 0.8):
        lettering = usual.scaled(factor)
        grid = PlotGrid(figure, plots, columns, room, lettering, panel, key_below=False)
        if grid.beside.width > 0.1 * width:
            other = PlotGrid(figure, plots, columns, room, lettering, panel, key_below=True)
            cramped = height is not None or grid.beside.width > 0.19 * width or grid.names_left_out
            grid = other if cramped and other.plot_area > 1.15 * grid.plot_area else grid
        roomy = math.sqrt(grid.plot_area) >= ROOMY_SIDE * lettering.size
        if (roomy and not (height is None and grid.names_left_out)) or panel:
            break
    return grid


def _unticked(axis: Axis) -> Axis:
    """The last resort of many small plots: they go without numbers."""
    return axis if axis.ticks else replace(axis, ticks=())
