from urllib.parse import unquote
from xml.etree.ElementTree import fromstring

import matplotlib
import pytest
import sample_records as sample

from bayestwin.reports.formats.figures import image
from bayestwin.reports.validation import drawings
from bayestwin.results.records import Check, DensityPlot

pytestmark = pytest.mark.filterwarnings("error")


def draw(record):
    is_check = isinstance(record, Check)
    return image(
        drawings(record if is_check else sample.posterior(parameters=(record,)), "a/case")[0]
    )


def labels(drawn):
    svg = fromstring(unquote(drawn.uri.partition(",")[2]))
    return " | ".join(text.text for text in svg.iterfind(".//{*}text"))


@pytest.mark.parametrize(
    "name", ["<b>a|b</b> [red]", "$x^$", r"$\alpha$ #1 50%", "質量", '"a" &lt;']
)
def test_a_name_stays_text(name):
    assert name in labels(draw(sample.parameter(name)))


def test_alt_text_says_whether_the_band_holds():
    assert "stays inside its 95% band" in draw(sample.parameter()).alt
    assert "leaves its 95% band" in draw(sample.parameter(scale_error=-0.1)).alt


def test_only_what_was_recorded_is_labelled():
    assert "draws" not in labels(draw(sample.parameter(density=None)))
    histogram = DensityPlot(edges=(0, 1, 2), heights=(0.4, 0.6), x=(), density=())
    assert "reference" not in labels(draw(sample.parameter(density=histogram)))
    bare = sample.evidence(reference=None, interval=None, runs=())
    assert not {"reference", "runs", "95%"} & set(labels(draw(bare)).split())


def test_the_users_settings_neither_leak_in_nor_change():
    expected = draw(sample.evidence())
    with matplotlib.rc_context({"text.usetex": True, "figure.facecolor": "black"}):
        assert draw(sample.evidence()) == expected
        assert matplotlib.rcParams["text.usetex"]
