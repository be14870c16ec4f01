from dataclasses import replace

import pytest
from planted import EXACT, Altered, exact_draws, exact_sampler, shrunk, twin

import bayestwin as bt
from bayestwin import testing
from bayestwin.budget import Account, charged_to

RIGHT = (EXACT.log_evidence, 0.01)


def test_right_results_pass_and_come_back():
    assert testing.assert_posterior(reference=EXACT, draws=exact_draws()).verdict == "pass"
    assert testing.assert_evidence(reference=EXACT, log_evidence=RIGHT).verdict == "pass"
    assert testing.assert_identity(twin(), EXACT).verdict == "pass"


def test_a_failure_reads_as_the_report_does_and_ends_with_its_command():
    sampler = exact_sampler(fault=lambda draws: shrunk(draws, 0.8))
    account = Account(false_alarm=1e-4, command="pytest this")
    with charged_to(account), pytest.raises(AssertionError) as caught:
        testing.assert_posterior(reference=EXACT, sampler=sampler)
    first, last = str(caught.value).splitlines()
    assert first.startswith("✗ fail draws, posterior (sampler): ")
    assert "too small" in first
    assert last == "Reproduce: pytest this"
    assert caught.type is AssertionError


def test_inconclusive_and_errors_are_not_green():
    with pytest.raises(testing.Inconclusive, match="is not ruled out"):
        testing.assert_evidence(reference=EXACT, log_evidence=(EXACT.log_evidence, 2.0))
    with pytest.raises(AssertionError, match=r"! error .*ZeroDivisionError"):
        testing.assert_posterior(reference=EXACT, sampler=lambda model, **_: 1 / 0)


def test_a_wrong_model_fails_and_a_dropped_constant_spares_the_posterior():
    with pytest.raises(AssertionError, match="identity"):
        testing.assert_posterior(twin(h=0.601), EXACT, sampler=exact_sampler())
    shifted = Altered(EXACT, log_evidence=EXACT.log_evidence + 1)
    testing.assert_posterior(twin(), shifted, sampler=exact_sampler())
    with pytest.raises(AssertionError, match="constant"):
        testing.assert_identity(twin(), shifted)


def test_an_assertion_whose_check_did_not_run_is_no_pass():
    with pytest.raises(bt.InputError, match="no evidence check was run"):
        testing.assert_evidence(reference=EXACT, draws=exact_draws())
    with pytest.raises(bt.InputError, match="needs a target"):
        testing.assert_posterior()


def test_a_known_failure_warns():
    case = replace(bt.Case("a", None, EXACT), known={"supplied": "an old bug"})
    with pytest.warns(testing.KnownFailure, match="an old bug"):
        testing.assert_valid(case, log_evidence=(EXACT.log_evidence + 5, 0.01))


def test_any_number_of_assertions_stay_within_the_tests_part():
    def estimator(model, *, seed):
        return EXACT.log_evidence

    with charged_to(Account(false_alarm=0.012, seed=7)):
        results = [
            testing.assert_evidence(reference=EXACT, log_evidence=RIGHT, evidence=engine)
            for engine in ("none", estimator, "none")
        ]
    assert [r.settings.false_alarm for r in results] == pytest.approx([0.006, 0.002, 0.001])
    assert {r.settings.seed for r in results} == {7}
    account = Account(false_alarm=1.0)
    assert 0.999 < sum(account.spend() for _ in range(10_000)) < 1


def test_an_assertion_cannot_take_a_budget_of_its_own():
    with pytest.raises(bt.InputError, match="--bayestwin-false-alarm"):
        testing.assert_evidence(reference=EXACT, log_evidence=RIGHT, false_alarm=0.05)
