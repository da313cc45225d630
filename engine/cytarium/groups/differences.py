"""The three questions, asked of every population under one design."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

import numpy as np
import pandas as pd

from cytarium.arrays import Array, Float64, Integers
from cytarium.data.sheet.contrasts import Design
from cytarium.decisions import Decision
from cytarium.groups.abundance import compare_abundance
from cytarium.groups.distribution import compare_shapes, markers_of, reasons_withheld
from cytarium.groups.state import LEAST_CELLS, State, compare_counts, compare_medians
from cytarium.groups.stated import StatedDesign
from cytarium.groups.summaries import Summaries
from cytarium.groups.testing import adjusted_together
from cytarium.numerics.linear_model import Estimates
from cytarium.parallel import map_on_cores
from cytarium.progress import SILENT, Progress
from cytarium.wording import listed

Topic = Literal["abundance", "state", "distribution"]
TOPICS: tuple[Topic, ...] = get_args(Topic)

# The `feature` of the tests that are about no marker or gene.
SHARE, DISTRIBUTION = "share", "distribution"

_NUMBERS = ("effect", "low", "high", "p")
_TEXTS = ("population", "feature", "contrast", "note")


@dataclass(frozen=True, eq=False)
class Differences:
    """Each table has a row per population, feature and contrast that has an effect.

    `before` and `after` are the groups' means at a contrast's ends: percent of the parent,
    instrument units or counts per million. A gene's two lie the model's effect apart, and so do a
    share's, but for a trend. `leading` is populations × contrasts: the row of `Shapes.moments` in
    which a distribution differs most, or -1.
    """

    stated: StatedDesign
    abundance: pd.DataFrame
    state: pd.DataFrame
    distribution: pd.DataFrame
    leading: Integers
    decisions: tuple[Decision, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def design(self) -> Design:
        return self.stated.design

    @cached_property
    def tables(self) -> dict[Topic, pd.DataFrame]:
        return {topic: getattr(self, topic) for topic in TOPICS}

    @cached_property
    def has_p(self) -> bool:
        return any(table["p"].notna().any() for table in self.tables.values())

    def tests_of(self, population: str, feature: str) -> pd.DataFrame:
        """A row per contrast. `feature` is a marker, a gene, `SHARE` or `DISTRIBUTION`."""
        table = self.tables[topic_of(feature)]
        return table[(table["population"] == population) & (table["feature"] == feature)]


def topic_of(feature: str) -> Topic:
    topics: dict[str, Topic] = {SHARE: "abundance", DISTRIBUTION: "distribution"}
    return topics.get(feature, "state")


def compare(summaries: Summaries, stated: StatedDesign, progress: Progress = SILENT) -> Differences:
    design = stated.design
    assert tuple(stated.sheet.index) == summaries.samples
    abundance = _abundance(summaries, design)
    state = _state(summaries, design, progress.part(0.05, 0.6))
    distribution, leading = _distribution(summaries, design, progress.part(0.6, 1))
    tables = (abundance, state, distribution)
    rates = adjusted_together([table["p"].to_numpy() for table in tables])
    for table, own in zip(tables, rates, strict=True):
        table.insert(table.columns.tolist().index("p") + 1, "p_adjusted", own)
    described = set(state["population"].unique())
    names = (summaries.references[place] for place in summaries.distinct)
    small = [name for name in names if name not in described]
    notes = [f"Too few {summaries.noun} to compare the state of {listed(small)}."] * bool(small)
    return Differences(stated, *tables, leading, design.decisions, tuple(notes))


def in_own_units(summaries: Summaries, features: Integers, levels: Float64) -> Float64:
    """From the scale that is tested. `levels` has a row for each of `features`."""
    if summaries.level != "median":
        return np.exp2(levels) if summaries.level == "counts" else levels
    values = np.empty_like(levels)
    for feature in np.unique(features):
        values[features == feature] = summaries.scales[feature].invert(levels[features == feature])
    return values


def _abundance(summaries: Summaries, design: Design) -> pd.DataFrame:
    places = np.array([place for place in summaries.distinct if place], np.intp)
    if not len(places):
        return _empty()
    counts = summaries.counts
    parents = [summaries.populations[place].parent or 0 for place in places]
    found = compare_abundance(
        design, counts[places], counts[parents], _partitions(summaries, places)
    )
    names = np.array(summaries.references, object)[places]
    notes = np.full(found.tests.p.shape, "", object)
    for (row, contrast), movers in found.follows.items():
        notes[row, contrast] = f"may only follow the change in {listed(names[list(movers)], 3)}"
    # A trend's effect is that of a line through all steps, which may pass far from the two ends.
    is_trend = np.array([each.kind == "trend" for each in design.contrasts])
    modelled = _effect_apart(_ends(design, found.log_odds), found.tests.effect)
    shares = [
        100 * np.where(is_trend, plain, 1 / (1 + np.exp2(-log_odds)))
        for plain, log_odds in zip(_ends(design, found.shares), modelled, strict=True)
    ]
    return _table(summaries, design, places, [SHARE], 0 * places, found.tests, shares, notes)


def _partitions(summaries: Summaries, places: Integers) -> list[Integers]:
    """Rows of `places` that divide one parent: its clusters, or its labels."""
    families: dict[object, list[int]] = {}
    for row, place in enumerate(places):
        if (each := summaries.populations[place]).source in ("cluster", "label"):
            families.setdefault((each.parent, each.source), []).append(row)
    return [np.array(rows) for rows in families.values() if len(rows) > 2]


def _state(summaries: Summaries, design: Design, progress: Progress) -> pd.DataFrame:
    enough = np.nan_to_num(summaries.counts) @ design.pooling >= LEAST_CELLS
    places = [p for p in summaries.distinct if enough[p].sum() > 1]
    places = [p for p in places if len(summaries.levels[p].features)]
    # Markers are few, so those of all populations lend each other their variances.
    families = [places] if summaries.level == "median" and places else [[p] for p in places]

    def test(family: Sequence[int]) -> tuple[Integers, Integers, State]:
        own = [summaries.levels[place] for place in family]
        owners = np.repeat(family, [len(each.features) for each in own])
        values = np.vstack([each.values for each in own]).astype(np.float64)
        if summaries.level == "counts":
            found = compare_counts(design, values, summaries.counts[family[0]], own[0].squares)
        else:
            spreads = np.concatenate([each.spreads for each in own])
            found = compare_medians(design, values, summaries.counts[owners], spreads)
        features = np.concatenate([each.features for each in own])
        return owners[found.features], features[found.features], found

    parts = map_on_cores(test, families, progress, "Comparing levels")
    if not parts:
        return _empty()
    owners, features = (np.concatenate([part[at] for part in parts]) for at in (0, 1))
    tests = _stacked([found.tests for *_, found in parts])
    ends = _ends(design, np.vstack([found.levels for *_, found in parts]))
    if summaries.level == "counts":
        ends = _effect_apart(ends, tests.effect)
    ends = [in_own_units(summaries, features, each) for each in ends]
    return _table(summaries, design, owners, summaries.features, features, tests, ends)


def _distribution(
    summaries: Summaries, design: Design, progress: Progress
) -> tuple[pd.DataFrame, Integers]:
    places, names = np.array(summaries.distinct, np.intp), summaries.dimensions
    leading = np.full((len(summaries.populations), len(design.contrasts)), -1)
    if not len(places):
        return _empty(), leading
    parts = map_on_cores(
        lambda place: compare_shapes(design, summaries.profiles[place].shapes, len(names)),
        summaries.distinct,
        progress,
        "Comparing distributions",
    )
    leading[places] = [each.leading for each in parts]
    notes = np.full(leading[places].shape, "", object)
    for at, moment in np.ndenumerate(leading[places]):
        if moment >= 0:
            kind, markers = markers_of(int(moment), len(names))
            notes[at] = f"most in the {kind} of {listed(names[marker] for marker in markers)}"
    tests = _stacked([each.tests for each in parts])
    whole = ([DISTRIBUTION], 0 * places, tests)
    return _table(summaries, design, places, *whole, (), notes, reasons_withheld(design)), leading


def _ends(design: Design, levels: Float64) -> list[Float64]:
    """Features × contrasts: the mean of the pools before, and of those after."""
    known, ends = np.isfinite(levels), []
    for end in ("before", "after"):
        inside = np.transpose(
            [getattr(c, end)[design.levels] & (c.kind != "interaction") for c in design.contrasts]
        ).astype(np.float64)
        with np.errstate(invalid="ignore"):
            ends.append(np.where(known, levels, 0) @ inside / (known @ inside))
    return ends


def _effect_apart(ends: Sequence[Float64], effects: Float64) -> list[Float64]:
    """About their middle. The model weighs the samples, so plain means do not give its effect."""
    middle = (ends[0] + ends[1]) / 2
    return [middle - effects / 2, middle + effects / 2]


def _stacked(parts: Sequence[Estimates]) -> Estimates:
    return Estimates(*(np.vstack([getattr(part, name) for part in parts]) for name in _NUMBERS))


def _table(
    summaries: Summaries,
    design: Design,
    places: Integers,
    names: Sequence[str],
    features: Integers,
    tests: Estimates,
    ends: Sequence[Float64],
    notes: Array | None = None,
    withheld: Sequence[str] = (),
) -> pd.DataFrame:
    """`withheld` has, by contrast, the reason for no p-value, if it is not the design's own."""
    rows, columns = np.nonzero(np.isfinite(tests.effect))
    contrasts = design.contrasts
    few = f"No p-value: too few samples have enough {summaries.noun}."
    reasons = ["", *(each or few for each in withheld or [c.withheld for c in contrasts])]
    note = _named(reasons, (columns + 1) * np.isnan(tests.p[rows, columns]))
    if notes is not None:
        texts = zip(notes[rows, columns], note, strict=True)
        note = pd.Categorical(["; ".join(filter(None, both)) for both in texts])
    table = {
        "population": _named(summaries.references, places[rows]),
        "feature": _named(names, features[rows]),
        "contrast": _named([contrast.name for contrast in contrasts], columns),
        **{name: getattr(tests, name)[rows, columns] for name in _NUMBERS},
        **{name: end[rows, columns] for name, end in zip(("before", "after"), ends, strict=False)},
    }
    return pd.DataFrame(table | {"note": note})


def _named(names: Sequence[str], places: Integers) -> pd.Categorical:
    codes, distinct = pd.factorize(pd.Index(names, dtype=str))
    return pd.Categorical.from_codes(codes[places], distinct)


def _empty() -> pd.DataFrame:
    names = (*_TEXTS[:-1], *_NUMBERS, "before", "after", _TEXTS[-1])
    return pd.DataFrame({n: pd.Series([], dtype=str if n in _TEXTS else float) for n in names})
