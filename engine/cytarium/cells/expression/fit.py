"""From the cells that pass quality control to clusters of all input cells."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from cytarium.arrays import Integers, Mask
from cytarium.cells.clusters import Clusters, numbered_clusters, with_chosen_k
from cytarium.cells.edits import CutParameters, Edit, apply_edits, split
from cytarium.cells.expression.clustering import Clustering, ClusterParameters, cut, fit_clusters
from cytarium.cells.expression.integration import Integration
from cytarium.cells.roster import Roster, roster_of
from cytarium.data.expression import Expression
from cytarium.data.sheet.sheet import SAMPLE, Sheet
from cytarium.decisions import Answer, Decision
from cytarium.errors import CytariumError
from cytarium.numerics.kmeans import nearest_centre
from cytarium.prepare.expression.batches import AUTO, NONE, Batches, batches_of
from cytarium.prepare.expression.quality import Quality, chosen_cells
from cytarium.progress import SILENT, Progress
from cytarium.wording import counted, listed

_LEAST_PART = 0.2  # of an equal share


@dataclass(frozen=True)
class CellFit:
    """`clustering` has a row for each cell that `roster` marks as kept, and so have the others.

    `suspect` marks the cells that were held back.
    """

    roster: Roster
    parameters: ClusterParameters
    clustering: Clustering
    decisions: tuple[Decision, ...] = ()
    batches: Batches | None = None
    suspect: Mask | None = None

    @property
    def notes(self) -> tuple[str, ...]:
        return self.clustering.notes

    def fitted_again(
        self,
        expression: Expression,
        parameters: ClusterParameters,
        progress: Progress = SILENT,
        among: Mask | slice = slice(None),
    ) -> Clustering:
        """With the same batches and held-back cells. `expression` holds the cells `among` these."""
        batches = None if self.batches is None else self.batches.levels[:, among]
        suspect = None if self.suspect is None else self.suspect[among]
        return fit_clusters(expression, parameters, progress, batches=batches, suspect=suspect)


def fit_cells(
    quality: Quality, sheet: Sheet, parameters: ClusterParameters, progress: Progress = SILENT
) -> CellFit:
    expression, measured, kept = quality.kept_cells(), quality.measured, quality.kept
    batches = batches_of(measured.expression, kept, sheet, parameters.used_batch)
    suspect = None
    if parameters.hold_back and "hold_back" not in parameters.unused():
        suspect = (measured.doublets | measured.damaged)[kept]
    clustering = fit_clusters(
        expression,
        parameters,
        progress,
        batches=batches.levels if batches else None,
        suspect=suspect,
    )
    progress(1)
    decisions = []
    if batches and clustering.integration:
        decisions.append(_integrated(batches, clustering.integration, parameters.batch))
    if suspect is not None and suspect.any():
        decisions.append(_held_back(measured.doublets[kept], measured.damaged[kept]))
    if parameters.fits_k and not parameters.k and parameters.method != "leiden":
        what = f"The method is fitted for {counted(clustering.chosen_k, 'cluster')}."
        decisions.append(Decision(what, "K was not given, and Leiden finds as many.", "factors.k"))
    roster = roster_of(measured.expression, kept)
    return CellFit(roster, parameters, clustering, tuple(decisions), batches, suspect)


def moves_told(batches: Batches, integration: Integration) -> str:
    moved = [batches.names[batch] for batch in sorted({move.batch for move in integration.moves})]
    if not moved:
        return "No batch was moved: they overlap already, or share too few populations."
    count = f"{len(moved)} of {len(batches.names)} batches"
    return f"{count} lay apart and {'was' if len(moved) == 1 else 'were'} aligned: {listed(moved)}."


def _integrated(batches: Batches, integration: Integration, setting: str) -> Decision:
    what = f"Cells are integrated by {listed(batches.columns)}. {moves_told(batches, integration)}"
    why = "You chose it."
    if setting == AUTO:
        named = batches.columns != (SAMPLE,)
        why = "It is named like a batch." if named else "No column is named like a batch."
        if batches.broad is not None:
            why = "What is named like a batch is aligned first, and then each sample."
    why += (
        " A batch moves only where several of its populations are off in the same way, which can "
        "also be the effect of a treatment. Gene levels stay as they are."
    )
    return Decision(what, why, "factors.batch", (Answer("Do not integrate", NONE),))


def _held_back(doublets: Mask, damaged: Mask) -> Decision:
    found = {"likely doublet": int(doublets.sum()), "damaged cell": int(damaged.sum())}
    return Decision(
        f"Admitted last: {listed(counted(count, noun) for noun, count in found.items() if count)}.",
        "They shape no factor or cluster, and each joins that of its neighbours. Quality control "
        "can leave them out.",
        "factors.hold_back",
    )


def cut_cells(fit: CellFit, parameters: CutParameters, progress: Progress = SILENT) -> Clusters:
    labels, confidence = cut(fit.clustering, parameters.k)
    clusters, fitted = numbered_clusters(fit.roster, labels, confidence), fit.clustering.chosen_k
    if parameters.k is None and not (fit.parameters.fits_k and fit.parameters.k):
        clusters = with_chosen_k(clusters)
    elif fit.parameters.fits_k and clusters.k != fitted:
        note = f"The method was fitted for K = {fitted}, and only cut again at K = {clusters.k}."
        clusters = replace(clusters, notes=(note,))
    return apply_edits(clusters, parameters.edits)


def _substantial_parts(clustering: Clustering, k: int) -> Integers:
    """Labels from 1 to k. The tree's first cut may only peel off a few cells, where a later one
    that also stands divides the rest. Then those few join the nearest part.
    """
    points = clustering.points
    for finer in range(k, clustering.chosen_k + 1 if clustering.method == "default" else k):
        labels = cut(clustering, finer)[0]
        if np.count_nonzero(labels == k) >= _LEAST_PART * len(labels) / k:
            centres = np.stack([points[labels == part + 1].mean(axis=0) for part in range(k)])
            return np.where(labels > k, nearest_centre(points, centres) + 1, labels)
    return cut(clustering, k)[0]


def recluster(
    expression: Expression,
    fit: CellFit,
    clusters: Clusters,
    chosen: Iterable[int | str],
    k: int | None = None,
    progress: Progress = SILENT,
) -> Edit:
    """Cluster the cells of the `chosen` clusters afresh, on the genes that vary among them.

    `expression` holds all input cells. The edit holds the outcome, so it needs no data later.
    """
    members = np.isin(clusters.labels, [clusters.number_of(cluster) for cluster in chosen])
    if not members.any():
        raise CytariumError("There is nothing to recluster.", "Select one cluster or more.")
    subset = chosen_cells(expression, members)
    again = fit.fitted_again(
        subset, fit.parameters.changed(k=k), progress, members[fit.roster.kept]
    )
    found = cut(again)[0] if k is None else _substantial_parts(again, k)
    if found.max() < 2:
        raise CytariumError(
            f"These {len(found):,} cells form a single cluster.",
            "To split them anyway, give a number of clusters.",
        )
    labels = np.zeros(len(members), np.int32)
    labels[members] = found
    return split(clusters, [labels == part for part in np.unique(found)], "recluster")
