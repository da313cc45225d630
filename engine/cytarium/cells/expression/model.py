"""The default method's self-paced factorisations, side by side."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cytarium.arrays import Float32, Integers, Mask
from cytarium.cells.expression.difficulty import Difficulty, difficulty_of
from cytarium.cells.expression.gene_views import View, choose_views, one_count
from cytarium.cells.expression.merge_tree import neighbour_count
from cytarium.cells.expression.pacing import PacingHistory, PacingLog
from cytarium.cells.expression.parameters import ClusterParameters
from cytarium.data.expression import Expression
from cytarium.numerics.neighbours import nearest_neighbours
from cytarium.numerics.nmf.solver import Factorisation, starting_loadings
from cytarium.numerics.nmf.sparse_rows import SparseRows
from cytarium.numerics.sparse_blocks import row_blocks
from cytarium.numerics.unit_length import unit_rows
from cytarium.parallel import map_on_cores
from cytarium.prepare.expression.genes import log_normalised, with_pseudocount
from cytarium.progress import Progress

GENE_COUNT = 2000

# Low ranks relate the types to one another. High ranks tell many apart, but need many cells.
_RANKS_FOR_FEW, _RANKS_FOR_MANY, _MANY_CELLS = (4, 8, 16), (8, 16, 32), 1600
_PILOT_RANK = 16
_PILOT_ITERATIONS = 10
_START_ROUNDS = 10  # enough for the starting loadings to find a rare type, whatever the seed
_TOLERANCE = 1e-5


@dataclass(frozen=True)
class Effort:
    """The rounds that start a pilot fit, and the most iterations of a stage and of the last."""

    pilot_rounds: int
    stage_iterations: int
    last_iterations: int


# With many cells, a dozen passes bring the loss within 0.2% of its end.
THOROUGH, BRISK = Effort(_START_ROUNDS, 10, 80), Effort(4, 5, 12)


@dataclass(frozen=True)
class Model:
    """Views, and the loadings of each view's factorisations."""

    pseudocount: float
    views: tuple[View, ...]
    loadings: list[list[Float32]]
    sweeps: int = 200  # at most, to place a cell

    @property
    def genes(self) -> Integers:
        return np.unique(np.concatenate([view.genes for view in self.views]))

    def all_loadings(self) -> Float32:
        tables = []
        for view, own in zip(self.views, self.loadings, strict=True):
            tables.append(np.zeros((len(self.genes), sum(t.shape[1] for t in own)), np.float32))
            tables[-1][np.searchsorted(self.genes, view.genes)] = np.hstack(own)
        return np.hstack(tables)

    def profiles(self, factors: Float32) -> Float32:
        """What each view's largest factorisation gives back of the cells, on orthogonal axes.

        Factors set any two programmes at right angles. Here their genes say how alike they are.
        """
        parts, end = [], 0
        for own in self.loadings:
            end += sum(loadings.shape[1] for loadings in own)
            axes = np.linalg.qr(own[-1], mode="r")
            parts.append(unit_rows(factors[:, end - axes.shape[1] : end] @ axes.T))
        return unit_rows(np.hstack(parts))

    def place_all(self, expression: Expression, progress: Progress) -> tuple[Float32, Float32]:
        """The cells' factors, and how much of each cell each factorisation explains."""
        count = expression.values.shape[0]
        ranks = [loadings.shape[1] for own in self.loadings for loadings in own]
        factors = np.empty((count, sum(ranks)), np.float32)
        explained = np.empty((len(ranks), count), np.float32)

        def place(cells: slice) -> None:
            factors[cells], explained[:, cells] = self._place(expression, cells)

        blocks = row_blocks(expression.values.indptr)
        map_on_cores(place, blocks, progress, "Placing cells")
        return factors, explained

    def _place(self, expression: Expression, cells: slice) -> tuple[Float32, Float32]:
        genes, fits = self.genes, []
        values = log_normalised(expression, genes, cells, pseudocount=self.pseudocount)
        for view, own in zip(self.views, self.loadings, strict=True):
            rows = SparseRows(view.of(values, np.searchsorted(genes, view.genes)))
            fits += [Factorisation(rows, loadings) for loadings in own]
        for fit in fits:
            fit.solve_factors(self.sweeps)
        return _joined(fits), _explained(fits)


