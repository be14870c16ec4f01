"""Regression whose coefficients are a priori independent of the noise."""

from collections.abc import Iterable
from dataclasses import dataclass

import pymc as pm
from numpy.typing import ArrayLike

from ._coefficients import freeze_prior, linear_predictor
from ._input import double, require_positive


@dataclass(frozen=True, kw_only=True)
class SemiConjugateRegression:
    """y ~ N(Xθ, I/λ), θⱼ ~ N(`prior_mean`, `prior_sd`²), λ ~ Gamma(g, rate h)."""

    g: float = 1.2
    h: float = 0.9
    prior_mean: ArrayLike = 0.0
    prior_sd: ArrayLike = 10.0

    def __post_init__(self) -> None:
        require_positive(g=self.g, h=self.h)
        freeze_prior(self)

    def build(
        self, X: ArrayLike, y: ArrayLike, *, terms: Iterable[object] | None = None
    ) -> pm.Model:
        """The model of `theta` and `lam`, with the data in the containers `X` and `y_data`."""
        with pm.Model(model=None) as model:
            mean, observed = linear_predictor(self, X, y, terms)
            lam = pm.Gamma("lam", alpha=double(self.g), beta=double(self.h))
            pm.Normal("y", mu=mean, tau=lam, **observed)
        return model
