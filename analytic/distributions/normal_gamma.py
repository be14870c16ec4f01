"""The algebra of an unknown noise precision λ with a Gamma(g, rate h) prior."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from .._input import Array
from ..linear.qr import QRSolution
from .marginals import LOG_2PI, Gamma, Marginal, StudentT


@dataclass(frozen=True)
class Noise:
    """λ | D ~ Gamma(a, rate b), with a = g + n/2 and b = h + misfit/2."""

    g: float
    h: float
    n: int
    misfit: float

    @property
    def precision(self) -> Gamma:
        return Gamma(self.g + self.n / 2, self.h + self.misfit / 2)

    @property
    def error(self) -> StudentT:
        """One new error, with λ integrated out."""
        lam = self.precision
        return StudentT(2 * lam.shape, 0.0, (lam.rate / lam.shape) ** 0.5)

    @property
    def log_evidence(self) -> float:
        """−(n/2) log 2π + g log h − a log b + log Γ(a) − log Γ(g)."""
        # Arranged so that no two large terms cancel under a tight prior.
        half = self.n / 2
        log_rate_ratio = (
            np.logaddexp(0, np.log(self.misfit / 2) - np.log(self.h)) if self.misfit else 0
        )
        return float(
            special.gammaln(half)
            - special.betaln(self.g, half)
            - self.g * log_rate_ratio
            - half * (LOG_2PI + np.log(self.precision.rate))
        )

    def draw(self, rng: np.random.Generator, size: tuple[int, int]) -> Array:
        return rng.standard_gamma(self.precision.shape, size) / self.precision.rate


@dataclass(frozen=True, eq=False)
class NormalGamma:
    """θ | λ, D ~ N(mean, (λ · rootᵀroot)⁻¹), with λ | D as in `noise`."""

    solution: QRSolution
    noise: Noise

    @property
    def log_evidence(self) -> float:
        return self.noise.log_evidence + self.solution.log_shrinkage

    def marginals(self, names: list[str]) -> dict[str, Marginal]:
        error = self.noise.error
        coefficients: dict[str, Marginal] = {
            name: StudentT(error.df, float(mean), float(spread * error.scale))
            for name, mean, spread in zip(
                names, self.solution.mean, self.solution.spread, strict=True
            )
        }
        return coefficients | {"lam": self.noise.precision}

    def logpdf(self, theta: Array, lam: Array) -> Array:
        distance = np.square(self.solution.whiten(theta)).sum(axis=-1)
        with np.errstate(all="ignore"):
            density = (
                self.noise.precision.logpdf(lam)
                + theta.shape[-1] / 2 * (np.log(lam) - LOG_2PI)
                + self.solution.log_det_root
                - lam * distance / 2
            )
        outside = (lam <= 0) | np.isinf(lam) | np.isinf(theta).any(axis=-1)
        return np.where(outside, -np.inf, density)

    def normal_scores(self, names: list[str], theta: Array, lam: Array) -> dict[str, Array]:
        with np.errstate(invalid="ignore"):
            white = self.solution.whiten(theta) * np.sqrt(lam)[..., None]
        white[np.isinf(white)] = np.nan
        lam_score = self.noise.precision.normal_score(np.broadcast_to(lam, white.shape[:-1]))
        return {"lam": lam_score} | {name: white[..., i] for i, name in enumerate(names)}

    def draw(self, rng: np.random.Generator, size: tuple[int, int]) -> tuple[Array, Array]:
        lam = self.noise.draw(rng, size)
        white = rng.standard_normal((*size, len(self.solution.mean)))
        return self.solution.colour(white / np.sqrt(lam)[..., None]), lam
