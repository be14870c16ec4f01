from dataclasses import replace

import sample_records as sample
from markdown_it import MarkdownIt

from bayestwin.reports.diff import render_diff
from bayestwin.results.diff import diff


def test_it_says_what_got_worse_and_what_else_differs():
    old = sample.result(sample.case("a", [sample.posterior()]), sample.case("gone"))
    new = sample.result(sample.case("a", [sample.failed_posterior()]))
    text = render_diff(diff(old, replace(new, versions=old.versions | {"pymc": "6.6.0"})))
    assert text.startswith("## bayestwin diff: ✗ 2 regressions\n")
    assert "- **a**, posterior (nutpie): pass → fail: lam: sd 5.1% too small" in text
    assert "- **gone**: the case is no longer run" in text
    assert "- pymc: 6.5.0 → 6.6.0" in text
    assert render_diff(diff(old, old)).startswith("## bayestwin diff: ✓ no regression\n")


def test_users_text_stays_text():
    html = MarkdownIt().render(render_diff(diff(sample.awkward_result(), sample.result())))
    assert "<strong>&lt;b&gt;a|b&lt;/b&gt; [red]$x^$ *c*" in html
    assert not any(tag in html for tag in ("<b>", "<em>", "<code>"))


def test_it_fits_a_comment_however_much_changed():
    def run(side, verdicts):
        long = "*" * 999
        checks = [[sample.evidence(long, verdict=v, message=long)] for v in verdicts]
        cases = [sample.case(f"{long}{n}", each) for n, each in enumerate(checks)]
        versions = {f"{long}{n}": long + side for n in range(99)}
        return sample.result(*cases, versions=versions)

    text = render_diff(diff(run("a", ["pass", "fail"] * 99), run("b", ["fail", "error"] * 99)))
    assert len(text) < 65_536
    assert text.count("- and 79 more") == 3
