"""A simulated study on a five-laser spectral cytometer: raw detectors, controls and batches.

Each of three days has two healthy donors, two patients, and a bridge of the same blood. Patients
have twice the NK cells, and brighter CD69 on their CD8 T cells. Each day stains every marker a
little brighter or dimmer, and not quite alike in every kind of cell.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from cytarium.arrays import Float64, Integers
from cytarium.io.fcs.writer import ORIGIN_KEYWORD, write_fcs
from cytarium.parallel import map_on_cores

# The first and last wavelength, and the number, of the detectors behind each laser.
_LASERS = {
    "UV": (372, 812, 16),
    "V": (428, 812, 16),
    "B": (508, 812, 14),
    "YG": (577, 812, 10),
    "R": (660, 812, 8),
}
DETECTORS = tuple(f"{name}{n}-A" for name, bank in _LASERS.items() for n in range(1, bank[2] + 1))
SCATTER = ("FSC-A", "FSC-H", "SSC-A")

# Each dye's marker, how well each laser excites it, and its emission peaks with their heights.
_DYES: dict[str, tuple[str, tuple[float, ...], dict[int, float]]] = {
    "BUV395": ("CD45RA", (1, 0, 0, 0, 0), {395: 1}),
    "BUV737": ("CD56", (1, 0.1, 0.03, 0.02, 0.3), {737: 1, 395: 0.06}),
    "BV421": ("CCR7", (0.2, 1, 0, 0, 0), {428: 1}),
    "BV510": ("CD14", (0.55, 1, 0.01, 0, 0), {515: 1}),
    "BV605": ("CD69", (0.2, 1, 0.03, 0.3, 0), {605: 1, 428: 0.08}),
    "BV785": ("CD19", (0.2, 1, 0.01, 0.01, 0.06), {785: 1, 428: 0.1}),
    "FITC": ("CD3", (0.03, 0.04, 1, 0, 0), {525: 1}),
    "PerCP-Cy5.5": ("CD8", (0.15, 0.5, 1, 0.3, 0.35), {695: 1}),
    "PE": ("CD25", (0.05, 0.1, 0.55, 1, 0), {577: 1}),
    "PE-Cy7": ("CD16", (0.04, 0.08, 0.5, 1, 0.05), {780: 1, 577: 0.03}),
    "APC": ("CD4", (0.08, 0.1, 0.01, 0.35, 1), {660: 1}),
    "APC-Cy7": ("HLA-DR", (0.08, 0.1, 0.01, 0.3, 1), {780: 1, 660: 0.08}),
}
DYES = tuple(_DYES)
MARKERS = tuple(marker for marker, _, _ in _DYES.values())

# The channel "Label" holds each event's truth, as its place here counted from 1.
KINDS = ("debris", "CD4 T cell", "CD8 T cell", "B cell", "NK cell", "monocyte")
SHARES = (0.08, 0.34, 0.2, 0.1, 0.08, 0.2)
PATIENTS_NK_CELLS, PATIENTS_CD69 = 2.0, 4.0  # times the healthy donors'
BATCHES = ("day 1", "day 2", "day 3")
CONTROLS_FOLDER = "Reference Group"
TOP = 4_194_303.0

# The median amount of each marker, as its signal in its dye's brightest detector.
_STAINS: dict[str, dict[str, float]] = {
    "debris": {},
    "CD4 T cell": {"CD3": 4e4, "CD4": 5e4, "CCR7": 1.2e4, "CD45RA": 8e3, "CD25": 1.5e3},
    "CD8 T cell": {"CD3": 3.5e4, "CD8": 6e4, "CCR7": 6e3, "CD45RA": 2e4, "CD69": 2.5e3},
    "B cell": {"CD19": 3e4, "HLA-DR": 5e4, "CD45RA": 3e4, "CCR7": 8e3},
    "NK cell": {"CD56": 1.5e4, "CD16": 7e4, "CD45RA": 3e4, "CD8": 3e3},
    "monocyte": {"CD14": 5e4, "HLA-DR": 3e4, "CD4": 6e3, "CD16": 2e3},
}
# Median forward and side scatter, the spread of size, and the amount of each of `_GLOWS`.
_BODIES = {
    "debris": (2.5e5, 1.2e5, 0.4, (500, 300, 50)),
    "lymphocyte": (1.3e6, 4.5e5, 0.1, (2200, 900, 100)),
    "monocyte": (2.1e6, 1.5e6, 0.1, (5000, 4500, 1200)),
    "bead": (7e5, 9e5, 0.03, (1500, 200, 400)),
}
# What shines in an unstained cell, roughly NADH, flavins and lipofuscin: excitation, peak, width.
_GLOWS = (
    ((1, 0.6, 0, 0, 0), 470, 45),
    ((0.6, 1, 0.7, 0, 0), 535, 40),
    ((0.6, 1, 0.6, 0.4, 0.1), 620, 70),
)
_SIGNAL_PER_PHOTON, _ELECTRONIC_NOISE = 25.0, 120.0


@dataclass(frozen=True)
class SpectralDesign:
    """`batch_effect` is the SD of the logarithm of a day's staining of a marker."""

    events: int = 8_000
    control_events: int = 3_000
    donors_per_group: int = 2
    batch_effect: float = 0.35
    seed: int = 0


