"""The PyMC twins: each model's `build` gives an ordinary `pm.Model`, to use or to change."""

from .dice import Dice
from .gaussian import Gaussian
from .rbf import RBFRegression
from .regression import LinearRegression
from .zero_mean import ZeroMeanGaussian

__all__ = ["Dice", "Gaussian", "LinearRegression", "RBFRegression", "ZeroMeanGaussian"]
