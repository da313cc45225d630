"""Plots in rows and columns of a given count, with the room that their texts and keys need."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cytarium.report.figures.callouts import Panel, Placed, placed_labels
from cytarium.report.figures.figure import Axis, Figure, Plot
from cytarium.report.figures.legend import Key, colour_bars_of, key_of, legend_of, low_key
from cytarium.report.figures.lettering import Box, Lettering, Text, is_whole
from cytarium.report.figures.palette import widest_dot
from cytarium.report.figures.rulers import TICK, TICK_ROOM, Ruler, ruler, shown_limits

SMALL_TEXT = 0.9
GAP, LABEL_GAP, LEAST_SIDE, TALLEST = 0.9, 0.3, 3, 36  # in ems
USUAL_ASPECT = 0.72
DEEPEST = 0.33  # the share of a plot's room that the names on an axis may take
MOST_WRAPPED = 25
ROUNDS = 6


@dataclass(frozen=True)
class Frame(Panel):
    """One plot in its `area`. `plot` has limits on both axes."""

    plot: Plot
    lettering: Lettering
    title: Text
    x_label: Text
    y_label: Text
    margin: Sequence[Text]
    labels: Sequence[Placed]

    @property
    def side(self) -> float:
        """In pixels, as `step` is."""
        return min(self.area.width, self.area.height) / self.lettering.pixel

    @property
    def step(self) -> float:
        return _step(self.x, self.y, self.area.width, self.area.height) / self.lettering.pixel

    @property
    def boxed(self) -> bool:
        """Whether it has a line on all four sides."""
        return self.plot.square and not self.plot.x.hidden

    @property
    def tick_texts(self) -> list[Text]:
        area, x, y = self.area, self.x, self.y
        texts = []
        for at, text in x.ticks:
            across, top = float(self.place(at, 0)[0]), area.bottom + TICK_ROOM * x.size
            middle = top + replace(self.lettering, size=x.size).height(text) / 2
            flat = Text(text, across, middle, x.size)
            texts.append(Text(text, across, top, x.size, 1, True) if x.turned else flat)
        left = area.left - TICK_ROOM * y.size
        texts += [Text(text, left, float(self.place(0, at)[1]), y.size, 1) for at, text in y.ticks]
        return [text for text in texts if text.text]


@dataclass(frozen=True)
class AsPanel:
    """Among other figures, text keeps its size, and each plot may be given its height."""

    plot_height: float | None = None


@dataclass
class _Cell:
    """What one plot needs around an area of `width` and `height`."""

    plot: Plot
    width: float
    height: float
    x: Ruler
    y: Ruler
    title: str
    x_label: str
    y_label: str
    margin: float
    key: Key


class PlotGrid:
    """Areas of one size in aligned rows and columns. Margins grow until their texts fit."""

    def __init__(
        self,
        figure: Figure,
        plots: list[Plot | None],
        columns: int,
        room: tuple[float, float | None],
        lettering: Lettering,
        panel: AsPanel | None,
        key_below: bool,
    ) -> None:
        self._plot_height = panel and panel.plot_height
        self.plots = {divmod(place, columns): plot for place, plot in enumerate(plots) if plot}
        self.columns, self.rows = columns, math.ceil(len(plots) / columns)
        self.room, self.lettering, self.small = room, lettering, lettering.scaled(SMALL_TEXT)
        self._given = {divmod(place, columns): p for place, p in enumerate(figure.plots) if p}
        self._entries = {at: legend_of(plot) for at, plot in self.plots.items()}
        self._bars = {at: colour_bars_of(plot) for at, plot in self.plots.items()}
        entries, bars = set(self._entries.values()) - {()}, set(self._bars.values()) - {()}
        # One key for all stands at the right, unless the plot there is of something else.
        last, several = replace(self.plots[max(self.plots)], legend=True), self.rows > 1
        self.shared_entries = (
            entries.pop() if len(entries) == 1 and (several or legend_of(last)) else ()
        )
        several = sum(map(bool, self._bars.values())) > 1
        self.shared_bars = (
            bars.pop() if len(bars) == 1 and (several or colour_bars_of(last)) else ()
        )
        self.below = self.beside = Key()
        self._key_below = key_below
        self.lefts, self.rights = np.zeros((2, self.columns))
        self.tops, self.bottoms = np.zeros((2, self.rows))
        self._beside_width = self._below_height = 0.0
        self.cells: dict[tuple[int, int], _Cell] = {}
        size = None
        for _ in range(ROUNDS):
            if size == (size := self._cell_size()):
                break
            self.cell_width, self.cell_height = size
            self._measure()

    @property
    def plot_area(self) -> float:
        return self.cell_width * self.cell_height

    @property
    def names_left_out(self) -> int:
        """Level texts along x are not counted: those are numbers, of which some will do."""
        axes = [(cell.plot.y, cell.y) for cell in self.cells.values()]
        axes += [(cell.plot.x, cell.x) for cell in self.cells.values() if cell.x.turned]
        return sum(
            sum(bool(text) for _, text in axis.ticks) - sum(bool(text) for _, text in shown.ticks)
            for axis, shown in axes
            if axis.ticks and not (shown.bare or axis.hidden)
        )

    @property
    def names_cut(self) -> int:
        return sum("…" in text for c in self.cells.values() for _, text in [*c.x.ticks, *c.y.ticks])

    @property
    def width(self) -> float:
        return self.columns * self.cell_width + self._margins()[0]

    @property
    def height(self) -> float:
        return self.rows * self.cell_height + self._margins()[1]

    def placed(self, left: float, top: float) -> tuple[list[Frame], Key]:
        em, lettering = self.lettering.size, self.lettering
        widths = self.lefts + self.cell_width + self.rights + GAP * em
        heights = self.tops + self.cell_height + self.bottoms + GAP * em
        lefts = left + widths.cumsum() - widths + self.lefts
        tops = top + heights.cumsum() - heights + self.tops
        frames, key = [], Key()
        for (row, column), cell in self.cells.items():
            x = lefts[column] + (self.cell_width - cell.width) / 2
            y = tops[row] + (self.cell_height - cell.height) / 2
            area = Box(round(x), round(y), cell.width, cell.height)
            panel, middle = Panel(area, cell.x, cell.y), area.left + area.width / 2
            above = LABEL_GAP * em + lettering.height(cell.title) / 2
            under = cell.x.depth + LABEL_GAP * em + lettering.height(cell.x_label) / 2
            before = cell.y.depth + LABEL_GAP * em + lettering.height(cell.y_label) / 2
            level = area.top + area.height / 2
            frames.append(
                Frame(
                    area,
                    cell.x,
                    cell.y,
                    cell.plot,
                    lettering,
                    Text(cell.title, middle, area.top - above, em),
                    Text(cell.x_label, middle, area.bottom + under, em),
                    Text(cell.y_label, area.left - before, level, em, turned=True),
                    margin_texts(cell.plot, panel, self.small),
                    placed_labels(cell.plot, panel, self.small),
                )
            )
            key = key.joined(cell.key, area.right + cell.margin + GAP * em, area.top)
        key = key.joined(self.beside, left + widths.sum(), tops[0])
        x = (2 * left + self.width - self.below.width) / 2
        return frames, key.joined(self.below, x, top + heights.sum())

    def _margins(self) -> tuple[float, float]:
        gap = GAP * self.lettering.size
        across = self.lefts.sum() + self.rights.sum() + gap * (self.columns - 1)
        down = self.tops.sum() + self.bottoms.sum() + gap * (self.rows - 1)
        beside, below = self._beside_width, self._below_height
        return across + (beside and beside + gap), down + (below and below + gap)

    def _cell_size(self) -> tuple[float, float]:
        (width, height), em, margins = self.room, self.lettering.size, self._margins()
        wide = max((width - margins[0]) / self.columns, LEAST_SIDE * em)
        aspects = [_aspect(plot, self._given[at]) for at, plot in self.plots.items()]
        if self._plot_height:
            tall = self._plot_height
        elif height is None:
            names = max(self._lines_of_names(plot.y) for plot in self.plots.values())
            tall = min(wide * max(each or USUAL_ASPECT for each in aspects), TALLEST * em)
            if not any(aspects):
                tall = min(tall, max(width / self.rows - 3 * em, 6 * em))
            tall = max(tall, min(names + 1, 100) * 1.15 * self.small.line * (not all(aspects)))
        else:
            tall = max((height - margins[1]) / self.rows, LEAST_SIDE * em)
        if all(aspects):
            wide = min(wide, tall / min(aspects))
            tall = min(tall, wide * max(aspects))
        return wide, tall

    def _lines_of_names(self, axis: Axis) -> int:
        """So many that each name can be wrapped, if there are few."""
        names = [text for _, text in axis.ticks or ()]
        deepest = DEEPEST * self.room[0] / self.columns
        wrapped = (self.small.wrapped(n, deepest, 3) for n in names[:MOST_WRAPPED] if " " in n)
        lines = 1 + max((name.count("\n") for name in wrapped), default=0)
        return len(names) * (lines if lines * len(names) <= 2 * MOST_WRAPPED else 1)

    def _measure(self) -> None:
        em, lettering = self.lettering.size, self.lettering
        if self.room[1] is None:  # They then take nothing from the plots, and so may shrink again.
            self.bottoms[:] = self._below_height = 0
        titles = _titles([plot.title for plot in self.plots.values()], self.cell_width, lettering)
        for at, title in zip(self.plots, titles, strict=True):
            cell = self.cells[at] = self._cell(at, title)
            row, column = at
            labels = [lettering.height(each) for each in (cell.y_label, cell.x_label, title)]
            before, under, above = (each and each + LABEL_GAP * em for each in labels)
            after = cell.margin + (cell.key.width and cell.key.width + GAP * em)
            if cell.plot.margin and cell.plot.margin.label:
                above = max(above, self.small.line + LABEL_GAP * em)
            self.lefts[column] = max(self.lefts[column], cell.y.depth + before, cell.x.overhang)
            self.rights[column] = max(self.rights[column], after, cell.x.overhang)
            self.tops[row] = max(self.tops[row], above, cell.y.overhang)
            self.bottoms[row] = max(self.bottoms[row], cell.x.depth + under, cell.y.overhang)
        first = next(iter(self.cells.values()))
        entries, bars = self.shared_entries, self.shared_bars
        dot = self._dot(first.x, first.y, first.width, first.height)
        if self._key_below:
            self.below = low_key(entries, bars, self.room[0], self.small, dot)
        else:
            tall = self.height - self.tops[0] - self.bottoms[-1] * (not entries)
            self.beside = key_of(entries, bars, (0.36 * self.room[0], tall), self.small, dot)
        self._beside_width = max(self._beside_width, self.beside.width)
        self._below_height = max(self._below_height, self.below.height)

    def _dot(self, x: Ruler, y: Ruler, width: float, height: float) -> float:
        """The widest as the plot draws it: a key's text may shrink, but not its dots."""
        pixel = self.lettering.pixel
        return widest_dot(_step(x, y, width, height) / pixel) * pixel

    def _cell(self, at: tuple[int, int], title: str) -> _Cell:
        plot, (row, column), small = self.plots[at], at, self.small
        width, height = self.cell_width, self.cell_height
        if aspect := _aspect(plot, self._given[at]):
            width, height = min(width, height / aspect), min(height, width * aspect)
        width, height = math.floor(width), math.floor(height)  # whole pixels keep dots sharp
        if plot.equal_aspect:
            plot = with_equal_units(plot, width, height)
        across = self.room[0] / self.columns
        if self.room[1] is None:
            deepest = min(2 * DEEPEST * across, 22 * small.size)
        else:
            deepest = min(DEEPEST * self.room[1] / self.rows, 14 * small.size)
        x = ruler(plot.x, width, False, small, deepest)
        y = ruler(plot.y, height, True, small, DEEPEST * across)
        x_label = self.lettering.axis_label(plot.x.label * (not plot.x.hidden), width)
        y_label = self.lettering.axis_label(plot.y.label * (not plot.y.hidden), height)
        lower, former = self.plots.get((row + 1, column)), self.plots.get((row, column - 1))
        if lower and _is_shared(plot.x, lower.x):
            x, x_label = bare(x), ""
        if former and _is_shared(plot.y, former.y):
            y, y_label = bare(y), ""
        margin = 0.0
        if plot.margin:
            texts = [plot.margin.label, *(text for _, text in plot.margin.ticks or ())]
            margin = max(map(small.width, texts)) + TICK_ROOM * small.size
        entries = () if self.shared_entries else self._entries[at]
        bars = () if self.shared_bars else self._bars[at]
        key = key_of(entries, bars, (0.4 * across, height), small, self._dot(x, y, width, height))
        return _Cell(plot, width, height, x, y, title, x_label, y_label, margin, key)


