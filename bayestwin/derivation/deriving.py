"""From a density to its derivation: plan, integrate, and check."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import xarray as xr

from bayestwin.density.interface import Density, Parameter
from bayestwin.density.structure import Structure
from bayestwin.derivation import planner
from bayestwin.derivation.declining import declining
from bayestwin.derivation.guard import Guarded, guarded, points_to_guard
from bayestwin.derivation.marginals import tabulated
from bayestwin.derivation.meter import Meter
from bayestwin.derivation.outer import Outer
from bayestwin.derivation.quadrature import NothingLeft, Quadrature
from bayestwin.derivation.remainder import Remainder
from bayestwin.derivation.rules.rule import completed, rules_of
from bayestwin.derivation.solution import Precision, Solution
from bayestwin.errors import NoPosterior, NotDerivable
from bayestwin.execution.progress import Progress, no_progress
from bayestwin.integration.marginals import MarginalTable
from bayestwin.results.derivation import Step

# A plan of more work would take half an hour. After a failure, another may take about a minute.
_MOST_WORK, _MOST_WORK_AGAIN, _MOST_PLANS = 2e12, 1e11, 3
# Discrete predictions stay in the model, with marginals, if they cost at most so many times more.
_PREDICTIONS_COST = 5.0
# In nats. Rounding and the groups' grids may add this much, however fine the aim.
_MOST_RULES_ERROR = 0.005


@dataclass(frozen=True, eq=False, repr=False)
class Derivation:
    """The evidence is known from the start. The rest is computed on request.

    `whole` is the model as it was given. The solution may be of that without its predictions.
    """

    whole: Density
    solution: Solution
    guarded: Guarded
    precision: Precision
    seed: int

    @property
    def density(self) -> Density:
        return self.solution.remainder.whole

    @property
    def log_integral(self) -> float:
        """log ∫ p(θ, D) dθ with the constants that the model has, even under an improper prior."""
        return self.solution.log_value + self.guarded.log_weight

    @property
    def log_evidence(self) -> float | None:
        return self.log_integral if self.density.has("constants") else None

    @property
    def se(self) -> float:
        errors = self.solution.se, self.guarded.nats, self.density.constant_se
        return float(np.linalg.norm(errors))

    @property
    def steps(self) -> tuple[Step, ...]:
        """The integrals and sums, from the innermost to the outermost."""
        return (*(rule.step() for rule in rules_of(self.solution.remainder)), *self.solution.steps)

    @property
    def proved(self) -> bool:
        return self.solution.remainder.structure().proved and self.solution.effective_size is None

    def marginals(
        self, variables: Sequence[Parameter], progress: Progress = no_progress
    ) -> dict[str, MarginalTable]:
        """Of every element of these parameters and Deterministics, by the element's name."""
        rng = np.random.default_rng([self.seed, 2])
        with declining():
            found = tabulated(self.solution, variables, self.precision, rng, Meter(progress))
        return {
            name: table
            for variable in variables
            for name, table in zip(variable.elements, found[variable.name], strict=True)
        }

    def sample(self, draws: int, *, chains: int = 4, seed: int | None = None) -> xr.DataTree:
        """Independent draws: what is left by rejection, and then each rule's from its conditional."""
        rng, remainder = np.random.default_rng(seed), self.solution.remainder
        with np.errstate(all="ignore"):
            points = completed(remainder, self.solution.draw(chains * draws, rng), rng)
        if self.whole is not self.density:
            values = self.whole.with_predictions(self.density.constrain(points), rng)
            points = self.whole.unconstrain(values)
        posterior = self.whole.labelled(points.reshape(chains, draws, -1))
        return xr.DataTree.from_dict({"posterior": posterior})


def derive(
    density: Density,
    seed: int = 0,
    precision: Precision = Precision(),  # noqa: B008 - it is frozen
    progress: Progress = no_progress,
) -> Derivation:
    """By the cheapest plan that succeeds. If none does, the first one's failure is the reason."""
    meter, failures = Meter(progress), []
    with declining():
        plans = plans_for(density)
        for plan in _affordable(plans, failures):
            try:
                with declining():
                    meter.start("Setting up", planner.cost_of(plan))
                    found = _solved(plan, precision, np.random.default_rng(seed), meter)
                return Derivation(density, *found, precision, seed)
            except NoPosterior:
                raise
            except NotDerivable as failure:
                failures.append(f"{planner.subject_of(plan)}: {failure}")
        raise NotDerivable(failures[0] if failures else planner.obstacle_of(plans))


def plans_for(density: Density) -> list[Remainder]:
    """The cheapest first."""

    def of(model: Density) -> list[Remainder]:
        return planner.plans_of(Remainder(model, model.structure() or Structure(model)))

    plans = of(smaller := density.without_predictions())
    if smaller is not density:
        with suppress(NotDerivable):
            first = (whole := of(density))[0]
            is_cheap = planner.cost_of(first) <= _PREDICTIONS_COST * planner.cost_of(plans[0])
            return whole if planner.is_complete(first) and is_cheap else plans
    return plans


def _affordable(plans: list[Remainder], failures: list[str]) -> Iterator[Remainder]:
    for plan in filter(planner.is_complete, plans[:_MOST_PLANS]):
        if (cost := planner.cost_of(plan)) <= (_MOST_WORK_AGAIN if failures else _MOST_WORK):
            yield plan
        else:
            failures.append(
                f"{planner.subject_of(plan)}: it would take about {cost:.0e} operations, and the "
                f"limit is {_MOST_WORK:.0e}"
            )


def _solved(
    plan: Remainder, precision: Precision, rng: np.random.Generator, meter: Meter
) -> tuple[Solution, Guarded]:
    count, outer = points_to_guard(plan), Outer(plan, rng, meter) if plan.size else None
    if outer:
        outer.survey(outer.density, plan.work, rng)
    else:
        NothingLeft(plan)
    points = outer.draws(count, rng) if outer else plan.filled(np.empty((count, 0)))
    meter.now("Checking each step against the model's own density")
    checked = guarded(plan, points, precision.nats, rng)
    if not checked.nats <= max(_MOST_RULES_ERROR, precision.nats):
        raise NotDerivable(
            f"rounding and the groups' grids leave an error of {checked.nats:.1g} nats. If the "
            "data are far from zero, centre and scale them"
        )
    if outer:
        outer.fit(outer.density, rng)
    return Quadrature(outer, precision, rng, meter) if outer else NothingLeft(plan), checked
