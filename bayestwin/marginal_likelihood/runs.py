"""Independent runs, repeated until their pooled error is small enough, and what they give."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import ceil, hypot, inf, sqrt
from time import monotonic

import numpy as np
from scipy import special

from bayestwin.density.interface import Density
from bayestwin.execution.progress import Progress, duration
from bayestwin.marginal_likelihood import reliability
from bayestwin.marginal_likelihood.bridging import worst_pareto_k
from bayestwin.marginal_likelihood.chain_bridge import ChainBridge
from bayestwin.marginal_likelihood.label_switching import Ordered
from bayestwin.marginal_likelihood.options import MAX_RUNS, EvidenceOptions
from bayestwin.marginal_likelihood.pooling import pooled
from bayestwin.marginal_likelihood.tempering import Run
from bayestwin.results.evidence import Method, Reason, Start

# Progress is shown no faster than one can read it.
_SECONDS_BETWEEN_LINES = 2.0


@dataclass(frozen=True, kw_only=True)
class PooledEstimate:
    """The pooled `runs`, the bridge that checked them, and the `reasons` not to rely on them.

    So many `scouts` found so many `modes`.
    `labels` counts the components that can swap labels, and `switching` names their parameters.
    """

    log_evidence: float
    se: float
    method: Method = "smc"
    start: Start | None = None
    reasons: tuple[Reason, ...] = ()
    particles: int = 0
    runs: tuple[float, ...] = ()
    pareto_k: float | None = None
    effective_size: float | None = None
    check: ChainBridge | None = None
    scouts: int = 0
    modes: int = 0
    labels: int = 0
    switching: tuple[str, ...] = ()

    def of(self, density: Density) -> PooledEstimate:
        """With the labels that were put in order in the density that was integrated."""
        if not isinstance(density, Ordered):
            return self
        return replace(self, labels=density.labels.count, switching=tuple(density.labels.axes))

    def against(self, *reasons: Reason) -> PooledEstimate:
        return replace(self, reasons=(*self.reasons, *reasons))


@dataclass(frozen=True)
class RunLimits:
    """From `least` to `most` runs, until the error is `precision`, unless the options say more.

    If the runs' own errors are `rough`, the scatter of the runs is also trusted less.
    """

    least: int
    most: int
    precision: float
    rough: bool = False


def repeated(
    run: Callable[[], Run],
    schedule: RunLimits,
    options: EvidenceOptions,
    shared_se: float,
    progress: Progress,
    first: Run | None = None,
) -> tuple[PooledEstimate, float]:
    """The pooled estimate, and the largest share of proposals that fell outside the support.

    `shared_se` is an error that all the runs share, so that more of them do not lower it. The
    `first` run may have been made already.
    """
    if options.runs:
        schedule = replace(schedule, least=options.runs, most=options.runs)
    elif options.precision:
        left = sqrt(max(options.precision**2 - shared_se**2, 1e-18))
        schedule = replace(schedule, most=MAX_RUNS, precision=left)
    runs = [first] if first else []
    needed, started, shown = schedule.least, monotonic(), -inf
    while len(runs) < needed:
        # The particles of a thousand runs would fill the memory.
        runs.append(replace(made := run(), particles=made.particles[:, :0].copy()))
        if len(runs) >= 2:
            needed = _needed(_pooled(runs, schedule)[1], len(runs), schedule, options)
        if len(runs) < needed and (now := monotonic()) > shown + _SECONDS_BETWEEN_LINES:
            seconds, shown = (now - started) * (needed - len(runs)) / (len(runs) - bool(first)), now
            progress(f"  SMC run {len(runs)} of about {needed}: {duration(seconds)} left")

    estimate, se = _pooled(runs, schedule)
    values, errors = _estimates(runs)
    if schedule.rough:
        # Such runs have long tails. One counts as an outlier only if it moves their mean too far.
        scatter = 1.48 * np.median(np.abs(values - np.median(values)))
        errors = np.fmax(errors, max(scatter, options.most_se * len(runs) / 5))
    pareto_k = worst_pareto_k(each.bridge for each in runs)
    reasons = (
        *(
            list(reliability.of_runs(values, errors))
            or reliability.of_error(hypot(se, shared_se * bool(options.precision)), options)
        ),
        *reliability.of_particles(runs),
        *reliability.of_weights("heavy_weights", pareto_k),
    )
    found = PooledEstimate(
        log_evidence=estimate,
        se=se,
        reasons=reasons,
        particles=len(runs[0].particles),
        runs=tuple(values.tolist()),
        pareto_k=pareto_k,
    )
    return found, max(each.bridge.outside for each in runs)


def _estimates(runs: list[Run]) -> np.ndarray:
    return np.array([(run.bridge.log_evidence, run.bridge.se) for run in runs]).T


def _pooled(runs: list[Run], schedule: RunLimits) -> tuple[float, float]:
    estimate, se = pooled(*_estimates(runs))
    # Student's t, so that 1.96 standard errors still make a 95% interval.
    widening = special.stdtrit(max(len(runs), schedule.least) - 1, 0.975) / special.ndtri(0.975)
    return estimate, se * float(widening) if schedule.rough else se


def _needed(se: float, done: int, schedule: RunLimits, options: EvidenceOptions) -> int:
    """How many runs to make in all. Where even the most would not do, more are not worth making."""
    if se * sqrt(done / schedule.most) > (
        schedule.precision if options.precision else options.most_se
    ):
        return schedule.least
    wanted = ceil(done * (se / schedule.precision) ** 2)
    return min(max(wanted, schedule.least), schedule.most)
