"""Logistic regression, by quadrature over its coefficients."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayestwin.errors import InputError

from ._input import Array
from .linear.design import Design, set_coefficient_prior
from .quadrature.integration import MAX_DIMENSIONS
from .quadrature.posterior import IntegratedPosterior, in_cache_blocks

# The order rises until two rules agree to this many nats, on at most a million nodes.
_MOST_NODES, _AGREEMENT = 2**20, 1e-5


@dataclass(frozen=True, kw_only=True)
class LogisticRegression:
    """P(yₙ = 1) = 1/(1 + exp(−xₙᵀθ)), θⱼ ~ N(`prior_mean`, `prior_sd`²), for up to 8 columns.

    Parameters
    ----------
    prior_mean, prior_sd : float or array_like
        The prior mean and sd of θ: one number, or one for each column of X.

    Examples
    --------
    Under a prior that is symmetric about zero, one outcome has the probability 1/2.

    >>> import numpy as np
    >>> from bayestwin import analytic
    >>> exact = analytic.LogisticRegression(prior_sd=1).fit([[1]], [1])
    >>> print(f"{np.exp(exact.log_evidence):.4f}")
    0.5000
    """

    prior_mean: ArrayLike = 0.0
    prior_sd: ArrayLike = 10.0

    def __post_init__(self) -> None:
        set_coefficient_prior(self)

    def fit(
        self, X: ArrayLike, y: ArrayLike, *, terms: Iterable[object] | None = None
    ) -> LogisticRegressionPosterior:
        """p(θ | X, y).

        Parameters
        ----------
        X : array_like of shape (N, d)
            The design matrix.
        y : array_like of shape (N,)
            The outcomes, each 0 or 1.
        terms : sequence of str, optional
            The names of the columns: by default a DataFrame's, or "0", "1", ...

        Returns
        -------
        LogisticRegressionPosterior
        """
        design = Design.of(X, y, terms, self.prior_mean, self.prior_sd)
        if not np.isin(design.y, (0, 1)).all():
            raise InputError("y must hold only 0 and 1")
        if len(design.terms) > MAX_DIMENSIONS:
            raise InputError(f"quadrature is limited to {MAX_DIMENSIONS} columns")
        return LogisticRegressionPosterior(self, design)


@dataclass(frozen=True, eq=False, repr=False)
class LogisticRegressionPosterior(IntegratedPosterior):
    """p(θ | y) ∝ p(θ) Πₙ 1/(1 + exp((1 − 2yₙ) xₙᵀθ)). Made by `LogisticRegression.fit`.

    Attributes
    ----------
    marginals : dict
        Those of `theta[TERM]`.

    Examples
    --------
    After one success the density is 2φ(θ)/(1 + exp(−θ)), which is 1/√(2π) at zero.

    >>> import numpy as np
    >>> from bayestwin import analytic
    >>> exact = analytic.LogisticRegression(prior_sd=1).fit([[1]], [1])
    >>> print(f"{np.exp(exact.logpdf({'theta': [0]})):.4f}")
    0.3989
    """

    model: LogisticRegression
    _design: Design

    @property
    def n(self) -> int:
        return len(self._design.y)

    @property
    def math(self) -> tuple[str, ...]:
        return r"P(y_n = 1 \mid \theta) = 1 / (1 + e^{-x_n^T \theta})", self._design.math

    @cached_property
    def _integral(self) -> tuple[float, float]:
        """Near a normal, Gauss–Hermite rules reach digits that Sobol' points do not."""
        (mode, root), size, coarser = self._laplace(), len(self._design.terms), np.nan
        for order in range(4, min(int(_MOST_NODES ** (1 / size)), 40) + 1, 2):
            z, weights = special.roots_hermitenorm(order)
            index = np.indices((order,) * size).reshape(size, -1).T
            index = index[np.log(weights / weights.sum())[index].sum(axis=1) > -order - 14]
            terms = self._log_joint(mode + z[index] @ root.T)
            terms += (np.log(weights) + z**2 / 2)[index].sum(axis=1)
            value = float(special.logsumexp(terms) + np.linalg.slogdet(root)[1])
            if abs(value - coarser) < _AGREEMENT:
                return value, _AGREEMENT
            coarser = value
        return super()._integral

    def _laplace(self) -> tuple[Array, Array]:
        """The mode, by damped Newton steps, and a root of the inverse curvature there."""
        design = self._design
        theta = np.zeros(len(design.terms))
        for _ in range(50):
            p = special.expit(design.X @ theta)
            curvature = (design.X.T * p * (1 - p)) @ design.X + np.diag(design.sd**-2.0)
            slope = design.X.T @ (design.y - p) - (theta - design.mean) / design.sd**2
            trials = theta + 0.5 ** np.arange(20)[:, None] * np.linalg.solve(curvature, slope)
            theta = trials[self._log_joint(trials).argmax()]
        return theta, np.linalg.inv(np.linalg.cholesky(curvature)).T

    @property
    def _variables(self) -> dict[str, list[str]]:
        return {"theta": self._design.names}

    @property
    def _coords(self) -> dict[str, list[str] | list[int]]:
        return {"term": list(self._design.terms)}

    def _log_joint(self, U: Array) -> Array:
        signed = self._design.X.T * (1 - 2 * self._design.y)

        def log_likelihood(theta: Array) -> Array:
            against = theta @ signed
            return -(np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against)))).sum(axis=1)

        return self._design.log_prior(U) + in_cache_blocks(log_likelihood, U, self.n)

    def _starts(self, count: int, rng: np.random.Generator) -> Array:
        return self._design.draw_prior(count, rng)
