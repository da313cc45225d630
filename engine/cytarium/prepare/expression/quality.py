"""Quality control of cells. Only empty droplets are left out unless the user asks for more."""

from dataclasses import dataclass, field, replace
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from cytarium.arrays import Array, Float32, Integers, Mask
from cytarium.data.expression import Expression
from cytarium.decisions import Answer, Decision
from cytarium.errors import CytariumError, ParameterError
from cytarium.numerics.sparse_blocks import block_of, row_blocks
from cytarium.parallel import map_on_cores
from cytarium.parameters import InFormat1, Parameters, Tag
from cytarium.prepare.expression.doublets import LIKELY, doublet_scores
from cytarium.prepare.expression.droplets import SURELY_EMPTY, empty_droplets
from cytarium.prepare.expression.genes import log_normalised
from cytarium.prepare.expression.small_types import of_small_types
from cytarium.prepare.gates import Members
from cytarium.progress import SILENT, Progress
from cytarium.wording import counted

MITOCHONDRIAL_PREFIXES = ("mt-", "mt:", "mt.")  # R makes MT.CO1 of MT-CO1

_DEVIATIONS = 3 * 1.4826  # three median absolute deviations, on the scale of a standard deviation
_HARMLESS_MITOCHONDRIAL = 5.0  # percent


class QualityLimits(Parameters):
    call_cells: Annotated[bool, InFormat1(False)] = Field(
        True,
        title="Leave out empty droplets",
        description="Find the cells of an unfiltered matrix. A filtered one is left as it is.",
    )
    remove_doublets: Annotated[bool, InFormat1(False)] = Field(
        False,
        title="Leave out doublets",
        description=f"Leave out cells with a doublet score of {LIKELY} or more.",
    )
    remove_damaged: Annotated[bool, InFormat1(False)] = Field(
        False,
        title="Leave out damaged cells",
        description="Leave out cells above their sample's suggested mitochondrial limit that also "
        "have fewer counts than its median cell.",
    )
    suggested_limits: Annotated[bool, InFormat1(False)] = Field(
        False,
        title="Use the suggested limits",
        description="Leave out cells beyond the limits suggested for their own sample. Small cells "
        "with genes of their own, such as platelets, are spared.",
    )
    min_counts: float | None = Field(
        None, ge=0, title="Minimum counts", description="Leave out cells with fewer counts."
    )
    max_counts: float | None = Field(
        None,
        ge=0,
        title="Maximum counts",
        description="Leave out cells with more counts, which may be doublets.",
    )
    min_genes: float | None = Field(
        None, ge=0, title="Minimum genes", description="Leave out cells with fewer detected genes."
    )
    max_genes: float | None = Field(
        None, ge=0, title="Maximum genes", description="Leave out cells with more detected genes."
    )
    max_mitochondrial: float | None = Field(
        None,
        ge=0,
        le=100,
        title="Maximum mitochondrial (%)",
        description="Leave out cells with a higher share of counts from genes named MT-…, "
        "which may be damaged.",
    )
    removed: Annotated[tuple[Members, ...], Tag.STRUCTURED, Tag.DATA_SPECIFIC, InFormat1(())] = (
        Field((), title="Removed cells", description="Those of the clusters removed as junk.")
    )


@dataclass(frozen=True)
class Metric:
    """A number per cell and the fields of `QualityLimits` that bound it.

    `values` is None where the data does not hold it, for the reason `missing`. Poor cells have low
    values where there is a `lower` limit, and else high ones.
    """

    name: str
    title: str
    values: Array | None
    lower: str | None
    upper: str
    missing: str = ""


@dataclass(frozen=True)
class CellMetrics:
    """What is known of every barcode. `samples` index the expression's sample names.

    `empty` ones have no counts, and `uncalled` ones no cell. `suggested` has a row for each sample
    and a column for each known metric, and `poor` marks the cells that it would leave out. Doublet
    scores are NaN where there are none.
    """

    expression: Expression
    samples: Integers
    empty: Mask
    uncalled: Mask
    metrics: tuple[Metric, ...]
    suggested: pd.DataFrame
    doublet_scores: Float32
    damaged: Mask
    poor: Mask

    @property
    def doublets(self) -> Mask:
        return self.doublet_scores >= LIKELY

    def table(self) -> pd.DataFrame:
        unknown = np.full(len(self.empty), np.nan, np.float32)
        columns = {m.name: unknown if m.values is None else m.values for m in self.metrics}
        return pd.DataFrame({**columns, "doublet_score": self.doublet_scores})


