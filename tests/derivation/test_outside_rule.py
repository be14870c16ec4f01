"""A rule that is written outside the package takes part like any other."""

import numpy as np
import pytest
from scipy import special, stats

import bayestwin as bt
from bayestwin.derivation.rules import RULES
from bayestwin.derivation.rules.rule import Rule
from bayestwin.results.derivation import Step

COUNTS = np.arange(30) % 7


class Rates(bt.Density):
    """Counts with Gamma(2, b) rates, on the log scale. It has no graph and no gradient."""

    parameters = (bt.Parameter("log_b"), bt.Parameter("log_rate", (30,)))
    keeps_constants = True

    def log_density(self, U):
        prior = stats.loggamma(2).logpdf(U[:, 1:] + U[:, :1]).sum(axis=1)
        likelihood = stats.poisson(np.exp(U[:, 1:])).logpmf(COUNTS).sum(axis=1)
        return np.fmax(stats.norm.logpdf(U[:, 0]) + prior + likelihood, -np.inf)


class LogGammas:
    def __init__(self, log_b):
        self.shift, self.standard = np.logaddexp(log_b, 0)[:, None], stats.loggamma(2 + COUNTS)
        self.centre = np.log(2 + COUNTS) - self.shift
        self.log_volume = np.full(len(log_b), -self.standard.logpdf(np.log(2 + COUNTS)).sum())
        self.rounding = np.zeros(len(log_b))

    def from_scores(self, scores):
        return self.standard.ppf(special.ndtr(scores.clip(-7, 7))) - self.shift[:, None]

    def to_scores(self, x, rng):
        return special.ndtri(self.standard.cdf(x + self.shift[:, None]))

    def probes(self, scores):
        x = self.from_scores(scores)
        return x, self.standard.logpdf(x + self.shift[:, None]).sum(-1) + self.log_volume[:, None]


class Conjugate(Rule):
    name = "conjugate"

    @classmethod
    def matches(cls, base):
        if "log_rate" in base.names:
            yield ["log_rate"]

    def given(self, points):
        return LogGammas(points[:, 0])

    def step(self):
        return Step(
            rule=self.name,
            variables=self.variables,
            dimensions=len(self.removed),
            description="$variables ($dimensions) is conjugate.",
        )


@pytest.fixture
def registered():
    RULES.append(Conjugate)
    yield
    RULES.remove(Conjugate)


def test_without_the_rule_the_model_is_declined():
    with pytest.raises(bt.NotDerivable, match="31 dimensions are left"):
        bt.derive(Rates())


def test_with_the_rule_it_has_its_twin(registered):
    twin = bt.derive(Rates())
    z, weights = special.roots_hermitenorm(200)
    each = stats.nbinom(2, special.expit(z[:, None])).logpmf(COUNTS).sum(axis=1)
    exact = special.logsumexp(each, b=weights / weights.sum())
    assert abs(twin.log_evidence - exact) < 4 * twin.se + 1e-4
    assert twin.steps[0].description == "log_rate (30 dimensions) is conjugate."
    mean = special.softmax(each + np.log(weights)) @ (special.digamma(2) - np.logaddexp(z, 0))
    assert twin.posterior["log_rate[0]"].mean == pytest.approx(mean, abs=0.01)


def test_a_wrong_rule_is_caught(registered, monkeypatch):
    monkeypatch.setattr(Conjugate, "given", lambda self, points: LogGammas(points[:, 0] + 0.1))
    with pytest.raises(bt.NotDerivable, match="differs from the model's own in the bulk"):
        bt.derive(Rates())
