"""SMC from a fitted reference for each mode, checked by chains that go the other way."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from math import hypot

import numpy as np
from scipy import special

from bayestwin.density.interface import Density
from bayestwin.errors import describe_error
from bayestwin.execution.progress import Progress
from bayestwin.marginal_likelihood import reliability
from bayestwin.marginal_likelihood.bridging import added, bridge_along
from bayestwin.marginal_likelihood.chain_bridge import bridge_chains
from bayestwin.marginal_likelihood.chains import Chains
from bayestwin.marginal_likelihood.label_switching import Ordered
from bayestwin.marginal_likelihood.missed_modes import of_missed_modes
from bayestwin.marginal_likelihood.moves.hamiltonian import Hamiltonian
from bayestwin.marginal_likelihood.options import EvidenceOptions
from bayestwin.marginal_likelihood.reliability import MOST_STIFF
from bayestwin.marginal_likelihood.runs import PooledEstimate, RunLimits, repeated
from bayestwin.marginal_likelihood.short_path.modes import Survey, count_scouts, surveyed
from bayestwin.marginal_likelihood.short_path.reference import MOST_CHEAP
from bayestwin.marginal_likelihood.short_path.way_back import way_back
from bayestwin.marginal_likelihood.tempering import Population, Run, check_numbers
from bayestwin.results.evidence import Reason

# The runs aim at 0.01 nats, which moves a Bayes factor by one percent.
_SCHEDULE = RunLimits(least=8, most=100, precision=0.01, rough=True)
# A short path needs half the particles of a long one, and its first draws are cheap.
_PARTICLES, _OVERSAMPLING, _MORE_MOVES = 1000, 4, 3


def run_short_path(
    found: Survey,
    particles: int,
    rng: np.random.Generator,
    threshold: float = 0.5,
    correlation: float = 0.3,
) -> Run:
    """One SMC run for each mode. Its estimate is a bridge between each two of its stages."""
    runs = []
    for path, mode in zip(found.paths, found.modes, strict=True):
        move = Hamiltonian(mode.reference.step, is_standard=True, correlation=correlation)
        more_moves = _MORE_MOVES if path.size <= MOST_CHEAP else 0
        if not mode.reference.has_converged:
            # The estimate is unreliable in any case, and such moves could take hours to mix.
            move, more_moves = replace(move, most_moves=2), 0
        with np.errstate(all="ignore"):
            population = Population(path, particles, move, rng, _OVERSAMPLING)
            population.temper(threshold)
            # Tails that q fits poorly fill up slowly, and what they lack is missing from Z.
            for _ in range(more_moves):
                population.move(1.0)
        log_ratios = [*population.log_likelihoods[:-1], population.particles.log_likelihood]
        bridge = bridge_along(population.betas, log_ratios)
        log_evidence = bridge.log_evidence + population.log_possible
        bridge = replace(bridge, log_evidence=log_evidence)
        run = population.finished(bridge, settled=not population.was_slow)
        runs.append(replace(run, particles=path.transport.push(run.particles)[0]))
    counts = rng.multinomial(particles, special.softmax([run.bridge.log_evidence for run in runs]))
    taken = [run.particles[:count] for run, count in zip(runs, counts, strict=True)]
    return Run(
        particles=rng.permutation(np.vstack(taken)),
        bridge=added([run.bridge for run in runs]),
        tempered=float(special.logsumexp([run.tempered for run in runs])),
        stages=max(run.stages for run in runs),
        evaluations=sum(run.evaluations for run in runs),
        settled=all(run.settled for run in runs),
    )


class FromReference:
    """It needs only the log density and its gradient. `chains` check it, if there are any.

    They are points of `as_fitted`, if that is another form of the model than `density`.
    """

    def __init__(
        self,
        density: Density,
        options: EvidenceOptions,
        chains: Chains | None = None,
        as_fitted: Density | None = None,
    ) -> None:
        self._density, self._options, self._chains = density, options, chains
        self._as_fitted = as_fitted
        # The least number of runs is wasteful for a coarse precision, or for a costly model.
        is_coarse = (options.precision or 0) >= 0.03
        usual = _PARTICLES if density.size <= MOST_CHEAP else _PARTICLES // 2
        self._particles = options.particles or (_PARTICLES // 4 if is_coarse else usual)
        check_numbers(self._particles, density.size)

    def __call__(self, seed: Sequence[int], progress: Progress) -> PooledEstimate:
        options = self._options
        for_prior, for_check, for_smc, for_survey = np.random.default_rng(seed).spawn(4)
        also = self._chains.U[:, -1] if self._chains and not self._as_fitted else None
        found = surveyed(self._density, for_survey, progress, also)
        density, reasons = found.density, list(found.reasons)
        draws = np.vstack([mode.reference.draws for mode in found.modes])
        if not isinstance(density, Ordered):
            reasons += of_missed_modes(density, draws, for_survey)
        check = None
        try:
            # The check comes first, so that the time left to the runs is all the time left.
            progress("  A check from " + ("the fit" if self._chains else "separate chains"))
            if self._chains:
                fitted = self._as_fitted or density
                check = bridge_chains(fitted, self._chains.under(fitted), for_check)
            else:
                check = way_back(found, options.most_se, for_check, MOST_STIFF)
        except Exception as error:
            reasons.append(Reason.of("check_failed", error=describe_error(error)))
        reasons += reliability.of_stiffness(check.stiff) if check else ()
        # More runs cannot mend what is wrong with the references.
        schedule = replace(_SCHEDULE, most=_SCHEDULE.least) if reasons else _SCHEDULE
        # Where chains diverge the particles may not come either, and more runs do not change that.
        shared_se = hypot(density.constant_se, check.stiff if check else 0)
        estimate, _ = repeated(
            lambda: run_short_path(found, self._particles, for_smc.spawn(1)[0]),
            schedule,
            options,
            shared_se,
            progress,
        )
        if check:
            value, se = estimate.log_evidence, estimate.se
            reasons += reliability.of_agreement(value, se, check, options.most_se, errs_low=True)
            reasons += reliability.of_chains(check)
            # Runs that miss a tail all err low, and their spread does not show it. The check does.
            if (gap := check.log_evidence - value) > hypot(se, check.se):
                shared_se = hypot(shared_se, gap / 2)
        if density.size <= MOST_CHEAP and density.has("prior draws", "prior and likelihood"):
            reasons += reliability.of_prior(self._density, 4000, 0.0, for_prior)
        return replace(
            estimate.against(*reasons).of(density),
            se=hypot(estimate.se, shared_se),
            start="reference",
            check=check,
            scouts=count_scouts(density),
            modes=len(found.modes),
        )
