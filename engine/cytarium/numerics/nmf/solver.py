"""Non-negative matrix factorisation with a weight per row, by coordinate descent (HALS)."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from cytarium.arrays import Array, Float32
from cytarium.errors import CytariumError, ParameterError
from cytarium.numerics.nmf.sparse_rows import SparseRows, empty_table, padded
from cytarium.parallel import map_on_cores
from cytarium.progress import SILENT, Progress

_ROW_SWEEPS = 3
_COLUMN_SWEEPS = 4
_MOST_ITERATIONS = 500
_TOLERANCE = 1e-5


class Factorisation:
    """`X ≈ factors @ loadings.T`, improved a step at a time. Cells are rows and genes columns."""

    def __init__(self, rows: SparseRows, loadings: Array) -> None:
        self.rows = rows
        self.rank = loadings.shape[1]
        self._loadings = padded(loadings)
        self._factors = empty_table(rows.shape[0], self.rank)
        # Each row's squared length less its squared residual
        self.explained = np.zeros(rows.shape[0], np.float32)

    @property
    def factors(self) -> Float32:
        return self._factors[:, : self.rank]

    @property
    def loadings(self) -> Float32:
        return self._loadings[:, : self.rank]

    @property
    def squared_losses(self) -> Float32:
        """Each row's squared residual when its factors were last solved."""
        return np.asarray(np.maximum(self.rows.squared_lengths - self.explained, 0))

    def solve_factors(self, sweeps: int = 20) -> None:
        """Fit every row to the present loadings."""
        gram = self._gram()
        map_on_cores(lambda block: self._solve_block(block, gram, sweeps), self.rows.blocks)

    def steps(
        self, weights: Float32, tolerance: float, most: int = _MOST_ITERATIONS
    ) -> Iterator[float]:
        """Lower the weighted sum of squared residuals, yielding it after each pass over X.

        Rows of weight zero are solved too, so that their losses stay fresh. `weights` may be
        changed in place between passes. The loadings run ahead along their last change for as long
        as that helps (Ang and Gillis's extrapolation).
        """
        from cytarium.numerics.nmf.kernels import descend

        settled = self._loadings.copy()
        momentum, ceiling, previous, calm = 0.5, 1.0, np.inf, 0
        for _ in range(most):
            product, gram = self._pass(weights)
            loss = float(np.sum(weights * self.squared_losses, dtype=np.float64))
            updated = self._loadings.copy()
            descend(product, gram, updated, _COLUMN_SWEEPS, np.empty(len(updated), np.float32))
            if loss <= previous:
                self._loadings[:] = np.maximum(updated + momentum * (updated - settled), 0)
                momentum, ceiling = min(ceiling, 1.1 * momentum), min(1.0, 1.05 * ceiling)
            else:
                self._loadings[:] = updated
                momentum, ceiling = momentum / 1.5, momentum
            settled = updated
            calm = calm + 1 if abs(previous - loss) <= tolerance * loss else 0
            previous = loss
            yield loss
            if calm == 2:
                break
        self._loadings[:] = settled
        self._balance()

    def _pass(self, weights: Float32) -> tuple[Float32, Float32]:
        gram = self._gram()

        def solved(block: slice) -> tuple[Float32, Float32]:
            self._solve_block(block, gram, _ROW_SWEEPS)
            return self._factors[block], weights[block]

        return self.rows.weighted_products(solved, self.rank)

    def _solve_block(self, block: slice, gram: Float32, sweeps: int) -> None:
        from cytarium.numerics.nmf.kernels import descend

        products = self.rows.block_times(block, self._loadings)
        descend(products, gram, self._factors[block], sweeps, self.explained[block])

    def _gram(self) -> Float32:
        return self.loadings.T @ self._loadings

    def _balance(self) -> None:
        """Give the loadings unit length, so that factors are in the units of the data."""
        lengths = np.linalg.norm(self._loadings, axis=0)
        self._factors *= lengths
        self._loadings /= np.where(lengths > 0, lengths, 1)


