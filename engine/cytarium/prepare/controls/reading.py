"""What each file in a folder of controls is, and which negative it gets.

The user's choice wins, then the file's name, and then its light.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cytarium.arrays import Array
from cytarium.data.channel_matching import antibody_of
from cytarium.data.channels import without_tag
from cytarium.data.cohort import Sample
from cytarium.decisions import Answer, Question
from cytarium.errors import CytariumError, ParameterError
from cytarium.names import name_key
from cytarium.parallel import map_on_cores, single_threaded_blas
from cytarium.prepare.compensation.keywords import why_already_compensated
from cytarium.prepare.compensation.matrix import places_of
from cytarium.prepare.controls import channels
from cytarium.prepare.controls.files import Layout
from cytarium.prepare.controls.lasers import misses_its_laser
from cytarium.prepare.controls.names import Name, read_names
from cytarium.prepare.controls.scatter import inside, look_like_beads, main_cloud, nearest
from cytarium.prepare.controls.settings import (
    DYES_SETTING,
    LEFT_OUT,
    OWN_NEGATIVES,
    UNSTAINED_BEADS,
    UNSTAINED_CELLS,
    Choice,
    Control,
    ControlParameters,
)
from cytarium.prepare.controls.signature import (
    FEWEST_NEGATIVE,
    LEAST_SEPARATION,
    MIXED,
    PURE,
    Events,
    Signature,
    signature_of,
)
from cytarium.prepare.spectral.detectors import detectors_among
from cytarium.prepare.spectral.spectra import similarities
from cytarium.progress import SILENT, Progress
from cytarium.wording import counted, listed

_CHOSEN, _NAMED = "you chose so", "the name says so"
_UNSTAINED = {"unstained": None, UNSTAINED_CELLS: False, UNSTAINED_BEADS: True}

# Two controls of one dye agree if no spillover differs by more, or their spectra are this similar.
_SAME_SPILLOVER, _SAME_SPECTRUM = 0.05, 0.995


@dataclass(eq=False)
class Tube:
    """A file while it is being read. One that is not `expected` has to prove itself a control."""

    sample: Sample
    name: Name
    control: Control
    expected: bool = True
    signature: Signature | None = None

    @property
    def found(self) -> Signature:
        assert self.signature is not None
        return self.signature

    def decide(self, **changes: object) -> None:
        self.control = self.control.changed(**changes)

    def leave_out(self, why: str) -> None:
        self.decide(role="left out", why=why)


@dataclass(frozen=True)
class Folder:
    layout: Layout
    tubes: Sequence[Tube]
    unstained: Mapping[str, Events]

    def having(self, role: str) -> list[Tube]:
        return [tube for tube in self.tubes if tube.control.role == role]


def read_controls(
    samples: Sequence[Sample],
    parameters: ControlParameters,
    spectral: bool,
    data: Sequence[Sample] = (),
    progress: Progress = SILENT,
) -> Folder:
    """The labels of the `data` say which marker each channel of a conventional panel has."""
    tubes = _by_name(samples, parameters)
    if spectral:
        _leave_out_unmixed(tubes)
    layout = Layout.of([t.sample for t in tubes if t.expected] or samples, spectral)
    reader = _Reader(tubes, layout, parameters, spectral)
    with single_threaded_blas:
        reader.check_files()
        reader.find_unstained(progress.part(0, 0.2))
        map_on_cores(reader.measure, reader.stains, progress.part(0.2, 1), "Measuring the controls")
    reader.check_stains()
    if spectral:
        reader.name_dyes()
    else:
        reader.assign_channels(max(data, key=_label_count, default=None))
    reader.settle_repeats()
    if not reader.stains:
        raise CytariumError(
            "None of the files is a single-stain control.",
            "Choose a folder with one FCS file for each dye.",
        )
    return Folder(layout, tubes, reader.unstained)


def measured(
    events: Events, unstained: Events | None, choice: Choice, peak: int | None
) -> Signature | None:
    own = choice.negative in (None, OWN_NEGATIVES)
    return signature_of(events, unstained, choice.scatter_gate, choice.positive_gate, own, peak)


def _label_count(sample: Sample) -> int:
    return sum(bool(antibody_of(channel)) for channel in sample.channels)


def _by_name(samples: Sequence[Sample], parameters: ControlParameters) -> list[Tube]:
    names, choices, tubes = read_names(samples), parameters.choices, []
    any_named = any(name.is_a_controls and name.kind != "unstained" for name in names)
    for sample, name in zip(samples, names, strict=True):
        choice = choices.get(sample.name, Choice())
        control = Control(
            name=sample.name,
            events=sample.event_count,
            role="stain",
            why=_CHOSEN if choice.dye else _NAMED,
            choice=choice,
        )
        tube = Tube(sample, name, control, bool(choice.dye) or name.is_a_controls or not any_named)
        said = (choice.dye or "").casefold()
        if said in _UNSTAINED or (not said and name.kind == "unstained"):
            tube.decide(role="unstained")
            if (on_beads := _UNSTAINED.get(said)) is not None:
                tube.name = replace(name, on_beads=on_beads)
        elif said == LEFT_OUT:
            tube.leave_out(_CHOSEN)
        elif not said and name.kind in ("FMO", "isotype", "beads"):
            tube.leave_out("it is named like another kind of control")
        tube.expected &= tube.control.role != "left out"
        tubes.append(tube)
    return tubes


def _leave_out_unmixed(tubes: Sequence[Tube]) -> None:
    """An experiment's folder holds each control twice: raw, and as the instrument unmixed it."""
    unmixed = [tube for tube in tubes if not detectors_among(tube.sample.channels)]
    for tube in unmixed if len(unmixed) < len(tubes) else ():
        tube.expected = False
        tube.leave_out("it holds no raw detectors")


