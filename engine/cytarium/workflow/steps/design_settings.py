"""The settings of a design that the tests of θ and the comparison of groups share."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any

import pandas as pd
from pydantic import AfterValidator, BeforeValidator, Field

from cytarium.data.sheet.roles import batch_columns, donor_columns, is_comment
from cytarium.names import name_key
from cytarium.parameters import Choices, Parameters, Tag

AsColumns = BeforeValidator(lambda given: (given,) if isinstance(given, str) else given)

Within = Annotated[
    str | None,
    Field(
        title="Paired by",
        description="A column such as donor. Samples are then compared with others that have the "
        "same value in it. By default, a column named like a donor.",
    ),
]
Adjust = Annotated[
    tuple[str, ...] | None,
    AsColumns,
    # A form shows an empty choice as the default one.
    AfterValidator(lambda names: ("none",) if names == () else names),
    Field(
        title="Adjust for",
        description="Columns such as batch, sex or age, whose effects are taken out, or none. By "
        "default, those named like a batch.",
    ),
]
DonorsAsUnits = Annotated[
    bool,
    Tag.ADVANCED,
    Field(
        title="Donors as units",
        description="Where the sheet names donors or technical replicates, count those once. "
        "Off, every sample counts.",
    ),
]


def design_choices(table: pd.DataFrame) -> dict[str, Choices]:
    blocks = [name for name, column in table.items() if 1 < column.nunique() < column.count()]
    donors = donor_columns(table)
    covariates = [
        name
        for name, column in table.items()
        if name not in donors
        and not is_comment(name, column)
        and (name in blocks or (column.dtype.kind in "if" and column.nunique() > 1))
    ]
    return {
        "within": Choices([None, *blocks], None, ["Automatic", *blocks]),
        "adjust": Choices(covariates, tuple(batch_columns(table))),
    }


def same_design_in(step: str, edited: Parameters, field: str) -> Mapping[str, Mapping[str, Any]]:
    """For `Step.ties`: the design is stated once, whichever of the two steps it is typed into."""
    shared = field in ("within", "adjust", "donors_as_units")
    return {step: {field: getattr(edited, field)}} if shared else {}


def spelled(table: pd.DataFrame, names: Iterable[str | None]) -> list[str]:
    """The table's columns that settings name, in whatever case."""
    keys = {name_key(name) for name in names if name}
    return [name for name in table if name_key(name) in keys]
