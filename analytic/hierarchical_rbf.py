"""Tipping's regression with priors on α and σ too: the posterior that has no closed form.

Given the ratio λ = σ²α, both w and 1/σ² are conjugate, so only log λ needs quadrature.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayestwin.errors import InputError

from . import _latex
from ._input import Array, Values, finite, set_positive, variable
from .distributions.marginals import LOG_2PI, Gamma, Marginal, NoiseScale, StudentT
from .distributions.predictive import ConjugatePredictive, IntegratedPredictive, Predictive
from .linear.qr import Rows
from .linear.svd import Spectrum
from .quadrature.line import Line
from .quadrature.posterior import LinePosterior

# Log precisions far beyond any that data can support, yet short of overflow.
_SCAN = np.linspace(-200, 200, 2001)


@dataclass(frozen=True, kw_only=True)
class HierarchicalRBFRegression:
    """y ~ N(Φw, σ²I), w ~ N(0, I/α), α ~ Gamma(`alpha_g`, rate `alpha_h`), 1/σ² ~ Gamma(g, rate h).

    The defaults are broad, and suit weights and noise of about 0.1 or more.

    Parameters
    ----------
    g, h : float
        The shape and rate of the Gamma prior on 1/σ².
    alpha_g, alpha_h : float
        The shape and rate of the Gamma prior on α.

    Examples
    --------
    These priors hold α and σ near 1, where each weight is half of its y.

    >>> import numpy as np
    >>> from bayestwin import analytic
    >>> model = analytic.HierarchicalRBFRegression(g=1e4, h=1e4, alpha_g=1e4, alpha_h=1e4)
    >>> print(f"{model.fit(np.eye(3), [2, 4, 6]).marginals['w[0]'].mean():.2f}")
    1.00
    """

    g: float = 0.5
    h: float = 0.01
    alpha_g: float = 0.5
    alpha_h: float = 0.01

    def __post_init__(self) -> None:
        set_positive(self, "g", "h", "alpha_g", "alpha_h")

    def fit(self, X: ArrayLike, y: ArrayLike) -> HierarchicalRBFRegressionPosterior:
        """p(w, α, σ | Φ, y).

        Parameters
        ----------
        X : array_like of shape (N, M)
            The design matrix Φ, with one column for each basis function.
        y : array_like of shape (N,)
            The observations.

        Returns
        -------
        HierarchicalRBFRegressionPosterior
        """
        return HierarchicalRBFRegressionPosterior(self, Rows.of(X, y))


@dataclass(frozen=True, eq=False, repr=False)
class HierarchicalRBFRegressionPosterior(LinePosterior):
    """w | λ, σ, y ~ N(A⁻¹Φᵀy, σ²A⁻¹) and 1/σ² | λ, y ~ Gamma(a, rate b), with A = ΦᵀΦ + λI.

    Here a = g + alpha_g + N/2 and b = h + λ·alpha_h + min(‖y − Φw‖² + λ‖w‖²)/2.

    Attributes
    ----------
    marginals : dict
        Those of `w[0]`, `w[1]`, ..., `alpha` and `sigma`.

    Examples
    --------
    With Φ = 0 the data say nothing of α, which keeps its prior mean 2/4.

    >>> import numpy as np
    >>> from bayestwin import analytic
    >>> model = analytic.HierarchicalRBFRegression(alpha_g=2, alpha_h=4)
    >>> print(f"{model.fit(np.zeros((3, 1)), [1, 2, 3]).marginals['alpha'].mean():.6f}")
    0.500000
    """

    model: HierarchicalRBFRegression
    _rows: Rows

    def __post_init__(self) -> None:
        # With fewer, the variances of w and σ depend on tails beyond the range of the quadrature.
        if self.n < 3:
            raise InputError(f"alpha and sigma need at least 3 rows, not {self.n}")
        if not self._line.decays:
            raise InputError("the posterior of sigma² · alpha spreads beyond 1e±86; rescale")

    @property
    def n(self) -> int:
        return self._rows.n

    @property
    def math(self) -> tuple[str, ...]:
        def gamma(shape: float, rate: float) -> str:
            return _latex.precision_prior(shape, rate).removeprefix(r"\lambda")

        return (
            r"y \mid w, \sigma \sim \mathcal{N}(\Phi w,\ \sigma^2 I)",
            r"w \mid \alpha \sim \mathcal{N}(0,\ \alpha^{-1} I)",
            r"\alpha" + gamma(self.model.alpha_g, self.model.alpha_h),
            r"\sigma^{-2}" + gamma(self.model.g, self.model.h),
        )

    def logpdf(self, values: Values) -> Array:
        w, alpha, sigma = self._variables(values)
        with np.errstate(all="ignore"):
            penalty, white = alpha * sigma**2, self._whitened(w, alpha, sigma)
            of_w = np.log(self._spectrum.precisions(penalty) / sigma[..., None] ** 2) - white**2
            density = (
                self._log_joint(np.log(penalty))
                - self.log_evidence
                + self._precision(penalty).logpdf(sigma**-2)
                # From (log λ, 1/σ²) to (α, σ).
                + np.log(2 / (alpha * sigma**3))
                + (of_w - LOG_2PI).sum(axis=-1) / 2
            )
        outside = (alpha <= 0) | (sigma <= 0) | np.isinf(penalty) | np.isinf(w).any(axis=-1)
        return np.where(outside, -np.inf, density)

    def normal_scores(self, values: Values) -> dict[str, Array]:
        w, alpha, sigma = self._variables(values)
        with np.errstate(all="ignore"):
            sigma = np.where(sigma > 0, sigma, np.nan)
            penalty = alpha * sigma**2
            # Turned back from the singular directions, so that score i is nearest to wᵢ.
            white = self._whitened(w, alpha, sigma) @ self._spectrum.directions.T
            scores = {
                "alpha": self._line.normal_score(np.log(penalty)),
                "sigma": -self._precision(penalty).normal_score(sigma**-2),
            }
        white[np.isinf(white)] = np.nan
        return scores | {f"w[{i}]": white[..., i] for i in range(self._rows.width)}

    def predictive(self, X: ArrayLike) -> Predictive:
        """p(y[i] | X[i], D) for each new row of basis values: a mixture of Student-t's."""
        nodes, weights = self._line.rule
        along = finite("X", self._rows.matching(X)) @ self._spectrum.directions
        return IntegratedPredictive(self._fitted(along, np.exp(nodes)), weights)

    def update(self, X: ArrayLike, y: ArrayLike) -> HierarchicalRBFRegressionPosterior:
        """p(w, α, σ | the data so far and X, y), on the same basis functions."""
        return HierarchicalRBFRegressionPosterior(self.model, self._rows.extended(X, y))

    @cached_property
    def _spectrum(self) -> Spectrum:
        return Spectrum.of(self._rows)

    @property
    def _shape(self) -> float:
        return self.model.g + self.model.alpha_g + self.n / 2

    @property
    def _coords(self) -> dict[str, list[str] | list[int]]:
        return {"basis": list(range(self._rows.width))}

    def _variables(self, values: Values) -> tuple[Array, Array, Array]:
        alpha, sigma = np.broadcast_arrays(variable(values, "alpha"), variable(values, "sigma"))
        return variable(values, "w", self._rows.width), alpha, sigma

    def _precision(self, penalty: Array) -> Gamma:
        rate = self.model.h + self.model.alpha_h * penalty + self._spectrum.misfit(penalty) / 2
        return Gamma(self._shape, rate)

    def _whitened(self, w: Array, alpha: Array, sigma: Array) -> Array:
        spectrum, penalty = self._spectrum, alpha * sigma**2
        along = (w - spectrum.weights(penalty)) @ spectrum.directions
        return along * np.sqrt(spectrum.precisions(penalty)) / sigma[..., None]

    def _log_joint(self, log_penalty: Array) -> Array:
        """log p(log λ, y)."""
        model, penalty = self.model, np.exp(log_penalty)
        return (
            model.g * np.log(model.h)
            + model.alpha_g * (np.log(model.alpha_h) + log_penalty)
            - special.gammaln([model.g, model.alpha_g]).sum()
            + special.gammaln(self._shape)
            - self._shape * np.log(self._precision(penalty).rate)
            - self.n * LOG_2PI / 2
            + self._spectrum.log_shrinkage(penalty)
        )

    def _fitted(self, along: Array, penalty: Array) -> ConjugatePredictive:
        """At each λ, for rows of basis values given along the singular directions."""
        spectrum, precision = self._spectrum, self._precision(penalty)
        inverse = 1 / spectrum.precisions(penalty).T
        return ConjugatePredictive(
            StudentT(2 * self._shape, 0.0, np.sqrt(precision.rate / self._shape)),
            along * (spectrum.values * spectrum.projections) @ inverse,
            np.sqrt(along**2 @ inverse),
        )

    def _make_line(self) -> Line:
        # Given λ, log α has an sd of 1/√a, and the nodes must lie closer than that.
        return Line.of(self._log_joint, _SCAN, widest=min(2, 5 / self._shape**0.5))

    def _conditionals(self, t: Array) -> dict[str, Marginal]:
        penalty = np.exp(t)
        precision, w = self._precision(penalty), self._fitted(self._spectrum.directions, penalty)
        return {f"w[{i}]": w._curve(i) for i in range(self._rows.width)} | {
            "alpha": Gamma(self._shape, precision.rate / penalty),
            "sigma": NoiseScale(precision),
        }

    def _make_marginals(self) -> dict[str, Marginal]:
        return self._mixtures()

    def _draw(self, rng: np.random.Generator, size: tuple[int, int]) -> dict[str, Array]:
        spectrum, penalty = self._spectrum, np.exp(self._line.ppf(rng.random(size)))
        variance = self._precision(penalty).rate / rng.standard_gamma(self._shape, size)
        along = rng.normal(0, np.sqrt(variance[..., None] / spectrum.precisions(penalty)))
        w = spectrum.weights(penalty) + along @ spectrum.directions.T
        return {"w": w, "alpha": penalty / variance, "sigma": np.sqrt(variance)}
