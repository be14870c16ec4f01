"""What one run of a NumPyro function shows of its sites."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Mapping
from itertools import compress
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax.interpreters.partial_eval import dce_jaxpr
from numpyro import handlers
from numpyro.primitives import Messenger

from bayestwin.density.numpyro.observed import Observed, weights_of, with_imputed
from bayestwin.errors import InputError

type Site = dict[str, Any]

SAMPLES = object()
_POINT_MASSES = (
    dist.Delta,
    dist.LeftCensoredDistribution,
    dist.RightCensoredDistribution,
    dist.IntervalCensoredDistribution,
)


class _Sampled(Exception):
    pass


class _StopAtSample(Messenger):
    def process_message(self, site: Site) -> None:
        if site["type"] in ("sample", "control_flow"):
            raise _Sampled


def result_unless_it_samples(function: Callable[..., Any], arguments: Mapping[str, Any]) -> Any:
    """What the function returns, or `SAMPLES` if it calls `numpyro.sample`."""
    try:
        with _StopAtSample():
            return function(**arguments)
    except _Sampled:
        return SAMPLES


class Sites(Messenger):
    """The `latent`, `summed`, `observed` and `deterministic` sites by name, with possible values.

    `summed` are the discrete sites that are marked for enumeration, and `latent` the other
    parameters. Of the `observed`, `factors` are those of `numpyro.factor`, `data` those that hold
    data, and `moving` those whose value is a function of the parameters, such as a residual.
    `imputed` are the parameters that stand for missing data, and have their density from these.
    """

    def __init__(self, function: Callable[..., Any], arguments: Mapping[str, Any]) -> None:
        super().__init__()
        self._function, self._arguments, self.has_loops = function, arguments, False
        with self:
            self.by_name = sites = self.run(seed=0)
        drawn = {name: site for name, site in sites.items() if site["type"] == "sample"}
        self.observed = {name: site for name, site in drawn.items() if site["is_observed"]}
        unknown = {name: site for name, site in drawn.items() if not site["is_observed"]}
        self.summed = {name: site for name, site in unknown.items() if _is_enumerated(site)}
        self.latent = {name: site for name, site in unknown.items() if name not in self.summed}
        self.factors = [n for n, site in self.observed.items() if isinstance(site["fn"], dist.Unit)]
        self.constants = [name for name, site in sites.items() if site["type"] == "param"]
        self.plates = max(
            (-p.dim for s in drawn.values() for p in s["cond_indep_stack"]), default=0
        )
        if self.summed:
            _require_plates(drawn)

        derived = [name for name, site in sites.items() if site["type"] == "deterministic"]
        stated = [name for name in self.observed if name not in self.factors]
        sources = self._sources(unknown, [*stated, *derived])
        self.deterministic = {n: sites[n] for n in derived if not sources[n] & self.summed.keys()}
        self.data = {name: Observed.of(sites[name]) for name in stated if not sources[name]}
        self.moving: list[str] = []
        self.imputed: list[str] = []
        if unsettled := [name for name in stated if sources[name]]:
            runs = [sites, self.run(seed=1)]
            flat = [name for name, site in self.latent.items() if not np.any(weights_of(site))]
            for name in unsettled:
                if found := with_imputed(runs, name, flat):
                    self.data[name] = found[0]
                    self.imputed += found[1]
                    flat = [each for each in flat if each not in self.imputed]
                else:
                    self.moving.append(name)

    def run(self, seed: int) -> dict[str, Site]:
        """The sites at a random point. Only discrete ones are drawn, as drawing compiles slowly."""
        rng = np.random.default_rng(seed)

        def start(site: Site) -> Any:
            if site["type"] != "sample" or site["value"] is not None or is_discrete(site):
                return None
            shape = site["fn"].shape(site["kwargs"].get("sample_shape") or ())
            to_support = dist.biject_to(site["fn"].support)
            return to_support(jnp.asarray(rng.uniform(-1, 1, to_support.inverse_shape(shape))))

        started = handlers.substitute(handlers.seed(self._function, seed), substitute_fn=start)
        with numpyro.validation_enabled(False):
            return handlers.trace(started).get_trace(**self._arguments)

    def _sources(self, unknown: Mapping[str, Site], names: list[str]) -> dict[str, set[str]]:
        """The unknowns from which the value, mask or scale of each site is computed."""

        def outputs(*values: Any) -> list[Any]:
            given = dict(zip(unknown, values, strict=True))
            model = handlers.substitute(handlers.seed(self._function, 0), given)
            sites = handlers.trace(model).get_trace(**self._arguments)
            return [
                sites[name]["value"] * (weights_of(sites[name]) if name in self.observed else 1)
                for name in names
            ]

        with numpyro.validation_enabled(False):
            traced = jax.make_jaxpr(outputs)(*(site["value"] for site in unknown.values()))
        return {
            name: set(compress(unknown, dce_jaxpr(traced.jaxpr, [n == name for n in names])[1]))
            for name in names
        }

    def process_message(self, site: Site) -> None:
        self.has_loops |= site["type"] == "control_flow"
        if site["type"] == "plate" and site["args"][1] not in (None, site["args"][0]):
            raise InputError(
                f"the plate {site['name']} is subsampled, so the model's density is itself random; "
                "remove its subsample_size"
            )

    def why_singular(self) -> str | None:
        for name, site in self.latent.items():
            atoms = (isinstance(p, _POINT_MASSES) or p.is_discrete for p in _parts(site["fn"]))
            if not is_discrete(site) and any(atoms):
                return f"the prior of {name} has a point mass, which its log density cannot express"
        return None

    def why_improper(self) -> str | None:
        for name, site in (self.latent | self.summed).items():
            if name in self.imputed:
                continue
            if any(isinstance(part, dist.ImproperUniform) for part in _parts(site["fn"])):
                return f"the prior of {name} is improper; an evidence needs a proper prior"
            if _is_reweighted(site):
                return f"the prior of {name} is masked or scaled, so it is not a distribution"
        return self.why_singular()

    def why_no_draws(self) -> str | None:
        if self.imputed:
            return f"{self.imputed[0]} stands for missing data, and has no prior of its own"
        return self.why_improper()

    def why_no_simulation(self) -> str | None:
        if self.factors:
            return f"the factor {self.factors[0]} cannot be simulated; write it as a distribution"
        if self.moving:
            return f"what {self.moving[0]} observes depends on a parameter; observe the data itself"
        if names := [name for name, site in self.observed.items() if _is_reweighted(site)]:
            return f"the likelihood of {names[0]} is masked or scaled, so it cannot be simulated"
        if self.has_loops:
            return "data are not simulated through NumPyro's scan or cond"
        return self.why_no_draws() if self.observed else "the model observes nothing"

    def custom(self, sites: Mapping[str, Site]) -> list[str]:
        """The sites whose log density a user wrote."""
        return [
            name
            for name, site in sites.items()
            if any(not type(part).__module__.startswith("numpyro.") for part in _parts(site["fn"]))
        ]


class Simulating(Messenger):
    """Draw afresh the observed sites that are named in `only`, in the shape of their data."""

    def __init__(self, model: Any, only: Container[str]) -> None:
        super().__init__(model)
        self._only = only

    def process_message(self, site: Site) -> None:
        if site["type"] == "sample" and site["name"] in self._only:
            shape = site["value"].shape if hasattr(site["value"], "shape") else ()
            batch = shape[: len(shape) - site["fn"].event_dim]
            batch = np.broadcast_shapes(batch, site["fn"].batch_shape)
            site.update(fn=site["fn"].expand(batch), value=None, is_observed=False)


def is_discrete(site: Site) -> bool:
    return bool(site["fn"].support.is_discrete)


def _is_enumerated(site: Site) -> bool:
    return is_discrete(site) and site["infer"].get("enumerate") == "parallel"


def _require_plates(sites: Mapping[str, Site]) -> None:
    """NumPyro asks the same, as it would take an axis without a plate for one of the states."""
    for name, site in sites.items():
        shape = np.broadcast_shapes(np.shape(site["value"]), site["fn"].shape())
        batch = shape[: len(shape) - site["fn"].event_dim]
        # The first axis of a site in a scan is time.
        batch = batch[bool(site.get("_control_flow_done")) :]
        plated = {plate.dim for plate in site["cond_indep_stack"]}
        if any(batch[axis] > 1 and axis not in plated for axis in range(-len(batch), 0)):
            raise InputError(
                f"{name} has an axis that is in no plate, so NumPyro cannot sum out the enumerated "
                "sites; put it in a numpyro.plate, or use to_event"
            )


def _is_reweighted(site: Site) -> bool:
    is_masked = any(isinstance(part, dist.MaskedDistribution) for part in _parts(site["fn"]))
    return is_masked or site["scale"] is not None


def _parts(value: Any) -> Iterator[Any]:
    """A distribution, and all those that it is made of."""
    if isinstance(value, dist.Distribution):
        yield value
        # The weights of a mixture are a distribution, but none of its values come from that.
        value = [part for name, part in vars(value).items() if name != "_mixing_distribution"]
    if isinstance(value, list | tuple):
        for each in value:
            yield from _parts(each)
