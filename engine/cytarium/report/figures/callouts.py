"""Where a plot's labels go: near what they name, and clear of the data and of each other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cytarium.arrays import Array
from cytarium.report.figures.figure import Callout, Colour, Fill, Labels, Line, Plot, Points
from cytarium.report.figures.lettering import Box, Lettering, Text
from cytarium.report.figures.rulers import Ruler

CELLS = 72  # the places tried, along each side
MOST_POINTS_AVOIDED = 20_000
MOST_POINTS_NAMED = 48
# What a place costs, against 1 for each em between the label and what it names.
COVERING, CROSSING, HIDING, MISLEADING, LEAVING, STRAYING = 2.5, 7, 12, 4, 200, 0.25
TRESPASSING = 30
WANDERING = 4  # for each square of the ems beyond NEAR
WIDEST, STRIPE, NEAR = 12, 0.28, 3  # in ems
CLEAR = 0.45  # the ems that labels keep from a point that has a label of its own
CUTTING = 30  # the cost of a label and a leader line that meet
FULLEST = 0.22  # the share of a plot that labels may take before they shrink

Point = tuple[float, float]


@dataclass(frozen=True)
class Placed:
    """A label's text on its `box`, with a `leader` line if it stands apart from what it names."""

    text: Text
    box: Box
    callout: Callout | None = None
    leader: tuple[Point, Point] | None = None

    @property
    def middle(self) -> Point:
        return self.box.left + self.box.width / 2, self.box.top + self.box.height / 2

    @property
    def stripe(self) -> tuple[Box, Colour] | None:
        if self.callout is None or self.callout.colour is None:
            return None
        em, box = self.text.size, self.box
        return Box(
            box.left + 0.15 * em, box.top + 0.15 * em, STRIPE * em, box.height - 0.3 * em
        ), self.callout.colour


@dataclass(frozen=True)
class Panel:
    """A plot's area, in which positions on its axes have their places."""

    area: Box
    x: Ruler
    y: Ruler

    def place(self, x: float | Array, y: float | Array) -> Array:
        """As a pair, or as two rows."""
        across = self.area.left + self.x.share(x) * self.area.width
        return np.array([across, self.area.bottom - self.y.share(y) * self.area.height])

    def position(self, x: float, y: float) -> Point:
        across = self.x.position((x - self.area.left) / self.area.width)
        return across, self.y.position((self.area.bottom - y) / self.area.height)

    def within(self, x: Array, y: Array, most: int) -> Array:
        """The places of those that are in sight, of at most so many points."""
        every = len(x) // most + 1
        places = self.place(np.asarray(x[::every], float), np.asarray(y[::every], float))
        inside = (places[0] >= self.area.left - 1) & (places[0] <= self.area.right + 1)
        inside &= (places[1] >= self.area.top - 1) & (places[1] <= self.area.bottom + 1)
        return np.asarray(places[:, inside])


def placed_labels(
    plot: Plot, panel: Panel, lettering: Lettering, kept: Mapping[str, Point] | None = None
) -> list[Placed]:
    """Given offsets to be `kept`, by identity, it looks for no new places."""
    placed: list[Placed] = []
    for layer in plot.layers:
        if isinstance(layer, Labels):
            placed += _fixed(layer, panel, lettering, placed)
    callouts = [layer for layer in plot.layers if isinstance(layer, Callout) and layer.text]
    named = [(c, own) for c in callouts if (own := panel.within(c.x, c.y, 2000)).size]
    if not named:
        return placed
    area = panel.area
    needed = sum(lettering.width(c.text) * lettering.height(c.text) for c, _ in named)
    lettering = lettering.scaled(min(np.sqrt(FULLEST * area.width * area.height / needed), 1))
    pins = [own[:, 0] for c, own in named if _names_one_point(c)]
    em = lettering.size
    search = _Search(plot, panel, [own for _, own in named], pins, em)
    # Those that were dragged come first, then those with the least choice of places.
    spread = [(c.offset is None, float(np.ptp(own, axis=1).sum())) for c, own in named]
    for index in sorted(range(len(named)), key=spread.__getitem__):
        callout, own = named[index]
        text = lettering.wrapped(callout.text, min(0.7 * area.width, WIDEST * em), 4)
        stripe = 2 * STRIPE * em * (callout.colour is not None)
        size = lettering.width(text) + 0.4 * em + stripe, lettering.height(text)
        middle = None
        if offset := callout.offset or (kept or {}).get(callout.identity):
            middle = panel.place(*(callout.anchor + offset * _spans(plot))).tolist()
        elif kept is None:
            middle = search.best(index, callout, size, placed)
        if middle:
            box = _box_in(area, middle[0], middle[1], *size)
            centred = Text(text, box.left + (box.width + stripe) / 2, box.top + box.height / 2, em)
            doubtful = _names_one_point(callout) and search.has_rival(box, own)
            placed.append(Placed(centred, box, callout, _leader(box, own, 0 if doubtful else em)))
    return placed


