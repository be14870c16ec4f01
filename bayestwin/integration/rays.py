"""The density far out along straight lines from a mode, where no node goes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from bayestwin.integration.nodes import LogDensity

# Distances in units of each direction. exp overflows before the last, unless its unit is tiny.
_RATIO = 2.0**0.5
_DISTANCES = _RATIO ** np.arange(2, 64)
# A ray is tried at 8, 64, 512 and 4,096 units. It is followed in full unless its log mass falls
# until it is under −_DEEP, and as far as 64 units unless it starts under _SLIGHT.
_FIRST_STEPS, _SLIGHT, _DEEP = np.array([4, 10, 16, 22]), -12.0, 100.0
# A density is level if it falls more slowly than 1/distance over so many steps, at the end of what
# can be computed. That end must be 8 units out, and 8 on the model's own unconstrained scale.
_LEVEL_STEPS, _FAR = 3, 8.0


@dataclass(frozen=True, eq=False)
class Rays:
    """`falls` (direction, distance) is the log density along each, less that at the `centre`."""

    centre: np.ndarray
    directions: np.ndarray
    falls: np.ndarray

    @classmethod
    @np.errstate(invalid="ignore")
    def of(cls, density: LogDensity, centre: np.ndarray, directions: np.ndarray) -> Rays:
        """Both ways along each of the directions, whose lengths are about one sd."""
        directions = np.r_[directions, -directions]
        falls = np.full((len(directions), len(_DISTANCES)), -np.inf)
        top = density(centre[None])[0]

        def fill(rays: np.ndarray, steps: np.ndarray) -> None:
            points = centre + directions[rays, None] * _DISTANCES[steps, None]
            found = density(points.reshape(-1, len(centre))) - top
            falls[np.ix_(rays, steps)] = found.reshape(points.shape[:2])

        fill(np.arange(len(directions)), _FIRST_STEPS)
        masses = falls[:, _FIRST_STEPS] + np.log(_DISTANCES[_FIRST_STEPS])
        # Beyond a very deep fall, overflow is usual and hides nothing.
        is_falling = (np.diff(masses) < -1) | np.logical_or.accumulate(masses < -_DEEP, axis=1)[
            :, :-1
        ] & ~(np.diff(masses) >= -1)
        if len(heavy := np.flatnonzero(is_falling.all(axis=1) & ~(masses[:, 0] < _SLIGHT))):
            fill(heavy, np.arange(_FIRST_STEPS[0] + 1, _FIRST_STEPS[1]))
        # A suspect ray is followed as far as its density can be computed.
        known = (np.isfinite(masses) * np.arange(1, len(_FIRST_STEPS) + 1)).max(axis=1)
        ends = np.r_[_FIRST_STEPS, len(_DISTANCES)][known] * ~is_falling.all(axis=1)
        for end in np.unique(ends[ends > 0]):
            fill(np.flatnonzero(ends == end), np.arange(end))
        return cls(centre, directions, falls)

    def endless(self) -> np.ndarray | None:
        """A direction in which the integral grows without bound, if there is one."""
        for direction, log_masses in zip(self.directions, self._log_masses, strict=True):
            end = np.logical_and.accumulate(np.isfinite(log_masses)).sum()
            is_far = _DISTANCES[end - 1] * min(np.abs(direction).max(), 1) >= _FAR
            last = log_masses[:end][-_LEVEL_STEPS - 1 :]
            if end > _LEVEL_STEPS and is_far and (np.diff(last) > -1e-6).all():
                return direction
        return None

    def mass_beyond(self, distance: float) -> np.ndarray:
        """Along each ray, as a share of the mass of a normal whose sd is the direction."""
        far = np.fmax(self._log_masses[:, distance < _DISTANCES], -np.inf)
        return np.exp(special.logsumexp(far, axis=1)) / np.sqrt(2 * np.pi)

    @property
    def _log_masses(self) -> np.ndarray:
        return self.falls + np.log(_DISTANCES * np.log(_RATIO))
