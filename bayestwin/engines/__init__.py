"""Engines turn a model into draws or into estimates of its evidence.

Each is one module with a function `prepare(model, settings)`, which compiles once and returns a
`Sample` or an `Estimate`. The modules load on first use, as they import PyMC.
"""

from bayestwin.engines.base import Engine

SAMPLERS = {
    engine.name: engine
    for engine in (
        Engine._load_later("nutpie", "nutpie_nuts", "nutpie's NUTS"),
        Engine._load_later("pymc", "pymc_nuts", "PyMC's own NUTS"),
        Engine._load_later("metropolis", "metropolis", "PyMC's Metropolis"),
        Engine._load_later("slice", "slice", "PyMC's slice sampler"),
        Engine._load_later("numpyro", "numpyro_nuts", "NumPyro's NUTS", extra="numpyro"),
    )
}
EVIDENCE_ENGINES = {
    engine.name: engine
    for engine in (
        Engine._load_later(
            "pymc-imh", "pymc_imh", "pm.sample_smc with its default kernel, IMH", has_particles=True
        ),
        Engine._load_later(
            "pymc-mh",
            "pymc_mh",
            "pm.sample_smc with its random-walk kernel, MH",
            has_particles=True,
        ),
        Engine._load_later("smc", "smc", "bayestwin's SMC", has_particles=True),
        Engine._load_later("bridge", "bridge", "Bridge sampling from nutpie's draws"),
    )
}
