"""The outer integral from independent replicates of weighted draws."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import special

from bayestwin.derivation.meter import Meter
from bayestwin.derivation.outer import Outer
from bayestwin.derivation.remainder import Remainder
from bayestwin.derivation.rules.rule import Proposal
from bayestwin.derivation.solution import Precision
from bayestwin.derivation.threads import in_threads
from bayestwin.errors import NotDerivable
from bayestwin.integration.integral import ceiling_of
from bayestwin.integration.nodes import Weighted, standard_error
from bayestwin.maps.tails import pareto_k_of
from bayestwin.results.derivation import Step

# With so many replicates an error is known to 13%, and 1.96 of it, widened, covers 95%.
REPLICATES, _STUDENT = 32, 1.04
# Of many errors from these replicates, the largest is so many times too large.
LARGEST_OF_MANY = 1.3
# The aims are pursued for about 3 s of work. Beyond that, errors in sds may be so many times the
# aim, which by default is an effective size of 6,000. The largest of some hundred
# measured errors is then under 0.02 sds.
_USUAL_WORK, _SLACK = 1e9, 2.58
# The draws take at most 1 GB. If the pilot was too hopeful, they may grow so many times.
_MOST_NUMBERS, _MOST_GROWTH = 2**27, 6
# A twin is declined above this Pareto k (Vehtari et al. 2024), or below this effective size.
_MOST_PARETO_K, _LEAST_SIZE = 0.7, 1000
# An evidence is reliable up to an error of 0.02 nats, and the rules add a little to this.
_MOST_SE = 0.018
# Above this Pareto k the weights have no variance. That is worth a cheap refit, if one of them is
# so many times their mean.
_SOUND_K, _LARGE = 0.5, 60
# A tail does not matter if no one weight holds this share of the sum.
_NOTICED = 1e-3
# Only the widest draws may lie where rounding hides the density. They hold far less of the mass.
_MOST_LOST = 0.005
# Drawing by rejection ignores the heaviest weights, up to this share. That is under our own error.
_CLIPPED = 0.005


class DrawSource(Protocol):
    """Weighted draws of the `remainder`. `variance` is that of their log weights."""

    @property
    def variance(self) -> float: ...

    @property
    def remainder(self) -> Remainder: ...

    @property
    def draw_work(self) -> float: ...

    def replicate(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """About so many rows, and log weights whose mean is the integral."""

    @property
    def most_refits(self) -> int: ...

    def refit(self, points: Weighted, rng: np.random.Generator) -> None:
        """A pilot is too small to see a funnel's neck, which all the draws do."""

    def steps(self, draws: int) -> Sequence[Step]: ...


def draws_needed(source: DrawSource, precision: Precision) -> float:
    inflation = np.exp(source.variance)
    wanted = max(inflation / precision.sds**2, (inflation - 0.9) / precision.nats**2)
    if not precision.demanded:
        usual = _USUAL_WORK / (source.draw_work + 100 * source.remainder.size)
        wanted = min(wanted, max(inflation / (_SLACK * precision.sds) ** 2, usual))
    # However coarse the aim, fewer draws would be declined.
    return min(max(wanted, inflation * 1.5 * _LEAST_SIZE), _MOST_NUMBERS / source.remainder.size)


