"""Small groups that are independent given the rest, each integrated by its own quadrature."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import astuple, dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from bayestwin.density.starts import scattered
from bayestwin.density.structure import Profiles, SlopedProfiles, groups_of
from bayestwin.derivation.grids import Axis
from bayestwin.derivation.linear_start import can_follow, linear_start
from bayestwin.derivation.remainder import Remainder
from bayestwin.derivation.rules.groups import (
    Together,
    by_group,
    by_row,
    grouped,
    tensor_grid,
    why_not_grouped,
)
from bayestwin.derivation.rules.rule import Correction, MissedModes, Names, Rule
from bayestwin.derivation.solution import Precision
from bayestwin.integration.newton import Modes, climb, climb_by_slopes, on_grid
from bayestwin.integration.nodes import Weighted
from bayestwin.results.derivation import Step

# Each grid has about half as many nodes again as the one before. The first is good to 1e-4 for a
# normal density. A group may have so many nodes, which allows three members.
_AXES = list(
    map(Axis, (1.2, 1, 0.75, 0.5, 1 / 3, 0.2, 0.1, 0.05), (4.8, 6, 7.5, 9, 12, 15, 20, 22))
)
_MOST_NODES, _MOST_MEMBERS = 110_000, 3
# A grid is checked against one that reaches 100,000 sds, which shows a far plateau.
_FAR_REACH = 33.0
# Newton's method usually takes two iterations. A grid serves if its centre is within an sd.
_ITERATIONS, _USUAL_ITERATIONS, _CLOSE = 30, 2, 1.0
# What a finer grid may change in a probability. A grid may miss both aims so many times over.
_AIMED_PROBABILITY, _SLACK = 1e-3, 3.0
# A grid of more work than this takes a millisecond, and by default uses that slack.
_COSTLY = 3e5
# Profiles from slopes may be off by so much in all, which is a fifth of what the guard allows.
_AIMED_BEND = 1.5e-3
# Another mode of a group may be left unresolved if it holds less than this share of the mass.
# So many others are passed on, which is as many as an outer integral could take.
_NEGLIGIBLE, _MOST_REPORTED = 1e-6, 8
# The climbs that look for other modes, and the points of the check, take half a second or less.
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

    def to_scores(self, points: np.ndarray, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        grids = (replace(grid, axis=grid.for_scores or grid.axis) for grid in self._grids)
        return Together([grid.given(points) for grid in grids], self._groups).to_scores(x, rng)

    def gradient_at(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean gradient under the conditional, from points that have its first two moments.

        It is close and not exact, which is all that a proposal needs.
        """
        parts = [grid.given(points) for grid in self._grids]
        conditional, members = Together(parts, self._groups), max(g.shape[1] for g in self._groups)
        x = conditional.joined([part.sigma_points(members) for part in parts])
        gradients = self.base.gradient_at(self.completed(points, x))[1]
        mean = gradients.reshape(len(points), 2 * members, -1).mean(axis=1)
        return self.at_centre(points, conditional)[0], mean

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
                r"$before = \prod_j g_j(x_j$rest), \quad "
                r"$after = \prod_j \int g_j(x_j$rest) \, dx_j"
            ),
        )

    def start_near(self, point: np.ndarray) -> None:
        self._grids = [grid.starting_near(point) for grid in self._grids]

    def refine(self, draws: Weighted, nats: float, rng: np.random.Generator) -> Correction:
        """Each grid is refined until it agrees with a far finer one, and resolves every mode."""
        starts = scattered(self.whole, _MOST_CLIMBS, rng, self.variables)
        starts = np.r_[self.whole.other_starts(), starts]
        found = [_refined(grid, draws, starts, nats, rng) for grid in self._grids]
        self._grids = [grid.following(draws.rows, self.columns) for grid, _ in found]
        return Correction(*np.sum([astuple(each) for _, each in found], axis=0).tolist())

    @property
    def evaluations(self) -> float:  # type: ignore[override]
        each = 1 if self.structure().proved else 3
        return each * sum(_evaluations(_AXES[0], groups.shape[1]) for groups in self._groups)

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
    # The errors of all groups add up in the evidence, but a score has only its own group's.
    for_scores: Axis | None = None
    # From points to the moves (row, group, member) of the start that follow them.
    moves: Callable[[np.ndarray], np.ndarray] | None = None

    @property
    def nodes(self) -> int:
        return self.axis.size ** self.groups.shape[1]

    @property
    def work(self) -> float:
        each = self.profiles.work + 10 * self.groups.size
        return _evaluations(self.axis, self.groups.shape[1]) * each

    def given(self, points: np.ndarray) -> _GroupConditional:
        points = points.copy()
        points[:, self.groups] = self.start + (self.moves(points) if self.moves else 0)
        return _GroupConditional(self, points, self.modes(points))

    def modes(self, points: np.ndarray) -> Modes:
        """From the points' own values of the groups."""
        start, profiles = points[:, self.groups], self.profiles
        if isinstance(profiles, SlopedProfiles):
            return climb_by_slopes(
                lambda rows, x: profiles.slopes(points[rows], x),
                start,
                self.root,
                _ITERATIONS,
                _CLOSE,
            )
        return climb(
            lambda rows, *grid: profiles(points[rows], *grid),
            start,
            self.root,
            _ITERATIONS,
            close=_CLOSE,
        )

    def starting_near(self, point: np.ndarray) -> _Grid:
        found = self.given(point[None]).modes
        return replace(self, start=found.centre[0], root=found.root[0])

    def following(self, points: np.ndarray, columns: np.ndarray) -> _Grid:
        """With a start that follows these columns, if that leaves a climb only one iteration."""
        if not (self.work > _COSTLY and can_follow(points, columns)):
            return self
        modes = self.given(points).modes
        moves = linear_start(points, columns, modes.centre - self.start)
        is_close = np.abs(self.start + moves(points) - modes.centre) < _CLOSE * _widths(modes)
        return replace(self, moves=moves) if is_close.all() else self

    def other_modes(
        self, points: np.ndarray, starts: np.ndarray
    ) -> tuple[Modes, Modes, np.ndarray]:
        """The grid's own modes, those that climbs from the starts reach, and which matter."""
        points = points.copy()
        points[:, self.groups] = self.start
        own = self.modes(points)
        points[:, self.groups] = starts[:, self.groups]
        other = self.modes(points)
        # Heights from different starts may differ by a constant.
        points[:, self.groups], origin = own.centre, np.zeros((1, self.groups.shape[1]))
        heights = self.profiles(points, other.centre, other.root, origin)[:, 0]
        heights -= self.profiles(points, own.centre, other.root, origin)[:, 0]
        log_share = heights + np.log(_widths(other) / _widths(own)).sum(axis=-1)
        return own, other, other.settled & (log_share > np.log(_NEGLIGIBLE))

    def from_the_narrowest(self, points: np.ndarray, starts: np.ndarray) -> _Grid:
        """The nodes are closest at the centre, so a group with several modes starts at that one."""
        own, other, matters = self.other_modes(points, starts)
        ratios = np.where(matters, (_widths(other) / _widths(own)).prod(axis=-1), np.inf)
        at, is_moved = (
            (ratios.argmin(axis=0), np.arange(len(self.groups))),
            ratios.min(axis=0) < 0.3,
        )
        start = np.where(is_moved[:, None], other.centre[at], self.start)
        return replace(
            self, start=start, root=np.where(is_moved[:, None, None], other.root[at], self.root)
        )

    def unresolved(self, points: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """Modes that the grids do not resolve, each as a point with one group at that mode."""
        own, other, matters = self.other_modes(points, starts)
        z = np.linalg.solve(own.root, (other.centre - own.centre)[..., None])[..., 0]
        is_inside = np.abs(z) < self.axis.z_of(np.array(self.axis.size - 2))
        is_fine = self.axis.width_at(z) * _widths(own) < _widths(other)
        is_resolved = ((np.abs(z) < 2 * _CLOSE) | (is_inside & is_fine)).all(axis=-1)
        rows, groups = np.nonzero(matters & ~is_resolved)
        groups, first = (each[:_MOST_REPORTED] for each in np.unique(groups, return_index=True))
        found = points[rows := rows[first]]
        found[:, self.groups] = own.centre[rows]
        found[np.c_[: len(rows)], self.groups[groups]] = other.centre[rows, groups]
        return found


def _widths(modes: Modes) -> np.ndarray:
    return np.diagonal(modes.root, axis1=2, axis2=3)


def _refined(
    grid: _Grid, draws: Weighted, starts: np.ndarray, nats: float, rng: np.random.Generator
) -> tuple[_Grid, Correction]:
    """The coarsest grid that serves. Its mean gap to a finer one corrects the evidence."""
    members, points, best = grid.groups.shape[1], draws.rows, None
    climbs = int(np.clip(_CLIMBING_WORK / grid.profiles.work, 12, len(starts)))
    missed, repeated = points[:0], np.resize(points, (climbs, points.shape[1]))
    grid = grid.from_the_narrowest(repeated, starts[:climbs])
    axes = [axis for axis in _AXES if axis.size**members <= _MOST_NODES]
    checks = [Axis(each.spacing / 2, _FAR_REACH) for each in axes] if members == 1 else axes[1:]
    aimed, of_scores = max(_AIMED_PROBABILITY, nats / 4), 0.0
    for axis, check in zip(axes, checks, strict=False):
        grid, finer = replace(grid, axis=axis), replace(grid, axis=check)
        some = points[: int(max(_CHECKING_WORK / finer.work, 12))]
        pairs = [(grid.given(point[None]), finer.given(point[None])) for point in some]
        gaps = np.concatenate([fine.log_volume - coarse.log_volume for coarse, fine in pairs])
        moved = np.mean([coarse.moved_by(fine, rng) for coarse, fine in pairs[:4]])
        bent = [coarse.bend_from(fine) if members == 1 else 0 for coarse, fine in pairs]
        # The gaps' spread bounds their effect on a mean. Their size bounds the finer grid's error.
        weights = draws.weights[: len(some)] / draws.weights[: len(some)].sum()
        mean = weights @ gaps
        error = np.sqrt(weights @ (gaps - mean) ** 2) + weights @ np.abs(gaps) / 10
        excess = max(error / nats, moved / aimed, weights @ bent / _AIMED_BEND)
        serves_scores = grid.work > _COSTLY and not grid.for_scores and moved <= aimed
        if not (excess <= _SLACK or serves_scores):
            continue
        if len(missed := grid.unresolved(repeated, starts[:climbs])):
            continue
        if serves_scores:
            grid, of_scores = replace(grid, for_scores=axis), float(moved)
        if excess <= _SLACK:
            best = grid, Correction(mean, error / 2, max(float(moved), of_scores))
            if excess <= 1 or (grid.work > _COSTLY and nats >= Precision.nats):
                break
    if best is None:
        failure = MissedModes(
            f"the quadrature of a group does not converge on {grid.nodes:,} nodes, so its density "
            "has separate modes, a jump or a very heavy tail"
        )
        failure.points = missed
        raise failure
    return best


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

    def moved_by(self, finer: _GroupConditional, rng: np.random.Generator) -> float:
        """The mean change of a probability."""
        scores = rng.standard_normal((1, 8, self._groups.size))
        moved = special.ndtr(finer.to_scores(self.from_scores(scores))) - special.ndtr(scores)
        return float(np.abs(moved).mean())

    def bend_from(self, finer: _GroupConditional) -> float:
        """The sd of the error in the sum of the heights, if those were integrated from slopes."""
        size = len(self._z)
        same = len(finer._z) // 2 + 2 * (np.arange(size) - size // 2)
        gaps = np.nan_to_num(self._heights - finer._heights[:, same]).clip(-10, 10)
        return float(np.sqrt((self._masses * gaps**2 / self._masses.sum(1, keepdims=True)).sum()))

    def sigma_points(self, axes: int) -> np.ndarray:
        """(row, point, column): two on each of so many `axes`. Spare axes give the mean."""
        masses = self._masses / self._masses.sum(axis=1, keepdims=True)
        members, z = self._groups.shape[1], self._z
        moments = masses.swapaxes(1, 2) @ np.c_[z, (z[:, :, None] * z[:, None]).reshape(len(z), -1)]
        mean = moments[..., :members, None]
        covariance = moments[..., members:].reshape(self.modes.root.shape) - mean * mean.mT
        covariance = np.nan_to_num(covariance) + 1e-9 * np.eye(members)
        root = np.sqrt(covariance) if members == 1 else np.linalg.cholesky(covariance)
        unit = np.sqrt(axes) * np.r_[np.eye(axes), -np.eye(axes)][:, :members]
        centre = self.modes.centre + (self.modes.root * mean.mT).sum(axis=-1)
        scaled = self.modes.root * root if members == 1 else self.modes.root @ root
        return on_grid(centre, scaled, unit).reshape(len(masses), len(unit), -1)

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
