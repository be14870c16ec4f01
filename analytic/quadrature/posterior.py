"""What the posteriors that need quadrature share."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from bayestwin.errors import InputError

from .._input import Array, Values, variable
from ..distributions.marginals import Marginal
from ..distributions.mixtures import Mixture, SplineMixture
from ..distributions.posterior import Posterior
from .integration import MAX_DIMENSIONS, Quadrature, integrate
from .line import Line

_SCOPE = (
    "A pass shows that the model and a twin that shares no code with it agree, and that the "
    "engines reproduce them, on these data and at these settings."
)
# A mode with 1% of the prior holds one of so many starts in 99 searches of 100.
_STARTS = 512


def in_cache_blocks(function: Callable[[Array], Array], U: Array, rows: int) -> Array:
    """Apply `function` to blocks of points, so that its (point, row) arrays fit in the cache."""
    blocks = np.array_split(U, np.clip(len(U) * rows // 2**15, 1, max(len(U), 1)))
    return np.concatenate([function(block) for block in blocks])


class LinePosterior(Posterior):
    """p(θ | D) = ∫ p(θ | t, D) p(t | D) dt, with p(θ | t, D) in closed form."""

    description = "A closed form in all dimensions but one, and quadrature in that one"
    scope = _SCOPE

    def __post_init__(self) -> None:
        _ = self._line  # Integrate now, so that a refusal comes from `fit`.

    @property
    def log_evidence(self) -> float:
        return self._line.log_integral

    @property
    def log_evidence_error(self) -> float:
        """Ten times the change in log p(D) when every panel is halved, plus rounding."""
        change = abs(self._line.halved.log_integral - self.log_evidence)
        return 10 * change + 1e-13 * (self.n + abs(self.log_evidence))

    @property
    def cdf_error(self) -> float:
        """Twice the largest change in a marginal CDF on twice the nodes, between its knots."""
        errors = [m.error for m in self._marginals.values() if isinstance(m, SplineMixture)]
        return 2 * max(*errors, self.log_evidence_error)

    def _mixtures(self) -> dict[str, Marginal]:
        (nodes, weights), (finer_nodes, finer_weights) = self._line.rule, self._line.halved.rule
        finer = self._conditionals(finer_nodes)
        return {
            name: SplineMixture(Mixture(given, weights), Mixture(finer[name], finer_weights))
            for name, given in self._conditionals(nodes).items()
        }

    @cached_property
    def _line(self) -> Line:
        return self._make_line()

    @abstractmethod
    def _make_line(self) -> Line:
        """The quadrature of p(t, D) over t."""

    @abstractmethod
    def _conditionals(self, t: Array) -> dict[str, Marginal]:
        """p(θᵢ | t, D) by parameter name, each for all t at once."""


class IntegratedPosterior(Posterior):
    """A posterior from quadrature over all of its parameters, on the log scale where positive."""

    scope = _SCOPE

    def _integrated(self) -> Self:
        """Integrate now, so that a refusal comes from `fit`, and workers get the result."""
        _ = self._quadrature
        return self

    @property
    def description(self) -> str:
        return f"A twin without PyMC, by quadrature on {self._quadrature.points:,} points"

    @property
    def log_evidence(self) -> float:
        return self._integral[0]

    @property
    def log_evidence_error(self) -> float:
        """The numerical error of the log evidence and of `logpdf`, in nats."""
        return self._integral[1]

    @property
    def cdf_error(self) -> float:
        """The numerical error of a marginal's probabilities."""
        return self._quadrature.cdf_error

    def logpdf(self, values: Values) -> Array:
        X = self._stacked(values)
        with np.errstate(all="ignore"):
            U = np.where(self._positive, np.log(X), X).reshape(-1, X.shape[-1])
            density = self._log_joint(U) - U[:, self._positive].sum(axis=1)
        inside = ~(X[..., self._positive] <= 0).any(axis=-1)
        return np.where(inside, density.reshape(inside.shape) - self._integral[0], -np.inf)

    def normal_scores(self, values: Values) -> dict[str, Array]:
        """Scores that are uncorrelated and close to N(0, 1) when the values follow this posterior.

        Each parameter has one, and another for its distance from the centre.
        """
        X, scores = self._stacked(values), self._quadrature.scores
        Z = np.where((X[..., self._positive] > 0).all(axis=-1, keepdims=True), scores(X), np.nan)
        return dict(zip(scores.names, np.moveaxis(Z, -1, 0), strict=True))

    @property
    @abstractmethod
    def _variables(self) -> dict[str, list[str]]:
        """Each variable's parameters, in the order of the columns. Only `sigma` is positive."""

    @abstractmethod
    def _log_joint(self, U: Array) -> Array:
        """log p(u, D) for each row u."""

    @abstractmethod
    def _starts(self, count: int, rng: np.random.Generator) -> Array: ...

    @property
    def _integral(self) -> tuple[float, float]:
        return self._quadrature.log_integral, self._quadrature.log_integral_error

    @cached_property
    def _quadrature(self) -> Quadrature:
        if len(self._names) > MAX_DIMENSIONS:
            raise InputError(f"quadrature is limited to {MAX_DIMENSIONS} parameters")
        return integrate(
            self._log_joint,
            self._starts(_STARTS, np.random.default_rng(0)),
            quantities=lambda U: dict(zip(self._names, self._constrained(U).T, strict=True)),
        )

    @property
    def _names(self) -> list[str]:
        return [name for names in self._variables.values() for name in names]

    @property
    def _positive(self) -> np.ndarray:
        return np.array(self._names) == "sigma"

    def _constrained(self, U: Array) -> Array:
        return np.where(self._positive, np.exp(np.minimum(U, 700)), U)

    def _stacked(self, values: Values) -> Array:
        parts = [
            variable(values, name)[..., None]
            if names == [name]
            else variable(values, name, len(names))
            for name, names in self._variables.items()
        ]
        batch = np.broadcast_shapes(*(part.shape[:-1] for part in parts))
        return np.concatenate([np.broadcast_to(p, (*batch, p.shape[-1])) for p in parts], axis=-1)

    def _make_marginals(self) -> dict[str, Marginal]:
        tables = self._quadrature.marginals
        return {
            n: replace(t, bounds=(0.0, np.inf)) if n == "sigma" else t for n, t in tables.items()
        }

    def _draw(self, rng: np.random.Generator, size: tuple[int, int]) -> dict[str, Array]:
        U = self._quadrature.draw(self._log_joint, size[0] * size[1], rng)
        columns = dict(zip(self._names, self._constrained(U).T.reshape(-1, *size), strict=True))
        return {
            name: columns[name] if names == [name] else np.stack([columns[n] for n in names], -1)
            for name, names in self._variables.items()
        }
