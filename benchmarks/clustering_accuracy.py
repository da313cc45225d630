"""Scores of the clustering methods on labelled sets, from raw input, as means over seeds.

Arguments choose among the parts: default, studies, pacing, published and further.
"""

import sys
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
from measuring import DATA, print_table
from resampled_cells import as_expression, labelled_set
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from cytarium import Analysis
from cytarium.cells.expression.clustering import METHOD_NAMES, ClusterParameters, cut, fit_clusters
from cytarium.simulate.counts import CountDesign, simulate_counts

SETS = sorted(path.stem for path in (DATA / "scrna").glob("*.h5ad"))
SEEDS, MORE_SEEDS = range(3), range(5)
RELEASE_0_1 = {"batch": "none", "find_rare": False, "k_by": "silhouette", "hold_back": False}
# The better of scSPaC's and sscSPaC's ARI in the paper's Table 3.
PAPER = {
    "baron_human1_subset": 0.836,
    "goolam": 0.606,
    "kolodziejczyk_subset": 0.515,
    "pollen": 0.893,
    "snare_cellmix": 0.917,
    "zeisel": 0.648,
}

load = cache(labelled_set)


def with_damage(counts, seed):
    """Adds 10% more cells: half of them doublets, the others damaged in one of three ways."""
    random = np.random.default_rng(seed)
    half = round(counts.shape[0] / 20)
    first, second, victims = random.integers(counts.shape[0], size=(3, half))
    soup = counts.sum(axis=0) / counts.sum()
    damaged = counts[victims].toarray()
    for number, cell in enumerate(damaged):
        if number % 3 == 0:  # emptied, and half filled with ambient RNA
            cell[:] = random.poisson(0.1 * cell + 0.1 * cell.sum() * soup)
        elif number % 3 == 1:  # most genes lost, and the others unevenly amplified
            kept = random.random(len(cell)) < 0.3
            cell[:] = random.poisson(cell * kept * random.lognormal(0, 1, len(cell)))
        else:  # counts in random genes
            random.shuffle(cell)
    damaged = sparse.csr_array(damaged[damaged.any(axis=1)])
    return sparse.vstack([counts, damaged, counts[first] + counts[second]], format="csr")


def found(counts, labels, **settings):
    """Labels of the first len(labels) cells at the true K and at the method's own, and that K."""
    clustering = fit_clusters(as_expression(counts), ClusterParameters(**settings))
    given, own = (cut(clustering, k)[0][: len(labels)] for k in (len(set(labels)), None))
    return given, own, clustering.chosen_k


@cache
def runs(name, damaged=False, **settings):
    counts, labels = load(name)
    inputs = (with_damage(counts, seed) if damaged else counts for seed in MORE_SEEDS)
    return [found(x, labels, seed=seed, **settings) for seed, x in enumerate(inputs)]


def scores(results, labels):
    """Mean ARI with K given and not given."""
    return np.mean([[adjusted_rand_score(labels, x) for x in run[:2]] for run in results], axis=0)


def agreement(results, which):
    return np.mean([adjusted_rand_score(a[which], b[which]) for a, b in combinations(results, 2)])


def show(rows, means=True):
    if means:
        average = pd.DataFrame(rows).select_dtypes(float).mean()
        rows = [*rows, {**dict.fromkeys(rows[0], ""), **average, "Set": "**Mean**"}]
    print_table(
        [{k: f"{v:.3f}" if isinstance(v, float) else v for k, v in row.items()} for row in rows]
    )
    print()


def f1_per_type(types, labels):
    """Each type's best F1 with any cluster. ARI hardly sees the loss of a rare one."""
    table = pd.crosstab(types, labels)
    return (2 * table / np.add.outer(*(table.sum(axis=a).to_numpy() for a in (1, 0)))).max(axis=1)


