"""One FCS file as AnnData."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cytarium.arrays import Array
from cytarium.errors import FileError
from cytarium.io.fcs_events import read_events
from cytarium.io.fcs_layout import read_data_sets
from cytarium.io.wording import counted

if TYPE_CHECKING:
    from anndata import AnnData


class _EventNames:
    """AnnData needs a string for each event. Making them costs more time than reading the events
    and half as much memory, so all files share them."""

    def __init__(self) -> None:
        self._names: Array = np.empty(0, object)

    def first(self, count: int) -> Array:
        names = self._names
        if count > len(names):
            more = np.fromiter(map(str, range(len(names), count)), object, count - len(names))
            names = self._names = np.concatenate([names, more])
        return names[:count].copy()


_EVENT_NAMES = _EventNames()


def read_fcs(path: str | Path, *, dataset: int = 0, scaled: bool = True) -> AnnData:
    """Read one data set of an FCS or LMD file, uncompensated, as events × channels in float32.

    `dataset` counts from 0. With `scaled`, values are in instrument units: log decades, gain and
    the time step are each applied once. Without it they are as stored, after the `$PnR` mask.

    `var_names` are the `$PnN`, made unique. `var` has each channel's `label` (`$PnS`), `role`,
    `range` in instrument units and whether it is stored `logarithmic`. `uns["keywords"]` is a
    table with the columns `name` and `value`.
    """
    import anndata
    import pandas as pd

    data_sets = read_data_sets(Path(path))
    if not 0 <= dataset < len(data_sets):
        raise FileError(
            path,
            f"It holds {counted(len(data_sets), 'data set')}, so there is no number {dataset}.",
            "Count them from 0.",
        )
    data_set = data_sets[dataset]
    events = read_events(data_set, range(len(data_set.columns)), scaled=scaled)
    channels = pd.DataFrame([column.channel for column in data_set.columns])
    # A table, because keyword names hold slashes, which the keys of an .h5ad file may not.
    keywords = pd.DataFrame(list(data_set.keywords.items()), columns=["name", "value"])
    obs = {"obs_names": pd.Index(_EVENT_NAMES.first(len(events)), dtype=object, copy=False)}
    var = channels.set_index("name").rename_axis(None)
    # Both sets of names are unique already, and checking takes longer than reading the file.
    with anndata.settings.override(check_uniqueness=False):
        return anndata.AnnData(events, obs, var, {"keywords": keywords})
