"""What too few, stuck or slow draws may and may not be called, and how verdicts combine."""

import re

import numpy as np
import pytest
from planted import EXACT, checks, exact_draws, exact_sampler, shrunk, twin

import bayestwin as bt


@pytest.mark.parametrize(("tolerance", "verdict"), [(0.1, "fail"), (1.0, "inconclusive")])
def test_forty_draws_fail_only_if_they_are_off_and_say_what_it_would_take(tolerance, verdict):
    found = checks(reference=EXACT, draws=exact_draws(draws=10), tolerance=tolerance)
    assert found["posterior"].verdict == verdict
    assert re.search(
        "(would probably mend it: try|would take about) 4 ×", found["posterior"].message
    )


@pytest.mark.parametrize("stuck", [slice(0, 1), slice(None)])
def test_constant_chains_never_pass(stuck):
    draws = exact_draws()
    for x in draws.values():
        x[stuck] = x[stuck, :1]
    found = checks(reference=EXACT, draws=draws)
    assert (found["diagnostics"].verdict, found["posterior"].verdict) == ("inconclusive", "fail")


def test_a_chain_that_repeats_its_own_draws_never_passes():
    draws = {name: np.tile(x, 25) for name, x in exact_draws(draws=200).items()}
    assert checks(reference=EXACT, draws=draws)["posterior"].verdict == "inconclusive"


@pytest.mark.parametrize("held", [20, 200, 2000])
def test_a_right_sampler_that_mixes_badly_never_fails(held):
    def slow(model, *, draws, chains, seed):
        few = exact_draws(draws=draws // held, seed=seed)
        return {name: np.repeat(x, held, axis=1) for name, x in few.items()}

    for seed in range(5):
        found = checks(reference=EXACT, sampler=slow, max_samples=4000, seed=seed)
        assert {check.verdict for check in found.values()} <= {"inconclusive", "pass"}
        assert found["posterior"].verdict == "inconclusive"


def test_a_draw_outside_the_support_fails():
    draws = exact_draws()
    draws["lam"][2, 17] = -0.25
    posterior = checks(reference=EXACT, draws=draws)["posterior"]
    assert posterior.verdict == "fail"
    assert "lam: 1 of 20,000 draws lie outside its support" in posterior.message


def test_a_run_draws_more_until_it_can_rule_the_tolerance_out():
    posterior = checks(reference=EXACT, sampler=exact_sampler(), tolerance=0.025)["posterior"]
    assert posterior.verdict == "pass"
    assert posterior.stages[-1].draws > posterior.stages[0].draws
    assert posterior.mean_bound < 0.025
    assert posterior.scale_bound < 0.0125
    assert len({stage.seed for stage in posterior.stages}) == len(posterior.stages)


def test_a_spent_budget_is_inconclusive():
    found = checks(reference=EXACT, sampler=exact_sampler(), tolerance=0.01, max_samples=6000)
    assert found["posterior"].verdict == "inconclusive"
    assert [stage.draws for stage in found["posterior"].stages] == [5000, 6000]


def test_a_rejection_that_fresh_seeds_do_not_confirm_is_no_failure():
    factors = iter([0.8, 1.0])
    sampler = exact_sampler(fault=lambda draws: shrunk(draws, next(factors)))
    posterior = checks(reference=EXACT, sampler=sampler)["posterior"]
    assert [stage.rejected for stage in posterior.stages] == [True, False]
    assert posterior.verdict == "pass"


def test_the_false_alarm_budget_is_for_the_whole_run():
    cases = [bt.Case(f"case {number}", None, EXACT) for number in range(4)]
    result = bt.validate(cases, sampler=exact_sampler(), progress=False)
    levels = [case.checks[-1].stages[0].level for case in result.cases]
    # A false alarm is two rejections in a row, starting at one of three stages.
    assert sum(3 * level**2 for level in levels) == pytest.approx(1e-4)


@pytest.mark.parametrize(
    ("error", "se", "verdict"),
    [(0.02, 0.02, "pass"), (0.3, 0.02, "fail"), (0.3, 0.4, "inconclusive"), (-30, 4, "fail")],
)
def test_another_tools_evidence(error, se, verdict):
    found = checks(reference=EXACT, log_evidence=(EXACT.log_evidence + error, se))
    assert found["evidence"].verdict == verdict


def test_a_crash_costs_only_that_engines_check():
    def broken(model, *, draws, chains, seed):
        raise RuntimeError("out of cheese")

    result = bt.validate(twin(), EXACT, sampler=[broken, exact_sampler()], evidence="none")
    verdicts = {(check.engine, check.kind): check for check in result.cases[0].checks}
    assert result.verdict == verdicts["broken", "posterior"].verdict == "error"
    assert "out of cheese" in verdicts["broken", "posterior"].message
    assert verdicts["sampler", "posterior"].verdict == verdicts[None, "identity"].verdict == "pass"


def test_a_known_failure_keeps_its_verdict_and_leaves_the_runs_alone():
    case = bt.Case("narrow", None, EXACT, known={"sampler": "it is too narrow"})
    result = bt.validate(case, sampler=exact_sampler(fault=shrunk), progress=False)
    posterior = result.cases[0].checks[-1]
    assert (posterior.verdict, posterior.known) == ("fail", "it is too narrow")
    assert result.verdict == "pass"


def test_a_known_failure_of_one_check_does_not_hide_that_of_another():
    def copied(draws):
        return {name: np.tile(x[:1], (4, 1)) for name, x in draws.items()}

    def judged(*keys):
        case = bt.Case("copies", None, EXACT, known=dict.fromkeys(keys, "it is expected"))
        sampler = exact_sampler(fault=copied)
        return bt.validate(case, sampler=sampler, max_samples=5000, progress=False).cases[0]

    assert judged("sampler:posterior").verdict == "fail"
    assert judged("sampler:posterior", "sampler:diagnostics").verdict == "pass"
    assert "here: sampler:diagnostics, sampler:posterior" in judged("sampler").notes[-1]


def test_a_known_failure_starts_first_and_is_reported_in_its_place(capsys):
    cases = [
        bt.Case("sound", None, EXACT),
        bt.Case("slow", None, EXACT, known={"sampler:posterior": "it draws the most"}),
    ]
    result = bt.validate(cases, sampler=exact_sampler(), progress=True)
    lines = capsys.readouterr().err.splitlines()
    assert lines[1:] == ["[1/2] slow, sampler: pass", "[2/2] sound, sampler: pass"]
    assert [case.name for case in result.cases] == ["sound", "slow"]


def test_a_reparameterised_model_is_matched_through_a_mapping():
    import pymc as pm
    from planted import PRIOR, Y

    with pm.Model() as model:
        variance = pm.InverseGamma("variance", PRIOR["g"], PRIOR["h"])
        z = pm.Normal("z", 0.0, 1.0)
        location = pm.Deterministic("location", z * (variance / PRIOR["gamma"]) ** 0.5)
        pm.Normal("y", location, variance**0.5, observed=Y)
    right = {"lam": "1/variance", "mu": "location"}
    assert checks(model, EXACT, mapping=right)["identity"].verdict == "pass"
    wrong = right | {"lam": "1/variance**2"}
    assert checks(model, EXACT, mapping=wrong)["identity"].verdict == "fail"
    with pytest.raises(bt.InputError, match="nothing matches the reference's 'mu'"):
        checks(model, EXACT)
