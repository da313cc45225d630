"""A spillover matrix that leaves no slope in its controls.

As in AutoSpill (Roca et al. 2021, Nature Communications 12, 2890), each control is compensated, the
slope of every other channel on its own is found by robust regression, and the matrix is refined.
"""

import numpy as np

from cytarium.arrays import Float32, Float64
from cytarium.parallel import map_on_cores, single_threaded_blas
from cytarium.prepare.compensation.matrix import Spillover, unmixing
from cytarium.prepare.controls.reading import Folder, Tube
from cytarium.prepare.controls.scatter import heart_of, nearest
from cytarium.progress import SILENT, Progress

_MOST_EVENTS = 20_000
_ROUNDS, _SETTLED = 12, 2e-4
_HUBER = 1.345 / 0.6745  # in median absolute deviations
_TRIMMED = 0.001  # at each end, where one clump would have the leverage of thousands of cells


def spillover_of(folder: Folder, progress: Progress = SILENT) -> Spillover:
    """By detector. Channels without a control have the identity's rows."""
    detectors, stains = folder.layout.detectors, folder.having("stain")
    rows = [detectors.index(tube.control.dye) for tube in stains]
    values = np.eye(len(detectors))
    values[rows] = [
        t.found.spectrum / t.found.spectrum[r] for t, r in zip(stains, rows, strict=True)
    ]
    with single_threaded_blas:
        lights = map_on_cores(lambda tube: _light(folder, tube), stains, progress.part(0, 0.1))
        for done in range(_ROUNDS):
            weights = unmixing(Spillover.of(detectors, values)).T.astype(np.float32)
            share = progress.part(0.1 + 0.9 * done / _ROUNDS, 0.1 + 0.9 * (done + 1) / _ROUNDS)
            slopes = np.array(
                map_on_cores(
                    lambda i, weights=weights: _slopes(weights @ lights[i].T, rows[i]),  # type: ignore[misc]
                    range(len(rows)),
                    share,
                    "Refining the matrix",
                )
            )
            values[rows] += slopes @ values
            values /= np.diag(values)[:, None]
            if np.abs(slopes).max() < _SETTLED:
                break
    return Spillover.of(detectors, values.round(6))


def _light(folder: Folder, tube: Tube) -> Float32:
    """The events of the scatter gate, unless the user chose the positives or the negatives."""
    found, control = tube.found, tube.control
    events = folder.layout.events(tube.sample)
    chosen = control.choice.positive_gate or (control.choice.negative and not found.negative.any())
    own = events[found.positive | found.negative if chosen else found.gated]
    if not (chosen or control.on_beads):
        own = own[heart_of(own.scatter)]
    light = own.light[:: len(own) // _MOST_EVENTS + 1]
    if found.negative.any():
        return light
    unstained = folder.unstained[control.unstained]
    alike = np.unique(nearest(unstained.scatter, own.scatter, 10)[1])
    return np.concatenate([light, unstained.light[alike]])


def _slopes(channels: Float32, own: int) -> Float64:
    """Of each row on row `own`: a few steps of Huber's regression, from no slope."""
    low, high = np.quantile(channels[own], [_TRIMMED, 1 - _TRIMMED])
    y = channels.compress((channels[own] >= low) & (channels[own] <= high), axis=1)
    y -= np.median(y, axis=1, keepdims=True)
    x = y[own] - y[own].mean()
    design = np.column_stack([np.ones_like(x), x / x.std()])
    products = np.einsum("ni,nj->nij", design, design).reshape(-1, 4)
    residuals = np.abs(y)
    limits = _HUBER * np.median(residuals, axis=1, keepdims=True) + np.float32(1e-9)
    for _ in range(4):
        weights = limits / np.maximum(residuals, limits)
        normal = (weights @ products).reshape(-1, 2, 2).astype(np.float64)
        lines = np.linalg.solve(normal, ((weights * y) @ design)[:, :, None])[:, :, 0]
        residuals = np.abs(y - lines.astype(np.float32) @ design.T)
    lines[own] = 0
    return np.asarray(lines[:, 1] / x.std())
