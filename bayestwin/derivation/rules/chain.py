"""Discrete states that are tied in a chain or a tree, summed out from the leaves to the root."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

import numpy as np
from scipy import sparse, special
from scipy.sparse import csgraph

from bayestwin.density.structure import Sums
from bayestwin.derivation.remainder import Remainder
from bayestwin.derivation.rules.rule import Names, Rule, untouched
from bayestwin.errors import NotDerivable
from bayestwin.results.derivation import Step
from bayestwin.sparse.colouring import sharing_a_row

# The density is evaluated at each pair of values, so this is the 4,096 states of an enumeration.
_MOST_VALUES = 64


class Chain(Rule):
    """p(x) ∝ Πᵢ gᵢ(xᵢ, x of i's parent). A root is its own parent."""

    name = "chain"

    def __init__(self, base: Remainder, variables: Names) -> None:
        super().__init__(base, variables)
        self.parents, depths = _forest(base, self.removed)
        order = np.argsort(depths, kind="stable")
        self.levels = np.split(order, np.bincount(depths).cumsum()[:-1])
        self.low, high = base.structure().ranges(self.removed)
        self.count = int((high - self.low).max()) + 1
        self.exists = np.arange(self.count) <= (high - self.low)[:, None]
        # Even and odd depths take their values apart, so each pair meets all its joint values.
        pairs = np.indices((self.count,) * 2).reshape(2, -1).T
        self._is_odd = depths % 2 == 1
        self._settings = np.minimum(self.low + pairs[:, depths % 2], high)
        self.evaluations = 2.0 * self.count**2

    @classmethod
    def matches(cls, base: Remainder) -> Iterator[Names]:
        """All the discrete variables, or the arrays alone, as a scalar may tie all together."""
        names = untouched(base, base.discrete)
        for chosen in (names, [name for name in names if base.size_of(name) > 1]):
            with suppress(NotDerivable):
                if chosen and _forest(base, columns := base.columns_of(chosen))[1].max() > 1:
                    low, high = base.structure().ranges(columns)
                    if (high - low).max() < _MOST_VALUES:
                        yield chosen
                        return

    @classmethod
    def obstacle(cls, base: Remainder, name: str) -> str | None:
        return "they do not form a chain or a tree" if name in base.discrete else None

    def given(self, points: np.ndarray) -> _ChainConditional:
        x = np.broadcast_to(self._settings, (len(points), *self._settings.shape))
        found = self._sums(points, x).reshape(len(points), self.count, self.count, -1)
        tables = np.where(self._is_odd, found, found.swapaxes(1, 2)).transpose(3, 1, 2, 0)
        return _ChainConditional(self, np.where(self.exists[:, None, :, None], tables, -np.inf))

    def step(self) -> Step:
        return Step(
            rule=self.name,
            variables=self.variables,
            dimensions=len(self.removed),
            points=self.count,
            method="by elimination",
            description=(
                "The discrete states $variables ($dimensions) are tied in a chain or a tree. Each "
                "was summed over its $points values in turn, as in the forward algorithm."
            ),
            formula=(
                r"$before = \prod_i g_i(x_i, x_{\mathrm{parent}(i)}$rest), \quad "
                r"$after = \sum_{x_1} g_1 \sum_{x_2} g_2 \cdots"
            ),
        )

    @cached_property
    def _sums(self) -> Sums:
        return self.base.structure().sums(np.c_[self.removed, self.removed[self.parents]])


def _forest(base: Remainder, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The parent and the depth of each column. Raises `NotDerivable` if the ties have a cycle."""
    ties = base.structure().ties(columns)
    if np.diff(ties.indptr).max() <= 2:
        edges = sparse.triu(sharing_a_row(ties), k=1).tocsr()
        trees, labels = csgraph.connected_components(edges, directed=False)
        if edges.nnz == len(columns) - trees:
            roots = np.unique(labels, return_index=True)[1]
            depths, parents, _ = csgraph.dijkstra(
                edges, directed=False, indices=roots, return_predecessors=True, min_only=True
            )
            return np.where(parents < 0, np.arange(len(columns)), parents), depths.astype(int)
    raise NotDerivable("the states do not form a tree")


class _ChainConditional:
    """From the `tables` log gᵢ, as (state, its parent's value, its own value, row)."""

    def __init__(self, chain: Chain, tables: np.ndarray) -> None:
        self._chain, from_below = chain, np.zeros(tables[:, 0].shape)
        for level in reversed(chain.levels):
            tables[level] += from_below[level, None]
            np.add.at(from_below, chain.parents[level], np.logaddexp.reduce(tables[level], axis=2))
        # Now each is log p(own value | the parent's value).
        self._log_masses = np.fmax(tables - special.logsumexp(tables, 2, keepdims=True), -np.inf)
        self._rows = np.arange(tables.shape[-1])[:, None]
        likeliest = self._downwards(self._log_masses.argmax(axis=2)[..., None])
        self.centre = chain.low + likeliest[..., 0].T
        self.log_volume = -self._at(self._log_masses, likeliest).sum(axis=0)[:, 0]
        self.rounding = np.zeros(len(self.centre))

    def from_scores(self, scores: np.ndarray) -> np.ndarray:
        return self.probes(scores)[0]

    def to_scores(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        values = np.moveaxis(x - self._chain.low, -1, 0).astype(int).clip(0, self._chain.count - 1)
        masses = np.exp(self._at(self._log_masses, values))
        below = self._at(self._cdf, values) - rng.random(masses.shape) * masses
        return np.moveaxis(special.ndtri(below.clip(1e-16, 1 - 1e-16)), 0, -1)

    def probes(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        uniforms = np.moveaxis(special.ndtr(scores).clip(1e-9, 1 - 1e-9), -1, 0)[:, None]
        cdfs = (self._cdf[:, :, value, :, None] for value in range(self._chain.count - 1))
        values = self._downwards(np.sum([cdf < uniforms for cdf in cdfs], 0, np.int8))
        log_ratios = self._at(self._log_masses, values).sum(axis=0) + self.log_volume[:, None]
        return self._chain.low + np.moveaxis(values, 0, -1), log_ratios

    def _downwards(self, choices: np.ndarray) -> np.ndarray:
        """(state, row, draw), from what each state would take at each value of its parent."""
        values = np.zeros(choices[:, 0].shape, int)
        for level in self._chain.levels:
            of_parents = values[self._chain.parents[level], None]
            values[level] = np.take_along_axis(choices[level], of_parents, axis=1)[:, 0]
        return values

    def _at(self, tables: np.ndarray, values: np.ndarray) -> np.ndarray:
        states, parents = np.arange(len(values)), self._chain.parents
        of_parents = values[parents] * (parents != states)[:, None, None]
        return tables[states[:, None, None], of_parents, values, self._rows]

    @cached_property
    def _cdf(self) -> np.ndarray:
        return np.exp(self._log_masses).cumsum(axis=2)
