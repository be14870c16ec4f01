from xml.etree.ElementTree import fromstring

import pytest
import sample_records as sample

from bayestwin.reports.junit import render_junit


def test_each_verdict_has_its_element():
    root = fromstring(render_junit(sample.mixed_result()))
    outcomes = {
        (test.get("classname"), test.get("name")): (test[0].tag, test[0].get("type"))
        for test in root.iter("testcase")
        if test[0].tag != "system-out"
    }
    assert outcomes == {
        ("narrow", "posterior[nutpie]"): ("failure", "fail"),
        ("weak", "posterior[nutpie]"): ("failure", "inconclusive"),
        ("crashed", "evidence[smc]"): ("error", "error"),
        ("funnel", "evidence[pymc-imh]"): ("skipped", None),
    }
    counts = [root.get(name) for name in ("tests", "failures", "errors", "skipped")]
    assert counts == ["14", "2", "1", None]
    assert sum(int(suite.get("skipped")) for suite in root) == 1


@pytest.mark.parametrize(
    "result",
    [
        sample.result(cases=(), verdict="inconclusive"),
        sample.result(sample.case(checks=[])),
        sample.result(sample.case(checks=[sample.failed_posterior(known="why")])),
    ],
)
def test_a_run_that_showed_nothing_is_not_green(result):
    assert fromstring(render_junit(result)).find(".//failure").get("type") == "inconclusive"


def test_text_stays_text_without_what_xml_cannot_hold():
    xml = render_junit(sample.awkward_result(sample.AWKWARD + "\x00\x1b\ud800\uffff"))
    assert fromstring(xml.encode()).find(".//failure").text == sample.AWKWARD
