"""`derive` as users call it, and its twin as the reference of `validate`."""

import json
from pathlib import Path

import pymc as pm
import pytest

import bayestwin as bt

MODEL = """
import pymc as pm

with pm.Model(coords={"school": ["A", "B <b>", "C"]}) as model:
    print("a model may print")
    z = pm.Normal("z", dims="school")
    effect = pm.Deterministic("effect", pm.HalfNormal("sd") * z, dims="school")
    pm.Normal("y", effect, observed=[1.0, -2.0, 0.5])
"""


def posterior_check(result):
    return next(check for check in result.cases[0].checks if check.kind == "posterior")


def test_the_json_names_every_element_and_opens_again(command):
    Path("m.py").write_text(MODEL)
    ran = command("derive m.py --json --out twin")
    found = json.loads(ran.out)
    assert (ran.code, found["n"]) == (0, 3)
    assert [(s["rule"], s["variables"]) for s in found["steps"]] == [
        ("gaussian", ["z"]),
        ("quadrature", ["sd"]),
    ]
    assert list(found["posterior"])[2:6] == ["z[C]", "sd", "effect[A]", "effect[B <b>]"]
    assert set(found["posterior"]["sd"]) == {"mean", "sd", "lower", "upper"}
    assert bt.load("twin/derivation.json").log_evidence == found["log_evidence"]
    page = Path("twin/report.html").read_text()
    assert "effect[B &lt;b&gt;]" in page
    assert page.count("<math") == 2


def test_a_declined_model_exits_3_with_its_reason(command):
    Path("m.py").write_text("import pymc as pm\nwith pm.Model() as model:\n    pm.Poisson('n', 3)")
    ran = command("derive m.py --json")
    assert ran.code == 3
    assert json.loads(ran.out)["reason"].startswith("n is discrete")
    assert "has no twin" in command("derive m.py").out
    assert command("derive absent.py").code == command("derive m.py --prob 95").code == 2


def test_a_model_without_parameters_has_its_likelihood_as_evidence():
    with pm.Model() as model:
        pm.Binomial("k", 40, 0.5, observed=27)
    assert bt.derive(model).log_evidence == pytest.approx(-4.5149, abs=1e-4)
