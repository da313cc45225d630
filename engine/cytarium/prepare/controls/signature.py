"""The light of one control's dye in each detector, and the events that show it.

Positive events are set against negative ones of the same scatter, as in AutoSpectral (Burton et
al. 2025, bioRxiv 10.1101/2025.10.27.684855).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cytarium.arrays import Array, Float32, Float64, Mask
from cytarium.prepare.controls.scatter import Corners, inside, main_cloud, nearest
from cytarium.prepare.spectral.spectra import similarities

FEWEST_POSITIVE, FEWEST_NEGATIVE = 10, 50
_WANTED_POSITIVE = 50

# In standard deviations of the negative events: how bright positive ones must be, and from where
# on no other cloud is looked at, since dead cells and monocytes bind more dye but alter it.
LEAST_SEPARATION, _AMPLE_SEPARATION = 15, 30
# Of `Signature.foreign`: above the first a file is no single stain, and below the second it is one.
MIXED, PURE = 0.7, 0.2


@dataclass(frozen=True)
class Events:
    """A control's events that are on scale: forward and side scatter, and every detector."""

    scatter: Float32
    light: Float32

    def __getitem__(self, rows: Array) -> Events:
        return Events(self.scatter[rows], self.light[rows])

    def __len__(self) -> int:
        return len(self.light)

    @cached_property
    def whitening(self) -> Float64:
        """Turns light into units of how these events vary, so autofluorescence hardly counts."""
        size = np.linalg.norm(self.light - np.median(self.light, axis=0), axis=1)
        usual = self.light[size <= np.quantile(size, 0.99)]
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(usual.T)))
        floor = (1e-3 + len(variances) / len(usual)) * np.median(variances) + 1e-9
        return np.asarray(axes / np.sqrt(np.maximum(variances, 0) + floor))


@dataclass(frozen=True)
class Signature:
    """`spectrum` has a peak of 1, and `signal` is each event's dye in that detector's units.

    `negative` marks the control's own negative events; there are none where the unstained served.
    `foreign` is how many events are bright in another way, for each that is bright with this dye.
    """

    spectrum: Float64
    scatter_gate: Corners
    positive_gate: tuple[float, float]
    signal: Float64
    gated: Mask
    positive: Mask
    negative: Mask
    noise: float
    foreign: float

    @property
    def stained(self) -> Mask:
        """All gated events that are brighter than the negative ones."""
        return self.gated & (self.signal >= self.positive_gate[0] / 4)

    @property
    def separation(self) -> float:
        """How many of the unstained events' SDs the positive ones lie above them."""
        return float(np.median(self.signal[self.positive]) / self.noise)


def signature_of(
    events: Events,
    unstained: Events | None,
    scatter_gate: Corners | None = None,
    positive_gate: tuple[float, float] | None = None,
    own_negatives: bool = True,
    peak: int | None = None,
) -> Signature | None:
    """None where a gate holds too few events, or nothing can serve as the negative.

    `peak` is the detector of the control's dye. It decides where another dye's cells are mixed in.
    """

    def within(gate: Corners, positives: tuple[float, float] | None = None) -> Signature | None:
        found = _within(events, unstained, gate, positives, own_negatives)
        if found and found.foreign > MIXED and peak not in (None, found.spectrum.argmax()):
            own = _within(events, unstained, gate, positives, own_negatives, peak)
            if own and own.foreign <= MIXED and own.separation >= LEAST_SEPARATION:
                return own
        return found

    if scatter_gate is not None:
        return within(scatter_gate, positive_gate)
    found = within(gate := main_cloud(events.scatter))
    # Only unstained cells can show that another cloud's light is not its own.
    dim = unstained and not (found and found.separation >= _AMPLE_SEPARATION)
    if dim and (anywhere := within(_around(events.scatter))):
        other = within(main_cloud(events.scatter[anywhere.positive]))
        if other and _is_better(other, found):
            found, gate = other, other.scatter_gate
    return within(gate, positive_gate) if positive_gate else found


def _is_better(other: Signature, main: Signature | None) -> bool:
    if main is None or main.separation < LEAST_SEPARATION:
        return other.separation >= _AMPLE_SEPARATION
    alike = similarities(np.array([main.spectrum, other.spectrum]))[0, 1] > 0.95
    return bool(alike) and other.separation > 3 * main.separation


