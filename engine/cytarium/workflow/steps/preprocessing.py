"""The steps from files of events to gated populations and their statistics."""

from cytarium.io.cohort import Cohort
from cytarium.prepare.channel_scales import ChannelScales, ScaleParameters
from cytarium.prepare.compensation import Compensation, CompensationParameters, plan_compensation
from cytarium.prepare.hierarchy import Gating
from cytarium.prepare.populations import Populations
from cytarium.prepare.time_cuts import TimeCuts
from cytarium.progress import Progress
from cytarium.workflow.example import Example
from cytarium.workflow.step import Step


def _compensation(
    cohort: Cohort, parameters: CompensationParameters, progress: Progress
) -> Compensation:
    return plan_compensation(cohort, parameters)


def _scales(
    compensation: Compensation, parameters: ScaleParameters, progress: Progress
) -> ChannelScales:
    return ChannelScales(compensation, parameters)


def _time_cuts(parameters: TimeCuts, progress: Progress) -> TimeCuts:
    return parameters


def _populations(
    scales: ChannelScales, cuts: TimeCuts, parameters: Gating, progress: Progress
) -> Populations:
    return Populations(scales, cuts, parameters)


STEPS: tuple[Step, ...] = (
    Step(
        name="compensation",
        title="Compensation",
        summary="Spillover between fluorescence channels was removed where a matrix applied.",
        kinds=("events",),
        dock="Preprocessing",
        inputs=("panel",),
        parameters=CompensationParameters,
        run=_compensation,
    ),
    Step(
        name="scales",
        title="Scales",
        summary="Each channel was put on one scale for all samples.",
        kinds=("events",),
        dock="Preprocessing",
        inputs=("compensation",),
        parameters=ScaleParameters,
        run=_scales,
    ),
    Step(
        name="time_cuts",
        title="Time cuts",
        summary="Events in any stretch of time that was cut were left out.",
        kinds=("events",),
        dock="Preprocessing",
        inputs=(),
        parameters=TimeCuts,
        run=_time_cuts,
    ),
    Step(
        name="populations",
        title="Gates",
        summary="Any gates were applied to every sample.",
        kinds=("events",),
        dock="Preprocessing",
        inputs=("scales", "time_cuts"),
        parameters=Gating,
        run=_populations,
    ),
)

EXAMPLES: tuple[Example, ...] = ()
