"""Models without a closed form, each against a twin that integrates it without PyMC."""

from functools import partial

import numpy as np
from scipy import special

from bayestwin import analytic, examples
from bayestwin.validation.case import Case
from bayestwin.validation.suites.entry import Entry, wrong_particles
from bayestwin.validation.suites.quick import sleep_differences, standardised_stack_loss
from bayestwin.validation.twins import twin_case

_TERMS = ["Intercept", "x1", "x2"]


def _design(rows: int, rng: np.random.Generator) -> np.ndarray:
    return np.column_stack([np.ones(rows), rng.normal(size=(rows, 2))])


def _semi_conjugate(name: str) -> Case:
    rng = np.random.default_rng(25)
    X = _design(25, rng)
    y = X @ [1.5, 0.8, -0.5] + rng.normal(0, 0.7, len(X))
    prior = analytic.SemiConjugateRegression(prior_mean=(0.5, 0.0, 0.0), prior_sd=(3.0, 1.5, 1.5))
    return twin_case(name, prior, {"X": X, "y": y, "terms": _TERMS})


def _logistic(name: str) -> Case:
    rng = np.random.default_rng(40)
    X = _design(40, rng)
    y = rng.binomial(1, special.expit(X @ [-0.5, 1.5, 0.7]))
    prior = analytic.LogisticRegression(prior_sd=2.5)
    return twin_case(name, prior, {"X": X, "y": y, "terms": _TERMS})


def _student_t(name: str) -> Case:
    prior = analytic.StudentTRegression(prior_sd=2.0, sigma_scale=1.5)
    return twin_case(name, prior, standardised_stack_loss())


def _jzs(name: str) -> Case:
    return twin_case(name, analytic.JZSTTest(), {"y": sleep_differences()})


def _eight_schools(name: str, *, centred: bool) -> Case:
    schools = examples.eight_schools()
    data = {"y": schools["effect"].to_numpy(), "se": schools["se"].to_numpy()}
    return twin_case(name, analytic.EightSchools(), data, form={"centred": centred})


ENTRIES = (
    Entry(
        "semi-conjugate", "A regression whose prior is independent of the noise", _semi_conjugate
    ),
    Entry("logistic", "A logistic regression on 40 rows", _logistic),
    Entry(
        "stack-loss-student-t",
        "Brownlee's stack loss, with Student-t errors",
        _student_t,
        known=wrong_particles(
            "Its Gaussian proposal misses small sigma, so the evidence comes out low.", "pymc-imh"
        ),
    ),
    Entry("sleep-jzs", "Student's sleep differences: the JZS t-test", _jzs),
    Entry(
        "eight-schools-centred",
        "Rubin's eight schools, centred",
        partial(_eight_schools, centred=True),
        known=dict.fromkeys(
            ("nutpie:diagnostics", "nutpie:posterior"),
            "NUTS cannot enter the funnel's neck, where tau is small.",
        ),
    ),
    Entry(
        "eight-schools-non-centred",
        "Rubin's eight schools, non-centred",
        partial(_eight_schools, centred=False),
    ),
)
