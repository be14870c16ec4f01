"""Stan's continuous distributions, as far as the normalising of a prior needs them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special, stats

# From Stan's arguments to SciPy's distribution. Each use is checked against Stan's own value.
UNIVARIATE: dict[str, Callable[..., Any]] = {
    "beta": stats.beta,
    "beta_proportion": lambda mu, kappa: stats.beta(mu * kappa, (1 - mu) * kappa),
    "cauchy": stats.cauchy,
    "chi_square": stats.chi2,
    "double_exponential": stats.laplace,
    "exp_mod_normal": lambda mu, sigma, rate: stats.exponnorm(1 / (sigma * rate), mu, sigma),
    "exponential": lambda rate: stats.expon(0, 1 / rate),
    "frechet": lambda alpha, sigma: stats.invweibull(alpha, 0, sigma),
    "gamma": lambda alpha, rate: stats.gamma(alpha, 0, 1 / rate),
    "gumbel": stats.gumbel_r,
    "inv_chi_square": lambda nu: stats.invgamma(nu / 2, 0, 1 / 2),
    "inv_gamma": lambda alpha, beta: stats.invgamma(alpha, 0, beta),
    "logistic": stats.logistic,
    "loglogistic": lambda alpha, beta: stats.fisk(beta, 0, alpha),
    "lognormal": lambda mu, sigma: stats.lognorm(sigma, 0, np.exp(np.clip(mu, -700, 700))),
    "normal": stats.norm,
    "pareto": lambda least, alpha: stats.pareto(alpha, 0, least),
    "pareto_type_2": lambda mu, scale, alpha: stats.lomax(alpha, mu, scale),
    "rayleigh": lambda sigma: stats.rayleigh(0, sigma),
    "scaled_inv_chi_square": lambda nu, s: stats.invgamma(nu / 2, 0, nu * s**2 / 2),
    "skew_normal": lambda xi, omega, alpha: stats.skewnorm(alpha, xi, omega),
    "std_normal": stats.norm,
    "student_t": stats.t,
    "uniform": lambda low, high: stats.uniform(low, high - low),
    "weibull": lambda alpha, sigma: stats.weibull_min(alpha, 0, sigma),
}
# Densities of vectors without bounds, each with the position of its location among its arguments.
OF_VECTORS = {
    **dict.fromkeys(("multi_normal", "multi_normal_cholesky", "multi_normal_prec"), 0),
    **dict.fromkeys(("multi_student_t", "multi_student_t_cholesky"), 1),
}
# The densities that integrate to 1 over each constrained type, by stanc's word for the type.
OF_TYPES = {
    **dict.fromkeys(("Simplex", "StochasticRow", "StochasticColumn"), ("dirichlet",)),
    "CholeskyCorr": ("lkj_corr_cholesky",),
    "Correlation": ("lkj_corr",),
    "Covariance": ("wishart", "inv_wishart"),
    "CholeskyCov": ("wishart_cholesky", "inv_wishart_cholesky"),
}


def log_probability(distribution: Any, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Of the interval, from whichever tail keeps its digits."""
    first, last = distribution.support()
    if ((low <= first) & (last <= high)).all():
        return np.zeros(low.shape)
    above = distribution.sf(low)
    from_below = distribution.cdf(high) - distribution.cdf(low)
    return np.log(np.where(above < 0.5, above - distribution.sf(high), from_below))


def log_volume(transform: str, shape: tuple[int, ...]) -> float:
    """The integral of a flat prior over a constrained type, with Stan's own Jacobian."""
    if transform in ("Correlation", "CholeskyCorr"):
        k = np.arange(1, shape[-1])
        # Each row of a Cholesky factor lies in a unit ball. For a correlation matrix, see
        # Lewandowski, Kurowicka and Joe (2009).
        balls = k / 2 * np.log(np.pi) - special.gammaln(k / 2 + 1)
        vines = k * (k * np.log(2) + special.betaln((k + 1) / 2, (k + 1) / 2))
        return float((balls if transform == "CholeskyCorr" else vines).sum() * np.prod(shape[:-2]))
    if transform == "UnitVector":
        # Stan gives the vector that it scales to length 1 the factor exp(−|y|²/2).
        return float(np.prod(shape) * np.log(2 * np.pi) / 2)
    if transform in ("Simplex", "StochasticRow", "StochasticColumn"):
        length = shape[-2 if transform == "StochasticColumn" else -1]
        return float(-special.gammaln(length) * np.prod(shape) / length)
    return np.inf
