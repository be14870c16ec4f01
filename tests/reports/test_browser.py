import shutil
from xml.etree.ElementTree import parse

import pytest
import sample_records as sample
from playwright.sync_api import sync_playwright

from bayestwin.reports.html import render_html

CHROMIUM = shutil.which("chromium")
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="chromium is not on the PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        yield chromium
        chromium.close()


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report at phone width, and fails on any request or console message."""
    path, requests, problems = tmp_path / "report.html", [], []
    page = browser.new_page(viewport={"width": 360, "height": 740}, offline=True)
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", problems.append)

    def open_report(result):
        path.write_text(render_html(result), encoding="utf-8")
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert problems == []


def page_width(page):
    return page.evaluate("document.documentElement.scrollWidth")


def test_mathematics_and_figures_render_on_a_phone(show):
    page = show(sample.mixed_result())
    above, below = (page.locator("mfrac > *").nth(i).bounding_box() for i in (0, 1))
    assert above["y"] + above["height"] <= below["y"]
    images = page.evaluate("[...document.images].map(i => i.naturalWidth > 0 && i.alt != '')")
    assert images == [True] * 12
    assert page_width(page) == 360


def test_text_stays_text_and_long_words_do_not_widen_the_page(show):
    text = sample.AWKWARD + "w" * 200
    page = show(sample.awkward_result(text))
    assert page.locator("main b").count() == 0
    assert page.locator(".message").first.text_content() == text
    assert page.evaluate("[...document.images].map(i => i.naturalWidth > 0)") == [True, True]
    assert page_width(page) == 360


def test_a_figure_saves_as_svg(show):
    page = show(sample.result(sample.case(checks=[sample.evidence()])))
    with page.expect_download() as download:
        page.get_by_text("Save SVG").click()
    assert download.value.suggested_filename == "stackloss-evidence-smc.svg"
    assert parse(download.value.path()).getroot().tag.endswith("}svg")


def test_print_breaks_no_number_and_fits_the_paper(show):
    far = sample.parameter("w" * 90, mean=1e7, reference_mean=1e7, plots=False)
    checks = [
        sample.posterior(f"engine-{i}", verdict="inconclusive", parameters=(far,)) for i in range(9)
    ]
    page = show(sample.result(sample.case(checks=checks)))
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 670, "height": 1000})  # A4 within its margins.
    lines = """cell => {
        const range = document.createRange();
        range.selectNodeContents(cell);
        return range.getClientRects().length;
    }"""
    assert page.get_by_text("10000000.000").first.evaluate(lines) == 1
    assert page_width(page) == 670


def test_what_is_folded_on_screen_is_printed(show):
    page = show(sample.result(*[sample.case(f"c{i}", [sample.identity()]) for i in range(11)]))
    shown = "document.querySelector('.message').checkVisibility()"
    assert not page.evaluate(shown)
    page.emulate_media(media="print")
    assert page.evaluate(shown)