class _Reader:
    def __init__(
        self, tubes: list[Tube], layout: Layout, parameters: ControlParameters, spectral: bool
    ) -> None:
        self.tubes, self.layout, self.parameters = tubes, layout, parameters
        self.spectral = spectral
        self.unstained: dict[str, Events] = {}

    @property
    def stains(self) -> list[Tube]:
        return [tube for tube in self.tubes if tube.control.role == "stain"]

    def check_files(self) -> None:
        def fault(tube: Tube) -> str:
            if reason := why_already_compensated(tube.sample):
                return f"it is compensated already, since {reason}"
            if lacking := self.layout.lacking(tube.sample):
                return f"it lacks {listed(lacking, 3)}"
            return "it has too few events" if tube.sample.event_count < FEWEST_NEGATIVE else ""

        self._reject(fault, [tube for tube in self.tubes if tube.control.role != "left out"])

    def find_unstained(self, progress: Progress) -> None:
        """Failing a name, a file is unstained if it is about the dimmest in every detector."""
        unnamed = [t for t in self.stains if not (t.name.dye or t.control.choice.dye)]
        named = [tube for tube in self.tubes if tube.control.role == "unstained"]
        if unnamed and not named:
            found = map_on_cores(self._quantiles, self.stains, progress, "Looking for unstained")
            for tube, (low, quarter, top) in zip(self.stains, found, strict=True):
                alike = [t.control.on_beads == tube.control.on_beads for t in self.stains]
                least = np.abs(np.array(found)[alike, -1]).min(axis=0)
                # Among few files even the least may be spillover, so none of its own may stand out.
                even = sum(alike) > 4 or (top <= 10 * (np.abs(quarter) + quarter - low)).all()
                if tube in unnamed and sum(alike) > 1 and even and (top <= 2 * least).all():
                    named.append(tube)
            for tube in named:
                tube.decide(role="unstained", why="no file is much dimmer in any channel")
        for tube in named:
            progress(1, "Reading the unstained controls")
            self.unstained[tube.control.name] = self._events(tube)
        few = "nearly all its events are off scale"
        self._reject(lambda t: few * (len(self.unstained[t.control.name]) < FEWEST_NEGATIVE), named)
        for tube in (tube for tube in named if tube.control.role == "left out"):
            del self.unstained[tube.control.name]

    def measure(self, tube: Tube) -> None:
        events = self._events(tube)
        if len(events) < FEWEST_NEGATIVE:
            return
        unstained = self._unstained_for(tube, events)
        tube.decide(unstained=unstained)
        peak = None if self.spectral else self._named_channel(tube, tube.sample)
        tube.signature = found = measured(
            events, self.unstained.get(unstained), tube.control.choice, peak
        )
        if found is not None:
            windowed = self.spectral or tube.control.choice.positive_gate
            tube.decide(
                peak=self.layout.detectors[found.spectrum.argmax()],
                negative=OWN_NEGATIVES if found.negative.any() else unstained,
                positives=int((found.positive if windowed else found.stained).sum()),
                separation=round(found.separation, 1),
            )

    def check_stains(self) -> None:
        def unclear(tube: Tube) -> str:
            found, control = tube.signature, tube.control
            if found and (found.separation >= LEAST_SEPARATION or control.choice.positive_gate):
                lacks = control.choice.negative == OWN_NEGATIVES and not found.negative.any()
                return "it has too few negative events of its own" * lacks
            if control.unstained or found:
                return "it has no clear positive population on scale"
            particles = "beads" if control.on_beads else "cells"
            return (
                "it has no clear positive population on scale beside a negative one, and there "
                f"are no unstained {particles} to compare it with"
            )

        self._reject(unclear, self.stains)
        mixed = "it holds more than one dye"
        unsaid = [tube for tube in self.stains if not tube.control.choice.dye]
        self._reject(
            lambda tube: mixed * (tube.found.foreign > (MIXED if tube.expected else PURE)),
            unsaid,
            lambda tube: tube.name.dye or (tube.name.words if self.spectral else tube.control.peak),
        )

    def name_dyes(self) -> None:
        def mixed_up(tube: Tube) -> str:
            dye, peak = tube.name.dye, tube.control.peak
            wrong = misses_its_laser(dye, tube.found.spectrum, self.layout.detectors)
            return f"it peaks in {peak}, and is dim under the laser of {dye}" * wrong

        unsaid = [tube for tube in self.stains if not tube.control.choice.dye]
        self._reject(mixed_up, unsaid, lambda tube: tube.name.dye)
        for tube in self.stains:
            choice, name = tube.control.choice, tube.name
            tube.decide(dye=choice.dye or name.dye or name.words)
            tube.decide(marker=name.marker if choice.marker is None else choice.marker)
            if not (choice.dye or name.dye):
                tube.decide(why="no known dye is in the name, so the name serves as one")
        known = [tube for tube in self.stains if tube.expected]
        for tube in [tube for tube in self.stains if not tube.expected]:
            alike = similarities(np.array([t.found.spectrum for t in (tube, *known)]))[0, 1:]
            if alike.max(initial=0) > 0.98:
                tube.leave_out("it is not named like a control, and its dye has one")
            else:
                known.append(tube)

    def assign_channels(self, labelled: Sample | None) -> None:
        detectors, known = self.layout.detectors, dict[str, int]()
        for tube in self.stains:
            if (index := self._stated_channel(tube, labelled)) is not None:
                known[tube.control.name] = index
        for tube in self.stains:
            index, spectrum = known.get(tube.control.name), tube.found.spectrum
            if index is not None and spectrum[index] < channels.LEAST_IN_OWN_CHANNEL:
                self._ask_about_misnamed(tube, detectors[index], spectrum[index])
        for expected in (True, False):
            group = [t for t in self.stains if t.expected == expected or t.control.name in known]
            found = channels.channels_by_light(
                {t.control.name: t.found.spectrum for t in group}, known
            )
            for tube in (tube for tube in group if tube.control.name in found):
                tube.decide(why="of the channels that are free, it is brightest there")
            known |= found
        for tube in self.stains:
            tube.decide(dye=detectors[known[tube.control.name]], marker=tube.name.marker)

    def settle_repeats(self) -> None:
        """Of several controls for one dye the clearest serves, if they agree."""
        groups: dict[str, list[Tube]] = {}
        for tube in sorted(self.stains, key=lambda t: (not t.expected, -t.control.separation)):
            groups.setdefault(name_key(tube.control.dye), []).append(tube)
        for best, *others in groups.values():
            rivals = [tube for tube in others if tube.expected]
            if not all(self._agree(best, tube) for tube in rivals):
                raise self._which_serves([best, *rivals])
            for tube in others:
                tube.leave_out(f"{best.control.name} is a clearer control for {best.control.dye}")
            markers = dict.fromkeys(t.control.marker for t in (best, *rivals) if t.control.marker)
            if best.control.choice.marker is None:
                best.decide(marker=" / ".join(sorted(markers)))

    def _which_serves(self, tubes: Sequence[Tube]) -> Question:
        names = [tube.control.name for tube in tubes]
        answers = [self._answer(n, {each: LEFT_OUT for each in names if each != n}) for n in names]
        taken = {tube.control.dye for tube in self.stains}
        for tube in [] if self.spectral else tubes:
            light = zip(tube.found.spectrum, self.layout.detectors, strict=True)
            share, free = max((pair for pair in light if pair[1] not in taken), default=(0, ""))
            if share >= channels.LEAST_IN_OWN_CHANNEL:
                label = f"Both: {tube.control.name} is for {free}"
                answers.append(self._answer(label, {tube.control.name: free}))
        cause = f"{listed(names)} are controls for {tubes[0].control.dye}, but their light differs."
        return Question(DYES_SETTING, f"{cause} Which is the dye of the samples?", answers)

    def _agree(self, first: Tube, second: Tube) -> bool:
        spectra = np.array([first.found.spectrum, second.found.spectrum])
        if self.spectral:
            return bool(similarities(spectra)[0, 1] >= _SAME_SPECTRUM)
        return bool(np.ptp(spectra, axis=0).max() <= _SAME_SPILLOVER)

    def _events(self, tube: Tube) -> Events:
        events, on_beads = self.layout.events(tube.sample), tube.name.on_beads
        if on_beads is None and len(events) >= FEWEST_NEGATIVE:
            cloud = events.scatter[inside(main_cloud(events.scatter), events.scatter)]
            on_beads = look_like_beads(cloud)
        tube.decide(on_beads=bool(on_beads))
        return events

    def _quantiles(self, tube: Tube) -> Array:
        events = self._events(tube)
        if len(events) < FEWEST_NEGATIVE:
            return np.full((3, len(self.layout.detectors)), 1e30)
        return np.asarray(np.quantile(events.light, [0.05, 0.25, 0.995], axis=0))

    def _unstained_for(self, tube: Tube, events: Events) -> str:
        """Its other half if it was gated beforehand; else the like particles of nearest scatter."""
        chosen = tube.control.choice.negative
        if chosen and chosen != OWN_NEGATIVES:
            if chosen not in self.unstained:
                raise ParameterError(
                    "control_negatives",
                    f"{chosen} cannot be the negative of {tube.control.name}: it is not unstained.",
                    f"Choose {' or '.join([OWN_NEGATIVES, *self.unstained])}.",
                )
            return chosen
        blanks = [t for t in self.tubes if t.control.name in self.unstained]
        paired = [t for t in blanks if t.name.pair and t.name.pair == tube.name.pair]
        alike = [t for t in blanks if t.control.on_beads == tube.control.on_beads]

        def distance(name: str) -> float:
            # As many neighbours as make the same share of each, so that size gives no advantage.
            pool = self.unstained[name].scatter
            pool = pool[:: len(pool) // 2000 + 1]
            return float(np.median(nearest(pool, events.scatter, len(pool) // 50 + 1)[0]))

        return min((t.control.name for t in paired or alike), key=distance, default="")

    def _named_channel(self, tube: Tube, source: Sample) -> int | None:
        detectors, name, chosen = self.layout.detectors, tube.name, tube.control.choice.dye
        if chosen in detectors:
            return detectors.index(chosen)
        text, dye = (chosen, chosen) if chosen else (name.text, name.dye)
        return channels.named_channel(text, dye, source, detectors)

    def _stated_channel(self, tube: Tube, labelled: Sample | None) -> int | None:
        detectors, name, chosen = self.layout.detectors, tube.name, tube.control.choice.dye
        sources = [tube.sample]
        if labelled and len(places_of(detectors, labelled.channels)) == len(detectors):
            sources.append(labelled)
        for source in sources:
            if (index := self._named_channel(tube, source)) is not None:
                return index
        if chosen:
            raise ParameterError(
                "control_dyes",
                f"{tube.control.name} cannot be the control for {chosen}, which is no channel.",
                f"Choose from {listed(detectors, 60)}.",
            )
        for source in sources:
            places = places_of(detectors, source.channels)
            labels = [without_tag(antibody_of(source.channels[places[d]])) for d in detectors]
            if (index := channels.channel_of_marker(name, labels, tube.found.spectrum)) is not None:
                return index
        return None

    def _ask_about_misnamed(self, tube: Tube, channel: str, share: float) -> None:
        name, peak = tube.control.name, tube.control.peak
        if tube.control.choice.dye and share > 0.01:
            return
        answers = [self._answer(peak, {name: peak}), self._answer("Leave it out", {name: LEFT_OUT})]
        if share > 0.01:
            answers.insert(1, self._answer(f"{channel} all the same", {name: channel}))
        cause = f"{name} should be the control for {channel}, but it is far brighter in {peak}."
        raise Question(DYES_SETTING, f"{cause} Which channel is it for?", answers)

    def _reject(
        self,
        fault: Callable[[Tube], str],
        tubes: Sequence[Tube],
        dye: Callable[[Tube], str] | None = None,
    ) -> None:
        """Asks before a dye is left without a control. With `dye`, the user may insist on it."""
        faulty = [(tube, why) for tube in tubes if (why := fault(tube))]
        for tube, why in faulty:
            tube.leave_out(why)
        covered = {name_key(tube.name.dye) for tube in self.stains if tube.expected} - {""}
        faulty = [(tube, why) for tube, why in faulty if tube.expected]
        faulty = [
            (tube, why)
            for tube, why in faulty
            if name_key(tube.name.dye) not in covered or tube.control.choice != Choice()
        ]
        if not faulty:
            return
        causes = [f"{tube.control.name} is no usable control: {why}." for tube, why in faulty[:3]]
        if len(faulty) > 3:
            causes.append(f"Nor are {counted(len(faulty) - 3, 'other')}.")
        them = "them" if len(faulty) > 1 else "it"
        answers = [self._answer(f"Leave {them} out", {t.control.name: LEFT_OUT for t, _ in faulty})]
        if dye is not None:
            insisted = {tube.control.name: dye(tube) for tube, _ in faulty}
            answers.append(self._answer(f"Use {them} all the same", insisted))
        elif not self.stains:
            raise CytariumError(" ".join(causes), "Record the controls again, or choose others.")
        elif all(tube.signature and not tube.name.dye for tube, _ in faulty):
            blanks = {tube.control.name: "unstained" for tube, _ in faulty}
            answers.append(self._answer(f"Take {them} as unstained", blanks))
        asked = f"A dye that has no control shows up in the others. Go on without {them}?"
        raise Question(DYES_SETTING, " ".join([*causes, asked]), answers)

    def _answer(self, label: str, dyes: Mapping[str, str]) -> Answer:
        parameters = self.parameters
        for name, dye in dyes.items():
            parameters = parameters.choosing(name, dye=dye)
        return Answer(label, parameters.control_dyes)
