"""Works out what the user opened: which files are data, of what kind, and which is the sheet."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from cytarium.errors import CytariumError, FileError
from cytarium.io.fcs_layout import is_fcs, read_data_sets
from cytarium.io.fcs_writer import ORIGIN_KEYWORD
from cytarium.io.folder_listing import list_files
from cytarium.io.h5ad import is_simulated_h5ad
from cytarium.io.input_file import InputFile
from cytarium.io.matrix_files import ARCHIVE_SUFFIXES, H5_SUFFIXES, matrix_sample_names
from cytarium.io.number_table import text_columns
from cytarium.io.sample_names import without_extension
from cytarium.io.sheet import read_sheet
from cytarium.io.sheet_matching import candidate_keys
from cytarium.io.table_kinds import table_kind
from cytarium.io.table_layout import find_layout
from cytarium.io.table_text import is_table, open_table
from cytarium.io.tenx_names import find_triples, is_output_name, prefer_filtered
from cytarium.io.wording import counted, listed

DataKind = Literal["events", "cells"]

_LARGEST_SHEET_BYTES = 2_000_000
_MOST_SHEETS_TRIED = 20
_SHEET_WORDS = ("sample", "sheet", "meta", "design", "annot")
_FORMATS = "FCS or LMD files, .h5ad files, 10x output, or CSV, TSV or Excel tables"


@dataclass(frozen=True)
class Found:
    """`files` are in the order given, and within a folder in natural order."""

    kind: DataKind
    files: tuple[InputFile, ...]
    sheet: Path | None = None
    simulated: bool = False
    notes: tuple[str, ...] = ()


def discover(paths: Sequence[str | Path], kind: DataKind | None = None) -> Found:
    """Search files and folders. `kind` settles what tables hold, and which of mixed data to take.

    Beside FCS files or matrices, tables are not data but sheets, panels and the like.
    """
    listing = list_files(paths)
    tables = [file for file in listing.files if is_table(file.path)]
    fcs = [file for file in listing.files if _is_fcs_file(file.path)]
    matrices = _matrices(listing.files, listing.chosen)
    if fcs and matrices and kind is None:
        raise CytariumError(
            f"There are both FCS files ({fcs[0].name}) and expression data ({matrices[0].name}).",
            "Open one kind at a time.",
        )
    notes = []
    if fcs and kind != "cells":
        kind, data, names = "events", fcs, [file.name for file in fcs]
    elif matrices and kind != "events":
        kind, data, names = "cells", matrices, matrix_sample_names(matrices)
    else:
        kind, data = _data_tables(tables, listing.chosen, kind)
        names = [file.name for file in data]
    taken = set(data)
    sheet = _evident_sheet([file for file in tables if file not in taken], names)
    if sheet is not None:
        notes.append(f"{sheet.name} is taken as the sample sheet.")

    # A file that the user picked out is read, or fails in plain sight, unless it is a side table.
    picked = {
        f for f in listing.files if f.path in listing.chosen and f not in taken and f != sheet
    }
    taken |= {f for f in picked if not is_table(f.path) or _kind_of(f) == kind}
    files = tuple(file for file in listing.files if file in taken)
    if not files:
        where = listed(str(path) for path in paths) or "what was opened"
        raise CytariumError(
            f"There is no data that Cytarium reads in {where}.", f"Open {_FORMATS}."
        )
    passed = [
        f.name for f in tables if f not in taken and f != sheet and (f in picked or _looks_large(f))
    ]
    if passed:
        notes.append(f"Not read as data: {counted(len(passed), 'table')}, {listed(passed)}.")
    simulated = any(_is_simulated(file.path) for file in files)
    return Found(kind, files, sheet.path if sheet else None, simulated, tuple(notes))


def _is_fcs_file(path: Path) -> bool:
    """By content, or by name so that a damaged file is reported and not passed over."""
    if path.suffix.lower() in (".fcs", ".lmd"):
        return True
    with suppress(OSError):
        return path.is_file() and is_fcs(path)
    return False


def _matrices(files: Sequence[InputFile], chosen: frozenset[Path]) -> list[InputFile]:
    triples = {triple.matrix: triple for triple in find_triples(file.name for file in files)}
    has_outputs = any(is_output_name(file.name) for file in files)

    def is_matrix(file: InputFile) -> bool:
        name = file.name.lower()
        if name.endswith(ARCHIVE_SUFFIXES):
            return file.path in chosen or is_output_name(name)
        if name.endswith(H5_SUFFIXES):
            # Cell Ranger writes other HDF5 files, such as molecule_info.h5, beside its matrices.
            return file.path in chosen or is_output_name(name) or not has_outputs
        return name.endswith(".h5ad") or file.name in triples

    leaders = [file for file in files if is_matrix(file)]
    kept = set(prefer_filtered(file.name for file in leaders))
    kept |= {file.name for file in leaders if file.path in chosen}
    kept |= {name for matrix in kept & triples.keys() for name in triples[matrix].names}
    return [file for file in files if file.name in kept]


def _kind_of(table: InputFile) -> str:
    try:
        return table_kind(table.path)
    except FileError:
        return "unreadable"


def _data_tables(
    tables: list[InputFile], chosen: frozenset[Path], kind: DataKind | None
) -> tuple[DataKind, list[InputFile]]:
    """The tables of the kind that most bytes are in, and those that reading should report on."""
    if len(tables) == 1:
        return kind or ("cells" if _kind_of(tables[0]) == "cells" else "events"), tables
    names = [table.name for table in tables]
    sheets = {table for table in _likely_sheets(tables) if _sheet_score(table, names)}
    kinds = {table: _kind_of(table) for table in tables if table not in sheets}
    sizes = {
        option: sum(table.path.stat().st_size for table, k in kinds.items() if k == option)
        for option in ("events", "cells")
    }
    largest: DataKind = "cells" if sizes["cells"] > sizes["events"] else "events"
    wanted = {largest, "unreadable"}
    return kind or largest, [table for table, k in kinds.items() if k in wanted]


def _looks_large(table: InputFile) -> bool:
    return _kind_of(table) in ("events", "cells")


def _likely_sheets(tables: list[InputFile]) -> list[InputFile]:
    sizes = {table: table.path.stat().st_size for table in tables if table.path.is_file()}
    small = [table for table, size in sizes.items() if size <= _LARGEST_SHEET_BYTES]
    return sorted(small, key=lambda t: (not _named_as_sheet(t), sizes[t]))[:_MOST_SHEETS_TRIED]


def _named_as_sheet(table: InputFile) -> bool:
    return any(word in table.path.name.casefold() for word in _SHEET_WORDS)


def _sheet_score(table: InputFile, names: Sequence[str]) -> int:
    """How many samples it describes; 0 unless that is half of them, or half of its rows."""
    try:
        if not _mentions_any(table.path, names):
            return 0
        sheet = read_sheet(table.path)
    except FileError:
        return 0
    matched = len(sheet.match([without_extension(name) for name in names]).rows)
    enough = 2 * matched >= min(len(names), len(sheet.sheet_rows))
    return matched if enough and len(sheet.sheet_rows) <= 20 * len(names) else 0


def _mentions_any(path: Path, names: Sequence[str]) -> bool:
    """A quick look that spares reading tables of numbers cell by cell."""
    with open_table(path) as text:
        layout, _ = find_layout(path, text)
    places = text_columns(layout) | {0}
    cells = [row[place] for row in layout.head for place in sorted(places)[:20]]
    return bool(candidate_keys(cells, names))


def _evident_sheet(tables: list[InputFile], names: Sequence[str]) -> InputFile | None:
    """The table that describes the most samples. Where two do equally, the user must choose."""
    scores = {t: (_sheet_score(t, names), _named_as_sheet(t)) for t in _likely_sheets(tables)}
    best = [t for t, score in scores.items() if score[0] and score == max(scores.values())]
    return best[0] if len(best) == 1 else None


def _is_simulated(path: Path) -> bool:
    with suppress(FileError, OSError):  # reading the file reports it
        if path.suffix.lower() == ".h5ad":
            return is_simulated_h5ad(path)
        return is_fcs(path) and ORIGIN_KEYWORD in read_data_sets(path)[0].keywords
    return False
