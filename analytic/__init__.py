"""Closed forms: each model's `fit` gives its exact posterior, log evidence and predictive."""

from ._marginals import Marginal
from ._posterior import Posterior
from .dice import Dice, DicePosterior
from .gaussian import Gaussian, GaussianPosterior
from .rbf import RBFRegression, RBFRegressionPosterior
from .regression import LinearRegression, LinearRegressionPosterior
from .zero_mean import ZeroMeanGaussian, ZeroMeanGaussianPosterior

__all__ = [
    "Dice",
    "DicePosterior",
    "Gaussian",
    "GaussianPosterior",
    "LinearRegression",
    "LinearRegressionPosterior",
    "Marginal",
    "Posterior",
    "RBFRegression",
    "RBFRegressionPosterior",
    "ZeroMeanGaussian",
    "ZeroMeanGaussianPosterior",
]
