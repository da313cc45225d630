"""What differs, ranked across populations and questions, each finding in a sentence."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from cytarium.groups.differences import TOPICS, Differences, Topic
from cytarium.groups.distribution import TOO_SMALL, reasons_withheld
from cytarium.groups.effects import PHRASES, model_unit, told_effects
from cytarium.groups.summaries import Summaries
from cytarium.groups.testing import LEVEL
from cytarium.wording import counted, listed

MOST_GENES = 20  # of one population: the rest are in the table of states
LARGEST_EFFECTS = 10
NEARLY_ABSENT = 0.05

TOPIC_TITLES: dict[Topic, str] = {
    "abundance": "Shares",
    "state": "Levels",
    "distribution": "Distributions",
}

_KEYS = ["population", "feature"]
_COLUMNS = [*_KEYS, "contrast", "effect", "low", "high", "unit", "p", "p_adjusted"]


def findings_of(
    differences: Differences, summaries: Summaries, folded: bool = True
) -> pd.DataFrame:
    """A row for each population and feature that differs at 5% false discoveries, surest first.

    Its row is that of its trend, or else of its surest contrast. A design that gives no p-values
    gets its largest effects. If `folded`, populations that look alike share a row.
    """
    found = _findings(differences, summaries)
    found = (_folded(summaries, found) if folded else found).reset_index(drop=True)
    return found.assign(rank=found.index + 1)[["rank", "sentence", "question", *_COLUMNS]]


@lru_cache(maxsize=2)
def _findings(differences: Differences, summaries: Summaries) -> pd.DataFrame:
    trends = _trends(differences)
    parts = []
    for topic, tests in differences.tables.items():
        if differences.has_p:
            table = tests[tests["p_adjusted"] <= LEVEL].sort_values("p", kind="stable")
        else:
            table = tests.sort_values("effect", key=np.abs, ascending=False, kind="stable")
        first = table.sort_values("contrast", key=lambda c: ~c.isin(trends), kind="stable")
        table = table[table.index.isin(first.drop_duplicates(_KEYS).index)]
        if not differences.has_p:
            table = table.head(LARGEST_EFFECTS)
        elif summaries.noun == "cells":
            table = table.groupby("population", observed=True).head(MOST_GENES)
        own: dict[tuple[str, str], list[Any]] = {}
        for test in told(summaries, topic, tests.merge(table[_KEYS])):
            own.setdefault((test.population, test.feature), []).append(test)
        texts = [
            verdict(differences, summaries, topic, own[row.population, row.feature])
            for row in table.itertuples()
        ]
        table = table.assign(unit=model_unit(summaries, topic))
        parts.append(table[_COLUMNS].assign(question=topic, sentence=texts))
    found = pd.concat(parts).astype(dict.fromkeys([*_COLUMNS[:3], "question", "sentence"], str))
    return found.sort_values(["p_adjusted", "p"], kind="stable", ignore_index=True)


def overview(differences: Differences, summaries: Summaries) -> str:
    """How many tests found something, as a sentence."""
    if not differences.has_p:
        reason = next((c.withheld for c in differences.design.contrasts if c.withheld), "")
        reason = reason or f"No p-values: too few samples have enough {summaries.noun}."
        return f"{reason} The largest effects are listed."
    tests = sum(int(table["p"].count()) for table in differences.tables.values())
    untested = f" {TOO_SMALL}" * (set(reasons_withheld(differences.design)) == {TOO_SMALL})
    found = {t: int(differences.tables[t]["p_adjusted"].le(LEVEL).sum()) for t in TOPICS}
    if not any(found.values()):
        text = f"Nothing differs at {LEVEL:.0%} false discoveries, in {counted(tests, 'test')}."
        return text + untested
    level = "a gene’s level" if summaries.noun == "cells" else "a marker’s level"
    about = dict(zip(TOPICS, ["a population’s share", level, "all markers together"], strict=True))
    if summaries.noun == "cells":
        about["distribution"] = "all genes together"
    each = ", ".join(f"{count:,} of {about[topic]}" for topic, count in found.items() if count)
    text = f"Of {counted(tests, 'test')}, these hold at {LEVEL:.0%} false discoveries: {each}."
    if differences.abundance["p"].count() and not found["abundance"]:
        text += " No population’s share is shown to change."
    if summaries.noun == "cells" and found["state"] > MOST_GENES:
        text += f" Each population's first {MOST_GENES} genes are listed."
    return text + untested


def told(summaries: Summaries, topic: Topic, tests: pd.DataFrame) -> list[Any]:
    """The rows, each with its effect as a reader is told it."""
    effects = told_effects(summaries, topic, tests).add_prefix("told_")
    return list(pd.concat([tests, effects], axis=1).itertuples())


def main_test(differences: Differences, tests: Sequence[Any]) -> Any:
    """Of one population and feature: among those that hold, if any, a trend before the surest."""
    trends = _trends(differences)

    def order(test: Any) -> tuple[object, ...]:
        fails, has_no_p = not test.p_adjusted <= LEVEL, bool(np.isnan(test.p))
        size = -abs(test.effect) if has_no_p else test.p
        return fails, has_no_p, test.contrast not in trends, size

    return min(tests, key=order)


def verdict(
    differences: Differences, summaries: Summaries, topic: Topic, tests: Sequence[Any]
) -> str:
    """Of the `told` tests of one population and feature. A series' trend always comes first."""
    main = main_test(differences, tests)
    others = [t.contrast for t in tests if t is not main and t.p_adjusted <= LEVEL]
    also = f" It also differs in {listed(others, 2)}." if others else ""
    text = _sentence(differences, summaries, topic, main)
    return _failed_trend(differences, tests, main) + text + also


