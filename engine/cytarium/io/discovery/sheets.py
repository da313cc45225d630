"""Looks among a folder's tables for the one that describes its samples."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from cytarium.data.sheet.sheet import Sheet
from cytarium.decisions import Decision
from cytarium.errors import FileError
from cytarium.io.discovery.provenance import is_exported_table, is_like_sample_list
from cytarium.io.files import InputFile
from cytarium.io.sample_sheet import read_sheet, samples_named
from cytarium.io.tables.large import text_columns
from cytarium.io.tables.layout import table_layout
from cytarium.io.tables.text import is_workbook
from cytarium.io.tables.workbook import worksheets
from cytarium.wording import counted, listed

_LARGEST_SHEET_BYTES = 2_000_000
_MOST_TABLES_TRIED = 50
_MOST_RIVALS_DESCRIBED = 3
_SHEET_WORDS = ("sample", "sheet", "meta", "design", "annot")


@dataclass
class Candidates:
    """The tables that name samples: as `sheets`, each with the number that it names, or not."""

    sheets: dict[InputFile, tuple[Sheet, int]] = field(default_factory=dict)
    exports: list[InputFile] = field(default_factory=list)
    errors: dict[InputFile, FileError] = field(default_factory=dict)

    @property
    def tables(self) -> set[InputFile]:
        return {*self.sheets, *self.exports}


@dataclass(frozen=True)
class FoundSheets:
    """`taken` has the sample sheet, or one for each subfolder. If it is empty, `others` tie.

    `difference` then says where they disagree.
    """

    taken: tuple[Sheet, ...] = ()
    others: tuple[str, ...] = ()
    decisions: tuple[Decision, ...] = ()
    difference: str = ""


def find_sheets(
    found: Candidates, tables: Sequence[InputFile], names: Sequence[str]
) -> FoundSheets:
    decisions = [
        Decision(f"{table.name} is not taken as a sample sheet.", f"{error.cause} {error.remedy}")
        for table, error in found.errors.items()
    ]
    if found.exports:
        what = f"Not taken as a sample sheet: {listed(table.name for table in found.exports)}."
        decisions.append(Decision(what, "Cytarium exports tables with these columns."))
    best = _likeliest(found.sheets, names)
    if all("/" in table.name for table in best):
        several, ties = _folder_sheets(tables, names)
        if len(several) + len(ties) > 1 or (several and not best):
            return FoundSheets(several, (), (*decisions, *ties))
    if len(best) != 1 or _is_list(found.sheets[best[0]][0]):
        difference = _differences(best, found.sheets, names)
        return FoundSheets((), tuple(table.name for table in best), tuple(decisions), difference)
    others = tuple(table.name for table in found.sheets if table != best[0])
    sheet, count = found.sheets[best[0]]
    why = f"It lies among the data, and names {count:,} of {counted(len(names), 'sample')}."
    why += f" Passed over: {listed(others)}." if others else ""
    return FoundSheets((_as_found(best[0], sheet, why),), others, tuple(decisions))


def candidates_among(tables: Sequence[InputFile], names: Sequence[str]) -> Candidates:
    sizes = {table: table.path.stat().st_size for table in tables if table.path.is_file()}
    small = [table for table, size in sizes.items() if size <= _LARGEST_SHEET_BYTES]
    small.sort(key=lambda table: (not _named_as_sheet(table), sizes[table]))
    tried = set(small[:_MOST_TABLES_TRIED])
    found = Candidates()
    for table in (table for table in tables if table in tried):
        others = [name for name in names if name != table.name]
        if not (count := _mentioned(table, others)):
            continue
        if _is_export(table):
            found.exports.append(table)
            continue
        try:
            sheet = read_sheet(table.path, others)
        except FileError as error:
            found.errors[table] = error
            continue
        match = sheet.match(others)
        if not (sheet.question or match.question):
            count = len(match.rows)
        # A table of results has many rows to a sample, and these disagree.
        if count and 2 * count >= min(len(others), len(sheet.sheet_rows)):
            found.sheets[table] = sheet, count
    return found


def _likeliest(sheets: dict[InputFile, tuple[Sheet, int]], names: Sequence[str]) -> list[InputFile]:
    """One sample more does not make a table the newer one, so what they say is compared."""
    tables = [table for table, (sheet, _) in sheets.items() if not _is_list(sheet)] or list(sheets)
    most = max((sheets[table][1] for table in tables), default=0)
    tables = [table for table in tables if 2 * sheets[table][1] > most]
    tables.sort(key=lambda table: (not _named_as_sheet(table), -sheets[table][1]))
    said = {table: _statements(sheets[table][0], names) for table in tables}

    def is_rival(table: InputFile) -> bool:
        first, own = said[tables[0]], said[table]
        if _named_as_sheet(table) == _named_as_sheet(tables[0]):
            return not own or not own.items() <= first.items()
        return any(first.get(cell, text) != text for cell, text in own.items())

    return tables[:1] + [table for table in tables[1:] if is_rival(table)]


def _statements(sheet: Sheet, names: Sequence[str]) -> dict[tuple[str, str], str]:
    table = sheet.table(names).astype(object)
    return {
        (str(header).casefold(), sample): str(value).removesuffix(".0")
        for header, column in table.items()
        for sample, value in column.dropna().items()
    }


def _differences(
    rivals: Sequence[InputFile], sheets: dict[InputFile, tuple[Sheet, int]], names: Sequence[str]
) -> str:
    """In sentences, between the first and each of the next few."""
    said = [(table.name, sheets[table][0]) for table in rivals[:_MOST_RIVALS_DESCRIBED]]
    return " ".join(text for other in said[1:] for text in _difference(said[0], other, names))


def _difference(
    one: tuple[str, Sheet], other: tuple[str, Sheet], names: Sequence[str]
) -> Iterator[str]:
    headers = {h.casefold(): h for _, sheet in (other, one) for h in sheet.sheet_columns}
    these, those = (_statements(sheet, names) for _, sheet in (one, other))
    if cells := [cell for cell, text in these.items() if those.get(cell, text) != text]:
        header, sample = cell = cells[0]
        yield (
            f"For {sample}, {headers.get(header, header)} is “{these[cell]}” in {one[0]} and "
            f"“{those[cell]}” in {other[0]}"
            + f" ({len(cells):,} cells differ)" * (len(cells) > 1)
            + "."
        )
    for file, own, rest in ((one[0], these, those), (other[0], those, these)):
        known = {header for header, _ in rest}
        columns = dict.fromkeys(headers.get(h, h) for h, _ in own if h not in known)
        samples = dict.fromkeys(s for h, s in own if h in known and (h, s) not in rest)
        if columns:
            yield f"Only {file} gives {listed(columns, 3)}."
        if samples:
            yield f"{file} says more of {listed(samples, 3)}."


def _folder_sheets(
    tables: Sequence[InputFile], names: Sequence[str]
) -> tuple[tuple[Sheet, ...], list[Decision]]:
    """Of each subfolder, the table that describes the samples in and below it."""
    by_folder: dict[str, list[InputFile]] = defaultdict(list)
    for table in tables:
        by_folder[table.name.rpartition("/")[0]].append(table)
    sheets, ties = [], []
    for folder, own in by_folder.items():
        below = [name for name in names if f"{name}/".startswith(f"{folder}/")]
        found = candidates_among(own, below).sheets if below else {}
        best = [table for table in _likeliest(found, below) if not _is_list(found[table][0])]
        if len(best) == 1:
            sheet = _as_found(
                best[0], found[best[0]][0], "It lies in their folder, and names them."
            )
            file = sheet.sheet_files[0].changed(samples=tuple(below))
            sheets.append(sheet.changed(sheet_files=(file,)))
        elif best:
            why = f"{listed(table.name for table in best)} describe them differently. "
            why += f"{_differences(best, found, below)} Remove one."
            ties.append(Decision(f"The samples in {folder} have no sheet.", why))
    return tuple(sheets), ties


def _as_found(table: InputFile, sheet: Sheet, why: str) -> Sheet:
    file = sheet.sheet_files[0].changed(name=table.name, found=True, why=why)
    return sheet.changed(sheet_files=(file,))


def _is_export(table: InputFile) -> bool:
    try:
        return is_exported_table(table_layout(table.path).header)
    except FileError:
        return False


def _is_list(sheet: Sheet) -> bool:
    return is_like_sample_list(sheet.sheet_columns, sheet.sheet_rows)


def _named_as_sheet(table: InputFile) -> bool:
    return any(word in table.path.name.casefold() for word in _SHEET_WORDS)


def _mentioned(table: InputFile, names: Sequence[str]) -> int:
    """A quick look that spares reading tables of numbers cell by cell."""
    try:
        if is_workbook(table.path):
            counts = (samples_named(rows, names) for rows in worksheets(table.path).values())
            return max(counts, default=0)
        layout = table_layout(table.path)
    except FileError:
        return 0
    places = sorted(text_columns(layout) | ({0} if _named_as_sheet(table) else set()))
    return samples_named([[row[place] for place in places] for row in layout.head], names)