@dataclass
class _Search:
    """A grid of places for labels.

    `named` has the places of what each label names, and `pins` those that are a single point.
    """

    plot: Plot
    panel: Panel
    named: Sequence[Array]
    pins: Sequence[Array]
    em: float

    def best(self, index: int, callout: Callout, size: Point, taken: list[Placed]) -> Point | None:
        (xs, ys), (width, height), own = self._places, size, self.named[index]
        area, anchor = self.panel.area, self.panel.place(*callout.anchor)
        cost = _distances(xs, ys, own, width / 2, height / 2) / self.em
        # Better over some data than across the plot, where it would seem to name something else.
        cost += np.maximum(cost - NEAR, 0) ** 2 * WANDERING
        cost += STRAYING / self.em * np.hypot(xs - anchor[0], ys[:, np.newaxis] - anchor[1])
        cost += MISLEADING * np.minimum(self._further[index] / self.em, 1.5)
        if callout.among:
            cost += LEAVING * self._further[index] / self.em
        elif callout.outline:
            # Within another gate's outline it would seem to name that gate.
            middle = own.mean(axis=1, keepdims=True)
            for points in self.named:
                low, high = points.min(axis=1, keepdims=True), points.max(axis=1, keepdims=True)
                if ((middle < low) | (middle > high)).any():
                    across, down = (self._places > low) & (self._places < high)
                    cost[np.ix_(down, across)] += TRESPASSING
        covered = self._obstacles + HIDING * _counted(own, area) / own.shape[1]
        cost += _sums(covered, width / area.width, height / area.height)
        cost[:, np.minimum(xs - area.left, area.right - xs) < width / 2 + 0.15 * self.em] = np.inf
        cost[np.minimum(ys - area.top, area.bottom - ys) < height / 2 + 0.15 * self.em] = np.inf
        clear = CLEAR * self.em
        pins = [Box(x - clear, y - clear, 2 * clear, 2 * clear) for x, y in self.pins]
        for other in (*pins, *(label.box for label in taken)):
            across = (xs > other.left - width / 2) & (xs < other.right + width / 2)
            down = (ys > other.top - height / 2) & (ys < other.bottom + height / 2)
            cost[np.ix_(down, across)] = np.inf
        if _names_one_point(callout):
            cost += CUTTING * self._cuts(own[:, 0], size, taken)
        row, column = divmod(int(cost.argmin()), CELLS)
        return None if np.isinf(cost[row, column]) else (xs[column], ys[row])

    def has_rival(self, box: Box, own: Array) -> bool:
        """Whether another point is about as near to a label as its own."""
        gaps = np.hypot(*(self._dots - _nearest_on(box, self._dots)))
        reach = np.hypot(*(own - _nearest_on(box, own))).min() + self.em
        return bool(np.any((gaps < reach) & (self._dots != own).any(axis=0)))

    def _cuts(self, point: Array, size: Point, taken: list[Placed]) -> Array:
        """Where a label would lie on a leader, or its own would pass under another label."""
        (xs, ys), (width, height), (x, y) = self._places, size, point
        shares = np.linspace(0, 1, 12)[:, np.newaxis]
        along_x = x + shares * (np.clip(x, xs - width / 2, xs + width / 2) - x)
        along_y = y + shares * (np.clip(y, ys - height / 2, ys + height / 2) - y)
        cuts = np.zeros((CELLS, CELLS), bool)
        for label in taken:
            across = (along_x > label.box.left) & (along_x < label.box.right)
            down = (along_y > label.box.top) & (along_y < label.box.bottom)
            cuts |= down.T @ across
            if label.leader:
                line = np.linspace(*label.leader, len(shares)).T
                cuts |= _distances(xs, ys, line, width / 2, height / 2) == 0
        return cuts

    @cached_property
    def _dots(self) -> Array:
        layers = (layer for layer in self.plot.layers if isinstance(layer, Points))
        places = (self.panel.within(layer.x, layer.y, MOST_POINTS_AVOIDED) for layer in layers)
        return np.hstack([np.empty((2, 0)), *places])

    @cached_property
    def _places(self) -> tuple[Array, Array]:
        area, shares = self.panel.area, (np.arange(CELLS) + 0.5) / CELLS
        return area.left + shares * area.width, area.top + shares * area.height

    @cached_property
    def _further(self) -> Array:
        """How much further each place is from what a label names than from the nearest other."""
        reach = np.array([_distances(*self._places, own, 0, 0) for own in self.named])
        return np.asarray(reach - reach.min(axis=0))

    @cached_property
    def _obstacles(self) -> Array:
        """What it costs to cover each cell."""
        area, lines = self.panel.area, np.zeros((CELLS, CELLS))
        dots = _counted(self._dots, area)
        for layer in self.plot.layers:
            if isinstance(layer, Line | Fill) and len(layer.x):
                steps = np.linspace(0, len(layer.x) - 1, max(len(layer.x), 8 * CELLS))
                x, y = (np.interp(steps, np.arange(len(side)), side) for side in (layer.x, layer.y))
                lines += _counted(self.panel.within(x, y, MOST_POINTS_AVOIDED), area)
        square_ems = area.width * area.height / (CELLS * self.em) ** 2
        return np.asarray(square_ems * (COVERING * dots / (dots + 1.5) + CROSSING * (lines > 0)))