def starting_loadings(
    rows: SparseRows, rank: int, seed: int, rounds: int = 4, progress: Progress = SILENT
) -> Float32:
    """The stronger sign of each leading singular vector (NNDSVD), with zeros lifted a little."""
    axes = rows.leading_axes(rank, seed, rounds=rounds, progress=progress)
    scores = rows.times(axes)

    def strength(sign: int) -> Array:
        parts = np.maximum(sign * axes, 0), np.maximum(sign * scores, 0)
        return np.asarray(np.linalg.norm(parts[0], axis=0) * np.linalg.norm(parts[1], axis=0))

    loadings = np.maximum(axes * np.where(strength(1) >= strength(-1), 1, -1), 0)
    lift = np.random.default_rng(seed).random(loadings.shape) * 0.01 * loadings.mean()
    return np.asarray(loadings + lift, np.float32)


def nmf(x: Any, rank: int, *, seed: int = 0, progress: Progress = SILENT) -> tuple[Array, Array]:
    """Factorise by hierarchical alternating least squares (Cichocki and Phan, 2009).

    Parameters
    ----------
    x
        A dense or sparse matrix without negative values.
    rank
        The number of factors.
    seed
        The same seed gives the same factors.

    Returns
    -------
    w, h
        Non-negative float32 arrays that minimise the squared error of `x ≈ w @ h`. The rows of `h`
        have unit length.

    Examples
    --------
    >>> import numpy as np, cytarium
    >>> x = np.outer([1, 2, 3], [3, 4])
    >>> w, h = cytarium.nmf(x, 1)
    >>> np.allclose(w @ h, x, atol=1e-3)
    True
    """
    matrix, scale = _checked(x, rank)
    rng = np.random.default_rng(seed)
    rows = SparseRows(matrix)
    # Most passes only find the rough shape of the loadings, which a share of the rows shows too.
    enough = max(5000, 300 * rank)
    if matrix.shape[0] > 3 * enough:
        count = max(enough, matrix.shape[0] // 10)
        few = SparseRows(matrix[np.sort(rng.choice(matrix.shape[0], count, replace=False))])
        rough = _converged(few, starting_loadings(few, rank, seed), progress.part(0, 0.4))
        fit = _converged(rows, rough.loadings + 1e-6, progress.part(0.4, 1))
    else:
        fit = _converged(rows, starting_loadings(rows, rank, seed), progress)
    return fit.factors * scale, fit.loadings.T.copy()


def _converged(rows: SparseRows, loadings: Array, progress: Progress) -> Factorisation:
    fit = Factorisation(rows, loadings)
    fit.solve_factors(sweeps=5)
    for count, _ in enumerate(fit.steps(np.ones(rows.shape[0], np.float32), _TOLERANCE)):
        progress(count / (count + 30), "Factorising")
    fit.solve_factors(sweeps=5)
    return fit


def _checked(x: Any, rank: int) -> tuple[Any, float]:
    """`x / scale` as CSR, where the scale keeps float32 squares in range."""
    if np.ndim(x) != 2 or 0 in np.shape(x):
        raise CytariumError(
            f"NMF needs a table of rows and columns, but this has the shape {np.shape(x)}.",
            "Give a matrix with a row per cell and a column per gene.",
        )
    if not isinstance(rank, int | np.integer) or not 1 <= rank <= min(np.shape(x)):
        raise ParameterError(
            "rank",
            f"The rank cannot be {rank!r}.",
            f"Give a whole number from 1 to {min(np.shape(x))}, the shorter side of the matrix.",
        )
    matrix = sparse.csr_array(x if sparse.issparse(x) else np.asarray(x, np.float32))
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    lowest, highest = float(matrix.data.min(initial=0)), float(matrix.data.max(initial=0))
    if not np.isfinite(lowest + highest):
        raise CytariumError(
            "The matrix holds missing or infinite values.", "Remove or replace them first."
        )
    if lowest < 0:
        raise CytariumError(
            "NMF needs values of zero or more, but the matrix holds negative ones.",
            "Give counts or log-normalised values that have not been centred.",
        )
    scale = 1.0 if highest == 0 or 1e-3 < highest < 1e6 else highest
    return (matrix if scale == 1 else matrix / scale), scale
