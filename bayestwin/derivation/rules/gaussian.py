"""A Gaussian block: log p = c(φ) + b(φ)ᵀx − ½ xᵀQ(φ)x, which integrates in closed form."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from math import log, pi

import numpy as np

from bayestwin.density.starts import scattered
from bayestwin.density.structure import Quadratic
from bayestwin.derivation.remainder import Remainder
from bayestwin.derivation.rules.rule import Correction, Names, Rule, rules_of, untouched
from bayestwin.errors import NotDerivable
from bayestwin.integration.nodes import Weighted
from bayestwin.results.derivation import Step
from bayestwin.sparse.cholesky import Factor

# As a share of the fall from the mode. It allows for an entry of Q that is rounded to 32 bits.
_FAR_GAP = 1e-4


class GaussianRule(Rule):
    name = "gaussian"
    evaluations = 5.0

    @classmethod
    def matches(cls, base: Remainder) -> Iterator[Names]:
        """The block grows greedily, largest variable first: `sd * z` allows one of the two."""
        chosen: list[str] = []
        why_not = base.structure().why_not_quadratic
        for name in untouched(base, base.continuous):
            if not (why_not(base.columns_of([name])) or why_not(base.columns_of([*chosen, name]))):
                chosen.append(name)
        if chosen:
            yield chosen

    @classmethod
    def obstacle(cls, base: Remainder, name: str) -> str | None:
        if name not in base.continuous:
            return None
        if reason := base.structure().why_not_quadratic(base.columns_of([name])):
            return f"it is not Gaussian, as {reason}"
        gone = ", ".join(each for rule in rules_of(base) for each in rule.variables)
        return f"it is not Gaussian together with {gone or 'the other variables'}"

    def given(self, points: np.ndarray) -> GaussianConditional:
        factor, b = self._quadratic(points)
        return GaussianConditional(factor, factor.solve(b).T)

    def refine(self, draws: Weighted, nats: float, rng: np.random.Generator) -> Correction:
        """A conjectured block must be quadratic at scattered points too, where a mode may hide."""
        if not self.structure().proved:
            point, conditional = draws.rows[:1], self.given(draws.rows[:1])
            starts = scattered(self.whole, 32, rng)
            x = np.r_[conditional.centre, starts[:, self.removed]][None]
            own = self.base.log_density(self.completed(point, x)[:, self.base.columns])
            falls = np.square(conditional.to_scores(x)[0]).sum(axis=-1) / 2
            if (np.abs(own - own[0] + falls) > _FAR_GAP * (falls + 100)).any():
                raise NotDerivable("it is quadratic near its mode, but not at scattered points")
        return Correction()

    def step(self) -> Step:
        return Step(
            rule=self.name,
            variables=self.variables,
            dimensions=len(self.removed),
            method="in closed form",
            description=(
                "The log density is quadratic in $variables ($dimensions), $shown, so this block "
                "was integrated in closed form."
            ),
            formula=(
                r"\log $before = c + b^\top x - \tfrac{1}{2} x^\top Q x, \quad \log $after = c + "
                r"\tfrac{1}{2} b^\top Q^{-1} b - \tfrac{1}{2} \log \det Q + "
                rf"\tfrac{{{len(self.removed)}}}{{2}} \log 2\pi"
            ),
        )

    @property
    def normal(self) -> Names:
        return self._quadratic.affine

    def moments(
        self, names: Names, points: np.ndarray, conditional: GaussianConditional
    ) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        return self._quadratic.moments(names, points, conditional.centre, conditional.factor)

    @property
    def work(self) -> float:
        return self.base.work + self._quadratic.work

    @property
    def rough_work(self) -> float:
        """A graph's quadratic takes a second to build, so its work is guessed."""
        return super().rough_work if self.structure().proved else self.work

    @cached_property
    def _quadratic(self) -> Quadratic:
        return self.base.structure().quadratic(self.removed)


class GaussianConditional:
    """N(centre, Q⁻¹). With Q = LLᵀ, the scores are Lᵀ(x − centre)."""

    def __init__(self, factor: Factor, centre: np.ndarray) -> None:
        self.factor, self.centre, size = factor, centre, centre.shape[1]
        self.log_volume = (size * log(2 * pi) - factor.log_det) / 2
        self.rounding = np.finfo(float).eps * np.sqrt(size) * factor.cancellation

    def from_scores(self, scores: np.ndarray) -> np.ndarray:
        offsets = self.factor.from_scores(np.moveaxis(scores, -1, 0))
        return self.centre[:, None] + np.moveaxis(offsets, 0, -1)

    def to_scores(self, x: np.ndarray, rng: np.random.Generator | None = None) -> np.ndarray:
        offsets = np.moveaxis(x - self.centre[:, None], -1, 0)
        return np.moveaxis(self.factor.to_scores(np.ascontiguousarray(offsets)), 0, -1)

    def probes(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        x = self.from_scores(scores)
        return x, -np.square(self.to_scores(x)).sum(axis=-1) / 2
