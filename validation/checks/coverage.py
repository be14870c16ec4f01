"""A stretch of a parameter that holds mass but no draw, as a small mode that a chain missed does.

Normal scores pull such a mode in, so it may move no statistic, yet rule the parameter's variance.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bayestwin.validation.checks.posterior import PosteriorTest
from bayestwin.validation.checks.stages import Look
from bayestwin.validation.checks.wording import percent

# Right draws leave a stretch that is so unlikely to be empty in one look of 10,000.
_CHANCE = 1e-4


@dataclass(frozen=True)
class CoveringTest(PosteriorTest):
    """For a numerical reference, under which a posterior may have modes that nobody expected."""

    def look(self, draws: np.ndarray, *, seed: int = 0, weak: str | None = None) -> Look:
        look = super().look(draws, seed=seed, weak=weak)
        if not look.passes:
            return look
        sizes = effective_sizes(look)
        for (name, marginal), x in zip(self._marginals.items(), draws.T, strict=True):
            edges = np.r_[-np.inf, np.unique(x), np.inf]
            mass = np.diff(np.r_[0, marginal.cdf(edges[1:-1]), 1])
            surprise = (mass.max() - self.reference.cdf_error / 2) * sizes[name]
            if surprise > threshold(sizes, name):
                return unvisited(look, name, edges, mass)
        return look


def effective_sizes(look: Look) -> dict[str, float]:
    own = [s for s in look.statistics if s.kind in ("mean", "scale") and not s.conditional]
    return {s.parameter: s.ess for s in sorted(own, key=lambda s: -s.ess)}


def threshold(sizes: Mapping[str, float], name: str) -> float:
    """Of n stretches between n draws, one holds a mass of t/n with a chance of about n·e⁻ᵗ."""
    return float(np.log(sizes[name] * len(sizes) / _CHANCE))


def unvisited(
    look: Look, name: str, edges: np.ndarray, mass: np.ndarray, *, by_reference: bool = False
) -> Look:
    """The look, kept from passing. An ESS says too little of far tails for this to fail it."""
    low, high = edges[mass.argmax() :][:2]
    where = f"between {low:.4g} and {high:.4g}"
    if not np.isfinite(high - low):
        where = f"above {low:.4g}" if np.isfinite(low) else f"below {high:.4g}"
    lacks, has = ("the reference has", "the draws have")[:: 1 if by_reference else -1]
    return replace(
        look,
        weak=f"{name}: {lacks} nothing {where}, where {has} {percent(mass.max())}",
        describe=partial(look.describe, remedy="a run that reaches there"),  # type: ignore[call-arg]
    )