def _sentence(differences: Differences, summaries: Summaries, topic: Topic, test: Any) -> str:
    """Of one row of a table of tests. It claims a change only where the test shows one."""
    kinds = {contrast.name: contrast.kind for contrast in differences.design.contrasts}
    place = summaries.place_of(test.population)
    name = summaries.in_a_sentence(place)
    sure = test.p_adjusted <= LEVEL
    if topic == "distribution":
        note = test.note.partition("; ")[0]
        where = f", {note}" if note.startswith("most") else ""
        claim = f"differs{where}" if sure else "is not shown to differ"
        reason = f" {TOO_SMALL}" * (TOO_SMALL in test.note)
        return f"The distribution of {name} {claim} ({_numbers(test)}).{reason}"
    if topic == "abundance":
        whole = summaries.in_a_sentence(summaries.whole_of(place))
        subject, ends = name, f"{amount(test.before)}% to {amount(test.after)}% of {whole}"
    else:
        unit = " per million" * (summaries.level == "counts")
        subject = f"{'Median ' * (summaries.level == 'median')}{test.feature} in {name}"
        ends = f"{amount(test.before)} to {amount(test.after)}{unit}"
    if kinds[test.contrast] == "interaction":
        claim = "responded differently" if sure else "is not shown to respond differently"
    elif sure and (test.after - test.before) * test.effect > 0:
        claim = f"{'rose' if test.effect > 0 else 'fell'} from {ends}"
    elif sure:  # Pairs, covariates or a series' middle can outweigh the plain means.
        claim = f"is {'higher' if test.effect > 0 else 'lower'} by the model"
    else:
        claim = f"went from {ends}"
    follows = f" It {test.note}." if test.note.startswith("may") else ""
    if topic == "abundance" and sure and summaries.populations[place].source == "cluster":
        low, high = sorted([test.before, test.after])
        if low < NEARLY_ABSENT * high:
            follows = " One side nearly lacks it, so it may be another cluster in a new state."
    # A change on a marker's transformed scale says less than its two medians do.
    told_by_ends = topic == "state" and summaries.level == "median" and claim.endswith(ends)
    along = " along a fitted line" * (topic == "abundance" and kinds[test.contrast] == "trend")
    return f"{subject} {claim} ({_numbers(test, not told_by_ends, along)}).{follows}"


def amount(value: float) -> str:
    """Three digits, and no exponent."""
    if abs(value) >= 100:
        return f"{value:,.0f}".replace("-", "−")
    digits = np.format_float_positional(round(value, 5) + 0.0, 3, fractional=False, trim="-")
    return digits.replace("-", "−")


def p_text(p: float) -> str:
    return "p < 0.0001" if p < 1e-4 else f"p = {p:.2g}"


def _trends(differences: Differences) -> list[str]:
    return [each.name for each in differences.design.contrasts if each.kind == "trend"]


def _failed_trend(differences: Differences, tests: Sequence[Any], main: Any) -> str:
    """One dose that stands out is no dose response, which the reader must hear first."""
    design, names = differences.design, _trends(differences)
    failed = {test.contrast: test.p_adjusted for test in tests if test.p_adjusted > LEVEL}
    trends = [name for name in names if name in failed]
    if main.contrast in names or not trends:
        return ""
    trend, top = min(trends, key=failed.__getitem__), design.factors[0].order[-1]
    tops = [
        each.name
        for each in design.contrasts
        if each.kind == "levels" and each.name in failed
        if each.after[top].any() and not each.before[top].any()
    ]
    rest = [*(name for name in trends if name != trend), *tops]
    nor = f", nor {'is' if len(rest) == 1 else 'are'} {listed(rest, 2)}" if rest else ""
    return f"The {trend} is not significant (adjusted {p_text(failed[trend])}){nor}. "


def _folded(summaries: Summaries, table: pd.DataFrame) -> pd.DataFrame:
    """One row for a change that look-alikes share, whose sentence names the rest."""
    speakers, same = summaries.look_alikes, dict[object, list[tuple[int, Any]]]()
    for row in table.itertuples():
        place = summaries.place_of(row.population)
        whole = summaries.whole_of(place) if row.question == "abundance" else 0
        key = speakers[place], whole, row.feature, row.contrast, row.effect > 0
        same.setdefault(key, []).append((place, row.Index))
    texts = {}
    for rows in same.values():
        (_, kept), *rest = sorted(rows, key=lambda row: speakers[row[0]] != row[0])
        names = listed([summaries.in_a_sentence(place) for place, _ in rest], 3) if rest else ""
        texts[kept] = f" Likewise in the nearly identical {names}." if rest else ""
    table = table[table.index.isin(texts)]
    return table.assign(sentence=table["sentence"] + pd.Series(texts, dtype=str))


def _numbers(test: Any, with_effect: bool = True, along: str = "") -> str:
    size, low, high = map(amount, (test.told_effect, test.told_low, test.told_high))
    effect = PHRASES[test.told_unit].format(size, sign="+" * bool(test.effect > 0)) + along
    if np.isnan(test.p):
        return f"{test.contrast}: {f'{effect}, ' * with_effect}no p-value"
    outcome = p_text(test.p_adjusted) + ", not significant" * bool(test.p_adjusted > LEVEL)
    estimate = f"{effect}, 95% CI {low} to {high}; " * with_effect
    return f"{test.contrast}: {estimate}adjusted {outcome}"
