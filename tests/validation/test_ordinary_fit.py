"""What someone with a usual fit of their own hears."""

import json
import re
from pathlib import Path

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pymc as pm
import pytest
from scipy import signal, stats

import bayestwin as bt
from bayestwin.reports.overview import findings

NAMES = ["m", "b[0]", "b[1]", "b[2]"]
NORMAL = bt.Reference(marginals=dict.fromkeys(NAMES, stats.norm()))


def fit(rho=0.3, draws=1000, seed=0):
    """Four AR(1) chains of standard normals, whose ESS is 4·draws·(1 − ρ)/(1 + ρ)."""
    noise = np.random.default_rng(seed).normal(size=(4, draws, 4))
    noise[:, 1:] *= np.sqrt(1 - rho**2)
    x = signal.lfilter([1], [1, -rho], noise, axis=1)
    return {"m": x[..., 0], "b": x[..., 1:]}


def judged(draws, reference=NORMAL, **options):
    result = bt.validate(reference=reference, draws=draws, **options)
    return result, result.cases[0].checks[-1]


def test_a_usual_fit_passes_and_the_first_lines_give_its_actual_errors():
    result, _ = judged(draws := fit())
    assert (result.verdict, result.settings.tolerance) == ("pass", 0.3)
    verdict, largest, ruled_out = [line.strip() for line in str(result).splitlines() if line][:3]
    x = np.dstack([draws["m"], draws["b"]]).reshape(-1, 4)
    means, sds = x.mean(axis=0), x.std(axis=0) - 1
    ends = np.abs(np.quantile(x, [0.025, 0.975], axis=0).T - stats.norm.ppf([0.025, 0.975]))
    assert verdict == "✓ pass  These draws match the exact posterior."
    assert f"mean of {NAMES[abs(means).argmax()]} is {abs(means).max():.2f} sd" in largest
    assert f"sd of {NAMES[abs(sds).argmax()]} is {abs(sds).max():.1%}" in largest
    assert f"interval of {NAMES[ends.max(axis=1).argmax()]} is {ends.max():.2f} sd" in largest
    assert ruled_out.startswith("Ruled out")
    table = result.summary()
    assert list(table.index) == NAMES
    assert table["mean"].to_numpy() == pytest.approx(means)
    assert table["reference_upper"].to_numpy() == pytest.approx(1.959964)
    assert list(result.summary("~b").index) == ["m"]


def test_a_healthy_fit_that_is_too_short_for_a_strict_tolerance_is_not_listed_as_at_fault():
    result, check = judged(fit(), tolerance=0.05)
    assert (result.verdict, check.passing_tolerance < 0.3) == ("inconclusive", True)
    assert list(findings(result)) == ["No fault found, and no verdict"]


def test_where_we_sample_the_tolerance_stays_strict():
    def sampler(model, *, draws, chains, seed):
        return fit(draws=draws, seed=seed)

    assert bt.validate(reference=NORMAL, sampler=sampler, progress=False).settings.tolerance == 0.1


def test_a_significant_error_fails_though_it_is_under_the_tolerance():
    draws = fit(0, 10_000)
    result, check = judged(draws | {"m": draws["m"] + 0.05})
    assert result.verdict == "fail"
    assert re.match(r"m: mean 0\.0\d+ sd too high.*more draws would not mend it", check.message)


@pytest.mark.parametrize(
    ("shift", "outlook"), [(0.45, "more draws would probably mend it"), (3, "would not mend it")]
)
def test_poor_diagnostics_do_not_shield_estimates_that_are_off(shift, outlook):
    draws = fit(0.98)
    standard = (draws["m"] - draws["m"].mean()) / draws["m"].std()
    result, check = judged(draws | {"m": standard + shift})
    assert result.cases[0].checks[0].ess < 100
    assert result.verdict == "fail"
    assert check.message.startswith(f"m: mean {shift} sd too high")
    assert outlook in check.message


