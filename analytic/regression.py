"""Linear regression with unknown noise precision."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from bayestwin.errors import InputError

from . import _latex
from ._input import Array, Values, column_names, finite, labels, set_positive, variable, vector
from .distributions.marginals import Marginal
from .distributions.normal_gamma import Noise, NormalGamma
from .distributions.posterior import Posterior
from .distributions.predictive import ConjugatePredictive, Predictive
from .linear.qr import QRSolution, Rows


@dataclass(frozen=True, kw_only=True)
class LinearRegression:
    """y ~ N(Xθ, I/λ), θ | λ ~ N(m₀, (λP)⁻¹), λ ~ Gamma(g, rate h).

    X is used as it is: an intercept is a column of ones.

    Parameters
    ----------
    g, h : float
        The shape and rate of the Gamma prior on the noise precision λ.
    gamma : float
        γ, the prior precision of θ relative to that of the noise.
    prior_mean : array_like of shape (d,), optional
        m₀, by default zero.
    prior_precision : array_like of shape (d, d), optional
        P, by default γI.

    Examples
    --------
    The mean of θ is Σxy/(Σx² + γ) = 12/6.

    >>> from bayestwin import analytic
    >>> exact = analytic.LinearRegression(gamma=1).fit([[1], [2]], [2, 5], terms=["x"])
    >>> print(f"{exact.marginals['theta[x]'].mean():.6f}")
    2.000000
    """

    g: float = 1.2
    h: float = 0.9
    gamma: float = 0.1
    prior_mean: ArrayLike | None = None
    prior_precision: ArrayLike | None = None

    def __post_init__(self) -> None:
        set_positive(self, "g", "h", "gamma")
        # Tuples, so that the model cannot change with the caller's arrays, and can be hashed.
        if self.prior_mean is not None:
            mean = vector("prior_mean", self.prior_mean)
            object.__setattr__(self, "prior_mean", tuple(mean.tolist()))
        if self.prior_precision is not None:
            if self.gamma != LinearRegression.gamma:
                raise InputError("prior_precision takes the place of gamma; give only one of them")
            precision = _positive_definite(self.prior_precision)
            object.__setattr__(self, "prior_precision", tuple(map(tuple, precision.tolist())))

    def fit(
        self, X: ArrayLike, y: ArrayLike, *, terms: Iterable[object] | None = None
    ) -> LinearRegressionPosterior:
        """p(θ, λ | X, y).

        Parameters
        ----------
        X : array_like of shape (N, d)
            The design matrix.
        y : array_like of shape (N,)
            The observations.
        terms : sequence of str, optional
            The names of the columns: by default a DataFrame's, or "0", "1", ...

        Returns
        -------
        LinearRegressionPosterior
        """
        rows = Rows.of(X, y)
        if terms is None:
            terms = rows.columns or range(rows.width)
        return self._given(rows, labels("terms", terms, rows.width))

    def _given(self, rows: Rows, terms: tuple[str, ...]) -> LinearRegressionPosterior:
        width = rows.width
        mean = np.zeros(width) if self.prior_mean is None else np.asarray(self.prior_mean)
        if self.prior_precision is None:
            root = np.sqrt(self.gamma) * np.eye(width)
        else:
            root = np.linalg.cholesky(np.asarray(self.prior_precision)).T
        for name, size in (("prior_mean", len(mean)), ("prior_precision", len(root))):
            if size != width:
                raise InputError(f"{name} is for {size} terms, but X has {width} columns")
        solution = QRSolution.of(rows, root, mean)
        noise = Noise(self.g, self.h, rows.n, solution.misfit)
        return LinearRegressionPosterior(self, terms, rows, NormalGamma(solution, noise))


def _positive_definite(values: ArrayLike) -> Array:
    precision = finite("prior_precision", values)
    if precision.ndim != 2 or not 0 < len(precision) == precision.shape[1]:
        raise InputError(f"prior_precision must be a square matrix, not of shape {precision.shape}")
    scale = np.sqrt(np.abs(np.diag(precision)))
    # An inverted covariance is symmetric only up to rounding.
    if (np.abs(precision - precision.T) > 1e-8 * np.outer(scale, scale)).any():
        raise InputError("prior_precision must be symmetric")
    precision = (precision + precision.T) / 2
    try:
        np.linalg.cholesky(precision)
    except np.linalg.LinAlgError:
        raise InputError("prior_precision must be positive definite") from None
    return precision


@dataclass(frozen=True, eq=False, repr=False)
class LinearRegressionPosterior(Posterior):
    """θ | λ, y ~ N(m, (λA)⁻¹), λ | y ~ Gamma(g + N/2, rate b). Made by `LinearRegression.fit`.

    Here A = P + XᵀX, m = A⁻¹(Pm₀ + Xᵀy) and b = h + (‖y − Xm‖² + (m − m₀)ᵀP(m − m₀))/2.

    Attributes
    ----------
    terms : tuple of str
        The names of the columns of X, as in `theta[TERM]`.

    Examples
    --------
    The slope has the mean 12/6, so a new y at x = 3 has the mean 6.

    >>> from bayestwin import analytic
    >>> exact = analytic.LinearRegression(gamma=1).fit([[1], [2]], [2, 5])
    >>> exact.predictive([[3]]).columns()["mean"].round(6)
    array([6.])
    """

    model: LinearRegression
    terms: tuple[str, ...]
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
        model, shown = self.model, len(self.terms) <= _latex.MAX_ENTRIES
        mean, precision = "0", rf"{_latex.number(model.gamma)} \, \lambda I"
        if model.prior_mean is not None:
            mean = _latex.row(np.asarray(model.prior_mean)) if shown else "m_0"
        definitions = []
        if model.prior_precision is not None:
            precision = r"\lambda P"
            if shown:
                definitions.append(f"P = {_latex.square(np.asarray(model.prior_precision))}")
        return (
            r"y \mid \theta, \lambda \sim \mathcal{N}(X \theta,\ \lambda^{-1} I)",
            rf"\theta \mid \lambda \sim \mathcal{{N}}({mean},\ ({precision})^{{-1}})",
            *definitions,
            _latex.precision_prior(model.g, model.h),
        )

    def logpdf(self, values: Values) -> Array:
        theta = variable(values, "theta", len(self.terms))
        return self._joint.logpdf(theta, variable(values, "lam"))

    def normal_scores(self, values: Values) -> dict[str, Array]:
        theta = variable(values, "theta", len(self.terms))
        return self._joint.normal_scores(self._names, theta, variable(values, "lam"))

    def predictive(self, X: ArrayLike) -> Predictive:
        """p(y[i] | X[i], D) for each new row: a Student-t."""
        table = self._rows_expecting(X).matching(X)
        return ConjugatePredictive(self._joint.noise.error, *self._joint.solution.at(table))

    def update(
        self, X: ArrayLike, y: ArrayLike, *, terms: Iterable[object] | None = None
    ) -> LinearRegressionPosterior:
        """p(θ, λ | the data so far and X, y). The columns must be the same, in the same order."""
        if terms is not None and (names := labels("terms", terms, len(self.terms))) != self.terms:
            raise InputError(f"terms are {names}, but the model was fitted to {self.terms}")
        return self.model._given(self._rows_expecting(X).extended(X, y), self.terms)

    def _rows_expecting(self, X: ArrayLike) -> Rows:
        """After a fit to a bare array, columns named after the terms must keep their order."""
        if self._rows.columns is None and set(column_names(X) or ()) == set(self.terms):
            return replace(self._rows, columns=self.terms)
        return self._rows

    @property
    def _names(self) -> list[str]:
        return [f"theta[{term}]" for term in self.terms]

    @property
    def _coords(self) -> dict[str, list[str] | list[int]]:
        return {"term": list(self.terms)}

    def _make_marginals(self) -> dict[str, Marginal]:
        return self._joint.marginals(self._names)

    def _draw(self, rng: np.random.Generator, size: tuple[int, int]) -> dict[str, Array]:
        theta, lam = self._joint.draw(rng, size)
        return {"theta": theta, "lam": lam}