@dataclass(frozen=True)
class Quality:
    """Which of the `measured` barcodes are `cells`, and which are `kept` under `limits`."""

    measured: CellMetrics
    limits: QualityLimits
    cells: Mask
    kept: Mask
    notes: tuple[str, ...]
    decisions: tuple[Decision, ...] = ()
    _copy: list[Expression] = field(default_factory=list, init=False, repr=False)

    def table(self) -> pd.DataFrame:
        """A row for each barcode of the input."""
        expression = self.measured.expression
        samples = pd.Categorical.from_codes(self.measured.samples, expression.sample_names)
        names = pd.DataFrame({"sample": samples, "cell": expression.cells})
        return names.join(self.measured.table()).assign(kept=self.kept)

    def found(self) -> dict[str, int]:
        """How many cells each switch of the limits is about."""
        masks = {
            "suggested_limits": self.measured.poor,
            "remove_doublets": self.measured.doublets,
            "remove_damaged": self.measured.damaged,
        }
        return {name: int(np.count_nonzero(mask & self.cells)) for name, mask in masks.items()}

    def kept_cells(self) -> Expression:
        """They are copied only when first asked for, so that limits drag freely."""
        if not self.kept.any():
            raise CytariumError(
                f"None of the {len(self.kept):,} cells is within the quality limits.",
                "Widen or clear the limits.",
            )
        if not self._copy:
            self._copy[:] = [chosen_cells(self.measured.expression, self.kept)]
        return self._copy[0]


def chosen_cells(expression: Expression, chosen: Mask) -> Expression:
    if chosen.all():
        return expression
    return replace(
        expression,
        values=expression.values[np.flatnonzero(chosen)],
        cells=expression.cells[chosen],
        samples=expression.samples[chosen],
        annotations=expression.annotations[chosen].reset_index(drop=True),
    )


def measure_cells(expression: Expression, progress: Progress = SILENT) -> CellMetrics:
    metrics = counts, genes, mitochondrial = _metrics(expression, progress.part(0, 0.15))
    samples = pd.factorize(expression.samples)[0]
    empty = np.diff(expression.values.indptr) == 0
    uncalled = empty.copy()
    if counts.values is not None:
        for rows in pd.Series(samples).groupby(samples).indices.values():
            uncalled[rows] |= empty_droplets(
                expression.values, rows, counts.values[rows], progress.part(0.15, 0.15)
            )
    cells = np.flatnonzero(~uncalled)
    known = pd.DataFrame({m.name: m.values for m in metrics if m.values is not None})
    by_sample = known.iloc[cells].groupby(samples[cells])
    suggested = pd.DataFrame({name: by_sample[name].agg(_suggested_limit) for name in known})
    suggested = suggested.reindex(range(len(expression.sample_names)))
    damaged = np.zeros(len(samples), bool)
    if mitochondrial.values is not None:
        # A type that is rich in mitochondria has lost no RNA.
        size = counts.name if counts.name in known else genes.name
        drained = known[size].to_numpy()[cells] < by_sample[size].transform("median").to_numpy()
        limits = suggested[mitochondrial.name].to_numpy()[samples[cells]]
        damaged[cells] = drained & (mitochondrial.values[cells] > limits)
    scores = np.full(len(samples), np.nan, np.float32)
    scores[cells] = doublet_scores(expression, cells, samples[cells], progress.part(0.2, 1))
    poor = _poor(expression, metrics, suggested, samples, ~uncalled)
    return CellMetrics(
        expression, samples, empty, uncalled, metrics, suggested, scores, damaged, poor
    )


