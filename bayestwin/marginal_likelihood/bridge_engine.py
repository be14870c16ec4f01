"""Bridge sampling as an evidence engine: each run bridges from NUTS chains of its own."""

import numpy as np

from bayestwin.density.languages import density_of
from bayestwin.engines.base import EngineSettings, EstimateFunction, Runs
from bayestwin.marginal_likelihood.chain_bridge import bridge_chains
from bayestwin.marginal_likelihood.nuts import Nuts

TAKES_ANY_MODEL = True
# As many draws as a usual fit has, in twice the chains.
_CHAINS, _DRAWS = 8, 500


def prepare(model: object, settings: EngineSettings) -> EstimateFunction:
    density = density_of(model)
    density.require("constants", purpose="the evidence")
    density.require_continuous(purpose="a bridge")
    nuts = Nuts(density, settings)

    def estimate(*, runs: int, seed: int) -> Runs:
        made = [
            bridge_chains(density, nuts(_CHAINS, _DRAWS, rng), rng)
            for rng in np.random.default_rng(seed).spawn(runs)
        ]
        return Runs(np.array([bridge.log_evidence for bridge in made]))

    return estimate
