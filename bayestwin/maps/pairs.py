"""A layer in which columns each bend with a partner, as an item's difficulty with its slope."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bayestwin.maps.layers import Pushed

# The square of a partner levels off at this many standard deviations.
_LEVEL = 3.0
# A pair is bent if its interaction explains this share of the variance of the column's gradient.
_LEAST_SHARE = 0.003
# Newton's method has converged by then, on item response models.
_ITERATIONS = 4


@dataclass(frozen=True)
class Paired:
    """x = a(h) + exp(b(h))·z in each of the `columns`, where h is its partner, which is unchanged.

    `location` and `log_scale` (feature, column) hold the coefficients of 1, h and about h².
    """

    columns: np.ndarray
    partners: np.ndarray
    location: np.ndarray
    log_scale: np.ndarray

    def push(self, z: np.ndarray) -> Pushed:
        (F, slopes), own, x = _features(z[:, self.partners]), z[:, self.columns], z.copy()
        log_scale = _combined(F, self.log_scale)
        x[:, self.columns] = _combined(F, self.location) + (scale := np.exp(log_scale)) * own

        def pullback(g: np.ndarray) -> np.ndarray:
            inner, at_own = g.copy(), g[:, self.columns]
            inner[:, self.columns] *= scale
            through = at_own * _combined(slopes, self.location)
            through += (at_own * scale * own + 1) * _combined(slopes, self.log_scale)
            np.add.at(inner.T, self.partners, through.T)
            return inner

        return x, log_scale.sum(axis=1), pullback

    def inverse(self, x: np.ndarray) -> np.ndarray:
        F, z = _features(x[:, self.partners])[0], x.copy()
        z[:, self.columns] -= _combined(F, self.location)
        z[:, self.columns] *= np.exp(-_combined(F, self.log_scale))
        return z


def fit_pairs(x: np.ndarray, g: np.ndarray) -> Paired | None:
    """From standardised points and their gradients, by Newton's method on Σ (z + g)²."""
    columns, partners = _pairs(x, g)
    if not len(columns):
        return None
    F, x, g = _features(x[:, partners])[0], x[:, columns], g[:, columns]
    location, log_scale = np.zeros((2, 3, len(columns)))
    log_scale[0] = np.log(x.std(axis=0) / g.std(axis=0)) / 2

    def regression(y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        grams = np.einsum("anj,bnj->jab", F * weights, F) + 1e-6 * np.eye(3)
        return np.linalg.solve(grams, np.einsum("anj,nj->ja", F, y)[..., None])[..., 0].T

    for _ in range(_ITERATIONS):
        scale = np.exp(_combined(F, log_scale))
        z, inner = (x - _combined(F, location)) / scale, g * scale
        location += regression((z + inner) / scale, scale**-2)
        squares, inner = ((x - _combined(F, location)) / scale) ** 2, inner**2
        log_scale += regression((squares - inner) / 2, squares + inner)
    return Paired(columns, partners, location, log_scale)


def _pairs(x: np.ndarray, g: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column takes the partner that best explains what a Gaussian leaves of its gradient."""
    F = np.c_[np.ones(len(x)), x]
    residuals = (g - F @ np.linalg.lstsq(F, g)[0]) / g.std(axis=0) / len(x)
    squares = x**2 - (x**2).mean(axis=0)
    # What the column's own skew explains is left to a warp.
    residuals -= squares * (residuals * squares).sum(axis=0) / (squares**2).sum(axis=0)
    shares = ((residuals * x).T @ x) ** 2 + (residuals.T @ squares) ** 2 / 2
    np.fill_diagonal(shares, 0)
    best = shares.argmax(axis=1)
    chosen: dict[int, int] = {}
    for column in np.argsort(-shares.max(axis=1)).tolist():
        is_free = column not in chosen.values() and best[column] not in chosen
        if is_free and shares[column, best[column]] > _LEAST_SHARE:
            chosen[column] = best[column]
    return np.array(list(chosen), int), np.array(list(chosen.values()), int)


def _features(h: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(feature, row, column), and their derivatives."""
    damping, one = 1 / (1 + (h / _LEVEL) ** 2), np.ones_like(h)
    return np.array([one, h, h * h * damping]), np.array([0 * one, one, 2 * h * damping**2])


def _combined(F: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    return np.einsum("anj,aj->nj", F, coefficients)
