"""Each sample's compensation, and its values with that matrix undone."""

from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from cytarium.arrays import Float32, Float64
from cytarium.data.cohort import UNMIXED_KEYWORD, Cohort
from cytarium.data.instrument import main_channels
from cytarium.decisions import Answer, Decision, Question
from cytarium.errors import CytariumError, ParameterError
from cytarium.numerics.kernel import FEW_EVENTS, Kernel
from cytarium.parallel import map_on_cores, single_threaded_blas
from cytarium.prepare.compensation.matrix import Spillover, unmixing
from cytarium.prepare.compensation.parameters import CompensationParameters
from cytarium.prepare.compensation.probe import probed_rows
from cytarium.prepare.compensation.status import Status, status_of
from cytarium.progress import SILENT, Progress
from cytarium.wording import listed

__all__ = [
    "Compensation",
    "CompensationParameters",
    "Source",
    "plan_compensation",
    "read_sources",
]

Source = tuple[str, Spillover | None]
"""A channel, and the matrix to compensate it with."""

_BLOCK = 8_192  # events read at a time: they stay in the processor's cache
_TILE = 136  # events mixed at a time; not a power of two, whose rows would share cache lines


@dataclass(frozen=True)
class Compensation:
    """Nothing is read or decided until it is asked for.

    So a matrix can be shown and imported while a question about the files' own is open.
    """

    cohort: Cohort
    parameters: CompensationParameters
    _found: list[Status] = field(default_factory=list, init=False, repr=False, compare=False)

    def examined(self, progress: Progress = SILENT) -> tuple[Status, ...]:
        """Each sample's status, even if it is in doubt."""
        if not self._found:
            judge, samples = partial(status_of, parameters=self.parameters), self.cohort.samples
            with single_threaded_blas if len(samples) > 1 else nullcontext():
                self._found[:] = map_on_cores(judge, samples, progress, "Checking the compensation")
        return tuple(self._found)

    def settled(self, progress: Progress = SILENT) -> tuple[Status, ...]:
        """Each sample's status. Raises a `Question` while one is in doubt."""
        statuses = self.examined(progress)
        if any(status.in_doubt for status in statuses):
            raise self._question()
        return statuses

    @cached_property
    def statuses(self) -> tuple[Status, ...]:
        return self.settled()

    @cached_property
    def decisions(self) -> tuple[Decision, ...]:
        decisions = []
        for status, names in self._alike():
            if not status.in_doubt:
                word = "for" if status.verdict == "not needed" else "to"
                which = f" {word} {listed(names, 3)}" if len(names) < len(self.cohort.names) else ""
                what = f"Compensation is {status.verdict}{which}."
                decisions.append(Decision(what, status.sentence, *self._way_out(status, names)))
        return tuple(decisions)

    @cached_property
    def probe(self) -> dict[str, Float32]:
        """By channel, finite compensated values from a bounded share of the cohort."""
        parts: dict[str, list[Float32]] = {
            channel.name: [np.empty(0, np.float32)] for channel in self.cohort.channels
        }
        for i, rows in probed_rows(self.cohort):
            sources = [(c, self.statuses[i].matrix) for c in self.cohort.samples[i].matched]
            for (channel, _), values in read_sources(self.cohort, i, sources, rows).items():
                parts[channel].append(values[np.isfinite(values)])
        return {channel: np.concatenate(values) for channel, values in parts.items()}

    @cached_property
    def changed_channels(self) -> frozenset[str]:
        """The channels that are compensated in some sample."""
        matrices = {status.matrix for status in self.statuses}
        return frozenset(dye for matrix in matrices if matrix for dye in matrix.dyes)

    def shown_matrix(self, index: int) -> Spillover:
        """The sample's matrix to show and edit, by detector: the identity if it has none."""
        sample, status = self.cohort.samples[index], self.examined()[index]
        if status.candidate:
            return status.candidate
        markers = main_channels([c for c in sample.channels if c.role == "marker"])
        if not markers:
            raise CytariumError("There are no fluorescence channels to compensate.", "")
        return Spillover.of([channel.name for channel in markers], np.eye(len(markers)))

    def sharing(self, index: int) -> list[str]:
        """The samples that have this one's matrix, and so an edit of it."""
        matrices = [status.candidate for status in self.examined()]
        return [n for n, m in zip(self.cohort.names, matrices, strict=True) if m == matrices[index]]

    def _alike(self) -> list[tuple[Status, list[str]]]:
        groups: dict[object, tuple[Status, list[str]]] = {}
        for name, status in zip(self.cohort.names, self.examined(), strict=True):
            groups.setdefault((status.state, status.reason), (status, []))[1].append(name)
        return list(groups.values())

    def _way_out(self, status: Status, names: list[str]) -> tuple[str, tuple[Answer, ...]]:
        answers: tuple[Answer, ...] = ()
        if status.setting == "uncompensated" and status.matrix:
            answers = (Answer("Leave them as stored", (*self.parameters.uncompensated, *names)),)
        elif status.setting == "compensation" and status.state == "already applied":
            answers = (Answer("Apply the files' own all the same", "always"),)
        return f"compensation.{status.setting}", answers

    def _question(self) -> Question:
        doubts = [(status, names) for status, names in self._alike() if status.in_doubt]
        causes = [f"In {listed(names, 3)}, {status.reason}." for status, names in doubts[:3]]
        answers = [Answer("Go on without compensating them", "skip")]
        if any(status.state == "doubtful" for status, _ in doubts):
            answers.insert(0, Answer("Apply the files' own where possible", "apply"))
        asked = "Importing the right matrix would settle it. Otherwise, what should be done?"
        return Question("compensation.doubtful_matrix", " ".join([*causes, asked]), answers)