def as_a_user(path):
    """The scores of a file that is opened and clustered, with its own samples and batches."""
    analysis = Analysis(path, kind="cells")
    labels = analysis.run("matrix").annotations["label"].to_numpy(str)
    scored = labels != "doublet"
    labels, k = labels[scored], len(set(labels[scored]))

    def results(**settings):
        fits = (analysis.run("factors", seed=seed, **settings).clustering for seed in SEEDS)
        return [[cut(fit, each)[0][scored] for each in (k, None)] for fit in fits]

    def f1(results):
        return np.mean([f1_per_type(labels, own).mean() for _, own in results])

    now, then = results(), results(**RELEASE_0_1)
    return {
        "Set": path.stem,
        "Types": k,
        "K chosen": int(np.median([own.max() for _, own in now])),
        "ARI": scores(now, labels)[1],
        "ARI, 0.1": scores(then, labels)[1],
        "F1": f1(now),
        "F1, 0.1": f1(then),
        "Seeds agree": agreement(now, 1),
        "ARI, K given": scores(now, labels)[0],
    }


def default():
    peers = pd.read_csv(DATA / "reference" / "clustering_peers.csv", index_col="dataset")
    rows = [as_a_user(DATA / "scrna" / f"{name}.h5ad") for name in SETS]
    for name, row in zip(SETS, rows, strict=True):
        row["Scanpy at K"], row["Paper"] = peers.scanpy_at_true_k[name], str(PAPER.get(name, ""))
        row["Scanpy"], row["Seurat"] = peers.scanpy_default[name], peers.seurat_default[name]
    show(rows)


def studies():
    peers = pd.read_csv(DATA / "reference" / "study_peers.csv", index_col="set")
    rows = [
        as_a_user(DATA / "scrna_studies" / f"{name}.h5ad")
        | {"Scanpy": peer.scanpy, "With Harmony": f"{peer.harmony:.3f}".replace("nan", "")}
        for name, peer in peers.dropna(subset="k").iterrows()
    ]
    show(rows)


def pacing():
    rows = []
    for damaged in (False, True):
        for title, settings in (("Paced", {}), ("Not paced", {"pacing": False})):
            where = {"damaged": True} if damaged else {}
            own = RELEASE_0_1 | where | settings
            table = np.array([scores(runs(n, **own), load(n)[1]) for n in SETS])
            given, own = table.mean(axis=0)
            data = "With damaged cells and doublets" if damaged else "Clean"
            rows.append({"Data": data, "Fit": title, "K given": given, "K not given": own})
    show(rows, means=False)


def published():
    variants = [(name, {"method": method}) for method, name in METHOD_NAMES.items()][1:]
    variants[2:2] = [(f"{name}, soft", {**own, "weighting": "soft"}) for name, own in variants[:2]]
    rows = []
    for name in SETS:
        labels, row = load(name)[1], {"Set": name}
        for title, settings in variants:
            row[title] = scores(runs(name, k=len(set(labels)), **settings), labels)[0]
        rows.append(row)
    show(rows)


def further_sets():
    from scanpy.datasets import pbmc68k_reduced

    data = pbmc68k_reduced()
    yield "scanpy's 700 PBMC, log-normalised", data.raw.X, data.obs["bulk_labels"].to_numpy(str)
    designs = {
        "Simulated, 3 groups with small changes": {"group_shares": (1, 1, 1), "change": 0.3},
        "Simulated, 8 groups halving in size": {"group_shares": tuple(0.5 ** np.arange(8))},
        "Simulated, 30 groups": {"group_shares": (1,) * 30},
    }
    for title, design in designs.items():
        simulated = simulate_counts(CountDesign(cells=3000, outlier_share=0, seed=7, **design))
        yield title, simulated.counts, simulated.truth["group"].to_numpy(str)


def further():
    rows = []
    for title, counts, labels in further_sets():
        results = [found(counts, labels, seed=seed) for seed in MORE_SEEDS]
        given, own = scores(results, labels)
        row = {"Set": title, "K given": given, "K not given": own}
        for heading, k in (("Leiden at K", len(set(labels))), ("Leiden", None)):
            results = [
                found(counts, labels, method="leiden", k=k, seed=seed) for seed in MORE_SEEDS
            ]
            row[heading] = scores(results, labels)[1]
        rows.append(row)
    show(rows, means=False)


if __name__ == "__main__":
    for part in (default, studies, pacing, published, further):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
