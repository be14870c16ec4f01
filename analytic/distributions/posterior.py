"""What every exact posterior offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from bayestwin.errors import InputError

from .._input import Array, Values
from .marginals import Marginal
from .summary import as_html, summarise

if TYPE_CHECKING:
    import xarray as xr


class Posterior(ABC):
    """p(θ | D) = p(D | θ) p(θ) / p(D), in closed form.

    Wherever a method takes `values`, they map each variable's name to an array with any leading
    batch axes; a vector variable has its entries on the last axis.

    Attributes
    ----------
    model
        The prior and the likelihood, whose `fit` made this posterior.

    Examples
    --------
    The mean of Beta(1 + 2, 1 + 1) is 3/5.

    >>> from bayestwin import analytic
    >>> exact = analytic.Dice().fit([2, 1])
    >>> exact.n, exact.summary()["mean"].values
    (3, array([0.6, 0.4]))
    """

    @property
    @abstractmethod
    def n(self) -> int:
        """The number of observations so far."""

    @property
    @abstractmethod
    def log_evidence(self) -> float:
        """log p(D), of all the data so far."""

    @property
    @abstractmethod
    def math(self) -> tuple[str, ...]:
        """The model as lines of LaTeX."""

    @property
    def redundant(self) -> tuple[str, ...]:
        """Parameters that the others determine, and that `logpdf` is not a density over."""
        return ()

    @property
    def marginals(self) -> dict[str, Marginal]:
        """p(θᵢ | D) by parameter name, in the model's order."""
        return dict(self._marginals)

    @abstractmethod
    def logpdf(self, values: Values) -> Array:
        """log p(θ | D), which is -inf outside the support."""

    @abstractmethod
    def normal_scores(self, values: Values) -> dict[str, Array]:
        """zᵢ = Φ⁻¹(F(θᵢ | the parameters mapped before it, D)), by parameter name.

        The scores are independent N(0, 1) exactly when the values follow this posterior.
        A point outside the support has a nan among its scores.
        """

    def sample(
        self,
        draws: int = 1000,
        *,
        chains: int = 4,
        seed: int | np.random.Generator | None = None,
        random_seed: int | np.random.Generator | None = None,
    ) -> xr.DataTree:
        """θ ~ p(θ | D): independent draws, laid out as a sampler's so that ArviZ opens them."""
        import xarray as xr

        if draws < 1 or chains < 1:
            raise InputError(f"draws and chains must be at least 1, not {draws} and {chains}")
        if seed is not None and random_seed is not None:
            raise InputError("`random_seed` is PyMC's name for `seed`; give only one of them")
        rng = np.random.default_rng(seed if random_seed is None else random_seed)
        arrays = self._draw(rng, (chains, draws))
        dims = ("chain", "draw", *self._coords)
        posterior = xr.Dataset(
            {name: (dims[: array.ndim], array) for name, array in arrays.items()},
            coords={"chain": np.arange(chains), "draw": np.arange(draws), **self._coords},
            attrs={"inference_library": "bayestwin", "sample_dims": ["chain", "draw"]},
        )
        return xr.DataTree.from_dict({"posterior": posterior})

    def summary(self, prob: float = 0.95) -> xr.Dataset:
        """Each parameter's mean, sd and central interval. A moment that does not exist is nan."""
        return summarise(self._marginals, prob, "parameter")

    def __repr__(self) -> str:
        return f"{type(self).__name__}(n={self.n}, log_evidence={self.log_evidence:.6f})"

    def _repr_html_(self) -> str:
        return as_html(repr(self), self.summary())

    @cached_property
    def _marginals(self) -> dict[str, Marginal]:
        return self._make_marginals()

    @property
    def _coords(self) -> dict[str, list[str] | list[int]]:
        """The dimension and labels of the model's vector variable, if it has one."""
        return {}

    @abstractmethod
    def _make_marginals(self) -> dict[str, Marginal]: ...

    @abstractmethod
    def _draw(self, rng: np.random.Generator, size: tuple[int, int]) -> dict[str, Array]: ...
