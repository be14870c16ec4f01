"""One table of planted faults, run against every sort of reference."""

import re
from functools import cache
from types import SimpleNamespace

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import stats

import bayestwin as bt
from bayestwin.validation.references.search import SOURCES
from bayestwin.validation.settings import Settings

# a and b are standard normal with this correlation. m has a small far mode, and an sd of 1.378.
RHO, FAR, SHARE = 0.9, 30.0, 0.001
REST = (1 - RHO**2) ** 0.5
M_SD = (1 + SHARE * (1 - SHARE) * FAR**2) ** 0.5


def model():
    with pm.Model() as made:
        pm.Normal("b", RHO * pm.Normal("a"), REST)
        pm.NormalMixture("m", w=[1 - SHARE, SHARE], mu=[0, FAR], sigma=1)
    return made


def draw(shape, seed, *, shift=0.0, scale=1.0, rho=RHO, share=SHARE, absurd=None):
    rng = np.random.default_rng(seed)
    a, noise, m = rng.normal(size=(3, *shape))
    b = shift + scale * (rho * a + (1 - rho**2) ** 0.5 * noise)
    if absurd:
        b[1, 17] = absurd
    return {"a": a, "b": b, "m": m + FAR * (rng.random(shape) < share)}


def m_cdf(x):
    return (1 - SHARE) * stats.norm.cdf(x) + SHARE * stats.norm.cdf(x - FAR)


def b_given_a(values):
    return {"b": (values["b"] - RHO * values["a"]) / REST}


def own(m, **parts):
    return bt.Reference(marginals={"a": stats.norm(), "b": stats.norm(), "m": m}, **parts)


def summaries(folder):
    rows = [
        (name, x.mean(), x.std(), stats.sem(x), stats.sem((x - x.mean()) ** 2) / 2 / x.std())
        for name, x in draw((4_000_000,), 1).items()
    ]
    table = pd.DataFrame(rows, columns=["name", "mean", "sd", "mcse_mean", "mcse_sd"])
    table.to_csv(folder / "summary.csv", index=False)
    return folder / "summary.csv"


def stored_draws(folder):
    return az.from_dict({"posterior": draw((4, 20_000), 1)})


def from_source(name):
    return lambda folder: SOURCES[name](bt.Case("table", model()), Settings())


REFERENCES = {
    "cdf alone": lambda folder: own(SimpleNamespace(cdf=m_cdf)),
    "marginals and scores": lambda folder: own(
        SimpleNamespace(cdf=m_cdf, mean=lambda: SHARE * FAR, std=lambda: M_SD),
        normal_scores=lambda values: {"a": values["a"]} | b_given_a(values),
    ),
    "conditional scores": lambda folder: bt.Reference(conditional_scores=b_given_a),
    "stored draws": stored_draws,
    "stored summaries": summaries,
    "derivation": from_source("Derivation"),
    "unrelated engines": from_source("Unrelated engines"),
}
FAULTS = {
    "right": {},
    "shifted": {"shift": 0.15},
    "narrow": {"scale": 0.9},
    "independent": {"rho": 0.0},
    "mode_missed": {"share": 0.0},
    "mode_inflated": {"share": 5 * SHARE},
    "far_draw": {"absurd": 50.0},
    "overflowing_draw": {"absurd": 1e300},
}
MESSAGES = {
    "shifted": r"^b: mean 0\.1\d sd too high",
    "narrow": r"^b: sd (9\.\d|10|11)% too small",
    "independent": r"^a and b: wrong dependence, with a correlation of [+-]0\.0",
    "mode_missed": r"^m: (sd \d\d% too small|the draws have nothing above)",
    "mode_inflated": r"^m: (sd \d\d% too large|mean \S+ sd too high)",
    "far_draw": r"b is 50 in chain 1, draw 17",
    "overflowing_draw": r"^b is 1e\+300 in chain 1, draw 17",
}
CONDITIONAL = r"^b given other parameters|^the conditional score of b .* chain 1, draw 17"
# What a reference cannot see, and the words in which its report says so.
BLIND = {
    ("cdf alone", "independent"): "nothing of the log evidence or the dependence",
    ("stored summaries", "independent"): "nothing of shapes, tails or dependence",
    ("conditional scores", "mode_missed"): "nothing of the other parameters",
    ("conditional scores", "mode_inflated"): "nothing of the other parameters",
}
# Draws and summaries do not rule out a far tail, so one draw at 50 sds cannot be a failure.
ESTIMATES = ("stored draws", "stored summaries", "unrelated engines")


def sampler_with(fault):
    def sampler(model, *, draws, chains, seed):
        return draw((chains, draws), seed, **FAULTS[fault])

    sampler.__name__ = fault
    return sampler


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    @cache
    def judge(sort):
        reference = REFERENCES[sort](tmp_path_factory.mktemp("reference"))
        options = {"evidence": "none", "progress": False, "max_samples": 5000}
        samplers = [sampler_with(fault) for fault in FAULTS]
        (case,) = bt.validate(model(), reference, sampler=samplers, **options).cases
        return case, {check.engine: check for check in case.checks if check.kind == "posterior"}

    return judge


@pytest.mark.parametrize("sort", REFERENCES)
def test_right_draws_pass_and_the_claim_names_what_it_leaves_out(sort, judged):
    check = judged(sort)[1]["right"]
    if sort == "stored summaries":
        # Twenty draws in the far mode leave the sd of m uncertain, and summaries know nothing else.
        assert check.verdict == "inconclusive"
        assert "Least certain: the scale of m" in check.message
        return
    if sort == "conditional scores":
        assert (check.verdict, check.unjudged) == ("inconclusive", ("a", "m"))
        return
    assert check.verdict == "pass"
    assert "for m, with heavy tails, the scale is the width" in check.message


@pytest.mark.parametrize("fault", MESSAGES)
@pytest.mark.parametrize("sort", REFERENCES)
def test_a_fault_never_passes_and_is_named(sort, fault, judged):
    case, found = judged(sort)
    check = found[fault]
    if (sort, fault) in BLIND:
        assert BLIND[sort, fault] in case.scope
        assert check.verdict != "fail"
        return
    may_be_chance = fault.startswith("mode") or (fault == "far_draw" and sort in ESTIMATES)
    assert check.verdict in (("fail", "inconclusive") if may_be_chance else ("fail",))
    expected = CONDITIONAL if sort == "conditional scores" else MESSAGES[fault]
    assert re.search(expected, check.message)
