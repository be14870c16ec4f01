"""Small groups that are independent given the rest, each integrated by its own quadrature."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from bayestwin.density.starts import scattered
from bayestwin.density.structure import Profiles, groups_of
from bayestwin.derivation.grids import Axis
from bayestwin.derivation.remainder import Remainder
from bayestwin.derivation.rules.groups import (
    Together,
    by_group,
    by_row,
    grouped,
    tensor_grid,
    why_not_grouped,
)
from bayestwin.derivation.rules.rule import Correction, Names, Rule
from bayestwin.errors import NotDerivable
from bayestwin.integration.newton import Modes, climb
from bayestwin.results.derivation import Step

# Each grid has about half as many nodes again as the one before. The first is good to 1e-8 for a
# normal density. A group may have so many nodes, which allows three members.
_AXES = (Axis(1, 6), Axis(0.75, 7.5), Axis(0.5, 9), Axis(1 / 3, 12), Axis(0.2, 15))
_AXES += (Axis(0.1, 20), Axis(0.05, 22))
_MOST_NODES, _MOST_MEMBERS = 110_000, 3
# A grid is checked against one that reaches 100,000 sds, which shows a far plateau.
_FAR_REACH = 33.0
# Newton's method usually takes two iterations. A grid serves if its centre is within an sd.
_ITERATIONS, _USUAL_ITERATIONS, _CLOSE = 30, 2, 1.0
# What a finer grid may change in a probability. A grid may miss both aims so many times over.
_AIMED_PROBABILITY, _SLACK = 1e-3, 3.0
# Another mode of a group may be left unresolved if it holds less than this share of the mass.
_NEGLIGIBLE = 1e-6
# The climbs that look for other modes, and the points of the check, each take a tenth of a second.
_MOST_CLIMBS, _CLIMBING_WORK, _CHECKING_WORK = 256, 1e6, 5e7


class Independent(Rule):
    name = "independent"
    is_closed_form = False

    def __init__(self, base: Remainder, variables: Names) -> None:
        super().__init__(base, variables)
        self._groups = groups_of(base.structure(), self.removed)

    @classmethod
    def matches(cls, base: Remainder) -> Iterator[Names]:
        most = _MOST_MEMBERS if base.structure().proved else 1
        if names := grouped(base, base.continuous, lambda groups: groups.shape[1] <= most):
            yield names

    @classmethod
    def obstacle(cls, base: Remainder, name: str) -> str | None:
        return why_not_grouped(base, name) if name in base.continuous else None

    def given(self, points: np.ndarray) -> Together:
        return Together([grid.given(points) for grid in self._grids], self._groups)

    def step(self) -> Step:
        return Step(
            rule=self.name,
            variables=self.variables,
            dimensions=len(self.removed),
            groups=sum(map(len, self._groups)),
            points=max(grid.nodes for grid in self._grids),
            method="by a quadrature for each group",
            description=(
                "Given the rest, the elements of $variables fall into $groups, $shown. Each was "
                "integrated on $points nodes about its own mode."
            ),
            formula=(
                r"$before = \prod_j g_j(x_j$rest), \quad $after = \prod_j \int g_j(x_j$rest) \, dx_j"
            ),
        )

    def start_near(self, point: np.ndarray) -> None:
        self._grids = [grid.starting_near(point) for grid in self._grids]

    def refine(self, points: np.ndarray, nats: float, rng: np.random.Generator) -> Correction:
        """Each grid is refined until it agrees with a far finer one, and resolves every mode."""
        starts = scattered(self.whole, _MOST_CLIMBS, rng, self.variables)
        found = [_refined(grid, points, starts, nats, rng) for grid in self._grids]
        self._grids = [grid for grid, _ in found]
        return Correction(*np.sum([astuple(each) for _, each in found], axis=0).tolist())

    @property
    def evaluations(self) -> float:  # type: ignore[override]
        return sum(_evaluations(_AXES[0], groups.shape[1]) for groups in self._groups)

    @property
    def work(self) -> float:
        return self.base.work + sum(grid.work for grid in self._grids)

    @cached_property
    def _grids(self) -> list[_Grid]:
        structure = self.base.structure()
        return [
            _Grid(structure.profiles(each), each, structure.example[each], np.eye(each.shape[1]))
            for each in self._groups
        ]


def _evaluations(axis: Axis, members: int) -> float:
    return axis.size**members + _USUAL_ITERATIONS * (members + 1) * (members + 2) / 2


@dataclass(frozen=True, eq=False)
class _Grid:
    """Each group gets a grid about its own mode, which is sought from `start` at scale `root`."""

    profiles: Profiles
    groups: np.ndarray
    start: np.ndarray
    root: np.ndarray
    axis: Axis = _AXES[0]

    @property
    def nodes(self) -> int:
        return self.axis.size ** self.groups.shape[1]

    @property
    def work(self) -> float:
        each = self.profiles.work + 10 * self.groups.size
        return _evaluations(self.axis, self.groups.shape[1]) * each

    def given(self, points: np.ndarray) -> _GroupConditional:
        points = points.copy()
        points[:, self.groups] = self.start
        return _GroupConditional(self, points, self.modes(points))

    def modes(self, points: np.ndarray) -> Modes:
        """From the points' own values of the groups."""

        def heights(rows: np.ndarray, *grid: np.ndarray) -> np.ndarray:
            return self.profiles(points[rows], *grid)

        return climb(heights, points[:, self.groups], self.root, _ITERATIONS, close=_CLOSE)

    def starting_near(self, point: np.ndarray) -> _Grid:
        found = self.given(point[None]).modes
        return replace(self, start=found.centre[0], root=found.root[0])

    def resolves_all(self, points: np.ndarray, starts: np.ndarray) -> bool:
        """Whether the grids at the points resolve the modes that climbs from the starts reach."""
        points = points.copy()
        points[:, self.groups] = self.start
        own = self.modes(points)
        points[:, self.groups] = starts[:, self.groups]
        other = self.modes(points)
        # Heights from different starts may differ by a constant.
        points[:, self.groups] = own.centre
        origin = np.zeros((1, self.groups.shape[1]))
        heights = self.profiles(points, other.centre, other.root, origin)[:, 0]
        heights -= self.profiles(points, own.centre, other.root, origin)[:, 0]
        widths, own_widths = (np.diagonal(m.root, axis1=2, axis2=3) for m in (other, own))
        log_share = heights + np.log(widths / own_widths).sum(axis=-1)
        z = np.linalg.solve(own.root, (other.centre - own.centre)[..., None])[..., 0]
        is_inside = np.abs(z) < self.axis.z_of(np.array(self.axis.size - 2))
        is_fine = self.axis.width_at(z) * own_widths < widths
        is_resolved = ((np.abs(z) < 2 * _CLOSE) | (is_inside & is_fine)).all(axis=-1)
        return bool((is_resolved | ~other.settled | (log_share < np.log(_NEGLIGIBLE))).all())


