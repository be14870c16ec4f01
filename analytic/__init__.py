"""Closed forms: each model's `fit` gives its exact posterior, log evidence and predictive."""

from ._marginals import Marginal
from ._posterior import Posterior
from ._predictive import Predictive
from .averaging import AveragedRegression, AveragedRegressionPosterior
from .comparison import averaged_predictive, log_model_probabilities, model_probabilities
from .decisions import Decision, expected_utility
from .decoding import Decoding, DecodingEvidence, decodings
from .dice import Dice, DicePosterior
from .eight_schools import EightSchools, EightSchoolsPosterior
from .gaussian import Gaussian, GaussianPosterior
from .hierarchical_rbf import HierarchicalRBFRegression, HierarchicalRBFRegressionPosterior
from .jzs import JZSTTest, JZSTTestPosterior
from .laplace import LaplaceApproximation, laplace_logistic
from .logistic import LogisticRegression, LogisticRegressionPosterior
from .phase import PhaseDetection, PhaseDetectionPosterior
from .quadrature import Quadrature, QuadratureError, integrate
from .rbf import RBFRegression, RBFRegressionPosterior
from .regression import LinearRegression, LinearRegressionPosterior
from .ridge import least_squares, penalised_least_squares, validation_error
from .semi_conjugate import SemiConjugateRegression, SemiConjugateRegressionPosterior
from .student_t import StudentTRegression, StudentTRegressionPosterior
from .ttest import PairedTTest, PairedTTestPosterior
from .type_two import EvidenceMaximum, maximise_evidence
from .zero_mean import ZeroMeanGaussian, ZeroMeanGaussianPosterior

__all__ = [
    "AveragedRegression",
    "AveragedRegressionPosterior",
    "Decision",
    "Decoding",
    "DecodingEvidence",
    "Dice",
    "DicePosterior",
    "EightSchools",
    "EightSchoolsPosterior",
    "EvidenceMaximum",
    "Gaussian",
    "GaussianPosterior",
    "HierarchicalRBFRegression",
    "HierarchicalRBFRegressionPosterior",
    "JZSTTest",
    "JZSTTestPosterior",
    "LaplaceApproximation",
    "LinearRegression",
    "LinearRegressionPosterior",
    "LogisticRegression",
    "LogisticRegressionPosterior",
    "Marginal",
    "PairedTTest",
    "PairedTTestPosterior",
    "PhaseDetection",
    "PhaseDetectionPosterior",
    "Posterior",
    "Predictive",
    "Quadrature",
    "QuadratureError",
    "RBFRegression",
    "RBFRegressionPosterior",
    "SemiConjugateRegression",
    "SemiConjugateRegressionPosterior",
    "StudentTRegression",
    "StudentTRegressionPosterior",
    "ZeroMeanGaussian",
    "ZeroMeanGaussianPosterior",
    "averaged_predictive",
    "decodings",
    "expected_utility",
    "integrate",
    "laplace_logistic",
    "least_squares",
    "log_model_probabilities",
    "maximise_evidence",
    "model_probabilities",
    "penalised_least_squares",
    "validation_error",
]
