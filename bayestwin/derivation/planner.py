"""The ways to apply the rules, and what each would cost."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress

from bayestwin.derivation.remainder import Remainder
from bayestwin.derivation.rules import RULES
from bayestwin.derivation.rules.rule import Proposal, rules_of
from bayestwin.errors import NotDerivable

type _Steps = frozenset[tuple[str, tuple[str, ...]]]

# Sobol' points reach 0.002 nats in so many dimensions, on the reference models.
MOST_DIMENSIONS = 12
# Weighted draws take so many under a mixture, and so many under a map, which needs a gradient.
MOST_UNDER_LAYOUT, MOST_MAPPED = 24, 500
# Weighted draws with their annealing take about so many evaluations to reach the aims of a
# quadrature. A small map needs a quarter of that, and twice as many again at so many dimensions.
_WEIGHTED_EVALUATIONS, _USUAL_MAP = 4e5, 30
# The evaluations that an outer integral takes: so many in no dimension, 2.2 times as many with
# each further one, and at most so many. They were counted on the reference models.
_EVALUATIONS, _GROWTH, _MOST_EVALUATIONS = 200.0, 2.2, 3e5
# The search and the draws of a latent field took at least so many Hessians on those models.
_LEAST_CONDITIONALS = 1400
# About ten seconds.
_WORTH_OF_EXACT = 4e9
# What one evaluation costs beside the density, in the mixture and the tables.
_OVERHEAD = 1000.0


def plans_of(whole: Remainder) -> list[Remainder]:
    """What each sequence of rules leaves, the cheapest first. The whole model is one of them."""
    seen: set[_Steps] = set()

    def after(base: Remainder) -> Iterator[Remainder]:
        yield base
        for rule in () if isinstance(base, Proposal) else RULES:
            # Too many elements may be tied together even to list them.
            with suppress(NotDerivable):
                for variables in list(rule.matches(base)):
                    made = rule(base, variables)
                    if (steps := _steps_of(made)) not in seen:
                        seen.add(steps)
                        yield from after(made)

    return in_order(after(whole))


def in_order(plans: Iterable[Remainder]) -> list[Remainder]:
    """The cheapest first. Of two plans with the same steps, only a clearly cheaper second stays."""
    kept: dict[_Steps, Remainder] = {}
    for plan in plans:
        if (steps := _steps_of(plan)) not in kept or 2 * cost_of(plan) < cost_of(kept[steps]):
            kept[steps] = plan
    return sorted(kept.values(), key=lambda plan: (not is_complete(plan), cost_of(plan)))


def _steps_of(plan: Remainder) -> _Steps:
    return frozenset((rule.name, rule.variables) for rule in rules_of(plan))


def is_complete(plan: Remainder) -> bool:
    """Whether an outer integral can take what is left."""
    most = MOST_MAPPED if is_mapped(plan) else MOST_UNDER_LAYOUT
    # With nothing outside it, a small field is better served by a fitted map.
    is_needless = isinstance(plan, Proposal) and not plan.size and plan.base.size <= MOST_MAPPED
    return not plan.discrete and plan.size <= most and not is_needless


def is_weighted(plan: Remainder) -> bool:
    return isinstance(plan, Proposal) or plan.size > MOST_DIMENSIONS


def is_mapped(plan: Remainder) -> bool:
    """Whether its outer integral is under a fitted map, and not a mixture."""
    return plan.size > MOST_DIMENSIONS and plan.has("gradient")


def cost_of(plan: Remainder) -> float:
    """In units of `Density.work`. An exact answer is worth some seconds more."""
    return work_of(plan) + _WORTH_OF_EXACT * is_weighted(plan)


def work_of(plan: Remainder) -> float:
    each = (plan.rough_work + _OVERHEAD) * (1 + plan.size / 100)
    if is_mapped(plan):
        return _WEIGHTED_EVALUATIONS / 4 * each * (1 + (plan.size / _USUAL_MAP) ** 2)
    evaluations = min(_EVALUATIONS * _GROWTH ** min(plan.size, 20), _MOST_EVALUATIONS)
    if isinstance(plan, Proposal):
        # Weighted draws need fewer points of what is left than a quadrature does.
        evaluations = min(evaluations, _EVALUATIONS * plan.size**2)
        evaluations = max(evaluations, _LEAST_CONDITIONALS) if plan.size else 1
        return evaluations * each + _WEIGHTED_EVALUATIONS * (plan.base.rough_work + _OVERHEAD)
    return (evaluations if plan.size else 20) * each * (1 + 9 * is_weighted(plan))


def subject_of(plan: Remainder) -> str:
    """What a failure of this plan is about."""
    inner = ", ".join(name for rule in rules_of(plan) for name in rule.variables)
    parts = " and then over ".join(filter(None, [inner, ", ".join(plan.names)]))
    return f"in the integral over {parts}"


def obstacle_of(plans: list[Remainder]) -> str:
    """Why no rule takes the largest variable of the plan that leaves least."""
    plan = min(plans, key=lambda each: (len(each.columns_of(each.discrete)), each.size))
    name = plan.by_size(plan.discrete or plan.names)[0]
    reasons = ", and ".join(filter(None, (rule.obstacle(plan, name) for rule in RULES)))
    most = MOST_MAPPED if plan.has("gradient") else MOST_UNDER_LAYOUT
    if plan.discrete:
        return f"the discrete {name} cannot be summed out: {reasons}"
    return (
        f"{plan.size:,} dimensions are left for the outer integral, which takes {most}. "
        f"The largest variable left is {name}: {reasons}"
    )