@dataclass(frozen=True)
class Tube:
    """`dyes` is what each event carries, and `without_batch` what it would on an average day."""

    scatter: Float64
    detectors: Float64
    dyes: Float64
    without_batch: Float64
    kinds: Integers


def true_spectra() -> Float64:
    """Dyes × detectors, each with a peak of 1."""
    rows = np.zeros((len(DYES), len(DETECTORS)))
    for row, (_, excitation, peaks) in zip(rows, _DYES.values(), strict=True):
        for peak, height in peaks.items():
            row += height * _light(excitation, peak, 14)
        row /= row.max()
    return rows


def study_sheet(design: SpectralDesign) -> pd.DataFrame:
    """A row for each sample. The bridges have no group."""
    rows = []
    for day, batch in enumerate(BATCHES):
        for group in ("healthy", "patient"):
            for place in range(design.donors_per_group):
                donor = f"{group} {day * design.donors_per_group + place + 1}"
                rows.append((f"{donor.capitalize()}.fcs", group, batch))
        rows.append((f"Bridge {batch}.fcs", "", batch))
    return pd.DataFrame(rows, columns=["file", "group", "batch"])


def simulate_sample(design: SpectralDesign, row: int) -> Tube:
    """The sample in this row of `study_sheet`."""
    _, group, batch = study_sheet(design).iloc[row]
    donor = np.random.default_rng([design.seed, 1, row + 1 if group else 0])
    shares = np.array(SHARES) * donor.lognormal(0, 0.1, len(KINDS))
    levels = _levels() * donor.lognormal(0, 0.05, len(DYES))
    if group == "patient":
        shares[KINDS.index("NK cell")] *= PATIENTS_NK_CELLS
        levels[KINDS.index("CD8 T cell"), MARKERS.index("CD69")] *= PATIENTS_CD69
    day = np.random.default_rng([design.seed, 2, BATCHES.index(batch)])
    staining = day.lognormal(0, design.batch_effect, len(DYES))
    staining = staining * day.lognormal(0, design.batch_effect / 3, levels.shape)
    random = np.random.default_rng([design.seed, 3, row])
    return _cells(random, design.events, shares, levels, staining)


def simulate_controls(design: SpectralDesign) -> dict[str, Tube]:
    """By file name. Markers that are dim on cells have their controls on beads."""
    random, count = np.random.default_rng([design.seed, 4]), design.control_events
    shares, levels = np.array(SHARES), _levels()
    tubes = {
        "Unstained (Cells)": _cells(random, count, shares, 0 * levels, np.ones_like(levels)),
        "Unstained (Beads)": _beads(random, count, np.zeros(len(DYES))),
    }
    for dye, marker, own in zip(DYES, MARKERS, np.eye(len(DYES)), strict=True):
        if (levels * own).max() < 1e4:
            tubes[f"{marker} {dye} (Beads)"] = _beads(random, count, 2e5 * own)
        else:
            stained = _cells(random, count, shares, levels * own, np.ones_like(levels))
            tubes[f"{marker} {dye} (Cells)"] = stained
    return tubes


