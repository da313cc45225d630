"""The default method where the truth is built in: sorted samples, rare types and doublets.

Arguments choose among the parts: samples, rare and doublets. Figures are means of three seeds.
"""

import sys
from itertools import product

import anndata
import numpy as np
import pandas as pd
from clustering_accuracy import RELEASE_0_1, SEEDS, f1_per_type, show
from measuring import DATA
from resampled_cells import crossed, labelled_set, nearest_cells, redrawn, with_batch_effects
from scipy import sparse
from sklearn.metrics import adjusted_rand_score, average_precision_score

from cytarium import Analysis

VERSIONS = {"Release 0.1": RELEASE_0_1, "Default": {}}


def labels_of(counts, samples, settings):
    cells = anndata.AnnData(counts)
    cells.obs["sample"] = pd.Categorical(samples.astype(str))
    analysis = Analysis(cells, kind="cells")
    return [analysis.run("clusters", seed=seed, **settings).labels for seed in SEEDS]


def samples():
    counts, types = labelled_set("pbmc_facs")
    mixed = np.random.default_rng(0).integers(4, size=len(types))
    designs = {"Each sorted type is a sample": (counts, types, None)}
    for lone in ("CD14+", "NK cell"):
        own = np.where(types == lone, 3, mixed)
        designs[f"{lone} in one of four batches"] = with_batch_effects(counts, own), own, lone
    rows = []
    for title, (values, own, lone) in designs.items():
        rows.append({"Design": title})
        for version, settings in VERSIONS.items():
            runs = labels_of(values, own, settings)
            rows[-1][f"{version}, ARI"] = np.mean([adjusted_rand_score(types, x) for x in runs])
            scores = pd.concat([f1_per_type(types, x) for x in runs], axis=1).mean(axis=1)
            rows[-1][f"{version}, F1"] = scores[lone] if lone else scores.mean()
    show(rows, means=False)


def with_fifty(kind, new_cells):
    """100,000 cells of which 50 are of that kind, and their types."""
    counts, types = labelled_set("pbmc_facs")
    random = np.random.default_rng(0)
    # The CD34+ sort holds monocytes and B cells, which would count as errors.
    usable = ~np.isin(types, [kind, "CD34+"])
    if not new_cells:
        common = random.choice(np.flatnonzero(usable), 99_950)
        few = random.choice(np.flatnonzero(types == kind), 50, False)
        drawn = random.permutation([*common, *few])
        return redrawn(counts, drawn, random), types[drawn]
    # No sort is pure, and one stray cell of that kind would have 40 offspring.
    usable &= np.sum(types[nearest_cells(counts)] == kind, axis=1) < 2
    common = random.integers(usable.sum(), size=99_950)
    few = random.choice(np.flatnonzero(types == kind), 50, False)
    values = sparse.vstack([crossed(counts[usable], types[usable], common, random), counts[few]])
    order = random.permutation(100_000)
    return values.tocsr()[order], np.r_[types[usable][common], types[few]][order]


def rare_row(kind, new_cells, batch_count):
    values, types = with_fifty(kind, new_cells)
    batches = np.random.default_rng(1).integers(batch_count, size=len(types))
    runs = labels_of(with_batch_effects(values, batches) if batches.any() else values, batches, {})
    scores = [f1_per_type(types, labels)[kind] for labels in runs]
    return {
        "50 in 100,000": kind,
        "Common cells": "New" if new_cells else "Copies",
        "Batches": batch_count,
        "F1": np.mean(scores),
        "Least F1": min(scores),
        "K": int(np.median([labels.max() for labels in runs])),
    }


def rare():
    designs = product(("CD14+", "B cell", "NK cell"), ((True, 1), (True, 8), (False, 1)))
    show([rare_row(kind, *design) for kind, design in designs], means=False)


def doublets():
    peers = pd.read_csv(DATA / "reference" / "study_peers.csv", index_col="set")
    rows = []
    for name, scrublet in peers.scrublet_auprc.dropna().items():
        analysis = Analysis(DATA / "scrna_studies" / f"{name}.h5ad", kind="cells")
        truth = analysis.run("matrix").annotations["doublet"].to_numpy(bool)
        scores, called = (
            analysis.table("cell_quality").doublet_score,
            analysis.run("quality").measured.doublets,
        )
        rows.append(
            {
                "Set": name,
                "Average precision": average_precision_score(truth, scores),
                "Scrublet": scrublet,
                "Precision of calls": truth[called].mean(),
                "Recall of calls": called[truth].mean(),
            }
        )
    show(rows, means=False)


if __name__ == "__main__":
    for part in (samples, rare, doublets):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
