from xml.etree.ElementTree import parse

import pytest
import sample_records as sample
from typeset import assert_prints_whole, needs_latex

from bayestwin.reports.document import Document
from bayestwin.reports.formats.html import page as document_page
from bayestwin.reports.validation import document as run_document
from bayestwin.results.charts import TextTable


@pytest.fixture
def show(browse, tmp_path):
    def open_report(result):
        (tmp_path / "report.html").write_text(document_page(run_document(result)), encoding="utf-8")
        return browse(tmp_path / "report.html")

    return open_report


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
    assert page.locator(".finding").first.text_content().endswith(f": {text}")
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
    shown = "document.querySelector('.finding').checkVisibility()"
    assert not page.evaluate(shown)
    page.emulate_media(media="print")
    assert page.evaluate(shown)


def test_findings_and_the_matrix_link_to_their_cases(show):
    page = show(sample.mixed_result())
    links = page.locator(".findings a, .matrix a").all()
    assert len(links) == 10
    for link in links:
        heading = page.locator(f"{link.get_attribute('href')} h2").text_content()
        assert heading.split()[0] == link.text_content().partition(",")[0]


@needs_latex
def test_a_long_table_opens_on_a_click_and_prints_whole(browse, tmp_path):
    header = "Name", *(f"A rather long heading {at}" for at in range(7))
    rows = tuple(
        (f"{'w' * 70}[{i}]", *(f"−{i}.{j}00 ± 0.01" for j in range(7))) for i in range(300)
    )
    document = Document("Title", "Headline", [TextTable(caption="All", header=header, rows=rows)])
    (tmp_path / "report.html").write_text(document_page(document), encoding="utf-8")
    page = browse(tmp_path / "report.html")
    assert page_width(page) == 360
    assert_prints_whole(page, tmp_path)
    last = page.get_by_text(rows[-1][0])
    assert not last.is_visible()
    page.get_by_text("The other 285 rows").click()
    assert last.is_visible()
