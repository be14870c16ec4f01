"""Right samplers that cost nothing, and ways to read a result, for tests that plant faults."""

import numpy as np

import bayestwin as bt

Y = np.array([1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8, 4.6, 1.4])
PRIOR = {"g": 2.2, "h": 0.6, "gamma": 0.3}
EXACT = bt.analytic.Gaussian(**PRIOR).fit(Y)


def twin(y=Y, **changed):
    return bt.models.Gaussian(**PRIOR | changed).build(y)


def exact_draws(exact=EXACT, draws=5000, *, chains=4, seed=0):
    posterior = exact.sample(draws, chains=chains, seed=seed)["posterior"]
    return {name: values.values for name, values in posterior.items()}


def exact_sampler(exact=EXACT, fault=lambda draws: draws):
    def sampler(model, *, draws, chains, seed):
        return fault(exact_draws(exact, draws, chains=chains, seed=seed))

    return sampler


def shrunk(draws, factor=0.95):
    return {name: x.mean((0, 1)) + factor * (x - x.mean((0, 1))) for name, x in draws.items()}


def checks(target=None, reference=None, **options):
    """The checks of one case by their kind. Only the engines that are named run."""
    options = {"sampler": "none", "evidence": "none", "progress": False, "tolerance": 0.1} | options
    (case,) = bt.validate(target, reference, **options).cases
    return {check.kind: check for check in case.checks}


class Altered:
    """A reference with some of its members replaced."""

    def __init__(self, reference, **members):
        for name in ("marginals", "log_evidence", "logpdf", "sample", "normal_scores", "redundant"):
            setattr(self, name, members.get(name, getattr(reference, name)))
