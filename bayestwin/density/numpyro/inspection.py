"""A NumPyro function's sites, and its terms one by one."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

import jax
import numpy as np
from numpyro import handlers
from numpyro.distributions import Distribution, ExpandedDistribution, Independent, constraints
from numpyro.infer.inspect import get_model_relations

from bayestwin.density.inspection import Inspection, Node, Role, is_standardised_effect, numeric
from bayestwin.density.interface import Values
from bayestwin.density.numpyro.adapter import NumPyroDensity, double_precision
from bayestwin.density.numpyro.sites import Simulating
from bayestwin.errors import InputError


class NumPyroInspection(Inspection):
    density: NumPyroDensity

    def __init__(self, density: NumPyroDensity) -> None:
        super().__init__(density)
        self._sites = density.program.sites

    def variables(self) -> list[Node]:
        sites = self._sites
        roles: dict[str, Role] = {
            **dict.fromkeys(sites.latent | sites.summed, "parameter"),
            **dict.fromkeys(sites.observed, "observed"),
            **dict.fromkeys(sites.factors, "potential"),
        }
        found = []
        for name, parents in self._parents.items():
            site, role = sites.by_name[name], roles.get(name, "deterministic")
            definition = f"f({', '.join(parents)})"
            if role in ("parameter", "observed"):
                kind = _base(site["fn"])
                definition = f"{type(kind).__name__}({definition if parents else _fixed(kind)})"
            shape = () if role == "potential" else np.shape(site["value"])
            found.append(Node(name, role, shape, definition, parents))
        return found

    @cached_property
    def _parents(self) -> dict[str, tuple[str, ...]]:
        density = self.density
        with double_precision():
            found = get_model_relations(density.function, model_kwargs=density.arguments)
        return {name: tuple(sorted(used)) for name, used in found["sample_sample"].items()}

    def inputs(self) -> Values:
        observed = [each.values for each in self._sites.data.values()]
        given = numeric(self.density.arguments)
        return {n: x for n, x in given.items() if not any(np.array_equal(x, y) for y in observed)}

    def source(self) -> str:
        with suppress(OSError, TypeError):
            return inspect.getsource(self.density.function)
        return ""

    def replicate(self, values: Values, draws: int, rng: np.random.Generator) -> Values:
        data, summed = self._sites.data, self._sites.summed
        if not data or self._sites.has_loops:
            raise InputError(self._sites.why_no_simulation() or "")
        for name, site in summed.items():
            # The state of each new observation is drawn afresh, but a shared one is not known.
            if any(np.size(site["value"]) < len(np.atleast_1d(x.values)) for x in data.values()):
                raise InputError(f"{name} is summed out, and several observations share its value")

        def simulated(row: Values, seed: Any) -> Values:
            model = Simulating(self._given(row), only=data)
            with handlers.seed(rng_seed=jax.random.key(seed)):
                sites = handlers.trace(model).get_trace(**self.density.arguments)
            return {name: sites[name]["value"] for name in data}

        found = self._by_draw(simulated, values, rng.integers(2**62, size=draws))
        return {name: data[name].kept(x.astype(float)) for name, x in found.items()}

    def log_likelihood(self, values: Values, draws: int) -> Values:
        data = self._sites.data
        if self._sites.summed:
            raise InputError(
                f"{', '.join(self._sites.summed)} is summed out of the whole likelihood"
            )
        if not (data or self._sites.moving):
            raise InputError("the model has no observed variable")
        found = self._by_draw(lambda row, _: self._terms(row), values, np.arange(draws))
        return {name: data[name].kept(x) if name in data else x for name, x in found.items()}

    def joint_log_likelihood(self, values: Values, draws: int) -> Values:
        if not self._sites.summed:
            return self.log_likelihood(values, draws)
        return {"all": self.density.log_prior_and_likelihood(self.density.unconstrain(values))[1]}

    def top_level(self) -> list[str]:
        return self._top_level

    @cached_property
    def _top_level(self) -> list[str]:
        roots = [name for name in self._sites.latent if not self._parents[name]]
        roots = [name for name in roots if name not in self._sites.imputed]
        return [name for name in roots if not self._is_standardised_effect(name)]

    def log_prior(self, name: str, value: np.ndarray) -> np.ndarray:
        prior = self._sites.latent[name]["fn"]
        with double_precision():
            terms = np.where(prior.support(value), prior.log_prob(value), -np.inf)
        return terms.reshape(len(value), -1).sum(axis=1)

    def centre(self, name: str) -> np.ndarray | None:
        prior = _base(self._sites.latent[name]["fn"])
        if prior.support is constraints.positive:
            return np.zeros(())
        is_real = prior.support in (constraints.real, constraints.real_vector)
        return np.asarray(prior.loc, float) if is_real and hasattr(prior, "loc") else None

    def with_input(self, name: str, value: float) -> NumPyroDensity:
        changed = {name: np.full(np.shape(self.density.arguments[name]), value)}
        return NumPyroDensity(self.density.function, self.density.arguments | changed)

    def _given(self, row: Values) -> Any:
        return handlers.substitute(self.density.function, row | self.density.replaced)

    def _terms(self, row: Values) -> Values:
        sites = handlers.trace(self._given(row)).get_trace(**self.density.arguments)
        return {
            name: sites[name]["fn"].log_prob(sites[name]["value"])
            * (1 if sites[name]["scale"] is None else sites[name]["scale"])
            for name in (*self._sites.data, *self._sites.moving)
        }

    def _by_draw(
        self, function: Callable[..., Values], values: Values, other: np.ndarray
    ) -> Values:
        rows = {name: values[name] for name in self._sites.latent}
        with double_precision():
            return jax.tree.map(np.asarray, jax.jit(jax.vmap(function))(rows, other))

    def _is_standardised_effect(self, name: str) -> bool:
        """Whether it is a standard normal array whose halving is undone by doubling a scale."""
        site = self._sites.latent[name]
        if np.size(site["value"]) < 2 or _fixed(_base(site["fn"])) != "loc=0, scale=1":
            return False
        density = self.density
        point = density.constrain(np.random.default_rng(0).uniform(-1, 1, (1, density.size)))
        row = {each: point[each][0] for each in self._sites.latent}

        def total(changed: Values) -> float:
            return float(density.log_prior_and_likelihood(density.unconstrain(changed))[1][0])

        return is_standardised_effect(name, row, total)


def _base(distribution: Distribution) -> Distribution:
    while isinstance(distribution, ExpandedDistribution | Independent):
        distribution = distribution.base_dist
    return distribution


def _fixed(distribution: Distribution) -> str:
    """The parameters of a distribution that depends on no other site."""

    def written(value: Any) -> str:
        x = np.asarray(value, float)
        if (x == x.flat[0]).all():
            return f"{x.flat[0]:.7g}"
        is_short = x.ndim == 1 and x.size <= 4
        return f"[{', '.join(f'{each:.7g}' for each in x)}]" if is_short else "…"

    names = [name for name in distribution.arg_constraints if name in vars(distribution)]
    return ", ".join(f"{name}={written(getattr(distribution, name))}" for name in names)
