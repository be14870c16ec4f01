"""Whole audits, of models whose answers are known by another route."""

import json
import re
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
import xarray as xr
from scipy import integrate, optimize, stats
from typeset import assert_prints_whole, compiled, needs_latex

import bayestwin as bt
from bayestwin.density.languages import density_of
from bayestwin.density.pymc.inspection import PyMCInspection
from bayestwin.reports.audit import document
from bayestwin.reports.document import DocumentSection, walk
from bayestwin.validation.audit.columns import Columns
from bayestwin.validation.audit.description import describe
from bayestwin.validation.audit.draws import AuditDraws
from bayestwin.validation.audit.power_scaling import power_scale
from bayestwin.validation.audit.predictive import prior_checks
from bayestwin.validation.audit.subject import subjects_from

SECTIONS = "model prior_predictive computation posterior fit sensitivity comparison reproduce"
SLEEP = [1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8, 4.6, 1.4]
Y = np.random.default_rng(1).normal(5, 1, 40)
X = np.linspace(0, 4, 60)


@pytest.fixture(scope="module", autouse=True)
def _fewer_simulations():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("bayestwin.validation.audit.predictive.SIMULATIONS", 1000)
        yield


def exact_sampler(model, *, draws, chains, seed):
    """Spares each test the compiling of NUTS."""
    return bt.derive(model).sample(draws, chains=chains, seed=seed)


def audit(*models, **options):
    """Of a fit by the exact sampler, unless the test has its own."""
    own = {} if "draws" in options else {"sampler": exact_sampler, "samples": 500}
    return bt.audit(*models, **own | options, progress=False)


def concerns(result):
    return {finding.section for finding in result.concerns}


def finding(result, section):
    return next(each for each in result.findings if each.section == section)


def top(result):
    return " ".join(repr(result).split())


def normal(width=10.0, name="mu"):
    with pm.Model() as model:
        pm.Normal("y", pm.Normal(name, 0, width), 1, observed=Y)
    return model


def log_evidence(width):
    return stats.multivariate_normal(cov=np.eye(len(Y)) + width**2).logpdf(Y)


def posterior(width=10.0, y=Y):
    precision = len(y) + width**-2
    return stats.norm(y.sum() / precision, precision**-0.5)


def fit_of(width=10.0, y=Y, name="mu"):
    return az.from_dict({"posterior": {name: posterior(width, y).rvs((4, 500), random_state=0)}})


@pytest.fixture(scope="module")
def sound():
    return audit(normal, draws=fit_of())


def test_a_sound_model_raises_no_concern(sound):
    assert sound.verdict == "pass"
    assert [each.section for each in sound.findings] == [*SECTIONS.split(), "checklist"]
    assert not any(each.concern or each.caveat for each in sound.findings)
    assert [each.section for each in sound.findings if not each.made] == ["comparison"]


def test_the_estimates_are_arvizs_of_the_fit(sound):
    theirs = az.summary(fit_of(), ci_prob=0.95, round_to="none")
    theirs = theirs[["mean", "sd", "eti95_lb", "eti95_ub", "r_hat", "ess_bulk"]]
    assert sound.summary().to_numpy(float) == pytest.approx(theirs.to_numpy(float))


def test_the_twin_and_loo_are_those_of_the_closed_form(sound):
    (model,) = sound.models
    precision = len(Y) + 1 / 100
    exact, (mu,) = posterior(), model.posterior.twin
    assert [mu.mean, mu.sd] == pytest.approx([exact.mean(), exact.std()])
    assert abs(mu.lower - exact.ppf(0.025)) <= mu.interval_error < 0.01 * mu.sd
    left_out = stats.norm((Y.sum() - Y) / (precision - 1), np.sqrt(1 + 1 / (precision - 1)))
    assert model.loo[0].elpd == pytest.approx(left_out.logpdf(Y).sum(), abs=0.1)


