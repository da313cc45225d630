"""Default clustering, from counts to labels, beside Scanpy at its fastest.

Cytarium always measures quality and scores doublets. For one sample, Scanpy only clusters. For
eight, it also runs Scrublet on each, and Harmony. That needs `pip install igraph harmonypy`.
Give numbers of cells as arguments to time Cytarium alone on eight samples of those sizes.
"""

import sys
import time
import tracemalloc
import warnings

import anndata
import numpy as np
import pandas as pd
from clustering_accuracy import RELEASE_0_1
from measuring import best_time, print_table
from resampled_cells import resampled, with_batch_effects
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

import cytarium

CELLS, REPEATS = 100_000, 2


def by_cytarium(data):
    return cytarium.cluster(data).labels


def as_in_release_0_1(data):
    return cytarium.cluster(data, **RELEASE_0_1).labels


def by_scanpy(data):
    import harmonypy
    import scanpy

    data, several = data.copy(), data.obs["sample"].nunique() > 1
    scanpy.pp.filter_genes(data, min_cells=3)
    if several:
        scanpy.pp.scrublet(data, batch="obs.sample", threshold=0.25, use_approx_neighbors=False)
    scanpy.pp.normalize_total(data, target_sum=1e4)
    scanpy.pp.log1p(data)
    scanpy.pp.highly_variable_genes(data, n_top_genes=1000, subset=True)
    scanpy.pp.scale(data, max_value=10)
    scanpy.pp.pca(data, 50, svd_solver="covariance_eigh")
    if several:
        harmony = harmonypy.run_harmony(data.obsm["X_pca"], data.obs, "sample", verbose=False)
        data.obsm["X_pca"] = np.asarray(harmony.Z_corr, np.float32)
    scanpy.pp.neighbors(data, 20, transformer="sklearn")
    scanpy.tl.leiden(data, flavor="igraph", n_iterations=2)
    return data.obs["leiden"].to_numpy()


def study(cells, samples):
    counts, types = resampled("pbmc_facs", cells)
    own = np.arange(cells) * samples // cells
    data = anndata.AnnData(
        sparse.csr_matrix(with_batch_effects(counts, own) if own.any() else counts)
    )
    data.obs["sample"] = pd.Categorical(own.astype(str))
    return data, types


def extra_memory(data):
    """The peak of what Cytarium allocates, over the size of the sparse matrix."""
    tracemalloc.start()
    by_cytarium(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / (data.X.data.nbytes + data.X.indices.nbytes)


def rows(cells, samples, tools):
    data, types = study(cells, samples)
    for name, tool in tools.items():
        tool(data[:: max(cells // 2000, 1)].copy())
        start = time.process_time()
        seconds, labels = best_time(lambda tool=tool: tool(data), REPEATS)
        yield {
            "Tool": name,
            "Cells × genes": f"{cells:,} × {data.n_vars:,}",
            "Samples": samples,
            "Seconds": seconds,
            "CPU (s)": (time.process_time() - start) / REPEATS,
            "ARI": adjusted_rand_score(types, labels),
            "Extra memory, in matrices": extra_memory(data) if tool is by_cytarium else "",
        }


def main():
    warnings.simplefilter("ignore")
    tools = {"Cytarium": by_cytarium}
    if sizes := sys.argv[1:]:
        print_table([row for cells in sizes for row in rows(int(cells), 8, tools)])
    else:
        tools["Scanpy"] = by_scanpy
        earlier = {"Cytarium with the settings of 0.1": as_in_release_0_1}
        print_table([*rows(CELLS, 1, tools | earlier), *rows(CELLS, 8, tools)])


if __name__ == "__main__":
    main()
