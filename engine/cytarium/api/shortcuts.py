"""Each method in one call."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from cytarium.api.analysis import Analysis
from cytarium.api.inputs import as_paths
from cytarium.progress import SILENT, Progress
from cytarium.workflow.step import Kind

if TYPE_CHECKING:
    from cytarium.samples.sample_map import SampleMap


def deef(
    samples: Any,
    markers: Sequence[str] | None = None,
    *,
    kind: Kind | None = None,
    scheduler: str | None = None,
    progress: Progress = SILENT,
    **options: Any,
) -> "SampleMap":
    """Map samples with DEEF.

    `samples` is what `Analysis` takes: files, folders, or AnnData. `markers` are named by channel
    or label. `scheduler` is the address of a Dask cluster to work on. `options` are the flags of
    `cytarium deef`, with underscores. The result has `theta` (samples × coordinates),
    `eigenvalues`, `samples`, `f`, `c` and `reconstruct`.
    """
    analysis = Analysis(samples, kind=kind, scheduler=scheduler, progress=progress)
    result: SampleMap = analysis.run("deef", **_marker_option(markers), **options)
    return result


def cluster(
    adata: Any,
    k: int | None = None,
    *,
    markers: Sequence[str] | None = None,
    kind: Kind | None = None,
    seed: int = 0,
    progress: Progress = SILENT,
    **options: Any,
) -> Any:
    """Cluster cells from counts or log-normalised values; `adata` is not changed.

    Without `k`, the number of clusters is chosen. Files are taken too, and with `markers` the
    data is cytometry events. `options` are the flags of `cytarium cluster`, with underscores.
    The result's `labels` number the clusters from 1 by size; a cell filtered out has 0.
    """
    if kind is None and as_paths(adata) is None:
        kind = "cells" if markers is None else "events"
    analysis = Analysis(adata, kind=kind, progress=progress)
    return analysis.run("clusters", k=k, seed=seed, **_marker_option(markers), **options)


def _marker_option(markers: Sequence[str] | None) -> dict[str, Any]:
    if markers is None:
        return {}
    return {"markers": (markers,) if isinstance(markers, str) else tuple(markers)}
