"""The structure that probes of the gradient suggest, for a density in any language.

Moving one element changes the gradient only where the Hessian has an entry. What is found so is a
conjecture, and the weights of the draws must confirm it.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, cached_property, reduce
from operator import add

import numpy as np
from scipy import sparse

from bayestwin.density.interface import Density
from bayestwin.density.structure import Profiles, Quadratic, Structure
from bayestwin.errors import NotDerivable
from bayestwin.integration.ascent import ascend
from bayestwin.sparse.cholesky import Factor
from bayestwin.sparse.hessian import Hessian

# Each column takes three gradients. More ties than these are mostly a dense block, whose Hessian
# would take some thousand gradients each time. So many numbers go in one call.
MOST_PROBED, _MOST_TIES, _BLOCK_NUMBERS = 20_000, 3_000_000, 2**21
# A smaller change of a derivative, as a share of it, may be rounding. The second is for 32 bits.
_ROUNDING, _COARSE_ROUNDING = 1e-10, 1e-4
# A quadratic is tried over these distances, and its entries are differences over the last but one.
_DISTANCES = np.array([1.0, 32.0, 1024.0])
# A gradient takes about so many times the work of the density.
_GRADIENT_WORK = 2.5
# So many steps of L-BFGS bring a length scale to the right order of magnitude.
_STEPS = 40
# Slopes are integrated through so many neighbouring nodes, to within this slack of their range.
_NEIGHBOURS, _SLACK = 6, 0.3


class ProbedStructure(Structure):
    """Each row of `ties` is one entry of the Hessian."""

    proved = False

    def __init__(self, density: Density) -> None:
        super().__init__(density)
        if proved := density.structure():
            self.work, self.triangular_rows = proved.work, proved.triangular_rows
        self._rng = np.random.default_rng(0)
        self._rounding = _COARSE_ROUNDING if density.single_precision else _ROUNDING
        radii = np.geomspace(1, 0.01, 16)[:, None]
        points = self.example + radii * self._rng.uniform(-1, 1, (len(radii), density.size))
        heights, gradients = density.log_density_and_gradient(points)
        self._points = points[np.isfinite(heights + gradients.sum(axis=1))][:2]
        if not len(self._points):
            raise NotDerivable("the density or its gradient is not finite near the initial point")
        pattern = reduce(add, map(self._pattern_at, [*self._points, *self._uphill()]))
        self._pattern = (pattern + pattern.T).tocsr()

    def ties(self, columns: np.ndarray) -> sparse.csr_array:
        pairs = np.array(sparse.tril(self._pattern[columns][:, columns]).nonzero()).T
        rows, shape = np.arange(len(pairs)).repeat(2), (len(pairs), len(columns))
        return sparse.csr_array((np.ones(len(rows), bool), (rows, pairs.ravel())), shape=shape)

    def are_apart(self, these: np.ndarray, those: np.ndarray) -> bool:
        return not self._pattern[these][:, those].nnz

    def why_not_quadratic(self, columns: np.ndarray) -> str | None:
        if not self._pattern.diagonal()[columns].all():
            return "it is linear"
        direction = np.zeros(self.density.size)
        direction[columns] = np.random.default_rng(len(columns)).standard_normal(len(columns))
        lines = np.multiply.outer(np.outer([-1, 0, 1, 2], _DISTANCES), direction) + self._points[0]
        found = self.density.log_density_and_gradient(lines.reshape(-1, len(direction)))[1]
        found = found[:, columns].reshape(*lines.shape[:2], -1)
        sizes = np.abs(found).max(axis=0)
        allowed = 100 * self._rounding * (sizes + 1e-3 * sizes.max(axis=1, keepdims=True))
        is_linear = np.abs(np.diff(found, n=2, axis=0)) <= allowed
        return None if is_linear.all() else "its gradient is not linear in it"

    def quadratic(self, columns: np.ndarray) -> Quadratic:
        return _ProbedQuadratic(self, columns)

    def profiles(self, groups: np.ndarray) -> Profiles:
        return _ProbedProfiles(self, groups[:, 0])

    def slopes(self, points: np.ndarray, columns: np.ndarray, x: np.ndarray) -> np.ndarray:
        """The gradient in the columns, with those at x (row, draw, column)."""
        return self.heights_and_slopes(points, columns, x)[1]

    def heights_and_slopes(
        self, points: np.ndarray, columns: np.ndarray, x: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        filled = points.repeat(x.shape[1], axis=0)
        filled[:, columns] = x.reshape(len(filled), -1)
        heights, gradients = self.density.log_density_and_gradient(filled)
        return heights.reshape(x.shape[:2]), gradients[:, columns].reshape(x.shape)

    def _uphill(self) -> np.ndarray:
        """A point nearer to the posterior. Elsewhere a tie may be too faint, as in a kernel."""
        slopes = self.density.log_density_and_gradient
        point = ascend(lambda _, x: slopes(x), self._points[:1], lambda g: g, _STEPS, 0, True)[0]
        point += self._rng.uniform(-0.1, 0.1, point.shape)
        heights, gradients = slopes(point)
        return point[np.isfinite(heights + gradients.sum(axis=1))]

    def _pattern_at(self, point: np.ndarray) -> sparse.csr_array:
        size, parts = len(point), []
        at_point = self.density.log_density_and_gradient(point[None])[1]
        for block in np.array_split(np.arange(size), size**2 // _BLOCK_NUMBERS + 1):
            moved = np.tile(point, (len(block), 1))
            moved[np.arange(len(block)), block] += self._rng.uniform(0.1, 0.2, len(block))
            found = self.density.log_density_and_gradient(moved)[1]
            parts.append(
                sparse.csr_array(~(np.abs(found - at_point) <= self._rounding * np.abs(at_point)))
            )
            if sum(each.nnz for each in parts) > _MOST_TIES * min(2 * (block[-1] + 1) / size, 1):
                raise NotDerivable(
                    f"more than {_MOST_TIES:,} pairs of its elements are tied together"
                )
        return sparse.vstack(parts, format="csr")


class _ProbedQuadratic:
    """Differences of a linear gradient are exact over any distance."""

    def __init__(self, structure: ProbedStructure, columns: np.ndarray) -> None:
        self._structure, self._columns, density = structure, columns, structure.density
        variable = np.repeat(np.arange(len(density.widths)), density.widths)
        self._hessian = Hessian(structure.ties(columns), variable[columns])
        gradients = _GRADIENT_WORK * (self._hessian.colours + 1) * structure.work
        self.work = gradients + self._hessian.factoring_work

    @property
    def affine(self) -> Sequence[str]:
        return list(self._places)

    def __call__(self, points: np.ndarray) -> tuple[Factor, np.ndarray]:
        def slopes(x: np.ndarray) -> np.ndarray:
            return self._structure.slopes(points, self._columns, x)

        zero = np.zeros((len(points), len(self._columns)))
        b = slopes(zero[:, None])[:, 0]
        entries = self._hessian.entries(slopes, zero, b, zero + _DISTANCES[-2])
        return Factor(self._hessian.ordering, entries), b.T

    def moments(
        self, names: Sequence[str], points: np.ndarray, mean: np.ndarray, factor: Factor
    ) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        sds = np.sqrt(factor.covariances()[self._hessian.diagonal].T)
        return {name: (mean[:, self._places[name]], sds[:, self._places[name]]) for name in names}

    @cached_property
    def _places(self) -> dict[str, np.ndarray]:
        """For each parameter whose elements are its columns, the place of each in the block."""
        density = self._structure.density
        points = self._structure.example + np.c_[[0.0, 0.37]]
        points[:, self._columns] = np.arange(len(self._columns))
        values, found = density.constrain(points), {}
        for name, span in density.spans.items():
            first, second = values[name].reshape(2, -1)
            if (
                np.array_equal(first, second)
                and np.array_equal(self._columns.searchsorted(span), np.sort(first))
                and np.isin(span, self._columns).all()
            ):
                found[name] = first.astype(int)
        return found


class _ProbedProfiles:
    """Each group's derivative depends on that group alone, so one pass gives all their profiles."""

    def __init__(self, structure: ProbedStructure, columns: np.ndarray) -> None:
        self._structure, self._columns = structure, columns
        self.work = _GRADIENT_WORK * structure.work

    def __call__(
        self, points: np.ndarray, centre: np.ndarray, root: np.ndarray, z: np.ndarray
    ) -> np.ndarray:
        """A height is counted from the points' own value, by Gauss's rule as far as the centre."""
        centre, scale, start = (
            centre[:, None, :, 0],
            root[:, None, :, 0, 0],
            points[:, None, self._columns],
        )
        order, heights = np.argsort(z[:, 0]), np.zeros((len(points), len(z), len(self._columns)))
        if not np.array_equal(centre, start) and len(z) <= 3:
            nodes, weights = np.polynomial.legendre.leggauss(3)
            on_the_way = self.slopes(points, start + (centre - start) * (nodes[:, None] + 1) / 2)
            heights += (centre - start) * (weights @ on_the_way)[:, None] / 2
        if len(z) > 1:
            z = z[order, 0]
            x = centre + scale * z[:, None]
            totals, slopes = self._structure.heights_and_slopes(points, self._columns, x)
            # Where the density is lost, it is taken to fall steeply.
            slopes = np.where(np.isfinite(slopes), scale * slopes, -1e6 * np.sign(z)[:, None])
            ends = np.diff(z)[:, None] * np.array([slopes[:, 1:], slopes[:, :-1]])
            rises = _segments(tuple(z)) @ slopes
            rises = rises.clip(ends.min(axis=0) - _SLACK, ends.max(axis=0) + _SLACK)
            middle = len(z) // 2
            heights[:, order[middle + 1 :]] += rises[:, middle:].cumsum(axis=1)
            heights[:, order[middle - 1 :: -1]] -= rises[:, middle - 1 :: -1].cumsum(axis=1)
            if len(z) > 3:
                heights[_overshoot(heights[:, order].sum(axis=2), totals)] = -np.inf
        return np.fmax(heights, -np.inf)

    def slopes(self, points: np.ndarray, x: np.ndarray) -> np.ndarray:
        totals, slopes = self._structure.heights_and_slopes(points, self._columns, x)
        return np.where(np.isfinite(totals)[..., None], slopes, np.nan)


def _overshoot(sums: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """The rows in which the profiles rise above the density itself, as past a steep wall."""
    sums, totals = (each - each[:, each.shape[1] // 2, None] for each in (sums, totals))
    return ((sums - totals > 1 + np.abs(totals) / 2) & (sums > 0)).any(axis=1)


@cache
def _segments(nodes: tuple[float, ...]) -> np.ndarray:
    """The weights (segment, node) that integrate a polynomial through the nearest nodes."""
    z, count = np.array(nodes), min(_NEIGHBOURS, len(nodes))
    weights = np.zeros((len(z) - 1, len(z)))
    for at, width in enumerate(np.diff(z)):
        first = int(np.clip(at + 1 - count // 2, 0, len(z) - count))
        powers = np.vander((z[first : first + count] - z[at]) / width, increasing=True)
        weights[at, first : first + count] = width * np.linalg.solve(
            powers.T, 1 / np.arange(1, count + 1)
        )
    return weights
