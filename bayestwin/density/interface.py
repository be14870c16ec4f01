"""What every method needs of a model, whatever language it is written in."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
import xarray as xr

from bayestwin.errors import InputError

if TYPE_CHECKING:
    from bayestwin.density.structure import Structure

type Values = dict[str, np.ndarray]
type Capability = Literal[
    "gradient",
    "prior and likelihood",
    "prior and likelihood gradients",
    "prior draws",
    "simulation",
    "new data",
    "constants",
    "jacobian",
]

# A term of a usual density takes about so many operations, as counted on PyMC's graphs.
_WORK_PER_NUMBER = 15.0
# The scale of the Student-t that stands in for a prior. It reaches values from 1e-5 to 1e5.
_WIDE = 3.0

# The method that gives each capability, and the capability in the words of a message.
_CAPABILITIES: dict[Capability, tuple[str, str]] = {
    "gradient": ("log_density_and_gradient", "the gradient of the log density"),
    "prior and likelihood": ("log_prior_and_likelihood", "the prior and the likelihood apart"),
    "prior and likelihood gradients": (
        "log_prior_and_likelihood_with_gradients",
        "the gradients of the prior and of the likelihood",
    ),
    "prior draws": ("draw_prior", "draws from the prior"),
    "simulation": ("simulate", "simulated data"),
    "new data": ("observing", "the same model on other data"),
    "constants": ("keeps_constants", "a log density with all its normalising constants"),
    "jacobian": ("constrain_jacobian", "the Jacobian of the map to the parameters"),
}


@dataclass(frozen=True)
class Parameter:
    """One named array of a model.

    Parameters
    ----------
    name : str
    shape : tuple of int, default ()
    dims : tuple of str, optional
        The name of each axis. The default is ``name_dim_0``, ``name_dim_1`` and so on.
    labels : tuple of sequences, optional
        The labels along each axis. An axis with None, or with repeated labels, is numbered.
    discrete : bool, default False

    Examples
    --------
    >>> import bayestwin as bt
    >>> bt.Parameter("beta", (2,), dims=("term",), labels=(["age", "dose"],)).elements
    ('beta[age]', 'beta[dose]')
    """

    name: str
    shape: tuple[int, ...] = ()
    dims: tuple[str | None, ...] | None = None
    labels: tuple[Sequence[Hashable] | None, ...] | None = None
    discrete: bool = False

    def __post_init__(self) -> None:
        for what, given in (("dims", self.dims), ("labels", self.labels)):
            if given is not None and len(given) != len(self.shape):
                raise InputError(f"{self.name} has shape {self.shape}, but {len(given)} {what}")

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def axes(self) -> dict[str, Sequence[Hashable]]:
        """The labels along each axis, by the name of the axis."""
        unknown = (None,) * len(self.shape)
        described = zip(self.dims or unknown, self.labels or unknown, self.shape, strict=True)
        axes: dict[str, Sequence[Hashable]] = {}
        for at, (dim, labels, length) in enumerate(described):
            name = f"{self.name}_dim_{at}" if dim is None or dim in axes else dim
            is_unique = labels is not None and len(labels) == len(set(labels)) == length
            axes[name] = labels if labels is not None and is_unique else range(length)
        return axes

    @property
    def elements(self) -> tuple[str, ...]:
        """The name of each element, in row-major order."""
        if not self.shape:
            return (self.name,)
        indices = product(*self.axes.values())
        return tuple(f"{self.name}[{','.join(map(str, index))}]" for index in indices)


class Density(ABC):
    """log p(u, D) for a batch of points u, on a space without constraints.

    A subclass sets `parameters` and writes `log_density`. If a parameter has constraints, it also
    writes `constrain` and `unconstrain`, and `widths` if a dimension is lost, and adds the log
    Jacobian to the density. Every other method is optional: writing it declares the capability,
    and a method that needs a missing capability refuses the model by name before it starts.

    `U` is always a matrix with one point in each row and `size` columns. A point of zero density
    has a log density of -inf, never nan.

    Attributes
    ----------
    parameters : sequence of Parameter
        The model's free parameters.
    derived : sequence of Parameter
        Functions of the parameters that `constrain` also returns. None by default.
    log_terms : collection of str
        Those of `derived` that hold terms of the log density. They are judged only if asked for.
    keeps_constants : bool
        Whether the density has all its normalising constants, so that its integral is the
        evidence. False by default, since a dropped constant cannot be detected.
    constant_se : float
        The standard error of the log normalising constant, if that was estimated.
    custom_prior_fault : str or None
        Set when "constants" is refused only because a numerical check of a user's own prior
        failed. The evidence is then estimated, and called unreliable.
    notes : sequence of str
        Sentences that a reader of the evidence should see.
    sampler_notes : sequence of str
        Known faults of the language that keep its own samplers from this density.
    single_precision : bool
        Whether any part of the log density is computed in 32-bit floats.
    language : str
        The modelling language, as messages name it.

    Examples
    --------
    A normal mean with a standard normal prior and one observation, y = 1:

    >>> import numpy as np
    >>> from scipy import stats
    >>> from bayestwin import Density, Parameter
    >>> class NormalMean(Density):
    ...     parameters = (Parameter("mu"),)
    ...     keeps_constants = True
    ...
    ...     def log_prior_and_likelihood(self, U):
    ...         return stats.norm.logpdf(U[:, 0]), stats.norm.logpdf(1.0, U[:, 0])
    ...
    ...     def log_density(self, U):
    ...         return sum(self.log_prior_and_likelihood(U))
    ...
    ...     def draw_prior(self, n, rng):
    ...         return rng.normal(size=(n, 1))
    >>> NormalMean().log_density(np.zeros((1, 1))).round(3)
    array([-2.338])
    >>> NormalMean().has("prior draws"), NormalMean().has("gradient")
    (True, False)
    """

    parameters: Sequence[Parameter]
    derived: Sequence[Parameter] = ()
    log_terms: Collection[str] = ()
    keeps_constants: bool = False
    constant_se: float = 0.0
    custom_prior_fault: str | None = None
    notes: Sequence[str] = ()
    sampler_notes: Sequence[str] = ()
    single_precision: bool = False
    language: str = "Python"

    @property
    def widths(self) -> Sequence[int]:
        """How many columns of `U` each parameter has, in order. A simplex of k has k - 1."""
        return [parameter.size for parameter in self.parameters]

    @property
    def size(self) -> int:
        """The dimension of the unconstrained space."""
        return sum(self.widths)

    @property
    def spans(self) -> dict[str, np.ndarray]:
        """The columns of `U` that each parameter has."""
        parts = np.split(np.arange(self.size), np.cumsum(self.widths, dtype=int))
        return {each.name: part for each, part in zip(self.parameters, parts, strict=False)}

    @property
    def work(self) -> float:
        """About how many numbers one evaluation computes. Budgets and batches follow from it."""
        observed = sum(each.size for each in (self.observed() or {}).values())
        return _WORK_PER_NUMBER * (self.size + observed)

    @abstractmethod
    def log_density(self, U: np.ndarray) -> np.ndarray:
        """log p(u, D) of each row, with the log Jacobian of `constrain`."""

    def log_density_as_written(self, U: np.ndarray) -> np.ndarray:
        """What the language's own samplers see, where `log_density` has corrected a constant."""
        return self.log_density(U)

    def constrain(self, U: np.ndarray) -> Values:
        """`parameters` and `derived` by name, each with the rows of `U` on its first axis."""
        ends = np.cumsum([parameter.size for parameter in self.parameters], dtype=int)
        return {
            parameter.name: U[:, end - parameter.size : end].reshape(len(U), *parameter.shape)
            for parameter, end in zip(self.parameters, ends, strict=True)
        }

    def unconstrain(self, values: Mapping[str, np.ndarray]) -> np.ndarray:
        """The inverse of `constrain`."""
        return np.hstack([np.reshape(values[p.name], (-1, p.size)) for p in self.parameters])

    def non_centred(self) -> Density:
        """The same model with group effects as standard normals, where that removes a funnel.

        It has the same evidence, and its `constrain` gives all of this one's parameters.
        """
        return self

    def wrap(self, U: np.ndarray) -> np.ndarray:
        """The same points, with each angle moved into the one turn on which the density lives."""
        return U

    def initial_point(self) -> np.ndarray:
        """One point, of shape (size,), from which to search when the prior gives no draws."""
        return np.zeros(self.size)

    def draw_starts(
        self, n: int, rng: np.random.Generator, names: Collection[str] | None = None
    ) -> np.ndarray:
        """n rows from the prior, or from a wide stand-in. Only the variables in `names` matter."""
        wide = self.initial_point() + _WIDE * rng.standard_t(3, (n, self.size))
        U = self.draw_prior(n, rng) if self.has("prior draws") else wide
        return np.where(np.isfinite(U), U, wide)

    def values_of(self, U: np.ndarray, names: Collection[str]) -> Values:
        """As `constrain`, but it may leave out the variables that are not named."""
        return self.constrain(U)

    def other_starts(self) -> np.ndarray:
        """Points near modes that the model's form suggests, and that a search may not find."""
        return np.empty((0, self.size))

    def structure(self) -> Structure | None:
        """What can be proved of its dependence and its quadratic parts, as from a graph."""
        return None

    def prior_of(self, names: Collection[str]) -> Density | None:
        """The prior of these parameters and of those on which it depends, if it can be had."""
        return None

    def without_predictions(self) -> Density:
        """The same model without the discrete parameters on which nothing depends."""
        return self

    def with_predictions(self, values: Values, rng: np.random.Generator) -> Values:
        """The values of `without_predictions`, with draws of the parameters that it lacks."""
        return values

    def observed(self) -> Values | None:
        """The data by name, or None if the model does not tell. Counts have an integer type."""
        return None

    def observation_weights(self) -> Values:
        """The power to which the likelihood of each of `observed` is raised. The default is 1."""
        return {}

    def log_density_and_gradient(self, U: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The capability "gradient": arrays of shapes (n,) and (n, size)."""
        raise self._refusal("gradient")

    def gradient(self, U: np.ndarray) -> np.ndarray:
        """The gradient alone, which a language may give in half the time."""
        return self.log_density_and_gradient(U)[1]

    def log_prior_and_likelihood(self, U: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The capability "prior and likelihood": log p(u), with the Jacobian, and log p(D | u)."""
        raise self._refusal("prior and likelihood")

    def log_prior_and_likelihood_with_gradients(
        self, U: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The capability "prior and likelihood gradients": the two logs, then their gradients."""
        raise self._refusal("prior and likelihood gradients")

    def draw_prior(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """The capability "prior draws": n independent rows u ~ p(u)."""
        raise self._refusal("prior draws")

    def simulate(self, seed: int) -> tuple[Values, Values]:
        """The capability "simulation": parameters from the prior, and data given them."""
        raise self._refusal("simulation")

    def observing(self, data: Values) -> Density:
        """The capability "new data": the same model, with `data` from `simulate` as its own."""
        raise self._refusal("new data")

    def constrain_jacobian(self, u: np.ndarray, name: str) -> np.ndarray:
        """The capability "jacobian": the derivatives of `name` at one point, (elements, size)."""
        raise self._refusal("jacobian")

    def why_not(self, capability: Capability) -> str | None:
        """Why this model lacks the capability, or None if it has it.

        An adapter overrides this where the answer depends on the model.
        """
        name = _CAPABILITIES[capability][0]
        if capability == "constants":
            return None if self.keeps_constants else f"{type(self).__name__}.{name} is False"
        is_written = getattr(type(self), name) is not getattr(Density, name)
        return None if is_written else f"{type(self).__name__} has no method {name}"

    def why_singular(self) -> str | None:
        """Why samplers cannot see the model's posterior, as when a prior has a point mass."""
        return None

    def has(self, *capabilities: Capability) -> bool:
        return not any(map(self.why_not, capabilities))

    def require(self, *capabilities: Capability, purpose: str) -> None:
        """Raise `InputError` for the first capability that is missing, saying what needs it."""
        for capability in capabilities:
            if self.why_not(capability):
                raise self._refusal(capability, purpose)

    def require_continuous(self, purpose: str) -> None:
        if names := ", ".join(self.discrete):
            raise InputError(
                f"{purpose} needs continuous parameters, and these are discrete: {names}"
            )

    def _refusal(self, capability: Capability, purpose: str = "this method") -> InputError:
        needed = _CAPABILITIES[capability][1]
        return InputError(f"{purpose} needs {needed}, but {self.why_not(capability)}")

    @property
    def discrete(self) -> tuple[str, ...]:
        """The names of the discrete parameters."""
        return tuple(parameter.name for parameter in self.parameters if parameter.discrete)

    @property
    def discrete_columns(self) -> np.ndarray:
        """Which columns of `U` hold whole numbers. The gradient is 0 in those."""
        flags = np.array([parameter.discrete for parameter in self.parameters], bool)
        return np.repeat(flags, self.widths)

    def labelled(self, U: np.ndarray) -> xr.Dataset:
        """Points of shape (chain, draw, size) as a posterior with the model's labels."""
        chains, draws = U.shape[:2]
        return self.as_posterior(self.constrain(U.reshape(chains * draws, self.size)), chains)

    def as_posterior(self, values: Mapping[str, np.ndarray], chains: int) -> xr.Dataset:
        """Values as `constrain` gives them, one chain after another, with the model's labels."""
        draws = len(values[self.parameters[0].name]) // chains
        coords: dict[str, Sequence[Hashable]] = {"chain": range(chains), "draw": range(draws)}
        arrays = {}
        for each in (*self.parameters, *self.derived):
            coords |= each.axes
            array = values[each.name].reshape(chains, draws, *each.shape)
            # A variable cannot share its name with an axis.
            name = f"{each.name}__" if each.name in ("chain", "draw") else each.name
            renamed = {} if name == each.name else {"original_name": each.name}
            arrays[name] = (("chain", "draw", *each.axes), array, renamed)
        indexes = {dim: pd.Index(list(each), tupleize_cols=False) for dim, each in coords.items()}
        return xr.Dataset(arrays, indexes)
