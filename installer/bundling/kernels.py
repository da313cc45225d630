"""Compiles the kernels by using them on the examples, and packs numba's cache for the bundle."""

import shutil
from unittest.mock import patch

from installer.bundling import BUILD, KERNELS
from installer.frozen import kernel_cache
from installer.frozen.processor import use_shipped_kernels


def compile_kernels() -> None:
    # Imported only now, since numba reads its settings as it is imported.
    from cytarium import Analysis
    from cytarium.cli.self_test import check_clustering, check_deef, check_gates, scratch_home

    with scratch_home() as scratch:
        for check in (check_deef, check_clustering, check_gates):
            check(scratch)
        for example, steps in {
            "time-course": ("spade", "mds", "clusters", "embedding"),
            "raw-plate": ("acquisition", "deef"),
            "simulated-counts": ("clusters", "embedding", "marker_genes", "comparison"),
        }.items():
            Analysis.example(example).update(steps)
        _use_rare_kernels()


def _use_rare_kernels() -> None:
    """Those that the examples do not reach with their own settings."""
    import numpy as np

    from cytarium.cells.embedding import embed

    points = np.random.default_rng(0).normal(size=(20_000, 5)).astype(np.float32)
    embed(points[:100], "tsne")
    embed(points, "umap")


def main() -> None:
    folder = BUILD / "kernels"
    if folder.exists():
        shutil.rmtree(folder)
    use_shipped_kernels()
    with patch.object(kernel_cache, "cache_folder", lambda: folder):
        compile_kernels()
    shutil.make_archive(str(KERNELS.with_suffix("")), "zip", folder)


if __name__ == "__main__":
    main()
