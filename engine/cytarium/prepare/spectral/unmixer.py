"""Turns detectors into dyes, by least squares."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from cytarium.arrays import Float32, Float64
from cytarium.prepare.spectral.spectra import AUTOFLUORESCENCE, Spectra


@dataclass(frozen=True)
class Unmixer:
    """Makes do with less `autofluorescence` where the spectra do not hold what that takes."""

    spectra: Spectra
    autofluorescence: Literal["each", "one", "none"] = "each"

    @cached_property
    def components(self) -> Float64:
        """Those of autofluorescence that are used, × detectors."""
        rows = np.reshape(self.spectra.autofluorescence, (-1, len(self.spectra.detectors)))
        each = self.autofluorescence == "each" and self.spectra.noise
        return rows if each else rows[: self.autofluorescence != "none"]

    @property
    def for_each_event(self) -> bool:
        return len(self.components) > 1

    @property
    def names(self) -> list[str]:
        dyes = [dye.name for dye in self.spectra.dyes]
        return [*dyes, AUTOFLUORESCENCE] if len(self.components) else dyes

    @cached_property
    def basis(self) -> Float64:
        """`names` × detectors, each with a peak of 1."""
        rows = np.vstack([self.spectra.array, self.components[:1]])
        return np.asarray(rows / rows.max(axis=1, keepdims=True))

    def unmix(self, light: Float32) -> Float32:
        """Events × detectors into `names` × events, in the units of each one's peak detector."""
        if not self.for_each_event:
            return self._weights @ light.T
        from cytarium.prepare.spectral.kernel import remove_autofluorescence

        projection, spread, floor, leaks, overlaps = self._for_kernel
        values = projection @ light.T
        variances = spread @ np.maximum(light, 0).T
        variances += floor
        remove_autofluorescence(values, variances, leaks, overlaps)
        values[len(leaks)] *= self.components[0].max()
        return values[: len(leaks) + 1]

    @cached_property
    def _weights(self) -> Float32:
        return np.linalg.pinv(self.basis).T.astype(np.float32)

    @cached_property
    def _for_kernel(self) -> list[Float32]:
        spectra = self.spectra
        weights = np.linalg.pinv(spectra.array).T
        leaks = weights @ self.components.T
        unexplained = self.components - leaks.T @ spectra.array
        shares = np.vstack([weights**2, np.full(len(spectra.noise), 1 / len(spectra.noise))])
        arrays = (
            np.vstack([weights, unexplained]),
            shares * np.mean([dye.noise_gain for dye in spectra.dyes]),
            shares @ np.square(spectra.noise)[:, None],
            leaks,
            unexplained @ unexplained.T,
        )
        return [np.ascontiguousarray(array, np.float32) for array in arrays]
