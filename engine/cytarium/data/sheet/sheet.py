"""The sample sheet: what is known of each sample, such as its condition, dose or time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Self

import pandas as pd
from pydantic import Field, model_validator

from cytarium.data.sheet.column_types import (
    date_orders,
    typed_column,
    unknown_values,
    usual_spellings,
)
from cytarium.data.sheet.key_column import KeyColumn, likeliest_keys
from cytarium.data.sheet.matching import candidate_keys
from cytarium.data.sheet.sheet_file import NO_SHEET, Rows, SheetFile
from cytarium.decisions import Answer, Decision, Question
from cytarium.names import unique_names
from cytarium.parameters import InFormat1, Parameters, Tag
from cytarium.wording import counted, listed

SAMPLE = "sample"


@dataclass(frozen=True)
class Match:
    """`key` is the column that names the samples, and `rows` has the row of each that it names.

    `disputed` samples are named by rows that disagree, and get none of them. `other_keys` are
    the columns that would give other rows. While a `question` is open, no sample has a row.
    """

    key: int
    rows: dict[str, int]
    unmatched_rows: tuple[int, ...]
    disputed: tuple[str, ...]
    notes: tuple[str, ...]
    other_keys: tuple[int, ...] = ()
    question: Question | None = None


class Sheet(Parameters):
    """Cells are kept as the text that was given. Any column may be the one that names samples."""

    sheet_columns: Annotated[tuple[str, ...], Tag.STRUCTURED, Tag.DATA_SPECIFIC] = Field(
        (), title="Sheet columns", description="The headers of the sample sheet."
    )
    sheet_rows: Annotated[Rows, Tag.STRUCTURED, Tag.DATA_SPECIFIC] = Field(
        (), title="Sheet rows", description="A row of the sample sheet for each sample."
    )
    key_column: Annotated[str | None, Tag.STRUCTURED, Tag.DATA_SPECIFIC, InFormat1(None)] = Field(
        None,
        title="Key column",
        description="The sheet's column that names the samples, where several could.",
    )
    sheet_files: Annotated[
        tuple[SheetFile, ...], Tag.STRUCTURED, Tag.DATA_SPECIFIC, InFormat1(())
    ] = Field((), title="Sheet files", description="The files whose corrections are taken up.")
    other_sheets: Annotated[tuple[str, ...], Tag.STRUCTURED, Tag.DATA_SPECIFIC, InFormat1(())] = (
        Field((), title="Other sheets", description="Tables among the data that name its samples.")
    )
    sheets_differ: Annotated[str, Tag.STRUCTURED, Tag.DATA_SPECIFIC, InFormat1("")] = Field(
        "", title="Difference", description="Where those disagree, until one of them is chosen."
    )

    @model_validator(mode="after")
    def _rectangular(self) -> Self:
        if any(len(row) != len(self.sheet_columns) for row in self.sheet_rows):
            raise ValueError("Every row needs one cell per column")
        return self

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> Sheet:
        """An index that is not just row numbers counts as a column."""
        if not pd.api.types.is_integer_dtype(frame.index) or frame.index.name:
            frame = frame.reset_index(allow_duplicates=True)
        cells = frame.astype(object).where(frame.notna(), "").map(_cell_text)
        return cls(
            sheet_columns=tuple(unique_names(map(str, frame.columns))),
            sheet_rows=tuple(cells.itertuples(index=False, name=None)),
        )

    @property
    def question(self) -> Question | None:
        """What must be settled before the sheet is used, whatever the samples."""
        if self.other_sheets and not self.sheet_files and not self.sheet_columns:
            first, *rest = self.other_sheets
            return Question(
                "sheet.samples",
                f"{listed(self.other_sheets)} describe the samples differently. "
                f"{self.sheets_differ} Which is the sample sheet?"
                if rest
                else f"{first} looks like a list that Cytarium exported. Is it the sample sheet?",
                [*(Answer(f"Use {name}", name) for name in self.other_sheets), NO_SHEET],
            )
        return next(filter(None, (file.question for file in self.sheet_files)), None)

    @property
    def decisions(self) -> tuple[Decision, ...]:
        others, edited = self.other_sheets, self.is_edited
        return tuple(each for file in self.sheet_files for each in file.decisions(others, edited))

    @property
    def is_edited(self) -> bool:
        """Whether it came from one file, and holds something else now."""
        return len(self.sheet_files) == 1 and not self.is_as_in(self.sheet_files[0])

    def is_as_in(self, file: SheetFile) -> bool:
        return (self.sheet_columns, self.sheet_rows) == (file.columns, file.rows)

    def match(self, sample_names: Sequence[str]) -> Match:
        return _match(self, tuple(map(str, sample_names)))

    def table(self, sample_names: Sequence[str], known: pd.DataFrame | None = None) -> pd.DataFrame:
        """A row per sample, indexed by name, without the column that names them.

        Numbers are int64 or float64, and text is an ordered Categorical. `known` is the data's
        own `sample_table`; its columns follow the sheet's, unless the sheet has them too.
        """
        names = tuple(map(str, sample_names))
        table = _table(self, names).copy()
        if known is not None and known.shape[1] > 1:
            own = Sheet(
                sheet_columns=tuple(known.columns),
                sheet_rows=tuple(map(tuple, known.to_numpy().tolist())),
                key_column=SAMPLE,
            )
            for name, column in _table(own, names).items():
                if name not in table:
                    table[name] = column
        return table

    def part(self, sample_names: Sequence[str], columns: Iterable[str | None]) -> object:
        """Compares equal for two sheets that say the same of these samples in these columns."""
        if not sample_names:
            return self.sheet_columns, self.sheet_rows, self.key_column
        table = _table(self, tuple(sample_names))
        return {name: list(map(str, table[name])) for name in columns if name in table}

    def returns_to(self, earlier: Self, samples: Sequence[str]) -> list[Self]:
        """As if the old cells were typed back: later columns stay, and no file is read again."""
        typed_back = earlier.changed(sheet_files=self.sheet_files)
        now, then = self.match(samples), earlier.match(samples)
        headers = enumerate(self.sheet_columns)
        added = [p for p, name in headers if p != now.key and name not in earlier.sheet_columns]
        later = {then.rows.get(name): self.sheet_rows[row] for name, row in now.rows.items()}
        with_columns = typed_back.changed(
            sheet_columns=(*earlier.sheet_columns, *(self.sheet_columns[p] for p in added)),
            sheet_rows=tuple(
                (*cells, *(later[row][p] if row in later else "" for p in added))
                for row, cells in enumerate(earlier.sheet_rows)
            ),
        )
        return [self, with_columns, typed_back, earlier]

    def reading(self, sample_names: Sequence[str]) -> tuple[list[Decision], list[str]]:
        """What was decided in reading it for these samples, and what is doubtful."""
        match, headers = self.match(sample_names), self.sheet_columns
        decisions, notes = list[Decision](), list(match.notes)
        if not match.rows:
            return decisions, notes
        if match.other_keys or self.key_column != SAMPLE:
            named = f"It names {len(match.rows):,} of {counted(len(sample_names), 'sample')}."
            answers = tuple(Answer(f"Use {headers[p]}", headers[p]) for p in match.other_keys)
            key = headers[match.key] or match.key + 1
            what = f"Samples are found in the sheet by its column “{key}”."
            why = "You chose it." if self.key_column else named
            decisions.append(Decision(what, why, "sheet.key_column" if answers else "", answers))
        for place in (place for place in range(len(headers)) if place != match.key):
            cells = [self.sheet_rows[row][place] for row in match.rows.values()]
            unknown = unknown_values(cells)
            if spelled := sorted(unknown - {""}):
                what = f"In the column {headers[place]}, {listed(spelled)} is read as missing."
                why = "Programs write that where nothing is known. If it is a name, spell it out."
                decisions.append(Decision(what, why, "sheet.sheet_rows"))
            if usual := usual_spellings(cells):
                pairs = listed(f"“{odd}” is read as “{plain}”" for odd, plain in usual.items())
                why = "They differ only in capitals, spaces or a full stop. If they are not the "
                why += "same, rename one."
                what = f"In the column {headers[place]}, {pairs}."
                decisions.append(Decision(what, why, "sheet.sheet_rows"))
            if len(date_orders(set(cells) - unknown)) > 1:
                notes.append(
                    f"The column {headers[place]} is not sorted by date, since either the day or "
                    "the month could come first. Write its dates as 2024-01-31."
                )
        return decisions, notes


def _cell_text(cell: object) -> str:
    """pandas makes 101.0 of donor 101 as soon as the column has a blank."""
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


@lru_cache(maxsize=16)
def _match(sheet: Sheet, names: tuple[str, ...]) -> Match:
    headers = sheet.sheet_columns
    if not sheet.sheet_rows or not headers:
        return Match(0, {}, (), (), ())
    columns = list(zip(*sheet.sheet_rows, strict=True))
    claims = [candidate_keys(column, names) for column in columns]

    def undisputed(key: int) -> dict[str, list[int]]:
        others = columns[:key] + columns[key + 1 :]
        return {
            name: rows
            for name, rows in claims[key].items()
            if all(len({column[row] for row in rows}) == 1 for column in others)
        }

    candidates = [
        KeyColumn(place, header, columns[place], {n: r[0] for n, r in undisputed(place).items()})
        for place, header in enumerate(headers)
    ]
    chosen = [column for column in candidates if column.header == sheet.key_column]
    likeliest = chosen[:1] or likeliest_keys(candidates)
    key = likeliest[0].place
    if len(likeliest) > 1:
        question = Question(
            "sheet.key_column",
            f"The sheet's columns {listed(each.header for each in likeliest)} could each name the "
            "samples, and would give them different rows. Which one does?",
            [Answer(each.header, each.header) for each in likeliest],
        )
        return Match(key, {}, tuple(range(len(sheet.sheet_rows))), (), (), (), question)

    agreed = undisputed(key)
    used = {row for rows in agreed.values() for row in rows}
    disputed = tuple(name for name in names if name in claims[key] and name not in agreed)
    rows = tuple(row for row in range(len(sheet.sheet_rows)) if row not in used)

    notes = []
    if disputed:
        notes.append(f"Rows of the sample sheet disagree about {listed(disputed)}; none is used.")
    if absent := [name for name in names if name not in agreed and name not in disputed]:
        notes.append(
            f"The sample sheet has no row for {counted(len(absent), 'sample')}: "
            f"{listed(absent, 12)}."
        )
    claimed = {row for rows in claims[key].values() for row in rows}
    if stray := [columns[key][row] or "(blank)" for row in rows if row not in claimed]:
        notes.append(
            f"No single sample matches {counted(len(stray), 'row')} of the sample sheet: "
            f"{listed(stray, 12)}."
        )
    other_keys = tuple(each.place for each in candidates if each.contradicts(candidates[key]))
    return Match(key, candidates[key].rows, rows, disputed, tuple(notes), other_keys)


@lru_cache(maxsize=16)
def _table(sheet: Sheet, names: tuple[str, ...]) -> pd.DataFrame:
    match = _match(sheet, names)
    places = [place for place in range(len(sheet.sheet_columns)) if place != match.key]
    headers = unique_names([SAMPLE, *(sheet.sheet_columns[p] or f"column {p + 1}" for p in places)])
    blank = ("",) * len(sheet.sheet_columns)
    rows = [sheet.sheet_rows[match.rows[name]] if name in match.rows else blank for name in names]
    columns = {
        header: typed_column([row[place] for row in rows], header)
        for header, place in zip(headers[1:], places, strict=True)
    }
    return pd.DataFrame(columns, index=pd.Index(names, name=SAMPLE, dtype=object))
