"""Tables and paragraphs, laid out like a figure that has only a key."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from cytarium.report.figures.layout import Layout
from cytarium.report.figures.legend import Key
from cytarium.report.figures.lettering import Lettering, Text, is_whole
from cytarium.report.figures.numbers import cell_text
from cytarium.report.figures.plot_grid import SMALL_TEXT

MOST_ROWS, MOST_COLUMNS, MOST_LINES = 40, 60, 6
# In ems.
NARROWED_COLUMN, COLUMN_GAP, PADDING = 14, 1.1, 0.25


def paragraph(text: str, width: float, lettering: Lettering) -> Layout:
    text = lettering.wrapped("\n".join(text.expandtabs(4).splitlines()), width)
    height = lettering.height(text)
    return Layout(width, height, [], Key(), [Text(text, 0, height / 2, lettering.size, 0)])


def with_columns(table: pd.DataFrame, chosen: Sequence[str]) -> pd.DataFrame:
    """With all of them, if it has none of those `chosen` any more."""
    table = table.reset_index() if table.index.name not in (None, *table.columns) else table
    present = table.columns.astype(str).isin(chosen)
    return table.loc[:, present] if present.any() else table


def table_width(table: pd.DataFrame, wording: Mapping[str, str], usual: Lettering) -> float:
    lettering = usual.scaled(SMALL_TEXT)
    widths = [_width(column, lettering) for column in _columns(table, wording)]
    return sum(widths) + COLUMN_GAP * lettering.size * len(widths)


def table_layout(
    table: pd.DataFrame, wording: Mapping[str, str], width: float, usual: Lettering
) -> Layout:
    """With a rule above, below and under the header. It says what it had no room for."""
    lettering, columns = usual.scaled(SMALL_TEXT), _columns(table, wording)
    em, padding = lettering.size, PADDING * lettering.size
    widths = _shared_out([_width(column, lettering) for column in columns], width, em)
    cells = [_fitting(column, own, lettering) for column, own in zip(columns, widths, strict=False)]
    lefts = np.cumsum([0, *(own + COLUMN_GAP * em for own in widths)])
    aligns = [float(pd.api.types.is_numeric_dtype(kind)) for kind in table.dtypes]
    texts, levels, y = [], [0.0], padding
    for number, row in enumerate(zip(*cells, strict=True)):
        height = max(*map(lettering.height, row), lettering.line)
        for cell, left, own, align in zip(row, lefts, widths, aligns, strict=False):
            half = lettering.height(cell) / 2
            texts.append(
                Text(cell, left + align * own, y + (half if number else height - half), em, align)
            )
        y += height
        if not number:
            levels.append(y + padding)
            y += 2 * padding
    bottom, right = y + padding, max(float(lefts[-1]) - COLUMN_GAP * em, em)
    parts = [
        ("rows", min(len(table), MOST_ROWS), len(table)),
        ("columns", len(cells), table.shape[1]),
    ]
    cut = " and ".join(f"{some} of {all:,} {what}" for what, some, all in parts if some < all)
    remark = lettering.wrapped(cut and f"The first {cut}.", width)
    below = lettering.height(remark)
    texts.append(Text(remark, 0, bottom + padding + below / 2, em, 0))
    rules = [(0.0, level, right, level) for level in (*levels, bottom)]
    key = Key(right, bottom, [text for text in texts if text.text], ticks=rules)
    return Layout(width, bottom + padding + below, [], key)


def _shared_out(wanted: Sequence[float], room: float, em: float) -> list[float]:
    """The widest columns narrow first. Those that then have no room are left out."""
    for most in np.linspace(room, min(NARROWED_COLUMN * em, room), 30):
        widths = np.minimum(wanted, most)
        fitting = (widths + COLUMN_GAP * em).cumsum() - COLUMN_GAP * em <= room + 1e-6
        if fitting.all():
            break
    return [float(each) for each in widths[fitting]]


def _fitting(column: Sequence[str], width: float, lettering: Lettering) -> list[str]:
    """Wrapped if that shows every cell whole, and else shortened so that they stay apart."""
    heading, *cells = (lettering.wrapped(cell, width, MOST_LINES) for cell in column)
    whole = all(map(is_whole, cells, column[1:], strict=True))
    return [heading, *(cells if whole else lettering.shortened(column[1:], width))]


def _columns(table: pd.DataFrame, wording: Mapping[str, str]) -> list[list[str]]:
    """Each as its heading and its cells, a line each."""

    def words(text: str) -> str:
        return " ".join(wording.get(text, text).split())

    return [
        [
            words(str(name)) if name in wording else words(str(name).replace("_", " ")),
            *(words(cell_text(value)) for value in column),
        ]
        for name, column in table.iloc[:MOST_ROWS, :MOST_COLUMNS].items()
    ]


def _width(column: Sequence[str], lettering: Lettering) -> float:
    least = max(map(lettering.width, [*column[0].split(), *column[1:], " "]))
    heading = lettering.width(column[0])
    return max(least, heading / 1.7, min(heading, 4 * lettering.size)) + 0.01
