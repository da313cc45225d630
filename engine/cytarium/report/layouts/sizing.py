"""How much room a kept figure wants, and its layout with axes of a given height. In points."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from cytarium.report.figures.figure import Callout, Figure, Plot, Points, Shares
from cytarium.report.figures.layout import EDGE, Layout, lay_out
from cytarium.report.figures.legend import colour_bars_of, legend_of
from cytarium.report.figures.lettering import Box, Lettering, Text
from cytarium.report.figures.plot_grid import LEAST_SIDE, SMALL_TEXT, AsPanel, Frame

# In ems: the width of a plot alone, of one among several, of a map with labels, and of axes' texts.
ALONE, AMONG_OTHERS, LABELLED_MAP, AXIS_TEXTS = 17, 15, 28, 4
LOWEST, HIGHEST, TALLEST, PER_NAME, PER_DOT, LONGEST_NAME = 12, 18, 110, 1.2, 1.7, 14
LEAST_MAP, USUAL_SQUARE = 22, 26
USUAL_ASPECT = 0.78


@dataclass(frozen=True)
class Measured:
    """`axes` holds the areas of all its plots, and `ink` all that is drawn."""

    layout: Layout
    lettering: Lettering
    is_map: bool = False

    @cached_property
    def axes(self) -> Box:
        return _around([frame.area for frame in self.layout.frames] or [self.ink])

    @property
    def rows(self) -> int:
        frames = sorted(self.layout.frames, key=lambda frame: frame.area.top)
        return 1 + sum(a.area.bottom <= b.area.top for a, b in pairwise(frames))

    @property
    def gaps(self) -> float:
        """The height between its rows of plots."""
        tallest = max(frame.area.height for frame in self.layout.frames)
        return max(self.axes.height - self.rows * tallest, 0)

    @cached_property
    def ink(self) -> Box:
        layout, key = self.layout, self.layout.key
        if not layout.frames:
            return Box(0, 0, layout.width, layout.height)
        boxes = [box_of(text, self.lettering) for text in texts_in(layout)]
        boxes += [Box(x - size, y - size / 2, 2 * size, size) for _, x, y, size in key.swatches]
        return _around([*boxes, *(box for _, box in key.bars), *(f.area for f in layout.frames)])


def texts_in(layout: Layout) -> list[Text]:
    texts = [*layout.texts, *layout.key.texts]
    for frame in layout.frames:
        texts += [frame.title, frame.x_label, frame.y_label, *frame.margin, *frame.tick_texts]
        texts += [label.text for label in frame.labels]
    return [text for text in texts if text.text]


def box_of(text: Text, usual: Lettering) -> Box:
    lettering = replace(usual, size=text.size)
    length, height = lettering.width(text.text), lettering.height(text.text)
    if text.turned:
        return Box(text.x - height / 2, text.y - (1 - text.align) * length, height, length)
    return Box(text.x - text.align * length, text.y - height / 2, length, height)


def wished_width(figure: Figure, lettering: Lettering, least: float = 0) -> float:
    """With `least` ems for each plot."""
    plots, small, em = [*filter(None, figure.plots)], lettering.scaled(SMALL_TEXT), lettering.size

    def longest(names: list[str]) -> float:
        return min(max(map(small.width, names), default=0), LONGEST_NAME * em)

    def own(plot: Plot) -> float:
        usual = (
            LABELLED_MAP if _is_labelled_map(plot) else ALONE if len(plots) == 1 else AMONG_OTHERS
        )
        return max(usual, least, len(plot.x.ticks or ()) * _per_name(plot) + AXIS_TEXTS) * em

    across = min(figure.columns or 4, len(figure.plots))
    names = longest([str(name) for plot in plots for _, name in plot.y.ticks or ()])
    entries = [entry.text for plot in plots for entry in legend_of(plot)]
    key = longest(entries) + 2.5 * em * bool(entries) + 4 * em * any(map(colour_bars_of, plots))
    margin = 3 * em * any(plot.margin for plot in plots)
    return across * max(map(own, plots), default=0) + names + key + margin


def widest(figure: Figure, lettering: Lettering) -> float:
    """Squares have no use for more width than their usual height takes."""
    if all(plot.square for plot in figure.plots if plot):
        return wished_width(figure, lettering, USUAL_SQUARE + AXIS_TEXTS)
    return math.inf


def in_columns(figure: Figure, width: float, lettering: Lettering) -> Figure:
    """As many plots in a row as stay legible, and rows that are about equally full."""
    if figure.columns or not figure.plots:
        return figure
    count, most = len(figure.plots), max(int(width / (0.9 * AMONG_OTHERS * lettering.size)), 1)
    return replace(figure, columns=math.ceil(count / math.ceil(count / most)))


def measured(figure: Figure, width: float, lettering: Lettering) -> Measured:
    """At the height that it takes by itself."""
    natural = _laid_out(_unlabelled(figure), width, None, lettering)
    return replace(natural, is_map=any(map(_is_labelled_map, filter(None, figure.plots))))


def wished_height(natural: Measured, fills: bool) -> float:
    """Of its axes, from the top of the first row of plots to the bottom of the last.

    A square that `fills` its width does so however large that makes it.
    """
    frames, em = natural.layout.frames, natural.lettering.size
    if is_rigid(natural):
        largest = math.inf if fills else natural.rows * USUAL_SQUARE * em + natural.gaps
        return min(natural.axes.height, largest)
    usual = min(max(USUAL_ASPECT * frames[0].area.width, LOWEST * em), HIGHEST * em)
    if natural.rows > 1 or any(frame.plot.y.ticks for frame in frames):
        usual = LOWEST * em
    return natural.rows * max(usual, least_height(natural)) + natural.gaps


def least_height(natural: Measured) -> float:
    """Of one plot, for every name along its side to stand there."""

    def needed(frame: Frame) -> float:
        lines = max((text.count("\n") + 1 for _, text in frame.y.ticks), default=1)
        return len(frame.plot.y.ticks or ()) * max(_per_name(frame.plot), PER_NAME * lines)

    most, em = max(map(needed, natural.layout.frames)), natural.lettering.size
    if natural.is_map and natural.rows == 1:
        most = min(natural.axes.height / em, LEAST_MAP) - 1
    return em * min(max(most + 1, 0.7 * LOWEST), TALLEST)


def is_rigid(natural: Measured) -> bool:
    """Whether its width sets its height."""
    return all(frame.plot.square for frame in natural.layout.frames)


def fitted(figure: Figure, natural: Measured, width: float, height: float) -> Measured:
    """No wider than `width` in all, and with axes as near to `height` as their shape allows."""
    each = max((height - natural.gaps) / natural.rows, LEAST_SIDE * natural.lettering.size)
    return _laid_out(figure, width, each, natural.lettering)


def _laid_out(figure: Figure, width: float, each: float | None, lettering: Lettering) -> Measured:
    width += 2 * EDGE * lettering.size - 1  # The page has its own gaps.
    return Measured(lay_out(figure, width, None, lettering, panel=AsPanel(each)), lettering)


def _unlabelled(figure: Figure) -> Figure:
    """Labels take most of the time to place, and no room."""

    def plot(given: Plot) -> Plot:
        return replace(given, layers=[c for c in given.layers if not isinstance(c, Callout)])

    return replace(figure, plots=[each and plot(each) for each in figure.plots])


def _is_labelled_map(plot: Plot) -> bool:
    """Such as an embedding, which leaves labels out when it has no room for them."""
    return not plot.x.scale and sum(isinstance(layer, Callout) for layer in plot.layers) > 3


def _per_name(plot: Plot) -> float:
    dots = any(isinstance(each, Points) and isinstance(each.size, Shares) for each in plot.layers)
    return PER_DOT if dots or plot.margin else PER_NAME


def _around(boxes: list[Box]) -> Box:
    left, top = min(box.left for box in boxes), min(box.top for box in boxes)
    right, bottom = max(box.right for box in boxes), max(box.bottom for box in boxes)
    return Box(left, top, right - left, bottom - top)
