"""Penalised least squares by QR. XᵀX is never formed, as that would lose half of the digits."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from bayestwin.errors import InputError

from .._input import Array, column_names, matrix, row_blocks, vector

# Rounding in a column is magnified by this much at most, which leaves about three digits.
MAX_MAGNIFICATION = 1e13


def _triangle(rows: Array) -> Array:
    """R with RᵀR = rowsᵀ·rows. Overwrites its argument."""
    _, factor = linalg.qr(rows, mode="raw", overwrite_a=True, check_finite=False)
    return factor


@dataclass(frozen=True, eq=False)
class Rows:
    """All that a linear model needs of its data: n, and R with RᵀR = [X y]ᵀ[X y]."""

    n: int
    factor: Array
    columns: tuple[str, ...] | None

    @classmethod
    def of(cls, X: ArrayLike, y: ArrayLike) -> Self:
        table = matrix(X)
        return cls(0, np.empty((0, table.shape[1] + 1)), column_names(X)).extended(table, y)

    @property
    def width(self) -> int:
        return self.factor.shape[1] - 1

    def matching(self, X: ArrayLike) -> Any:
        """X, provided that its columns are those fitted so far."""
        table, names = matrix(X, columns=self.width), column_names(X)
        if names and self.columns and names != self.columns:
            raise InputError(f"X has columns {names}, but the model was fitted to {self.columns}")
        return table

    def extended(self, X: ArrayLike, y: ArrayLike) -> Self:
        table, response = self.matching(X), vector("y", y)
        if table.shape[0] != len(response):
            raise InputError(f"X has {table.shape[0]} rows, but y has {len(response)}")
        factor = self.factor
        for rows, block in row_blocks(table):
            done = len(factor)
            stacked = np.empty((done + len(block), self.width + 1), order="F")
            stacked[:done], stacked[done:, :-1], stacked[done:, -1] = factor, block, response[rows]
            factor = _triangle(stacked)
        return type(self)(self.n + len(response), factor, self.columns)


@dataclass(frozen=True, eq=False)
class QRSolution:
    """‖y − Xθ‖² + ‖U(θ − m₀)‖² = misfit + ‖root · (θ − mean)‖², with root upper triangular."""

    mean: Array
    root: Array
    inverse_root: Array
    misfit: float
    log_shrinkage: float  # log |U| − log |root|

    @classmethod
    def of(cls, rows: Rows, prior_root: Array, prior_mean: Array) -> Self:
        """Solve for the upper triangular U = `prior_root` and m₀ = `prior_mean`."""
        stacked = np.vstack([rows.factor, np.column_stack([prior_root, prior_root @ prior_mean])])
        # With large rows first, a weak prior is not rounded away where the data say nothing.
        factor = _triangle(stacked[np.argsort(-np.abs(stacked[:, :-1]).max(axis=1), kind="stable")])
        if not np.abs(factor).max() < np.sqrt(np.finfo(np.float64).max / factor.size):
            raise InputError("the data or the prior are too large to square in float64; rescale")
        factor *= np.where(np.diag(factor) < 0, -1.0, 1.0)[:, None]
        root = factor[:-1, :-1]
        inverse_root, singular = linalg.lapack.dtrtri(root)
        magnification = np.linalg.norm(root, axis=0) * np.linalg.norm(inverse_root, axis=1)
        if singular or not magnification.max() < MAX_MAGNIFICATION:
            raise InputError(
                "the columns of X are so nearly collinear that the prior is lost in rounding; "
                "centre or drop columns, or strengthen the prior"
            )
        return cls(
            mean=linalg.solve_triangular(root, factor[:-1, -1]),
            root=root,
            inverse_root=inverse_root,
            misfit=float(factor[-1, -1] ** 2),
            log_shrinkage=float(np.sum(np.log(np.diag(prior_root)) - np.log(np.diag(root)))),
        )

    @property
    def log_det_root(self) -> float:
        return float(np.log(np.diag(self.root)).sum())

    @property
    def spread(self) -> Array:
        """Each coefficient's sd, in units of the noise."""
        return np.linalg.norm(self.inverse_root, axis=1)

    def whiten(self, coefficients: Array) -> Array:
        """root · (θ − mean): entry i is θᵢ standardised given the coefficients after it."""
        with np.errstate(invalid="ignore", over="ignore"):
            return (coefficients - self.mean) @ self.root.T

    def colour(self, white: Array) -> Array:
        return self.mean + white @ self.inverse_root.T

    def at(self, table: Any) -> tuple[Array, Array]:
        """The fitted value at each row, and its sd in units of the noise."""
        centre, spread = np.empty((2, table.shape[0]))
        for rows, block in row_blocks(table):
            centre[rows] = block @ self.mean
            solved = linalg.solve_triangular(self.root, block.T, trans="T", check_finite=False)
            spread[rows] = np.linalg.norm(solved, axis=0)
        return centre, spread
