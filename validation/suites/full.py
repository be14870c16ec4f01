"""Data on which samplers differ: few rows, many rows, correlated columns, odd scales."""

import numpy as np

from bayestwin import analytic
from bayestwin.validation.case import Case
from bayestwin.validation.suites.entry import Entry
from bayestwin.validation.twins import twin_case


def _regression(name: str, rows: int, correlation: float) -> Case:
    rng = np.random.default_rng(rows)
    X = rng.multivariate_normal(
        [0, 0], [[1, correlation], [correlation, 1]], rows, method="cholesky"
    )
    y = X @ [0.8, -0.5] + rng.normal(0, 0.7, rows)
    return twin_case(name, analytic.LinearRegression(), {"X": X, "y": y, "terms": ["x1", "x2"]})


def _few_throws(name: str) -> Case:
    return twin_case(name, analytic.Dice(alpha=(0.8, 1.5, 2.5)), {"counts": np.array([4, 0, 1])})


def _five_values(name: str) -> Case:
    return twin_case(name, analytic.Gaussian(), {"y": np.random.default_rng(5).normal(0.5, 1, 5)})


def _large_values(name: str) -> Case:
    y = np.random.default_rng(30).normal(2e4, 3e3, 30)
    return twin_case(name, analytic.Gaussian(g=2.5, h=2e7, gamma=0.02), {"y": y})


ENTRIES = (
    Entry("few-throws", "Five throws of three faces, one unseen", _few_throws, every_sampler=True),
    Entry("small-n", "A Gaussian from five values", _five_values, every_sampler=True),
    Entry(
        "large-n",
        "A regression on 2,000 rows",
        lambda name: _regression(name, 2000, 0.0),
        every_sampler=True,
    ),
    Entry(
        "correlated",
        "A regression on two columns with a correlation of 0.9",
        lambda name: _regression(name, 60, 0.9),
        every_sampler=True,
    ),
    Entry(
        "large-values",
        "A Gaussian near 20,000 with a precision near 1e-7",
        _large_values,
        known={"slice:posterior": "An early move takes the precision to 0, and the mean far out."},
        every_sampler=True,
    ),
)
