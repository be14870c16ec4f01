"""Our SMC as an evidence engine, whose particles are judged as draws too."""

from collections.abc import Callable
from functools import partial

import numpy as np

from bayestwin.density.interface import Density
from bayestwin.density.languages import density_of
from bayestwin.density.stand_in import with_a_prior
from bayestwin.engines.base import EngineSettings, EstimateFunction, Runs
from bayestwin.errors import unknown_name
from bayestwin.execution.progress import no_progress
from bayestwin.marginal_likelihood.dequantised import dequantised
from bayestwin.marginal_likelihood.estimation import starts_from_prior
from bayestwin.marginal_likelihood.label_switching import Ordered
from bayestwin.marginal_likelihood.short_path.estimation import run_short_path
from bayestwin.marginal_likelihood.short_path.modes import surveyed
from bayestwin.marginal_likelihood.tempering import Run, run_smc

TAKES_ANY_MODEL = True
# Particles that are judged as draws must have all but forgotten the particle that they copy.
_CORRELATION = 0.05


def prepare(model: object, settings: EngineSettings) -> EstimateFunction:
    for option in set(settings.options) - {"threshold"}:
        raise unknown_name("smc option", option, ["threshold"])
    base = density_of(model)
    base.require("constants", purpose="the evidence")
    spread = dequantised(base) if base.discrete else None
    density: Density = spread or base
    from_prior = starts_from_prior(density)
    if not from_prior:
        density = base.non_centred()

    def estimate(*, runs: int, seed: int) -> Runs:
        rng, sampled = np.random.default_rng(seed), density
        run: Callable[[np.random.Generator], Run]
        if from_prior:
            run = partial(run_smc, with_a_prior(density), settings.particles, **settings.options)
        else:
            found = surveyed(density, rng, no_progress)
            options = {"correlation": _CORRELATION, **settings.options}
            run, sampled = (
                partial(run_short_path, found, settings.particles, **options),
                found.density,
            )
        made = [run(each) for each in rng.spawn(runs)]
        U = np.vstack([each.particles for each in made])
        if isinstance(sampled, Ordered):
            U = sampled.labels.shuffled(U, rng)
        if spread:
            U = spread.to_base(U)
        elif density is not base:
            U = base.unconstrain(density.constrain(U))
        return Runs(
            np.array([each.bridge.log_evidence for each in made]),
            base.labelled(U.reshape(runs, -1, base.size)),
        )

    return estimate
