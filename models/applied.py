"""Models of the kinds that people fit, on simulated data. Their twins are derived, not written."""

import numpy as np
import pymc as pm
from scipy import special


def random_slopes(groups: int = 30, rows_each: int = 8) -> pm.Model:
    """A linear mixed model with a correlated intercept and slope for each group."""
    rng = np.random.default_rng(1)
    group, x = np.arange(groups).repeat(rows_each), rng.normal(size=groups * rows_each)
    true = rng.multivariate_normal([2, 0.5], [[1, 0.2], [0.2, 0.3]], groups, method="cholesky")
    y = rng.normal(true[group, 0] + true[group, 1] * x)
    with pm.Model(
        coords={"term": ["intercept", "slope"], "group": range(groups)}, model=None
    ) as model:
        chol, *_ = pm.LKJCholeskyCov("cov", n=2, eta=2, sd_dist=pm.HalfNormal.dist(2, shape=2))
        beta = pm.Normal("beta", 0, 5, dims="term")
        own = beta[:, None] + chol @ pm.Normal("z", dims=("term", "group"))
        pm.Normal("y", own[0, group] + own[1, group] * x, pm.HalfNormal("sigma", 2), observed=y)
    return model


def local_level(times: int = 100) -> pm.Model:
    """A random walk that is seen through noise, written by its standardised steps."""
    rng = np.random.default_rng(2)
    y = rng.normal(rng.normal(0, 0.4, times).cumsum())
    with pm.Model(model=None) as model:
        steps = pm.HalfNormal("q") * pm.Normal("z", shape=times)
        level = pm.Deterministic("level", steps.cumsum())
        pm.Normal("y", level, pm.HalfNormal("r", 2), observed=y)
    return model


def logistic_groups(groups: int = 40, rows_each: int = 5) -> pm.Model:
    """A logistic mixed model with few answers in each group, where Laplace's method is poor."""
    rng = np.random.default_rng(3)
    group, x = np.arange(groups).repeat(rows_each), rng.normal(size=groups * rows_each)
    y = rng.binomial(1, special.expit(rng.normal(-0.5, 1.5, groups)[group] + x))
    with pm.Model(model=None) as model:
        own = pm.Normal("a", 0, 2) + pm.HalfNormal("sd", 2) * pm.Normal("z", shape=groups)
        pm.Bernoulli("y", logit_p=own[group] + pm.Normal("b", 0, 2) * x, observed=y)
    return model


def many_coefficients(rows: int = 300, columns: int = 20) -> pm.Model:
    """A logistic regression on correlated predictors."""
    rng = np.random.default_rng(4)
    X = rng.normal(size=(rows, columns)) + 0.5 * rng.normal(size=(rows, 1))
    y = rng.binomial(1, special.expit(X @ rng.normal(0, 0.4, columns)))
    with pm.Model(model=None) as model:
        pm.Bernoulli("y", logit_p=X @ pm.Normal("b", shape=columns), observed=y)
    return model


def count_level(times: int = 60) -> pm.Model:
    """Poisson counts whose log rate is a random walk."""
    rng = np.random.default_rng(5)
    y = rng.poisson(np.exp(1.5 + rng.normal(0, 0.15, times).cumsum()))
    with pm.Model(model=None) as model:
        steps = pm.Gamma("q", 4, 25) * pm.Normal("z", shape=times)
        pm.Poisson("y", pm.math.exp(pm.Normal("start", 1, 1) + steps.cumsum()), observed=y)
    return model


def crossed_choices(people: int = 30, items: int = 12) -> pm.Model:
    """Yes-or-no answers, with crossed effects of people and items."""
    rng = np.random.default_rng(6)
    y = rng.binomial(1, special.expit(rng.normal(size=(people, 1)) + rng.normal(size=items)))
    with pm.Model(model=None) as model:
        person = pm.Gamma("sd_person", 4, 4) * pm.Normal("z_person", shape=(people, 1))
        item = pm.Gamma("sd_item", 4, 4) * pm.Normal("z_item", shape=items)
        pm.Bernoulli("y", logit_p=pm.Normal("a", 0, 2) + person + item, observed=y)
    return model
