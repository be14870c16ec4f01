"""Draw parameters and data together from a model, and let a copy of it observe those data."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import batched
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.pytensorf import reseed_rngs
from pymc.variational.minibatch_rv import MinibatchRandomVariable
from pytensor.compile.mode import Mode
from pytensor.graph import ancestors, graph_inputs

from bayestwin.density.interface import Values as Values
from bayestwin.density.pymc.graph.flat import tensor
from bayestwin.density.pymc.graph.steps import quickly
from bayestwin.density.pymc.lkj import with_right_lkj_draws
from bayestwin.density.pymc.structure import dropping_constants
from bayestwin.density.pymc.transforms import is_reached, may_truncate, round_trip
from bayestwin.errors import InputError, describe_error

# One draw per fit is far cheaper than compiling it.
_UNCOMPILED = Mode(linker="py", optimizer="minimum_compile")
_MAX_TRIES = 20_000


class Simulator:
    """(θ, y) ~ p(θ) p(y | θ). It takes the model over, so hand it a copy.

    Only what is observed is simulated. Data that also serve as covariates, as lags do, keep their
    values in that role, so the model that simulates is always the model that is fitted.
    """

    def __init__(self, model: pm.Model) -> None:
        _refuse_what_has_no_draws(model)
        self.model = model
        # What is drawn, and then fitted, are the free variables: not those of Bambi's fit.
        vars(model).pop("bambi", None)
        self.containers = {rv.name: _give_container(model, rv) for rv in model.observed_RVs}
        transforms = model.rvs_to_transforms
        self._restricted = [rv for rv in model.free_RVs if may_truncate(rv, transforms[rv])]
        trips = [tensor(x) for rv in self._restricted for x in round_trip(rv, rv, transforms[rv])]
        outputs = with_right_lkj_draws([*model.basic_RVs, *trips])
        self._generators = generators_in(outputs)
        self._draw = _uncompiled(model, outputs)

    @quickly()
    def __call__(self, seed: int) -> tuple[Values, Values]:
        """The parameters and the data, by name."""
        reseed_rngs(self._generators, seed)
        # A transform such as `ordered` cuts the prior down, and PyMC's own draws ignore that.
        for _ in range(_MAX_TRIES):
            values = self._draw()
            trips = batched((np.array([x]) for x in values[len(self.model.basic_RVs) :]), 3)
            if all(is_reached(*trip)[0] for trip in trips):
                break
        else:
            raise InputError(
                f"the transform of {', '.join(rv.name for rv in self._restricted)} leaves too "
                "little of the prior to draw from; use a prior that has the constraint built in"
            )
        drawn = {rv.name: np.array(x) for rv, x in zip(self.model.basic_RVs, values, strict=False)}
        for name, x in drawn.items():
            if not np.isfinite(x).all():
                raise FloatingPointError(f"the simulated {name} is not finite")
        data = {name: drawn.pop(name) for name in self.containers}
        for name, x in data.items():
            if x.shape != (shape := self.containers[name].get_value(borrow=True).shape):
                raise InputError(f"{name} is simulated in shape {x.shape}, but observed in {shape}")
        return drawn, data

    def observe(self, data: Mapping[str, np.ndarray]) -> None:
        for name, values in data.items():
            self.containers[name].set_value(values)

    def first_success(self, seeds: list[int]) -> Values:
        """The parameters of a trial simulation, or the reason why this model allows none."""
        for seed in seeds:
            try:
                return self(seed)[0]
            except InputError:
                raise
            except Exception as error:
                last = error
        for rv in self.model.basic_RVs:
            try:
                _uncompiled(self.model, [rv])()
            except Exception as error:
                what = (
                    f"the likelihood of {rv.name} cannot be simulated"
                    if rv.name in self.containers
                    else f"the prior of {rv.name} is improper or cannot be drawn from"
                )
                raise InputError(f"{what} ({describe_error(error)})") from error
        raise InputError(f"the model cannot be simulated ({describe_error(last)})") from last


def generators_in(outputs: list[Any]) -> list[Any]:
    """PyMC's `find_rng_nodes` misses those of `pymc.dims`."""
    shared = [each for each in graph_inputs(outputs) if hasattr(each, "get_value")]
    return [each for each in shared if isinstance(each.get_value(True), np.random.Generator)]


def _refuse_what_has_no_draws(model: pm.Model) -> None:
    for potential in model.potentials:
        if set(ancestors([potential], blockers=model.observed_RVs)) & set(model.free_RVs):
            raise InputError(
                f"the Potential {potential.name} cannot be simulated; write it as a distribution "
                "that can be drawn from, such as a pm.CustomDist with `random`"
            )
    for rv in model.basic_RVs:
        if dropping_constants(model, rv) == "pm.CAR":
            raise InputError(
                f"{rv.name} cannot be simulated, as PyMC draws a pm.CAR with the square of its "
                "covariance; write it as a pm.MvNormal with a precision matrix"
            )
    if not model.observed_RVs:
        raise InputError("the model observes nothing, so there are no data to simulate")
    for rv in model.observed_RVs:
        if isinstance(rv.owner.op, MinibatchRandomVariable):
            raise InputError(f"{rv.name} has a total_size, so its likelihood cannot be simulated")


def _give_container(model: pm.Model, rv: Any) -> Any:
    """Observe a new container. It takes the name of the `pm.Data` that held the data, if any."""
    old = model.rvs_to_values[rv]
    values = np.asarray(old.eval(mode=_UNCOMPILED), rv.dtype)
    new = pytensor.shared(values, name=f"{rv.name} (simulated)", shape=values.shape)
    source = old.owner.inputs[0] if old.owner and _is_cast(old.owner.op) else old
    if source in model.data_vars:
        new.name, source.name = source.name, f"{source.name} (as given)"
        model.named_vars[new.name] = new
        model.data_vars.remove(source)
        model.data_vars.append(new)
    observed = new if isinstance(rv, pt.TensorVariable) else rv.type.filter_variable(new)
    model.values_to_rvs.pop(old, None)
    model.rvs_to_values[rv], model.values_to_rvs[observed] = observed, rv
    rv.tag.observations = observed
    return new


def _is_cast(op: Any) -> bool:
    return isinstance(getattr(op, "scalar_op", None), pytensor.scalar.Cast)


def _uncompiled(model: pm.Model, outputs: list[Any]) -> Any:
    with model, quickly():
        return pm.pytensorf.compile([], outputs, mode=_UNCOMPILED, random_seed=0)
