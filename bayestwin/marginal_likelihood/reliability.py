"""Every reason not to rely on an estimate, as a code and its figures. Reports put them in words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import hypot

import numpy as np

from bayestwin.density.interface import Density
from bayestwin.marginal_likelihood.bridging import bridge_from
from bayestwin.marginal_likelihood.chain_bridge import ChainBridge
from bayestwin.marginal_likelihood.options import EvidenceOptions
from bayestwin.marginal_likelihood.tempering import Run
from bayestwin.results.evidence import Reason, ReasonCode

# The largest gap between an estimate and its check, as a multiple of the largest standard error.
_MOST_GAP = 2.5
# A right estimate lies this many joint standard errors below its check once in 100 times.
_ONE_SIDED = 2.33
# Differences this small are never held against an estimate, however many standard errors they are.
_NEGLIGIBLE = 0.01
# This share joins the standard error, in nats, and a reliable estimate has no larger one.
MOST_STIFF = 0.02
MOST_PARETO_K, _MOST_RHAT, _MOST_DIVERGING = 0.7, 1.05, 0.01


def of_runs(log_evidences: Sequence[float], errors: Sequence[float]) -> Iterator[Reason]:
    """A run that lost a mode lies further from the others than its own error allows."""
    estimates = np.array(log_evidences)
    allowed = 5 * np.fmax(errors, np.sqrt(np.mean(np.square(errors)))) + _NEGLIGIBLE
    if (np.abs(estimates - np.median(estimates)) > allowed).any():
        yield Reason.of("runs_disagree", lowest=estimates.min(), highest=estimates.max())


def of_error(se: float, options: EvidenceOptions) -> Iterator[Reason]:
    if options.precision is not None and not se <= options.precision:
        yield Reason.of("precision_not_reached", se=se, precision=options.precision)
    elif not se <= options.most_se:
        yield Reason.of("large_error", se=se, limit=options.most_se)


def of_particles(runs: Sequence[Run]) -> Iterator[Reason]:
    if unsettled := sum(not run.settled for run in runs):
        yield Reason.of("particles_not_settled", unsettled=unsettled, runs=len(runs))


def of_weights(code: ReasonCode, pareto_k: float | None) -> Iterator[Reason]:
    if pareto_k is not None and not pareto_k <= MOST_PARETO_K:
        yield Reason.of(code, pareto_k=pareto_k, limit=MOST_PARETO_K)


def of_chains(bridge: ChainBridge) -> Iterator[Reason]:
    if not bridge.rhat <= _MOST_RHAT:
        yield Reason.of("chains_not_mixed", rhat=bridge.rhat, limit=_MOST_RHAT)
    # Where the density drops to zero at an edge, NUTS diverges there and is still right.
    if bridge.diverging > _MOST_DIVERGING and not bridge.outside > _MOST_DIVERGING:
        yield Reason.of("divergences", share=bridge.diverging, limit=_MOST_DIVERGING)
    if not bridge.is_consistent:
        yield Reason.of("draws_do_not_match", gap=bridge.importance_gap)
    yield from of_weights("check_heavy_weights", bridge.pareto_k)


def of_stiffness(share: float) -> Iterator[Reason]:
    """The `share` of a check's first tries that diverged, where the reference fits poorly.

    The runs and the check both lack mass there, so their agreement confirms nothing.
    """
    if not share <= MOST_STIFF:
        yield Reason.of("divergences", share=share, limit=MOST_STIFF)


def of_agreement(
    estimate: float, se: float, check: ChainBridge, most_se: float, *, errs_low: bool = False
) -> Iterator[Reason]:
    """Whether an independent estimate, the `check`, confirms the first.

    One that `errs_low` if at all, as from a reference, is allowed less below its check.
    """
    allowed = 4 * hypot(se, check.se) + _NEGLIGIBLE
    if max(se, check.se) <= most_se:
        # However noisy the two are, a wide gap is no confirmation.
        allowed = min(allowed, max(_MOST_GAP * most_se, 3 * hypot(se, check.se)))
    if errs_low and check.log_evidence > estimate:
        allowed = min(allowed, max(most_se, _ONE_SIDED * hypot(se, check.se)))
    if not abs(check.log_evidence - estimate) <= allowed:
        figures = {"check": check.log_evidence, "check_se": check.se}
        yield Reason.of("check_disagrees", estimate=estimate, se=se, **figures)
    elif not check.se <= most_se:
        yield Reason.of("check_large_error", se=check.se, limit=most_se)


def of_prior(
    density: Density, draws: int, outside: float, rng: np.random.Generator
) -> Iterator[Reason]:
    """Faults of the density itself, which every estimator would share.

    `outside` is the share of points near the posterior at which the density is zero.
    """

    def log_prior(U: np.ndarray) -> np.ndarray:
        return density.log_prior_and_likelihood(U)[0]

    U = density.draw_prior(draws, rng)
    log_p = log_prior(U)
    finite = np.isfinite(log_p)
    if finite.mean() < 0.999:
        if outside >= 0.001:
            yield Reason.of("prior_underflow", share=1 - finite.mean())
        return
    total = bridge_from(
        U[None, finite],
        log_prior,
        rng,
        proposals=2 * draws,
        log_p=log_p[None, finite],
        in_chains=False,
    )
    if not abs(total.log_evidence) <= 6 * hypot(total.se, density.constant_se) + _NEGLIGIBLE:
        yield Reason.of("prior_not_normalised", log_total=total.log_evidence, se=total.se)
