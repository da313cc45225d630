"""The steps that read controls, and that unmix raw spectral files."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cytarium.data.cohort import Cohort
from cytarium.errors import CytariumError, ParameterError
from cytarium.io.tables.text import TABLE_PATTERNS
from cytarium.prepare.controls.reading import read_controls
from cytarium.prepare.controls.settings import ControlParameters, Controls, Reading
from cytarium.prepare.controls.spectra import spectra_of
from cytarium.prepare.controls.spillover import spillover_of
from cytarium.prepare.spectral.cohort import unmix_cohort
from cytarium.prepare.spectral.detectors import detectors_among
from cytarium.prepare.spectral.spectra import UnmixingParameters
from cytarium.prepare.spectral.table import read_spectra
from cytarium.progress import SILENT, Progress
from cytarium.simulate.spectral import CONTROLS_FOLDER, write_spectral_study
from cytarium.wording import counted, listed
from cytarium.workflow.step import Changes, Import, Settings, Step
from cytarium.workflow.steps.cytometry.control_folders import files_again, files_in, noted
from cytarium.workflow.steps.example import Example

NO_CONTROLS: Mapping[str, Any] = dict(ControlParameters())


def from_controls(
    folder: Path | str,
    unmixing: UnmixingParameters,
    data: Cohort,
    choices: ControlParameters,
    progress: Progress = SILENT,
) -> Changes:
    """Spectra where the data is raw and spectral, and otherwise a spillover matrix.

    `folder` is a path, or what a `Reading` has in its place.
    """
    if isinstance(folder, Path):
        controls, folder = files_in(folder, data, progress.part(0, 0.05)), noted(folder)
    else:
        controls = (
            files_again(choices.reading, data) if folder and choices.reading else data.samples
        )
    spectral = unmixing.unmixing == "always" or any(
        detectors_among(sample.channels) for sample in data.samples
    )
    choices = choices.about(controls)
    read = read_controls(controls, choices, spectral, data.samples, progress.part(0.05, 0.6))
    found = tuple(tube.control for tube in read.tubes)
    reading = Reading(folder=folder, spectral=spectral, layout=read.layout, controls=found)
    changes = {"controls": dict(choices.changed(reading=reading))}
    if spectral:
        spectra = spectra_of(read, progress.part(0.6, 1))
        dyes = [dye.name for dye in spectra.dyes]
        left_out = tuple(name for name in unmixing.dyes_left_out if name in dyes)
        if unmixing.spectra is None:
            left_out = unmixing.dyes_left_out
        mode = "auto" if unmixing.unmixing == "none" else unmixing.unmixing
        return changes | {
            "unmixing": {"spectra": spectra, "unmixing": mode, "dyes_left_out": left_out}
        }
    matrix = spillover_of(read, progress.part(0.6, 1))
    if not any(matrix.for_sample(sample) for sample in data.samples):
        raise CytariumError(
            f"The controls are for {listed(matrix.channels, 3)}, which no sample has.",
            "Choose this panel's controls. Those of a spectral cytometer need the raw samples.",
        )
    owned = [control.dye for control in reading.having("stain")]
    origin = f"computed from {counted(len(owned), 'single-stain control')}"
    if unowned := [channel for channel in matrix.channels if channel not in owned]:
        origin += f" (none for {listed(unowned, 3)})"
    return changes | {
        "compensation": {"matrix": matrix, "matrix_origin": origin, "sample_matrices": ()}
    }


def _import_controls(
    path: Path, parameters: UnmixingParameters, data: Cohort, controls: Controls, progress: Progress
) -> Changes:
    return from_controls(path, parameters, data, controls.parameters, progress)


def _import_spectra(
    path: Path, parameters: UnmixingParameters, data: Cohort, controls: Controls, progress: Progress
) -> Changes:
    mode = "auto" if parameters.unmixing == "none" else parameters.unmixing
    spectra = read_spectra(path, data)
    return {"unmixing": {"spectra": spectra, "unmixing": mode}, "controls": NO_CONTROLS}


def _controls(parameters: ControlParameters, progress: Progress) -> Controls:
    return Controls(parameters)


def _unmixing(
    data: Cohort, controls: Controls, parameters: UnmixingParameters, progress: Progress
) -> Cohort:
    if controls.parameters.awaits_reading:
        raise ParameterError(
            "controls",
            "The choices about the controls have changed since any were read.",
            "Give the controls again, with --controls or on the Compensation page.",
        )
    return unmix_cohort(data, parameters, progress)


def _only_whether_read(settings: Settings, samples: Sequence[str]) -> Mapping[str, object]:
    """What the controls gave is in other settings, so moving their folder outdates nothing."""
    return {"controls": settings["controls"].awaits_reading}


STEPS: tuple[Step, ...] = (
    Step(
        name="controls",
        title="Controls",
        summary="In each single-stain control, positive events inside a scatter gate were set "
        "against negative ones. A spillover matrix was refined by robust regression, as in "
        "AutoSpill (Roca et al. 2021); a spectrum is the difference at equal scatter.",
        kinds=("events",),
        inputs=(),
        parameters=ControlParameters,
        run=_controls,
    ),
    Step(
        name="unmixing",
        title="Unmixing",
        summary="The detectors of raw spectral files were unmixed where spectra were given.",
        kinds=("events",),
        inputs=("cohort", "controls"),
        parameters=UnmixingParameters,
        run=_unmixing,
        active=lambda settings: settings["unmixing"].unmixing != "none",
        uses=_only_whether_read,
        imports=(
            Import(
                "controls",
                "Compute from controls",
                "A folder with an FCS file for each dye. It gives the spectra of raw spectral "
                "files, and the spillover matrix of others.",
                (),
                _import_controls,
            ),
            Import(
                "spectra",
                "Load spectra",
                "A table with a row for each dye and a column for each detector.",
                TABLE_PATTERNS,
                _import_spectra,
            ),
        ),
    ),
)

EXAMPLES: tuple[Example, ...] = (
    Example(
        name="spectral-study",
        title="Spectral study in batches (simulated)",
        description="Healthy donors and patients, stained with twelve dyes on three days, as raw "
        "files of 64 detectors with their controls.",
        kind="events",
        simulated=True,
        write=write_spectral_study,
        imports={"controls": CONTROLS_FOLDER},
        runs=("unmixing",),
    ),
)