def write_spectral_study(folder: Path, design: SpectralDesign | None = None) -> None:
    """The samples and their sheet, with the controls in a folder of their own."""
    design = design or SpectralDesign()
    (folder / CONTROLS_FOLDER).mkdir(parents=True)
    for name, tube in simulate_controls(design).items():
        write_tube(folder / CONTROLS_FOLDER / f"{name}.fcs", tube)
    sheet = study_sheet(design)

    def write_sample(row: int) -> None:
        file, _, batch = sheet.iloc[row]
        write_tube(folder / file, simulate_sample(design, row), BATCHES.index(batch))

    map_on_cores(write_sample, range(len(sheet)))
    sheet.to_csv(folder / "samples.csv", index=False)


def write_tube(path: Path, tube: Tube, day: int = 0) -> None:
    names = ("Time", *SCATTER, *DETECTORS, "Label")
    times = np.linspace(0, len(tube.kinds) / 500, len(tube.kinds))
    events = np.column_stack([times, tube.scatter, tube.detectors, tube.kinds + 1])
    keywords = {ORIGIN_KEYWORD: "simulated", "$CYT": "Simulated", "$DATE": f"0{day + 3}-MAR-2025"}
    keywords |= {f"$P{number}R": str(int(TOP) + 1) for number in range(2, len(names))}
    write_fcs(path, np.minimum(events, TOP), names, None, keywords)


def _light(excitation: tuple[float, ...], peak: float, width: float) -> Float64:
    """What each detector sees of one emission peak, which has a tail towards the red."""
    parts = []
    for strength, (first, last, count) in zip(excitation, _LASERS.values(), strict=True):
        away = (np.linspace(first, last, count) - peak) / width
        parts.append(strength * np.where(away < 0, np.exp(-(away**2) / 2), np.exp(-away / 2.5)))
    return np.concatenate(parts)


def _levels() -> Float64:
    """Kinds × dyes."""
    return np.array([[_STAINS[kind].get(marker, 0.0) for marker in MARKERS] for kind in KINDS])


def _cells(
    random: np.random.Generator, count: int, shares: Float64, levels: Float64, staining: Float64
) -> Tube:
    kinds = random.choice(len(KINDS), count, p=shares / shares.sum())
    bodies = [kind if kind in _BODIES else "lymphocyte" for kind in KINDS]
    amounts = levels[kinds] * random.lognormal(0, 0.35, (count, len(DYES)))
    dyes = amounts * staining[kinds]
    scatter, detectors = _measured(random, bodies, kinds, dyes, 0.3)
    return Tube(scatter, detectors, dyes, amounts, kinds)


def _beads(random: np.random.Generator, count: int, levels: Float64) -> Tube:
    """Half of them bind the antibody."""
    dyes = np.outer((random.random(count) < 0.5) * random.lognormal(0, 0.15, count), levels)
    scatter, detectors = _measured(random, ["bead"], np.zeros(count, int), dyes, 0.03)
    return Tube(scatter, detectors, dyes, dyes, np.full(count, -1))


def _measured(
    random: np.random.Generator, bodies: list[str], kinds: Integers, dyes: Float64, variety: float
) -> tuple[Float64, Float64]:
    """Scatter and detectors, with the noise of counting photons and of the electronics."""
    forward, side, spread, glows = (
        np.array(values)[kinds] for values in zip(*(_BODIES[body] for body in bodies), strict=True)
    )
    size = random.lognormal(0, spread)
    height = 0.8 * forward * size * random.normal(1, 0.025, len(kinds))
    scatter = np.column_stack([forward * size, height, side * size * random.lognormal(0, spread)])
    glows = glows * size[:, None] * random.lognormal(0, variety, glows.shape)
    light = dyes @ true_spectra() + glows @ np.array([_light(*glow) for glow in _GLOWS])
    noise = np.sqrt(_SIGNAL_PER_PHOTON * light + _ELECTRONIC_NOISE**2)
    return scatter, random.normal(light, noise)
