"""Find the points at which two densities differ for another reason than rounding.

Far out, two right programs part as well: one computes log(1 − p) from p, and the other from the
logit. So the way from the bulk to a suspect point is walked. Rounding shows as noise before the gap
opens, and a real difference does not.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bayestwin.density.interface import Density
from bayestwin.validation.same.gaps import DensityPair, Gaps, comes_back
from bayestwin.validation.same.pairing import columns_by_name

# A term below e^-708 underflows without any noise before it. No single term is that small within
# the first depth. The second is for each observation, as all terms fall together on the way out.
SAFE_DEPTH, DEPTH_PER_OBSERVATION = 600, 20
_MOST_WALKS, _MOST_STEPS, _STEP_RATIO = 24, 120, 1.15
_LAST_STEPS, _CLOSER = 3, 60
# A bound is approached exponentially, so each of these steps moves the target's point far less.
_FAR, _CONVERGED = np.array([4.0, 8.0, 12.0]), 0.2
_RAY_NUMBERS = 2**19
_BEYOND = np.array([0.01, 0.1, 0.5])


@dataclass(frozen=True)
class Bound:
    """A bound on the source's parameter `name` that the model `lacking` it does not have.

    It `matters` if that model has a density beyond the bound, and does not just reject the points.
    """

    name: str
    lacking: str
    matters: bool


class GapSearch:
    def __init__(self, comparison: DensityPair) -> None:
        self._at, self._pairing = comparison, comparison.pairing
        self._anchor, self._columns = comparison.anchor, columns_by_name(self._pairing.source)
        here = comparison(self._anchor[None])
        self.gap, self.tolerance = float(here.gap[0]), float(here.tolerance[0])

    def differs(self, gaps: Gaps) -> np.ndarray:
        return gaps.differ_from(self.gap, self.tolerance) & ~gaps.outside

    def is_in_range(self, gaps: Gaps) -> np.ndarray:
        more = DEPTH_PER_OBSERVATION * self._at.observations * np.isfinite(gaps.gap)
        return gaps.depth < SAFE_DEPTH + more

    def confirmed(self, U: np.ndarray, gaps: Gaps) -> Iterator[np.ndarray]:
        """On the way to each suspect point, the last point that differs before rounding sets in."""
        suspects = np.flatnonzero(self.differs(gaps))
        for row in suspects[np.argsort(gaps.depth[suspects])][:_MOST_WALKS]:
            path = self._path_to(U[row])
            if not len(differing := np.flatnonzero(self.differs(self._at(path)))):
                continue
            # The noise may all lie between the last few points before the gap opens.
            opens, before = differing[0], differing[0] - _LAST_STEPS
            closer = np.linspace(
                path[before] if before >= 0 else self._anchor, path[opens], _CLOSER
            )
            path = self._rounded(np.vstack([path[: max(before, 0)], closer, path[opens + 1 :]]))
            on_it = self._at(path)
            # Out of range, a pole of the density looks like noise, and the way may lead past it.
            in_range = self.is_in_range(on_it)
            noisy = (on_it.density_is_rounded | on_it.map_is_rounded) & in_range
            # One noisy point alone may have met a kink.
            clean = np.cumsum(noisy) < 2
            if len(found := path[clean & self.differs(on_it) & in_range]):
                yield found[-1]

    def variables_at(self, U: np.ndarray) -> set[str]:
        """The parameters that change the gap as they alone move between a point and the anchor."""
        there, names = self._at(U), set()
        for name, own in self._columns.items():
            undone = self._at(np.where(own, self._anchor, U))
            alone = self._at(np.where(own, U, self._anchor))
            changes = undone.differ_from(there.gap, there.tolerance) & self._tells(undone)
            if (changes | (self.differs(alone) & self._tells(alone))).any():
                names.add(name)
        return names

    def bounds_of_target(self, U: np.ndarray, gaps: Gaps) -> Iterator[Bound]:
        """Bounds that keep the target from points of the source."""
        source = self._pairing.source
        beyond = U[gaps.outside]
        beyond = beyond[np.argsort(np.abs((beyond - self._anchor) / self._at.scale).max(axis=1))]
        for name, own in self._columns.items() if len(beyond) else ():
            alone = np.where(own, beyond, self._anchor)
            for u in alone[self._at(alone).outside][:3]:
                path = self._path_to(u)
                on_it = self._at(path)
                found = path[on_it.outside & ~np.logical_or.accumulate(on_it.map_is_rounded)]
                if len(found) and not _is_bounded_by_its_prior(source, found[:3]):
                    matters = np.isfinite(source.log_density(found[:3])).any()
                    yield Bound(name, self._pairing.source_name, bool(matters))
                    break

    def bounds_of_source(self) -> Iterator[Bound]:
        """Bounds that keep the source from points of the target.

        As a coordinate of the source runs to infinity, so must the target's point. If that comes
        to rest instead, the source has reached a bound that lies inside the target's space.
        """
        source, target = self._pairing.source, self._pairing.target
        start = self._pairing(self._anchor[None])[0]
        for name, own in self._columns.items():
            for last in () if name in source.discrete else self._ends_of_rays(own):
                V = last + np.outer(_BEYOND, last - start)
                V = V[comes_back(target, V)]
                moved = len(V) and not np.allclose(last, start)
                if moved and not _is_bounded_by_its_prior(target, V):
                    matters = np.isfinite(target.log_density(V)).any()
                    yield Bound(name, self._pairing.target_name, bool(matters))
                    break

    def _ends_of_rays(self, own: np.ndarray) -> Iterator[np.ndarray]:
        """The target's points that come to rest, as a parameter or one element of it runs far."""
        size, columns = len(own), np.flatnonzero(own)
        singles = np.array_split(columns, len(columns) * size // _RAY_NUMBERS + 1)
        for moving in (own[None], *(at[:, None] == np.arange(size) for at in singles)):
            for sign in (1, -1) if len(moving) else ():
                far = sign * (np.maximum(sign * self._anchor, 0) + _FAR[:, None])
                rays = np.where(moving, far[:, None], self._anchor).reshape(-1, size)
                first, second, last = self._pairing(rays).reshape(len(_FAR), len(moving), -1)
                steps = np.abs([last - second, second - first]).max(axis=-1)
                for row in np.flatnonzero(steps[0] <= _CONVERGED * steps[1]):
                    if comes_back(self._pairing.source, rays[row :: len(moving)][:2]).all():
                        yield last[row]

    def _path_to(self, u: np.ndarray) -> np.ndarray:
        length = max(np.abs((u - self._anchor) / self._at.scale).max(), 1.0)
        steps = min(int(np.log(2 * length) / np.log(_STEP_RATIO)) + 2, _MOST_STEPS)
        path = self._anchor + np.outer(np.geomspace(0.5 / length, 1, steps), u - self._anchor)
        return self._rounded(path)

    def _rounded(self, U: np.ndarray) -> np.ndarray:
        return np.where(self._pairing.source.discrete_columns, np.round(U), U)

    def _tells(self, gaps: Gaps) -> np.ndarray:
        return ~gaps.outside & (np.isfinite(gaps.gap) | self.is_in_range(gaps))


def _is_bounded_by_its_prior(density: Density, U: np.ndarray) -> bool:
    """Whether the prior itself excludes the points, as a Gamma without its transform does."""
    if not density.has("prior draws", "prior and likelihood"):
        return False
    if np.isfinite(density.log_prior_and_likelihood(U)[0]).any():
        return False
    # A scale that may be negative makes its children's prior 0 too, but it is drawn there.
    try:
        drawn = density.draw_prior(200, np.random.default_rng(0))
    except ValueError:
        return False
    return bool(np.isfinite(density.log_prior_and_likelihood(drawn)[0]).all())