def _within(
    events: Events,
    unstained: Events | None,
    gate: Corners,
    positive_gate: tuple[float, float] | None,
    own_negatives: bool,
    peak: int | None = None,
) -> Signature | None:
    gated = inside(gate, events.scatter)
    if gated.sum() < FEWEST_POSITIVE:
        return None
    cloud = events[gated]
    if unstained is None:
        total = cloud.light.sum(axis=1)
        reference = alike = cloud[np.argsort(total)[: max(len(cloud) // 10, FEWEST_NEGATIVE)]]
    else:
        reference = unstained
        alike = unstained[np.unique(nearest(unstained.scatter, cloud.scatter, 10)[1])]
    background = np.median(alike.light, axis=0)
    whitening = reference.whitening
    rises = cloud.light - background
    candidates = rises if peak is None else rises[rises.argmax(axis=1) == peak]
    if len(candidates) < FEWEST_POSITIVE:
        return None
    spectrum = _first_guess(candidates, whitening)

    # The last round alone takes the user's gate, so that the axis under it does not move.
    for chosen in (None, None, positive_gate):
        if not spectrum.max() > 0:
            return None
        direction = spectrum / spectrum.max() @ whitening
        weights = whitening @ direction / (direction @ direction)
        signal = (events.light - background) @ weights
        usual = _positive_range(signal[gated])
        low, high = chosen or usual
        positive = gated & (signal >= low) & (signal <= high)
        negative = gated & (signal < min(low, usual[0]) / 4)
        if positive.sum() < FEWEST_POSITIVE / 2:
            return None
        negative &= own_negatives and _serve(events[negative], unstained, events[positive])
        if not (negative.any() or unstained):
            return None
        negatives = events[negative] if negative.any() else alike
        spectrum = _rise(events[positive], negatives, weights)
    if not spectrum.max() > 0:
        return None

    top = spectrum.argmax()
    if unstained is None and 5 * abs(background[top]) > np.median(events.light[positive, top]):
        return None  # Its dimmest events are stained too, or its brightest are not.
    noise = np.ptp(np.quantile(alike.light @ weights, [0.16, 0.84])) / 2
    return Signature(
        spectrum / spectrum.max(),
        gate,
        (low, high),
        signal,
        gated,
        positive,
        negative,
        max(float(noise), 1e-9),
        _foreign(rises, spectrum, whitening),
    )


def _first_guess(rises: Float32, whitening: Float64) -> Float64:
    """Of the spectra of the brightest few, and of ever more, the one that most events clearly have.

    The brightest alone may be clumps, or left over from the tube before.
    """
    white = rises @ whitening
    size = np.linalg.norm(white, axis=1) + 1e-9
    falling = np.argsort(-size)
    depths = [depth for depth in FEWEST_POSITIVE * 4 ** np.arange(6) if depth <= len(size)]
    guesses = np.array([np.median(rises[falling[:n]] / size[falling[:n], None], 0) for n in depths])
    directions = guesses @ whitening
    directions /= np.linalg.norm(directions, axis=1, keepdims=True) + 1e-9
    support = np.log(np.maximum(white @ directions.T / LEAST_SEPARATION, 1)).sum(axis=0)
    return np.asarray(guesses[support.argmax()])


def _positive_range(signal: Float64) -> tuple[float, float]:
    """The threefold range that holds most dye, with bright events counting for more.

    It reaches lower where that would be under fifty events.
    """
    rising = np.sort(signal)
    counts = np.searchsorted(rising, 3 * rising) - np.arange(len(rising))
    counts[counts < np.clip(len(rising) // 50, FEWEST_POSITIVE, 30)] = 0
    start = rising[np.argmax(counts * np.maximum(rising, 0) ** 3)]
    below = rising[rising <= 4 * start][-_WANTED_POSITIVE:]
    low = max(below.min(initial=start), start / 2)
    return float(f"{low:.4g}"), float(f"{4 * start:.4g}")


def _serve(own: Events, unstained: Events | None, positives: Events) -> bool:
    """A control's own negative events had its treatment, so they come first if they are alike."""
    if len(own) < FEWEST_NEGATIVE or unstained is None:
        return len(own) >= FEWEST_NEGATIVE
    near, far = (np.median(nearest(e.scatter, positives.scatter, 10)[0]) for e in (own, unstained))
    return bool(near <= 3 * far)


def _rise(positives: Events, negatives: Events, weights: Float64) -> Float64:
    """The positives' light above their likes', without the fifth whose spectra are least usual."""
    rows = nearest(negatives.scatter, positives.scatter, 10)[1]
    background = np.median(negatives.light[rows], axis=1).mean(axis=0)
    rises = positives.light - background.astype(np.float64)
    shapes = rises / np.maximum(rises @ weights, 1e-9)[:, None]
    oddness = np.linalg.norm(shapes - np.median(shapes, axis=0), axis=1)
    return np.asarray(rises[oddness <= np.quantile(oddness, 0.8)].mean(axis=0))


def _foreign(rises: Float32, spectrum: Float64, whitening: Float64) -> float:
    white, direction = rises @ whitening, spectrum @ whitening
    along = white @ direction / (direction @ direction)
    rest = rises - np.outer(along, spectrum)
    bright = np.linalg.norm(rest, axis=1) > np.linalg.norm(spectrum) / 4
    clear = np.linalg.norm(rest @ whitening, axis=1) > 2 * (LEAST_SEPARATION + len(spectrum) ** 0.5)
    return float((bright & clear).sum() / max((along > 1 / 4).sum(), 1))


def _around(scatter: Float32) -> Corners:
    (left, bottom), (right, top) = scatter.min(axis=0) - 1.0, scatter.max(axis=0) + 1.0
    return (left, bottom), (right, bottom), (right, top), (left, top)
