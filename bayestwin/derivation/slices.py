"""The density along each axis through the best mode, which shows modes that no climb reaches.

A slice with many local maxima, as along a period, is scanned until it is resolved.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy import special

from bayestwin.density.interface import Density
from bayestwin.derivation.scores import column_names
from bayestwin.errors import NotDerivable
from bayestwin.integration.nodes import LogDensity
from bayestwin.integration.search import Search

# A smooth slice changes between convex and concave a few times, and noise at 73% of its points. So
# a stretch is rough if that happens at more than a quarter of them.
_FIRST_POINTS, _ROUGH = 32, 0.25
# The first points also go into the tails, where the data may have put a mode.
_TAILS = np.array([1e-5, 1e-3, 5e-3])
# A smaller bend, in nats or as a share of the fall from the mode, may be a numerical error.
_LEAST_BEND, _RELATIVE_BEND = 0.05, 1e-6
# Far down, the groups' grids err by about 1% of the fall. A lone peak must rise by more.
_LEAST_RISE = 0.03
# A rough slice is cut into stretches of equal prior mass. The outermost two have no end, so they
# and one more may stay unresolved.
_STRETCHES, _STRETCH_POINTS, _MOST_UNRESOLVED = 64, 16, 3
# A scan can miss 15% of a peak's rise, so each peak that rises within twice that of the highest
# gets a climb, within these bounds. A better mode is sliced anew, up to so many times.
_HIGH, _PEAKS, _MOST_PASSES = 0.7, (6, 128), 3
# A period is a small variable, and slices along all would cost as much as the integral.
_WIDEST, _MOST_AXES = 4, 16
# A scan may take about half a minute of work, on at most so many points.
_MOST_WORK, _MOST_POINTS = 2e10, 2**17


def scan_slices(
    density: LogDensity, search: Search, starts: np.ndarray, most: int, names: list[str]
) -> list[int]:
    """Add the peaks of the slices to the search. The axes along which the density is rough."""
    low, middle, high = np.quantile(starts, [0.25, 0.5, 0.75], axis=0)
    rough: set[int] = set()
    for _ in range(_MOST_PASSES):
        centre, root = search.best
        slices = [
            _Slice(density, centre, axis, middle[axis], high[axis] - low[axis])
            for axis in range(len(centre))
        ]
        for each in slices:
            if each.is_rough and rough != {each.axis}:
                each.resolve(most, names[each.axis])
                rough.add(each.axis)
        if peaks := [peak for each in slices for peak in each.peaks(root)]:
            search.climb_from(*map(np.array, zip(*peaks, strict=True)))
        if np.array_equal(search.best[0], centre):
            break
    return sorted(rough)


def refuse_rough(density: Density, centre: np.ndarray, starts: np.ndarray) -> None:
    """In many dimensions no scan finds every mode."""
    for each in _of_small_variables(density, centre, starts):
        if each.is_rough:
            name = column_names(density)[each.axis]
            raise NotDerivable(f"its density has many local maxima along {name}, as with a period")


def peaks_along(
    density: Density, centre: np.ndarray, spread: np.ndarray, starts: np.ndarray
) -> np.ndarray:
    """The highest local maxima of the slices through a point, for a check of another search."""
    found = []
    for each in _of_small_variables(density, centre, starts):
        if each.is_rough:
            each.resolve(most_points(density), column_names(density)[each.axis])
        found += [point for point, _ in each.peaks(np.diag(spread))]
    return np.reshape(found, (-1, len(centre)))


def most_points(density: Density) -> int:
    return int(min(_MOST_WORK / density.work, _MOST_POINTS))


def _of_small_variables(
    density: Density, centre: np.ndarray, starts: np.ndarray
) -> Iterator[_Slice]:
    low, middle, high = np.quantile(starts, [0.25, 0.5, 0.75], axis=0)
    widths = np.repeat(density.widths, density.widths)
    for axis in np.flatnonzero(widths <= _WIDEST)[:_MOST_AXES]:
        yield _Slice(density.log_density, centre, axis, middle[axis], high[axis] - low[axis])


class _Slice:
    """The `heights` at the places `x`, which are quantiles of a normal as wide as the starts."""

    def __init__(
        self, density: LogDensity, centre: np.ndarray, axis: int, middle: float, spread: float
    ) -> None:
        self._density, self._centre, self.axis = density, centre, axis
        self._middle, self._spread = middle, spread
        levels = (np.arange(_FIRST_POINTS) + 0.5) / _FIRST_POINTS
        self.x, self.heights = self._at(np.r_[_TAILS, levels, 1 - _TAILS[::-1]])
        self.is_rough = bool(_roughness(self.x, self.heights) > _ROUGH)

    def resolve(self, most: int, name: str) -> None:
        stretches, points = np.arange(_STRETCHES), _STRETCH_POINTS
        while len(stretches) > _MOST_UNRESOLVED:
            if len(self.x) + len(stretches) * points > most:
                raise NotDerivable(
                    f"its density has many local maxima along {name}, as with a period, and "
                    f"{len(self.x):,} points leave them unresolved on "
                    f"{len(stretches) / _STRETCHES:.0%} of its prior range; narrow that prior"
                )
            x, heights = self._at(
                (stretches[:, None] + (np.arange(points) + 0.5) / points) / _STRETCHES
            )
            self.x, self.heights = np.append(self.x, x), np.append(self.heights, heights)
            stretches, points = stretches[_roughness(x, heights) > _ROUGH], 3 * points
        self.x, first = np.unique(self.x, return_index=True)
        self.heights = self.heights[first]

    def peaks(self, root: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """The point and the scale of the highest local maxima, but for the centre's own."""
        # A height that could not be computed is no valley, unless it ends the slice.
        is_kept = ~np.isnan(self.heights)
        is_kept[[0, -1]] = True
        x, heights = self.x[is_kept], np.fmax(self.heights[is_kept], -np.inf)
        at = 1 + np.flatnonzero(heights[1:-1] > np.maximum(heights[:-2], heights[2:]) + _LEAST_BEND)
        at = at[(self._centre[self.axis] < x[at - 1]) | (x[at + 1] < self._centre[self.axis])]
        if not self.is_rough:
            own = np.abs(x - self._centre[self.axis]).argmin()
            valleys = [heights[min(each, own) : max(each, own) + 1].min() for each in at]
            at = at[heights[at] - valleys > _LEAST_RISE * -heights[at]]
        found = []
        at = at[np.argsort(-heights[at])]
        rises = heights[at] - np.median(heights)
        count = np.clip((rises > _HIGH * rises.max(initial=0)).sum(), *_PEAKS)
        for peak in at[:count]:
            point, scales = self._centre.copy(), np.linalg.norm(root, axis=1)
            point[self.axis] = x[peak]
            scales[self.axis] = min(scales[self.axis], (x[peak + 1] - x[peak - 1]) / 4)
            found.append((point, np.diag(scales)[None]))
        return found

    def _at(self, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        x = self._middle + self._spread * special.ndtri(levels)
        points = np.tile(self._centre, (x.size + 1, 1))
        points[1:, self.axis] = x.ravel()
        found = self._density(points)
        return x, (found[1:] - found[0]).reshape(x.shape)


@np.errstate(invalid="ignore")
def _roughness(x: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """The share of the points, along the last axis, at which the curvature changes its sign."""
    bends = np.diff(np.diff(heights) / np.diff(x)) * np.diff(x)[..., 1:]
    signs = np.sign(bends) * (
        np.abs(bends) > _LEAST_BEND + _RELATIVE_BEND * np.abs(heights[..., 2:])
    )
    return (signs[..., 1:] * signs[..., :-1] < 0).mean(axis=-1)
