"""The posterior check against another run's draws or summaries, with the errors of both."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from bayestwin.integration.joint_scores import JointScores
from bayestwin.results.records import ParameterResult
from bayestwin.validation.checks import coverage, plot_data, rounding
from bayestwin.validation.checks.draws_test import BETTER_REFERENCE, DrawsTest, Variables
from bayestwin.validation.checks.measurements import Column, Measurements
from bayestwin.validation.checks.moments import HEAVY, Exact, Pair, in_own_units, kurtosis_of
from bayestwin.validation.checks.stages import MIN_ESS
from bayestwin.validation.checks.statistics import (
    TAIL,
    CheckStatistic,
    Measure,
    chain_precision,
    cross_products,
    degrees_of_freedom,
    location_and_scale,
    run_precision,
    suspect_pairs,
    tail_deviate,
    tails,
)
from bayestwin.validation.checks.wording import percent
from bayestwin.validation.references.estimates import Draws, Summary

# This share of the reference shapes the joint scores and is then set aside, as a fit flatters it.
_PILOT, _PILOT_PER_PARAMETER = 0.15, 5
# Among this many draws per tolerance, one that adds the tolerance to a variance is 10 sds out.
_ENOUGH_DRAWS = 100


@dataclass(frozen=True)
class TwoSampleTest(DrawsTest):
    """Both sets of draws are mapped to scores by the reference's ranks, and the scores compared."""

    needs = "draws"

    @property
    def _theirs(self) -> Draws:
        assert self.reference.draws
        return self.reference.draws

    def _measure(
        self, draws: np.ndarray, rng: np.random.Generator, variables: Variables | None
    ) -> Measurements:
        reference, marginals = self._theirs, self._theirs.distributions
        if too_few := self._too_few(draws):
            return too_few
        if reference.matrix.shape[1] < 4:
            return Measurements(warning="the reference has too few draws to judge by")
        if _share_draws(draws, reference.matrix):
            return Measurements(
                warning="these are the reference's own draws, so agreement shows nothing"
            )
        ours, theirs = (
            dict(zip(marginals, np.moveaxis(matrix, -1, 0).copy(), strict=True))
            for matrix in (draws, reference.matrix)
        )
        scores, their_scores = (
            {
                name: marginals[name].scores(x, rng, self._step(name, x))
                for name, x in columns.items()
            }
            for columns in (ours, theirs)
        )
        pairs: list[Pair] = []
        statistics: list[CheckStatistic] = []
        columns = []
        for name, z in scores.items():
            both = self._both(partial(_of_one, name), z, their_scores[name])
            pairs += zip(*both, strict=True)
            mean, scale, *of_tails = map(_difference, *both)
            moments = self._allowing(mean), self._allowing(scale)
            statistics += *moments, *map(self._allowing, of_tails)
            n, m = (min(s.ess for s in side[:2]) for side in both)
            column = self._compared(name, ours[name], theirs[name], moments, (n, m))
            columns.append(replace(column, gap=coverage.widest_gap(name, ours[name], z, n, m)))
        if len(scores) > 1:
            joint = list(self._jointly(draws, scores, their_scores))
            statistics += (self._allowing(_difference(*pair)) for pair in joint)
            pairs += joint
        if reference.warning:
            return Measurements(statistics, columns, reference.warning, "a reliable reference")
        n, m = (
            min(s.ess for s in side if s.kind in ("mean", "scale"))
            for side in zip(*pairs, strict=True)
        )
        return Measurements(statistics, columns, remedy=BETTER_REFERENCE if m < n else None)

    def _compared(
        self,
        name: str,
        ours: np.ndarray,
        theirs: np.ndarray,
        moments: Pair,
        ess: tuple[float, float],
    ) -> Column:
        marginal = self._theirs.distributions[name]
        # If either set has light tails, the other's far draws are a difference between them.
        kurtosis = min(kurtosis_of(ours), kurtosis_of(theirs))
        exact = Exact(marginal.mean, marginal.sd, marginal, size=ess[1])
        if kurtosis <= HEAVY:
            exact = replace(exact, mean=theirs.mean(), sd=theirs.std())
        result, own = in_own_units(ours, exact, moments, kurtosis, self._precision)
        rounded = (
            rounding.in_few_steps(whose, x, float(theirs.std()), self.tolerance)
            for whose, x in ((name, ours), (f"the reference's {name}", theirs))
        )
        parameters = len(self._theirs.parameters)
        # Rounded draws would leave every stretch between two steps empty.
        rng = rounding.tie_breaker()
        a, b = (x if marginal.pmf else rounding.dithered(x, rng) for x in (ours, theirs))
        return Column(
            result,
            moments,
            own,
            extreme=coverage.beyond_draws(name, ours, np.quantile(theirs, [0, 0.5, 1]), ess[1]),
            rounded=next(filter(None, rounded), None),
            far_mass=coverage.unshared(name, (a, b), ess, parameters),
        )

    def _step(self, name: str, x: np.ndarray) -> np.ndarray | None:
        return None if self._theirs.distributions[name].pmf else rounding.step_of(x)

    def _allowing(self, statistic: CheckStatistic) -> CheckStatistic:
        bias = self._bias(statistic)
        return statistic.allowing(bias * self._theirs.particles, bias=bias * self.particles)

    def _plotted(self, result: ParameterResult, draws: np.ndarray, at: int) -> ParameterResult:
        return plot_data.with_plots(result, self._theirs.distributions[result.name], draws[..., at])

    def _both(self, statistics: Any, ours: np.ndarray, theirs: np.ndarray) -> tuple[Any, Any]:
        their_precision = run_precision if self._theirs.particles else chain_precision
        return statistics(ours, self._precision), statistics(theirs, their_precision)

    def _jointly(
        self,
        draws: np.ndarray,
        scores: Mapping[str, np.ndarray],
        their_scores: Mapping[str, np.ndarray],
    ) -> Iterator[Pair]:
        """Whitened where that can be done, as a ridge's thickness barely moves a correlation."""
        names, matrix = list(scores), self._theirs.matrix
        ours, theirs = np.array(list(scores.values())), np.array(list(their_scores.values()))
        smooth = [at for at, name in enumerate(names) if not self._theirs.distributions[name].pmf]
        pilot, rest = np.split(matrix[..., smooth], [int(_PILOT * matrix.shape[1])], axis=1)
        rows = len(pilot) * pilot.shape[1]
        if len(smooth) > 1 and rows >= max(_PILOT_PER_PARAMETER * len(smooth), 100):
            joint = JointScores.of_points(
                [names[at] for at in smooth],
                pilot.reshape(rows, -1),
                np.full(rows, 1 / rows),
                self._theirs.resolution,
            )
            whitened = [np.moveaxis(joint(X), -1, 0) for X in (draws[..., smooth], rest)]
            # The pilot's own error leaves the variances a little above 1.
            whitened = [Z / whitened[1].std(axis=(1, 2), keepdims=True) for Z in whitened]
            for name, z, other in zip(joint.names, *whitened, strict=True):
                moments = partial(_moments, name, conditional=True)
                yield from zip(*self._both(moments, z, other), strict=True)
            yield from self._dependence(joint.names, *whitened)
            if len(smooth) == len(names):
                return
        yield from self._dependence(names, ours, theirs)

    def _dependence(self, names: Any, ours: np.ndarray, theirs: np.ndarray) -> Iterator[Pair]:
        centred = [z - z.mean(axis=(1, 2), keepdims=True) for z in (ours, theirs)]
        pairs = suspect_pairs(*centred)
        both = self._both(lambda z, measure: cross_products(names, z, pairs, measure), *centred)
        return zip(*both, strict=True)