def offset_of(callout: Callout, plot: Plot, position: Point) -> Point:
    """The offset that puts the label's middle at `position` on the axes."""
    x, y = (np.subtract(position, callout.anchor) / _spans(plot)).round(6).tolist()
    return x, y


def _spans(plot: Plot) -> Array:
    return np.array([np.ptp(axis.limits or (0, 1)) for axis in (plot.x, plot.y)])


def _fixed(labels: Labels, panel: Panel, usual: Lettering, before: list[Placed]) -> list[Placed]:
    places = panel.place(np.asarray(labels.x, float), np.asarray(labels.y, float)).T.tolist()
    pairs = zip(places, labels.texts, strict=True)
    shown = [(x, y, text) for (x, y), text in pairs if text and panel.area.holds(x, y)]
    placed: list[Placed] = []
    for lettering in (usual, usual.scaled(0.8), usual.scaled(0)):
        placed = []
        for x, y, whole in shown:
            text = lettering.wrapped(whole, panel.area.width - 0.2 * lettering.size)
            width, height = lettering.width(text) + 0.2 * lettering.size, lettering.height(text)
            box = _box_in(panel.area, x, y, width, height)
            if not any(box.meets(other.box) for other in (*before, *placed)):
                middle = Text(text, box.left + width / 2, box.top + height / 2, lettering.size)
                placed.append(Placed(middle, box))
        if len(placed) == len(shown):
            break
    return placed


def _box_in(area: Box, x: float, y: float, width: float, height: float) -> Box:
    left = min(max(x - width / 2, area.left), area.right - width)
    return Box(left, min(max(y - height / 2, area.top), area.bottom - height), width, height)


def _distances(xs: Array, ys: Array, points: Array, half_width: float, half_height: float) -> Array:
    """From a box around each place to the nearest of `points`."""
    x, y = points[:, :: points.shape[1] // MOST_POINTS_NAMED + 1, np.newaxis]
    across = (np.maximum(np.abs(xs - x) - half_width, 0) ** 2).astype(np.float32)
    down = (np.maximum(np.abs(ys - y) - half_height, 0) ** 2).astype(np.float32)
    return np.asarray(np.sqrt((across[:, np.newaxis] + down[..., np.newaxis]).min(axis=0)))


def _counted(places: Array, area: Box) -> Array:
    column = np.clip((places[0] - area.left) * CELLS / area.width, 0, CELLS - 1).astype(int)
    row = np.clip((places[1] - area.top) * CELLS / area.height, 0, CELLS - 1).astype(int)
    return np.bincount(row * CELLS + column, minlength=CELLS**2).reshape(CELLS, CELLS)


def _sums(cells: Array, width: float, height: float) -> Array:
    """Over a window around each cell, whose sides are these shares of the whole."""
    for share in (height, width):
        half, totals = round(share * CELLS / 2), np.vstack([np.zeros(CELLS), cells.cumsum(axis=0)])
        at = np.arange(CELLS)
        cells = (totals[np.minimum(at + half + 1, CELLS)] - totals[np.maximum(at - half, 0)]).T
    return cells


def _names_one_point(callout: Callout) -> bool:
    return len(callout.x) == 1 and not callout.among


def _nearest_on(box: Box, points: Array) -> Array:
    return np.asarray(np.clip(points, [[box.left], [box.top]], [[box.right], [box.bottom]]))


def _leader(box: Box, own: Array, least: float) -> tuple[Point, Point] | None:
    edge = _nearest_on(box, own)
    gaps = np.hypot(*(own - edge))
    ends: Sequence[Array] = edge[:, gaps.argmin()], own[:, gaps.argmin()]
    return None if gaps.min() <= least else ((ends[0][0], ends[0][1]), (ends[1][0], ends[1][1]))