def margin_texts(plot: Plot, panel: Panel, small: Lettering) -> list[Text]:
    if plot.margin is None:
        return []
    area, beside = panel.area, replace(plot.y, ticks=plot.margin.ticks)
    notes = ruler(beside, area.height, True, small, math.inf)
    x, top = area.right + TICK_ROOM * small.size, area.top - small.line / 2 - LABEL_GAP * small.size
    rows = (Text(text, x, float(panel.place(0, at)[1]), notes.size, 0) for at, text in notes.ticks)
    return [Text(plot.margin.label, x, top, small.size, 0), *rows]


def _titles(titles: list[str], width: float, lettering: Lettering) -> list[str]:
    """Wrapped if that shows them whole, and else shortened together, line by line."""
    wrapped = [lettering.wrapped(title, width, 2 + ("\n" in title)) for title in titles]
    whole = all(map(is_whole, wrapped, titles, strict=True))
    if whole or len(set(titles)) == 1:
        return wrapped
    lines = [title.split("\n") for title in titles]
    for place in range(max(map(len, lines))):
        having = [each for each in lines if place < len(each)]
        short = lettering.shortened([each[place] for each in having], width)
        for each, line in zip(having, short, strict=True):
            each[place] = line
    return ["\n".join(each) for each in lines]


