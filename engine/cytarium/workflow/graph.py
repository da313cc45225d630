"""All steps, and what depends on what."""

from collections.abc import Iterable, Mapping
from functools import cache

from cytarium.errors import CytariumError
from cytarium.workflow.step import FILES, PLACED, Kind, Step
from cytarium.workflow.steps import MODULES


@cache
def steps_for(kind: Kind) -> Mapping[str, Step]:
    """The steps for one kind of data by name, each after its inputs."""
    declared = {
        step.name: step for module in MODULES for step in module.STEPS if kind in step.kinds
    }
    ordered: dict[str, Step] = {}

    def add(step: Step) -> None:
        for name in _input_steps(step):
            add(declared[name])
        ordered.setdefault(step.name, step)

    for step in declared.values():
        add(step)
    return ordered


def step_named(kind: Kind, name: str) -> Step:
    steps = steps_for(kind)
    if name not in steps:
        raise CytariumError(
            f"There is no step {name!r} for this kind of data ({kind}).",
            f"Choose among: {', '.join(steps)}.",
        )
    return steps[name]


def lineage(kind: Kind, names: Iterable[str]) -> list[Step]:
    """The named steps and all that they depend on, in running order."""
    wanted = {ancestor for name in names for ancestor in _ancestry(kind, name)}
    return [step for step in steps_for(kind).values() if step.name in wanted]


@cache
def reads(kind: Kind, name: str) -> tuple[bool, bool]:
    """Whether a step depends on the data files, and whether on the files added for placing."""
    inputs = [given for step in lineage(kind, [name]) for given in step.inputs]
    return FILES in inputs, any(given.startswith(PLACED) for given in inputs)


@cache
def _ancestry(kind: Kind, name: str) -> frozenset[str]:
    parents = _input_steps(step_named(kind, name))
    return frozenset({name}.union(*(_ancestry(kind, parent) for parent in parents)))


def _input_steps(step: Step) -> list[str]:
    names = (given.removeprefix(PLACED) for given in step.inputs)
    return [name for name in names if name != FILES]
