"""A NumPyro function as JAX functions of one flat point and of the observed values.

`observed` holds the values that replace the function's own, and is mostly empty. As it is an
argument, simulated data need no new compilation.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from math import prod
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpyro import handlers
from numpyro.distributions import biject_to
from numpyro.infer import util

from bayestwin.density.numpyro.sites import Simulating, Sites, is_discrete
from bayestwin.errors import require_extra

type Arrays = dict[str, Any]


class Program:
    """Every method is to be called with 64-bit floats enabled."""

    def __init__(self, function: Callable[..., Any], arguments: Mapping[str, Any]) -> None:
        self._function, self._arguments = function, arguments
        self.sites = Sites(function, arguments)
        self._discrete = [name for name, site in self.sites.latent.items() if is_discrete(site)]
        self.shapes = {
            name: np.shape(site["value"])
            if name in self._discrete
            else biject_to(site["fn"].support).inverse_shape(np.shape(site["value"]))
            for name, site in self.sites.latent.items()
        }
        self._any_states = {name: site["value"] for name, site in self.sites.summed.items()}
        self._batched: dict[str, Any] = {}

    def batched(self, method: str) -> Any:
        """The method for each row of its first argument, compiled."""
        if method not in self._batched:
            self._batched[method] = jax.jit(jax.vmap(getattr(self, method), (0, None)))
        return self._batched[method]

    def log_density(self, u: Any, observed: Arrays) -> Any:
        model, free = self._at(u, observed)
        return self.as_numpyro_sees(model, free)

    def with_gradient(self, u: Any, observed: Arrays) -> Any:
        return jax.value_and_grad(self.log_density)(u, observed)

    def parts(self, u: Any, observed: Arrays) -> Any:
        """The log prior, with the Jacobian, and the log likelihood."""
        model, free = self._at(u, observed)
        prior = handlers.block(model, hide_fn=self._is_likelihood)
        log_prior = self.as_numpyro_sees(prior, free)
        if self.sites.summed:
            return jnp.stack([log_prior, self.as_numpyro_sees(model, free) - log_prior])
        values = util.constrain_fn(model, (), self._arguments, free)
        terms, _ = util.compute_log_probs(model, (), self._arguments, values)
        return jnp.stack([log_prior, sum((terms[name] for name in self.sites.observed), 0.0)])

    def as_numpyro_sees(self, model: Any, free: Arrays) -> Any:
        """The log density that NumPyro's NUTS follows, with the enumerated sites summed out."""
        if self.sites.summed:
            require_extra("funsor", "an enumerated site")
            from numpyro.contrib.funsor import enum

            model = enum(model, first_available_dim=-self.sites.plates - 1)
        return -util.potential_energy(model, (), self._arguments, free, bool(self.sites.summed))

    def parts_with_gradients(self, u: Any, observed: Arrays) -> Any:
        # Apart, so that a likelihood that is not finite leaves the prior's gradient alone.
        return [jax.value_and_grad(lambda x, i=i: self.parts(x, observed)[i])(u) for i in (0, 1)]

    def constrain(self, u: Any, observed: Arrays) -> Arrays:
        model, free = self._at(u, observed)
        model = handlers.substitute(model, self._any_states)
        values = util.constrain_fn(model, (), self._arguments, free, return_deterministic=True)
        kept = {name: values[name] for name in (*free, *self.sites.deterministic)}
        return self._whole_numbers(self.split(u)) | kept

    def unconstrain(self, values: Arrays, observed: Arrays) -> Any:
        whole = self._whole_numbers(values)
        model = handlers.condition(handlers.substitute(self._function, observed), whole)
        model = handlers.condition(model, self._any_states)
        continuous = {name: x for name, x in values.items() if name not in whole}
        free = whole | util.unconstrain_fn(model, (), self._arguments, continuous)
        return jnp.concatenate([jnp.ravel(free[name]).astype(float) for name in self.shapes])

    def draw_prior(self, seed: Any, observed: Arrays) -> Any:
        drawn = self._drawn(handlers.substitute(self._function, observed), seed)
        return self.unconstrain({name: drawn[name] for name in self.shapes}, observed)

    def simulate(self, seed: Any, observed: Arrays) -> Arrays:
        model = handlers.substitute(self._function, observed)
        return self._drawn(Simulating(model, only=self.sites.data), seed)

    def _is_likelihood(self, site: Arrays) -> bool:
        # A scan with enumerated sites runs its first steps apart, under this prefix.
        return (site.get("name") or "").replace("_PREV_", "") in self.sites.observed

    def _drawn(self, model: Any, seed: Any) -> Arrays:
        sites = handlers.trace(handlers.seed(model, jax.random.key(seed)))
        found = sites.get_trace(**self._arguments)
        return {name: found[name]["value"] for name in (*self.shapes, *self.sites.observed)}

    def _at(self, u: Any, observed: Arrays) -> tuple[Any, Arrays]:
        """The function with its data and discrete parameters set, and the other parameters."""
        pieces = self.split(u)
        whole = self._whole_numbers(pieces)
        model = handlers.substitute(self._function, observed | whole)
        return model, {name: piece for name, piece in pieces.items() if name not in whole}

    def split(self, u: Any) -> Arrays:
        """The unconstrained values by name."""
        ends = np.cumsum([prod(shape) for shape in self.shapes.values()], dtype=int)
        return {
            name: u[end - prod(shape) : end].reshape(shape)
            for (name, shape), end in zip(self.shapes.items(), ends, strict=True)
        }

    def _whole_numbers(self, values: Arrays) -> Arrays:
        return {name: jnp.round(values[name]).astype(int) for name in self._discrete}
