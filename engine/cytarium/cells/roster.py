"""Who was clustered: kept with the results, so that they open without the data."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from cytarium.arrays import Array, Integers, Mask


@dataclass(frozen=True)
class Roster:
    """Every input cell or event, in input order.

    `sample_codes` index `samples`. `kept` marks those that were clustered. Events have no
    `names`, no rows in `annotations`, and lie sample after sample.
    """

    samples: tuple[str, ...]
    sample_codes: Integers
    kept: Mask
    names: Array | None
    annotations: pd.DataFrame

    def __len__(self) -> int:
        return len(self.kept)

    @property
    def noun(self) -> str:
        return "events" if self.names is None else "cells"

    @cached_property
    def rows(self) -> Integers:
        """The places of the clustered cells among all."""
        return np.flatnonzero(self.kept)

    @cached_property
    def digest(self) -> bytes:
        """Differs between data sets, so that an edit made on one never applies to another."""
        sizes = np.bincount(self.sample_codes).tolist()
        names = [] if self.names is None else self.names.tolist()
        return hashlib.sha256(repr((self.samples, sizes, names)).encode()).digest()

    def spread(self, values: Array, missing: float = 0) -> Array:
        """`values` of the clustered cells as one per input cell."""
        spread = np.full(len(self), missing, values.dtype)
        spread[self.kept] = values
        return spread

    def identities(self) -> pd.DataFrame:
        """The columns `sample` and `cell`. An event's `cell` is its number in its file, from 1."""
        cells = self.names
        if cells is None:
            sizes = np.bincount(self.sample_codes)
            cells = np.arange(1, len(self) + 1) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        samples = pd.Categorical.from_codes(self.sample_codes, self.samples)
        return pd.DataFrame({"sample": samples, "cell": cells})
