"""Uncorrelated scores of several quantities, fitted to weighted points."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg, special

from bayestwin.integration.tables import Tabulated

# An exact linear relation is blurred by this many sds, so that rounded draws do not breach it.
_BLUR = 1e-2
# The most points that shape the joint scores. All of them then centre and scale the result.
_SHAPING_POINTS = 2**15
# More quantities get no scores of their spread, which would double the number of tests.
_MOST_FOLDED = 10


@dataclass(frozen=True, eq=False)
class Residuals:
    """What is left of each column after a regression on those before it, at unit variance."""

    centre: np.ndarray
    matrix: np.ndarray
    blur: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, weights: np.ndarray, resolution: float) -> Residuals:
        weights = weights / weights.sum()
        centre = weights @ X
        rows = (X - centre) * np.sqrt(weights)[:, None]
        sd = np.linalg.norm(rows, axis=0)
        # Noise stands in for what an exact relation leaves, so that only its breach shows.
        root = np.linalg.qr(np.vstack([rows / sd, 1e-9 * np.eye(len(sd))]), mode="r")
        blur = _BLUR * (np.abs(np.diag(root)) < resolution)
        root = np.linalg.qr(np.vstack([root, np.diag(blur)]), mode="r")
        root *= np.sign(np.diag(root))[:, None]
        matrix = linalg.solve_triangular(root, np.eye(len(sd))) / sd[:, None]
        return cls(centre, matrix, blur * sd)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        X = X - self.centre
        if self.blur.any():
            rng = np.random.default_rng(X.ravel()[:16].view(np.uint64))
            X += self.blur * rng.standard_normal(X.shape)
        return X @ self.matrix


@dataclass(frozen=True, eq=False)
class JointScores:
    """A map under which points from the distribution have mean 0 and covariance I.

    Regressions and normal scores take turns. The scores' distances from their medians join them,
    so that a funnel or a ring shows as a correlation too.
    """

    names: tuple[str, ...]
    steps: tuple[Any, ...]

    @classmethod
    def of_points(
        cls, names: Sequence[str], X: np.ndarray, weights: np.ndarray, resolution: float = 1e-7
    ) -> JointScores:
        """A linear relation that holds to `resolution` sds is taken to be exact."""
        few = np.random.default_rng(0).permutation(len(X))[:_SHAPING_POINTS]
        few = few[weights[few] > 0]
        Z, w = X[few], weights[few] / weights[few].sum()
        # Without the outermost points, a regression is sound under any tails.
        edge = max(3.0, -special.ndtri(0.02 / len(names)))
        bulk = (np.abs(_scores(_tables(Z, w), Z)) < edge).all(axis=1)
        steps: list[Any] = [Residuals.of(Z[bulk], w[bulk], resolution)]
        steps.append(_tables(Z := steps[-1](Z), w))
        Z = _scores(steps[-1], Z)
        if len(names) <= _MOST_FOLDED:
            names = [*names, *(f"the spread of {name}" for name in names)]
            steps.append(with_distances)
            Z = with_distances(Z)
        steps.append(Residuals.of(Z, w, resolution))
        steps.append(_tables(steps[-1](Z), w))
        Z = cls(tuple(names), tuple(steps))(X)
        last = Residuals.of(Z, weights.clip(0), resolution)
        if weights.min() < 0:
            # Weights that correct a control variate enter here.
            centre = weights @ Z
            Z = (Z - centre) @ last.matrix
            whiten = np.linalg.inv(np.linalg.cholesky((Z.T * weights) @ Z)).T
            last = Residuals(centre, last.matrix @ whiten, last.blur)
        return cls(tuple(names), (*steps, last))

    def __call__(self, X: np.ndarray) -> np.ndarray:
        """Parameters on the last axis become scores on the last axis."""
        for step in self.steps:
            X = _scores(step, X) if isinstance(step, list) else step(X)
        return X


def _tables(X: np.ndarray, weights: np.ndarray) -> list[Tabulated]:
    return [Tabulated.of_points(x, weights, cells=64) for x in X.T]


def _scores(tables: Sequence[Tabulated], X: np.ndarray) -> np.ndarray:
    return np.stack([t.score(X[..., i]).clip(-6, 6) for i, t in enumerate(tables)], axis=-1)


def with_distances(Z: np.ndarray) -> np.ndarray:
    return np.concatenate([Z, np.abs(Z)], axis=-1)