def _aspect(plot: Plot, given: Plot) -> float:
    """Height over width, or 0 if any will do."""
    if plot.equal_aspect and given.x.limits and given.y.limits and not plot.square:
        return float(np.ptp(given.y.limits) / np.ptp(given.x.limits))
    return float(plot.square)


def with_equal_units(plot: Plot, width: float, height: float) -> Plot:
    limits = np.array([shown_limits(plot.x), shown_limits(plot.y)])
    halves = max(np.ptp(limits, axis=1) / (width, height)) * np.array([width, height]) / 2
    x, y = zip(limits.mean(axis=1) - halves, limits.mean(axis=1) + halves, strict=True)
    return replace(plot, x=replace(plot.x, viewport=x), y=replace(plot.y, viewport=y))


def _is_shared(axis: Axis, other: Axis) -> bool:
    same_ticks = list(axis.ticks or ()) == list(other.ticks or ())
    return same_ticks and replace(axis, ticks=None) == replace(other, ticks=None)


def bare(full: Ruler) -> Ruler:
    ticks = [(at, "") for at, _ in full.ticks]
    return replace(full, ticks=ticks, depth=TICK * full.size * bool(ticks), overhang=0, bare=True)


def _step(x: Ruler, y: Ruler, width: float, height: float) -> float:
    return float(min(width / np.ptp(x.limits), height / np.ptp(y.limits)))
