"""The evidence check: independent estimates of the log evidence against the reference's."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bayestwin.marginal_likelihood.pooling import pooled
from bayestwin.results.records import Check
from bayestwin.results.verdict import Verdict
from bayestwin.validation.checks.stages import SMC_ALLOWANCE, Assessment, StageRule
from bayestwin.validation.checks.statistics import CheckStatistic
from bayestwin.validation.checks.wording import at_most, round_up


@dataclass(frozen=True)
class EvidenceTest:
    """`reference_error` bounds a deterministic error; `reference_se` is a sampled one.

    `warning` says why the reference may be wrong by more than that.
    """

    reference: float
    engine: str
    tolerance: float
    rule: StageRule
    reference_error: float = 0.0
    reference_se: float = 0.0
    reference_df: float = np.inf
    warning: str | None = None

    def assess(self, runs: np.ndarray) -> Assessment:
        bias = SMC_ALLOWANCE * self.tolerance
        return self._assess(*pooled(runs), len(runs) - 1.0, bias, tuple(runs.tolist()))

    def assess_supplied(self, estimate: float, se: float) -> Assessment:
        return self._assess(estimate, se, np.inf, 0.0, ())

    def _assess(
        self, estimate: float, se: float, df: float, bias: float, runs: tuple[float, ...]
    ) -> Assessment:
        error = estimate - self.reference
        joint_se = max(float(np.hypot(se, self.reference_se)), 1e-12 * (1 + abs(estimate)))
        statistic = CheckStatistic(
            "evidence", "log evidence", error, joint_se, df, error / joint_se
        )
        margin = replace(statistic, se=se).margin(0.025)
        record = Check(
            kind="evidence",
            engine=self.engine,
            verdict="inconclusive",
            message="",
            estimate=estimate,
            se=se,
            reference=self.reference,
            reference_se=self.reference_se or self.reference_error,
            interval=(estimate - margin, estimate + margin),
            runs=runs,
        )
        statistic = replace(statistic, df=min(df, self.reference_df))
        statistics = [statistic.allowing(self.reference_error, bias=bias)]
        tolerances = {"evidence": self.tolerance}
        return Assessment(
            statistics, self.rule, tolerances, partial(_describe, record), warning=self.warning
        )


def _describe(record: Check, found: Assessment, verdict: Verdict) -> Check:
    (statistic,) = found.statistics
    bound = found.bound("evidence")
    message = (
        f"log evidence {record.estimate:.3f} is {abs(statistic.error):.3g} nats "
        f"(±{statistic.se:.2g}) {'above' if statistic.error > 0 else 'below'} "
        f"the reference's {record.reference:.3f}"
    )
    if verdict == "pass":
        message += f"; an error above {at_most(bound):g} nats is ruled out"
    elif found.warning:
        message += f"; {found.warning}"
    elif verdict == "inconclusive":
        message += f"; an error of {at_most(bound):g} nats is not ruled out"
        if found.rejected:
            message += ", and fresh seeds did not confirm it"
        elif (record.reference_se or 0) > (record.se or 0):
            message += "; a verdict would take a more precise reference"
        elif record.runs:
            message += (
                f"; a verdict would take about {round_up(len(record.runs) * found.growth):,} runs"
            )
    return replace(record, verdict=verdict, message=message, evidence_bound=bound)
