"""The share of spiked changes that are found, beside a t-test on each feature and edgeR.

"Called" counts those under a reported false discovery rate of 5%, with the rate that came true in
brackets. "Ranked" cuts each method's list where 5% are truly false. edgeR needs Rscript.
The last column is the difference in "called" on the same studies, with its standard error.
"""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import print_table
from scipy import stats

from cytarium.data.sheet.design import design_of
from cytarium.groups.abundance import compare_abundance
from cytarium.groups.state import compare_counts, compare_medians
from cytarium.groups.testing import false_discovery_rates

EDGER = """
suppressMessages(library(edgeR))
arguments <- commandArgs(TRUE)
for (file in Sys.glob(file.path(arguments[1], "*.counts"))) {
  counts <- as.matrix(read.table(file))
  group <- factor(seq_len(ncol(counts)) %% 2 == 0)
  donor <- factor((seq_len(ncol(counts)) + 1) %/% 2)
  design <- if (arguments[2] == "True") model.matrix(~ donor + group) else model.matrix(~ group)
  kept <- if (nrow(counts) > 100) filterByExpr(counts, group = group) else rowSums(counts) > 0
  y <- calcNormFactors(DGEList(counts[kept, ]))
  y <- if (nrow(counts) > 100) estimateDisp(y, design) else estimateGLMCommonDisp(y, design)
  p <- rep(NaN, nrow(counts))
  p[kept] <- glmQLFTest(glmQLFit(y, design, abundance.trend = nrow(counts) > 100))$table$PValue
  write(p, sub("counts$", "p", file), 1)
}
"""


def study(size, paired):
    sheet = pd.DataFrame({"group": ["control", "treated"] * size})
    return design_of(sheet.assign(donor=np.repeat(range(size), 2)) if paired else sheet)


def between_samples(random, spread, size, paired):
    noise = random.normal(size=(len(spread), 2 * size))
    if paired:
        noise += 1.5 * random.normal(size=(len(spread), size)).repeat(2, axis=1)
    return spread[:, None] * noise


def spikes(random, features, changed, least, most, size):
    effect = np.zeros(features)
    effect[:changed] = random.choice([-1, 1], changed) * random.uniform(least, most, changed)
    return effect != 0, np.outer(effect, [0, 1] * size)


def t_test(values, paired):
    return (stats.ttest_rel if paired else stats.ttest_ind)(values[:, ::2], values[:, 1::2], axis=1)


def shares(random, size, paired, cells):
    """20 clusters, of which 3 change two- to fourfold. The others' numbers stay."""
    truth, effects = spikes(random, 20, 3, np.log(2), np.log(4), size)
    logs = random.normal(0, 1.2, (20, 1)) + effects
    logs += between_samples(random, 0.3 * np.exp(random.normal(0, 0.3, 20)), size, paired)
    totals = (cells * np.exp(random.normal(0, 0.7, 2 * size))).astype(int)
    counts = random.multinomial(totals, (np.exp(logs) / np.exp(logs).sum(axis=0)).T).T
    found = compare_abundance(
        study(size, paired), counts, np.tile(totals, (20, 1)), [np.arange(20)]
    )
    return truth, found.tests.p[:, 0], t_test(counts / totals, paired).pvalue, counts


def medians(random, size, paired, cells):
    """200 markers in populations, of which 20 shift by 0.3 to 1 standard deviation of the cells."""
    truth, effects = spikes(random, 200, 20, 0.3, 1, size)
    counts = 10 + cells * np.exp(random.normal(0, 1, (10, 2 * size))).repeat(20, axis=0)
    values = between_samples(random, 0.15 * np.exp(random.normal(0, 0.3, 200)), size, paired)
    values += effects + random.normal(0, np.sqrt(np.pi / 2 / counts))
    found = compare_medians(study(size, paired), values, counts, np.ones(200))
    return truth, found.tests.p[:, 0], t_test(values, paired).pvalue, None


def genes(random, size, paired, cells):
    """3,000 genes, of which 300 change 1.5- to fourfold, in cells of 1,000 counts."""
    truth, effects = spikes(random, 3000, 300, np.log(1.5), np.log(4), size)
    logs = random.normal(0, 1.8, (3000, 1)) + effects
    logs += between_samples(random, 0.2 * np.exp(random.normal(0, 0.3, 3000)), size, paired)
    numbers = 10 + cells * np.exp(random.normal(0, 0.7, 2 * size))
    counts = random.poisson(1000 * numbers * np.exp(logs) / np.exp(logs).sum(axis=0))
    found = compare_counts(study(size, paired), counts, numbers)
    p = np.full(3000, np.nan)
    p[found.features] = found.tests.p[:, 0]
    return truth, p, t_test(np.log((counts + 0.5) / counts.sum(axis=0)), paired).pvalue, counts


def edger(tables, paired):
    with tempfile.TemporaryDirectory() as folder:
        for number, counts in enumerate(tables):
            np.savetxt(Path(folder, f"{number}.counts"), counts, "%d")
        Path(folder, "edger.R").write_text(EDGER)
        subprocess.run(["Rscript", Path(folder, "edger.R"), folder, str(paired)], check=True)
        return [np.loadtxt(Path(folder, f"{number}.p")) for number in range(len(tables))]


def power(truth, p):
    called = np.array([false_discovery_rates(each) <= 0.05 for each in p])
    false = np.mean((called & ~truth).sum(axis=1) / np.maximum(called.sum(axis=1), 1))
    in_order = truth.ravel()[np.argsort(np.ravel(p))]
    within = np.cumsum(~in_order) <= 0.05 * np.arange(1, truth.size + 1)
    ranked = np.cumsum(in_order)[within].max(initial=0) / truth.sum()
    return f"{called[truth].mean():.1%} ({false:.1%}), {ranked:.1%}"


def lead(truth, ours, theirs):
    called = np.array([[false_discovery_rates(p) <= 0.05 for p in each] for each in (ours, theirs)])
    points = 100 * np.subtract(*(called & truth).sum(axis=2)) / truth.sum(axis=1)
    return f"{points.mean():+.1f} ± {stats.sem(points):.1f}"


def main():
    rows = []
    for kind, rounds, sizes in (
        (shares, 500, (500, 10_000)),
        (medians, 50, (100,)),
        (genes, 6, (20, 200)),
    ):
        for cells in sizes:
            for size, paired in ((3, False), (4, True), (8, False)):
                random = np.random.default_rng(0)
                runs = [kind(random, size, paired, cells) for _ in range(rounds)]
                truth, ours, plain, counts = zip(*runs, strict=True)
                truth = np.array(truth)
                peer = counts[0] is not None and shutil.which("Rscript") and edger(counts, paired)
                rows.append(
                    {
                        "Features": kind.__name__,
                        "Cells": cells,
                        "Design": f"{size} pairs" if paired else f"{size} and {size}",
                        "Cytarium: called, ranked": power(truth, ours),
                        "t-test": power(truth, plain),
                        "edgeR": power(truth, peer) if peer else "",
                        "Lead over edgeR": lead(truth, ours, peer) if peer else "",
                    }
                )
    print_table(rows)


if __name__ == "__main__":
    main()