def test_widening_a_prior_moves_the_evidence_as_the_closed_form_does(sound):
    (curve,) = sound.curves
    assert (curve.values[0], curve.values[-1]) == (0.25, 4)
    exact = np.array([log_evidence(10 * factor) - log_evidence(10) for factor in curve.values])
    assert np.all(np.abs(curve.log_bayes_factor - exact) <= 4 * np.array(curve.se) + 1e-9)
    assert max(curve.se) < 0.01


@pytest.mark.parametrize("width", [0.5, 0.01])
def test_a_conflict_between_prior_and_data_reaches_the_summary(width):
    result = audit(normal(width), draws=fit_of(width))
    assert result.verdict == "pass"
    assert {"prior_predictive", "sensitivity"} <= concerns(result)
    assert result.models[0].power_scaling.quantities[0].diagnosis == "conflict"
    assert re.search(r"concern +6\. Sensitivity to the prior: .*on mu, a possible", top(result))


@pytest.mark.parametrize(("distance", "is_conflict"), [(1.5, False), (4.0, True)])
def test_a_prior_that_moves_the_answer_is_a_conflict_only_if_the_data_are_surprising(
    distance, is_conflict
):
    """The prior holds half of the precision, and the data lie `distance` sds from what it says."""
    y = distance * 2**0.5
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu"), observed=y)
    (subject,) = subjects_from([model])
    mu = np.random.default_rng(0).normal(y / 2, 0.5**0.5, (4, 1000, 1))
    draws = AuditDraws.of(subject.density, subject.density.labelled(mu))
    terms = {"y": stats.norm.logpdf(y, mu.ravel())}
    (found,) = power_scale(subject.inspection, draws, terms).quantities
    assert found.shift == pytest.approx(-np.log(2) * distance / 2, rel=0.1)
    assert (found.material, found.surprising) == (True, is_conflict)


def test_a_prior_that_rises_to_its_bound_is_no_conflict():
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("rate", 0.1, 0.1), observed=[1, 1])
    (subject,) = subjects_from([model])
    rate = np.random.default_rng(0).gamma(2.1, 1 / 2.1, (4, 1000))
    draws = AuditDraws.of(subject.density, subject.density.labelled(np.log(rate)[..., None]))
    terms = {"y": 2 * stats.poisson.logpmf(1, rate.ravel())}
    (found,) = power_scale(subject.inspection, draws, terms).quantities
    assert (found.material, found.surprising) == (True, False)


@pytest.mark.parametrize(("spread", "found"), [(0, set()), (0.3, {"fit"})])
def test_overdispersion_reaches_the_summary_though_a_predictor_hides_it_from_the_sd(spread, found):
    rng = np.random.default_rng(2)
    counts = rng.poisson(np.exp(1 + X + spread * rng.normal(size=len(X))))
    with pm.Model() as model:
        rate = pm.math.exp(pm.Normal("a", 0, 3) + pm.Normal("b", 0, 3) * X)
        pm.Poisson("y", rate, observed=counts)
    result = audit(model)
    assert concerns(result) == found
    assert ("the dispersion of y" in finding(result, "fit").message) == bool(found)


def test_draws_that_fail_are_a_concern_and_set_the_verdict():
    def narrow(model, *, draws, chains, seed):
        return {"mu": np.random.default_rng(seed).normal(Y.mean(), 0.1, (chains, draws))}

    result = audit(normal, sampler=narrow, samples=None)
    assert (result.verdict, concerns(result)) == ("fail", {"computation"})
    (model,) = result.models
    assert (model.posterior.chains, model.posterior.draws) == (4, 4000)
    assert model.posterior.estimates[0].sd == pytest.approx(0.1, rel=0.05)


