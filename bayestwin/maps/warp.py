"""A change of each coordinate that turns its exponential tails into normal ones.

The log of an sd that may be near zero has such a tail, which no normal mixture covers well.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

# A tail is changed if its coefficient is this share of the slope, and well above its own noise.
_LEAST_BEND, _NOISE = 0.03, 2.0
_WIDEST_SCORE, _LEAST_SLOPE, _ITERATIONS = 3.3, 0.2, 60


@dataclass(frozen=True, eq=False)
class Warp:
    """φ = a + b·v + c·P(v)² − d·P(−v)², with P a smooth positive part. Rows are a, b, c and d."""

    coefficients: np.ndarray

    @classmethod
    def none(cls, size: int) -> Warp:
        return cls(np.repeat([[0.0], [1.0], [0.0], [0.0]], size, axis=1))

    @classmethod
    def fit(cls, rows: np.ndarray, weights: np.ndarray) -> Warp:
        """By least squares on each coordinate's quantiles, so that v is about standard normal."""
        effective = max(1 / (weights @ weights), 10)
        v = np.linspace(-1, 1, 25) * min(-special.ndtri(2 / effective), _WIDEST_SCORE)
        quantiles = np.quantile(
            rows, special.ndtr(v), axis=0, weights=weights, method="inverted_cdf"
        )
        coefficients = cls.none(rows.shape[1]).coefficients
        for at, x in enumerate(quantiles.T):
            centre, scale = x[len(x) // 2], np.ptp(x) / np.ptp(v) + 1e-300
            bounds = [-np.inf, _LEAST_SLOPE, 0, 0], np.inf
            found = optimize.lsq_linear(_basis(v).T, (x - centre) / scale, bounds, "bvls").x
            if abs(found[2] - found[3]) > max(_LEAST_BEND, _NOISE / np.sqrt(effective)):
                coefficients[:, at] = found * scale + [centre, 0, 0, 0]
        return cls(coefficients)

    def __bool__(self) -> bool:
        return bool(self.coefficients[2:].any())

    def __call__(self, v: np.ndarray) -> np.ndarray:
        return np.einsum("kna,ka->na", _basis(v), self.coefficients) if self else v

    def slopes(self, v: np.ndarray) -> np.ndarray:
        _, b, c, d = self.coefficients
        return b + 2 * (c * _positive(v) ** 2 + d * _positive(-v) ** 2) / np.hypot(v, 1)

    def inverse(self, phi: np.ndarray) -> np.ndarray:
        """By Newton's method, which converges as the warp bends away from the centre."""
        v = (phi - self.coefficients[0]) / self.coefficients[1]
        for _ in range(_ITERATIONS if self else 0):
            v = v - (step := (self(v) - phi) / self.slopes(v))
            if not (np.abs(step) > 1e-9 * (1 + np.abs(v))).any():
                break
        return v


def _positive(v: np.ndarray) -> np.ndarray:
    return (v + np.hypot(v, 1)) / 2


def _basis(v: np.ndarray) -> np.ndarray:
    return np.stack([np.ones_like(v), v, _positive(v) ** 2, -(_positive(-v) ** 2)])
