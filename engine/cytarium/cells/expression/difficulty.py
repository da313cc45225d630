"""How hard each cell is to fit, compared with the cells most like it.

Loss depends on cell type, so one threshold for all cells would keep whole types waiting outside.
"""

from dataclasses import dataclass

import numpy as np

from cytarium.arrays import Float32, Float64, Integers, Mask

# A cell is an outlier if its ratio of residual to fit is this many times its neighbours' median,
_OUTLIER_RATIO = 5.0
# or if no factorisation explains this part of what it explains of the median cell.
_LEAST_EXPLAINED = 0.4
_LAST = 1 - 1e-9  # a rank that only the last stage admits


@dataclass(frozen=True)
class Difficulty:
    """`rank` is the share of the cells that are easier than a cell."""

    rank: Float64
    outlier: Mask

    def admitted(self, share: float) -> Mask:
        return (self.rank < share) & ~self.outlier

    def weights(self, share: float, soft: bool) -> Float32:
        """Soft weights fall from 1 to 0 over the harder half of those admitted, until the end."""
        fade = np.minimum(2 * (1 - self.rank / share), 1) if soft and share < 1 else 1
        return np.asarray(self.admitted(share) * fade, np.float32)


def difficulty_of(
    explained: Float32, neighbours: Integers, suspect: Mask | None = None
) -> Difficulty:
    """`explained` is factorisations × cells: the fitted share of each squared length.

    A doublet holds twice the counts and so fits best of all. That is why `suspect` cells come last
    whatever their loss.
    """
    if suspect is None:
        suspect = np.zeros(len(neighbours), bool)
    shares = np.clip(explained, 1e-4, 1 - 1e-4)
    unexplained = (shares / np.median(shares, axis=1, keepdims=True)).max(axis=0) < _LEAST_EXPLAINED
    loss = log_misfit(explained)
    excess = loss - np.median(loss[neighbours], axis=1)
    rank = np.argsort(np.lexsort((excess, suspect))) / len(excess)
    rank[suspect] = _LAST
    return Difficulty(rank, unexplained | (excess > np.log(_OUTLIER_RATIO)))


def log_misfit(explained: Float32) -> Float32:
    """The logarithm of each cell's ratio of residual to fit, averaged over the factorisations."""
    shares = np.clip(explained, 1e-4, 1 - 1e-4)
    return np.asarray(np.log((1 - shares) / shares).mean(axis=0))
