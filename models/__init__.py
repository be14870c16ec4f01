"""The PyMC twins: each model's `build` gives an ordinary `pm.Model`, to use or to change."""

from .averaging import AveragedRegression
from .decoding import Decoding
from .dice import Dice
from .eight_schools import EightSchools
from .gaussian import Gaussian
from .hierarchical_rbf import HierarchicalRBFRegression
from .jzs import JZSTTest
from .logistic import LogisticRegression
from .phase import PhaseDetection
from .rbf import RBFRegression
from .regression import LinearRegression
from .semi_conjugate import SemiConjugateRegression
from .student_t import StudentTRegression
from .zero_mean import ZeroMeanGaussian

__all__ = [
    "AveragedRegression",
    "Decoding",
    "Dice",
    "EightSchools",
    "Gaussian",
    "HierarchicalRBFRegression",
    "JZSTTest",
    "LinearRegression",
    "LogisticRegression",
    "PhaseDetection",
    "RBFRegression",
    "SemiConjugateRegression",
    "StudentTRegression",
    "ZeroMeanGaussian",
]
