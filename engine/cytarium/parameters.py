"""The one description of a step's settings, from which forms, flags, recipes and prose are made."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from cytarium.errors import ParameterError


class Tag(Enum):
    """Marks for a field, given in `Annotated`."""

    ADVANCED = auto()  # folded away in the form
    STRUCTURED = auto()  # edited on a page of its own or imported: no form row and no flag
    DATA_SPECIFIC = auto()  # about these very samples or cells, so left out of recipes
    PLAYABLE = auto()  # a slider that also gets a play button


class Parameters(BaseModel):
    """Frozen settings. Every field has a default, bounds, a title and a sentence of help.

    None stands for "automatic" or "not set".
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def changed(self, **changes: Any) -> Self:
        """A copy with `changes`, checked against the bounds."""
        try:
            return self.model_validate({**dict(self), **changes})
        except ValidationError as error:
            problem = error.errors()[0]
            name = str(problem["loc"][0]) if problem["loc"] else next(iter(changes), "")
            field = type(self).model_fields.get(name)
            title = field.title if field and field.title else name
            reason = problem["msg"].removeprefix("Value error, ").rstrip(".")
            value = f"{problem['input']!r:.60}"
            raise ParameterError(name, f"{title} cannot be {value}.", f"{reason}.") from None

    @classmethod
    def tagged(cls, tag: Tag) -> set[str]:
        return {name for name, field in cls.model_fields.items() if tag in field.metadata}


@dataclass(frozen=True)
class Choices:
    """The values that the data allows for a field. A `range` is shown as a slider.

    `labels` are shown in place of the values. `default` is used while the field holds none of them.
    """

    values: Sequence[Any]
    default: Any = None
    labels: Sequence[str] | None = None


Seed = Annotated[
    int,
    Tag.ADVANCED,
    Field(ge=0, lt=2**31, title="Seed", description="The same seed gives the same result."),
]
