"""What the rules for small independent groups share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from bayestwin.density.structure import groups_of
from bayestwin.derivation.remainder import Remainder
from bayestwin.derivation.rules.rule import Conditional, Names, untouched
from bayestwin.errors import NotDerivable

# A variable with fewer elements costs less outside the groups than in them.
_LEAST_GROUPS = 3


def grouped(base: Remainder, names: Names, is_small: Callable[[np.ndarray], bool]) -> list[str]:
    """Add variables, largest first, while each array of groups (group, member) `is_small`."""
    chosen: list[str] = []
    for name in untouched(base, [n for n in names if base.size_of(n) >= _LEAST_GROUPS]):
        # Too many elements may be tied together even to list them.
        with suppress(NotDerivable):
            found = groups_of(base.structure(), base.columns_of([*chosen, name]))
            if sum(map(len, found)) > 1 and all(map(is_small, found)):
                chosen.append(name)
    return chosen


def why_not_grouped(base: Remainder, name: str) -> str:
    columns = base.columns_of([name])
    if len(columns) < _LEAST_GROUPS:
        return "it has too few elements to form groups"
    if not untouched(base, [name]):
        return "its elements are tied together by the variables that are integrated out"
    return base.structure().why_tied(columns)


class Together:
    """Independent conditionals as one. Each has the columns of its array of groups, row by row."""

    def __init__(self, parts: Sequence[Conditional], groups: Sequence[np.ndarray]) -> None:
        self.parts, columns = parts, np.concatenate(groups, axis=None)
        self._order = np.argsort(columns)
        self._own = np.split(np.argsort(self._order), np.cumsum([g.size for g in groups])[:-1])
        self.centre = self.joined([part.centre for part in parts])
        self.log_volume = np.sum([part.log_volume for part in parts], axis=0)
        self.rounding = np.sum([part.rounding for part in parts], axis=0)

    def from_scores(self, scores: np.ndarray) -> np.ndarray:
        return self.joined([part.from_scores(own) for part, own in self._split(scores)])

    def to_scores(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self.joined([part.to_scores(own, rng) for part, own in self._split(x)])

    def probes(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        x, log_ratios = zip(*(part.probes(own) for part, own in self._split(scores)), strict=True)
        return self.joined(x), np.sum(log_ratios, axis=0)

    def joined(self, parts: Sequence[np.ndarray]) -> np.ndarray:
        return np.concatenate(parts, axis=-1).take(self._order, axis=-1)

    def _split(self, x: np.ndarray) -> zip[tuple[Conditional, np.ndarray]]:
        return zip(self.parts, (x.take(own, axis=-1) for own in self._own), strict=True)


def tensor_grid(nodes: np.ndarray, dimensions: int) -> np.ndarray:
    return np.stack(np.meshgrid(*[nodes] * dimensions, indexing="ij"), -1).reshape(-1, dimensions)


def by_group(x: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """From (row, draw, column) to (row and group, draw, member)."""
    split = x.reshape(*x.shape[:2], *groups.shape).swapaxes(1, 2)
    return split.reshape(-1, x.shape[1], groups.shape[1])


def by_row(x: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The inverse of `by_group`."""
    split = x.reshape(-1, len(groups), *x.shape[1:]).swapaxes(1, 2)
    return split.reshape(len(split), x.shape[1], -1)