def test_a_stale_fit_is_the_only_concern_and_the_model_is_checked_by_its_twin():
    result = audit(normal, draws=fit_of(y=Y + 1))
    assert (result.verdict, concerns(result)) == ("fail", {"computation"})
    assert "its estimates should not be reported" in top(result)
    assert f"and not from the fit, were: mu = {posterior().mean():.3f} (" in top(result)


def test_poor_diagnostics_alone_are_told_from_a_wrong_fit():
    fit = fit_of()
    fit["sample_stats"] = xr.Dataset({"diverging": fit["posterior"]["mu"] > posterior().ppf(0.9)})
    result = audit(normal, draws=fit)
    assert result.verdict == "inconclusive"
    assert "showed no error beside the exact posterior, but its diagnostics" in top(result)
    few = audit(normal, draws=fit_of().isel(draw=slice(40)))
    assert few.verdict == "inconclusive" and "no error" not in top(few)
    assert "under 400" in finding(few, "computation").message


def test_the_opening_paragraph_says_if_only_some_variables_were_judged(sound):
    said = "cover only the variables that were chosen"
    assert said in top(audit(normal, draws=fit_of(), var_names="mu"))
    assert said not in top(sound)


def test_the_report_names_the_software_of_the_fit_and_only_that_of_the_audit(tmp_path):
    fit = fit_of()
    fit["posterior"].attrs.update(inference_library="turing", inference_library_version="0.4")
    fit.to_netcdf(tmp_path / "fit.nc")
    result = audit(normal, draws=tmp_path / "fit.nc")
    assert "4 chains of 500 draws from turing 0.4." in top(result)
    assert "pymc" in result.versions and not {"jax", "bambi"} & result.versions.keys()


def test_a_fit_that_kept_other_data_is_stale_even_if_its_draws_pass():
    fit = fit_of()
    fit["observed_data"] = xr.Dataset({"y": ("row", Y.round(2))})
    result = audit(normal, draws=fit)
    assert (result.models[0].validation.verdict, result.verdict) == ("pass", "inconclusive")
    assert "The fit is stale" in top(result)


def test_a_sampler_that_breaks_is_an_error():
    def broken(model, *, draws, chains, seed):
        raise RuntimeError("no memory")

    result = audit(normal, sampler=broken)
    assert result.verdict == "error"
    assert "no memory" in finding(result, "computation").message


def test_far_too_wide_a_prior_is_a_caveat():
    result = audit(normal(1e4), draws=fit_of(1e4))
    (check,) = result.models[0].prior_predictive
    # From 1,000 simulations that range has a standard error of 3%.
    assert check.width == pytest.approx(2 * 1.645e4 / np.ptp(Y), rel=0.12)
    assert (finding(result, "prior_predictive").caveat, result.concerns) == (True, ())
    assert "caveat 2. Prior predictive: The priors are far wider" in top(result)


@pytest.mark.parametrize(("width", "is_wide"), [(2.5, False), (100, True)])
def test_the_width_of_a_prior_on_log_odds_is_seen_in_its_probabilities(width, is_wide):
    with pm.Model() as model:
        pm.Bernoulli("y", logit_p=pm.Normal("a", 0, width), observed=Y > 5)
    (check,) = prior_checks(*subjects_from([model]), 0.01, np.random.default_rng(0))
    assert check.at_limits == pytest.approx(2 * stats.norm.sf(np.log(999) / width), abs=0.04)
    assert check.wide == is_wide


@pytest.mark.parametrize(("width", "is_wide"), [(2.5, False), (100, True)])
def test_a_wide_prior_piles_binomial_counts_at_their_bounds(width, is_wide):
    n, y = np.array([8, 12, 20, 20, 15]), np.array([0, 5, 9, 12, 4])
    with pm.Model() as model:
        pm.Binomial("y", n, logit_p=pm.Normal("a", 0, width), observed=y)
    result = audit(model)
    (check,) = result.models[0].prior_predictive
    p = stats.logistic.cdf(stats.norm.ppf((np.arange(10_000) + 0.5) / 10_000, 0, width))[:, None]
    assert check.at_limits == pytest.approx(np.mean(p**n + (1 - p) ** n), abs=0.04)
    assert check.wide == is_wide
    assert (
        "highest possible, against 20% of the data" in finding(result, "prior_predictive").message
    )


