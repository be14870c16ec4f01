"""A Gaussian of unknown mean and precision: a regression on a column of ones."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from . import _latex
from ._input import Array, Values, set_positive, variable, vector
from .distributions.marginals import Marginal
from .distributions.normal_gamma import Noise, NormalGamma
from .distributions.posterior import Posterior
from .distributions.predictive import ConjugatePredictive, Predictive
from .linear.qr import QRSolution, Rows


@dataclass(frozen=True, kw_only=True)
class Gaussian:
    """yₙ ~ N(μ, 1/λ), μ | λ ~ N(0, 1/(γλ)), λ ~ Gamma(g, rate h).

    Parameters
    ----------
    g, h : float
        The shape and rate of the Gamma prior on the noise precision λ.
    gamma : float
        γ, the prior precision of μ relative to that of the noise.

    Examples
    --------
    The mean of μ is Σyₙ/(N + γ) = 6/4.

    >>> from bayestwin import analytic
    >>> exact = analytic.Gaussian(gamma=1).fit([1, 2, 3])
    >>> print(f"{exact.marginals['mu'].mean():.6f}")
    1.500000
    """

    g: float = 1.2
    h: float = 0.9
    gamma: float = 0.1

    def __post_init__(self) -> None:
        set_positive(self, "g", "h", "gamma")

    def fit(self, y: ArrayLike) -> GaussianPosterior:
        """p(μ, λ | y).

        Parameters
        ----------
        y : array_like of shape (N,)
            The observations.

        Returns
        -------
        GaussianPosterior
        """
        return self._given(Rows.of(*_on_ones(y)))

    def _given(self, rows: Rows) -> GaussianPosterior:
        solution = QRSolution.of(rows, np.sqrt([[self.gamma]]), np.zeros(1))
        noise = Noise(self.g, self.h, rows.n, solution.misfit)
        return GaussianPosterior(self, rows, NormalGamma(solution, noise))


def _on_ones(y: ArrayLike) -> tuple[Array, Array]:
    y = vector("y", y)
    return np.broadcast_to(1.0, (len(y), 1)), y


@dataclass(frozen=True, eq=False, repr=False)
class GaussianPosterior(Posterior):
    """μ | λ, y ~ N(m, 1/((N + γ)λ)), λ | y ~ Gamma(g + N/2, rate b). Made by `Gaussian.fit`.

    Here m = Σyₙ/(N + γ) and b = h + (Σ(yₙ − m)² + γm²)/2.

    Attributes
    ----------
    marginals : dict
        Those of `mu` and `lam`.

    Examples
    --------
    Here λ has the shape 1 + 3/2 and the rate 1 + 5/2, so its mean is 5/7.

    >>> from bayestwin import analytic
    >>> exact = analytic.Gaussian(g=1, h=1, gamma=1).fit([1, 2]).update([3])
    >>> print(f"{exact.marginals['lam'].mean():.6f}")
    0.714286
    """

    model: Gaussian
    _rows: Rows
    _joint: NormalGamma

    @property
    def n(self) -> int:
        return self._rows.n

    @property
    def log_evidence(self) -> float:
        return self._joint.log_evidence

    @property
    def math(self) -> tuple[str, ...]:
        gamma = _latex.number(self.model.gamma)
        return (
            r"y_n \mid \mu, \lambda \sim \mathcal{N}(\mu,\ \lambda^{-1})",
            rf"\mu \mid \lambda \sim \mathcal{{N}}(0,\ ({gamma} \, \lambda)^{{-1}})",
            _latex.precision_prior(self.model.g, self.model.h),
        )

    def logpdf(self, values: Values) -> Array:
        return self._joint.logpdf(variable(values, "mu")[..., None], variable(values, "lam"))

    def normal_scores(self, values: Values) -> dict[str, Array]:
        mu, lam = variable(values, "mu"), variable(values, "lam")
        return self._joint.normal_scores(["mu"], mu[..., None], lam)

    def predictive(self) -> Predictive:
        """p(y[0] | D) of one new observation: a Student-t."""
        return ConjugatePredictive(
            self._joint.noise.error, *self._joint.solution.at(np.ones((1, 1)))
        )

    def update(self, y: ArrayLike) -> GaussianPosterior:
        """p(μ, λ | the data so far and y)."""
        return self.model._given(self._rows.extended(*_on_ones(y)))

    def _make_marginals(self) -> dict[str, Marginal]:
        return self._joint.marginals(["mu"])

    def _draw(self, rng: np.random.Generator, size: tuple[int, int]) -> dict[str, Array]:
        mu, lam = self._joint.draw(rng, size)
        return {"mu": mu[..., 0], "lam": lam}
