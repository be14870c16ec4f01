"""Discrete variables with finitely many values, summed out by enumeration."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property

import numpy as np
from scipy import special

from bayestwin.density.interface import Capability
from bayestwin.density.structure import Sums, groups_of
from bayestwin.derivation.grids import cell_of
from bayestwin.derivation.remainder import Remainder
from bayestwin.derivation.rules.groups import Together, by_group, by_row, grouped, why_not_grouped
from bayestwin.derivation.rules.rule import Names, Rule
from bayestwin.errors import NotDerivable
from bayestwin.results.derivation import Step

# Each joint value costs one evaluation of the density, at each of some thousand points.
MOST_STATES, _MOST_GROUP_STATES = 4096, 256


class Discrete(Rule):
    """Small groups that are independent given the rest, such as labels, or else one group of all.

    That one group is summed over the base's own density, so it can follow any other rule.
    """

    name = "discrete"

    def __init__(self, base: Remainder, variables: Names) -> None:
        super().__init__(base, variables)
        self._is_joint = set(variables) != set(_in_small_groups(base))
        structure = base.structure()
        arrays = [self.removed[None]] if self._is_joint else groups_of(structure, self.removed)
        self._states = [_States(each, *structure.ranges(each.ravel())) for each in arrays]
        self.evaluations = sum(len(each.values) for each in self._states)

    @classmethod
    def matches(cls, base: Remainder) -> Iterator[Names]:
        if base.discrete and (names := _in_small_groups(base)):
            yield names
        elif base.discrete:
            with suppress(NotDerivable):
                if _count_states(base, base.columns_of(base.discrete)[None]) <= MOST_STATES:
                    yield base.discrete

    @classmethod
    def obstacle(cls, base: Remainder, name: str) -> str | None:
        if name not in base.discrete:
            return None
        base.structure().ranges(base.columns_of(base.discrete))
        return (
            f"the discrete variables have more than {MOST_STATES:,} joint values, and "
            + why_not_grouped(base, name)
        )

    def given(self, points: np.ndarray) -> Together:
        parts = [
            _DiscreteConditional(states, self._heights(states, sums, points))
            for states, sums in zip(self._states, self._sums, strict=True)
        ]
        return Together(parts, [each.groups for each in self._states])

    def step(self) -> Step:
        groups = sum(len(each.groups) for each in self._states)
        in_groups = (
            "Given the rest, the elements of $variables fall into $groups. Each was summed over "
            "its $points values.",
            r"$before = \prod_j g_j(x_j$rest), \quad $after = \prod_j \sum_{x_j} g_j(x_j$rest)",
        )
        joint = (
            "The density was summed over the $points values of $variables.",
            r"$after = \sum_x $before",
        )
        description, formula = joint if self._is_joint else in_groups
        return Step(
            rule=self.name,
            variables=self.variables,
            dimensions=len(self.removed),
            groups=groups,
            points=max(len(each.values) for each in self._states),
            method="by enumeration",
            description=description,
            formula=formula,
        )

    @property
    def work(self) -> float:
        return self.evaluations * self.base.work if self._is_joint else self.rough_work

    @property
    def rough_work(self) -> float:
        return self.evaluations * self.base.rough_work if self._is_joint else super().rough_work

    def why_not(self, capability: Capability) -> str | None:
        if capability == "gradient" and not self._is_joint:
            return "a sum over groups of discrete variables has no gradient"
        return super().why_not(capability)

    def gradient_at(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean of the states' gradients, by their probabilities."""
        log_p, gradient = self._in_every_state(self.base.gradient_at, points)
        masses = special.softmax(log_p, axis=1)
        return special.logsumexp(log_p, 1), np.einsum("ik,ikj->ij", masses, np.nan_to_num(gradient))

    def _heights(self, states: _States, sums: Sums | None, points: np.ndarray) -> np.ndarray:
        """(row, state, group). A state that is lost to rounding makes its whole row unknown."""
        if sums is None:
            heights, rounding = self._in_every_state(self.base.at, points)
            return np.where(rounding < 0.1, heights, np.nan)[..., None]
        x = states.values.reshape(len(states.values), -1)[:, np.argsort(states.groups, axis=None)]
        return sums(points, np.broadcast_to(x, (len(points), *x.shape)))

    def _in_every_state(
        self, function: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]], points: np.ndarray
    ) -> list[np.ndarray]:
        values, parts = self._states[0].values[:, 0], []
        for pairs in self.base.batches(len(points) * len(values)):
            rows, states = np.divmod(pairs, len(values))
            parts.append(function(self.completed(points[rows], values[states, None])))
        joined = map(np.concatenate, zip(*parts, strict=True))
        return [each.reshape(len(points), len(values), *each.shape[1:]) for each in joined]

    @cached_property
    def _sums(self) -> list[Sums | None]:
        sums = self.base.structure().sums
        return [None if self._is_joint else sums(each.groups) for each in self._states]


