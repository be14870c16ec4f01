import numpy as np
import pytest
from scipy import special, stats

from bayestwin.validation.sbc.ranks import Ranked
from bayestwin.validation.sbc.statistics import statistics_of
from bayestwin.validation.sbc.tally import Tally
from bayestwin.validation.sbc.verdict import RankTest

NAMES = ["a", "b", "log likelihood"]


def ranks(rng, fits, shift=0.0, scale=1.0, among=127, truth=None):
    """Standard normal truths among draws that, for `a` alone, are N(shift, scale²)."""
    z = rng.normal(size=(fits, 3))
    z[:, 0] = (z[:, 0] - shift) / scale if truth is None else truth(fits)
    return [Ranked(among, tuple(row)) for row in rng.binomial(among, special.ndtr(z))]


def judged(run, fits=1000):
    return RankTest(NAMES, "own", 0.2, 1e-4, 2000).judge(run, fits, lambda stage: stage)


def statistics(fits, seed=0):
    tally = Tally(3)
    for fit in fits:
        tally.add(fit)
    return statistics_of(tally, NAMES, seed)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_uniform_ranks_pass_and_say_what_is_ruled_out(rng):
    check = judged(lambda stage: ranks(rng, 1000))
    assert (check.verdict, len(check.stages), check.fits) == ("pass", 1, 1000)
    assert 2 / np.sqrt(1000) < check.mean_bound < 0.2
    assert f"errors above {check.mean_bound:.2g} sd" in check.message


@pytest.mark.parametrize(
    ("fault", "reading"),
    [
        ({"shift": 0.2}, "biased high"),
        ({"shift": -1.5}, "biased low"),
        ({"scale": 0.8}, "too narrow"),
        ({"scale": 1.3}, "too wide"),
        ({"scale": 1e-9}, "too narrow"),
        ({"shift": 0.5, "scale": 0.7}, "biased high and too narrow"),
    ],
)
def test_a_fault_fails_after_confirmation_and_is_read(rng, fault, reading):
    check = judged(lambda stage: ranks(rng, 1000, **fault))
    assert (check.verdict, len(check.stages)) == ("fail", 2)
    assert [p.reading for p in check.parameters] == [reading, "", ""]
    assert check.message.startswith(f"a: {reading} (")


def test_a_wrong_shape_with_the_right_mean_and_scale_fails(rng):
    check = judged(
        lambda stage: ranks(rng, 1000, truth=lambda n: rng.gamma(2, 2**-0.5, n) - 2**0.5)
    )
    assert (check.verdict, check.parameters[0].reading) == ("fail", "wrong shape")


def test_a_rejection_that_fresh_fits_do_not_repeat_is_no_failure(rng):
    assert judged(lambda stage: ranks(rng, 1000, shift=0.5 * (stage == 0))).verdict == "pass"


@pytest.mark.parametrize("among", [3, 15, 127])
def test_few_draws_do_not_shrink_the_estimated_errors(rng, among):
    mean, scale, *_ = statistics(ranks(rng, 20_000, shift=0.3, scale=0.8, among=among))
    assert mean.error == pytest.approx(0.3, abs=4 * mean.se)
    assert scale.error == pytest.approx(-0.2, abs=4 * scale.se)


def test_the_tests_hold_their_level_with_few_fits_on_mixed_rungs(rng):
    found = [
        statistic
        for seed in range(150)
        for statistic in statistics(ranks(rng, 40) + ranks(rng, 20, among=3), seed)
    ]
    for kind in ("mean", "scale"):
        assert stats.kstest([s.p_value for s in found if s.kind == kind], "uniform").pvalue > 1e-3
    assert np.mean([s.p_value < 0.05 for s in found if "tail" in s.kind]) < 0.06


def test_too_few_fits_are_inconclusive_and_the_advice_suffices(rng):
    check = judged(lambda stage: ranks(rng, 100), 100)
    assert check.verdict == "inconclusive"
    needed = int(check.message.split("about ")[1].split()[0].replace(",", ""))
    assert judged(lambda stage: ranks(rng, needed), needed).verdict == "pass"


@pytest.mark.parametrize(
    ("failed", "verdict"), [(5, "pass"), (30, "inconclusive"), (600, "error"), (1000, "error")]
)
def test_failed_fits_are_counted_and_many_allow_no_pass(rng, failed, verdict):
    good = ranks(rng, 1000 - failed)
    check = judged(lambda stage: good + ["ValueError: no"] * failed)
    assert (check.verdict, check.failed_fits) == (verdict, failed)
    assert f"{failed:,} of 1,000 fits failed (ValueError: no)" in check.message
    if verdict == "pass":
        alone = judged(lambda stage: good, len(good))
        assert check.mean_bound == pytest.approx(alone.mean_bound + 3 * failed / 1000)


def test_poor_mixing_allows_no_pass_and_hides_no_fault(rng):
    def run(shift):
        slow = [Ranked(3, fit.ranks, mixed=False) for fit in ranks(rng, 1000, shift, among=3)]
        return judged(lambda stage: slow)

    assert (run(0.0).verdict, run(0.5).verdict) == ("inconclusive", "fail")
    assert "1,000 mixed poorly" in run(0.0).message
