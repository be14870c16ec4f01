"""Many climbs at once by L-BFGS, each with its own preconditioner."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable

import numpy as np

# From the numbers of some rows, and their points, to the log densities and the gradients.
type Slopes = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]

# With a good preconditioner, a longer memory costs more than the gradients that it saves.
_MEMORY = 5
# A step that promises less, in nats, is taken on trust, as the gradient may be a close estimate.
_TRUSTED = 0.02


def ascend(
    slopes: Slopes,
    x: np.ndarray,
    precondition: Callable[[np.ndarray], np.ndarray],
    iterations: int,
    close: float,
    rescaled: bool = False,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The points, log densities and gradients, once each next step is under `close` sds.

    A preconditioner that is only a guess is `rescaled` at each step, to the curvature last seen.
    """
    x, lengths = x.copy(), np.ones(len(x))
    height, gradient = map(np.array, slopes(np.arange(len(x)), x))
    pairs: deque[tuple[np.ndarray, np.ndarray, np.ndarray]] = deque(maxlen=_MEMORY)
    scales = np.ones((len(x), 1))
    if rescaled:
        scales /= np.linalg.norm(gradient, axis=1, keepdims=True).clip(1)
    for _ in range(iterations):
        direction = _direction(gradient, pairs, lambda g: scales * precondition(g))
        promise = _dot(gradient, direction)
        if not len(rows := np.flatnonzero((promise > close**2) & np.isfinite(height + promise))):
            break
        step = lengths[rows, None] * direction[rows]
        found, its_gradient = slopes(rows, x[rows] + step)
        rise, promised = found - height[rows], lengths[rows] * promise[rows]
        is_up = (rise > 1e-4 * promised) | ((promised < _TRUSTED) & (rise > -_TRUSTED))
        is_up &= np.isfinite(its_gradient).all(axis=1)
        # The peak of the parabola through the failed step, within a factor of 2 to 100.
        shorter = np.nan_to_num(promised / (promised - rise) / 2).clip(0.01, 0.5)
        lengths[rows] = np.where(is_up, 1, lengths[rows] * shorter)
        if len(rows := rows[is_up]):
            s, y = np.zeros((2, *x.shape))
            s[rows], y[rows] = step[is_up], gradient[rows] - its_gradient[is_up]
            bend = _dot(s, y)
            if rescaled:
                scales[bend > 0, 0] = (bend / _dot(y, precondition(y)))[bend > 0]
                scales[rows[bend[rows] <= 0]] *= 4
            pairs.append((s, y, np.where(bend > 0, 1 / bend, 0)))
            x[rows], height[rows], gradient[rows] = (
                x[rows] + s[rows],
                found[is_up],
                its_gradient[is_up],
            )
    return x, height, gradient


def _direction(
    gradient: np.ndarray,
    pairs: deque[tuple[np.ndarray, np.ndarray, np.ndarray]],
    precondition: Callable[[np.ndarray], np.ndarray],
) -> np.ndarray:
    """Nocedal's two loops."""
    direction, weights = gradient.copy(), []
    for s, y, inverse_bend in reversed(pairs):
        weights.append(inverse_bend * _dot(s, direction))
        direction -= weights[-1][:, None] * y
    direction = precondition(direction)
    for (s, y, inverse_bend), weight in zip(pairs, reversed(weights), strict=True):
        direction += (weight - inverse_bend * _dot(y, direction))[:, None] * s
    return direction


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", a, b)
