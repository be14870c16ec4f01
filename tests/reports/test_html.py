import subprocess
import sys

import sample_records as sample

from bayestwin.reports.files import render_files


def render_html(result):
    return render_files(result)["report.html"]


def test_the_files_have_their_names():
    files = render_files(sample.result(sample.case(checks=[sample.identity()])))
    assert {name: text.lstrip()[:5] for name, text in files.items()} == {
        "report.html": "<!doc",
        "summary.md": "# bay",
        "junit.xml": "<?xml",
    }


def test_the_order_is_verdict_claims_matrix_cases_methods():
    page = render_html(sample.mixed_result())
    marks = ["✗ fail</span>", "Ruled out", "Cases by engine"]
    marks += ["<h2>narrow", "seed 9001", "<h2>crashed", "<h2>weak", "<h2>sound"]
    marks += ["<h2>Methods", "bayestwin validate quick --seed 20240", "6.5.0"]
    positions = [page.index(mark) for mark in marks]
    assert positions == sorted(positions)
    assert "left out to keep" not in page


def test_a_large_run_is_bounded_says_so_and_still_shows_its_failure():
    many = tuple(sample.parameter(f"w[{i}]", plots=i < 3) for i in range(99))
    cases = [sample.case(f"c{i}", [sample.posterior(parameters=many)]) for i in range(99)]
    culprit = sample.parameter("culprit", flagged=True)
    cases.append(sample.case("last", [sample.failed_posterior(parameters=(*many, culprit))]))
    page = render_html(sample.result(*cases))
    assert len(page.encode()) < 2_500_000
    assert f"keep this report small: {301 - page.count('<img')}." in page
    assert "of 100 parameters" in page
    assert '"row">culprit' in page
    assert 'alt="culprit in last' in page


def test_reports_load_no_statistics_and_no_pyplot():
    code = "import sys, bayestwin.reports.{}, bayestwin.reports.{}; print(*sys.modules)"
    code = code.format("files", "formats.html")
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"scipy", "pymc", "matplotlib.pyplot"} & set(loaded)
