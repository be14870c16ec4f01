"""A polynomial fitted to the log density, which is cheap to integrate on very many points.

The true density is then needed only for the small difference between the two, so the fit changes
the error of the quadrature and never its expectation.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from math import comb

import numpy as np
from scipy import linalg

from bayestwin.integration.nodes import Nodes

# The degrees to try. The limits keep the fits under half a second, and away from interpolation.
_DEGREES = (2, 3, 4, 6, 8)
_MOST_TERMS, _POINTS_PER_TERM, MOST_FITTED = 260, 2, 3000
# Points this many nats below the highest, and one more for each dimension, are not fitted.
_DEPTH = 12.0
# The fit is used only if it leaves less than this share of the variance of the weights.
_WORTHWHILE = 0.1
# In nats above the largest weight that was seen.
_HEADROOM = 1.0
# The monomials of so many points fit in the processor's cache.
_BLOCK = 1024


@dataclass(frozen=True, eq=False)
class Polynomial:
    """log p ≈ Σ coefficients·monomials(z) within `radius` of the centre, and −∞ beyond."""

    centre: np.ndarray
    whiten: np.ndarray
    degree: int
    coefficients: np.ndarray
    radius: float

    @classmethod
    def fit(cls, U: np.ndarray, log_p: np.ndarray, weights: np.ndarray, degree: int) -> Polynomial:
        centre = np.average(U, axis=0, weights=weights)
        root = np.linalg.qr((U - centre) * np.sqrt(weights / weights.sum())[:, None], mode="r")
        whiten = np.linalg.pinv(root, rcond=0) / 3
        z, importance = (U - centre) @ whiten, (weights / weights.max())[:, None] ** 0.5
        design = monomials(z, degree).T * importance
        target = (log_p - log_p.max()) * importance[:, 0]
        coefficients = linalg.lstsq(design, target, lapack_driver="gelsy")[0]
        coefficients[0] += log_p.max()
        return cls(centre, whiten, degree, coefficients, float(np.linalg.norm(z, axis=1).max()))

    def __call__(self, U: np.ndarray) -> np.ndarray:
        z = (U - self.centre) @ self.whiten
        found = np.full(len(U), -np.inf)
        inside = np.flatnonzero(np.linalg.norm(z, axis=1) < self.radius)
        for rows in np.array_split(inside, len(inside) // _BLOCK + 1):
            found[rows] = self.coefficients @ monomials(z[rows], self.degree)
        return found


@dataclass(frozen=True, eq=False)
class ControlVariate:
    """The polynomial's log weights. Where it rises over a ceiling, it has left its data.

    `ceilings` are the largest log weights that were seen where log q is at most `levels`.
    """

    polynomial: Polynomial
    levels: np.ndarray
    ceilings: np.ndarray

    def log_weights(self, U: np.ndarray, log_q: np.ndarray) -> np.ndarray:
        found = self.polynomial(U) - log_q
        ceilings = self.ceilings[self.levels.searchsorted(log_q).clip(max=len(self.levels) - 1)]
        # Folded down and not cut off, as a jump would spoil the Sobol' points.
        return np.fmin(found, 2 * (ceilings + _HEADROOM) - found)


def control_variate(rounds: Sequence[Nodes], rng: np.random.Generator) -> ControlVariate | None:
    """At the degree that best predicts the weights of a held-out quarter of these nodes."""
    chosen = rng.permutation(sum(map(len, rounds)))[:MOST_FITTED]
    parts = ((each.rows, np.fmax(each.log_p, -np.inf), each.log_q) for each in rounds)
    U, log_p, log_q = (np.concatenate(each)[chosen] for each in zip(*parts, strict=True))
    size, heaviest = U.shape[1], (log_p - log_q).max()
    weights = np.exp(log_p - log_q - heaviest)
    is_held, is_high = np.arange(len(U)) % 4 == 0, log_p > log_p.max() - _DEPTH - size
    ceilings = np.maximum.accumulate((log_p - log_q)[order := np.argsort(log_q)])

    def fitted(rows: np.ndarray, degree: int) -> ControlVariate:
        polynomial = Polynomial.fit(U[rows], log_p[rows], weights[rows], degree)
        return ControlVariate(polynomial, log_q[order], ceilings)

    def loss(degree: int) -> float:
        predicted = fitted(is_high & ~is_held, degree).log_weights(U[is_held], log_q[is_held])
        return float(np.var(np.exp(predicted - heaviest) - weights[is_held]))

    most = min(_MOST_TERMS, (is_high & ~is_held).sum() / _POINTS_PER_TERM)
    losses = {degree: loss(degree) for degree in _DEGREES if comb(size + degree, size) <= most}
    if not min(losses.values(), default=np.inf) < _WORTHWHILE * weights.var():
        return None
    return fitted(is_high, min(losses, key=losses.__getitem__))


def monomials(z: np.ndarray, degree: int) -> np.ndarray:
    """(term, point), in order of degree."""
    columns = np.ascontiguousarray(z.T)
    made: dict[tuple[int, ...], np.ndarray] = {(): np.ones(len(z))}
    for order in range(1, degree + 1):
        for powers in combinations_with_replacement(range(z.shape[1]), order):
            made[powers] = made[powers[:-1]] * columns[powers[-1]]
    return np.array(list(made.values()))
