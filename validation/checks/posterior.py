"""Draws against a reference's marginal and conditional distributions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress
from typing import ClassVar

import numpy as np
from scipy import special

from bayestwin.density.matching import to_values
from bayestwin.reference import Part, Scores
from bayestwin.results.records import ParameterResult
from bayestwin.validation.checks import coverage, plot_data, rounding
from bayestwin.validation.checks.draws_test import (
    BETTER_REFERENCE,
    MORE_DIGITS,
    DrawsTest,
    Variables,
)
from bayestwin.validation.checks.measurements import Column, Measurements
from bayestwin.validation.checks.mixing import in_blocks
from bayestwin.validation.checks.moments import Exact, Pair, in_own_units, kurtosis_of, of_scores
from bayestwin.validation.checks.stages import Assessment
from bayestwin.validation.checks.statistics import (
    CheckStatistic,
    dependence,
    location_and_scale,
    tails,
)
from bayestwin.validation.references.distribution import (
    INTEGRATION_ERROR,
    LARGEST_SCORE,
    GivenDistribution,
)

# Joint scores are computed on this many numbers at a time, and beyond it held in single precision.
_BLOCK = 2**23
# Scores that agree this closely are the same, but for rounding.
_SAME_SCORE = 1e-5


@dataclass(frozen=True)
class ConditionalTest(DrawsTest):
    """Judges one block of parameters given the others, and nothing else."""

    needs: ClassVar[Part] = "conditional_scores"

    def _measure(
        self, draws: np.ndarray, rng: np.random.Generator, variables: Variables | None
    ) -> Measurements:
        assert self.reference.conditional_scores and variables
        if too_few := self._too_few(draws):
            return too_few
        names, z = _joint_scores(self.reference.conditional_scores, variables, draws.shape)
        if not names:
            return Measurements(warning="the reference has no scores of the chosen variables")
        if outside := _outside_joint_support(z):
            return outside
        # A numerical tail is an extrapolation.
        trust = 0.5 if self.reference.cdf_error else 1.0
        extremes = [
            coverage.Extreme(
                2 * x.size * float(special.ndtr(-trust * abs(x.flat[at]))),
                coverage.place(f"the conditional score of {name}", x, at),
                bool(x.flat[at] > 0),
            )
            for name, x in zip(names, z, strict=True)
            for at in [int(np.abs(x).argmax())]
        ]
        found = self._jointly(names, z, {})
        columns = [
            Column(of_scores(mean, scale), (mean, scale), extreme=extreme)
            for mean, scale, extreme in zip(found[::2], found[1::2], extremes, strict=False)
        ]
        blurred = self._blurred(self.reference.conditional_scores, variables, found, rng)
        return Measurements(found, columns, blurred, MORE_DIGITS if blurred else None)

    def _jointly(
        self, names: list[str], z: np.ndarray, marginal: Mapping[str, np.ndarray]
    ) -> list[CheckStatistic]:
        """Scores whose first draws equal those in `marginal` have been tested already."""
        is_new = [
            name not in marginal or np.abs(x[:, :8] - marginal[name]).max() > _SAME_SCORE
            for name, x in zip(names, z, strict=True)
        ]
        found: list[CheckStatistic] = []
        for at, block in in_blocks(np.moveaxis(z, 0, -1)):
            if new := list(compress(names[at], is_new[at])):
                pairs = location_and_scale(
                    new, block[is_new[at]], self._precision, conditional=True
                )
                found += chain(*pairs)
        found += dependence(names, z, self._precision)
        return [self._allowing(s, self.reference.scores_effective_size) for s in found]

    def _allowing(self, statistic: CheckStatistic, size: float | None = None) -> CheckStatistic:
        """Carry the reference's own error, and SMC's small bias, into a statistic."""
        if size := size or self.reference.effective_size:
            statistic = statistic.against_table(size)
        # An error ε in a CDF moves a 1% tail by ε, and a score's moments by a few ε.
        error, of_moments = self.reference.cdf_error, self.reference.score_error
        if statistic.kind in self._tolerances:
            error = 4 * error if of_moments is None else of_moments
        return statistic.allowing(error, bias=self._bias(statistic) * self.particles)

    def _blurred(
        self,
        scores: Scores,
        variables: Variables,
        statistics: Sequence[CheckStatistic],
        rng: np.random.Generator,
    ) -> str | None:
        """Rounding that is fine for each marginal may be coarse across a thin ridge."""
        rejected = Assessment(statistics, self.rule, {}, self._bare).rejected
        if not rejected or not all(s.conditional or s.kind == "dependence" for s in rejected):
            return None
        values = variables(slice(200))
        moved = {name: _within_rounding(x, rng) for name, x in values.items()}
        if all(np.array_equal(moved[name], x) for name, x in values.items()):
            return None
        before, after = scores(values), scores(moved)
        steps = {name: np.sqrt(12 * np.mean((after[name] - z) ** 2)) for name, z in before.items()}
        worst = max(rejected, key=lambda s: abs(s.deviate))
        name = max(worst.parameter, worst.other or worst.parameter, key=steps.__getitem__)
        if not steps[name] > rounding.largest_step(self.tolerance):
            return None
        return f"the draws are rounded to steps of {steps[name]:.2g} sd of {name} given the others"


@dataclass(frozen=True)
class PosteriorTest(ConditionalTest):
    """Judges each marginal, and the dependence if the reference has joint scores."""

    needs = "marginals"

    def _measure(
        self, draws: np.ndarray, rng: np.random.Generator, variables: Variables | None
    ) -> Measurements:
        reference, parameters = self.reference, self.reference.parameters
        statistics: list[CheckStatistic] = []
        columns, first_scores = [], {}
        too_few, farthest = self._too_few(draws), self._farthest_score
        # In blocks, as the scores of thousands of parameters would fill the memory.
        for at, block in in_blocks(draws):
            names, z, read = list(parameters[at]), np.empty_like(block), []
            for row, (name, x) in enumerate(zip(names, block, strict=True)):
                marginal = GivenDistribution.of(reference.marginals[name])
                step = None if marginal.pmf else rounding.step_of(x)
                if outside := _outside_support(name, x, marginal, step):
                    return Measurements(impossible=outside)
                z[row] = marginal.scores(x, rng, step).clip(-farthest, farthest)
                first_scores[name] = z[row, :, :8].copy()
                read.append((marginal, step))
            if too_few:
                continue
            bulk = location_and_scale(names, z, self._precision)
            for row, of_tails in enumerate(tails(names, z, self._precision, bulk)):
                mean, scale = map(self._allowing, bulk[row])
                statistics += *map(self._allowing, of_tails), mean, scale
                columns.append(self._marginally(block[row], z[row], (mean, scale), *read[row]))
        if too_few:
            return too_few

        def own(at: slice) -> dict[str, np.ndarray]:
            return to_values(draws[:, at], parameters)

        blurred = None
        joint = reference.normal_scores if len(parameters) > 1 else None
        for scores, values in ((joint, own), (reference.conditional_scores, variables or own)):
            if scores:
                names, z = _joint_scores(scores, values, draws.shape)
                if not (lost := _outside_joint_support(z)):
                    z.clip(-farthest, farthest, out=z)
                    statistics += self._jointly(names, z, first_scores)
                    blurred = blurred or self._blurred(scores, values, statistics, rng)
                elif not any(column.rounded for column in columns):
                    return lost
        size = reference.scores_effective_size or reference.effective_size
        is_coarse = size and size < min(column.result.ess for column in columns)
        remedy = MORE_DIGITS if blurred else BETTER_REFERENCE if is_coarse else None
        return Measurements(statistics, columns, blurred, remedy)

    @property
    def _farthest_score(self) -> float:
        """A table from n draws knows nothing far beyond its 1/n quantile."""
        size = self.reference.effective_size
        return float(-special.ndtri(0.1 / size)) if size else LARGEST_SCORE

    def _marginally(
        self,
        x: np.ndarray,
        z: np.ndarray,
        scores: Pair,
        marginal: GivenDistribution,
        step: np.ndarray | None,
    ) -> Column:
        name = scores[0].parameter
        cdf_error, size = self.reference.cdf_error, self.reference.effective_size
        own_error = self.reference.cdf_error_of(name)
        exact = Exact(marginal.mean, marginal.sd, marginal, 0.0, own_error, size)
        if np.isnan(marginal.sd):
            mean, sd = marginal.integrated_moments(float(np.median(x)), float(x.std()))
            if np.isfinite(sd):
                exact = replace(exact, mean=mean, sd=sd, error=INTEGRATION_ERROR)
        result, own = in_own_units(x, exact, scores, kurtosis_of(x), self._precision)
        if size:
            known = marginal.quantiles(np.array([1 / size, 0.5, 1 - 1 / size]), x)
            extreme = coverage.beyond_draws(name, x, known, size) if np.ptp(known) else None
        else:
            extreme = coverage.extreme_of(name, x, z, marginal, is_numerical=cdf_error > 0)
        # Copies among SMC's particles leave wider stretches than the runs' spread suggests.
        ess = min(result.ess, len(np.unique(z))) if self.particles else result.ess
        gap = coverage.widest_gap(name, x, z, ess, size)
        gap = replace(gap, mass=gap.mass - cdf_error / 2)
        is_empty = gap.mass > coverage.largest_empty_mass(gap.ess, len(self.reference.marginals))
        rounded = None if step is None else self._rounded(name, x, marginal, step)
        return Column(
            result, scores, own, extreme, rounded, gap.sentence if is_empty else None, gap
        )

    def _rounded(
        self, name: str, x: np.ndarray, marginal: GivenDistribution, step: np.ndarray
    ) -> str | None:
        # A chain that never left a round starting value is stuck, and not rounded.
        if not np.ptp(x) and step.max() > 1e-2 * abs(x.flat[0]):
            return None
        at = np.argsort(x, None)[np.linspace(0, x.size - 1, 9).astype(int)]
        low, high = marginal.around(x.flat[at], step.flat[at])
        # A normal's sd, given the most mass that one step holds.
        sds = 2 * float(special.ndtri(0.5 + min((high - low).max(), 1 - 1e-9) / 2))
        if sds <= rounding.largest_step(self.tolerance):
            return None
        return rounding.too_coarse(
            name, step, marginal.sd if sds > 4 and marginal.sd > 0 else float(np.median(step)) / sds
        )

    def _plotted(self, result: ParameterResult, draws: np.ndarray, at: int) -> ParameterResult:
        marginal = GivenDistribution.of(self.reference.marginals[result.name])
        return plot_data.with_plots(result, marginal, draws[..., at])


def _joint_scores(
    scores: Scores, variables: Variables, shape: tuple[int, ...]
) -> tuple[list[str], np.ndarray]:
    """Their names, and an array (score, chain, draw)."""
    chains, draws, parameters = shape
    length = max(_BLOCK // (chains * parameters), 1)
    for start in range(0, draws, length):
        found = scores(variables(slice(start, start + length)))
        if not start:
            z = np.empty((len(found), chains, draws), np.float32 if draws > length else float)
        for row, values in zip(z, found.values(), strict=True):
            row[:, start : start + length] = np.clip(values, -LARGEST_SCORE, LARGEST_SCORE)
    return list(found), z


def _outside_support(
    name: str, x: np.ndarray, marginal: GivenDistribution, step: np.ndarray | None
) -> str | None:
    low, high = marginal.support
    # Rounding may carry a draw over an end such as π, but never over zero.
    slack = 0.0 if step is None else np.minimum(step / 2, 1e-2 * np.abs(x))
    if not (outside := (x + slack < low) | (x - slack > high)).any():
        return None
    return (
        f"{name}: {outside.sum():,} of {x.size:,} draws lie outside its support "
        f"[{low:g}, {high:g}]; {coverage.place(name, x, int(outside.argmax()))}"
    )


def _outside_joint_support(z: np.ndarray) -> Measurements | None:
    if not len(bad := np.argwhere(np.isnan(z.sum(axis=0)))):
        return None
    return Measurements(
        impossible=f"{len(bad):,} of {z[0].size:,} draws lie outside the joint support of the "
        f"parameters, the first in chain {bad[0, 0]}, draw {bad[0, 1]} (counting from 0)"
    )


def _within_rounding(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    entries = np.moveaxis(np.atleast_3d(values), -1, 0)
    return np.stack([rounding.dithered(x, rng) for x in entries], axis=-1).reshape(values.shape)
