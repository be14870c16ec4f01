"""An unrelated engine as the reference, run afresh at each stage so that it can confirm too."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bayestwin.density.interface import Density
from bayestwin.density.stand_in import with_a_prior
from bayestwin.engines import EVIDENCE_ENGINES
from bayestwin.engines.base import Engine, EngineSettings
from bayestwin.marginal_likelihood.marginalised import Marginalised, for_smc
from bayestwin.marginal_likelihood.pooling import pooled
from bayestwin.reference import Declined, Part, Reference
from bayestwin.validation.case import Case, built
from bayestwin.validation.references.columns import columns_of
from bayestwin.validation.references.estimates import Draws
from bayestwin.validation.references.inspection import density_for
from bayestwin.validation.references.own_density import OwnDensity, constants_of, dims_of
from bayestwin.validation.settings import Settings

# Independent runs at each stage.
_RUNS = (8, 24, 64, 64)
_PARTICLES, _PARTICLES_PER_DIMENSION = 2000, 40
_CHAINS, _DRAWS = 4, 1000
_DESCRIPTION = (
    "Unrelated engines: SMC for samplers and bridge sampling; NUTS, and a bridge from its draws, "
    "for SMC"
)
_OF_DISCRETE = "Unrelated engines: PyMC's SMC, and our own SMC for PyMC's"
_SCOPE = (
    "The reference is an unrelated engine, run afresh at each stage. A pass shows that the two "
    "agree, within the Monte Carlo errors of both. It does not show that the model is the one "
    "that you meant, nor rule out a mode that both miss."
)


def by_other_engines(case: Case, settings: Settings) -> Reference:
    parts: set[Part] = {"draws"}
    if reason := (plain := case.density).why_singular():
        raise Declined(reason)
    if plain.discrete:
        constants = constants_of(plain)
        entries = tuple(name for each in plain.parameters for name in each.elements)
        parameters = tuple(name for name in entries if name not in constants)
    else:
        density = density_for(plain)
        parameters, entries, constants = density.varying, density.entries, density.constants
        parts |= {"log_evidence"} if density.is_proper else set()
    rerun = _OtherEngines(frozenset(parts), parameters, entries)
    description = _OF_DISCRETE if plain.discrete else _DESCRIPTION
    return Reference(
        rerun=rerun,
        entries=entries,
        constants=constants,
        dims=dims_of(plain),
        density=plain if plain.derived else None,
        blame="unknown",
        description=description,
        scope=_SCOPE,
    )


@dataclass(frozen=True)
class _OtherEngines:
    """SMC is judged against NUTS and a bridge from it, and everything else against SMC."""

    parts: frozenset[Part]
    parameters: tuple[str, ...]
    entries: tuple[str, ...]

    def against(self, engine: Engine | None, case: Case) -> Callable[[int, int], Reference]:
        if case.density.discrete:
            # NUTS cannot move these, so each of the two kinds of SMC judges the other.
            is_other_smc = engine and engine.has_particles and engine.name != "smc"
            return partial(self._particles, "smc" if is_other_smc else "pymc-mh", built(case.model))
        if engine and engine.has_particles:
            return self._nuts(OwnDensity(case.density))
        left = for_smc(case.density, every_rule=True)
        return partial(self._smc, OwnDensity(case.density), left if left.size else case.density)

    def _smc(self, density: OwnDensity, left: Density, stage: int, seed: int) -> Reference:
        """On what the closed forms leave, and then with their variables drawn too."""
        from bayestwin.marginal_likelihood.missed_modes import of_missed_modes
        from bayestwin.marginal_likelihood.tempering import run_smc

        particles, rng = (
            max(_PARTICLES, _PARTICLES_PER_DIMENSION * left.size),
            np.random.default_rng(seed),
        )
        runs = [run_smc(with_a_prior(left), particles, each) for each in _generators(stage, seed)]
        found = [run.particles for run in runs]
        has_all_modes = not any(of_missed_modes(left, np.vstack(found), rng))
        if isinstance(left, Marginalised):
            found = [left.to_base(U, rng) for U in found]
        return self._draws(
            name="SMC",
            matrix=np.array([density.values(U) for U in found]),
            particles=True,
            mixed=all(run.settled for run in runs),
            has_all_modes=has_all_modes,
            runs=np.array([run.bridge.log_evidence for run in runs]),
        )

    def _particles(self, engine: str, model: Any, stage: int, seed: int) -> Reference:
        estimate = EVIDENCE_ENGINES[engine].prepare(model, EngineSettings())
        matrix = self._matrix(estimate(runs=_RUNS[stage], seed=seed).particles)
        name = "SMC" if engine == "smc" else "PyMC's SMC"
        return self._draws(name=name, matrix=matrix, particles=True)

    def _nuts(self, density: OwnDensity) -> Callable[[int, int], Reference]:
        from bayestwin.marginal_likelihood.chain_bridge import bridge_chains
        from bayestwin.marginal_likelihood.nuts import Nuts

        nuts = Nuts(density.plain, EngineSettings(options={"target_accept": 0.95}))

        def run(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, float]:
            chains = nuts(_CHAINS, _DRAWS, rng)
            matrix = np.array([density.values(U) for U in chains.U])
            return matrix, chains.diverging, bridge_chains(density.plain, chains, rng).log_evidence

        def draws(stage: int, seed: int) -> Reference:
            matrices, diverging, runs = zip(*map(run, _generators(stage, seed)), strict=True)
            return self._draws(
                name="NUTS",
                matrix=np.concatenate(matrices),
                diverging=np.concatenate(diverging),
                runs=np.array(runs),
            )

        return draws

    def _matrix(self, draws: Any) -> np.ndarray:
        return columns_of(draws, self.parameters, self.entries)

    def _draws(self, **fields: Any) -> Reference:
        draws = Draws(parameters=self.parameters, **fields)
        estimate, se = pooled(draws.runs) if "log_evidence" in self.parts else (None, 0.0)
        return Reference(draws=draws, log_evidence=estimate, log_evidence_se=se)


def _generators(stage: int, seed: int) -> list[np.random.Generator]:
    return np.random.default_rng(seed).spawn(_RUNS[stage])
