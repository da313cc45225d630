"""Self-paced NMF: easy cells shape the factors first, and harder ones join stage by stage."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from cytarium.arrays import Float32, Float64, Integers
from cytarium.numerics.nmf.solver import Factorisation
from cytarium.progress import SILENT, Progress

Weighting = Literal["hard", "soft"]

_STAGE_ITERATIONS = 40
_LAST_STAGE_ITERATIONS = 200
_TOLERANCE = 2e-5


@dataclass(frozen=True)
class PacingHistory:
    """The course of a fit so far.

    Per iteration: the `stage` from 1, the mean `loss` of all cells and the share `admitted`.
    Per cell: the `admission_stage` since which it has had weight (else 0), and `cell_loss`.
    """

    stage: Integers
    loss: Float64
    admitted: Float64
    admission_stage: Integers
    cell_loss: Float32

    @classmethod
    def unpaced(cls, cells: int) -> PacingHistory:
        """For a method that takes all cells at once and has no loss."""
        nothing = np.zeros(0)
        return cls(
            nothing.astype(np.int32),
            nothing,
            nothing,
            np.ones(cells, np.int32),
            np.zeros(cells, np.float32),
        )


class PacingLog:
    """Collects the history of a fit, and reports it as the fit goes."""

    def __init__(self, cells: int, stage_count: int, progress: Progress) -> None:
        self._stage_count, self._progress = stage_count, progress
        self._curve: list[tuple[int, float, float]] = []
        self._admission: Integers = np.zeros(cells, np.int32)
        self._losses = np.zeros(cells, np.float32)
        self._stage = self._done = self._most = 0

    def begin_stage(self, weights: Float32, most_iterations: int) -> None:
        self._stage, self._done, self._most = self._stage + 1, 0, most_iterations
        since = np.where(self._admission > 0, self._admission, self._stage)
        self._admission = np.where(weights > 0, since, 0)

    def record(self, losses: Float32) -> None:
        self._losses, self._done = losses, self._done + 1
        self._curve.append((self._stage, float(losses.mean()), float(np.mean(self._admission > 0))))
        # Drawing each iteration would take longer than a small data set's iterations do.
        shows = self._progress.wants_partial and self._done % 20 == 1
        self._progress(
            (self._stage - 1 + self._done / self._most) / self._stage_count,
            f"Stage {self._stage} of {self._stage_count}",
            self.history() if shows else None,
        )

    def history(self) -> PacingHistory:
        stages, loss, admitted = np.array(self._curve).T.copy()
        return PacingHistory(stages.astype(np.int32), loss, admitted, self._admission, self._losses)


def schedule(first_share: float, share_step: float) -> list[float]:
    """The share of cells admitted at each stage. The last is 1."""
    count = int(np.ceil((1 - first_share) / share_step - 1e-9))
    return [first_share + stage * share_step for stage in range(count)] + [1.0]


def pace_weights(losses: Float32, share: float, weighting: Weighting) -> Float32:
    """The paper's equation 4 (hard) or 12 (soft, ζ = λ/2), with λ set to admit `share`."""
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
    log = PacingLog(fit.rows.shape[0], len(shares), progress)
    fit.solve_factors()
    losses = np.sqrt(fit.squared_losses)
    for share in shares:
        pace = pace_weights(losses, share, weighting)
        most = _STAGE_ITERATIONS if share < 1 else _LAST_STAGE_ITERATIONS
        log.begin_stage(pace, most)
        weights = pace * unsquared_weights(losses) if unsquared else pace
        for _ in fit.steps(weights, _TOLERANCE, most):
            losses = np.sqrt(fit.squared_losses)
            if unsquared:
                weights[:] = pace * unsquared_weights(losses)
            log.record(losses)
    fit.solve_factors()
    return log.history()
