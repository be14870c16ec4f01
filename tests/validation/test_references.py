"""Each kind of reference passes right draws and fails planted ones."""

import json
import zipfile

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from planted import EXACT, checks, exact_draws, exact_sampler, shrunk, twin
from scipy import stats

import bayestwin as bt
from bayestwin.validation.references import search
from bayestwin.validation.references.stored import read_reference

QUIET = {"evidence": "none", "progress": False}


def shifted(draws):
    return draws | {"mu": draws["mu"] + 0.15 * draws["mu"].std()}


def verdicts(*arguments, **options):
    """The case, and each engine's verdict on the posterior."""
    (case,) = bt.validate(*arguments, **QUIET | options).cases
    return case, {check.engine: check.verdict for check in case.checks if check.kind == "posterior"}


def without_derivation(monkeypatch):
    """On a copy, since `delitem` would put the source back last and change their order."""
    others = {name: source for name, source in search.SOURCES.items() if name != "Derivation"}
    monkeypatch.setattr(search, "SOURCES", others)


def named(**samplers):
    for name, sampler in samplers.items():
        sampler.__name__ = name
    return list(samplers.values())


RIGHT_AND_WRONG = named(
    right=exact_sampler(), narrow=exact_sampler(fault=shrunk), off=exact_sampler(fault=shifted)
)
EXPECTED = {"right": "pass", "narrow": "fail", "off": "fail"}


def test_an_evidence_alone_enables_the_evidence_check():
    for error, expected in ((0, "pass"), (1, "fail")):
        own = bt.Reference(log_evidence=EXACT.log_evidence + error)
        found = checks(twin(), own, evidence="smc")
        assert {kind: check.verdict for kind, check in found.items()} == {"evidence": expected}


def test_marginals_alone_enable_the_posterior_check_and_say_what_they_leave_out():
    case, found = verdicts(twin(), bt.Reference(marginals=EXACT.marginals), sampler=RIGHT_AND_WRONG)
    assert found == EXPECTED
    assert "nothing of the log evidence or the dependence" in case.scope


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"log_evidence": np.nan}, "finite number"),
        ({"marginals": {"mu": 3.0}}, "needs a cdf"),
        ({"marginals": {"mu": stats.norm([0, 1])}}, "one number"),
        ({"description": "nothing"}, "has neither"),
    ],
)
def test_a_reference_that_cannot_serve_is_refused(members, cause):
    with pytest.raises(bt.InputError, match=cause):
        bt.Reference(**members)


def test_a_twin_is_derived_for_a_small_model():
    case, found = verdicts(twin(), sampler=RIGHT_AND_WRONG, evidence="smc")
    assert found == EXPECTED | {"smc": "pass"}
    assert case.reference.startswith("An exact twin, derived")
    assert "not show that the model is the one that you meant" in case.scope
    assert {check.blame for check in case.checks if check.verdict == "fail"} == {"engine"}
    evidence = next(check for check in case.checks if check.kind == "evidence")
    assert evidence.reference == pytest.approx(EXACT.log_evidence, abs=evidence.reference_se)


def with_two_modes(size, share):
    """The first entry has a far mode that holds `share`. Without data, the posterior is known."""
    with pm.Model() as model:
        pm.NormalMixture("m", w=[1 - share, share], mu=[0, 30], sigma=1)
        pm.Normal("rest", shape=size - 1)

    def sampler(far):
        def sample(model, *, draws, chains, seed):
            rng = np.random.default_rng(seed)
            z = rng.normal(size=(chains, draws, size))
            return {"m": z[..., 0] + 30 * (rng.random(z.shape[:2]) < far), "rest": z[..., 1:]}

        return sample

    return model, named(both=sampler(share), one=sampler(0))


@pytest.mark.parametrize(
    ("size", "share", "reference"),
    [
        (2, 0.3, "An exact twin"),
        (2, 0.005, "An exact twin"),
        (7, 0.01, "An exact twin"),
        (7, 0.3, "Unrelated"),
        (7, 0.01, "Unrelated"),
    ],
)
def test_a_chain_that_misses_a_mode_does_not_pass(size, share, reference, monkeypatch):
    if reference == "Unrelated":
        without_derivation(monkeypatch)
    model, samplers = with_two_modes(size, share)
    case, found = verdicts(model, sampler=samplers)
    assert case.reference.startswith(reference)
    assert found["both"] == "pass"
    assert found["one"] != "pass"


def test_unrelated_engines_judge_each_other_and_a_planted_fault(monkeypatch):
    without_derivation(monkeypatch)
    rng = np.random.default_rng(6)
    X, y = rng.normal(size=(30, 6)), rng.normal(size=30)
    exact = bt.analytic.LinearRegression().fit(X, y)
    narrow = named(narrow=exact_sampler(exact, lambda draws: shrunk(draws, 0.9)))
    model = bt.models.LinearRegression().build(X, y)
    case, found = verdicts(model, sampler=["nutpie", *narrow], evidence="smc")
    assert found == {"nutpie": "pass", "narrow": "fail", "smc": "pass"}
    evidence = next(check for check in case.checks if check.kind == "evidence")
    assert evidence.verdict == "pass"
    assert evidence.reference == pytest.approx(exact.log_evidence, abs=0.02)