@dataclass(frozen=True)
class SummariesTest(DrawsTest):
    """Means and sds in the parameters' own units, as summaries give no scores."""

    needs = "summaries"

    def _measure(
        self, draws: np.ndarray, rng: np.random.Generator, variables: Variables | None
    ) -> Measurements:
        if too_few := self._too_few(draws):
            return too_few
        columns, limited = [], False
        for x, (name, row) in zip(
            np.moveaxis(draws, -1, 0), self.reference.summaries.items(), strict=True
        ):
            z = ((x - row.mean) / row.sd).clip(-1e50, 1e50)
            errors = row.mean_se / row.sd, _relative_sd_se(row, z)
            roundings = row.mean_rounding / row.sd, row.sd_rounding / row.sd
            moments = _moments(name, z, self._precision)
            found = []
            for ours, se, lost in zip(moments, errors, roundings, strict=True):
                # A stored error rests on an ESS too, which is taken to be the least that serves.
                ess = ours.ess * (ours.se / se) ** 2
                theirs = replace(
                    ours, error=0.0, se=se, df=degrees_of_freedom(max(ess, MIN_ESS)), ess=ess
                )
                bias = self._bias(ours) * self.particles
                found.append(_difference(ours, theirs).allowing(lost, bias=bias))
                limited |= 4 * se + lost > self._tolerances[ours.kind] and se + lost > ours.se
            pair, at = (found[0], found[1]), int(np.abs(z).argmax())
            # Summaries allow any tail that has their sd, so Chebyshev's bound is all there is.
            p_value = z.size / float(z.flat[at]) ** 2 if np.ptp(x) and abs(z.flat[at]) > 1 else 1.0
            where, moved = coverage.place(name, x, at), float(z.flat[at]) ** 2 / z.size
            columns.append(
                Column(
                    in_own_units(x, Exact(row.mean, row.sd), pair, 0.0, self._precision)[0],
                    pair,
                    tuple(replace(s, deviate=0.0, weight=0.0) for s in found),
                    coverage.Extreme(p_value, where, z.flat[at] > 0),
                    rounding.in_few_steps(name, x, row.sd, self.tolerance),
                    f"{where}, and this draw alone adds {percent(moved)} to the variance"
                    if self.tolerance < moved and z.size > _ENOUGH_DRAWS / self.tolerance
                    else None,
                )
            )
        statistics = [s for column in columns for s in column.scores]
        return Measurements(statistics, columns, remedy=BETTER_REFERENCE if limited else None)


