"""From a density to its derivation: plan, integrate, and check."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
import xarray as xr

from bayestwin.density.interface import Density, Parameter
from bayestwin.density.probing import MOST_PROBED, ProbedStructure
from bayestwin.density.structure import Structure
from bayestwin.derivation import planner
from bayestwin.derivation.declining import declining
from bayestwin.derivation.guard import Guarded
from bayestwin.derivation.marginals import of_draws, tabulated
from bayestwin.derivation.meter import Meter
from bayestwin.derivation.preparing import Prepared, prepared
from bayestwin.derivation.remainder import Remainder
from bayestwin.derivation.rules.rule import MissedModes, completed, rules_of
from bayestwin.derivation.solution import Precision, Solution
from bayestwin.errors import NoPosterior, NotDerivable
from bayestwin.execution.progress import Progress, no_progress
from bayestwin.integration.marginals import MarginalTable
from bayestwin.results.derivation import Step

# A plan of more work would take half an hour. Plans beyond the first few differ only in details.
_MOST_WORK, _MOST_PLANS = 4e12, 4
# Discrete predictions stay in the model, with marginals, if they cost at most so many times more.
_PREDICTIONS_COST = 5.0
# A proved plan stands if it leaves so few dimensions, or if probes would add over 2% to its cost.
_FEW_DIMENSIONS, _PROBES_COST = 6, 250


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

    @property
    def effective_size(self) -> float | None:
        """Of the weights, if the answer rests on any."""
        return self.solution.effective_size or self.guarded.effective_size

    def marginals(
        self, variables: Sequence[Parameter], progress: Progress = no_progress, finer: bool = False
    ) -> dict[str, MarginalTable]:
        """Of every element of these parameters and Deterministics, by the element's name."""
        rng = np.random.default_rng([self.seed, 2])
        own = [
            each for each in variables if each in (*self.density.parameters, *self.density.derived)
        ]
        with declining():
            found = tabulated(self.solution, own, self.precision, rng, Meter(progress), finer)
            if predictions := [each.name for each in variables if each not in own]:
                found |= of_draws(
                    self.solution, partial(self.values, predictions), predictions, rng
                )
        return {
            name: table
            for variable in variables
            for name, table in zip(variable.elements, found[variable.name], strict=True)
        }

    def sample(self, draws: int, *, chains: int = 4, seed: int | None = None) -> xr.DataTree:
        """Independent draws: what is left by rejection, and the rest from the conditionals."""
        rng = np.random.default_rng(seed)
        with np.errstate(all="ignore"):
            points = self._completed(self.solution.draw(chains * draws, rng), rng)
        posterior = self.whole.labelled(points.reshape(chains, draws, -1))
        return xr.DataTree.from_dict({"posterior": posterior})

    def _completed(self, U: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Points of the `whole` model."""
        points = completed(self.solution.remainder, U, rng)
        if self.whole is self.density:
            return points
        return self.whole.unconstrain(
            self.whole.with_predictions(self.density.constrain(points), rng)
        )

    def values(self, names: list[str], U: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
        """Draws (row, element) of these variables, given points of what the rules left."""
        values = self.whole.constrain(self._completed(U, rng))
        return [values[name].reshape(len(U), -1).astype(float) for name in names]


def derive(
    density: Density,
    seed: int = 0,
    precision: Precision = Precision(),  # noqa: B008 - it is frozen
    progress: Progress = no_progress,
) -> Derivation:
    """By the cheapest plan that succeeds. If none does, the first one's failure is the reason.

    A plan's cost is a guess until it has been prepared, and is then measured.
    """
    meter, rng = Meter(progress), np.random.default_rng(seed)
    failures: list[str] = []
    with declining():
        plans = plans_for(density)
        waiting: list[Remainder | Prepared] = [*filter(planner.is_complete, plans[:_MOST_PLANS])]
        while waiting:
            waiting.remove(next_up := min(waiting, key=_cost_of))
            plan = next_up.plan if isinstance(next_up, Prepared) else next_up
            try:
                if (cost := _cost_of(next_up)) > _MOST_WORK:
                    raise NotDerivable(
                        f"it would take about {cost:.0e} operations, and the limit is "
                        f"{_MOST_WORK:.0e}"
                    )
                with declining():
                    if isinstance(next_up, Prepared):
                        return Derivation(
                            density, next_up.solve(), next_up.guarded, precision, seed
                        )
                    waiting.append(prepared(plan, precision, rng, meter))
            except NoPosterior:
                raise
            except NotDerivable as failure:
                failures.append(f"{planner.subject_of(plan)}: {failure}")
                if isinstance(failure, MissedModes):
                    for each in (*plans, *(rule.base for p in plans for rule in rules_of(p))):
                        each.missed_modes = [failure.points]
        raise NotDerivable(failures[0] if failures else planner.obstacle_of(plans))


def _cost_of(plan: Remainder | Prepared) -> float:
    """A guess is about four times what is left once a plan is prepared, which takes the rest."""
    return plan.cost if isinstance(plan, Prepared) else planner.cost_of(plan)


def plans_for(density: Density) -> list[Remainder]:
    """The cheapest first."""

    def of(model: Density) -> list[Remainder]:
        proved = model.structure()
        plans = planner.plans_of(Remainder(model, proved or Structure(model)))
        if _is_worth_probing(model, plans[0] if proved else None):
            with suppress(NotDerivable):
                probed = planner.plans_of(Remainder(model, ProbedStructure(model)))
                plans = planner.in_order([*plans, *probed] if proved else probed)
        return plans

    plans = of(smaller := density.without_predictions())
    if smaller is not density:
        with suppress(NotDerivable):
            first = (whole := of(density))[0]
            is_cheap = planner.cost_of(first) <= _PREDICTIONS_COST * planner.cost_of(plans[0])
            return whole if planner.is_complete(first) and is_cheap else plans
    return plans


def _is_worth_probing(model: Density, best: Remainder | None) -> bool:
    """Probes may show what a graph cannot prove, as through `scan`."""
    if best and planner.is_complete(best):
        is_costly = planner.cost_of(best) > _PROBES_COST * model.size * best.structure().work
        if not (is_costly and (planner.is_weighted(best) or best.size > _FEW_DIMENSIONS)):
            return False
    if model.discrete or not 0 < model.size <= MOST_PROBED or not model.has("gradient"):
        return False
    # Probes see only the component of a mixture that is the largest where they stand.
    return not len(model.other_starts())