RADON = """
import numpy as np, pandas as pd, pymc as pm

data = pd.DataFrame({{"town": list("abbc") * 10, "floor": np.arange(40) % 3, "y": {y}}})
with pm.Model() as model:
    a, floor = pm.Normal("a", 5, 2 / 3, shape=3), pm.Normal("floor")
    mean = pm.Deterministic("mean", a[pd.factorize(data.town)[0]] + floor * data.floor.values)
    pm.Normal("y", mean, 1, observed=data.y)
"""


def test_a_file_of_draws_is_reported_in_the_authors_names_and_chosen_variables(command):
    Path("radon.py").write_text(RADON.format(y=Y.tolist()))
    X = np.column_stack([np.eye(3)[[0, 1, 1, 2] * 10], np.arange(40) % 3])
    covariance = np.linalg.inv(X.T @ X + np.diag([2.25] * 3 + [1]))
    mean = covariance @ (X.T @ Y + np.array([11.25] * 3 + [0]))
    draws = np.random.default_rng(0).multivariate_normal(mean, covariance, (4, 500))
    fit = {"a": draws[..., :3], "floor": draws[..., 3], "mean": draws @ X.T}
    az.from_dict({"posterior": fit}).to_netcdf("fit.nc")
    ran = command("audit radon.py --draws fit.nc --var ~floor --format markdown --out out")
    assert ran.code == 0, ran.out + ran.err
    (model,) = bt.load("out").models
    assert [each.name for each in model.posterior.estimates] == ["a[0]", "a[1]", "a[2]"]
    assert model.posterior.not_shown == ("floor", "mean")
    text = Path("out/report.md").read_text(encoding="utf-8").replace("\\", "")
    for words in ("a[town[i]] + floor · data.floor[i]", "sigma=0.667)", "a: 10; b: 20; c: 10"):
        assert words in text


def test_the_columns_of_a_design_matrix_are_traced_to_the_data():
    data = pd.DataFrame({"kind": list("abcd") * 10, "age": Y, "size": Y[::-1]})
    matrix = np.column_stack([np.ones(40), (Y - 5) / 2, data.kind == "c", Y[::-1], Y**2])
    headings = Columns({"data": data}).headings_of(matrix)
    assert headings == ["", "age, rescaled", "kind = c", "size", ""]


def test_a_bambi_model_is_described_by_its_formula():
    bmb = pytest.importorskip("bambi")
    data = pd.DataFrame({"y": Y.round(), "x": Y[::-1], "g": np.arange(40) % 4, "unused": 1})
    priors = {"Intercept": bmb.Prior("Normal", mu=1, sigma=2), "x": bmb.Prior("Normal", sigma=3)}
    model = bmb.Model("y ~ x + (1|g)", data, family="negativebinomial", priors=priors)
    found = describe(*subjects_from([model]))
    assert found.statement == {
        "Formula": "y ~ x + (1|g)",
        "Family": "negativebinomial",
        "Link": "log for mu",
        "Priors that Bambi chose": "1|g_sigma, alpha",
    }
    written = {v.name: v.definition for v in found.variables}
    assert list(written) == ["Intercept", "x", "1|g_sigma", "alpha", "1|g", "mu", "y"]
    assert written["Intercept"] == "Normal(mu=1, sigma=2), at the means of the predictors"
    assert written["1|g"] == "Normal(mu=0, sigma=1|g_sigma)"
    assert written["mu"] == "exp(Intercept + x + (1|g))"
    assert written["y"] == "NegativeBinomial(mu=mu[i], alpha=alpha)"
    assert {d.name: len(d.levels) for d in found.data} == {"y": 0, "x": 0, "g": 4}


