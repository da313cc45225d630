"""Doublets: droplets that caught two cells.

Pairs of cells from one sample are added up, and a logistic regression learns to tell those sums
from the real cells. After Scrublet (Wolock et al., 2019) and scDblFinder (Germain et al., 2021).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy

from cytarium.arrays import Array, Float32, Float64, Integers
from cytarium.data.expression import Expression
from cytarium.numerics.neighbours import nearest_among, nearest_neighbours
from cytarium.numerics.nmf.sparse_rows import SparseRows
from cytarium.numerics.sparse_blocks import block_of, row_blocks, sorted_columns
from cytarium.parallel import map_on_cores, single_threaded_blas
from cytarium.prepare.expression.genes import as_counts, gene_moments, highest, logs_of_scaled
from cytarium.progress import SILENT, Progress

LEAST_CELLS, LEAST_GENES = 100, 50
LIKELY = 0.5  # a cell with this score or more counts as a doublet

_CLEAREST = 0.3  # of the simulated doublets
_MOST_CELLS = 5000  # to learn from
_LEAST_PAIRS = 3000
_LEAST_CAPTURED = 0.6  # two cells in a droplet give less RNA than they would in two
_GENES = 1000
_COMPONENTS = 16
_NEIGHBOURS = (5, 15, 30)


@dataclass(frozen=True)
class _Reference:
    """Real cells and then simulated doublets, on the real ones' principal components."""

    scores: Float32
    sizes: Float64
    simulated: Array

    def features(self, scores: Float32, sizes: Float64, neighbours: Integers) -> Float64:
        """Doublets lie among simulated ones, and hold more RNA than the real cells near them."""
        simulated = self.simulated[neighbours]
        shares = [(simulated[:, :k].sum(axis=1) + 0.5) / (k + 1) for k in _NEIGHBOURS]
        usual = np.average(self.sizes[neighbours], axis=1, weights=1.001 - simulated)
        return np.column_stack([*scipy.special.logit(shares), sizes, sizes - usual, scores])


def doublet_scores(
    expression: Expression, cells: Integers, samples: Integers, progress: Progress = SILENT
) -> Float32:
    """From 0 to 1 for each of `cells`, and `LIKELY` at even odds. `samples` numbers their samples.

    NaN where there are too few cells or genes to tell.
    """
    if len(cells) < LEAST_CELLS or expression.values.shape[1] < LEAST_GENES:
        return np.full(len(cells), np.nan, np.float32)
    with single_threaded_blas:
        return _scores(expression, cells, samples, progress)


def _scores(
    expression: Expression, cells: Integers, samples: Integers, progress: Progress
) -> Float32:
    random = np.random.default_rng(0)
    chosen = np.sort(random.permutation(len(cells))[:_MOST_CELLS])
    counts = as_counts(expression.values[cells[chosen]], expression.kind)
    totals = counts.sum(axis=1, dtype=np.float64)
    depth = float(np.median(totals))
    variance = gene_moments(logs_of_scaled(counts, depth / totals)).variance
    genes = highest(variance, _GENES, np.arange(len(variance)))
    counts = counts[:, genes]
    progress(0.05, "Scoring doublets")

    first, second = _pairs(samples[chosen], max(len(chosen), _LEAST_PAIRS), random)
    captured = random.uniform(_LEAST_CAPTURED, 1, len(first))
    sums = counts[first] + counts[second]
    thinned = random.binomial(sums.data.astype(np.int64), np.repeat(captured, np.diff(sums.indptr)))
    sums.data = thinned.astype(np.float32)
    sum_totals = captured * (totals[first] + totals[second])
    real = SparseRows(logs_of_scaled(counts, depth / totals))
    axes = real.leading_axes(min(_COMPONENTS, *real.shape), 0, real.matrix.mean(axis=0), rounds=3)
    progress(0.15, "Scoring doublets")

    def project(rows: slice) -> tuple[Float32, Float64]:
        within = cells[slice(*np.searchsorted(cells, [rows.start, rows.stop]))] - rows.start
        block = block_of(expression.values, rows)
        block = as_counts(
            block if len(within) == block.shape[0] else block[within], expression.kind
        )
        own_totals = block.sum(axis=1, dtype=np.float64)
        picked = sorted_columns(block, slice(0, len(within)), genes)
        return SparseRows(logs_of_scaled(picked, depth / own_totals)).times(axes), own_totals

    blocks = map_on_cores(project, row_blocks(expression.values.indptr), progress.part(0.15, 0.4))
    scores, all_totals = (np.concatenate(parts) for parts in zip(*blocks, strict=True))
    # Samples differ in depth, so a cell's size is relative to its own sample.
    usual = pd.Series(all_totals).groupby(samples).transform("median").to_numpy()
    sizes = np.log(all_totals / usual)
    reference = _Reference(
        np.vstack([scores[chosen], logs_of_scaled(sums, depth / sum_totals) @ axes]),
        np.concatenate([sizes[chosen], np.log(sum_totals / usual[chosen[first]])]),
        np.arange(len(chosen) + len(first)) >= len(chosen),
    )
    neighbours, _ = nearest_neighbours(
        reference.scores, _NEIGHBOURS[-1], 0, progress.part(0.4, 0.5)
    )
    features = reference.features(reference.scores, reference.sizes, neighbours)
    classifier = _classifier(features, reference.simulated)
    log_odds = np.empty(len(cells))
    log_odds[chosen], of_pairs = np.split(classifier.decision_function(features), [len(chosen)])
    others = np.delete(np.arange(len(cells)), chosen)
    for start in range(0, len(others), 50_000):
        progress(0.5 + 0.5 * start / len(others), "Scoring doublets")
        part = others[start : start + 50_000]
        # One neighbour is found far sooner than thirty, and its own stand in for the rest.
        nearest, _ = nearest_among(scores[part], reference.scores, 1)
        around = np.hstack([nearest, neighbours[nearest[:, 0], :-1]])
        log_odds[part] = classifier.decision_function(
            reference.features(scores[part], sizes[part], around)
        )
    # As many real doublets lie among the clearest simulated ones, in proportion, as of those.
    clear = np.count_nonzero(log_odds[chosen] > np.quantile(of_pairs, 1 - _CLEAREST))
    rate = min((clear + 0.5) / len(chosen) / _CLEAREST, 0.5)
    # The odds times the rate are a cell's chance to be a doublet.
    return np.asarray(scipy.special.expit(log_odds + np.log(2 * rate)), np.float32)


def _pairs(samples: Integers, count: int, random: np.random.Generator) -> tuple[Integers, Integers]:
    """Random cells, and for each a partner from its own sample."""
    order, sizes = np.argsort(samples, kind="stable"), np.bincount(samples)
    first = random.integers(len(samples), size=count)
    own = samples[first]
    return first, order[(np.cumsum(sizes) - sizes)[own] + random.integers(sizes[own])]


def _classifier(features: Float64, simulated: Array) -> Any:
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    regression = LogisticRegression(solver="newton-cholesky", class_weight="balanced")
    return make_pipeline(StandardScaler(), regression).fit(features, simulated)
