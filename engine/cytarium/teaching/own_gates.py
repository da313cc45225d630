"""Which of a student's gates stand for the lesson's. They are told by their events, not by name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cytarium.arrays import Integers
from cytarium.cells.all_populations import AllPopulations
from cytarium.prepare.hierarchy import Gating, Hierarchy
from cytarium.progress import SILENT, Progress
from cytarium.workflow.project import Project
from cytarium.workflow.runner import Runner
from cytarium.workflow.steps.lesson import Stage

STEP = "populations"
GOOD_ENOUGH = 0.7  # F1 against the lesson's gate
SAMPLES_COMPARED = 4


@dataclass(frozen=True)
class StandIn:
    """The student's gate that is most like one of the lesson's."""

    gate: int
    name: str
    path: str
    reference: str
    purity: float
    recall: float

    @property
    def overlap(self) -> float:
        return 2 * self.purity * self.recall / (self.purity + self.recall or 1)

    @property
    def good(self) -> bool:
        return self.overlap >= GOOD_ENOUGH


StandIns = Mapping[str, StandIn | None]
"""By the path of each of the lesson's gates. None where the student has no gate at all."""


def lesson_gates(stages: Sequence[Stage]) -> Gating:
    """The last stage that sets gates holds the whole tree."""
    trees = [stage.set[STEP] for stage in stages if "gates" in stage.set.get(STEP, {})]
    return Gating().changed(**trees[-1]) if trees else Gating()


def compared(samples: int) -> list[int]:
    """The places of the samples whose events are pooled to compare gates."""
    return sorted(set(map(int, np.linspace(0, samples - 1, SAMPLES_COMPARED))))


def stand_ins(
    project: Project, wanted: Gating, runner: Runner, progress: Progress = SILENT
) -> StandIns:
    tree = Hierarchy(wanted)
    if not wanted.gates or not getattr(project.settings[STEP], "gates", ()):
        return {tree.path(gate.id): None for gate in tree.walk()}
    own = AllPopulations(runner.result(project, STEP, progress))
    asked = AllPopulations(runner.result(project.with_settings({STEP: wanted}), STEP, progress))
    shared = np.zeros((len(asked.populations), len(own.populations)))
    sizes, asked_sizes = np.zeros(shared.shape[1]), np.zeros(shared.shape[0])
    for sample in compared(len(own.samples)):
        progress(0)
        theirs, ours = (_filled(each.members(sample)) for each in (own, asked))
        sizes += [len(rows) for rows in theirs]
        asked_sizes += [len(rows) for rows in ours]
        shared += [[np.isin(one, other).sum() for other in theirs] for one in ours]
    found = {}
    for row, population in list(enumerate(asked.populations))[1:]:
        candidates = [
            StandIn(
                each.gate,
                each.name,
                each.path,
                each.reference,
                float(shared[row, column] / (sizes[column] or 1)),
                float(shared[row, column] / (asked_sizes[row] or 1)),
            )
            for column, each in enumerate(own.populations)
            if each.gate is not None
        ]
        found[population.path] = max(candidates, key=lambda each: each.overlap)
    return found


def completed(own: Gating, wanted: Gating, found: StandIns) -> tuple[Gating, dict[str, str]]:
    """The student's gates, with those of the lesson that none stands for.

    Also what each of the lesson's is called there, by its name and by its path.
    """
    tree = Hierarchy(wanted)
    ids: dict[int | None, int | None] = {None: None}
    for gate in tree.walk():
        if (stand_in := found.get(tree.path(gate.id))) and stand_in.good:
            ids[gate.id] = stand_in.gate
        else:
            alone = wanted.removed(child.id for child in tree.children(gate.id))
            own = own.pasted([gate.id], ids[gate.parent], alone)
            ids[gate.id] = own.gates[-1].id
    names = {
        name: Hierarchy(own).reference(ids[gate.id] or 0)
        for gate in tree.walk()
        for name in (gate.name, tree.path(gate.id))
    }
    return own, names


def _filled(members: Sequence[Integers | None]) -> list[Integers]:
    return [np.empty(0, int) if rows is None else rows for rows in members]
