"""PyMC's own step methods on new data. `pm.sample` would compile them again for every fit."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm
from pymc.initial_point import make_initial_point_fn
from pymc.sampling.mcmc import assign_step_methods, get_default_tune_steps, instantiate_steppers
from pymc.step_methods import CompoundStep

from bayestwin.engines.base import EngineDraws, EngineSettings, Refit

# As in PyMC: the first try, and ten more.
_START_TRIES = 11


def step_refitter(model: pm.Model, settings: EngineSettings, method: type | None = None) -> Refit:
    """Without a `method`, each variable gets the one that `pm.sample` would choose."""
    options = {key: value for key, value in settings.options.items() if key != "init"}
    with model:
        step, jitter = _step(method, model, options)
    untuned, tune = step.sampling_state, get_default_tune_steps(step, settings.tune)
    start = _starter(model, jitter)
    constrain = model.compile_fn(
        model.replace_rvs_by_values(model.free_RVs),
        inputs=model.value_vars,
        on_unused_input="ignore",
    )

    def refit(*, draws: int, chains: int, seed: int) -> EngineDraws:
        rows, diverged = [], False
        for rng in np.random.default_rng(seed).spawn(chains):
            # No tuning may carry over, or a fit would depend on the worker's earlier ones.
            step.sampling_state = untuned
            point = start(rng)
            step.setup_chain(rng, tune, draws)
            for iteration in range(tune + draws):
                if iteration == tune:
                    step.stop_tuning()
                point, stats = step.step(point)
                if iteration >= tune:
                    rows.append([np.array(value) for value in constrain(point)])
                    diverged |= any(each.get("diverging", False) for each in stats)
        values = {
            rv.name: np.reshape(column, (chains, draws, *column[0].shape))
            for rv, column in zip(model.free_RVs, zip(*rows, strict=True), strict=True)
        }
        return EngineDraws(values, diverged)

    return refit


def _step(method: type | None, model: pm.Model, options: dict[str, Any]) -> tuple[Any, bool]:
    """The step that `pm.sample` would build, and whether it would jitter the start."""
    given, chosen = assign_step_methods(model, method(**options) if method else None)
    if not given and list(chosen) == [pm.NUTS]:
        return pm.init_nuts(chains=1, random_seed=0, quiet=True, **options)[1], True
    for_nuts = {"nuts": options} if options and not method else {}
    step = instantiate_steppers(model, given, chosen, step_kwargs=for_nuts)
    return (CompoundStep(step) if isinstance(step, list) else step), False


def _starter(model: pm.Model, jitter: bool) -> Callable[[np.random.Generator], Any]:
    jittered = set(model.free_RVs) if jitter else set()
    initial = make_initial_point_fn(model=model, jitter_rvs=jittered, return_transformed=True)
    logp = model.compile_logp()

    def start(rng: np.random.Generator) -> Any:
        for seed in rng.integers(2**30, size=_START_TRIES):
            if np.isfinite(logp(point := initial(int(seed)))):
                return point
        raise FloatingPointError("the log density is not finite at the starting point")

    return start
