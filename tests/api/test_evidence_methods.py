"""`method` and `precision`, models without a gradient, and a shared improper prior."""

import json
import re
from pathlib import Path

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from densities import NormalMean
from pytensor.graph import Op
from scipy import stats

import bayestwin as bt

FILE = """
import pymc as pm

with pm.Model() as model:
    pm.{likelihood}("y", {nu}mu=pm.Normal("m", shape={size}).sum(), sigma=0.5, observed=2.0)
"""


@pytest.mark.parametrize(("flags", "method"), [("", "derived"), ("--runs 4", "smc")])
def test_auto_takes_the_derived_value_unless_smc_is_set_up(command, flags, method):
    Path("a.py").write_text(FILE.format(likelihood="Normal", nu="", size=1))
    (found,) = json.loads(command(f"evidence a.py --json {flags}").out)["models"]
    assert (found["method"], found["reliable"]) == (method, True)
    assert found["log_evidence"] == pytest.approx(NormalMean.exact, abs=0.005)


def test_no_derivation_exits_3(command):
    endless = FILE.replace('pm.Normal("m",', 'pm.Poisson("m", 3,')
    Path("a.py").write_text(endless.format(likelihood="Normal", nu="", size=2))
    ran = command("evidence a.py --method derived --json")
    assert (ran.code, "a.py" in json.loads(ran.out)["reason"]) == (3, True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "scm"}, "smc"),
        ({"precision": 0}, "above 0"),
        ({"precision": float("nan")}, "above 0"),
        ({"precision": 0.01, "runs": 8}, "leave out `runs`"),
        ({"method": "derived", "particles": 500}, "`particles` is for SMC"),
    ],
)
def test_options_that_cannot_be_met(options, cause):
    with pytest.raises(bt.InputError, match=cause):
        bt.evidence(NormalMean(), **options)


def test_runs_stop_at_the_precision_and_show_the_time_left(capsys):
    (found,) = bt.evidence(NormalMean(), method="smc", precision=0.0004).models
    assert (0.0003 < found.se <= 0.0004, len(found.runs) > 4, found.reliable) == (True,) * 3
    assert re.search(r"SMC run 2 of about \d+: \d+ s left", capsys.readouterr().err)


def test_a_precision_out_of_reach_is_given_up_at_once():
    (found,) = bt.evidence(NormalMean(), precision=1e-7, progress=False).models
    assert ([each.code for each in found.reasons], len(found.runs)) == (
        ["precision_not_reached"],
        4,
    )


@pytest.mark.filterwarnings("ignore:Numba will use object mode")
def test_a_black_box_is_confirmed_without_a_gradient():
    class Sum(Op):
        itypes, otypes = (pt.dvector,), (pt.dscalar,)

        def perform(self, node, inputs, outputs):
            outputs[0][0] = np.asarray(inputs[0].sum())

    with pm.Model() as model:
        pm.Normal("y", Sum()(pm.Normal("m", shape=2)), 0.1, observed=2.0)
    (found,) = bt.evidence(model, method="smc", progress=False).models
    assert found.warnings == ()
    expected = stats.norm.logpdf(2, 0, np.sqrt(2.01))
    assert [found.log_evidence, found.bridge.log_evidence] == pytest.approx(
        [expected] * 2, abs=0.02
    )


def t_test(has_effect, power=1.0, name="sigma"):
    """Student's sleep differences, under Jeffreys' prior on the noise."""
    y = [1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8, 4.6, 1.4]
    with pm.Model() as model:
        sigma = pm.HalfNormal(name) if power is None else pm.HalfFlat(name)
        if power:
            pm.Potential("jeffreys", -power * pm.math.log(sigma))
        pm.Normal(
            "y", sigma * pm.Cauchy("delta", 0, 0.5**0.5) if has_effect else 0, sigma, observed=y
        )
    return model


@pytest.mark.parametrize(("method", "within"), [("auto", 0.001), ("smc", 0.02)])
def test_the_default_t_test(method, within, tmp_path):
    found = bt.evidence(t_test(False), t_test(True), method=method, progress=False, out=tmp_path)
    null, effect = found.models
    assert (null.log_evidence, effect.log_evidence, found.warnings) == (None, None, ())
    assert -null.log_bayes_factor == pytest.approx(np.log(17.25888), abs=within)
    assert "same improper prior on sigma" in found._repr_html_()
    assert json.loads((tmp_path / "evidence.json").read_text())["models"][0]["log_evidence"] is None


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"power": 2.0}, "density or its transform differs in model 2"),
        ({"power": 0}, "density or its transform differs in model 2"),
        ({"power": None}, "model 2 has none"),
        ({"name": "s"}, "has one on s and not on sigma"),
    ],
)
def test_an_improper_prior_that_is_not_shared(other, cause):
    with pytest.raises(bt.InputError, match=cause):
        bt.evidence(t_test(False), t_test(True, **other))


def test_one_model_with_an_improper_prior_has_no_evidence():
    with pytest.raises(bt.InputError, match="prior of sigma is improper"):
        bt.evidence(t_test(True))
