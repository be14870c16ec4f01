"""The evidence check: independent estimates of the log evidence against the reference's."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import special

from bayestwin.results.records import Check
from bayestwin.results.verdict import Verdict
from bayestwin.validation.checks.posterior import SMC_ALLOWANCE
from bayestwin.validation.checks.stages import Look, Rule
from bayestwin.validation.checks.statistics import Statistic
from bayestwin.validation.checks.wording import round_up


@dataclass(frozen=True)
class EvidenceTest:
    """`reference_error` bounds a deterministic error; `reference_se` is a sampled one."""

    reference: float
    engine: str
    tolerance: float
    rule: Rule
    reference_error: float = 0.0
    reference_se: float = 0.0

    def look(self, runs: np.ndarray) -> Look:
        """Pool the runs on the Z scale, where SMC is unbiased but for its adaptation."""
        if not np.isfinite(runs).all():
            raise FloatingPointError(f"a run gave the log evidence {runs[~np.isfinite(runs)][0]}")
        estimate = float(special.logsumexp(runs) - np.log(len(runs)))
        # On the Z scale alone the error can never pass 1 nat, however far the runs lie apart.
        spread = max(np.exp(runs - estimate).std(ddof=1), runs.std(ddof=1))
        se = float(spread / np.sqrt(len(runs)))
        bias = SMC_ALLOWANCE * self.tolerance
        return self._look(estimate, se, len(runs) - 1.0, bias, tuple(runs.tolist()))

    def look_at_supplied(self, estimate: float, se: float) -> Look:
        return self._look(estimate, se, np.inf, 0.0, ())

    def _look(
        self, estimate: float, se: float, df: float, bias: float, runs: tuple[float, ...]
    ) -> Look:
        error = estimate - self.reference
        joint_se = max(float(np.hypot(se, self.reference_se)), 1e-12 * (1 + abs(estimate)))
        statistic = Statistic("evidence", "log evidence", error, joint_se, df, error / joint_se)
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
        statistics = [statistic.allowing(self.reference_error, bias=bias)]
        return Look(statistics, self.rule, {"evidence": self.tolerance}, partial(_describe, record))


def _describe(record: Check, look: Look, verdict: Verdict) -> Check:
    (statistic,) = look.statistics
    message = (
        f"log evidence {record.estimate:.3f} is {abs(statistic.error):.3g} nats "
        f"{'above' if statistic.error > 0 else 'below'} the reference's {record.reference:.3f} "
        f"(±{statistic.se:.2g})"
    )
    if verdict == "pass":
        message += f"; an error above {look.bound('evidence'):.2g} nats is ruled out"
    elif verdict == "inconclusive":
        message += f"; an error of {look.bound('evidence'):.2g} nats is not ruled out"
        if look.rejected:
            message += ", and fresh seeds did not confirm it"
        elif record.runs:
            message += (
                f"; a verdict would take about {round_up(len(record.runs) * look.growth):,} runs"
            )
    return replace(record, verdict=verdict, message=message)
