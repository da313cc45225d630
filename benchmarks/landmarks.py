"""Landmark DEEF beside MDS of medians and of earth mover's distances, and beside exact kernels."""

import time

import numpy as np
import pandas as pd
from measuring import DATA, best_time, print_table
from scipy.spatial.distance import pdist, squareform
from scipy.stats import mannwhitneyu, spearmanr

import cytarium
from cytarium.parallel import map_on_cores
from cytarium.prepare.measurements import measure
from cytarium.simulate.cohorts import co_expression, rare_subset

AXES = 3
SEEDS = range(3)
COHORTS = range(6)
GROUPS = np.arange(20) % 2
# Interferon-stimulated genes, as listed by a model from general knowledge (model-labelled).
INTERFERON = (
    *("ISG", "IFI", "MX", "OAS", "RSAD2", "LY6E", "IRF7", "CXCL10", "CXCL11", "GBP", "PLSCR1"),
    *("TNFSF10", "HERC5", "EPSTI1", "BST2", "STAT1", "SAMD9", "XAF1", "APOBEC3A"),
)


def in_memory(cohort):
    frames = [pd.DataFrame(events).add_prefix("M") for events in cohort]
    analysis = cytarium.Analysis(frames, kind="events")
    analysis.configure(["deef"], {"scale": "none"})
    return analysis


def events_of(analysis, markers):
    measured = measure(analysis.run("populations"), markers)
    return [measured.read(index) for index in range(len(measured.samples))]


def classical_mds(distances):
    squares = squareform(distances) ** 2
    centred = squares - squares.mean(0) - squares.mean(1)[:, None] + squares.mean()
    values, vectors = np.linalg.eigh(-centred / 2)
    return (vectors * np.sqrt(np.maximum(values, 0)))[:, ::-1][:, :AXES]


def maps(analysis, markers=(), seeds=SEEDS):
    """Each method's maps of the same scaled events. DEEF has one for each seed."""
    cohort = events_of(analysis, markers)
    medians = [np.median(events, axis=0) for events in cohort]
    # In one dimension the earth mover's distance is the mean gap between quantiles.
    levels = (np.arange(2000) + 0.5) / 2000
    quantiles = [np.quantile(events, levels, axis=0).ravel() for events in cohort]
    fits = [analysis.run("deef", markers=markers, estimator="landmark", seed=s) for s in seeds]
    return {
        "MDS of medians": [classical_mds(pdist(medians))],
        "MDS of earth mover's distances": [classical_mds(pdist(quantiles, "cityblock"))],
        "Landmark DEEF": [fit.theta[:, :AXES] for fit in fits],
    }


def auc(points, groups):
    """How well the distance between two samples tells whether their groups differ."""
    distances, differ = pdist(points), pdist(pd.factorize(groups)[0][:, None]) > 0
    pairs = differ.sum() * (~differ).sum()
    return mannwhitneyu(distances[differ], distances[~differ]).statistic / pairs


def neighbour_spearman(points, values):
    nearest = np.argsort(squareform(pdist(points)), axis=1)[:, 1:4]
    return spearmanr(values, values.to_numpy()[nearest].mean(axis=1)).statistic


def row(task, found, score, truth):
    scores = {name: [score(points, truth) for points in found[name]] for name in found}
    seeds = scores["Landmark DEEF"]
    means = {name: f"{np.mean(values):.3f}" for name, values in scores.items()}
    return {"Task": task, **means, "its range": f"{min(seeds):.3f} to {max(seeds):.3f}"}


def tasks():
    def real(folder, markers=()):
        analysis = cytarium.Analysis(DATA / "cytometry" / folder)
        return maps(analysis, markers), analysis.table("theta")

    def simulated(make, markers):
        """One cohort of 20 samples is too noisy to rank methods by, so there are several."""
        found = [maps(in_memory(make(markers=markers, seed=s)), seeds=[0]) for s in COHORTS]
        return {name: [each[name][0] for each in found] for name in found[0]}

    yeast, sheet = real("yeast_ip_timecourse", ("FITC-A", "FSC-A", "SSC-A"))
    yield row("Yeast time, Spearman", yeast, neighbour_spearman, sheet["Minutes"])
    yield row("Yeast dose, Spearman", yeast, neighbour_spearman, sheet["IP"])
    found, sheet = real("bcrxl_pbmc_cytof")
    yield row("BCR-XL condition, 24 markers, AUC", found, auc, sheet["condition"])
    found, sheet = real("itn_cohort")
    yield row("ITN group, 5 markers, AUC", found, auc, sheet["GroupID"])
    yield row("Simulated co-expression, 20 markers, AUC", simulated(co_expression, 20), auc, GROUPS)
    for markers in (3, 20):
        found = simulated(rare_subset, markers)
        yield row(f"Simulated rare subset, {markers} markers, AUC", found, auc, GROUPS)


def other_figures():
    rare = [in_memory(rare_subset(seed=s)).run("deef", estimator="grid") for s in COHORTS]
    scores = [auc(each.theta[:, :AXES], GROUPS) for each in rare]
    yield "Simulated rare subset, 3 markers, on the grid: mean AUC", np.mean(scores)

    result = cytarium.deef(DATA / "cytometry" / "bcrxl_pbmc_cytof")
    raw = (result.measured.means - result.measured.means.mean(axis=0)).ravel()
    rebuilt = result.reconstruct() @ result.support.points
    slope = np.polyfit(raw, (rebuilt - rebuilt.mean(axis=0)).ravel(), 1)[0]
    yield "BCR-XL: slope of rebuilt on raw differences in marker means", slope

    kang = cytarium.Analysis(DATA / "scrna" / "kang_4samples.h5ad")
    result, table = kang.run("deef"), kang.table("theta")
    yield "Kang: θ₁ splits the conditions, AUC", auc(result.theta[:, :1], table["condition"])
    yield "Kang: λ₁ / λ₂", result.eigenvalues[0] / result.eigenvalues[1]
    top = kang.table("axis_genes")["gene"][:10]
    responders = sum(gene.startswith(INTERFERON) for gene in top)
    yield f"Kang: interferon responders among {', '.join(top)}", responders


def exact_inner_product(first, second, gamma):
    """The mean Gaussian kernel over all pairs of events, by BLAS on all cores."""
    right, lengths = np.ascontiguousarray(2 * gamma * second.T), gamma * (second**2).sum(axis=1)

    def block(start):
        rows = first[start : start + 64]
        exponents = rows @ right
        exponents -= lengths
        exponents -= gamma * (rows**2).sum(axis=1, keepdims=True)
        return np.exp(exponents, out=exponents).sum()

    return sum(map_on_cores(block, range(0, len(first), 64))) / len(first) / len(second)


def speed():
    cohort = [events.astype(np.float32) for events in co_expression(40, 20_000)]
    ours, _ = best_time(lambda: in_memory(cohort).run("deef"))
    start = time.perf_counter()
    for other in cohort[1:4]:
        exact_inner_product(cohort[0], other, 0.1)
    exact = (time.perf_counter() - start) / 3 * (40 * 41 / 2)
    return {
        "Work": "Landmark DEEF, 40 simulated samples × 20,000 events × 20 markers",
        "Cytarium (s)": ours,
        "Exact kernel inner products, 3 pairs scaled to 820 (s)": round(exact),
        "Times as fast": round(exact / ours),
    }


if __name__ == "__main__":
    print_table(list(tasks()))
    print()
    print_table([{"Figure": name, "Value": value} for name, value in other_figures()])
    print()
    print_table([speed()])
