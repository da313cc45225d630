"""Self-paced NMF: easy cells shape the factors first, and harder ones join stage by stage."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from cytarium.arrays import Float32, Float64, Integers
from cytarium.cells.nmf import Factorisation
from cytarium.progress import SILENT, Progress

Weighting = Literal["hard", "soft"]

_STAGE_ITERATIONS = 40
_LAST_STAGE_ITERATIONS = 200
_TOLERANCE = 2e-5


@dataclass(frozen=True)
class PacingHistory:
    """The course of a fit so far.

    Per iteration: the `stage` from 1, the mean `loss` of all cells and the share `admitted`.
    Per cell: the `admission_stage` since which it has had weight (0 if it has none) and `cell_loss`.
    """

    stage: Integers
    loss: Float64
    admitted: Float64
    admission_stage: Integers
    cell_loss: Float32

    @classmethod
    def unpaced(cls, cells: int) -> "PacingHistory":
        """For a method that takes all cells at once and has no loss."""
        nothing = np.zeros(0)
        return cls(
            nothing.astype(np.int32),
            nothing,
            nothing,
            np.ones(cells, np.int32),
            np.zeros(cells, np.float32),
        )


def schedule(first_share: float, share_step: float) -> list[float]:
    """The share of cells admitted at each stage. The last is 1."""
    count = int(np.ceil((1 - first_share) / share_step - 1e-9))
    return [first_share + stage * share_step for stage in range(count)] + [1.0]


def pace_weights(losses: Float32, share: float, weighting: Weighting) -> Float32:
    """The paper's equation 4 (hard) or 12 (soft, ζ = λ/2), with λ set to admit `share` of the cells."""
    limit = np.quantile(losses, share)
    if share >= 1 or limit <= 0:
        return np.ones(len(losses), np.float32)
    if weighting == "hard":
        return np.asarray(losses <= limit, np.float32)
    weights = 0.5 * limit / np.maximum(losses, limit / 3) - 0.5
    return np.asarray(np.clip(weights, 0, 1), np.float32)


def unsquared_weights(losses: Float32) -> Float32:
    """Weights under which a step on squared losses lowers the sum of the losses (the l2,1 norm)."""
    floor = 0.1 * np.median(losses)
    return np.asarray(floor / np.maximum(losses, floor) if floor > 0 else np.ones_like(losses))


def fit_paced(
    fit: Factorisation,
    shares: list[float],
    weighting: Weighting = "hard",
    *,
    unsquared: bool = False,
    progress: Progress = SILENT,
) -> PacingHistory:
    """Run the stages of scSPaC on `fit`, or those of sscSPaC if `unsquared`."""
    curve: list[tuple[int, float, float]] = []
    admission = np.zeros(fit.rows.shape[0], np.int32)
    fit.solve_factors()
    losses = np.sqrt(fit.squared_losses)

    def history() -> PacingHistory:
        stages, loss, admitted = np.array(curve).T
        return PacingHistory(stages.astype(np.int32), loss, admitted, admission, losses)

    for stage, share in enumerate(shares, 1):
        pace = pace_weights(losses, share, weighting)
        admission = np.where(pace > 0, np.where(admission > 0, admission, stage), 0)
        weights = pace * unsquared_weights(losses) if unsquared else pace
        most = _STAGE_ITERATIONS if share < 1 else _LAST_STAGE_ITERATIONS
        for count, _ in enumerate(fit.steps(weights, _TOLERANCE, most)):
            losses = np.sqrt(fit.squared_losses)
            if unsquared:
                weights[:] = pace * unsquared_weights(losses)
            curve.append((stage, float(losses.mean()), float(np.mean(pace > 0))))
            progress(
                (stage - 1 + count / most) / len(shares),
                f"Stage {stage} of {len(shares)}",
                history() if progress.wants_partial else None,
            )
    fit.solve_factors()
    return history()
