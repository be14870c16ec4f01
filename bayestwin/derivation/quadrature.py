"""The outer integral in a few dimensions, to the precision that its caller needs."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from bayestwin.derivation.meter import Meter
from bayestwin.derivation.outer import USUAL_WORK, Outer
from bayestwin.derivation.remainder import Remainder
from bayestwin.derivation.solution import Precision
from bayestwin.errors import NotDerivable
from bayestwin.integration.integral import REPLICATES, integrals
from bayestwin.integration.nodes import Weighted
from bayestwin.results.derivation import Step

# Bounds on the nodes of the first rule. Quantiles need more than the evidence does, so a cheap
# density starts with many, and a costly one gets as many of its control variate.
_FIRST_POINTS, _CHEAP_POINTS = (1024, 2**15), 2**16
# On their own scale the parameters have heavier tails than φ, and perhaps no sd. So their moments
# hold a rule back only up to so many nodes.
_FOR_TAILS = 2**13
# Below this work a density is as cheap as its control variate.
_POLYNOMIAL_WORK = 3000.0
# This costs about a quarter of the effective size, in any dimension.
_WIDER = 0.5
# After about 20 s of work, errors of five times the aims will do. After ten times that, or on so
# many nodes, the rule stops in any case. So does one whose error is too large to shrink.
_ENOUGH_WORK, _SLACK, _MOST_POINTS, _HOPELESS = 2e10, 5.0, 2**20, 0.1


class SobolQuadrature:
    """Scrambled Sobol' points under the layout."""

    effective_size = None

    def __init__(
        self, outer: Outer, precision: Precision, rng: np.random.Generator, meter: Meter
    ) -> None:
        self.remainder, self._outer, work = outer.remainder, outer, outer.remainder.work
        effort = (Precision.sds / precision.sds) ** 2
        first = int(np.clip(effort * USUAL_WORK / work, *_FIRST_POINTS))
        is_costly = work > _POLYNOMIAL_WORK and first < _FIRST_POINTS[1]
        pilots = outer.rounds[-2:] if is_costly else ()
        # What a control variate leaves lies in the tails, so the nodes go further out.
        layout = outer.layout.widened(1 + is_costly * _WIDER / self.remainder.size**0.5)
        cheap = int(np.clip(_CHEAP_POINTS * effort, _CHEAP_POINTS / 4, _CHEAP_POINTS))
        values = self.remainder.structure().values(self.remainder.names)
        most_se = _SLACK * max(precision.nats, Precision.nats)
        meter.now("Integrating", 2 * first * work)
        for found in integrals(outer.density, layout, first, rng, pilots, cheap):
            count, X = len(found.nodes), found.nodes.rows
            if count < _FOR_TAILS:
                X = np.hstack([X, *values(self.remainder.filled(outer.coordinates(X)))])
            excess = max(found.se / precision.nats, found.moment_error(X) / precision.sds)
            is_enough = count * work > _ENOUGH_WORK and excess < _SLACK and not precision.demanded
            is_hopeless = count > 8 * first and not found.se < _HOPELESS
            is_hopeless |= found.lost > 2 * most_se
            is_last = count * work > 10 * _ENOUGH_WORK or count > _MOST_POINTS / 2**0.5
            if excess <= 1 or is_enough or is_hopeless or is_last:
                break
            meter.now("Integrating", count * work * max(min(excess, 8) - 1, 1))
        if not found.se <= most_se:
            causes = {
                ", as mass lies in a heavy tail, a funnel or a ridge": found.nodes.unreached,
                ", as rounding hides a part of it; centre and scale the data": found.lost,
                "": found.se / 3,
            }
            raise NotDerivable(
                f"its quadrature has a standard error of {found.se:.1g} nats at {count:,} points"
                + max(causes, key=causes.__getitem__)
            )
        self._integral, self.log_value, self.se = found, found.log_value, found.se

    @cached_property
    def points(self) -> Weighted:
        return self._in_columns(self._integral.points)

    @property
    def steps(self) -> Sequence[Step]:
        return [
            Step(
                rule="quadrature",
                variables=self.remainder.names,
                dimensions=self.remainder.size,
                points=len(self._integral.nodes),
                starts=self._outer.search.climbs,
                method="by quasi-Monte Carlo",
                description=(
                    "The integral over $variables ($dimensions) was taken on $points scrambled "
                    "Sobol' points, after a search for modes from $starts starting points."
                ),
                formula=r"$after = \int $before \, dx",
            )
        ]

    def smaller(self, count: int) -> Weighted:
        return self._in_columns(self._integral.smaller(count))

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self._outer.coordinates(self._integral.draw(self._outer.density, count, rng))

    def _in_columns(self, points: Weighted) -> Weighted:
        return points.at(self._outer.coordinates(points.rows))


class NothingLeft:
    """The rules took every variable, so each replicate has the one empty point."""

    effective_size, se, steps = None, 0.0, ()

    def __init__(self, remainder: Remainder) -> None:
        self.remainder, rows = remainder, np.empty((REPLICATES, 0))
        self.points = Weighted(rows, np.full(REPLICATES, 1 / REPLICATES), np.arange(REPLICATES))
        self.log_value = float(remainder.where_known(rows[:1])[0])
        if not np.isfinite(self.log_value):
            raise NotDerivable(
                "the integral is zero, infinite or lost to rounding. Check that the data identify "
                "each parameter that has a flat prior"
            )

    def smaller(self, count: int) -> Weighted:
        return self.points

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return np.empty((count, 0))
