"""SMC from the prior, checked by a bridge from separate Markov chains."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from math import hypot

import numpy as np

from bayestwin.density.interface import Density
from bayestwin.density.stand_in import StandInPrior
from bayestwin.engines.base import EngineSettings
from bayestwin.engines.nutpie_nuts import ZeroGradient
from bayestwin.errors import describe_error
from bayestwin.execution.progress import Progress
from bayestwin.marginal_likelihood import reliability
from bayestwin.marginal_likelihood.chain_bridge import ChainBridge, bridge_chains
from bayestwin.marginal_likelihood.chains import Chains
from bayestwin.marginal_likelihood.label_switching import Ordered, ordered
from bayestwin.marginal_likelihood.missed_modes import of_missed_modes
from bayestwin.marginal_likelihood.nuts import Nuts
from bayestwin.marginal_likelihood.options import LEAST_RUNS, EvidenceOptions
from bayestwin.marginal_likelihood.proposal import count_modes
from bayestwin.marginal_likelihood.random_walk import random_walk
from bayestwin.marginal_likelihood.runs import PooledEstimate, RunLimits, repeated
from bayestwin.marginal_likelihood.short_path.modes import surveyed
from bayestwin.marginal_likelihood.short_path.way_back import way_back
from bayestwin.marginal_likelihood.tempering import Run, check_particles, run_smc
from bayestwin.marginal_likelihood.wrapped import Wrapped
from bayestwin.results.evidence import Reason

type Sampler = Callable[[int, int, np.random.Generator], Chains]

# The runs aim at 0.005 nats, which moves a Bayes factor by half a percent.
_SCHEDULE = RunLimits(least=LEAST_RUNS, most=16, precision=0.005)
# Many short chains find more modes than a few long ones. The longer length is a second try.
_CHAINS, _DRAWS = 16, (500, 2000)


class CrossCheck:
    """SMC from the prior, checked by a bridge from `chains`, or from new ones if there are none."""

    def __init__(
        self, density: Density, options: EvidenceOptions, chains: Chains | None = None
    ) -> None:
        self._density, self._options, self._chains = density, options, chains
        self._particles = options.particles or max(2000, 40 * density.size)
        check_particles(self._particles, density.size)

    def __call__(self, seed: Sequence[int], progress: Progress) -> PooledEstimate:
        density, options = self._density, self._options
        for_prior, for_chains, for_smc, for_labels = np.random.default_rng(seed).spawn(4)

        def run() -> Run:
            return run_smc(density, self._particles, for_smc.spawn(1)[0], move=options.move)

        progress("  SMC from the prior")
        pilot = run()
        # A user's own move may not keep to an order.
        may_switch = not options.move and count_modes(pilot.particles) > 1
        one_order = ordered(density, pilot.particles, for_labels) if may_switch else None
        density, first = one_order or density, None if one_order else pilot
        found, outside = repeated(run, _SCHEDULE, options, density.constant_se, progress, first)
        draws = max(2 * self._particles, 4000)
        found = found.against(*reliability.of_prior(self._density, draws, outside, for_prior))
        seen = (
            one_order.labels.shuffled(pilot.particles, for_labels) if one_order else pilot.particles
        )
        found = found.against(*of_missed_modes(self._searched, seen, for_labels))
        found = self._checked(found, density, for_chains, progress)
        return replace(found, se=hypot(found.se, density.constant_se), start="prior").of(density)

    def _checked(
        self, found: PooledEstimate, density: Density, rng: np.random.Generator, progress: Progress
    ) -> PooledEstimate:
        """Noisy chains get another try. A disagreement gets none, or it could slip by."""
        most_se = self._options.most_se
        try:
            for check, faults in self._checks(density, rng, progress):
                of_agreement = reliability.of_agreement(
                    found.log_evidence, found.se, check, most_se
                )
                reasons = [*of_agreement, *faults, *reliability.of_chains(check)]
                disagrees = any(reason.code == "check_disagrees" for reason in reasons)
                if disagrees or found.reasons or not reasons:
                    break
        except Exception as error:
            # The SMC runs are finished, and are of use without their check.
            return found.against(Reason.of("check_failed", error=describe_error(error)))
        return replace(found, check=check).against(*reasons)

    def _checks(
        self, density: Density, rng: np.random.Generator, progress: Progress
    ) -> Iterator[tuple[ChainBridge, Iterable[Reason]]]:
        """Estimates from chains that share nothing with SMC, the cheapest first."""
        if self._chains:
            progress("  A check from the fit")
            yield bridge_chains(density, self._chains.under(density), rng), ()
            return
        walk = partial(random_walk, density)
        sample = walk if isinstance(density, Ordered) else self._sampler
        for draws in _DRAWS:
            progress("  A check from separate chains")
            try:
                chains = sample(_CHAINS, draws, rng)
            except ZeroGradient:
                chains = (sample := walk)(_CHAINS, draws, rng)
            yield bridge_chains(density, chains, rng), ()
        if density.has("gradient"):
            # A fitted transport lets chains mix in a funnel where NUTS does not.
            found = surveyed(density, rng, progress)
            yield way_back(found, self._options.most_se, rng), found.reasons

    @property
    def _searched(self) -> Density:
        return self._density.plain if isinstance(self._density, StandInPrior) else self._density

    @cached_property
    def _sampler(self) -> Sampler:
        model = self._searched
        if model.has("gradient") and not isinstance(model, Wrapped):
            return Nuts(model, EngineSettings())
        return partial(random_walk, self._density)