def plan_compensation(cohort: Cohort, parameters: CompensationParameters) -> Compensation:
    """A matrix that the user gave for all samples must be usable."""
    matrix = parameters.matrix
    if matrix and parameters.compensation != "none":
        unmixing(matrix)
        if not any(matrix.for_sample(sample) for sample in cohort.samples):
            raise ParameterError(
                "compensation",
                f"The spillover matrix is for {listed(matrix.channels)}, which no sample has.",
                "Import the matrix of this panel, or go back to the files' own.",
            )
    return Compensation(cohort, parameters)


def read_sources(
    cohort: Cohort, sample: int, sources: Iterable[Source], rows: slice = slice(None)
) -> dict[Source, Float32]:
    """Each source's values, from one pass over the channels that contribute to them."""
    shares = {source: _shares(*source) for source in sources}
    if not shares:
        return {}
    inputs = list(dict.fromkeys(channel for own in shares.values() for channel in own))
    weights = np.array([[own.get(channel, 0.0) for channel in inputs] for own in shares.values()])
    wanted = range(cohort.samples[sample].event_count)[rows]
    columns = np.empty((len(shares), len(wanted)), np.float32)
    mix = _mix if len(wanted) > FEW_EVENTS else _mix_few
    # Unmixing would set this limit anew for each block, which takes as long as the work.
    unmixed = UNMIXED_KEYWORD in cohort.samples[sample].keywords
    with single_threaded_blas if unmixed else nullcontext():
        for start in range(0, max(len(wanted), 1), _BLOCK):
            part = wanted[start : start + _BLOCK]
            block = cohort.read(sample, inputs, slice(part.start, part.stop, part.step))
            mix(np.ascontiguousarray(block), weights, columns, start)
    return dict(zip(shares, columns, strict=True))


def _shares(channel: str, matrix: Spillover | None) -> dict[str, float]:
    """The weight of each measured channel in the compensated `channel`."""
    if matrix is None or channel not in matrix.dyes:
        return {channel: 1.0}
    weights = unmixing(matrix)[:, matrix.dyes.index(channel)].tolist()
    return {name: weight for name, weight in zip(matrix.channels, weights, strict=True) if weight}


def _mix_few(block: Float32, weights: Float64, columns: Float32, offset: int) -> None:
    """`_mix`, to the last bit."""
    channels = np.ascontiguousarray(block.T, np.float64)
    with np.errstate(invalid="ignore", over="ignore"):
        for row, shares in zip(columns, weights, strict=True):
            parts = (shares[channel] * channels[channel] for channel in np.flatnonzero(shares))
            row[offset : offset + len(block)] = sum(parts)


@Kernel
def _mix(block: Float32, weights: Float64, columns: Float32, offset: int) -> None:
    """columns[:, offset:] = weights @ block.T, summed in double precision.

    A zero weight is skipped, so a missing value spoils only what depends on it. BLAS would not do
    that, and its threads would fight with those that work on other samples.
    """
    tile, total = np.empty((block.shape[1], _TILE)), np.empty(_TILE)
    for start in range(0, len(block), _TILE):
        size = min(_TILE, len(block) - start)
        for event in range(size):
            for channel in range(block.shape[1]):
                tile[channel, event] = block[start + event, channel]
        for row in range(len(weights)):
            total[:] = 0
            for channel in range(block.shape[1]):
                weight, values = weights[row, channel], tile[channel]
                if weight != 0:
                    for event in range(size):
                        total[event] += weight * values[event]
            target = columns[row, offset + start :]
            for event in range(size):
                target[event] = total[event]