def apply_limits(
    measured: CellMetrics, limits: QualityLimits, removed: Mask | None = None
) -> Quality:
    """`removed` marks the cells of `limits.removed`."""
    cells = ~(measured.uncalled if limits.call_cells else measured.empty)
    within = np.ones(len(cells), bool)
    for metric in measured.metrics:
        for name, beyond in ((metric.lower, np.less), (metric.upper, np.greater)):
            if name is None or (limit := getattr(limits, name)) is None:
                continue
            if metric.values is None:
                raise ParameterError(name, metric.missing, "Clear this limit.")
            within &= ~beyond(metric.values, limit)
    if limits.suggested_limits:
        within &= ~measured.poor
    reasons = {
        "because of the quality limits": ~within,
        "as doublets": measured.doublets & limits.remove_doublets,
        "as damaged": measured.damaged & limits.remove_damaged,
        "with a junk cluster": np.zeros(len(cells), bool) if removed is None else removed,
    }
    kept, notes = cells.copy(), []
    for reason, out in reasons.items():
        if count := np.count_nonzero(kept & out):
            notes.append(f"Cells left out {reason}: {count:,} of {cells.sum():,}.")
        kept &= ~out
    decisions = _decisions(measured, cells)
    if removed is not None and removed.any():
        what = f"{counted(int(removed.sum()), 'cell')} of junk clusters are left out."
        back = (Answer("Put them back", ()),)
        decisions += (Decision(what, "You removed them.", "quality.removed", back),)
    return Quality(measured, limits, cells, kept, tuple(notes), decisions)


def _metrics(expression: Expression, progress: Progress) -> tuple[Metric, Metric, Metric]:
    is_counts = expression.kind == "counts"
    values = expression.values if is_counts else log_normalised(expression)
    names = expression.genes.tolist()
    mitochondrial = np.array([name.lower().startswith(MITOCHONDRIAL_PREFIXES) for name in names])
    summed = np.column_stack([np.ones(len(names)), mitochondrial]).astype(np.float32)

    def sums(rows: slice) -> Float32:
        block = block_of(values, rows)
        return np.asarray((block if is_counts else block.expm1()) @ summed)

    totals, in_mitochondria = np.vstack(map_on_cores(sums, row_blocks(values.indptr), progress)).T
    if not totals.any():
        raise CytariumError(
            "Every cell is empty: the matrix holds only zeros.",
            "Check that the file or layer holds the counts.",
        )
    share = 100 * in_mitochondria / np.where(totals, totals, 1) if mitochondrial.any() else None
    return (
        Metric(
            "counts",
            "Counts per cell",
            totals if is_counts else None,
            "min_counts",
            "max_counts",
            "The values are log-normalised, so the counts per cell are not known.",
        ),
        Metric("genes", "Genes per cell", np.diff(values.indptr), "min_genes", "max_genes"),
        Metric(
            "mitochondrial",
            "Mitochondrial counts (%)",
            share,
            None,
            "max_mitochondrial",
            "No gene is named MT-…, so the mitochondrial share is not known.",
        ),
    )


def _suggested_limit(values: pd.Series) -> float:
    """Three median absolute deviations to the poor side, as in scater (McCarthy et al., 2017)."""

    def reach(scaled: pd.Series) -> float:
        return float(_DEVIATIONS * (scaled - scaled.median()).abs().median())

    if values.name == "mitochondrial":
        return max(float(values.median()) + reach(values), _HARMLESS_MITOCHONDRIAL)
    # TPM has one total but for rounding, so a limit is never above half of the median.
    return float(values.median() / max(np.exp(reach(np.log(values))), 2))


def _poor(
    expression: Expression,
    metrics: tuple[Metric, ...],
    suggested: pd.DataFrame,
    samples: Integers,
    called: Mask,
) -> Mask:
    """Beyond the suggested limits, but not for being of a type with little RNA."""
    small, leaky = np.zeros((2, len(samples)), bool)
    for metric in metrics:
        if metric.values is not None and metric.lower:
            small |= metric.values < suggested[metric.name].to_numpy()[samples]
        elif metric.values is not None:
            leaky |= metric.values > suggested[metric.name].to_numpy()[samples]
    doubtful, sound = (np.flatnonzero(own & called & ~leaky) for own in (small, ~small))
    small[doubtful] = ~of_small_types(expression, doubtful, sound)
    return np.asarray(small | leaky)


def _decisions(measured: CellMetrics, cells: Mask) -> tuple[Decision, ...]:
    out, among = int((~cells).sum()), len(cells)
    if unfiltered := len(np.unique(measured.samples[~cells & ~measured.empty])):
        what = f"{counted(among - out, 'cell')} were called among {among:,} barcodes."
        why = (
            f"In {counted(unfiltered, 'sample')}, most barcodes have {SURELY_EMPTY} counts or "
            "fewer, as in an unfiltered matrix. Those, and small ones that look like them, are "
            "left out as empty droplets."
        )
        return (Decision(what, why, "quality.call_cells", (Answer("Keep them", False),)),)
    what = f"Empty cells are left out: {out:,} of {among:,}."
    return (Decision(what, "They express no gene."),) if out else ()
