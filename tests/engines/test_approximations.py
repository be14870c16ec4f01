"""Each approximation on a correlated normal, where its optimum is known."""

from importlib import import_module
from importlib.util import find_spec

import numpy as np
import pymc as pm
import pytest
from scipy import stats

import bayestwin as bt
from bayestwin.engines import SAMPLERS

# Far from where an optimiser starts, which is 0.
MEAN, SD, CORRELATION = np.array([40.0, -3.0]), np.array([2.0, 0.5]), 0.8
QUIETLY = {"parallel": False, "progressbar": False}
EXACT = bt.Reference(
    marginals={f"x[{k}]": stats.norm(m, sd) for k, m, sd in zip("uv", MEAN, SD, strict=True)}
)


@pytest.fixture(scope="module")
def model():
    with pm.Model(coords={"side": ["u", "v"]}) as made:
        z = (pm.Flat("x", dims="side") - MEAN) / SD
        pm.Potential("normal", (2 * CORRELATION * z[0] * z[1] - (z**2).sum()) / 2 / 0.6**2)
    return made


def compared(model, *names, **options):
    return bt.compare(model, EXACT, sampler=names or None, progress=False, **options)


def test_mean_field_advi_is_too_narrow_by_the_known_factor_and_full_rank_is_right(model):
    mean_field, full_rank = compared(model, "advi", "fullrank-advi", target_accept=0.9).engines
    assert mean_field.verdict == "fail"
    # The optimum has the conditional sds, and a fit may miss it by the tolerance of a pass.
    assert mean_field.sd_ratio == pytest.approx(np.sqrt(1 - CORRELATION**2), rel=0.05)
    assert mean_field.mean_error < 0.1
    assert full_rank.mean_error < 0.1
    assert full_rank.sd_ratio == pytest.approx(1, abs=0.05)


@pytest.mark.compatibility
def test_advi_forgets_its_earlier_fits(model):
    sample = SAMPLERS["advi"].prepare(model, bt.EngineSettings())
    first, other, again = (sample(draws=5, chains=2, seed=seed)["posterior"] for seed in (1, 2, 1))
    assert first["x"].dims == ("chain", "draw", "side")
    assert first.equals(again)
    assert not first.equals(other)


def test_with_an_option_pm_fit_runs_unchanged(model):
    options = {"sampler": "advi", "evidence": "none", "sampler_options": {"n": 10}}
    (case,) = bt.validate(model, EXACT, max_samples=200, progress=False, **options).cases
    diagnostics, posterior = case.checks
    assert diagnostics.message.startswith("800 independent draws")
    assert posterior.parameters[0].mean_error == pytest.approx(-MEAN[0] / SD[0], abs=0.1)
    with pytest.raises(bt.InputError, match="did you mean 'obj_n_mc'"):
        compared(model, "advi", sampler_options={"obj_nmc": 2})


def test_a_discrete_parameter_is_refused_by_name():
    with pm.Model() as model:
        pm.Bernoulli("k", 0.5)
    with pytest.raises(bt.InputError, match=r"advi cannot fit discrete parameters \(k\)"):
        compared(model, "advi")


@pytest.mark.compatibility
@pytest.mark.parametrize("name", ["laplace", "pathfinder"])
def test_the_engines_of_pymc_extras_run_or_say_how_to_install_it(model, name):
    if not find_spec("pymc_extras"):
        with pytest.raises(bt.InputError, match=r"pip install .*pymc-extras.*older release"):
            compared(model, name)
        return
    options = {"laplace.optimize_method": "trust-ncg"} if name == "laplace" else {}
    (row,) = compared(model, name, sampler_options=options, max_samples=5000).engines
    assert row.draws == 20_000
    assert row.mean_error < 0.1
    if name == "laplace":
        # With the exact Hessian, Laplace's approximation of a normal is that normal.
        assert row.verdict == "pass", row.message
        return
    # Pathfinder estimates the Hessian from its path, and its own draws show how far off that is.
    own = import_module("pymc_extras").fit_pathfinder(
        model, num_draws=20_000, num_draws_per_path=20_000, random_seed=1, **QUIETLY
    )
    ratio = (own["posterior"]["x"].std(["chain", "draw"]).values / SD).min()
    assert row.sd_ratio == pytest.approx(ratio, abs=0.03)
    assert row.verdict == ("pass" if abs(ratio - 1) < 0.05 else "fail"), row.message
