"""Our SMC inside `pm.sample_smc`."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np
import pymc as pm
from pymc.smc.kernels import SMC_KERNEL

from bayestwin.density.pymc.adapter import PyMCDensity
from bayestwin.errors import InputError
from bayestwin.marginal_likelihood.dequantised import dequantised
from bayestwin.marginal_likelihood.moves.interface import Move
from bayestwin.marginal_likelihood.tempering import check_particles, check_threshold, run_smc


class SMC(SMC_KERNEL):
    """A kernel for `pm.sample_smc(kernel=bayestwin.SMC)` that estimates Z = ∫ p(θ)·p(D | θ) dθ.

    Particles start from the prior whatever `initval` says. `sample_stats` holds one
    `log_marginal_likelihood` for each chain, with its `se`. To PyMC a run is a single stage, since
    chains with unequal numbers of stages could not be saved; `stages` has the true count.

    Parameters
    ----------
    draws : int, default 2000
        The number of particles, at least 10 for each parameter.
    start : None
        Any other value is refused, since the evidence needs draws from the prior.
    model : pm.Model, optional
    random_seed : int, optional
    threshold : float, default 0.5
        The share of the effective sample size that each step in the temperature keeps.
    compile_kwargs : dict, optional
        Accepted because `pm.sample_smc` passes it. It has no effect.
    move : Move, optional
        The Markov move of each stage. The default is Hamiltonian above 40 parameters, if the model
        has a gradient, and Crank–Nicolson otherwise.

    See Also
    --------
    evidence : Pools several runs, and checks them.

    Examples
    --------
    >>> import pymc as pm
    >>> import bayestwin as bt
    >>> with pm.Model():
    ...     y = pm.Normal("y", pm.Normal("m", 0, 1), 0.5, observed=2.0)
    ...     fit = pm.sample_smc(kernel=bt.SMC, chains=2, cores=1, random_seed=1, progressbar=False)
    >>> round(float(fit["sample_stats"]["log_marginal_likelihood"].mean()), 1)
    -2.6
    """

    stats_dtypes_shapes: ClassVar[dict[str, tuple[type, list[int]]]] = {
        "log_marginal_likelihood": (float, []),
        "se": (float, []),
        "stages": (float, []),
        "beta": (float, []),
    }

    def __init__(
        self,
        draws: int = 2000,
        start: None = None,
        model: pm.Model | None = None,
        random_seed: Any = None,
        threshold: float = 0.5,
        compile_kwargs: dict[str, Any] | None = None,
        *,
        move: Move | None = None,
    ) -> None:
        # The base class would compile two functions of one particle, which are never called.
        self._density = density = PyMCDensity(pm.modelcontext(model))
        density.require("prior draws", "prior and likelihood", purpose="SMC")
        check_particles(draws, density.size)
        check_threshold(threshold)
        self._move, self._spread = move, dequantised(density) if density.discrete else None
        self.draws, self.threshold, self.beta = draws, threshold, 0.0
        self.rng = np.random.default_rng(random_seed)
        self.variables = density.model.value_vars
        self.var_info = {
            name: (shape, int(np.prod(shape))) for name, shape in density.shapes.items()
        }
        # Once here and not in each worker, where a refusal would also be hard to read.
        density.log_density(density.draw_prior(2, self.rng))

    def initialize(self, start: dict[str, Any] | None, rng: np.random.Generator) -> None:
        if start:
            raise InputError("bayestwin.SMC takes no start: the evidence needs the prior's draws")
        self.rng, self.beta = rng, 0.0

    def update_beta_and_weights(self) -> None:
        self._run = run_smc(
            self._spread or self._density, self.draws, self.rng, self.threshold, self._move
        )
        self.beta = 1.0

    def step(self) -> dict[str, float]:
        self.mutate()
        return self.sample_stats()

    def mutate(self) -> None:
        self.tempered_posterior = self._run.particles
        if self._spread:
            self.tempered_posterior = self._spread.to_base(self._run.particles)

    def sample_stats(self) -> dict[str, float]:
        return {
            "log_marginal_likelihood": self._run.bridge.log_evidence,
            "se": self._run.bridge.se,
            "stages": float(self._run.stages),
            "beta": self.beta,
        }

    def sample_settings(self) -> dict[str, float]:
        return {"_n_draws": self.draws, "threshold": self.threshold}
