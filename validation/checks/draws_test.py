"""What every test of draws shares, whichever part of a reference it judges them by.

A test measures each parameter in its own way. The guards against a wrong pass are applied here,
so that none can reach one sort of reference and miss another.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np

from bayestwin.reference import Part, Reference
from bayestwin.results.records import Check, CheckKind, ParameterResult
from bayestwin.results.verdict import Verdict
from bayestwin.validation.checks import wording
from bayestwin.validation.checks.correlation import worst_correlation
from bayestwin.validation.checks.measurements import Column, Measurements
from bayestwin.validation.checks.rounding import tie_breaker
from bayestwin.validation.checks.stages import (
    MIN_ESS,
    MIN_SUPPLIED_ESS,
    SMC_ALLOWANCE,
    Assessment,
    StageRule,
)
from bayestwin.validation.checks.statistics import (
    CheckStatistic,
    Measure,
    chain_precision,
    run_precision,
)
from bayestwin.validation.checks.supplied import RESERVED, with_own_errors

# The share of a stage's level that goes to the test for an absurd draw.
_OUTLIER_SHARE = 0.02
# Plots are kept for the worst elements of each variable. Each adds 4 kB to the results.
_PLOTS_PER_VARIABLE, _MOST_PLOTS = 4, 40
MORE_DIGITS = "draws with more digits: in CmdStan, raise `sig_figs`"
BETTER_REFERENCE = "a more precise reference, or a wider `tolerance`"

type Variables = Callable[[slice], Mapping[str, np.ndarray]]


@dataclass(frozen=True)
class DrawsTest(ABC):
    """`particles` says that each chain is an independent SMC run. `kind` labels the record.

    Supplied draws come with their `diagnostics`. They cannot grow, so they are tested down to a
    smaller ESS, and below that their own estimates still count.
    """

    needs: ClassVar[Part]

    reference: Reference
    engine: str
    tolerance: float
    rule: StageRule
    particles: bool = False
    diagnostics: Check | None = None
    kind: CheckKind = "posterior"
    # How the precision of a mean is measured, if the draws are neither chains nor particles.
    measure: Measure | None = None

    def assess(
        self,
        draws: np.ndarray,
        *,
        seed: int = 0,
        warning: str | None = None,
        variables: Variables | None = None,
    ) -> Assessment:
        """Judge draws (chain, draw, parameter). `seed` breaks the ties of discrete quantities.

        `variables` gives a slice of the draws of all variables, for conditional scores.
        """
        reserved = _OUTLIER_SHARE + (RESERVED if self.diagnostics else 0)
        bare = Assessment([], self.rule, self._tolerances, self._bare, reserved=reserved)
        # An absurd draw may overflow, and is then reported.
        with np.errstate(all="ignore"):
            found = self._measure(draws, tie_breaker(seed), variables)
        if not found.statistics:
            return replace(bare, impossible=found.impossible, warning=found.warning)
        slowest, ess = self._slowest(found.statistics)
        min_ess = MIN_SUPPLIED_ESS if self.diagnostics else MIN_ESS
        if min_ess <= ess < MIN_ESS:
            # A slow parameter lends the others an autocorrelation that is too weak to estimate.
            found = found.widened(float(np.sqrt(MIN_ESS / ess)))
        if ess < min_ess:
            warning = warning or f"{slowest} has an ESS of {ess:.0f}, under {min_ess:g}"
        assessment = replace(
            bare,
            statistics=[*found.statistics, *(s for c in found.columns for s in c.own)],
            describe=partial(self._describe, draws, found.columns),
            warning=found.warning,
            remedy=found.remedy,
        )
        if rounded := next((c.rounded for c in found.columns if c.rounded), None):
            return replace(assessment, warning=rounded, remedy=MORE_DIGITS)
        if warning:
            assessment = replace(assessment, warning=warning, remedy=None)
        if not assessment.rejected:
            if absurd := self._with_absurd_draw(assessment, found.columns):
                return absurd
            assessment = self._with_far_mass(assessment, found.columns)
        if not self.diagnostics or found.warning:
            return assessment
        with np.errstate(all="ignore"):
            return with_own_errors(assessment, found.columns, draws, self.diagnostics)

    def broken(self, message: str) -> Assessment:
        return Assessment([], self.rule, {}, self._bare, broken=message)

    def impossible(self, message: str) -> Assessment:
        return Assessment([], self.rule, self._tolerances, self._bare, impossible=message)

    @abstractmethod
    def _measure(
        self, draws: np.ndarray, rng: np.random.Generator, variables: Variables | None
    ) -> Measurements: ...

    def _plotted(self, result: ParameterResult, draws: np.ndarray, at: int) -> ParameterResult:
        return result

    @property
    def _tolerances(self) -> dict[str, float]:
        return {"mean": self.tolerance, "scale": self.tolerance / 2, "dependence": self.tolerance}

    @property
    def _precision(self) -> Measure:
        return self.measure or (run_precision if self.particles else chain_precision)

    def _too_few(self, draws: np.ndarray) -> Measurements | None:
        are_few = draws.shape[1] < 4 or (self.particles and len(draws) < 2)
        return Measurements(warning="too few draws to judge") if are_few else None

    def _bias(self, statistic: CheckStatistic) -> float:
        """What adaptive SMC may be off by."""
        return SMC_ALLOWANCE * self._tolerances.get(statistic.kind, self.tolerance / 40)

    def _slowest(self, statistics: Sequence[CheckStatistic]) -> tuple[str, float]:
        """The parameter with the smallest ESS. Particles are no chain, and have no such limit."""
        moments = (s for s in statistics if s.kind in ("mean", "scale"))
        slowest = min(moments, key=lambda s: s.own_ess or s.ess)
        return slowest.parameter, np.inf if self.particles else slowest.own_ess or slowest.ess

    def _with_absurd_draw(self, found: Assessment, columns: Sequence[Column]) -> Assessment | None:
        """A draw as unlikely as two rejections in a row fails the check without a second stage."""
        # A chain that has not mixed may still be at its start, and its ESS is the finding then.
        mixed = (c for c in columns if self.particles or c.result.ess >= MIN_SUPPLIED_ESS)
        extremes = {c.result.name: c.extreme for c in mixed if c.extreme}
        if not extremes:
            return None
        name, extreme = min(extremes.items(), key=lambda item: item[1].p_value)
        p_value = len(columns) * extreme.p_value
        if p_value >= _OUTLIER_SHARE * self.rule.level:
            return None
        chance = f"below {wording.at_most(max(p_value, 1e-12)):g}"
        text = f"{extreme.where}; the chance that right draws hold one so far out is {chance}"
        side = 1.0 if extreme.is_high else -1.0
        outlier = CheckStatistic(
            "outlier", name, side, 0.0, np.inf, np.inf, weight=0.0, finding=text
        )
        is_certain = p_value < _OUTLIER_SHARE * self.rule.level**2
        statistics = [*found.statistics, outlier]
        return replace(found, statistics=statistics, impossible=text if is_certain else None)

    def _with_far_mass(self, found: Assessment, columns: Sequence[Column]) -> Assessment:
        """An ESS says too little of far tails for these to fail a check, so they only warn."""
        reasons = (c.far_mass or self._far_tail(c) for c in columns)
        if found.warning or not (reason := next(filter(None, reasons), None)):
            return found
        return replace(
            found, warning=reason, remedy="a run that visits the far tails in proportion"
        )

    def _far_tail(self, column: Column) -> str | None:
        """An error that the parameter's own moments show, and its scores do not."""
        for own in (each for each in column.own if not each.is_quantile):
            score = column.scores[own.kind == "scale"]
            tolerance = self._tolerances[own.kind]
            is_unbounded = own.bound(self.rule.miss) >= tolerance
            if is_unbounded and abs(own.error) - abs(score.error) > max(
                tolerance / 2, 3 * score.se
            ):
                farthest = column.extreme and own.kind == "scale" and own.error > 0
                return (
                    f"{wording.moment(own.parameter, own.kind, own.error, own.se)}, though its "
                    "quantiles agree, which points to a far tail or a small far mode"
                    + (f"; {column.extreme.where}" if column.extreme and farthest else "")
                )
        return None

    def _bare(self, found: Assessment, verdict: Verdict) -> Check:
        message = found.broken or found.impossible or found.warning or ""
        return Check(kind=self.kind, engine=self.engine, verdict=verdict, message=message)

    def _describe(
        self, draws: np.ndarray, columns: Sequence[Column], found: Assessment, verdict: Verdict
    ) -> Check:
        rejected = found.rejected
        flagged = {name for s in rejected for name in (s.parameter, s.other)} | found.flagged
        results = [c.result for c in columns]
        results = [replace(p, flagged=True) if p.name in flagged else p for p in results]
        worst_last = sorted(
            range(len(results)),
            key=lambda at: ((p := results[at]).flagged, abs(p.mean_error) + 2 * abs(p.scale_error)),
        )
        plotted: Counter[str] = Counter()
        for at in reversed(worst_last):
            variable = results[at].name.partition("[")[0]
            if plotted[variable] < _PLOTS_PER_VARIABLE and plotted.total() < _MOST_PLOTS:
                plotted[variable] += 1
                results[at] = self._plotted(results[at], draws, at)
        correlation = None
        if any(s.conditional or s.kind == "dependence" for s in rejected):
            suspects = [results[at].name for at in reversed(worst_last)]
            ess = min(result.ess for result in results)
            correlation = worst_correlation(self.reference, draws, suspects, rejected, ess)
        # The stated bounds are those of the parameters in the table.
        stated = [s for column in columns for s in column.stated]
        mean, scale = (
            max((s for s in stated if s.kind == kind), key=lambda s: s.bound(self.rule.miss))
            for kind in ("mean", "scale")
        )
        needs_draws = verdict == "inconclusive" and not (found.warning or rejected)
        check = Check(
            kind=self.kind,
            engine=self.engine,
            verdict=verdict,
            message="",
            mean_bound=float(mean.bound(self.rule.miss)),
            scale_bound=float(scale.bound(self.rule.miss)),
            scores_only=tuple(c.result.name for c in columns if c.stated != c.own),
            # The message of such a failure says what is at fault.
            blame="engine" if found.flagged else None,
            conditional=self.needs == "conditional_scores",
            passing_tolerance=wording.at_most(self.tolerance * found.excess)
            if needs_draws
            else None,
            parameters=tuple(results),
        )
        message = wording.about_draws(
            check, found, (mean, scale), correlation, draws.shape[:2], self.particles
        )
        return replace(check, message=message)
