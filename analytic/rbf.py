"""Tipping's regression on fixed basis functions, at a given weight precision and noise."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from . import _latex
from ._input import Array, Values, set_positive, variable
from .distributions.marginals import LOG_2PI, Marginal, Normal
from .distributions.posterior import Posterior
from .distributions.predictive import ConjugatePredictive, Predictive
from .linear.qr import QRSolution, Rows


@dataclass(frozen=True, kw_only=True)
class RBFRegression:
    """y ~ N(Φw, σ²I), w ~ N(0, I/α).

    Parameters
    ----------
    alpha : float
        α, the prior precision of the weights w.
    sigma : float
        σ, the sd of the noise.

    Examples
    --------
    With Φ = I and α = σ = 1, each weight is half of its y.

    >>> import numpy as np
    >>> from bayestwin import analytic
    >>> analytic.RBFRegression(alpha=1, sigma=1).fit(np.eye(2), [2, 4]).mode.round(6)
    array([1., 2.])
    """

    alpha: float
    sigma: float

    def __post_init__(self) -> None:
        set_positive(self, "alpha", "sigma")

    def fit(self, X: ArrayLike, y: ArrayLike) -> RBFRegressionPosterior:
        """p(w | Φ, y).

        Parameters
        ----------
        X : array_like of shape (N, M)
            The design matrix Φ, with one column for each basis function.
        y : array_like of shape (N,)
            The observations.

        Returns
        -------
        RBFRegressionPosterior
        """
        return self._given(Rows.of(X, y))

    def _given(self, rows: Rows) -> RBFRegressionPosterior:
        prior_root = self.sigma * np.sqrt(self.alpha) * np.eye(rows.width)
        return RBFRegressionPosterior(
            self, rows, QRSolution.of(rows, prior_root, np.zeros(rows.width))
        )


@dataclass(frozen=True, eq=False, repr=False)
class RBFRegressionPosterior(Posterior):
    """w | y ~ N(A⁻¹Φᵀy, σ²A⁻¹), with A = ΦᵀΦ + σ²αI. Made by `RBFRegression.fit`.

    Attributes
    ----------
    marginals : dict
        Those of `w[0]`, `w[1]`, ...

    Examples
    --------
    With Φ = I and α = σ = 1, A = 2I and each weight has the sd 1/√2.

    >>> import numpy as np
    >>> from bayestwin import analytic
    >>> exact = analytic.RBFRegression(alpha=1, sigma=1).fit(np.eye(2), [2, 4])
    >>> print(f"{exact.marginals['w[0]'].std():.6f}")
    0.707107
    """

    model: RBFRegression
    _rows: Rows
    _solution: QRSolution

    @property
    def n(self) -> int:
        return self._rows.n

    @property
    def log_evidence(self) -> float:
        sigma = self.model.sigma
        return float(
            self._solution.log_shrinkage
            - self.n * (LOG_2PI / 2 + np.log(sigma))
            - self._solution.misfit / sigma / sigma / 2
        )

    @property
    def mode(self) -> Array:
        """The MAP estimate A⁻¹Φᵀy, which is also the posterior mean."""
        return self._solution.mean.copy()

    @property
    def math(self) -> tuple[str, ...]:
        alpha, sigma = _latex.number(self.model.alpha), _latex.number(self.model.sigma)
        return (
            r"y \mid w \sim \mathcal{N}(\Phi w,\ \sigma^2 I)",
            r"w \sim \mathcal{N}(0,\ \alpha^{-1} I)",
            rf"\alpha = {alpha},\quad \sigma = {sigma}",
        )

    def logpdf(self, values: Values) -> Array:
        w, sigma = variable(values, "w", self._rows.width), self.model.sigma
        height = self._solution.log_det_root - self._rows.width * (LOG_2PI / 2 + np.log(sigma))
        distance = np.square(self._solution.whiten(w) / sigma).sum(axis=-1)
        return np.where(np.isinf(w).any(axis=-1), -np.inf, height - distance / 2)

    def normal_scores(self, values: Values) -> dict[str, Array]:
        white = self._solution.whiten(variable(values, "w", self._rows.width)) / self.model.sigma
        white[np.isinf(white)] = np.nan
        return {f"w[{i}]": white[..., i] for i in range(self._rows.width)}

    def predictive(self, X: ArrayLike) -> Predictive:
        """p(y[i] | X[i], D) for each new row of basis values: a Gaussian."""
        return ConjugatePredictive(
            Normal(0.0, self.model.sigma), *self._solution.at(self._rows.matching(X))
        )

    def update(self, X: ArrayLike, y: ArrayLike) -> RBFRegressionPosterior:
        """p(w | the data so far and X, y), on the same basis functions."""
        return self.model._given(self._rows.extended(X, y))

    @property
    def _coords(self) -> dict[str, list[str] | list[int]]:
        return {"basis": list(range(self._rows.width))}

    def _make_marginals(self) -> dict[str, Marginal]:
        sds = self.model.sigma * self._solution.spread
        return {
            f"w[{i}]": Normal(float(mean), float(sd))
            for i, (mean, sd) in enumerate(zip(self._solution.mean, sds, strict=True))
        }

    def _draw(self, rng: np.random.Generator, size: tuple[int, int]) -> dict[str, Array]:
        white = rng.standard_normal((*size, self._rows.width))
        return {"w": self._solution.colour(self.model.sigma * white)}
