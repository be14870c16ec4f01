from xml.etree.ElementTree import fromstring

import sample_records as sample

import bayestwin as bt


def rows(result):
    tree = fromstring(result._repr_html_().replace("<br>", "<br/>"))
    return [["".join(cell.itertext()) for cell in row] for row in tree.iter("tr")]


def test_a_row_per_engine_with_failures_first():
    header, *body = rows(sample.mixed_result())
    assert header == ["Case", "Engine", "Verdict", "Measured"]
    assert [row[:3] for row in body[:2]] == [
        ["narrow", "identity", "✓ pass"],
        ["", "nutpie", "✗ fail"],
    ]
    assert len(body) == 12


def test_text_stays_text():
    assert rows(sample.awkward_result())[1][0] == sample.AWKWARD


def test_a_diff_shows_its_changes():
    old, new = (
        sample.result(sample.case(sample.AWKWARD, [sample.identity(verdict=verdict)]))
        for verdict in ("pass", "fail")
    )
    assert rows(bt.diff(old, new))[1][:4] == [sample.AWKWARD, "identity", "", "yes"]


def test_a_calibration_shows_its_rates():
    found = bt.calibrate("sleep-zero-mean", sampler="none", replicates=0, fault_replicates=1)
    assert ["sleep-zero-mean", "shift 0.1", "1/1 (2.5–100%)", "0/1 (0–97.5%)"] in rows(found)
