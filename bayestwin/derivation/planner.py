"""The ways to apply the rules, and what each would cost."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from bayestwin.derivation.remainder import Remainder
from bayestwin.derivation.rules import RULES
from bayestwin.derivation.rules.rule import rules_of
from bayestwin.errors import NotDerivable

# Sobol' points reach 0.002 nats in so many dimensions, on the reference models.
MOST_DIMENSIONS = 12
# The evaluations that an outer integral takes: so many in no dimension, three times as many with
# each further one, and at most so many. They were counted on the reference models.
_EVALUATIONS, _GROWTH, _MOST_EVALUATIONS = 200.0, 3.0, 3e5
# What one evaluation costs beside the density, in the mixture and the tables.
_OVERHEAD = 1000.0


def plans_of(whole: Remainder) -> list[Remainder]:
    """What each sequence of rules leaves, the cheapest first. The whole model is one of them."""
    seen: set[frozenset[tuple[str, tuple[str, ...]]]] = set()

    def after(base: Remainder) -> Iterator[Remainder]:
        yield base
        for rule in RULES:
            # Too many elements may be tied together even to list them.
            with suppress(NotDerivable):
                for variables in list(rule.matches(base)):
                    made = rule(base, variables)
                    steps = frozenset((each.name, each.variables) for each in rules_of(made))
                    if steps not in seen:
                        seen.add(steps)
                        yield from after(made)

    return sorted(after(whole), key=lambda plan: (not is_complete(plan), cost_of(plan)))


def is_complete(plan: Remainder) -> bool:
    """Whether an outer integral can take what is left."""
    return not plan.discrete and plan.size <= MOST_DIMENSIONS


def cost_of(plan: Remainder) -> float:
    """In units of `Density.work`."""
    return evaluations_of(plan) * (plan.rough_work + _OVERHEAD) * (1 + plan.size / 100)


def evaluations_of(plan: Remainder) -> float:
    return min(_EVALUATIONS * _GROWTH ** min(plan.size, 20), _MOST_EVALUATIONS) if plan.size else 20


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
    if plan.discrete:
        return f"the discrete {name} cannot be summed out: {reasons}"
    return (
        f"{plan.size:,} dimensions are left for the outer integral, which takes {MOST_DIMENSIONS}. "
        f"The largest variable left is {name}: {reasons}"
    )