def _refined(
    grid: _Grid, points: np.ndarray, starts: np.ndarray, nats: float, rng: np.random.Generator
) -> tuple[_Grid, Correction]:
    """The coarsest grid that serves. Its mean gap to a finer one corrects the evidence."""
    members, best = grid.groups.shape[1], None
    climbs = int(np.clip(_CLIMBING_WORK / grid.profiles.work, 12, len(starts)))
    axes = [axis for axis in _AXES if axis.size**members <= _MOST_NODES]
    checks = [Axis(each.spacing / 2, _FAR_REACH) for each in axes] if members == 1 else axes[1:]
    for axis, check in zip(axes, checks, strict=False):
        grid, finer = replace(grid, axis=axis), replace(grid, axis=check)
        some = points[: int(max(_CHECKING_WORK / finer.work, 8))]
        gaps, moved = np.transpose([_gaps(grid, finer, point[None], rng) for point in some])
        # The gaps' spread bounds their effect on a mean. Their size bounds the finer grid's error.
        error = gaps.std() + np.abs(gaps).mean() / 10
        excess = max(error / nats, moved.mean() / _AIMED_PROBABILITY)
        if excess <= _SLACK and grid.resolves_all(
            np.resize(points, (climbs, points.shape[1])), starts[:climbs]
        ):
            best = grid, Correction(gaps.mean(), error / 2, moved.mean())
            if excess <= 1:
                break
    if best is None:
        raise NotDerivable(
            f"the quadrature of a group does not converge on {grid.nodes:,} nodes, so its density "
            "has separate modes, a jump or a very heavy tail"
        )
    return best


