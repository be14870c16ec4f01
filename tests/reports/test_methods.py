import sample_records as sample

from bayestwin.reports.methods import cited_methods


def methods(*checks, **settings):
    case = sample.case(checks=checks)
    return cited_methods(sample.result(case, settings=sample.settings(**settings))).text


def test_the_settings_are_the_runs_own():
    text = methods(
        sample.posterior(),
        sample.evidence(),
        seed=77,
        chains=3,
        samples=1234,
        tune=567,
        particles=890,
        tolerance=0.04,
        evidence_tolerance=0.25,
        false_alarm=0.002,
        sampler_options={"target_accept": "0.93"},
    )
    expected = ["seed 77", "3 chains", "1,234 draws", "567 tuning", "890 particles", "0.002"]
    expected += ["0.04 posterior sds", "2% in a scale", "0.25 nats", "target_accept=0.93"]
    assert [words for words in expected if words not in text] == []


def test_checks_that_did_not_run_are_not_described():
    text = methods(sample.identity())
    assert "Without sampling" in text
    absent = ["nutpie", "normal scores", "t quantiles", "calibration", "false-alarm", "To pass"]
    assert [words for words in absent if words in text] == []


def test_supplied_draws_claim_no_confirmation():
    text = methods(sample.posterior("supplied"))
    assert "one stage" in text
    assert "fresh seeds" not in text
    assert "chains" not in text


def test_particles_and_calibration_are_described_when_present():
    assert "spread of independent runs" in methods(sample.posterior("smc"))
    assert "spread of independent runs" not in methods(sample.posterior())
    assert "700 fits" in methods(sample.posterior(kind="sbc"), fits=700)
