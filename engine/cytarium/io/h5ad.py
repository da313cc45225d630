"""Expression from AnnData, in memory or in an .h5ad file."""

import math
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

from scipy import sparse

from cytarium.errors import FileError, ParameterError
from cytarium.io.expression import Expression, MatrixParameters
from cytarium.io.faults import reading
from cytarium.io.matrix_values import (
    check_size,
    choose_features,
    judge_values,
    make_expression,
    tidy_matrix,
)
from cytarium.io.sample_column import as_text
from cytarium.io.wording import listed

ORIGIN_KEY = "cytarium_origin"
"""The key of `uns` that holds "simulated" or "artificial" where the cells were not measured."""

_AUTOMATIC = MatrixParameters()


def expression_from_anndata(
    adata: Any,
    parameters: MatrixParameters = _AUTOMATIC,
    sample: str = "sample 1",
    source: str | Path = "AnnData",
) -> Expression:
    """`adata` is not changed. `sample` names the cells' sample where `obs` does not."""
    if adata.isbacked:
        adata = adata.to_memory()
    name, values, notes = _choose_matrix(adata, parameters.layer, source)
    var = adata.raw.var if name == "raw" else adata.var
    types, genomes = (
        as_text(var[key]) if key in var else None for key in ("feature_types", "genome")
    )
    keep, feature_notes = choose_features(types, genomes, parameters)
    if not isinstance(keep, slice):
        values = values[:, keep]
    expression = make_expression(
        source, sample, values, adata.obs_names, var.index[keep], adata.obs, parameters,
        notes + feature_notes,
    )  # fmt: skip
    return replace(expression, simulated=ORIGIN_KEY in adata.uns)


def read_h5ad(path: Path, sample: str, parameters: MatrixParameters) -> Expression:
    import anndata
    import h5py

    with reading(path, "an .h5ad file"):
        with h5py.File(path) as file:
            file.visititems(lambda _, member: _check_declared_size(path, member))
        # It warns of old formats and repeated names, neither of which matters here.
        with warnings.catch_warnings(action="ignore"):
            adata = anndata.read_h5ad(path)
        return expression_from_anndata(adata, parameters, sample, path)


def matrix_names(path: Path) -> list[str]:
    """The matrices in an .h5ad file, without reading them."""
    import h5py

    with reading(path, "an .h5ad file"), h5py.File(path) as file:
        raw = ["raw"] if "raw/X" in file or "raw.X" in file else []
        return [*(["X"] if "X" in file else []), *raw, *file.get("layers", ())]


def is_simulated_h5ad(path: Path) -> bool:
    import h5py

    with reading(path, "an .h5ad file"), h5py.File(path) as file:
        return f"uns/{ORIGIN_KEY}" in file


def _check_declared_size(path: Path, member: Any) -> None:
    """HDF5 stores nothing for blocks never written, so a small file can claim any size."""
    shape = member.attrs.get("shape", (0, 0))
    stored = math.prod(getattr(member, "shape", None) or (0,))
    check_size(path, int(max(shape, default=0)), 0, stored)


def _choose_matrix(
    adata: Any, chosen: str | None, source: str | Path
) -> tuple[str, sparse.csr_array, list[str]]:
    matrices = {"X": adata.X, "raw": None if adata.raw is None else adata.raw.X}
    layers = filter(None, adata.layers)  # anndata 0.13 lists X as the layer None
    for name in sorted(layers, key=lambda name: "count" not in name.casefold()):
        if matrices.get(name) is None:
            matrices[name] = adata.layers[name]
    matrices = {name: matrix for name, matrix in matrices.items() if matrix is not None}
    if not matrices:
        raise FileError(source, "It holds no matrix.", "Save it with X, .raw or a layer.")

    def tidy(name: str) -> sparse.csr_array:
        matrix = matrices[name]
        check_size(source, matrix.shape[0], matrix.shape[1], matrix.size)
        if getattr(matrix, "format", "") in ("csr", "csc"):
            # Indices out of range would crash the process in the first product.
            type(matrix)(matrix).check_format()
        return tidy_matrix(matrix)

    if chosen is not None:
        if chosen not in matrices:
            raise ParameterError(
                "layer", f"There is no matrix {chosen}.", f"Choose from {listed(matrices)}."
            )
        return chosen, tidy(chosen), []
    first, *others = matrices
    values = tidy(first)
    if judge_values(values)[0] == "centred":
        # Velocity's spliced and unspliced layers each hold only a part of the counts.
        for name in (name for name in others if "spliced" not in name and name != "ambiguous"):
            uncentred = tidy(name)
            if judge_values(uncentred)[0] != "centred":
                return name, uncentred, [f"{first} is centred, so {name} is read in its place."]
    return first, values, [f"{first} is read; there is also {listed(others)}."] if others else []
