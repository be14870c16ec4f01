"""What the derivation's rules leave of a model, as a density for SMC with the same evidence."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property

import numpy as np

from bayestwin.density.interface import Capability, Density, Values
from bayestwin.density.structure import Structure
from bayestwin.derivation.declining import declining
from bayestwin.derivation.deriving import plans_for
from bayestwin.derivation.guard import guarded
from bayestwin.derivation.remainder import Remainder
from bayestwin.derivation.rules.rule import completed, rules_of
from bayestwin.errors import NotDerivable
from bayestwin.integration.nodes import Weighted
from bayestwin.marginal_likelihood.dequantised import dequantised
from bayestwin.marginal_likelihood.moves import MOST_WITHOUT_GRADIENT
from bayestwin.marginal_likelihood.wrapped import Wrapped

# SMC takes millions of evaluations. So each may take this work, or so many times the model's own.
_MOST_WORK, _MOST_TIMES = 1e6, 16


def for_smc(density: Density, *, every_rule: bool = False) -> Density:
    """The density with its discrete parameters summed out, or else spread over intervals.

    With `every_rule`, Gaussian blocks go too, if SMC from the prior can take what is left.
    """
    density = density.without_predictions()
    if not (density.discrete or every_rule):
        return density
    plans: list[Remainder] = []
    with suppress(NotDerivable), declining():
        plans = [plan for plan in plans_for(density) if _suits(plan, every_rule)]
    for plan in sorted(plans, key=lambda plan: plan.size):
        with suppress(NotDerivable), declining():
            guarded(
                plan,
                Weighted.equal(plan.filled(plan.initial_point()[None])),
                0,
                np.random.default_rng(0),
            )
            return Marginalised(plan)
    return dequantised(density) if density.discrete else density


def _suits(plan: Remainder, every_rule: bool) -> bool:
    """A rule that is not a closed form can only be checked at draws of the posterior."""
    rules = rules_of(plan)
    if not rules or plan.discrete or not all(rule.is_closed_form for rule in rules):
        return False
    is_cheap = plan.rough_work <= max(_MOST_WORK, _MOST_TIMES * rules[0].base.work)
    only_discrete = all(set(rule.variables) <= set(plan.whole.discrete) for rule in rules)
    is_small = every_rule and plan.size <= MOST_WITHOUT_GRADIENT and plan.structure().proved
    return (is_cheap or not plan.size) and (only_discrete or is_small)


class Marginalised(Wrapped):
    """The `plan`'s density, with the marginal prior of the variables that it leaves."""

    def __init__(self, plan: Remainder) -> None:
        super().__init__(plan)
        self.plan, self.constant_se = plan, plan.whole.constant_se

    def why_not(self, capability: Capability) -> str | None:
        if capability in ("prior draws", "prior and likelihood"):
            return self.plan.whole.why_not("prior draws") or self.plan.whole.why_not(capability)
        return super().why_not(capability)

    def log_density(self, U: np.ndarray) -> np.ndarray:
        return self.plan.log_density(U)

    def log_density_and_gradient(self, U: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.plan.log_density_and_gradient(U)

    def log_prior_and_likelihood(self, U: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        prior = self._prior.log_density(U)
        with np.errstate(invalid="ignore"):
            return prior, np.fmax(self.plan.log_density(U) - prior, -np.inf)

    def draw_prior(self, n: int, rng: np.random.Generator) -> np.ndarray:
        return self.plan.whole.draw_prior(n, rng)[:, self.plan.columns]

    def initial_point(self) -> np.ndarray:
        return self.plan.initial_point()

    def constrain(self, U: np.ndarray) -> Values:
        return self.plan.constrain(U)

    def unconstrain(self, values: Mapping[str, np.ndarray]) -> np.ndarray:
        return self.plan.unconstrain(values)

    def to_base(self, U: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Points of the whole model, with the other variables drawn from their conditionals."""
        return completed(self.plan, U, rng)

    @cached_property
    def _prior(self) -> Density:
        """The same rules remove those variables on which the prior of the others depends."""
        model = self.plan.whole.prior_of(self.plan.names)
        assert model
        prior = Remainder(model, model.structure() or Structure(model))
        for rule in rules_of(self.plan):
            if names := [name for name in rule.variables if name in prior.names]:
                prior = type(rule)(prior, names)
        return prior
