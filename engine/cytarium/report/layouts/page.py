"""Where everything goes on one page, in points. Axes line up along rows and down columns."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from cytarium.report.figures.figure import Figure
from cytarium.report.figures.layout import Layout
from cytarium.report.figures.legend import Key, colour_bars_of, legend_of, low_key
from cytarium.report.figures.lettering import Box, Lettering, Text
from cytarium.report.figures.plot_grid import SMALL_TEXT
from cytarium.report.layouts import sizing
from cytarium.report.layouts.grid import Spot, spots_of
from cytarium.report.layouts.writing import paragraph, table_layout, table_width
from cytarium.workflow.steps.layouts import GRID_COLUMNS, FigureLayout, Panel

POINTS_PER_MM = 72 / 25.4
LETTER_SIZE = 1.25
# In ems. An axis moves at most `NEAR` to line up with one above or below it.
MARGIN, GUTTER, ROW_GAP, NEAR, LEAST_HEIGHT = 0.4, 1.6, 1.1, 5, 4
NARROWEST_KEY = 24
MOST_STRETCH, MOST_WIDENING = 1.6, 1.75

SharedKey = tuple[Figure, list[int]]
"""A figure that has the key, and the panels that share it."""


@dataclass(frozen=True)
class Item:
    """A panel with what it shows. `remark` is a warning, which stands under its title."""

    panel: Panel
    value: Figure | pd.DataFrame | str
    letter: str = ""
    title: str = ""
    remark: str = ""


@dataclass(frozen=True)
class Part:
    """A layout whose corner lies at `left`, `top`."""

    layout: Layout
    left: float
    top: float


@dataclass
class Page:
    """`slots` has the room of each panel, and `bold` the texts that stand out.

    `too_narrow` has the panels that spill out of their room.
    """

    width: float
    height: float = 0
    parts: list[Part] = field(default_factory=list)
    slots: list[Box] = field(default_factory=list)
    bold: list[Text] = field(default_factory=list)
    too_narrow: list[int] = field(default_factory=list)
    too_low: str = ""


def page_of(
    items: Sequence[Item], layout: FigureLayout, usual: Lettering, heading: str = "", foot: str = ""
) -> Page:
    items, keys = _with_shared_keys(items) if layout.shared_legends else (items, [])
    setter = _Setter(items, keys, layout, usual)
    heights = setter.wished_heights()
    page = setter.page(heights, heading, foot)
    if layout.height_mm is None:
        return page
    wanted = layout.height_mm * POINTS_PER_MM
    for _ in range(8):
        if not heights or 0 <= wanted - page.height < usual.size:
            break
        axes = setter.height_of_axes
        factor = float(np.clip(1 + (wanted - page.height - 2) / axes, 0.2, MOST_STRETCH))
        heights = {p: max(h * factor, LEAST_HEIGHT * usual.size) for p, h in heights.items()}
        before, page = page.height, setter.page(heights, heading, foot)
        if page.height == before:
            break
    # What cannot be made to fit is not cut off.
    if page.height > wanted:
        page.too_low = f"The panels need a height of {page.height / POINTS_PER_MM + 0.5:.0f} mm."
    page.height = max(page.height, wanted)
    return page


def _with_shared_keys(items: Sequence[Item]) -> tuple[list[Item], list[SharedKey]]:
    """Panels without the legends and colour bars that they have in common, and those."""
    sharers: dict[tuple[str, object], list[int]] = defaultdict(list)
    for place, item in enumerate(items):
        plots = [*filter(None, item.value.plots)] if isinstance(item.value, Figure) else []
        legends = {legend_of(plot) for plot in plots} - {()}
        bars = {colour_bars_of(plot) for plot in plots} - {()}
        # The sizes of a dot plot's key hold for that plot alone.
        if len(legends) == 1 and not any(entry.share for entry in next(iter(legends))):
            entries = (e for e in legends.pop() if not e.heading)
            meaning = tuple((e.text, e.symbol if e.colour is None else e.colour) for e in entries)
            sharers["legend", meaning].append(place)
        if len(bars) == 1:
            sharers["colour_bars", bars.pop()].append(place)
    stripped, keys = list(items), []
    for (kind, _), places in sharers.items():
        if len(places) > 1:
            other = "legend" if kind == "colour_bars" else "colour_bars"
            keys.append((_without(items[places[0]].value, other), places))
            for place in places:
                stripped[place] = replace(
                    stripped[place], value=_without(stripped[place].value, kind)
                )
    return stripped, keys


def _without(figure: object, kind: str) -> Figure:
    assert isinstance(figure, Figure)
    off: dict[str, object] = {kind: False}
    return replace(figure, plots=[p and replace(p, **off) for p in figure.plots])  # type: ignore[arg-type]


class _Setter:
    def __init__(
        self,
        items: Sequence[Item],
        keys: list[SharedKey],
        layout: FigureLayout,
        usual: Lettering,
    ) -> None:
        self.items, self.keys, self.layout, self.usual = items, keys, layout, usual
        self.width, self.margin = layout.width_mm * POINTS_PER_MM, MARGIN * usual.size
        self.gutter = GUTTER * usual.size
        self.pitch = (self.width - 2 * self.margin + self.gutter) / GRID_COLUMNS
        wishes = [*map(self._wish, items)]
        mosts = [*map(self._most_columns, items, wishes, strict=True)]
        self.spots = spots_of([item.panel for item in items], wishes, mosts)
        self.figures = {
            place: sizing.in_columns(item.value, self._room(place), usual)
            for place, item in enumerate(items)
            if isinstance(item.value, Figure) and any(item.value.plots)
        }
        self.natural = {
            place: sizing.measured(figure, self._room(place), usual)
            for place, figure in self.figures.items()
        }
        self.indents = self._indents()
        for place, indent in self.indents.items():
            if indent:
                room = self._room(place) - indent
                self.natural[place] = sizing.measured(self.figures[place], room, usual)
        self.height_of_axes = 1.0

    def wished_heights(self) -> dict[int, float]:
        """Of each figure's axes: one for a row, unless that would distort some of them."""
        own = {
            p: sizing.wished_height(natural, bool(self.items[p].panel.span))
            for p, natural in self.natural.items()
        }
        typed = {p: mm * POINTS_PER_MM for p in own if (mm := self.items[p].panel.height_mm)}
        heights = {}
        for place, spot in ((p, self.spots[p]) for p in own):
            row = [
                p for p in own if (self.spots[p].row, self.spots[p].rows) == (spot.row, spot.rows)
            ]
            rigid = [own[p] for p in row if sizing.is_rigid(self.natural[p])]
            least = {p: sizing.least_height(self.natural[p]) for p in row}
            height = max(min(rigid) if rigid else max(own[p] for p in row), *least.values())
            height = max((typed[p] for p in row if p in typed), default=height)
            like = own[place] / MOST_STRETCH <= height <= own[place] * MOST_STRETCH
            like |= len(self.figures[place].plots) == 1 and height <= self._room(place)
            heights[place] = typed.get(place, height if like else own[place])
        return heights

    def page(self, heights: dict[int, float], heading: str, foot: str) -> Page:
        page, em, inner = Page(self.width), self.usual.size, self.width - 2 * self.margin
        y = self.margin
        if heading:
            large = self.usual.scaled(LETTER_SIZE)
            heading = large.wrapped(heading, 0.9 * inner)  # Bold letters are wider.
            page.bold.append(
                Text(heading, self.margin, y + large.height(heading) / 2, large.size, 0)
            )
            y += large.height(heading) + ROW_GAP * em / 2
        places = range(len(self.items))
        rows = max((spot.last_row + 1 for spot in self.spots), default=0)
        bodies = {p: self._body(p, heights.get(p, 0)) for p in places}
        heads = {p: self._head(p) for p in places}
        tops, starts, slots = dict[int, float](), dict[int, float](), dict[int, Box]()
        self.height_of_axes = 1.0
        for row in range(rows):
            beginning = [p for p in places if self.spots[p].row == row]
            ending = [p for p in places if self.spots[p].last_row == row]
            above = {p: self._above(heads[p], bodies[p]) for p in beginning}
            level = max((above[p] for p in beginning if p in self.figures), default=0)
            for place in beginning:
                starts[place] = y
                tops[place] = y + (level if place in self.figures else above[place])
            ends = {p: tops[p] + bodies[p].ink.bottom - bodies[p].axes.top for p in ending}
            # A tall panel ends with those beside it, and so does not set where they end.
            single = [place for place in ending if place in beginning]
            end = max((ends[place] for place in single), default=0)
            for place in ending:
                free = place in self.figures and not self.items[place].panel.height_mm
                if free and place not in beginning and end > ends[place]:
                    bodies[place] = self._body(place, bodies[place].axes.height + end - ends[place])
                    ends[place] = tops[place] + bodies[place].ink.bottom - bodies[place].axes.top
            y = max([y, *ends.values()])
            self.height_of_axes += max((bodies[p].axes.height for p in single), default=0)
            for place in ending:
                slots[place] = Box(
                    self._left(place), starts[place], self._room(place), y - starts[place]
                )
            for figure, sharers in (each for each in self.keys if each[1][-1] in ending):
                page.parts.append(self._key(figure, [slots[p] for p in sharers if p in ending], y))
                y = page.parts[-1].top + page.parts[-1].layout.height
            y += ROW_GAP * em * bool(ending)
        for place in places:
            self._place(page, place, slots[place], heads[place], bodies[place], tops[place])
        y -= ROW_GAP * em * bool(rows and not foot)
        if foot:
            page.parts.append(Part(paragraph(foot, inner, self.usual), self.margin, y))
            y += page.parts[-1].layout.height
        page.height = max(y + self.margin, LEAST_HEIGHT * em)
        return page

    def _place(
        self, page: Page, place: int, slot: Box, head: Layout, body: sizing.Measured, top: float
    ) -> None:
        left = 0.0
        if place in self.natural:
            natural = self.natural[place]
            inset = self.indents[place] + natural.axes.left - natural.ink.left
            spare = max(slot.width - body.ink.width, 0)
            left = float(np.clip(inset - body.axes.left + body.ink.left, 0, spare)) - body.ink.left
        page.slots.append(slot)
        if body.ink.width > slot.width + self.gutter / 2:
            page.too_narrow.append(place)
        page.parts.append(Part(head, slot.left, slot.top))
        page.parts.append(Part(body.layout, slot.left + left, top - body.axes.top))
        if letter := self.items[place].letter:
            large = self.usual.scaled(LETTER_SIZE)
            page.bold.append(Text(letter, slot.left, slot.top + large.line / 2, large.size, 0))

    def _above(self, head: Layout, body: sizing.Measured) -> float:
        """From a panel's top to its axes. A letter alone fits the corner beside a plot's title."""
        own, em = body.axes.top - body.ink.top, self.usual.size
        if head.texts or body.axes.left - body.ink.left < 2 * em:
            return head.height + own
        return max(head.height + 0.3 * em, own)

    def _head(self, place: int) -> Layout:
        """The title and the remark, on the letter's line."""
        item, usual, large = self.items[place], self.usual, self.usual.scaled(LETTER_SIZE)
        left = large.width(item.letter) + 0.9 * usual.size if item.letter else 0
        room = self._room(place) - left
        text = "\n".join(usual.wrapped(each, room, 4) for each in (item.title, item.remark) if each)
        top = (large.line - usual.line) * 0.7
        texts = [Text(text, left, top + usual.height(text) / 2, usual.size, 0)] * bool(text)
        height = max(large.height(item.letter), usual.height(text) and top + usual.height(text))
        return Layout(room, height and height + 0.3 * usual.size, [], Key(), texts)

    def _body(self, place: int, height: float) -> sizing.Measured:
        value, room = self.items[place].value, self._room(place)
        if place in self.figures:
            room -= self.indents[place]
            return sizing.fitted(self.figures[place], self.natural[place], room, height)
        if isinstance(value, pd.DataFrame):
            layout = table_layout(value, self.layout.wording, room, self.usual)
        else:
            layout = paragraph(value if isinstance(value, str) else value.caption, room, self.usual)
        return sizing.Measured(layout, self.usual)

    def _key(self, figure: Figure, slots: Sequence[Box], top: float) -> Part:
        """Centred under the last panels that share it."""
        plots, em = [*filter(None, figure.plots)], self.usual.size
        entries = next(filter(None, map(legend_of, plots)), ())
        bars = next(filter(None, map(colour_bars_of, plots)), ())
        left, right = min(slot.left for slot in slots), max(slot.right for slot in slots)
        room = min(max(right - left, NARROWEST_KEY * em), self.width - 2 * self.margin)
        key = low_key(entries, bars, room, self.usual.scaled(SMALL_TEXT), 1)
        x = min((left + right - key.width) / 2, self.width - self.margin - key.width)
        return Part(Layout(key.width, key.height, [], key), max(x, self.margin), top + em / 2)

    def _indents(self) -> dict[int, float]:
        """How far each figure moves right for its y axis to stand under those in its column."""
        own = {place: each.axes.left - each.ink.left for place, each in self.natural.items()}
        indents: dict[int, float] = {}
        for first in sorted(own, key=lambda place: -own[place]):
            if first in indents:
                continue
            for place in own.keys() - indents.keys():
                near = min(NEAR * self.usual.size, self._room(place) / 5)
                under = self.spots[place].column == self.spots[first].column
                if under and own[first] - own[place] <= near:
                    indents[place] = own[first] - own[place]
        return indents

    def _wish(self, item: Item) -> int:
        if isinstance(item.value, Figure):
            width = sizing.wished_width(item.value, self.usual)
        elif isinstance(item.value, pd.DataFrame):
            width = table_width(item.value, self.layout.wording, self.usual) + self.pitch / 2
        else:
            width = self.width / 3 if item.panel.output else self.width
        return int(np.clip(math.ceil((width + self.gutter) / self.pitch - 0.5), 3, GRID_COLUMNS))

    def _most_columns(self, item: Item, wish: int) -> float:
        widest = math.inf
        if isinstance(item.value, Figure):
            widest = sizing.widest(item.value, self.usual)
        return min(MOST_WIDENING * wish, max((widest + self.gutter) / self.pitch + 0.5, wish))

    def _left(self, place: int) -> float:
        return self.margin + self.spots[place].column * self.pitch

    def _room(self, place: int) -> float:
        spot: Spot = self.spots[place]
        return max(spot.columns * self.pitch - self.gutter, self.usual.size)