def _in_small_groups(base: Remainder) -> list[str]:
    def is_small(groups: np.ndarray) -> bool:
        most = MOST_STATES if groups.shape[1] == 1 else _MOST_GROUP_STATES
        return _count_states(base, groups) <= most

    return grouped(base, base.by_size(base.discrete), is_small)


def _count_states(base: Remainder, groups: np.ndarray) -> float:
    low, high = base.structure().ranges(groups.ravel())
    return float((high - low + 1).reshape(groups.shape).max(axis=0).prod())


class _States:
    """The `values` (state, group, member) of groups. A short range repeats its last value."""

    def __init__(self, groups: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
        self.groups, self.low = groups, low
        self.counts = (high - low + 1).reshape(groups.shape).max(axis=0).astype(int)
        offsets = np.indices(self.counts.tolist()).reshape(groups.shape[1], -1).T
        wanted = low.reshape(groups.shape) + offsets[:, None]
        # A value beyond a variable's range could be an index out of bounds.
        self.values = np.minimum(wanted, high.reshape(groups.shape))
        self.exists = (wanted == self.values).all(axis=-1)


class _DiscreteConditional:
    """The probability of each state of each group. A group's first column holds its one score."""

    def __init__(self, states: _States, heights: np.ndarray) -> None:
        self._states, self._groups = states, states.groups
        heights = np.where(states.exists, heights, -np.inf)
        likeliest = states.values[heights.argmax(axis=1), np.arange(len(self._groups))]
        self.centre = likeliest.reshape(len(heights), -1)
        self.rounding = np.where(np.isnan(heights).any(axis=(1, 2)), np.inf, 0.0)
        heights = heights - heights.max(axis=1, keepdims=True)
        self._heights = heights.swapaxes(1, 2).reshape(-1, len(states.values))
        self.log_volume = np.log(np.exp(heights).sum(axis=1)).sum(axis=1)

    def from_scores(self, scores: np.ndarray) -> np.ndarray:
        return self.probes(scores)[0]

    def to_scores(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        offsets = by_group(x - self._states.low, self._groups).astype(int)
        state = np.ravel_multi_index(np.moveaxis(offsets, -1, 0), self._states.counts, "clip")
        low, high = (np.take_along_axis(self._cdf, state + end, axis=1) for end in (0, 1))
        scores = np.full(offsets.shape, np.nan)
        scores[..., 0] = special.ndtri(rng.uniform(low, high).clip(1e-16, 1 - 1e-16))
        return by_row(scores, self._groups)

    def probes(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        uniforms = special.ndtr(by_group(scores, self._groups)[..., 0]).clip(1e-9, 1 - 1e-9)
        state, group = cell_of(self._cdf, uniforms), np.arange(len(uniforms)) % len(self._groups)
        heights = np.take_along_axis(self._heights, state, axis=1)[..., None]
        x = by_row(self._states.values[state, group[:, None]], self._groups)
        return x, by_row(heights, self._groups).sum(axis=-1)

    @cached_property
    def _cdf(self) -> np.ndarray:
        below = np.pad(np.exp(self._heights).cumsum(axis=1), ((0, 0), (1, 0)))
        return np.nan_to_num(below / below[:, -1:])
