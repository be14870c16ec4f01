"""Each of PyMC's distributions and transforms is right in the adapter, or is refused by name."""

import numpy as np
import pymc as pm
import pytensor
import pytest
from density import distributions as table
from scipy import stats

from bayestwin.density.pymc.adapter import PyMCDensity
from bayestwin.density.pymc.graph import batching
from bayestwin.density.pymc.graph.steps import Steps, simplified

POINT_MASS, IMPROPER = "prior of x has a point mass", "prior of x is improper"
UNNORMALISED, TIED = "prior of x integrates to", "elements of x are tied"
REFUSED = {
    "CAR": "constant out of pm.CAR, the distribution of x",
    "ICAR": "constant out of pm.ICAR, the distribution of x",
    "Simulator": "density of x is itself random",
    "simplex": "transform of x leaves under",
    **dict.fromkeys(["Flat", "HalfFlat", "flat start"], IMPROPER),
    **dict.fromkeys(["unnormalised logp", "logp 3% off", "no Jacobian"], UNNORMALISED),
    **dict.fromkeys(["bare Dirichlet", "bare ZeroSumNormal", "bare LKJCorr"], TIED),
    "custom Dirichlet": TIED,
    **dict.fromkeys(["DiracDelta", "HurdleGamma", "HurdleLogNormal", "clip", "round"], POINT_MASS),
    **dict.fromkeys(["maximum", "scaled counts", "spike and slab", "censored counts"], POINT_MASS),
    **dict.fromkeys(["censored component", "censored innovations"], POINT_MASS),
}
LOOPED = "one point at a time"
DRAWS = 2000
# About 400 comparisons, so a sound adapter fails one of them for 1 seed in 4,000.
SIGMAS = 5


@pytest.fixture(autouse=True)
def nothing_compiled(monkeypatch):
    monkeypatch.setattr(pytensor.config, "cxx", "")
    monkeypatch.setattr(batching, "_compiled", lambda u, outputs: Steps([u], simplified(outputs)))


def test_the_tables_hold_all_that_pymc_exports():
    assert set(pm.distributions.__all__) - table.ABSTRACT <= set(table.DISTRIBUTIONS)
    assert set(pm.distributions.transforms.__all__) - table.ABSTRACT <= set(table.TRANSFORMS)


def weighted_points(density, U, rng):
    """Points, and weights whose sum over a region estimates the prior's integral over it."""
    if density.discrete:
        points = np.unique(U, axis=0)
        return points, np.exp(density.log_prior_and_likelihood(points)[0])
    low, centre, high = np.quantile(U, [0.16, 0.5, 0.84], axis=0)
    scale = np.diag((high - low) / 2)
    shape = scale @ np.atleast_2d(np.corrcoef(stats.rankdata(U, axis=0).T)) @ scale
    proposal = stats.multivariate_t(centre, shape, df=1 if density.size == 1 else 3)
    points = proposal.rvs(20_000, random_state=rng).reshape(-1, density.size)
    log_weights = density.log_prior_and_likelihood(points)[0] - proposal.logpdf(points)
    return points, np.exp(log_weights) / len(points)


@pytest.mark.parametrize("kind", table.PRIORS)
def test_a_prior_integrates_to_one_and_matches_its_draws(kind):
    density, rng = PyMCDensity(table.as_prior(kind)), np.random.default_rng(0)
    if kind in REFUSED:
        assert REFUSED[kind] in density.why_not("constants")
        return
    assert density.why_not("constants") is None
    U = density.draw_prior(DRAWS, rng)
    np.testing.assert_allclose(density.unconstrain(density.constrain(U[:50])), U[:50], atol=1e-6)
    points, weights = weighted_points(density, U, rng)
    # The values that a discrete prior did not draw hold about as much as those that it drew once.
    unseen = (np.unique(U, axis=0, return_counts=True)[1] == 1).sum() if density.discrete else 0
    se = np.sqrt(unseen + 1) / DRAWS if density.discrete else weights.std() * len(weights) ** 0.5
    assert se < 0.02
    assert weights.sum() + unseen / DRAWS == pytest.approx(1, abs=SIGMAS * se)
    assert LOOPED not in " ".join(density.notes)
    for cut in np.quantile(U, [0.25, 0.75], axis=0):
        drawn, integrated = (cut >= U).mean(axis=0), weights @ (points <= cut)
        np.testing.assert_allclose(drawn, integrated, atol=SIGMAS * np.hypot(se, 0.5 / DRAWS**0.5))


# PyMC itself cannot draw a multivariate random walk once it is observed, and draws a CAR wrongly.
NOT_SIMULATED = {"CAR", "Flat", "HalfFlat", "ICAR", "MvGaussianRandomWalk", "MvStudentTRandomWalk"}


@pytest.mark.parametrize("kind", table.LIKELIHOODS)
def test_a_likelihood_is_pymcs_and_can_be_simulated(kind):
    model = table.as_likelihood(kind)
    density = PyMCDensity(model)
    if kind in NOT_SIMULATED:
        assert "y cannot be simulated" in density.why_not("simulation")
    else:
        assert density.simulate(1)[1]["y"].shape == density.observed()["y"].shape
    if kind in ("CAR", "ICAR", "Simulator", "Flat", "HalfFlat"):
        assert " y" in density.why_not("constants")
        return
    assert density.why_not("constants") is None
    U = np.array([[0.1], [0.4]])
    # Where PyMC's LKJ is wrong, this copy has ours, which has tests of its own.
    model = density.model if kind.startswith("LKJ") else model
    theirs = model.compile_fn(
        model.datalogp, inputs=model.value_vars, mode=table.UNCOMPILED, on_unused_input="ignore"
    )
    expected = [theirs({"a_log__": u[0]}) for u in U]
    assert np.isfinite(expected).all()
    np.testing.assert_allclose(density.log_prior_and_likelihood(U)[1], expected, rtol=1e-6)
    assert LOOPED not in " ".join(density.notes)