def _moments(name: str, z: np.ndarray, measure: Measure, *, conditional: bool = False) -> Pair:
    return location_and_scale([name], z[None], measure, conditional=conditional)[0]


def _of_one(name: str, z: np.ndarray, measure: Measure) -> list[CheckStatistic]:
    moments = _moments(name, z, measure)
    return [*moments, *tails([name], z[None], measure, [moments])[0]]


def _difference(ours: CheckStatistic, theirs: CheckStatistic) -> CheckStatistic:
    """With Welch's degrees of freedom. Tails, where counts are small, get an exact test."""
    error, se = ours.error - theirs.error, float(np.hypot(ours.se, theirs.se))
    df = se**4 / (ours.se**4 / ours.df + theirs.se**4 / theirs.df)
    deviate = error / se
    if ours.kind.endswith("tail"):
        a, b = ((s.error + TAIL) * s.ess for s in (ours, theirs))
        deviate = tail_deviate((a, b), (ours.ess, theirs.ess))
    ess = 1 / (1 / ours.ess + 1 / theirs.ess)
    return replace(ours, error=error, se=se, df=df, deviate=deviate, ess=ess, own_ess=ours.ess)


def _relative_sd_se(row: Summary, z: np.ndarray) -> float:
    """From the ESS that the stored errors imply, for a distribution shaped like the draws."""
    if row.sd_se is not None:
        return row.sd_se / row.sd
    assert row.mean_squared_se is not None
    shape = (z - z.mean()) / (z.std() or 1.0)
    of_squares = np.square(row.mean + row.sd * shape).std() / row.mean_squared_se
    root_ess = max(min(row.sd / row.mean_se, of_squares), 1.0)
    return float(max(np.square(shape).std(), np.sqrt(2)) / root_ess / 2)


def _share_draws(ours: np.ndarray, theirs: np.ndarray) -> bool:
    """Whether most draws of the smaller set are in both, beyond what few values explain."""
    rows = [x[..., :8].reshape(len(x) * x.shape[1], -1) for x in (ours, theirs)]
    distinct = [np.unique(x, axis=0) for x in rows]
    if any(len(d) < 0.8 * len(x) for d, x in zip(distinct, rows, strict=True)):
        return np.array_equal(ours[0, :1000], theirs[0, :1000])
    shared = sum(map(len, distinct)) - len(np.unique(np.concatenate(distinct), axis=0))
    return shared > 0.7 * min(map(len, distinct))