def test_without_a_twin_the_estimates_are_the_draws_with_their_errors():
    class Shifted(bt.Density):
        parameters = (bt.Parameter("x"),)

        def log_density(self, U):
            return stats.norm.logpdf(U[:, 0], 3)

    def sampler(model, *, draws, chains, seed):
        return {"x": np.random.default_rng(seed).normal(3, 1, (chains, draws))}

    result = audit(Shifted(), sampler=sampler, samples=5000)
    (x,) = result.models[0].posterior.estimates
    assert x.mean_error == pytest.approx(result.models[0].posterior.draws ** -0.5, rel=0.1)
    assert x.mean == pytest.approx(3, abs=4 * x.mean_error)
    made = {each.section for each in result.findings if each.made}
    assert made == {"model", "computation", "posterior", "reproduce", "checklist"}
    assert "does not declare its data" in finding(result, "fit").message


def jzs_factor(r):
    """Equation 1 of Rouder et al. (2009), with the scale r."""
    n, t = len(SLEEP), stats.ttest_1samp(SLEEP, 0).statistic

    def density(g):
        likelihood = (1 + n * g) ** -0.5 * (1 + t**2 / (1 + n * g) / (n - 1)) ** (-n / 2)
        return likelihood * stats.invgamma.pdf(g, 0.5, scale=r**2 / 2)

    integral = integrate.quad(lambda u: density(np.exp(u)) * np.exp(u), -20, 40, limit=200)[0]
    return np.log(integral) + n / 2 * np.log(1 + t**2 / (n - 1))


T_TEST = """
import pymc as pm

def model({arguments}):
    with pm.Model() as m:
        sigma = pm.math.exp(pm.Flat("log_sigma"))
        pm.Normal("y", {effect} * sigma, sigma, observed={data})
    return m
"""


def test_the_sleep_datas_bayes_factor_follows_the_closed_form(command):
    effect = 'pm.Cauchy("delta", 0, r)'
    Path("effect.py").write_text(T_TEST.format(arguments="r=0.5**0.5", effect=effect, data=SLEEP))
    Path("null.py").write_text(T_TEST.format(arguments="", effect=0, data=SLEEP))
    for name in ("effect", "null"):
        bt.derive(f"{name}.py").sample(500, seed=0).to_netcdf(f"{name}.nc")
    ran = command(
        "audit effect.py null.py --draws effect.nc null.nc --vary r=0.01:100 --json --out out"
    )
    assert ran.code == 0, ran.out + ran.err
    found = json.loads(ran.out)
    assert np.exp(jzs_factor(0.5**0.5)) == pytest.approx(17.25888027)
    for curve in found["curves"]:
        widths = np.array(curve["values"]) * (0.5**0.5 if curve["name"] == "delta" else 1)
        errors = np.abs(curve["log_bayes_factor"] - np.array([*map(jzs_factor, widths)]))
        assert np.all(
            errors < (0.01 if curve["name"] == "r" else 4 * np.array(curve["se"]) + 0.001)
        )
    assert [curve["name"] for curve in found["curves"]] == ["r", "delta"]
    (turn,) = [each["at"] for each in found["curves"][0]["turns"] if each["factor"] == 1]
    assert turn == pytest.approx(optimize.brentq(jzs_factor, 1, 100), rel=0.01)
    said = {(each["section"], each["model"]): each for each in found["findings"]}
    assert said["sensitivity", "effect"]["concern"]
    assert "BF₁₀ = 17.3 (log 2.8" in said["comparison", None]["message"]
    assert "improper" in said["prior_predictive", "null"]["message"]
    assert found["prior_odds"][0]["needed"] == pytest.approx(19 / (19 + 17.2589), abs=0.001)
    assert command("report out --format markdown --out again").code == 0


