import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

from bayestwin import analytic

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(9, 4)), RNG.normal(size=9)
every_shape = pytest.mark.parametrize("rows", [9, 4, 2])


@every_shape
def test_least_squares_is_the_shortest_best_fit(rows):
    for design in (X[:rows], X[:rows, [0, 1, 1]] * [1, 1, 30]):
        assert_allclose(analytic.least_squares(design, Y[:rows]), np.linalg.pinv(design) @ Y[:rows])


def test_least_squares_in_any_units():
    units = np.array([1e-12, 1, 1e9, 1])
    assert_allclose(analytic.least_squares(X * units, Y) * units, np.linalg.pinv(X) @ Y)


@every_shape
def test_map_is_penalised_least_squares(rows):
    ridge = Ridge(0.3**2 * 7, fit_intercept=False).fit(X[:rows], Y[:rows]).coef_
    assert_allclose(analytic.penalised_least_squares(X[:rows], Y[:rows], 0.3**2 * 7), ridge)
    assert_allclose(analytic.RBFRegression(alpha=7, sigma=0.3).fit(X[:rows], Y[:rows]).mode, ridge)


def test_validation_error():
    fits = [Ridge(penalty, fit_intercept=False).fit(X[:6], Y[:6]) for penalty in (0.1, 5)]
    expected = [np.square(fit.predict(X[6:]) - Y[6:]).sum() / 2 for fit in fits]
    found = analytic.validation_error(X[:6], Y[:6], [0.1, 5], held_out=(X[6:], Y[6:]))
    assert_allclose(found, expected)


def test_bad_input():
    with pytest.raises(ValueError, match="positive"):
        analytic.penalised_least_squares(X, Y, [1, 0])
    table = pd.DataFrame(X, columns=list("abcd"))
    with pytest.raises(ValueError, match="has columns"):
        analytic.validation_error(table, Y, 1, held_out=(table[list("dcba")], Y))
