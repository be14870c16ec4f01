"""Invertible maps x = f(z) of a batch of rows, each with its Jacobian and its chain rule."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from math import log, pi
from typing import Protocol

import numpy as np

# From the gradient of log p at x to that of log p(f(z)) + log |∂x/∂z| at z.
type Pullback = Callable[[np.ndarray], np.ndarray]
# x, log |∂x/∂z| and the pullback.
type Pushed = tuple[np.ndarray, np.ndarray | float, Pullback]

# Powers of a pivot level off at this many standard deviations.
_LEVEL = 2.5


class Layer(Protocol):
    def push(self, z: np.ndarray) -> Pushed: ...

    def inverse(self, x: np.ndarray) -> np.ndarray: ...


def log_standard_normal(z: np.ndarray) -> np.ndarray:
    return -0.5 * (np.einsum("ij,ij->i", z, z) + z.shape[1] * log(2 * pi))


@dataclass(frozen=True)
class Transport:
    """A chain of layers. The first is the one next to x."""

    layers: Sequence[Layer] = ()

    def push(self, z: np.ndarray) -> Pushed:
        total: np.ndarray | float = 0.0
        pullbacks: list[Pullback] = []
        for layer in reversed(self.layers):
            z, log_det, pullback = layer.push(z)
            total = total + log_det
            pullbacks.insert(0, pullback)

        def through_all(gradient: np.ndarray) -> np.ndarray:
            for each in pullbacks:
                gradient = each(gradient)
            return gradient

        return z, total, through_all

    def inverse(self, x: np.ndarray) -> np.ndarray:
        for layer in self.layers:
            x = layer.inverse(x)
        return x

    def log_density(self, x: np.ndarray) -> np.ndarray:
        """log q(x), where q is the image of N(0, I)."""
        z = self.inverse(x)
        return log_standard_normal(z) - self.push(z)[1]


@dataclass(frozen=True)
class Rescale:
    """x = shift + scale·z, elementwise."""

    shift: np.ndarray
    scale: np.ndarray

    def push(self, z: np.ndarray) -> Pushed:
        return z * self.scale + self.shift, np.log(self.scale).sum(-1), lambda g: g * self.scale

    def inverse(self, x: np.ndarray) -> np.ndarray:
        return (x - self.shift) / self.scale


@dataclass(frozen=True)
class Linear:
    """x = z·matrix."""

    matrix: np.ndarray
    inverse_matrix: np.ndarray
    log_det: float = 0.0

    def push(self, z: np.ndarray) -> Pushed:
        return z @ self.matrix, self.log_det, lambda g: g @ self.matrix.T

    def inverse(self, x: np.ndarray) -> np.ndarray:
        return x @ self.inverse_matrix


@dataclass(frozen=True)
class Skew:
    """x = shift + right·tᵖ − left·t⁻ᵖ with t = z + √(1 + z²), for skew and tails.

    This is the sinh–arcsinh family of Jones and Pewsey (2009), elementwise, with p the `power`.
    """

    shift: np.ndarray
    right: np.ndarray
    left: np.ndarray
    power: np.ndarray

    def push(self, z: np.ndarray) -> Pushed:
        root = np.sqrt(1 + z * z)
        rising = np.exp(self.power * np.copysign(np.log(np.abs(z) + root), z))
        up, down = self.right * rising, self.left / rising
        odd, even = up - down, up + down
        slope = self.power * even / root

        def pullback(g: np.ndarray) -> np.ndarray:
            return g * slope + (self.power * odd / even - z / root) / root

        return self.shift + odd, np.log(slope).sum(axis=1), pullback

    def inverse(self, x: np.ndarray) -> np.ndarray:
        scale = 2 * np.sqrt(self.right * self.left)
        skew = np.log(self.right / self.left) / 2
        return np.sinh((np.arcsinh((x - self.shift) / scale) - skew) / self.power)


@dataclass(frozen=True)
class OnColumns:
    """A layer that acts on some columns and leaves the others."""

    columns: np.ndarray
    layer: Layer

    def push(self, z: np.ndarray) -> Pushed:
        x, log_det, pullback = self.layer.push(z[:, self.columns])
        return self._put(z, x), log_det, lambda g: self._put(g, pullback(g[:, self.columns]))

    def inverse(self, x: np.ndarray) -> np.ndarray:
        return self._put(x, self.layer.inverse(x[:, self.columns]))

    def _put(self, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
        rows = rows.copy()
        rows[:, self.columns] = values
        return rows


@dataclass(frozen=True)
class Features:
    """Functions of the `pivots` h: h itself, then monomials of h that level off far out.

    A funnel's log scale is linear in h however far its neck goes, so h itself is not levelled.
    Each column of `factors` picks three of (1, t₁, t₂, ...), where t is the levelled h.
    """

    pivots: np.ndarray
    factors: np.ndarray

    @classmethod
    def of(cls, pivots: np.ndarray, most: int) -> Features:
        """The lowest degrees first, and a pure power before a product of its degree."""
        triples = sorted(
            combinations_with_replacement(range(len(pivots) + 1), 3),
            key=lambda t: (0 if t[1] == 0 else 1 if t[0] in (0, t[2]) else 2, t[0] > 0),
        )
        return cls(pivots, np.array(triples[: max(most - len(pivots), 1)]).T)

    def __call__(self, x: np.ndarray) -> tuple[np.ndarray, Pullback]:
        """The features of each row, and the chain rule from them to the pivots."""
        h = x[:, self.pivots]
        damping = 1 / np.sqrt(1 + (h / _LEVEL) ** 2)
        levelled = np.column_stack([np.ones(len(h)), h * damping])
        a, b, c = (levelled[:, each] for each in self.factors)

        def pullback(g: np.ndarray) -> np.ndarray:
            direct, rest = np.hsplit(g, [h.shape[1]])
            picks = np.eye(levelled.shape[1])[self.factors, 1:]
            inner = (rest * b * c) @ picks[0] + (rest * a * c) @ picks[1]
            return direct + (inner + (rest * a * b) @ picks[2]) * damping**3

        return np.hstack([h, a * b * c]), pullback


@dataclass(frozen=True)
class ConditionalLayer:
    """x = a(h) + exp(b(h))·z, with a and b linear in the features of the pivots h.

    The pivots pass unchanged. With b(h) = h this is the non-centred form of a hierarchical model,
    and with b = 0 the centred one: each column gets the form in between that suits it.
    """

    features: Features
    location: np.ndarray
    log_scale: np.ndarray

    def push(self, z: np.ndarray) -> Pushed:
        F, to_pivots = self.features(z)
        scale, totals = np.exp(F @ self.log_scale), self.log_scale.sum(axis=1)

        def pullback(g: np.ndarray) -> np.ndarray:
            inner = g * scale
            by_feature = g @ self.location.T + (inner * z) @ self.log_scale.T + totals
            inner[:, self.features.pivots] += to_pivots(by_feature)
            return inner

        return z * scale + F @ self.location, F @ totals, pullback

    def inverse(self, x: np.ndarray) -> np.ndarray:
        F = self.features(x)[0]
        return (x - F @ self.location) * np.exp(F @ -self.log_scale)


@dataclass(frozen=True)
class Shear:
    """x = z + z·N(h), with N strictly triangular and linear in the first monomials of the pivots.

    It lets the correlations change with the pivots, and keeps volumes.
    """

    features: Features
    matrices: np.ndarray

    def push(self, z: np.ndarray) -> Pushed:
        F, to_pivots = self.features(z)
        weights, parts = F[:, self._used], z @ self.matrices

        def pullback(g: np.ndarray) -> np.ndarray:
            by_feature = np.zeros_like(F)
            by_feature[:, self._used] = np.einsum("ij,aij->ia", g, parts)
            inner = g + np.einsum("ia,aij->ij", weights, g @ self.matrices.swapaxes(1, 2))
            inner[:, self.features.pivots] += to_pivots(by_feature)
            return inner

        return z + np.einsum("ia,aij->ij", weights, parts), 0.0, pullback

    def inverse(self, x: np.ndarray) -> np.ndarray:
        weights, z = self.features(x)[0][:, self._used].T, x.T.copy()
        for at in range(1, len(z)):
            z[at] -= (weights * (self.matrices[:, :at, at] @ z[:at])).sum(axis=0)
        return z.T.copy()

    @property
    def _used(self) -> slice:
        return slice(len(self.features.pivots), len(self.features.pivots) + len(self.matrices))
