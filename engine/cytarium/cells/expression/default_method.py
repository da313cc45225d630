"""The default method: self-paced factorisations, batches integrated, then a tree of cell groups."""

from dataclasses import replace

import numpy as np

from cytarium.arrays import Integers, Mask
from cytarium.cells.expression.choice_of_k import Core, best_cut, choose_clusters
from cytarium.cells.expression.difficulty import difficulty_of
from cytarium.cells.expression.integration import Integration, integrate
from cytarium.cells.expression.merge_tree import find_leaves
from cytarium.cells.expression.model import BRISK, THOROUGH, learn, losses_of
from cytarium.cells.expression.pacing import schedule
from cytarium.cells.expression.parameters import ClusterParameters
from cytarium.cells.expression.rare.learning_sample import cells_to_learn_from
from cytarium.cells.expression.rare.members import with_rare_members
from cytarium.cells.expression.result import Clustering, compact, leading_axes
from cytarium.data.expression import Expression
from cytarium.prepare.expression.genes import as_counts, log_normalised
from cytarium.progress import Progress

_WEAK_SILHOUETTE = 0.35


def fit_default(
    expression: Expression,
    batches: Integers | None,
    suspect: Mask | None,
    parameters: ClusterParameters,
    progress: Progress,
) -> Clustering:
    count, seed = expression.values.shape[0], parameters.seed
    shares = schedule(parameters.first_share, parameters.share_step) if parameters.pacing else [1.0]
    # Where most cells are suspect, they are what there is to cluster.
    if suspect is None or not parameters.pacing or suspect.mean() > 0.5:
        suspect = np.zeros(count, bool)
    # Suspect cells are only placed, so leaving them out changes no other cell's cluster.
    sound = np.flatnonzero(~suspect)
    sample, drawn = cells_to_learn_from(expression, sound, parameters, progress.part(0, 0.15))
    log_values = log_normalised(expression, cells=sample, progress=progress.part(0.15, 0.17))
    effort = THOROUGH if len(drawn) == len(sample) else BRISK
    model, history = learn(log_values, shares, effort, parameters, progress.part(0.17, 0.6))
    del log_values

    factors, explained = model.place_all(expression, progress.part(0.6, 0.75))
    axes = leading_axes(factors[sample])
    points = compact(factors, axes, progress.part(0.75, 0.77))
    core = sample[history.admission_stage > 0]
    profiles, integration = model.profiles(factors[core]), None
    if batches is not None:
        moves, profiles = integrate(
            points[core], profiles, batches[:, core], seed, progress.part(0.77, 0.83)
        )
        integration = Integration(batches[-1], moves)
        points = integration.moved(points)
    integrated = bool(integration and integration.moves)
    leaves = find_leaves(points, core, seed, progress.part(0.83, 0.96), parameters.find_rare)
    if parameters.k_by == "evidence":
        counts = as_counts(expression.values[core], expression.kind)[:, model.genes]
        shaping = Core(points[core], profiles, counts, np.isin(core, drawn), integrated)
        hierarchy, chosen_k, silhouette = choose_clusters(
            leaves, shaping, progress.part(0.96, 0.99)
        )
        if parameters.find_rare and len(sample) < len(sound):
            hierarchy = with_rare_members(
                hierarchy,
                chosen_k,
                points,
                expression,
                model.genes,
                core,
                counts,
                progress.part(0.99, 1),
            )
    else:
        hierarchy, chosen_k, silhouette = best_cut(leaves, points[core], progress.part(0.96, 1))

    progress(1)
    # Cells outside the sample get the stage at which their loss would have admitted them.
    stages = np.ones(count, np.int32)
    if parameters.pacing:
        difficulty = difficulty_of(explained, hierarchy.neighbours, suspect)
        stages[:] = ~difficulty.outlier * (1 + np.searchsorted(shares, difficulty.rank, "right"))
    stages[sample] = history.admission_stage
    progress(1)
    return Clustering(
        "default",
        np.asarray(expression.genes, str)[model.genes],
        factors,
        model.all_loadings(),
        replace(history, admission_stage=stages, cell_loss=losses_of(explained)),
        hierarchy,
        chosen_k,
        _notes(stages, len(sound), len(drawn), len(sample) - len(drawn), silhouette),
        integration,
        axes,
    )


def _notes(
    stages: Integers, sound: int, drawn: int, unusual: int, silhouette: float
) -> tuple[str, ...]:
    notes = []
    if drawn + unusual < sound:
        notes.append(
            f"Factors and clusters were learnt from {drawn:,} cells drawn at random"
            + f" and the {unusual:,} least usual others" * bool(unusual)
            + f". All {len(stages):,} cells were then assigned to them."
        )
    if outliers := int(np.sum(stages == 0)):
        notes.append(
            f"{outliers:,} of {len(stages):,} cells fitted much worse than cells like them and "
            "were never admitted. They did not shape the clusters, but each joined that of its "
            "neighbours."
        )
    if silhouette < _WEAK_SILHOUETTE:
        notes.append(
            f"These cells do not fall into clearly separate groups (silhouette {silhouette:.2f}). "
            "Any clusters may be slices of one population: check their marker genes."
        )
    return tuple(notes)
