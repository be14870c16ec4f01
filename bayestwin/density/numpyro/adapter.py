"""A NumPyro function as a `Density`."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np

from bayestwin.density.interface import Capability, Density, Parameter, Values
from bayestwin.density.normalisation import is_off, log_integral
from bayestwin.errors import InputError, describe_error, require_extra

if TYPE_CHECKING:
    from bayestwin.density.numpyro.program import Program

# JAX compiles anew for each shape, so rows go to it singly or in blocks of one size.
# A block takes about 2 ms. A larger one is no quicker for each row, and wastes more on padding.
_MOST_ROWS, _BLOCK_NUMBERS = 256, 2**15
_CHECK_DRAWS = 8000


class NumPyroDensity(Density):
    """A NumPyro model function with its arguments, in 64-bit floats.

    It goes wherever a `pm.Model` goes. It needs the extra ``numpyro``.
    Sites that are marked for enumeration are summed out, as NumPyro's NUTS sums them.

    Parameters
    ----------
    function : callable
        The model, which calls `numpyro.sample`.
    data : mapping, optional
        The function's keyword arguments, the observations among them.

    Examples
    --------
    >>> import numpy as np
    >>> import numpyro
    >>> import numpyro.distributions as dist
    >>> import bayestwin as bt
    >>> def model(y):
    ...     mu = numpyro.sample("mu", dist.Normal(0, 1))
    ...     numpyro.sample("y", dist.Normal(mu, 1), obs=y)
    >>> bt.NumPyroDensity(model, {"y": 1.0}).log_density(np.zeros((1, 1))).round(3)
    array([-2.338])
    """

    keeps_constants = True
    language = "NumPyro"

    def __init__(self, function: Callable[..., Any], data: Mapping[str, Any] | None = None) -> None:
        require_extra("numpyro", "a NumPyro model")
        self.function, self.arguments = function, dict(data or {})
        try:
            inspect.signature(function).bind(**self.arguments)
        except TypeError as error:
            raise InputError(f"`data` does not fit the function's arguments: {error}") from error
        import jax

        # After a user's own 32-bit run, JAX would hand us its 32-bit copies of the same arrays.
        if not jax.config.jax_enable_x64:
            jax.clear_caches()
        sites = self.program.sites
        self.parameters = tuple(
            Parameter(name, np.shape(site["value"]), discrete=site["fn"].support.is_discrete)
            for name, site in sites.latent.items()
        )
        self.derived = tuple(
            Parameter(name, np.shape(site["value"])) for name, site in sites.deterministic.items()
        )
        # Simulated values, which replace those that the function observes.
        self.replaced: Values = {}
        width = sum(each.size for each in (*self.parameters, *self.derived))
        width += sum(np.size(site["value"]) for site in sites.observed.values())
        self._rows = int(np.clip(_BLOCK_NUMBERS // max(width, 1), 1, _MOST_ROWS))
        from bayestwin.density.numpyro.agreement import require_agreement

        with _running_users_code():
            require_agreement(self)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "program"}

    @cached_property
    def program(self) -> Program:
        from bayestwin.density.numpyro.program import Program

        with _running_users_code():
            return Program(self.function, self.arguments)

    @property
    def widths(self) -> list[int]:
        return list(map(prod, self.program.shapes.values()))

    @cached_property
    def single_precision(self) -> bool:  # type: ignore[override]
        """Arrays that were made by `jax.numpy` before the call have 32 bits."""
        with double_precision():
            traced = self.program.batched("log_density").trace(np.zeros((1, self.size)), {})
        return "f32[" in str(traced.jaxpr)

    @property
    def notes(self) -> list[str]:  # type: ignore[override]
        sites = self.program.sites
        said = {
            "Factors count as likelihood ({}). One that is meant as part of the prior leaves the "
            "evidence off by its normalising constant.": sites.factors,
            "What {} observes depends on the parameters. It counts as likelihood, with no "
            "Jacobian, and a soft constraint leaves the evidence off by a constant.": sites.moving,
            "The enumerated sites ({}) are summed out.": list(sites.summed),
            "The custom log_prob of {} is taken as normalised.": sites.custom(sites.observed),
            "Each numpyro.param ({}) is held at its initial value.": sites.constants,
        }
        notes = [text.format(", ".join(names)) for text, names in said.items() if names]
        return notes if sites.observed else [*notes, "The model observes nothing."]

    def why_not(self, capability: Capability) -> str | None:
        match capability:
            case "prior draws":
                return self.program.sites.why_no_draws()
            case "constants":
                return self.program.sites.why_improper() or self._why_unnormalised
            case "simulation":
                return self.program.sites.why_no_simulation()
        return super().why_not(capability)

    def why_singular(self) -> str | None:
        return self.program.sites.why_singular()

    @cached_property
    def _why_unnormalised(self) -> str | None:
        """NumPyro's own densities are normalised. A prior with a user's in it is integrated."""
        if not (names := ", ".join(self.program.sites.custom(self.program.sites.latent))):
            return None
        if reason := self.why_not("prior draws"):
            return f"the custom prior of {names} cannot be checked, as {reason}"
        rng = np.random.default_rng(0)
        try:
            U = self.draw_prior(_CHECK_DRAWS, rng)
        except NotImplementedError:
            return f"the custom prior of {names} cannot be drawn from"
        found = log_integral(lambda X: self.log_prior_and_likelihood(X)[0], U, rng)
        if is_off(*found) is False:
            return None
        return f"the draws of the custom prior of {names} do not show that it integrates to 1"

    def log_density(self, U: np.ndarray) -> np.ndarray:
        return _or_zero_density(self._each("log_density", U))

    def log_density_and_gradient(self, U: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        log_p, gradient = self._each("with_gradient", U)
        return _or_zero_density(log_p), gradient

    def log_prior_and_likelihood(self, U: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        prior, likelihood = _or_zero_density(self._each("parts", U)).T
        return prior, likelihood

    def log_prior_and_likelihood_with_gradients(
        self, U: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        (prior, of_prior), (likelihood, of_likelihood) = self._each("parts_with_gradients", U)
        return _or_zero_density(prior), _or_zero_density(likelihood), of_prior, of_likelihood

    def constrain(self, U: np.ndarray) -> Values:
        return self._each("constrain", U)

    def unconstrain(self, values: Mapping[str, np.ndarray]) -> np.ndarray:
        rows = {
            each.name: np.reshape(values[each.name], (-1, *each.shape)).astype(float)
            for each in self.parameters
        }
        return self._each("unconstrain", rows)

    def draw_prior(self, n: int, rng: np.random.Generator) -> np.ndarray:
        self.require("prior draws", purpose="this method")
        return self._each("draw_prior", rng.integers(2**62, size=n))

    def observed(self) -> Values | None:
        sites = self.program.sites
        if sites.moving or (sites.factors and not sites.data):
            return None
        return {
            name: each.kept(
                np.asarray(self.replaced.get(name, each.values), each.values.dtype)[None]
            )[0]
            for name, each in sites.data.items()
        }

    def observation_weights(self) -> Values:
        data = self.program.sites.data
        return {name: each.kept(each.weights[None])[0] for name, each in data.items()}

    def simulate(self, seed: int) -> tuple[Values, Values]:
        drawn = self._each("simulate", np.random.default_rng(seed).integers(2**62, size=1))
        truth = {each.name: drawn[each.name][0] for each in self.parameters}
        return truth, {name: drawn[name][0] for name in self.program.sites.data}

    def observing(self, data: Values) -> Density:
        other = copy.copy(self)
        vars(other).update(program=self.program, replaced=data)
        return other

    def _each(self, method: str, rows: Any) -> Any:
        """The program's method on each row of an array, or of a dict of arrays."""
        from jax import tree

        count = len(tree.leaves(rows)[0])
        size = 1 if count == 1 else self._rows
        function, blocks = self.program.batched(method), []
        with double_precision():
            for first in range(0, count, size):
                chosen = np.minimum(np.arange(first, first + size), count - 1)
                blocks.append(function(tree.map(lambda x, at=chosen: x[at], rows), self.replaced))
        return tree.map(lambda *parts: np.concatenate(parts)[:count], *blocks)


def double_precision() -> Any:
    """A context, so that JAX stays as the user has set it."""
    import jax

    return jax.enable_x64(True)


@contextmanager
def _running_users_code() -> Iterator[None]:
    """In 64-bit floats, with its failures as bad input."""
    try:
        with double_precision():
            yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"the NumPyro function fails ({describe_error(error)})") from error


def _or_zero_density(log_p: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(log_p), log_p, -np.inf)