def rough_model(log_values: Any, parameters: ClusterParameters, progress: Progress) -> Model:
    """One short factorisation of each view, without pacing."""
    pseudocount = one_count(log_values)
    values = with_pseudocount(log_values, pseudocount)
    views = choose_views(log_values, values, parameters.gene_count or GENE_COUNT)
    fits = [_pilot(view, values, BRISK, parameters.seed, progress) for view in views]
    return Model(pseudocount, views, [[fit.loadings] for fit in fits], sweeps=20)


def learn(
    log_values: Any,
    shares: list[float],
    effort: Effort,
    parameters: ClusterParameters,
    progress: Progress,
) -> tuple[Model, PacingHistory]:
    seed, count = parameters.seed, log_values.shape[0]
    pseudocount = one_count(log_values)
    values = with_pseudocount(log_values, pseudocount)
    gene_count = parameters.gene_count or GENE_COUNT
    progress(0.02, "Choosing genes")
    views = choose_views(log_values, values, gene_count)
    progress(0.05, "Choosing genes")
    difficulty = Difficulty(np.zeros(count), np.zeros(count, bool))
    if parameters.pacing:
        pilot = [_pilot(views[0], values, effort, seed, progress.part(0.1, 0.1))]
        alike, _ = nearest_neighbours(
            _joined(pilot), neighbour_count(count), seed, progress.part(0.1, 0.15)
        )
        difficulty = difficulty_of(_explained(pilot), alike)
    sound = ~difficulty.outlier
    if not sound.all():
        # A few wild cells are enough to make a gene look variable.
        kept = np.flatnonzero(sound)
        views = choose_views(log_values[kept], values[kept], gene_count)

    ranks = _RANKS_FOR_MANY if count >= _MANY_CELLS else _RANKS_FOR_FEW
    by_view = []
    for view in views:
        progress(0.15, "Starting the factors")
        by_view.append(
            _started(view, values, ranks, sound, _START_ROUNDS, seed, progress.part(0.15, 0.15))
        )
    fits = [fit for own in by_view for fit in own]
    log = PacingLog(count, len(shares), progress.part(0.2, 1))
    for share in shares:
        weights = difficulty.weights(share, parameters.weighting == "soft")
        most = effort.stage_iterations if share < 1 else effort.last_iterations
        log.begin_stage(weights, most)
        running = [fit.steps(weights, _TOLERANCE, most) for fit in fits]
        while running := [steps for steps in running if next(steps, None) is not None]:
            log.record(losses_of(_explained(fits)))
        if share < 1:
            difficulty = difficulty_of(_explained(fits), alike)
    loadings = [[fit.loadings for fit in own] for own in by_view]
    return Model(pseudocount, views, loadings), log.history()


def losses_of(explained: Float32) -> Float32:
    return np.asarray(np.sqrt(np.maximum(1 - explained.mean(axis=0), 0)))


def _pilot(view: View, values: Any, effort: Effort, seed: int, progress: Progress) -> Factorisation:
    everyone = np.ones(values.shape[0], bool)
    (fit,) = _started(view, values, [_PILOT_RANK], everyone, effort.pilot_rounds, seed, progress)
    for _ in fit.steps(everyone.astype(np.float32), _TOLERANCE, _PILOT_ITERATIONS):
        progress(1, "Taking a first look")
    return fit


def _started(
    view: View,
    values: Any,
    ranks: Sequence[int],
    sound: Mask,
    rounds: int,
    seed: int,
    progress: Progress,
) -> list[Factorisation]:
    """Factorisations of all cells, whose loadings start from the `sound` ones."""
    rows = SparseRows(view.of(values, view.genes, progress))
    first = rows if sound.all() else SparseRows(rows.matrix[np.flatnonzero(sound)])
    loadings = starting_loadings(first, min(max(ranks), *first.shape), seed, rounds, progress)
    fits = [Factorisation(rows, loadings[:, :rank]) for rank in ranks]
    for fit in fits:
        progress(1)
        fit.solve_factors()
    return fits


def _explained(fits: list[Factorisation]) -> Float32:
    return np.stack([fit.explained for fit in fits])


def _joined(fits: list[Factorisation]) -> Float32:
    """Each factorisation gets an equal say, and depth gets none."""
    return unit_rows(np.hstack([unit_rows(fit.factors) for fit in fits]))
