"""Stan programs through the real CmdStan, against SciPy and the exact twins."""

import json
import pickle
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from density import ports
from scipy import stats

import bayestwin as bt
from bayestwin.density.inspection import inspection_of
from bayestwin.density.selection import chosen_variables
from bayestwin.density.stan.data import as_json

pytestmark = ports.needs_stan
SCHOOLS, DATA = ports.EXAMPLES / "schools.stan", ports.EXAMPLES / "schools.json"


def test_the_density_and_its_gradient_are_those_written():
    density = pickle.loads(pickle.dumps(ports.in_stan()))
    U = np.random.default_rng(0).normal(size=(5, 4))
    sigma, theta = np.exp(U[:, :1]), U[:, 1:]
    residuals, (g, h, gamma) = ports.Y - theta @ ports.X.T, ports.PRIOR.values()
    terms = [
        stats.gamma.logpdf(sigma**-2, g, scale=1 / h) + np.log(2 / sigma**2),
        stats.norm.logpdf(theta, 0, sigma / gamma**0.5),
        stats.norm.logpdf(residuals, 0, sigma),
    ]
    log_p, gradient = density.log_density_and_gradient(U)
    np.testing.assert_allclose(log_p, np.hstack(terms).sum(axis=1))
    np.testing.assert_allclose(gradient[:, 1:], (residuals @ ports.X - gamma * theta) / sigma**2)
    np.testing.assert_allclose(density.constrain(U)["lam"], sigma[:, 0] ** -2)
    np.testing.assert_allclose(density.unconstrain(density.constrain(U)), U)


def test_a_rejected_point_spoils_no_other():
    log_p = ports.in_stan("without_bound").log_density(np.outer([1, -1, 2], np.ones(4)))
    assert np.isfinite(log_p).tolist() == [True, False, True]


def test_only_generated_quantities_that_are_not_random_are_kept():
    density = bt.StanDensity(SCHOOLS, DATA)
    assert [each.name for each in density.derived] == ["theta", "variance", "log_lik"]


def test_a_log_likelihood_with_the_shape_of_a_parameter_is_judged_only_if_named():
    density = bt.StanDensity(SCHOOLS, DATA)
    assert [each.name for each in chosen_variables(density)][3:] == ["theta", "variance"]
    assert [each.name for each in chosen_variables(density, "log_lik")] == ["log_lik"]


def test_the_regression_passes_against_its_twin():
    (case,) = bt.validate(ports.in_stan(), ports.exact(), evidence="none", progress=False).cases
    passed = {(check.kind, check.engine) for check in case.checks if check.verdict == "pass"}
    assert case.verdict == "pass" and passed >= {("identity", None), ("posterior", "stan")}


def test_a_missing_jacobian_fails_the_identity():
    model = ports.in_stan("without_jacobian")
    result = bt.validate(model, ports.exact(), sampler="none", evidence="none", progress=False)
    assert (result.verdict, result.cases[0].checks[0].blame) == ("fail", "model-or-reference")


def test_the_schools_pass_against_their_twin_with_their_constants():
    values = json.loads(DATA.read_text())
    exact = bt.analytic.EightSchools().fit(values["y"], values["se"])
    options = {"target_accept": 0.95, "evidence": "none", "progress": False}
    (case,) = bt.validate(SCHOOLS, exact, data=DATA, **options).cases
    assert case.verdict == "pass" and "constant" not in case.checks[0].message


def test_threads_get_the_answers_to_their_own_points():
    density, batches = ports.in_stan(), np.random.default_rng(0).normal(size=(40, 50, 4))
    with ThreadPoolExecutor(2) as threads:
        found = list(threads.map(density.log_density, batches))
    np.testing.assert_array_equal(np.ravel(found), density.log_density(batches.reshape(-1, 4)))


def test_the_initial_point_is_one_that_stan_accepts():
    density = ports.in_stan("without_bound")
    assert np.isfinite(density.log_density(density.initial_point()[None])).all()


def test_data_may_be_zipped_and_infinite(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "data.json.zip", "w") as archive:
        archive.writestr("data.json", '{"Inf": [Inf, -Inf, "Inf", Infinity]}')
    assert json.loads(as_json(path)) == {"Inf": [np.inf, -np.inf, "Inf", np.inf]}


def test_the_evidence_of_a_program_with_all_its_constants():
    found = bt.evidence(ports.in_stan(), progress=False)
    assert found.reliable
    assert found.log_evidence == pytest.approx(ports.exact().log_evidence, abs=0.03)


