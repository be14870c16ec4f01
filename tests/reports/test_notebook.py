from xml.etree.ElementTree import fromstring

import sample_records as sample


def rows(result):
    tree = fromstring(result._repr_html_().replace("<br>", "<br/>"))
    return [[cell.text for cell in row] for row in tree.iter("tr")]


def test_a_row_per_case_with_failures_first():
    header, first, *rest = rows(sample.mixed_result())
    assert header == ["Case", "Verdict", "identity", "nutpie", "pymc-imh", "smc"]
    assert first == ["narrow", "✗ fail", "✓ pass", "✗ fail", "–", "–"]
    assert len(rest) == 4


def test_text_stays_text():
    assert rows(sample.awkward_result())[1][0] == sample.AWKWARD