def _gaps(
    grid: _Grid, finer: _Grid, point: np.ndarray, rng: np.random.Generator
) -> tuple[float, float]:
    """What the finer grid adds to the log integral, and its mean change of a probability."""
    coarse, fine = grid.given(point), finer.given(point)
    scores = rng.standard_normal((1, 4, grid.groups.size))
    moved = special.ndtr(fine.to_scores(coarse.from_scores(scores))) - special.ndtr(scores)
    return float((fine.log_volume - coarse.log_volume)[0]), float(np.abs(moved).mean())


class _GroupConditional:
    """The groups' densities at the nodes of their grids."""

    def __init__(self, grid: _Grid, points: np.ndarray, modes: Modes) -> None:
        self._groups, self._axis, self.modes = grid.groups, grid.axis, modes
        self._z = tensor_grid(self._axis.z_of(np.arange(self._axis.size)), grid.groups.shape[1])
        heights = grid.profiles(points, modes.centre, modes.root, self._z)
        self._heights = heights - heights[:, len(self._z) // 2, None]
        self._log_widths = np.log(self._axis.width_at(self._z)).sum(axis=1)
        self._masses = np.exp(self._heights + self._log_widths[:, None])
        scales = np.diagonal(modes.root, axis1=2, axis2=3).prod(axis=-1)
        self.log_volume = np.log(self._masses.sum(axis=1) * scales).sum(axis=1)
        self.centre = modes.centre.reshape(len(points), -1)
        # A grid about a point that is no mode may be wrong by any amount.
        self.rounding = np.where(modes.settled.all(axis=1), 0.0, np.inf)

    def from_scores(self, scores: np.ndarray) -> np.ndarray:
        return self._at(self._positions(scores))

    def to_scores(self, x: np.ndarray, rng: np.random.Generator | None = None) -> np.ndarray:
        centre, root = self._frames
        inverse = 1 / root if root.shape[1] == 1 else np.linalg.inv(root)
        z = np.einsum("dab,dmb->dma", inverse, by_group(x, self._groups) - centre)
        uniforms = self._axis.uniforms_of(self._table, self._axis.position_of(z))
        return by_row(special.ndtri(uniforms.clip(1e-16, 1 - 1e-16)), self._groups)

    def probes(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """At the nearest nodes."""
        positions = np.rint(self._positions(scores)).astype(int)
        nodes = np.ravel_multi_index(np.moveaxis(positions, -1, 0), self._table.shape[1:])
        heights = np.take_along_axis(self._heights.swapaxes(1, 2).reshape(len(nodes), -1), nodes, 1)
        return self._at(positions), by_row(heights[..., None], self._groups).sum(axis=-1)

    def _positions(self, scores: np.ndarray) -> np.ndarray:
        return self._axis.positions_of(self._table, by_group(special.ndtr(scores), self._groups))

    def _at(self, positions: np.ndarray) -> np.ndarray:
        centre, root = self._frames
        offsets = np.einsum("dab,dmb->dma", root, self._axis.z_of(positions))
        return by_row(centre + offsets, self._groups)

    @property
    def _frames(self) -> tuple[np.ndarray, np.ndarray]:
        members = self._groups.shape[1]
        centre, root = self.modes.centre, self.modes.root
        return centre.reshape(-1, 1, members), root.reshape(-1, members, members)

    @cached_property
    def _table(self) -> np.ndarray:
        shape = (self._axis.size,) * self._groups.shape[1]
        return (self._heights.swapaxes(1, 2) + self._log_widths).reshape(-1, *shape)