class WeightedSample:
    def __init__(
        self,
        source: DrawSource,
        precision: Precision,
        rng: np.random.Generator,
        meter: Meter,
    ) -> None:
        self.remainder, self._source = source.remainder, source
        refits_left = source.most_refits
        while not self._weighed(precision, refits_left > 0, rng, meter):
            source.refit(self.points, rng)
            refits_left -= 1
        weights = self.points.weights
        if not (k := self._pareto_k) <= _MOST_PARETO_K:
            raise NotDerivable(
                f"its weights have a heavy tail, with a Pareto k of {k:.2f} where "
                f"{_MOST_PARETO_K} is allowed"
            )
        if not self.effective_size >= _LEAST_SIZE:
            raise NotDerivable(
                f"its {len(weights):,} weighted draws have an effective size of "
                f"{self.effective_size:.0f}, and it takes {_LEAST_SIZE:,}"
            )
        self.steps = source.steps(len(weights))

    def smaller(self, count: int) -> Weighted:
        """By systematic resampling, which keeps each heavy point as it is."""
        points = self.points
        chance = np.minimum(points.weights * count, 1)
        kept = np.diff(np.floor(chance.cumsum()), prepend=0) > 0
        weights = points.weights[kept] / chance[kept]
        return Weighted(points.rows[kept], weights / weights.sum(), points.replicate[kept])

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        ceiling = ceiling_of(self.points.weights, _CLIPPED)
        kept: list[np.ndarray] = []
        while (missing := count - sum(map(len, kept))) > 0:
            most = min(int(missing * ceiling) + 16, _MOST_NUMBERS // 16 // self.remainder.size)
            x, log_weights = self._source.replicate(-most, rng)
            ratio = log_weights - self.log_value - np.log(ceiling)
            kept.append(x[-rng.standard_exponential(len(x)) < ratio])
        return rng.permutation(np.concatenate(kept))[:count]

    def _weighed(
        self, precision: Precision, may_refit: bool, rng: np.random.Generator, meter: Meter
    ) -> bool:
        """Draw until the aims are met, unless the first draws show that a refit is due."""
        source = self._source
        count = int(draws_needed(source, precision) / REPLICATES) + 1
        parts: list[tuple[np.ndarray, np.ndarray]] = []
        wanted = REPLICATES
        while len(parts) < wanted:
            meter.now("Weighing draws", (wanted - len(parts)) * count * source.draw_work)
            parts += (source.replicate(count, each) for each in rng.spawn(wanted - len(parts)))
            self._pool(parts)
            if may_refit and self._is_worse_than_its_pilot():
                return False
            short = (_SLACK * precision.sds) ** -2 / self.effective_size
            short = max(
                short, (self.se / (precision.nats if precision.demanded else _MOST_SE)) ** 2
            )
            room = min(_MOST_GROWTH * REPLICATES, _MOST_NUMBERS // parts[0][0].size)
            is_short = short > (1 if precision.demanded else 1.1)
            wanted = min(int(1.1 * short * len(parts)) * is_short, room)
        return True

    def _is_worse_than_its_pilot(self) -> bool:
        weights, source = self.points.weights, self._source
        is_cheap = len(weights) * source.draw_work < 10 * _USUAL_WORK
        if is_cheap and weights.max() * len(weights) > _LARGE and pareto_k_of(weights) > _SOUND_K:
            return True
        expected = len(weights) * np.exp(-source.variance)
        return self._pareto_k > _MOST_PARETO_K or self.points.effective_size < expected / 2

    @property
    def _pareto_k(self) -> float:
        weights = self.points.weights
        return pareto_k_of(weights) if weights.max() > _NOTICED else 0.0

    def _pool(self, parts: list[tuple[np.ndarray, np.ndarray]]) -> None:
        given = np.array([each for _, each in parts])
        if (lost := np.isnan(given).mean()) > _MOST_LOST:
            raise NotDerivable(
                f"rounding hides the density at {lost:.1%} of its draws, as deep in a funnel; "
                "use the non-centred form, or a prior that keeps the sd away from zero"
            )
        log_weights = np.fmax(given, -np.inf)
        self.log_value = float(special.logsumexp(log_weights) - np.log(log_weights.size))
        if not np.isfinite(self.log_value):
            raise NotDerivable("its density is zero at every draw")
        weights = np.exp(log_weights - self.log_value)
        self.se = _STUDENT * float(standard_error(weights.mean(axis=1)))
        rows = np.concatenate([x for x, _ in parts])
        # The parts become views, so that the draws are held once.
        parts[:] = zip(np.split(rows, len(parts)), given, strict=True)
        replicate = np.arange(len(parts)).repeat(weights.shape[1])
        points = Weighted(rows, weights.ravel() / weights.size, replicate)
        rows[points.weights == 0] = rows[points.weights.argmax()]
        self.points, self.effective_size = (
            points,
            min(points.effective_size, measured_size(points)),
        )


def measured_size(points: Weighted) -> float:
    """What the replicates show, for the worst of some columns. Draws may share a hyperparameter."""
    columns = np.unique(np.linspace(0, 1, 64) * (points.rows.shape[1] - 1) // 1).astype(int)
    X = points.rows[:, columns]
    z = (X - points.weights @ X) / np.sqrt(points.weights @ (X - points.weights @ X) ** 2)
    errors = np.sort(points.error_of_mean(z))[::-1]
    return float((errors[0] / (LARGEST_OF_MANY if len(errors) > 8 else 1)) ** -2)


@dataclass(frozen=True, eq=False)
class UnderLayout:
    """Sobol' points under a layout, with draws from a proposal's conditional at each."""

    plan: Remainder
    outer: Outer | None
    meter: Meter

    @property
    def remainder(self) -> Remainder:
        return self.plan.base if isinstance(self.plan, Proposal) else self.plan

    @property
    def variance(self) -> float:
        of_field = self.plan.variance if isinstance(self.plan, Proposal) else 0.0
        return of_field - (np.log(self.outer.rounds[-1].efficiency) if self.outer else 0.0)

    @property
    def draw_work(self) -> float:
        of_field = self.plan.draw_work if isinstance(self.plan, Proposal) else 0.0
        return of_field + self.plan.work / self._sharing

    def estimate(self, U: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The log of an unbiased estimate of the plan's true density."""
        draws = int(np.ceil(np.expm1(getattr(self.plan, "variance", 0)) / 0.2)) or 1
        return special.logsumexp(self._at(U, draws, rng, keep=False)[1], axis=1) - np.log(draws)

    def replicate(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """A negative count asks for draws that share nothing."""
        U, log_q = np.empty((1, 0)), np.zeros(1)
        if self.outer:
            mixture = self.outer.layout.mixture
            least = 19 * 2 ** min(self.plan.size // 2, 3) * min(len(mixture), 4)
            counts = mixture.counts(max(count // self._sharing, least))
            if count < 0:
                phi = mixture.draw(counts, -count, rng)
            else:
                phi = mixture.nodes(counts, int(rng.integers(2**62)), range(1))[0]
            U = self.outer.coordinates(phi)
            log_q = mixture.log_density(phi, counts) - self.outer.coordinates.log_jacobian(phi)
        draws = -(-abs(count) // len(U)) if isinstance(self.plan, Proposal) else 1
        if isinstance(self.plan, Proposal) and count > 0:
            # Draws are worth having until they cost as much as their conditional.
            draws = max(draws, min(int(self.plan.work / self.plan.draw_work), self._sharing))
        x, log_weights = self._at(U, draws, rng)
        return x, (log_weights - log_q[:, None]).ravel()

    @property
    def most_refits(self) -> int:
        """Weights that stay heavy after one come from the field, which no layout mends."""
        return int(bool(self.outer))

    def refit(self, points: Weighted, rng: np.random.Generator) -> None:
        assert self.outer
        own = self.remainder.columns.searchsorted(self.plan.columns)
        phi = self.outer.coordinates.inverse(points.rows[:, own])
        self.outer.layout = self.outer.layout.refitted(points.at(phi), rng)

    def steps(self, draws: int) -> Sequence[Step]:
        inner = [self.plan.step()] if isinstance(self.plan, Proposal) else []
        if not self.outer:
            return inner
        outer = Step(
            rule="importance",
            variables=self.plan.names,
            dimensions=self.plan.size,
            points=draws,
            starts=self.outer.search.climbs,
            method="by importance sampling",
            description=(
                "The integral over $variables ($dimensions) was taken under a fitted mixture, on "
                "$points weighted draws, after a search for modes from $starts starting points."
            ),
            formula=r"$after = \int $before \, dx",
        )
        return [*inner, outer]

    @property
    def _sharing(self) -> int:
        """So many draws share a point, which makes its conditional a seventh of their work."""
        if not isinstance(self.plan, Proposal):
            return 1
        most = 16 if self.outer else 10**9
        return int(np.clip(6 * self.plan.work / self.plan.draw_work, 1, most))

    def _at(
        self, U: np.ndarray, draws: int, rng: np.random.Generator, keep: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        """Rows of the remainder, and log weights (row of U, draw)."""
        plan = self.plan
        if not isinstance(plan, Proposal):
            return U, np.fmax(self.meter.counted(plan.where_known, plan.work)(U), -np.inf)[:, None]

        def draw(batch: tuple[np.ndarray, np.random.Generator]) -> tuple[np.ndarray, np.ndarray]:
            points = plan.filled(U[batch[0]])
            x, log_weights = plan.weighted_draws(points, draws, batch[1])
            return plan.completed(points, x)[:, plan.base.columns if keep else []], log_weights

        batches = list(plan.batches(len(U), max(plan.work / 8, draws * plan.base.work)))
        # An even number of equal batches keeps two cores busy.
        batches = np.array_split(np.arange(len(U)), min(len(batches) + len(batches) % 2, len(U)))
        with self.meter.timing(len(U) * (plan.work + draws * plan.draw_work)):
            seeded = zip(batches, rng.spawn(len(batches)), strict=True)
            parts = in_threads(draw, seeded, is_warm=True)
        return np.concatenate([x for x, _ in parts]), np.concatenate([w for _, w in parts])
