"""Basis functions of one input, as design matrices."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bayestwin.data.columns import Table
from bayestwin.data.limits import check_limit
from bayestwin.errors import InputError

__all__ = ["polynomial_basis", "rbf_basis"]


def rbf_basis(x: ArrayLike, centres: ArrayLike, width: float) -> NDArray[np.float64]:
    """Φ[n, m] = exp(−(x[n] − centres[m])² / width²)."""
    if not 0 < width < np.inf:
        raise InputError(f"width must be positive and finite, not {width}")
    distance = np.subtract.outer(_vector("x", x), _vector("centres", centres))
    with np.errstate(over="ignore"):  # a square that overflows gives the right value, 0
        return np.exp(-np.square(distance / width))


def polynomial_basis(x: ArrayLike, degree: int) -> NDArray[np.float64]:
    """Φ[n, k] = x[n]ᵏ for k = 0, ..., degree."""
    if degree < 0 or degree != int(degree):
        raise InputError(f"degree must be a whole number, 0 or more, not {degree}")
    return np.vander(_vector("x", x), int(degree) + 1, increasing=True)


@dataclass(frozen=True, eq=False)
class RbfDesign:
    """The map from a table's `column` to Φ, with the centres of the rows that were fitted."""

    column: str
    centres: NDArray[np.float64]
    width: float

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    def matrix(self, table: Table) -> NDArray[np.float64]:
        check_limit("the design matrix", "cells", len(table) * len(self.centres))
        x = table.complete(self.columns).numbers(self.column)
        return rbf_basis(x, self.centres, self.width)


def _vector(name: str, values: ArrayLike) -> NDArray[np.float64]:
    vector = np.asarray(values, dtype=float)
    if vector.ndim != 1 or not np.isfinite(vector).all():
        raise InputError(f"{name} must be a vector of finite numbers")
    return vector
