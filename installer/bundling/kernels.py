"""Compiles the kernels for the baseline processor, and packs numba's cache for the bundle."""

import shutil
from unittest.mock import patch

from installer.bundling import BUILD, KERNELS
from installer.frozen import kernel_cache
from installer.frozen.processor import use_shipped_kernels


def pack_kernels() -> None:
    folder = BUILD / "kernels"
    if folder.exists():
        shutil.rmtree(folder)
    use_shipped_kernels()
    with patch.object(kernel_cache, "cache_folder", lambda: folder):
        # Only now, since numba reads its settings as it is imported.
        from cytarium.cli.warm_up import compile_kernels

        compile_kernels()
    shutil.make_archive(str(KERNELS.with_suffix("")), "zip", folder)


if __name__ == "__main__":
    pack_kernels()
