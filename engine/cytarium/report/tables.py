"""Tables as CSV and Excel files in which text never becomes a formula."""

import io
import re
from pathlib import Path
from typing import Any

import pandas as pd

from cytarium.errors import CytariumError

EXCEL_ROWS, EXCEL_COLUMNS = 1_048_575, 16_384

# What a spreadsheet would evaluate, unless it is simply a signed number.
_FORMULA = re.compile(r"(?![+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\Z)(\s*[=+\-@]|[\t\r])")


def as_text(table: pd.DataFrame, separator: str = ",") -> str:
    """An apostrophe goes before text that a spreadsheet would take for a formula."""
    safe = _with_index_as_column(table).copy(deep=False)
    for position, (_, column) in enumerate(safe.items()):
        if not pd.api.types.is_numeric_dtype(column):
            risky = {value for value in column.dropna().unique() if _defused(value) is not value}
            if risky:
                safe.isetitem(position, column.astype(object).map(_defused))
    safe.columns = [_defused(name) for name in safe.columns]
    return str(safe.to_csv(index=False, sep=separator, lineterminator="\n"))


def write_csv(table: pd.DataFrame, path: Path) -> None:
    text = as_text(table)
    # Excel needs a byte-order mark to read accents, and plain readers prefer none.
    path.write_bytes(text.encode("ascii" if text.isascii() else "utf-8-sig"))


def write_excel(table: pd.DataFrame, path: Path) -> None:
    if len(table) > EXCEL_ROWS or table.shape[1] > EXCEL_COLUMNS:
        raise CytariumError(
            f"This table of {len(table):,} rows and {table.shape[1]:,} columns is too large "
            "for Excel.",
            "Save it as CSV.",
        )
    # In memory, since XlsxWriter does not close its archive when the disk is full.
    workbook = io.BytesIO()
    with pd.ExcelWriter(workbook, engine="xlsxwriter") as writer:
        sheet = writer.book.add_worksheet("Table")
        # Left to itself, XlsxWriter turns some text into formulas and links.
        sheet.add_write_handler(str, _write_as_text)
        _with_index_as_column(table).to_excel(
            writer, sheet_name="Table", index=False, freeze_panes=(1, 0)
        )
    path.write_bytes(workbook.getbuffer())


def _write_as_text(sheet: Any, row: int, column: int, text: str, *style: Any) -> Any:
    return sheet.write_string(row, column, text, *style) if text else None


def _defused(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _with_index_as_column(table: pd.DataFrame) -> pd.DataFrame:
    named = table.index.name is not None and table.index.name not in table.columns
    return table.reset_index() if named else table
