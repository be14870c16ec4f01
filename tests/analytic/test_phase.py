import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.integrate import quad

from bayestwin.analytic import PhaseDetection

X = np.array([0.0, 0.4, 1.1, 1.5, 2.9, 3.3, 4.2])
Y = np.array([0.9, 1.3, 0.1, -0.2, -0.8, -0.9, 0.6])
MODEL = PhaseDetection(period=5, g=2.3, h=0.6, gamma=0.17)
EXACT = MODEL.fit(X[:1], Y[:1]).update(X[1:], Y[1:])


def wave(phase):
    return np.sin(2 * np.pi * X / 5 + phase)


def joint(phase):
    scale = 0.6 / 2.3 * (np.eye(7) + np.outer(wave(phase), wave(phase)) / 0.17)
    return stats.multivariate_t(shape=scale, df=4.6).pdf(Y) / np.pi


def integral(function, upper=np.pi):
    return quad(function, 0, upper, epsabs=0, epsrel=1e-12)[0]


def test_evidence_and_phase_against_adaptive_quadrature():
    evidence, phase = integral(joint), EXACT.marginals["phase"]
    assert abs(EXACT.log_evidence - np.log(evidence)) <= EXACT.log_evidence_error < 1e-8
    assert_allclose([phase.cdf(1.2), 1 - phase.sf(1.2)], integral(joint, 1.2) / evidence)
    assert_allclose(integral(joint, phase.ppf(0.9)) / evidence, 0.9)
    assert_allclose(phase.mean(), integral(lambda p: p * joint(p)) / evidence)


def test_a_few_shifts_as_in_the_lecture():
    each = np.array([joint(p) for p in (0.5, 1.5, 2.5)])
    assert_allclose(EXACT.probabilities([0.5, 1.5, 2.5]), each / each.sum())


def test_density_is_the_joint_over_the_evidence():
    expected = (
        stats.norm.logpdf(Y, 0.8 * wave(1.1), 2.5**-0.5).sum()
        + stats.norm.logpdf(0.8, 0, (0.17 * 2.5) ** -0.5)
        + stats.gamma.logpdf(2.5, 2.3, scale=1 / 0.6)
        - np.log(np.pi * integral(joint))
    )
    found = EXACT.logpdf({"phase": [1.1, 3.2], "amplitude": 0.8, "lam": 2.5})
    assert_allclose(found, [expected, -np.inf])


def test_draws_by_rejection_from_the_prior_follow_the_marginals_and_scores():
    rng, size = np.random.default_rng(0), 600_000
    phase, lam = rng.uniform(0, np.pi, size), rng.gamma(2.3, 1 / 0.6, size)
    amplitude = rng.normal(0, (0.17 * lam) ** -0.5)
    squares = np.square(Y - amplitude[:, None] * wave(phase[:, None])).sum(axis=1)
    likelihood = lam**3.5 * np.exp(-lam * squares / 2)
    kept = rng.random(size) * likelihood.max() < likelihood
    assert kept.sum() > 500
    rejection = {"phase": phase[kept], "amplitude": amplitude[kept], "lam": lam[kept]}
    own = {name: x.values[0] for name, x in EXACT.sample(2000, seed=1, chains=1).posterior.items()}
    for draws in (rejection, own):
        p = [stats.kstest(x, EXACT.marginals[name].cdf).pvalue for name, x in draws.items()]
        p += [stats.kstest(z, "norm").pvalue for z in EXACT.normal_scores(draws).values()]
        assert min(p) > 1e-4 / 12


@pytest.mark.parametrize("phase", [1e-3, 1.0, 3.14])
def test_a_peak_far_narrower_than_the_scan(phase):
    x = np.linspace(0, 20 * np.pi, 2000)
    y = np.sin(x + phase) + np.random.default_rng(0).normal(0, 1e-5, 2000)
    exact = PhaseDetection(h=1e-12, gamma=1e-12).fit(x, y)
    found, sd = exact.marginals["phase"], 1e-5 / 1000**0.5
    assert (found.mean(), found.std()) == (pytest.approx(phase, abs=4 * sd), pytest.approx(sd, 0.1))
    assert exact.log_evidence_error < 1e-5
