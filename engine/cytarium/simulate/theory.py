"""Sets of one-dimensional distributions whose inner products are known exactly."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from cytarium.arrays import Array, Float64

Family = Literal["normals", "mixtures", "exponentials"]
POINTS = 241


@dataclass(frozen=True)
class TheoreticalSet:
    """`p` is distributions × `x`, with rows that sum to 1.

    `inner_products` are the integrals ∫ p q dx, and `parameters` has a value per distribution.
    """

    x: Float64
    p: Float64
    inner_products: Float64
    parameters: dict[str, Float64]


def normals() -> TheoreticalSet:
    """The paper's 900: 30 means from −1 to 1 by 30 standard deviations from 2 to 4."""
    mean, sd = _every_pair(np.linspace(-1, 1, 30), np.linspace(2, 4, 30))
    x = np.linspace(-15, 15, POINTS)
    p = _normal(x - mean[:, np.newaxis], sd[:, np.newaxis] ** 2)
    products = _normal(np.subtract.outer(mean, mean), np.add.outer(sd**2, sd**2))
    return TheoreticalSet(x, _normalised(p), products, {"mean": mean, "sd": sd})


def mixtures() -> TheoreticalSet:
    """400 mixtures of two unit normals either side of zero, by upper weight and separation."""
    weight, separation = _every_pair(np.linspace(0.025, 0.975, 20), np.linspace(1.1, 4.9, 20))
    x = np.linspace(-7, 7, POINTS)
    parts = ((1 - weight, -separation / 2), (weight, separation / 2))
    p = np.sum([w[:, np.newaxis] * _normal(x - mean[:, np.newaxis], 1) for w, mean in parts], 0)
    terms = [
        np.outer(w, other_w) * _normal(np.subtract.outer(mean, other_mean), 2)
        for w, mean in parts
        for other_w, other_mean in parts
    ]
    parameters = {"weight": weight, "separation": separation}
    return TheoreticalSet(x, _normalised(p), np.sum(terms, axis=0), parameters)


def exponentials() -> TheoreticalSet:
    """81 exponential distributions with rates from 1 to 5."""
    rate = np.linspace(1, 5, 81)
    x = np.linspace(0, 6, POINTS)
    products = np.outer(rate, rate) / np.add.outer(rate, rate)
    return TheoreticalSet(x, _normalised(np.exp(-np.outer(rate, x))), products, {"rate": rate})


FAMILIES: dict[str, Callable[[], TheoreticalSet]] = {
    "normals": normals,
    "mixtures": mixtures,
    "exponentials": exponentials,
}


def _every_pair(first: Array, second: Array) -> tuple[Float64, Float64]:
    return np.repeat(first, len(second)), np.tile(second, len(first))


def _normal(offset: Array, variance: Array | float) -> Float64:
    density: Float64 = np.exp(-0.5 * offset**2 / variance) / np.sqrt(2 * np.pi * variance)
    return density


def _normalised(p: Array) -> Float64:
    rows: Float64 = p / p.sum(axis=1, keepdims=True)
    return rows