STORED = exact_draws(draws=20_000, seed=77)


def as_netcdf(folder):
    EXACT.sample(20_000, seed=77).to_netcdf(folder / "draws.nc")
    return [folder / "draws.nc"]


def as_posteriordb_draws(folder):
    chains = [{name: x[chain].tolist() for name, x in STORED.items()} for chain in range(4)]
    with zipfile.ZipFile(folder / "draws.json.zip", "w") as archive:
        archive.writestr("draws.json", json.dumps(chains))
    return [folder / "draws.json.zip"]


def moments(power):
    values = np.array([x.ravel() ** power for x in STORED.values()])
    return values.mean(axis=1).tolist(), stats.sem(values, axis=1).tolist()


def as_posteriordb_summaries(folder):
    for key, power in (("mean_value", 1), ("mean_squared_value", 2)):
        value, se = moments(power)
        content = {"names": list(STORED), key: value, "mcse_mean": se}
        (folder / f"{key}.json").write_text(json.dumps(content))
    return sorted(folder.glob("*.json"))


def as_table(folder):
    columns = ["mean", "mcse_mean", "mean_squared", "mcse_mean_squared"]
    table = pd.DataFrame(np.transpose([*moments(1), *moments(2)]), list(STORED), columns)
    table.to_csv(folder / "summary.csv", index_label="parameter")
    return [folder / "summary.csv"]


@pytest.mark.parametrize(
    "store", [as_netcdf, as_posteriordb_draws, as_posteriordb_summaries, as_table]
)
def test_stored_results(tmp_path, store):
    case, found = verdicts(twin(), store(tmp_path), sampler=RIGHT_AND_WRONG)
    assert found == EXPECTED
    assert case.reference.startswith("Stored")


def test_draws_are_never_their_own_reference():
    fit = EXACT.sample(20_000, seed=1)
    assert verdicts(twin(), fit, draws=fit)[1] == {"supplied": "inconclusive"}


def test_a_small_stored_run_cannot_give_a_pass():
    _, found = verdicts(twin(), EXACT.sample(200, seed=1), sampler=RIGHT_AND_WRONG[0], samples=1000)
    assert found == {"right": "inconclusive"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("parameter,mean,sd\nmu,1.5,0.4\nlam,0.8,0.3\n", "Monte Carlo errors"),
        ("mean,sd,mcse_mean,mcse_sd\n1.5,0.4,0.01,0.01\n", "a column of parameter names"),
        ("name,mean,sd,mcse_mean,mcse_sd\nmu,,0.4,0.01,0.01\n", "of mu .* is missing"),
        ("name,mean,sd,mcse_mean,mcse_sd\nmu,1.5,0.4,0.00,0.00\n", "more digits"),
    ],
)
def test_incomplete_summaries_are_refused(tmp_path, text, cause):
    (tmp_path / "summary.csv").write_text(text)
    with pytest.raises(bt.InputError, match=cause):
        bt.validate(twin(), tmp_path / "summary.csv")


def test_the_names_of_summaries_may_stand_in_any_column(tmp_path):
    (tmp_path / "s.csv").write_text("mean,sd,name,mcse_sd,mcse_mean\n1.5,0.4,mu,0.02,0.01\n")
    found = read_reference([tmp_path / "s.csv"])
    (row,) = found.summaries.values()
    assert found.parameters == ("mu",)
    assert (row.mean, row.sd, row.mean_se, row.sd_se) == (1.5, 0.4, 0.01, 0.02)


def test_centred_eight_schools_is_known_not_to_pass_and_the_report_points_at_tau():
    case, found = verdicts("eight-schools-centred", max_samples=10_000)
    assert (case.verdict, case.checks[0].verdict) == ("pass", "pass")
    assert found["nutpie"] != "pass"
    assert all(check.known for check in case.checks[1:])
    assert "diverged, most of all where tau is small" in case.checks[1].message


def test_non_centred_eight_schools_passes():
    case, found = verdicts("eight-schools-non-centred")
    assert (case.verdict, found) == ("pass", {"nutpie": "pass"})


@pytest.mark.parametrize(
    ("reference", "evidence"),
    [("An exact twin", None), ("Unrelated", None), ("Unrelated", "pymc-mh")],
)
def test_a_discrete_model_gets_a_verdict_without_any_option(reference, evidence, monkeypatch):
    if reference == "Unrelated":
        without_derivation(monkeypatch)
    with pm.Model() as model:
        pm.Normal("y", pm.Bernoulli("k", 0.4) + pm.Normal("m"), observed=1.3)
    options = {"evidence": evidence, "sampler": "none"} if evidence else {}
    (case,) = bt.validate(model, progress=False, **options).cases
    odds = 0.4 / 0.6 * stats.norm.pdf(1.3, 1, 2**0.5) / stats.norm.pdf(1.3, 0, 2**0.5)
    assert case.reference.startswith(reference)
    assert case.verdict == "pass"
    judged = [check for check in case.checks if check.kind == "posterior"]
    assert [check.engine for check in judged] == ([evidence] if evidence else ["pymc", "smc"])
    for check in judged:
        k = next(p for p in check.parameters if p.name == "k")
        assert k.reference_mean == pytest.approx(odds / (1 + odds), abs=0.025)
