"""nutpie's NUTS, compiled once."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import nutpie
import pyarrow
import pymc as pm
import xarray as xr
from nutpie.compiled_pyfunc import from_pyfunc

from bayestwin.density.interface import Density
from bayestwin.density.languages import Program
from bayestwin.density.pymc.structure import recordable_names
from bayestwin.density.starts import chain_starts
from bayestwin.engines.base import (
    EngineDraws,
    EngineSettings,
    Refit,
    Sample,
    thread_allowance,
)
from bayestwin.errors import InputError

TAKES_ANY_MODEL = True
# Each chain takes one of so many starts, so that few chains share one.
_STARTS = 100

_ZERO_GRADIENT = (
    "nutpie broke down at a point where an element of the gradient is 0 or not finite, as under "
    "Laplace increments or where the density is flat; try the sampler pymc"
)


class ZeroGradient(RuntimeError):
    """nutpie cannot tune its step size at such a point."""


def prepare(model: Program, settings: EngineSettings) -> Sample:
    if not isinstance(model, Density):
        return _naming_bad_starts(model)(sampler_of(compile_model(model), settings))
    of_u = sampler_of(calling(model), settings)

    def sample(*, draws: int, chains: int, seed: int) -> xr.DataTree:
        fit = of_u(draws=draws, chains=chains, seed=seed)
        fit["posterior"] = model.labelled(np.asarray(fit["posterior"]["u"]))
        return fit

    return sample


def calling(density: Density, start: Callable[[int], np.ndarray] | None = None) -> Any:
    """nutpie's model of a density that it calls point by point. `start` is given a chain's seed."""
    density.require_continuous("nutpie")
    density.require("gradient", purpose="nutpie")

    def log_density(u: np.ndarray) -> tuple[float, np.ndarray]:
        log_p, gradient = density.log_density_and_gradient(density.wrap(u[None]))
        return float(log_p[0]), np.array(gradient[0], float)

    # A refusal must come now, as nutpie would hide it behind an error of its own.
    starts = np.empty(0) if start else chain_starts(density, _STARTS, np.random.default_rng(0))
    return from_pyfunc(
        density.size,
        lambda: log_density,
        lambda *seeds_and_chain: lambda u: {"u": u.copy()},
        [np.dtype(float)],
        [(density.size,)],
        ["u"],
        make_initial_point_fn=start
        or (lambda seed: starts[np.random.default_rng(seed).integers(_STARTS)]),
    )


def compile_model(model: pm.Model) -> Any:
    if model.discrete_value_vars:
        names = ", ".join(variable.name for variable in model.discrete_value_vars)
        raise InputError(f"nutpie cannot sample discrete parameters ({names}); try metropolis")
    return nutpie.compile_pymc_model(model, var_names=recordable_names(model))


@contextmanager
def _naming_bad_starts(model: pm.Model) -> Iterator[None]:
    """nutpie says only that it could not start, as where `ordered` meets equal initial values."""
    try:
        yield
    except RuntimeError as error:
        start = model.initial_point(random_seed=0) if "initialization" in str(error) else {}
        rvs = (model.values_to_rvs[each] for each in model.value_vars if start)
        pairs = zip(rvs, start.values(), strict=True)
        if names := [rv.name for rv, value in pairs if not np.isfinite(value).all()]:
            raise RuntimeError(
                f"nutpie cannot start, as the initial value of {', '.join(names)} lies outside the "
                "range of its transform; give it an `initval`"
            ) from error
        raise


def sampler_of(compiled: Any, settings: EngineSettings) -> Sample:
    def sample(*, draws: int, chains: int, seed: int) -> xr.DataTree:
        try:
            running = nutpie.sample(
                compiled,
                draws=draws,
                tune=settings.tune,
                chains=chains,
                cores=min(chains, thread_allowance()),
                seed=seed,
                save_warmup=False,
                progress_bar=False,
                # When it blocks, nutpie swallows Ctrl-C and returns the draws made so far.
                blocking=False,
                **settings.options,
            )
        except (AttributeError, TypeError, ValueError) as error:
            if not settings.options:
                raise
            raise InputError(f"nutpie refuses its options: {error}") from error
        try:
            return running.wait()
        except BaseException as error:
            if type(error).__name__ == "PanicException":
                # Rust's panic is no Exception, and would end the whole run like an interrupt.
                if "bad initial gradient" in str(error):
                    raise ZeroGradient(_ZERO_GRADIENT) from None
                raise RuntimeError(f"nutpie broke down: {error}") from None
            # An error has stopped the sampler already, and an interrupt has not.
            if not isinstance(error, Exception):
                running.cancel()
            raise

    return sample


def refitter(model: pm.Model, containers: list[Any], settings: EngineSettings) -> Refit:
    """One compiled model for all data, and draws read straight from nutpie's Arrow tables."""
    compiled = compile_model(model)
    # Building a DataTree takes as long as a small fit.
    raw = replace(settings, options={**settings.options, "return_raw_trace": True})

    @_naming_bad_starts(model)
    def refit(*, draws: int, chains: int, seed: int) -> EngineDraws:
        data = {container.name: container.get_value(borrow=True) for container in containers}
        sample: Any = sampler_of(compiled.with_data(**data), raw)
        tables, stats = sample(draws=draws, chains=chains, seed=seed).get_arrow_trace()
        kept = [~_column(table, "tuning") for table in stats]

        def after_tuning(source: list[Any], name: str) -> np.ndarray:
            return np.array([_column(t, name)[rows] for t, rows in zip(source, kept, strict=True)])

        values = {
            rv.name: after_tuning(tables, rv.name).reshape(chains, draws, *compiled.shapes[rv.name])
            for rv in model.free_RVs
        }
        return EngineDraws(values, bool(after_tuning(stats, "diverging").any()))

    return refit


def _column(table: Any, name: str) -> np.ndarray:
    column = pyarrow.array(table.column(name))
    if not hasattr(column, "flatten"):
        return column.to_numpy(zero_copy_only=False)
    return column.flatten().to_numpy(zero_copy_only=False).reshape(table.num_rows, -1)
