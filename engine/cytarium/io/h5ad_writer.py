"""Write .h5ad files that scanpy and CELLxGENE read."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cytarium.arrays import Array
from cytarium.io.h5_matrices import write_matrix
from cytarium.progress import SILENT, Progress


def write_h5ad(
    path: Path,
    values: Any,
    cells: pd.DataFrame,
    genes: Sequence[str] | Array,
    *,
    layers: Mapping[str, Any] | None = None,
    coordinates: Mapping[str, Array] | None = None,
    facts: Mapping[str, Any] | None = None,
    progress: Progress = SILENT,
) -> None:
    """`values` is sparse cells × genes. `cells` is `obs`, `coordinates` `obsm` and `facts` `uns`.

    CELLxGENE needs unique names for cells and genes, and knows no nullable column types.
    """
    import h5py
    from anndata.io import write_elem

    # HDF5 would read a slash in a column's name as a path.
    names = _unique([str(name).replace("/", "_") for name in cells.columns])
    columns = {name: _plain(column) for name, (_, column) in zip(names, cells.items(), strict=True)}
    progress(0)
    elements = {
        "obs": pd.DataFrame(columns, index=_unique(cells.index)),
        "var": pd.DataFrame(index=_unique(genes)),
        "obsm": dict(coordinates or {}),
        "uns": dict(facts or {}),
        **{name: {} for name in ("layers", "obsp", "varm", "varp")},
    }
    matrices = {"X": values} | {f"layers/{name}": each for name, each in (layers or {}).items()}
    with h5py.File(path, "w") as file:
        file.attrs.update({"encoding-type": "anndata", "encoding-version": "0.1.0"})
        for name, element in elements.items():
            progress(0)
            write_elem(file, name, element)
        for done, (name, matrix) in enumerate(matrices.items()):
            part = progress.part(done / len(matrices), (done + 1) / len(matrices))
            write_matrix(file, name, matrix.tocsr().astype(np.float32, copy=False), part)


def _unique(names: Sequence[str] | Array) -> pd.Index:
    from anndata.utils import make_index_unique

    return make_index_unique(pd.Index(np.asarray(names, str), dtype=object))


def _plain(column: pd.Series) -> Any:
    if pd.api.types.is_numeric_dtype(column):
        is_numpy = isinstance(column.dtype, np.dtype)
        return column.to_numpy() if is_numpy else column.to_numpy(np.float64, na_value=np.nan)
    categories = pd.Categorical(column).remove_unused_categories()
    return categories.rename_categories(_unique(categories.categories.astype(str)))