def test_a_data_container_is_varied_and_left_as_it_was():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu", 0, pm.Data("width", 3.0)), 1, observed=Y)
    curve = audit(model, draws=fit_of(3), vary={"width": (1, 50)}).curves[0]
    exact = [log_evidence(width) - log_evidence(3) for width in curve.values]
    assert curve.log_bayes_factor == pytest.approx(exact, abs=1e-6)
    assert (curve.as_written, model["width"].get_value()) == (3, 3)


def test_a_point_null_is_compared_and_the_probabilities_are_calibrated():
    def coin(p=None):
        with pm.Model() as model:
            pm.Binomial("k", 40, p or pm.Beta("p", 1, 1), observed=27)
        return model

    def beta(model, *, draws, chains, seed):
        k = model.rvs_to_values[model["k"]].eval()
        return {"p": np.random.default_rng(seed).beta(1 + k, 41 - k, (chains, draws))}

    models = {"fair": coin(0.5), "bent": coin()}
    result = audit(models, sampler=beta, sbc=True, fits=20, simulations=5, chains=2)
    log_factor = stats.binom.logpmf(27, 40, 0.5) + np.log(41)
    assert result.evidence.models[0].log_bayes_factor == pytest.approx(log_factor, abs=0.005)
    assert result.models[1].sbc.cases[0].checks[0].fits == 20
    assert [each.flagged for each in result.calibration.models] == [False, False]
    assert "no parameters" in finding(result, "posterior").message


def test_models_of_other_data_are_audited_and_not_compared():
    with pm.Model() as other:
        pm.Normal("y", 0, 1, observed=[0.1, -0.3])
    result = audit(normal, other, draws=fit_of())
    assert "observe different data" in finding(result, "comparison").message
    assert "do not score the same observations" in result.not_made["loo"]
    assert finding(result, "fit").made


@pytest.fixture(scope="module")
def awkward():
    models = {r"\input{x}": normal(1e4, name="a_b%"), "<b>": normal(3)}
    return audit(models, draws=[fit_of(1e4, name="a_b%"), fit_of(3)])


def test_a_wide_prior_is_a_concern_beside_a_bayes_factor(awkward):
    assert [c.model for c in awkward.concerns if c.section == "prior_predictive"] == [r"\input{x}"]
    log_factor = log_evidence(1e4) - log_evidence(3)
    assert awkward.evidence.models[0].log_bayes_factor == pytest.approx(log_factor, abs=1e-3)
    text = " ".join(
        str(b) for b in walk(document(awkward).blocks) if not isinstance(b, DocumentSection)
    )
    # In the opening paragraph, in the finding and in the table.
    assert text.count(f"{-log_factor:.3f} ± 0.001") == 3


def test_data_and_explanations_that_models_share_are_given_once():
    result = audit({"a": normal(), "b": normal(5)}, draws=[fit_of(), fit_of(5)])
    blocks = list(walk(document(result).blocks))
    texts = [getattr(block, "caption", None) or getattr(block, "text", "") for block in blocks]
    assert texts.count("The data's numbers") == texts.count("The data's numbers are as for a.") == 1
    assert sum(text.startswith("Dispersion is") for text in texts) == 1
    assert texts.count("The fit's estimates") == 2


def test_the_difference_in_loo_is_arvizs(awkward):
    # The audit takes every second draw, as its simulations are fewer here.
    widths = {r"\input{x}": 1e4, "<b>": 3}
    fits = {name: fit_of(x).isel(draw=slice(None, None, 2)) for name, x in widths.items()}
    for fit in fits.values():
        terms = stats.norm.logpdf(Y, fit["posterior"]["mu"].values[..., None])
        fit["log_likelihood"] = xr.Dataset({"y": (("chain", "draw", "row"), terms)})
    elpd = {name: az.loo(fit, pointwise=True).elpd_i.values for name, fit in fits.items()}
    best, other = awkward.loo
    gaps = elpd[other.model] - elpd[best.model]
    assert best.elpd == pytest.approx(elpd[best.model].sum(), abs=1e-3)
    assert other.difference == pytest.approx(gaps.sum(), abs=1e-3)
    assert other.difference_se == pytest.approx(gaps.std() * len(Y) ** 0.5, abs=1e-3)


