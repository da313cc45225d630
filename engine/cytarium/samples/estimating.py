"""What fitting, placing and the bootstrap share in going through the samples."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from cytarium.arrays import Array, Float32
from cytarium.parallel import map_on_cores
from cytarium.progress import Progress

Outcome = TypeVar("Outcome")


def map_samples(
    work: Callable[[int, Progress], Outcome], rows: Sequence[int], progress: Progress, message: str
) -> list[Outcome]:
    """`work(row, alive)` on all cores. `alive` lets it be cancelled; whole samples move the bar."""
    done: list[int] = []
    alive = Progress(lambda *_: progress(len(done) / len(rows), message))

    def counted(row: int) -> Outcome:
        outcome = work(row, alive)
        done.append(row)
        return outcome

    return map_on_cores(counted, rows, alive)


def log_powered(densities: Array, power: float) -> Float32:
    """The log of normalised densities^power, along the last axis."""
    logs = power * np.log(densities, dtype=np.float64)
    logs -= np.log(np.exp(logs).sum(axis=-1, keepdims=True))
    return np.asarray(logs, dtype=np.float32)
