"""The steps that fit a study's batches, correct its events, and show what goes with batch."""

from collections.abc import Sequence
from functools import lru_cache

from cytarium.data.sheet.sheet import Sheet
from cytarium.parameters import Choices, Parameters
from cytarium.prepare.batch_correction import Correction
from cytarium.prepare.batches.design import (
    AUTO,
    NONE,
    STEP,
    BatchParameters,
    as_text,
    described,
    file_facts,
    group_columns,
    possible_batches,
)
from cytarium.prepare.batches.fit import BatchFit, correction_of, fit_batches
from cytarium.prepare.beads import Beads
from cytarium.prepare.gating.populations import Populations
from cytarium.prepare.hierarchy import Gating
from cytarium.prepare.measurements import default_markers
from cytarium.prepare.scales.defaults import ChannelScales
from cytarium.prepare.time_cuts import TimeCuts
from cytarium.progress import Progress
from cytarium.samples.batch_check import BatchCheck, check_batches
from cytarium.workflow.step import Mode, Settings, Step

_EVENTS = ("scales", "time_cuts", "beads")
_GOOD_REFERENCES = (
    "Aliquots of one specimen, at least one in every batch. If you ran none, tick nothing."
)


def correction_among(result: Correction | ChannelScales) -> Correction | None:
    """While it is not asked for, the step passes its first input on."""
    return result if isinstance(result, Correction) else None


def _asked(settings: Settings) -> bool:
    return bool(settings[STEP].batch != NONE)


def _used(settings: Settings, samples: Sequence[str]) -> dict[str, object]:
    """Neither the scales chosen for single channels, nor columns that are alike in all samples."""
    ignored = frozenset(settings[STEP].batch_ignore) - {settings[STEP].batch}
    return {
        "scales": settings["scales"].changed(channel_scales={}),
        "sheet": _varying_part(settings["sheet"], tuple(samples), ignored),
    }


@lru_cache(maxsize=16)
def _varying_part(sheet: Sheet, samples: tuple[str, ...], ignored: frozenset[str]) -> object:
    """The window asks for every later step after every edit."""
    varying = [str(name) for name, column in sheet.table(samples).items() if column.nunique() > 1]
    return sheet.part(samples, [name for name in varying if name not in ignored])


def _fit(
    scales: ChannelScales,
    cuts: TimeCuts,
    beads: Beads,
    sheet: Sheet,
    parameters: BatchParameters,
    progress: Progress,
) -> BatchFit:
    scales.compensation.settled(progress.part(0, 0))
    return fit_batches(Populations(scales, cuts, Gating(), beads), sheet, parameters, progress)


def _correct(
    scales: ChannelScales,
    cuts: TimeCuts,
    beads: Beads,
    sheet: Sheet,
    fit: BatchFit,
    parameters: Parameters,
    progress: Progress,
) -> Correction:
    scales.compensation.settled(progress.part(0, 0))
    return correction_of(Populations(scales, cuts, Gating(), beads), fit, sheet, progress)


def _check(
    scales: ChannelScales,
    cuts: TimeCuts,
    beads: Beads,
    correction: Correction | ChannelScales,
    parameters: Parameters,
    progress: Progress,
) -> BatchCheck:
    scales.compensation.settled(progress.part(0, 0))
    uncorrected = Populations(scales, cuts, Gating(), beads)
    return check_batches(uncorrected, correction_among(correction), progress)


def _choices(
    scales: ChannelScales, cuts: TimeCuts, beads: Beads, sheet: Sheet
) -> dict[str, Choices]:
    cohort = scales.cohort.without_controls
    table = described(sheet, cohort.names, file_facts(cohort))
    grouping = [name for name, column in table.items() if 1 < column.nunique() < column.count()]
    columns = list(dict.fromkeys([*possible_batches(table), *grouping]))
    markers = [channel.name for channel in cohort.shared if channel.role == "marker"]
    likely = possible_batches(table)[:1]
    labels = [
        " · ".join([name, *(f"{column} {value}" for column, value in row.items() if value)])
        for name, row in table[likely].apply(as_text).iterrows()
    ]
    return {
        "batch": Choices([NONE, AUTO, *columns], NONE, ["Do not correct", "Automatic", *columns]),
        "batch_references": Choices(cohort.names, (), labels, _GOOD_REFERENCES),
        "batch_ignore": Choices(group_columns(table), ()),
        "batch_markers": Choices(
            markers, tuple(default_markers(cohort)), [cohort.titles[name] for name in markers]
        ),
    }


STEPS: tuple[Step, ...] = (
    Step(
        name=STEP,
        title="Batch correction",
        summary="Events were corrected for batch. Each marker's quantiles were compared between "
        "batches within populations found by k-means, and the differences, shrunk by empirical "
        "Bayes, were taken off every event. All later values are corrected ones.",
        kinds=("events",),
        inputs=(*_EVENTS, "sheet"),
        parameters=BatchParameters,
        run=_fit,
        mode=Mode.AUTOMATIC,
        choices=_choices,
        active=_asked,
        uses=_used,
    ),
    Step(
        name="batches",
        title="Corrected events",
        summary="Each sample was given the correction of its batch.",
        kinds=("events",),
        inputs=(*_EVENTS, "sheet", STEP),
        parameters=Parameters,
        run=_correct,
        active=_asked,
        uses=_used,
    ),
    Step(
        name="batch_check",
        title="Batch check",
        summary="The share of the differences between samples that goes with batch was measured.",
        kinds=("events",),
        inputs=(*_EVENTS, "batches"),
        parameters=Parameters,
        run=_check,
    ),
)