@needs_latex
def test_names_stay_text_in_a_compiled_audit(awkward, tmp_path):
    text = compiled(bt.report(awkward, tmp_path, format="latex").parent)
    assert bt.load(tmp_path) == awkward
    for words in (r"Methodsreport:\input{x}and<b>", "a_b%", "Kruschke", "Kallioinen"):
        assert words in text


@needs_latex
def test_the_page_fits_a_phone_a_desktop_and_paper(awkward, browse, tmp_path):
    page = browse(bt.report(awkward, tmp_path))
    for width in (360, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.locator("h1").text_content() == r"Methods report: \input{x} and <b>"
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    page.get_by_role("link", name="2. Prior predictive").click()
    assert abs(page.locator("#prior-predictive h2").bounding_box()["y"]) < 100
    assert_prints_whole(page, tmp_path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vary": {"widht": (1, 2)}}, "did you mean 'width'"),
        ({"vary": {"width": (2, 1)}}, "a low and a higher number"),
        ({"vary": {"width": 2}}, "a low and a higher number"),
        ({"vary": "width=1:2"}, "takes a dict"),
        ({"vary": {"name": (1, 2)}}, "cannot be built with name = 1"),
        ({"format": "pdf"}, "no format 'pdf'"),
        ({"sampler": "nutpi"}, "did you mean 'nutpie'"),
        ({"data": "data.json"}, "goes with a Stan program"),
        ({"var_names": "nu"}, "no variable 'nu'"),
        ({"draws": fit_of()}, "cannot be combined with `sampler`"),
        ({"sampler": None, "draws": fit_of(name="other")}, "no draws of mu"),
        (
            {"sampler": None, "draws": {"mu": np.full((2, 50), np.nan)}},
            "mu is nan or infinite in 100",
        ),
        ({"sampler": None, "draws": [fit_of()] * 2}, "one fit for each of model, in that"),
    ],
)
def test_bad_options_are_refused_before_any_work(options, message):
    with pytest.raises(bt.InputError, match=message):
        audit(normal, **{"sampler": pytest.fail} | options)


def slope(prior):
    y = X + np.random.default_rng(2).normal(size=len(X))
    with pm.Model() as model:
        sigma = pm.HalfNormal("sigma", 10)
        pm.Normal("y", prior(sigma) * X, sigma, observed=y)
    return model


@pytest.mark.parametrize(("upper", "is_cut"), [(0.8, True), (50.0, False)])
def test_a_flat_prior_that_cuts_the_posterior_off_is_a_concern(upper, is_cut):
    found = finding(audit(slope(lambda sigma: pm.Uniform("b", -50, upper))), "sensitivity")
    assert found.concern == is_cut
    assert ("b is cut off by a bound" if is_cut else "of b, were not varied") in found.message


def test_coefficients_under_a_link_are_not_taken_for_standardised_effects():
    with pm.Model() as model:
        base, beta, z = pm.LogNormal("base"), pm.Normal("beta", shape=2), pm.Normal("z", shape=2)
        pm.Normal("y", base * pm.math.exp(beta) + base * z.cumsum(), observed=[1.0, 2.0])
    assert PyMCInspection(density_of(model)).top_level() == ["base", "beta"]


def test_a_calibration_that_was_asked_for_and_not_made_is_no_pass():
    with pm.Model() as model:
        pm.Normal("y", pm.Flat("mu"), 1, observed=Y)
    result = audit(model, draws=fit_of(np.inf), sbc=True)
    assert result.verdict == "inconclusive"
    assert "computation" in concerns(result)
