"""Which cells were processed together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cytarium.arrays import Integers, Mask
from cytarium.data.expression import Expression
from cytarium.data.sheet.roles import batch_columns
from cytarium.data.sheet.sheet import SAMPLE, Sheet
from cytarium.errors import ParameterError
from cytarium.wording import did_you_mean, listed

AUTO, NONE = "auto", "none"
MOST_BATCHES = 1000


@dataclass(frozen=True)
class Batches:
    """`codes` index `names` for each cell. They come from `columns` of the sheet or of the data.

    Where they are the samples within named batches, `broad` numbers those batches for each cell.
    """

    columns: tuple[str, ...]
    names: tuple[str, ...]
    codes: Integers
    broad: Integers | None = None

    @property
    def levels(self) -> Integers:
        """A row of codes for each round of integration, of which `codes` is the last."""
        return np.stack([self.codes] if self.broad is None else [self.broad, self.codes])


def batches_of(expression: Expression, kept: Mask, sheet: Sheet, batch: str) -> Batches | None:
    """Of the `kept` cells. None if they are all one batch."""
    if batch == NONE:
        return None
    table = _groupings(expression, kept, sheet)
    if batch != AUTO and batch not in table:
        raise ParameterError(
            "batch",
            f"Neither the sheet nor the cells have a column {batch!r} that can name batches.",
            did_you_mean(batch, list(table)) or f"Choose from {listed([AUTO, NONE, *table], 30)}.",
        )
    columns = (batch_columns(table) or [SAMPLE]) if batch == AUTO else [batch]
    codes, broad = _codes(table, columns), None
    # The samples of one batch can still differ by donor or treatment.
    if batch == AUTO and SAMPLE not in columns:
        finer = _codes(table, [*columns, SAMPLE])
        if finer.max() > codes.max():
            columns, codes, broad = [*columns, SAMPLE], finer, codes
    if not codes.any():
        return None
    firsts = table[columns].iloc[np.unique(codes, return_index=True)[1]].astype(object)
    names = (", ".join(map(str, row)) for row in firsts.where(firsts.notna(), "(blank)").to_numpy())
    return Batches(tuple(columns), tuple(names), codes, broad)


def possible_batches(expression: Expression, kept: Mask, sheet: Sheet) -> list[str]:
    return [name for name, own in _groupings(expression, kept, sheet).items() if own.nunique() > 1]


def used_of_sheet(sheet: Sheet, samples: Sequence[str], batch: str) -> object:
    """All that `batches_of` takes from the sheet."""
    if batch == NONE:
        return None
    # Among cells, a value that only one sample has is repeated too.
    columns = (
        batch_columns(sheet.table([*samples]).loc[[*samples, *samples]])
        if batch == AUTO
        else [batch]
    )
    return sheet.part(samples, columns)


def _codes(table: pd.DataFrame, columns: list[str]) -> Integers:
    groups = table.groupby(columns, dropna=False, observed=True, sort=False)
    return np.asarray(groups.ngroup(), np.int32)


def _groupings(expression: Expression, kept: Mask, sheet: Sheet) -> pd.DataFrame:
    """A row for each kept cell. The sheet's columns hide the cells' own of the same name."""
    codes, names = pd.factorize(expression.samples[kept])
    table = sheet.table(expression.sample_names).loc[names].iloc[codes].reset_index(drop=True)
    table[SAMPLE] = pd.Categorical.from_codes(codes, names)
    for name, column in expression.annotations.items():
        if name not in table and column.nunique() <= min(MOST_BATCHES, len(column) / 2):
            table[name] = column[kept].array
    return table
