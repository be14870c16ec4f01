import pytest
import sample_records as sample

from bayestwin.reports.matrix import build_matrix
from bayestwin.reports.overview import findings, ruled_out


def claims(*checks):
    return " ".join(ruled_out(sample.result(sample.case(checks=checks))))


def test_the_claim_is_the_weakest_bound_among_passes():
    text = claims(
        sample.posterior(mean_bound=0.0611, scale_bound=0.01),
        sample.posterior(mean_bound=0.02, scale_bound=0.0401),
        sample.failed_posterior(mean_bound=0.9),
        sample.posterior(mean_bound=None, scale_bound=None),
    )
    assert "0.062 posterior sds" in text
    assert "4.1%" in text
    assert "2 of 4" in text


def test_the_evidence_claim_is_the_weakest_bound_rounded_up():
    assert "0.75 nats" in claims(sample.evidence(), sample.evidence(evidence_bound=0.741))


@pytest.mark.parametrize("verdict", ["fail", "inconclusive", "error"])
def test_only_a_pass_rules_anything_out(verdict):
    checks = [
        make(verdict=verdict) for make in (sample.identity, sample.posterior, sample.evidence)
    ]
    assert claims(*checks, sample.diagnostics()).startswith("Nothing")


def test_known_checks_stand_apart():
    found = findings(sample.mixed_result())
    assert {title: [case.name for case, _ in pairs] for title, pairs in found.items()} == {
        "What did not pass": ["narrow", "crashed", "weak"],
        "Known not to pass": ["funnel"],
        "Unexpected passes": ["funnel"],
    }


@pytest.mark.parametrize(
    ("checks", "statuses"),
    [
        ([sample.diagnostics(), sample.failed_posterior()], ("fail",)),
        ([sample.diagnostics(), sample.failed_posterior(known="why")], ("known",)),
        (
            [sample.diagnostics(verdict="error"), sample.failed_posterior(known="why")],
            ("error", "known"),
        ),
    ],
)
def test_a_cell_never_hides_a_check_that_did_not_pass(checks, statuses):
    ((_, (cell,)),) = build_matrix(sample.result(sample.case(checks=checks)), {}).rows
    assert cell.statuses == statuses
