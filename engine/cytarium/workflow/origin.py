"""What a result came from, and whether it would come out the same from other settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from cytarium.parameters import Parameters
from cytarium.workflow.data_files import DataFile, same_files
from cytarium.workflow.graph import lineage, step_named
from cytarium.workflow.step import FILES, PLACED, PLACED_SHEET, Kind


@dataclass(frozen=True)
class Origin:
    """`settings` are those of the step and of all before it, whole, so that one can return to them.

    Only the parts that the steps used are compared. `samples` names the samples of a finished run,
    since what a sheet says depends on whom its rows are matched to.
    """

    kind: Kind
    step: str
    settings: Mapping[str, Parameters]
    files: tuple[DataFile, ...]
    samples: tuple[str, ...] = ()

    def same_as(self, other: Origin) -> bool:
        return self.same_settings_as(other) and same_files(self.files, other.files)

    def same_settings_as(self, other: Origin) -> bool:
        samples = self.samples or other.samples
        return self.settings == other.settings or self._used(samples) == other._used(samples)

    def _used(self, samples: tuple[str, ...]) -> list[tuple[str, object]]:
        if samples not in self._known:
            self._known[samples] = self._find_used(samples)
        return self._known[samples]

    @cached_property
    def _known(self) -> dict[tuple[str, ...], list[tuple[str, object]]]:
        """After every edit, the window compares each run's origin again."""
        return {}

    def _find_used(self, samples: Sequence[str]) -> list[tuple[str, object]]:
        """For each active step, the settings of each of its inputs, or the part that it takes."""
        steps = lineage(self.kind, [self.step], self.settings)
        used: list[tuple[str, object]] = [(self.step, self._whole(self.step, samples))]
        for step in steps:
            parts = step.uses(self.settings, samples) if step.uses else {}
            for given in (given for given in step.inputs_under(self.settings) if given != FILES):
                # An inactive input stands for the step whose result it passes on.
                before = lineage(self.kind, [given.removeprefix(PLACED)], self.settings)
                source = before[-1].name
                part = parts[source] if source in parts else self._whole(source, samples)
                if part is not None:
                    used.append((source, part))
                if given.startswith(PLACED) and any(each.name == "sheet" for each in before):
                    used.append((PLACED_SHEET, self.settings[PLACED_SHEET]))
        return used

    def _whole(self, name: str, samples: Sequence[str]) -> object:
        amounts_to = step_named(self.kind, name).amounts_to
        return amounts_to(self.settings, samples) if amounts_to else self.settings[name]
