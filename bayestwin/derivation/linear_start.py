"""Where a climb of some variables starts, as a linear function of the others."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

# A start follows the other variables up to so many sds from their mean.
_LINEAR = 3.0
# With fewer points for each coefficient, the fit would mostly follow their noise.
_POINTS_PER_COEFFICIENT = 3


def can_follow(points: np.ndarray, columns: np.ndarray) -> bool:
    return len(points) >= _POINTS_PER_COEFFICIENT * (len(columns) + 1)


def linear_start(
    points: np.ndarray, columns: np.ndarray, modes: np.ndarray
) -> Callable[[np.ndarray], np.ndarray]:
    """By least squares through the `modes`, which have a row for each of the points."""
    rest = points[:, columns]
    features = partial(_features, columns, rest.mean(axis=0), rest.std(axis=0) + 1e-300)
    slopes = np.linalg.lstsq(features(points), modes.reshape(len(points), -1))[0]
    return partial(_predicted, features, slopes.reshape(-1, *modes.shape[1:]))


def _predicted(
    features: Callable[[np.ndarray], np.ndarray], slopes: np.ndarray, points: np.ndarray
) -> np.ndarray:
    return np.tensordot(features(points), slopes, 1)


def _features(
    columns: np.ndarray, centre: np.ndarray, spread: np.ndarray, points: np.ndarray
) -> np.ndarray:
    z = (points[:, columns] - centre) / spread
    return np.c_[np.ones(len(z)), z.clip(-_LINEAR, _LINEAR)]
