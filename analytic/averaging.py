"""A linear regression that is uncertain which of its columns belong in it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayestwin.errors import InputError

from . import _latex
from ._input import Array, finite, matrix, set_positive
from .distributions.marginals import Marginal, StudentT
from .distributions.mixtures import Mixture, Stack
from .distributions.predictive import Predictive
from .lectures.comparison import averaged_predictive, log_prior_weights, model_probabilities
from .regression import LinearRegression, LinearRegressionPosterior


@dataclass(frozen=True, kw_only=True)
class AveragedRegression:
    """I ~ Categorical(w), and given I a `LinearRegression` on the columns `subsets[I]` of X.

    Parameters
    ----------
    subsets : sequence of sequences of int
        The columns of X in each model.
    prior_weights : array_like, optional
        Proportional to w, and by default equal.
    g, h : float
        The shape and rate of the Gamma prior on the noise precision λ.
    gamma : float
        γ, the prior precision of θ relative to that of the noise.

    Examples
    --------
    The data cannot tell equal columns apart, so the prior probabilities remain.

    >>> from bayestwin import analytic
    >>> model = analytic.AveragedRegression(subsets=[[0], [1]], prior_weights=[3, 1])
    >>> model.fit([[1, 1], [2, 2]], [2, 5]).probabilities.round(6)
    array([0.75, 0.25])
    """

    subsets: Sequence[Sequence[int]]
    prior_weights: ArrayLike | None = None
    g: float = 1.2
    h: float = 0.9
    gamma: float = 0.1

    def __post_init__(self) -> None:
        set_positive(self, "g", "h", "gamma")
        subsets = tuple(map(tuple, self.subsets))
        if not subsets or not all(0 < len(set(each)) == len(each) for each in subsets):
            raise InputError("subsets must each list one column or more, and none twice")
        log_prior_weights(self.prior_weights, len(subsets))
        object.__setattr__(self, "subsets", subsets)
        if self.prior_weights is not None:
            object.__setattr__(self, "prior_weights", tuple(np.ravel(self.prior_weights).tolist()))

    def fit(self, X: ArrayLike, y: ArrayLike) -> AveragedRegressionPosterior:
        """P(I | X, y), and each model's posterior.

        Parameters
        ----------
        X : array_like of shape (N, d)
            The design matrix.
        y : array_like of shape (N,)
            The observations.

        Returns
        -------
        AveragedRegressionPosterior
        """
        each, table = LinearRegression(g=self.g, h=self.h, gamma=self.gamma), finite("X", matrix(X))
        width = table.shape[1]
        if not {column for subset in self.subsets for column in subset} <= set(range(width)):
            raise InputError(f"subsets must hold column numbers from 0 to {width - 1}")
        fits = [each.fit(table[:, list(subset)], y, terms=subset) for subset in self.subsets]
        return AveragedRegressionPosterior(self, tuple(fits), width)


@dataclass(frozen=True, eq=False)
class AveragedRegressionPosterior:
    """P(I | D) ∝ w_I p(D | I), with one of `posteriors` for each I.

    Attributes
    ----------
    model : AveragedRegression
    posteriors : tuple of LinearRegressionPosterior
        The posterior given each I.

    Examples
    --------
    Both models have the slope 12/6, so they predict 2 and 4 here, with equal probabilities.

    >>> from bayestwin import analytic
    >>> model = analytic.AveragedRegression(subsets=[[0], [1]], gamma=1)
    >>> model.fit([[1, 1], [2, 2]], [2, 5]).predictive([[1, 2]]).columns()["mean"].round(6)
    array([3.])
    """

    model: AveragedRegression
    posteriors: tuple[LinearRegressionPosterior, ...]
    _width: int

    @property
    def probabilities(self) -> Array:
        """P(I | D)."""
        return model_probabilities(self._log_evidences, self.model.prior_weights)

    @property
    def log_evidence(self) -> float:
        """log Σ w_I p(D | I)."""
        prior = log_prior_weights(self.model.prior_weights, len(self.posteriors))
        return float(special.logsumexp(self._log_evidences + prior))

    @property
    def marginals(self) -> dict[str, Marginal]:
        """p(λ | D) and each p(θⱼ | D). A model without column j leaves θⱼ | λ at its prior."""
        each = [
            self._marginals_given(*pair)
            for pair in zip(self.posteriors, self.model.subsets, strict=True)
        ]
        return {
            name: Mixture(Stack([m[name] for m in each]), self.probabilities) for name in each[0]
        }

    def _marginals_given(
        self, fit: LinearRegressionPosterior, subset: Sequence[int]
    ) -> dict[str, Marginal]:
        own, error = fit.marginals, fit._joint.noise.error
        left_out = StudentT(error.df, 0.0, error.scale / self.model.gamma**0.5)
        names = {column: f"theta[{term}]" for column, term in zip(subset, fit.terms, strict=True)}
        theta = {
            f"theta[{j}]": own[names[j]] if j in names else left_out for j in range(self._width)
        }
        return {"lam": own["lam"], **theta}

    @property
    def math(self) -> tuple[str, ...]:
        """The model as lines of LaTeX."""
        gamma = _latex.number(self.model.gamma)
        return (
            rf"I \sim \mathrm{{Categorical}}(w_1,\ \ldots,\ w_{{{len(self.posteriors)}}})",
            r"y_n \mid I, \theta, \lambda \sim \mathcal{N}(x_{n,I}^\top \theta_I,\ \lambda^{-1})",
            rf"\theta_j \mid \lambda \sim \mathcal{{N}}(0,\ ({gamma} \, \lambda)^{{-1}})",
            _latex.precision_prior(self.model.g, self.model.h),
        )

    def predictive(self, X: ArrayLike) -> Predictive:
        """p(y[i] | X[i], D) = Σ P(I | D) p(y[i] | X[i], D, I): a mixture of Student-t's."""
        each = [fit.predictive(columns) for fit, columns in self._with_columns(X)]
        return averaged_predictive(each, self.probabilities)

    def update(self, X: ArrayLike, y: ArrayLike) -> AveragedRegressionPosterior:
        """P(I | the data so far and X, y)."""
        fits = tuple(fit.update(columns, y) for fit, columns in self._with_columns(X))
        return AveragedRegressionPosterior(self.model, fits, self._width)

    @property
    def _log_evidences(self) -> Array:
        return np.array([posterior.log_evidence for posterior in self.posteriors])

    def _with_columns(self, X: ArrayLike) -> list[tuple[LinearRegressionPosterior, Array]]:
        table = finite("X", matrix(X, columns=self._width))
        pairs = zip(self.posteriors, self.model.subsets, strict=True)
        return [(fit, table[:, list(subset)]) for fit, subset in pairs]
