"""Count matrices for the clustering benchmarks: the public sets, and large ones drawn from them."""

import anndata
import numpy as np
from measuring import DATA
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from cytarium.io.matrices.h5ad import expression_from_anndata


def labelled_set(name):
    """Cells × genes as CSR, and the label that the set's authors gave each cell."""
    data = anndata.read_h5ad(DATA / "scrna" / f"{name}.h5ad")
    return sparse.csr_array(data.X, dtype=np.float32), data.obs["label"].to_numpy(str)


def resampled(name, cells, seed=0):
    """Cells drawn from a set with replacement, with fresh Poisson noise."""
    counts, labels = labelled_set(name)
    random = np.random.default_rng(seed)
    drawn = random.integers(len(labels), size=cells)
    return redrawn(counts, drawn, random), labels[drawn]


def redrawn(counts, drawn, random):
    blocks = []
    for rows in np.array_split(drawn, 1 + len(drawn) // 10_000):
        block = counts[rows]
        block.data = random.poisson(block.data).astype(np.float32)
        block.eliminate_zeros()
        blocks.append(block)
    return sparse.vstack(blocks, format="csr")


def nearest_cells(counts):
    logs = normalize(counts, norm="l1").multiply(1e4).log1p()
    points = TruncatedSVD(30, random_state=0).fit_transform(normalize(logs))
    return NearestNeighbors(n_neighbors=15).fit(points).kneighbors()[1]


def crossed(counts, types, drawn, random, parents=4):
    """A new cell for each one `drawn`, whose genes are shared out among a few cells like it.

    It is as noisy as a real cell. Unlike with `redrawn`, an odd cell does not recur as a type.
    """
    alike = np.empty((len(types), 15), int)
    for cells in (np.flatnonzero(types == kind) for kind in np.unique(types)):
        alike[cells] = cells[nearest_cells(counts[cells])]
    blocks = []
    for rows in np.array_split(drawn, 1 + len(drawn) // 2000):
        shares = random.integers(parents, size=counts.shape[1])
        chosen = random.permuted(alike[rows], axis=1).T
        parts = (counts @ sparse.diags_array(shares == p, dtype=np.float32) for p in range(parents))
        blocks.append(sum(part[cells] for part, cells in zip(parts, chosen, strict=False)))
    return sparse.vstack(blocks, format="csr").sorted_indices()


def with_batch_effects(counts, batches, spread=0.5):
    """Each batch captures each gene with an efficiency of its own, as two protocols do."""
    random = np.random.default_rng(0)
    kept = np.minimum(random.lognormal(-spread, spread, (batches.max() + 1, counts.shape[1])), 1)
    thinned, own = counts.copy(), np.repeat(batches, np.diff(counts.indptr))
    thinned.data[:] = random.binomial(counts.data.astype(int), kept[own, counts.indices])
    thinned.eliminate_zeros()
    return thinned


def as_expression(counts):
    return expression_from_anndata(anndata.AnnData(counts))
