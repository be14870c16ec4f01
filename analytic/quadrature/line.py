"""A distribution in one dimension, from adaptive quadrature of its unnormalised density."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.polynomial import polynomial
from numpy.typing import ArrayLike

from bayestwin.errors import QuadratureError

from .._input import Array
from ..distributions.marginals import normal_score
from ..distributions.solvers import peaks, quantile

# Exact for a polynomial of degree 15 on each panel.
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)
# A density this many nats below its peak is lost in rounding.
_NEGLIGIBLE = 40.0
_MOST_PANELS = 2000
_LOG_SCAN = np.linspace(-300, 300, 1201)


@dataclass(frozen=True, eq=False)
class Line:
    """p(t) ∝ exp(`log_kernel`(t)), by Gauss–Legendre rules on the panels between `edges`."""

    log_kernel: Callable[[Array], Array]
    edges: Array
    top: float

    @classmethod
    def of(cls, log_kernel: Callable[[Array], Array], scan: Array, widest: float) -> Self:
        """Halve panels until the density varies little on each. `scan` must bracket each mode."""
        edges = np.unique(np.r_[scan[0], peaks(log_kernel, scan), scan[-1]])
        top = float(log_kernel(edges).max())
        while len(edges) < _MOST_PANELS:
            values = log_kernel(np.linspace(edges[:-1], edges[1:], 5, axis=-1))
            highest, middles = values.max(axis=1), (edges[:-1] + edges[1:]) / 2
            with np.errstate(invalid="ignore"):  # the density may be zero on a whole panel
                depth, variation = top - highest, highest - values.min(axis=1)
            rough = (variation > 3 + depth / 3) & (depth < _NEGLIGIBLE)
            rough |= (np.diff(edges) > widest) & (depth < _NEGLIGIBLE / 2)
            if len(finer := np.union1d(edges, middles[rough])) == len(edges):
                break
            edges = finer
        return cls(log_kernel, edges, top)

    @cached_property
    def halved(self) -> Self:
        return replace(self, edges=np.union1d(self.edges, (self.edges[:-1] + self.edges[1:]) / 2))

    @property
    def decays(self) -> bool:
        """Whether the density is negligible at both ends, so that no mass is cut off."""
        return bool(self.log_kernel(self.edges[[0, -1]]).max() < self.top - _NEGLIGIBLE)

    @property
    def log_integral(self) -> float:
        return self.top + float(np.log(self._terms[1].sum()))

    @cached_property
    def rule(self) -> tuple[Array, Array]:
        """The nodes whose weights are not negligible, and those weights, which sum to 1."""
        nodes, masses = self._terms
        kept = masses > 1e-18 * masses.sum()
        return nodes[kept], masses[kept] / masses.sum()

    def logpdf(self, x: ArrayLike) -> Any:
        inside = self._clipped(x)
        outside = (inside != x) & ~np.isnan(inside)
        return np.where(outside, -np.inf, self.log_kernel(inside) - self.log_integral)[()]

    def pdf(self, x: ArrayLike) -> Any:
        return np.exp(self.logpdf(x))

    def cdf(self, x: ArrayLike) -> Any:
        return self._cumulative.tails(self._clipped(x))[0]

    def sf(self, x: ArrayLike) -> Any:
        return self._cumulative.tails(self._clipped(x))[1]

    def ppf(self, q: ArrayLike) -> Any:
        q, edges, below = np.asarray(q, float), self._cumulative.edges, self._cumulative.below
        panel = np.searchsorted(below[1:-1], q)
        low, high = edges[panel], edges[panel + 1]
        inner = quantile(self, q, low, high, np.clip(np.interp(q, below, edges), low, high))
        return np.select([q == 0, q == 1, (q > 0) & (q < 1)], [*self.support(), inner], np.nan)[()]

    def mean(self) -> float:
        return float(np.dot(*self.rule))

    def std(self) -> float:
        nodes, weights = self.rule
        return float(np.sqrt((nodes - self.mean()) ** 2 @ weights))

    def support(self) -> tuple[float, float]:
        return float(self.edges[0]), float(self.edges[-1])

    def normal_score(self, x: Array) -> Array:
        return np.where(self._clipped(x) == x, normal_score(self.cdf(x), self.sf(x)), np.nan)

    @cached_property
    def _terms(self) -> tuple[Array, Array]:
        """The nodes by (panel, node), and their masses relative to exp(`top`)."""
        half = np.diff(self.edges)[:, None] / 2
        nodes = self.edges[:-1, None] + half * (1 + _NODES)
        return nodes, half * _WEIGHTS * np.exp(self.log_kernel(nodes) - self.top)

    @cached_property
    def _cumulative(self) -> _Cumulative:
        # A part of a panel is integrated to half the order of a whole one, so panels are smaller.
        fine = self.halved.halved.halved
        return _Cumulative.of(fine.edges, fine._terms[1])

    def _clipped(self, x: ArrayLike) -> Array:
        return np.clip(np.asarray(x, dtype=np.float64), *self.support())


@dataclass(frozen=True, eq=False)
class _Cumulative:
    """A CDF as the integral of the polynomial through each panel's nodes, for many draws at once.

    `below` and `above` are the probabilities on either side of each edge.
    """

    edges: Array
    below: Array
    above: Array
    masses: Array
    antiderivatives: Array

    @classmethod
    def of(cls, edges: Array, terms: Array) -> Self:
        terms = terms / terms.sum()
        masses, densities = terms.sum(axis=1), polynomial.polyfit(_NODES, (terms / _WEIGHTS).T, 7)
        below, above = np.r_[0, np.cumsum(masses)], np.r_[np.cumsum(masses[::-1])[::-1], 0]
        return cls(
            edges, below, above, masses, np.asarray(polynomial.polyint(densities, lbnd=-1), float)
        )

    def tails(self, x: Array) -> tuple[Any, Any]:
        panel = np.searchsorted(self.edges[1:-1], x)
        low, high, mass = self.edges[panel], self.edges[panel + 1], self.masses[panel]
        u = 2 * (x - low) / (high - low) - 1
        part = polynomial.polyval(u, self.antiderivatives[:, panel], tensor=False).clip(0, mass)
        part = np.select([x == low, x == high], [0, mass], part)
        tails = self.below[panel] + part, self.above[panel + 1] + (mass - part)
        return np.minimum(tails[0], 1), np.minimum(tails[1], 1)


def log_scale_line(log_density: Callable[[Array], Array]) -> Line:
    """The distribution of t = log x, for p(x) ∝ exp(`log_density`(x)) on x > 0."""
    line = Line.of(partial(_with_jacobian, log_density), _LOG_SCAN, widest=1.0)
    if not line.decays:
        raise QuadratureError("the posterior extends beyond 1e±130; rescale the data or the prior")
    return line


def _with_jacobian(log_density: Callable[[Array], Array], t: Array) -> Array:
    with np.errstate(all="ignore"):
        values = log_density(np.exp(t)) + t
    return np.where(np.isnan(values), -np.inf, values)


@dataclass(frozen=True, eq=False)
class Exponentiated:
    """The distribution of x = exp(t), where t follows `line`. A missing moment is nan."""

    line: Line

    def pdf(self, x: ArrayLike) -> Any:
        return self.line.pdf(_log(x)) / np.maximum(x, np.finfo(np.float64).tiny)

    def cdf(self, x: ArrayLike) -> Any:
        return self.line.cdf(_log(x))

    def sf(self, x: ArrayLike) -> Any:
        return self.line.sf(_log(x))

    def ppf(self, q: ArrayLike) -> Any:
        ends = [np.equal(q, 0), np.equal(q, 1)]
        return np.select(ends, self.support(), np.exp(self.line.ppf(q)))[()]

    def mean(self) -> float:
        return self._moment(1, about=0.0)

    def std(self) -> float:
        return self._moment(2, about=self.mean()) ** 0.5

    def support(self) -> tuple[float, float]:
        return 0.0, np.inf

    def normal_score(self, x: Array) -> Array:
        return np.where((x > 0) & (x < np.inf), normal_score(self.cdf(x), self.sf(x)), np.nan)

    def _moment(self, power: int, about: float) -> float:
        """xᵏ p(x) reaches further into the tail than p(x), so it needs panels of its own."""
        line = self.line
        tilted = Line.of(lambda t: line.log_kernel(t) + power * t, _LOG_SCAN, widest=1.0)
        if not tilted.decays:
            return np.nan
        nodes, masses = replace(line, edges=np.union1d(line.edges, tilted.edges))._terms
        return float(np.sum(masses * (np.exp(nodes) - about) ** power) / masses.sum())


def _log(x: ArrayLike) -> Array:
    with np.errstate(divide="ignore"):
        return np.log(np.maximum(np.asarray(x, dtype=np.float64), 0))
