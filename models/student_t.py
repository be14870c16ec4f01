"""Regression with Student-t errors."""

from collections.abc import Iterable
from dataclasses import dataclass

import pymc as pm
from numpy.typing import ArrayLike

from ._coefficients import freeze_prior, linear_predictor
from ._input import double, require_positive


@dataclass(frozen=True, kw_only=True)
class StudentTRegression:
    """yₙ ~ xₙᵀθ + σ · t(`nu`), θⱼ ~ N(`prior_mean`, `prior_sd`²), σ ~ HalfNormal(`sigma_scale`)."""

    nu: float = 4.0
    prior_mean: ArrayLike = 0.0
    prior_sd: ArrayLike = 10.0
    sigma_scale: float = 2.5

    def __post_init__(self) -> None:
        require_positive(nu=self.nu, sigma_scale=self.sigma_scale)
        freeze_prior(self)

    def build(
        self, X: ArrayLike, y: ArrayLike, *, terms: Iterable[object] | None = None
    ) -> pm.Model:
        """The model of `theta` and `sigma`, with the data in the containers `X` and `y_data`."""
        with pm.Model(model=None) as model:
            mean, observed = linear_predictor(self, X, y, terms)
            sigma = pm.HalfNormal("sigma", double(self.sigma_scale))
            pm.StudentT("y", nu=double(self.nu), mu=mean, sigma=sigma, **observed)
        return model
