"""Flags made from the steps' parameter classes."""

import csv
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Annotated, Any, TypeVar, get_args

from cyclopts import Parameter
from pydantic.fields import FieldInfo

from cytarium.parameters import Shape
from cytarium.report.files.methods import in_words
from cytarium.workflow.graph import family, step_named, steps_for
from cytarium.workflow.opening.options import preset_name
from cytarium.workflow.step import Kind

Command = TypeVar("Command", bound=Callable[..., None])
ADDRESSED = "addressed"


@dataclass(frozen=True)
class Flag:
    group: str
    help: str
    shape: Shape | None = None
    listed: bool = True


def flags_of(*targets: str) -> dict[str, Flag]:
    """Every step's flags. Help lists those of the `targets`' families, or all if none is named.

    Where steps share a field's name, a target describes it, or else the first in its family.
    """
    steps = [(kind, name) for kind in get_args(Kind) for name in steps_for(kind)]
    related = [(kind, name) for kind, name in steps if name in targets]
    for kind, target in list(related):
        names = [*(step.name for step in family(kind, target)), "sheet", "report"]
        related += [(kind, name) for name in names]
    flags: dict[str, Flag] = {}
    for step in dict.fromkeys([*related, *steps]):
        for name, flag in _flags_of_step(*step).items():
            if name not in flags:
                flags[name] = replace(flag, listed=step in related or not targets)
    return flags


def with_addresses_gathered(tokens: Sequence[str]) -> list[str]:
    """`--deef.markers A` as `--addressed deef.markers=A`: declaring each would slow every start."""
    gathered, rest = [], iter(tokens)
    for token in rest:
        name, equals, text = token.removeprefix("--").partition("=")
        if token.startswith("--") and "." in name:
            token = f"--{ADDRESSED}={name.replace('-', '_')}={text if equals else next(rest, '')}"
        gathered.append(token)
    return gathered


def with_flags(flags: Mapping[str, Flag]) -> Callable[[Command], Command]:
    """Put these flags in place of a command's `**options`. Those not given are not passed."""

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        *own, _ = signature.parameters.values()
        added = [_parameter(name, flag) for name, flag in flags.items()]
        added.append(_keyword(ADDRESSED, Annotated[list[str] | None, Parameter(show=False)]))
        command.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
        command.__annotations__ = {each.name: each.annotation for each in own + added}
        return command

    return decorate


def parsed(given: Mapping[str, Any], flags: Mapping[str, Flag], kind: Kind) -> dict[str, Any]:
    options = {n: value_of(text, flags[n].shape) for n, text in given.items() if n != ADDRESSED}
    for name, _, text in (each.partition("=") for each in given.get(ADDRESSED, ())):
        step, _, field = name.partition(".")
        fields = step_named(kind, step).parameters.model_fields
        options[name] = value_of(text, Shape.of(fields[field]) if field in fields else None)
    return options


def value_of(text: Any, shape: Shape | None) -> Any:
    """Lists are split, and "auto" unsets. The parameter class converts and checks the rest."""
    if shape is None or not isinstance(text, str):
        return text
    if shape.optional and text == "auto" and text not in shape.literals:
        return None
    if shape.many:
        return tuple(part.strip() for part in next(csv.reader([text]), []) if part.strip())
    return text


@cache
def _flags_of_step(kind: Kind, step_name: str) -> dict[str, Flag]:
    step, flags = step_named(kind, step_name), {}
    for name in step.parameters.plain_fields():
        field = step.parameters.model_fields[name]
        flags[name] = Flag(step.title, _help(field), Shape.of(field))
    if step.presets:
        names = ", ".join(map(preset_name, step.presets))
        flags["preset"] = Flag(step.title, f"Start from a set of settings: {names}.")
    return flags | {source.name: Flag(step.title, source.help) for source in step.imports}


def _help(field: FieldInfo) -> str:
    shape = Shape.of(field)
    parts = [field.description or ""]
    if shape.literals:
        parts.append(f"Among: {', '.join(map(str, shape.literals))}.")
    if shape.many:
        parts.append("Separate them with commas.")
    if field.default not in (None, (), ""):
        parts.append(f"Default: {in_words(field.default)}.")
    return " ".join(parts)


def _parameter(name: str, flag: Flag) -> inspect.Parameter:
    switch = flag.shape is not None and flag.shape.item is bool
    described = Parameter(help=flag.help, group=flag.group, show=flag.listed, show_default=False)
    annotation = Annotated[(bool if switch else str) | None, described]  # type: ignore[valid-type]
    return _keyword(name, annotation)


def _keyword(name: str, annotation: object) -> inspect.Parameter:
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
