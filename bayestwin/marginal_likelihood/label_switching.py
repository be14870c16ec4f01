"""Components that can swap labels: K! equal modes, of which one is integrated."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, product
from math import lgamma

import numpy as np

from bayestwin.density.interface import Density
from bayestwin.marginal_likelihood.wrapped import Wrapped

# These bound the time of the search for a symmetry.
_MOST_LABELS, _MOST_TRIED, _POINTS = 12, 256, 500
# An order is imposed only if the posterior's entropy then falls by this much more than log K!.
_LEAST_GAIN = 0.5


@dataclass(frozen=True)
class Labels:
    """`count` labels, which run along one axis of each of some parameters."""

    density: Density
    count: int
    axes: dict[str, int]

    def permuted(self, U: np.ndarray, orders: np.ndarray) -> np.ndarray:
        """The points with their labels in a new order, given as one row for each point."""
        values = self.density.constrain(U)
        for name, axis in self.axes.items():
            last = np.moveaxis(values[name], axis + 1, -1)
            index = orders.reshape(len(U), *[1] * (last.ndim - 2), self.count)
            values[name] = np.moveaxis(np.take_along_axis(last, index, -1), -1, axis + 1)
        return self.density.unconstrain(values)

    def shuffled(self, U: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self.permuted(U, rng.random((len(U), self.count)).argsort(axis=1))

    def keys(self, point: np.ndarray) -> np.ndarray:
        """The sets of columns, one for each label, that a change of labels merely exchanges."""
        swaps = np.tile(np.arange(self.count), (self.count - 1, 1))
        for label, swap in enumerate(swaps, 1):
            swap[[0, label]] = label, 0
        swapped = self.permuted(np.tile(point, (len(swaps), 1)), swaps)
        gaps = np.abs(swapped[:, :, None] - point)
        sources = np.column_stack([np.arange(len(point)), *gaps.argmin(axis=2)])
        is_exchanged = (gaps.min(axis=2) <= 1e-9 * np.abs(swapped)).all(axis=0)
        return sources[is_exchanged & (np.diff(np.sort(sources)) > 0).all(axis=1)]


class Ordered(Wrapped):
    """K! times the density where the `key` columns ascend, and zero elsewhere."""

    def __init__(self, labels: Labels, key: np.ndarray) -> None:
        super().__init__(labels.density)
        self.labels, self._key = labels, key

    def wrap(self, U: np.ndarray) -> np.ndarray:
        U, finite = U.copy(), np.isfinite(U).all(axis=1)
        U[finite] = self.labels.permuted(U[finite], U[finite][:, self._key].argsort(axis=1))
        return U

    def draw_prior(self, n: int, rng: np.random.Generator) -> np.ndarray:
        return self.wrap(self.base.draw_prior(n, rng))

    def log_density(self, U: np.ndarray) -> np.ndarray:
        return self.base.log_density(U) + self._log_factor(U)

    def log_density_and_gradient(self, U: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        log_p, gradient = self.base.log_density_and_gradient(U)
        return log_p + self._log_factor(U), gradient

    def log_prior_and_likelihood(self, U: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        prior, likelihood = self.base.log_prior_and_likelihood(U)
        return prior + self._log_factor(U), likelihood

    def _log_factor(self, U: np.ndarray) -> np.ndarray:
        ascends = (np.diff(U[:, self._key]) >= 0).all(axis=1)
        return np.where(ascends, lgamma(self.labels.count + 1), -np.inf)


def ordered(density: Density, draws: np.ndarray, rng: np.random.Generator) -> Ordered | None:
    """The density under the order that best parts the modes among these draws of the posterior.

    None if no relabelling leaves the density unchanged, or if the labels do not make modes.
    """
    draws = rng.permutation(draws)[:_POINTS]
    for labels in islice(_candidates(density), _MOST_TRIED):
        if not (_is_symmetric(labels, draws[:16], rng) and _is_symmetric(labels, draws, rng)):
            continue
        shuffled = labels.shuffled(draws, rng)
        keys = labels.keys(draws[0])
        # Of many columns, those that differ most between labels are the ones worth trying.
        gaps = np.diff(np.sort(draws[:, keys]), axis=-1)
        keys = keys[np.argsort(-(gaps.mean(axis=0) / gaps.std(axis=0)).min(axis=-1))[:8]]
        options = [Ordered(labels, key) for key in keys]
        entropies = [_entropy(option.wrap(shuffled)) for option in options]
        if options and min(entropies) + lgamma(labels.count + 1) < _entropy(shuffled) - _LEAST_GAIN:
            return options[int(np.argmin(entropies))]
    return None


def _candidates(density: Density) -> Iterator[Labels]:
    """For each number of labels, the choices of axes, those with the most parameters first."""
    lengths = {length for parameter in density.parameters for length in parameter.shape}
    for count in sorted(lengths & set(range(2, _MOST_LABELS + 1)), reverse=True):
        choices = {
            parameter.name: [*(at for at, n in enumerate(parameter.shape) if n == count), None]
            for parameter in density.parameters
            if count in parameter.shape
        }
        for chosen in islice(product(*choices.values()), _MOST_TRIED // 4):
            axes = {name: at for name, at in zip(choices, chosen, strict=True) if at is not None}
            if axes:
                yield Labels(density, count, axes)


def _is_symmetric(labels: Labels, draws: np.ndarray, rng: np.random.Generator) -> bool:
    """Whether the density keeps its value under new labels, at the draws and far from them."""
    density = labels.density
    points = np.vstack([draws, draws + 3 * draws.std(axis=0) * rng.standard_normal(draws.shape)])
    points = points[np.isfinite(density.log_density(points))]
    split = density.has("prior and likelihood")
    evaluate = density.log_prior_and_likelihood if split else density.log_density
    before, after = evaluate(points), evaluate(labels.shuffled(points, rng))
    # Far out, a round trip through the constrained scale can lose its digits.
    is_kept = np.atleast_2d(np.isclose(before, after, rtol=1e-8, atol=1e-6)).all(axis=0)
    return bool(is_kept[: len(draws)].all() and is_kept.mean() > 0.9)


def _entropy(U: np.ndarray) -> float:
    """That of independent normal columns with these variances, up to a constant."""
    return float(np.log(U.std(axis=0)).sum())