@pytest.mark.parametrize(
    ("shift", "factor", "words"), [(0.5, 1, "m: mean 0.5 sd too high"), (0, 0.75, "m: sd 25%")]
)
def test_a_fault_in_the_one_slow_parameter_among_hundreds_fails(shift, factor, words):
    slow = np.random.default_rng(0).normal(size=(4, 125)).repeat(8, axis=1)
    m = shift + factor * (slow - slow.mean()) / slow.std()
    draws = {"m": m, "z": np.random.default_rng(1).normal(size=(4, 1000, 500))}
    names = ["m", *(f"z[{at}]" for at in range(500))]
    result, check = judged(draws, bt.Reference(marginals=dict.fromkeys(names, stats.norm())))
    assert (result.cases[0].checks[0].ess > 400, result.verdict) == (True, "fail")
    assert check.message.startswith(words)


def test_slow_draws_whose_estimates_are_right_do_not_fail():
    draws = {name: (x - x.mean((0, 1))) / x.std((0, 1)) for name, x in fit(0.9).items()}
    assert judged(draws)[0].verdict == "inconclusive"


def test_default_nuts_on_the_centred_eight_schools_is_told_of_the_neck():
    schools = bt.examples.eight_schools()
    y, sigma = schools.select_dtypes("number").to_numpy(float).T[-2:]
    with pm.Model() as model:
        theta = pm.Normal("theta", pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5), shape=8)
        pm.Normal("y", theta, sigma, observed=y)
    draws = pm.sample(model=model, chains=4, cores=1, random_seed=0, progressbar=False)
    result, check = judged(draws, bt.analytic.EightSchools().fit(y, sigma))
    assert result.verdict == "fail"
    assert check.message.startswith("tau: the draws have nothing below")
    assert "neck of the funnel" in check.message and "write theta" in check.message


def test_var_names_choose_what_is_judged_and_shown():
    draws = fit()
    draws["b"] = draws["b"] + 1
    for var_names in ("m", ["~b"]):
        result, check = judged(draws, var_names=var_names)
        assert (result.verdict, [p.name for p in check.parameters]) == ("pass", ["m"])
        assert "only the chosen variables" in str(result)
    (row,) = bt.compare(reference=NORMAL, draws={"mine": draws}, var_names="m").engines
    assert (row.verdict, len(row.parameters)) == ("pass", 1)
    with pytest.raises(bt.InputError, match="no variable 'c'"):
        judged(draws, var_names="c")


MODEL = """
import numpy as np
import pymc as pm

with pm.Model() as model:
    mu = pm.Deterministic("mu", pm.Normal("m") * np.arange(1, 8))
    pm.Normal("y", mu, 1e6, observed=np.zeros(7))
"""


def test_a_deterministic_for_each_row_is_judged_only_on_request(command):
    Path("m.py").write_text(MODEL)
    m = fit()["m"]
    az.from_dict({"posterior": {"m": m, "mu": m[..., None] * np.ones(7)}}).to_netcdf("fit.nc")
    ran = command("validate m.py --draws fit.nc")
    assert (ran.code, "mu[" in ran.out) == (0, False)
    assert "name it in --var" in ran.out
    ran = command("validate m.py --draws fit.nc --var mu --json")
    assert (ran.code, json.loads(ran.out)["settings"]["var_names"]) == (1, ["mu"])


def test_the_plot_shows_the_draws_under_the_exact_density():
    figure = judged(fit())[0].plot("m")
    (axes,) = figure.axes
    x, density = axes.lines[0].get_data()
    assert axes.get_title() == "m"
    # A cell of width h has the density at its centre, to within h²·max|f″|/24.
    assert density == pytest.approx(stats.norm.pdf(x), abs=np.diff(x)[0] ** 2 * 0.4 / 24 + 1e-4)
    assert plt.gcf() is figure
    plt.close(figure)


def test_other_libraries_names_for_a_fit_point_to_ours():
    with pytest.raises(bt.InputError, match="give your fit as `draws`"):
        bt.validate(reference=NORMAL, idata=fit())
    exact = bt.analytic.Gaussian().fit([1.2, 0.4])
    assert exact.sample(5, random_seed=3).equals(exact.sample(5, seed=3))
