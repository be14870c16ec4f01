"""One plan's search, checks and pilot, after which the cost of finishing it is known."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bayestwin.derivation import planner
from bayestwin.derivation.guard import Guarded, guarded, points_to_guard
from bayestwin.derivation.importance import Importance
from bayestwin.derivation.meter import Meter
from bayestwin.derivation.outer import Outer
from bayestwin.derivation.quadrature import NothingLeft, SobolQuadrature
from bayestwin.derivation.remainder import Remainder
from bayestwin.derivation.rules.rule import Proposal
from bayestwin.derivation.solution import Precision, Solution
from bayestwin.derivation.weighing import DrawSource, UnderLayout, WeightedSample, draws_needed
from bayestwin.errors import NotDerivable
from bayestwin.integration.nodes import Weighted

# In nats. The rules may add this much error however fine the aim, and so much to weighted draws.
_MOST_RULES_ERROR, _WEIGHTED_NATS = 0.005, 0.01
# A grid can fail in a tail alone, so it is checked at draws that are 1.8 times as wide.
_FLATTENED = 0.3
# Above this efficiency, another round of weighted draws costs more than it can save.
_ENOUGH_EFFICIENCY = 0.75


@dataclass(frozen=True, eq=False)
class Prepared:
    """`solve` finishes the plan, at about this `cost` in work."""

    plan: Remainder
    guarded: Guarded
    cost: float
    solve: Callable[[], Solution]


def prepared(
    plan: Remainder, precision: Precision, rng: np.random.Generator, meter: Meter
) -> Prepared:
    is_weighted = planner.is_weighted(plan)
    meter.start("Setting up", planner.work_of(plan) / (10 if is_weighted else 1))
    nats = max(precision.nats, _WEIGHTED_NATS * (is_weighted and not precision.demanded))

    def checked(points: Weighted) -> Guarded:
        meter.now("Checking each step against the model's own density")
        found = guarded(plan, points, nats, rng)
        if not found.nats <= max(_MOST_RULES_ERROR, 1.5 * nats):
            raise NotDerivable(
                f"rounding and the groups' grids leave an error of {found.nats:.1g} nats. If the "
                "data are far from zero, centre and scale them"
            )
        return found

    def weighing(source: DrawSource, found: Guarded) -> Prepared:
        cost = draws_needed(source, precision) * source.draw_work
        solve = partial(WeightedSample, source, precision, rng, meter)
        return Prepared(plan, found, cost, solve)

    count = points_to_guard(plan)
    if planner.is_mapped(plan):
        importance = Importance(plan, rng, meter)
        found = checked(Weighted.equal(importance.points(count, rng)))
        importance.fit(rng)
        return weighing(importance, replace(found, nats=found.nats + importance.unseen))
    if not plan.size:
        if not is_weighted:
            NothingLeft(plan)
        found = checked(Weighted.equal(plan.filled(np.empty((count, 0)))))
        if is_weighted:
            return weighing(UnderLayout(plan, None, meter), found)
        return Prepared(plan, found, 0.0, partial(NothingLeft, plan))
    outer = Outer(plan, rng, meter)
    if isinstance(plan, Proposal):
        outer.glance(rng)
    else:
        outer.survey(outer.density, plan.work, rng)
    found = checked(outer.draws(count, rng, 1.0 if isinstance(plan, Proposal) else _FLATTENED))
    source = UnderLayout(plan, outer, meter)
    if isinstance(plan, Proposal):
        # Laplace's method may put the hyperparameters in the wrong place.
        estimate = outer.in_coordinates(partial(source.estimate, rng=rng))
        outer.survey(estimate, plan.work, rng)
        if outer.rounds[-1].efficiency < _ENOUGH_EFFICIENCY:
            outer.fit(estimate, rng)
    else:
        outer.fit(outer.density, rng)
    if is_weighted:
        return weighing(source, found)
    return Prepared(plan, found, 0.0, partial(SobolQuadrature, outer, precision, rng, meter))