def test_derive_finds_the_gaussian_block_by_probes(command):
    twin = json.loads(command(f"derive {SCHOOLS} --data {DATA} --json").out)
    assert ([step["rule"] for step in twin["steps"]], twin["proved"]) == (
        ["gaussian", "quadrature"],
        False,
    )
    values = json.loads(DATA.read_text())
    exact = bt.analytic.EightSchools().fit(values["y"], values["se"]).log_evidence
    assert twin["log_evidence"] == pytest.approx(exact, abs=4 * twin["se"] + 1e-4)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"sbc {SCHOOLS} --data {DATA}", "sbc needs simulated data, but a Stan program"),
        (f"validate {SCHOOLS}", "needs J, y, se; give a JSON file of them as --data"),
        (f"validate {SCHOOLS} --data short.json", "mismatch in dimension declared and found"),
        (f"validate {SCHOOLS} --data {SCHOOLS}", "is not JSON"),
        (f"validate {SCHOOLS} --data {DATA} --sampler numpyro", "cannot run a model in Stan"),
        (f"evidence {ports.EXAMPLES / 'schools.py'} --data {DATA}", "--data goes with a Stan"),
        ("validate broken.stan", "line 1"),
    ],
    ids=range(7),
)
def test_what_cannot_be_done_is_refused_by_name(command, tmp_path, line, message):
    (tmp_path / "short.json").write_text('{"J": 8, "y": [1], "se": [1]}')
    (tmp_path / "broken.stan").write_text("parameters { real x }")
    ran = command(line)
    assert ran.code == 2 and message in ran.err


def test_right_ports_are_the_same_as_pymcs():
    assert bt.same(ports.in_pymc(), ports.in_stan()).relation == "same"
    found = bt.same(ports.EXAMPLES / "schools.py", SCHOOLS, data=DATA)
    assert found.relation == "same"


@pytest.mark.parametrize(
    ("slip", "variables"),
    [
        ("variance_for_sd", {"lam", "theta"}),
        ("scale_for_rate", {"lam"}),
        ("off_by_one", {"lam", "theta"}),
        ("without_jacobian", {"lam"}),
        ("without_bound", {"lam"}),
        ("without_predictor", {"theta"}),
    ],
)
def test_same_catches_each_slip(slip, variables):
    found = bt.same(ports.in_pymc(), ports.in_stan(slip, 3 - (slip == "without_predictor")))
    assert (found.relation, set(found.variables)) == ("different", variables)


def test_a_stan_program_gives_its_text_and_takes_other_data():
    density = bt.StanDensity(SCHOOLS, DATA)
    inspection = inspection_of(density)
    assert "parameters {" in inspection.source()
    assert inspection_of(inspection.with_input("se", 2.5)).inputs()["se"].tolist() == [2.5] * 8
    with pytest.raises(bt.InputError, match="no generated quantity log_lik"):
        inspection_of(ports.in_stan()).log_likelihood({}, 1)
    with pytest.raises(bt.InputError, match="no generated quantity y_rep"):
        inspection_of(ports.in_stan()).replicate({}, 1, np.random.default_rng(0))


def test_the_programs_own_replicates_follow_its_likelihood_and_repeat():
    inspection = inspection_of(bt.StanDensity(SCHOOLS, DATA))
    values = {"z": np.tile(np.arange(8.0), (2000, 1)), "tau": np.full(2000, 2), "mu": np.ones(2000)}
    first, again = (inspection.replicate(values, 2000, np.random.default_rng(0)) for _ in "12")
    scores = (first["y"] - 1 - 2 * np.arange(8)) / json.loads(DATA.read_text())["se"]
    assert stats.kstest(scores.ravel(), "norm").pvalue > 1e-3
    np.testing.assert_array_equal(first["y"], again["y"])


def test_an_audit_checks_the_fit_and_numbers_an_outlier_as_stan_does():
    # The last school alone is measured well enough to move the posterior.
    data = {"J": 8, "y": [1, 0, -1, 2, 0, 1, -2, 40], "se": [*[1e4] * 7, 5]}
    result = bt.audit(SCHOOLS, data=data, target_accept=0.95, progress=False)
    (model,) = result.models
    assert [check.variable for check in model.posterior_predictive] == ["y"]
    assert "y[8]" in model.loo[0].unreliable
    assert "CmdStan" in result.versions and "pymc" not in result.versions
